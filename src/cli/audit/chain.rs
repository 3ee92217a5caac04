//! `sqlward audit verify` and `sqlward audit prune`

use std::io::{self, ErrorKind, Write};

use anyhow::anyhow;
use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use super::input::{Input, KEY_VARIABLE};
use super::progress::Progress;
use super::{Format, counted, moment};
use crate::audit::review::parse_time;
use crate::audit::{self, Hash, Pruned, Settings, Verification};
use crate::cli::Verdict;
use crate::printable::printable;

#[derive(Debug, Args)]
#[command(after_help = "The key of a keyed log comes from the policy or, with folders alone, from SQLWARD_AUDIT_KEY.")]
pub struct Verify {
    #[command(flatten)]
    input: Input,
    /// A head that an earlier run printed, which the log must still hold; may be repeated
    #[arg(long, value_name = "HASH", value_parser = hash)]
    expect: Vec<Hash>,
    /// How to print the result
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Debug, Args)]
pub struct Prune {
    #[command(flatten)]
    input: Input,
    /// Remove the files that hold only records from before this date, time or age (90d)
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    before: Timestamp,
    /// Prune a log that does not verify; the log then says that this was done
    #[arg(long)]
    force: bool,
}

impl Verify {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let logs = self.input.open(None)?;
        let (key, progress) = (logs.key()?, Progress::new(&logs.folders)?);
        let verify = |folder| audit::verify(folder, key.as_ref(), &self.expect, &progress).map_err(with_key_hint);
        let chains = logs.folders.iter().map(|folder| verify(folder)).collect::<anyhow::Result<Vec<_>>>()?;
        progress.finish();

        let is_missing = |hash: &&Hash| !chains.iter().any(|chain| chain.found.contains(hash));
        let missing: Vec<_> = self.expect.iter().filter(is_missing).map(Hash::as_str).collect();
        let intact = missing.is_empty() && chains.iter().all(Verification::is_intact);
        let mut out = io::stdout().lock();
        match self.format {
            Format::Json => writeln!(out, "{}", json!({ "intact": intact, "missing": missing, "logs": chains }))?,
            Format::Text => {
                for hash in &missing {
                    writeln!(out, "NOT FOUND: {hash}. The log was cut, rebuilt, or pruned past that record.")?;
                }
                chains.iter().try_for_each(|chain| write_verification(&mut out, chain, missing.is_empty()))?;
            }
        }
        Ok(intact.into())
    }
}

impl Prune {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let logs = self.input.open(None)?;
        let settings = match logs.policy.as_ref().filter(|policy| policy.file().is_some()) {
            Some(policy) => policy.audit_settings()?,
            None => Settings { key: logs.key()?, ..Settings::new("") },
        };
        let (mut out, mut verdict) = (io::stdout().lock(), Verdict::Yes);
        for folder in logs.folders {
            let progress = Progress::new(std::slice::from_ref(&folder))?;
            let settings = Settings { path: folder, ..settings.clone() };
            let pruned = audit::prune(&settings, self.before, self.force, &progress).map_err(with_key_hint)?;
            progress.finish();
            match pruned {
                Pruned::Removed(files) => {
                    let (folder, files) = (settings.path.display(), counted(files.len(), "file"));
                    writeln!(out, "{folder}: removed {files} from before {} UTC", moment(self.before))?;
                }
                Pruned::NotIntact(chain) => {
                    write_verification(&mut out, &chain, true)?;
                    writeln!(out, "Nothing was removed. Keep a copy as evidence, then prune with --force.")?;
                    verdict = Verdict::No;
                }
            }
        }
        Ok(verdict)
    }
}

fn write_verification(mut out: impl Write, chain: &Verification, holds_expected: bool) -> io::Result<()> {
    let notes = chain.notes.iter().map(|note| format!("note: {note}"));
    for line in chain.problems.iter().map(ToString::to_string).chain(notes) {
        writeln!(out, "{}", printable(&line))?;
    }
    let state = match chain.problem_count {
        0 if holds_expected => "intact".to_owned(),
        0 => "no break in what is there".to_owned(),
        problems => format!("BROKEN, {}", counted(problems, "problem")),
    };
    let keyed = if chain.keyed { "keyed" } else { "not keyed" };
    writeln!(out, "{}: {state} ({}, {keyed})", printable(&chain.folder), counted(chain.records, "record"))?;
    chain.head.iter().filter(|_| chain.is_intact()).try_for_each(|head| writeln!(out, "head {head}"))
}

fn with_key_hint(error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::InvalidInput => anyhow!("{error}: pass its policy, or name the folder and set {KEY_VARIABLE}"),
        _ => error.into(),
    }
}

fn hash(text: &str) -> Result<Hash, &'static str> {
    Hash::parse(text.trim().to_ascii_lowercase().as_bytes()).ok_or("a hash is 64 hex digits")
}
