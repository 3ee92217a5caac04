//! `sqlward audit report`

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;

use super::counted;
use super::filters::Filters;
use super::input::{Input, Logs};
use super::progress::{Progress, warn};
use super::summary::summarize;
use crate::audit::report::{self, Chain};
use crate::audit::review::Filter;
use crate::cli::Verdict;
use crate::cli::schemas::Schemas;
use crate::{audit, shared_file};

#[derive(Debug, Args)]
pub struct Report {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    schemas: Schemas,
    /// Where to write the page
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    filters: Filters,
}

impl Report {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let path = self.out.display();
        ensure!(self.out.extension().is_none_or(|end| end != "jsonl"), "{path} is named like a log: end it in .html");
        ensure!(!holds_something_else(&self.out), "{path} is not an HTML page, and would be lost: name another file");
        let (logs, filter) = (self.input.open(None)?, Filter::from(self.filters));
        let chains = chains(&logs)?;
        let mut report = report::Report::default();
        let (summary, warnings) = summarize(&logs, &self.schemas, &filter, |call| report.add(*call))?;
        let page = report.render(&summary, &chains, &filter.to_string(), &warnings)?;

        // As private as the log, whose SQL it quotes.
        let file = shared_file::options().create(true).truncate(true).open(&self.out);
        file.and_then(|mut file| file.write_all(page.as_bytes())).with_context(|| format!("cannot write {path}"))?;
        let alerts = counted(summary.alerts.len() as u64 + summary.alerts_left_out, "alert");
        writeln!(io::stdout(), "Wrote {path}: {}, {alerts}.", counted(summary.totals.calls, "call"))?;
        Ok(Verdict::Yes)
    }
}

/// An earlier report may be replaced, and a policy or a database may not.
fn holds_something_else(path: &Path) -> bool {
    const PAGE: &[u8] = b"<!doctype html>";
    let mut start = Vec::new();
    path.is_file()
        && File::open(path).and_then(|file| file.take(PAGE.len() as u64).read_to_end(&mut start)).is_ok()
        && !(start.is_empty() || start.eq_ignore_ascii_case(PAGE))
}

/// A reviewer who lacks the key still gets a report, which says that the chain was not checked.
fn chains(logs: &Logs) -> anyhow::Result<Vec<Chain>> {
    let progress = Progress::new(&logs.folders)?;
    let check =
        |folder: &PathBuf| match logs.key().and_then(|key| Ok(audit::verify(folder, key.as_ref(), &[], &progress)?)) {
            Ok(verification) => Chain::Checked(verification),
            Err(error) => Chain::Unchecked { folder: folder.display().to_string(), why: error.to_string() },
        };
    let chains: Vec<_> = logs.folders.iter().map(check).collect();
    progress.finish();
    for chain in &chains {
        match chain {
            Chain::Checked(chain) if chain.is_intact() => {}
            Chain::Checked(chain) => warn(&format!("the chain in {} is broken: see `audit verify`", chain.folder)),
            Chain::Unchecked { why, .. } => warn(&format!("the chain was not checked: {why}")),
        }
    }
    Ok(chains)
}
