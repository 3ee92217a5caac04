//! `sqlward audit replay`

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;

use super::filters::Filters;
use super::input::Input;
use super::progress::Progress;
use super::{Format, counted, moment, write_json};
use crate::audit::review::{self, Calls, Changed, Changes, grouped};
use crate::cli::Verdict;
use crate::cli::caller::Attributes;
use crate::cli::schemas::Schemas;
use crate::policy::Policy;
use crate::printable::printable;

#[derive(Debug, Args)]
pub struct Replay {
    /// The policy to try
    new_policy: PathBuf,
    #[command(flatten)]
    input: Input,
    /// Judge every call in this role of the new policy, not in the one it was made in
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    #[command(flatten)]
    attributes: Attributes,
    #[command(flatten)]
    schemas: Schemas,
    /// The most calls to list of each kind; all are counted
    #[arg(long, value_name = "CALLS", default_value = "10000")]
    limit: usize,
    /// How to print the result
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl Replay {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let policy = Policy::load(&self.new_policy)?;
        let role = self.role.as_deref();
        role.map(|role| policy.role(Some(role))).transpose()?;
        let logs = self.input.open(Some(&policy))?;
        let (catalogs, attributes) = (&self.schemas.all(&policy, None)??, self.attributes.values()?);
        let before = logs.policy.as_ref().map(Policy::principals).transpose()?.unwrap_or_default();
        let mut principals: BTreeMap<_, _> = before.into_iter().map(|(_, identity)| (identity.name, None)).collect();
        principals
            .extend(policy.principals()?.into_iter().map(|(_, identity)| (identity.name.clone(), Some(identity))));
        let settings = review::Replay { policy: &policy, catalogs, principals, role, attributes, limit: self.limit };

        let progress = Progress::new(&logs.folders)?;
        let changes = review::replay(Calls::open(&logs.folders, false, &progress)?, &self.filters.into(), &settings)?;
        progress.finish();
        let mut out = BufWriter::new(io::stdout().lock());
        match self.format {
            Format::Json => write_json(&mut out, &changes, io::stdout().is_terminal())?,
            Format::Text => write_text(&mut out, &changes)?,
        }
        out.flush()?;
        Ok(Verdict::Yes)
    }
}

fn write_text(mut out: impl Write, changes: &Changes) -> io::Result<()> {
    write_list(&mut out, "Newly refused", &changes.newly_refused, changes.newly_refused_count)?;
    write_list(&mut out, "Newly allowed", &changes.newly_allowed, changes.newly_allowed_count)?;
    let [refused, allowed, skipped] =
        [changes.newly_refused_count, changes.newly_allowed_count, changes.skipped].map(grouped);
    let replayed = counted(changes.replayed, "call");
    writeln!(out, "{replayed} replayed: {refused} newly refused, {allowed} newly allowed. {skipped} skipped.")
}

/// One entry for the calls of a principal that differ only in their literals.
fn write_list(mut out: impl Write, title: &str, list: &[Changed], count: u64) -> io::Result<()> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for changed in list {
        let shape = changed.call.fingerprint.clone().unwrap_or_else(|| changed.call.text());
        groups.entry((&changed.call.principal, &changed.call.database, shape)).or_default().push(changed);
    }
    let mut groups: Vec<_> = groups.into_values().filter_map(|calls| Some((calls.len(), *calls.last()?))).collect();
    groups.sort_by_key(|&(calls, _)| std::cmp::Reverse(calls));
    if count > 0 {
        writeln!(out, "{title}")?;
    }
    for (calls, Changed { call, now }) in groups {
        let verdict = match now {
            Some(refusal) => format!("now {refusal}"),
            None => format!("was {}", call.code.as_deref().unwrap_or_default()),
        };
        let (calls, principal, time) = (counted(calls, "call"), &call.principal, moment(call.time));
        writeln!(out, "  {}", printable(&call.text()))?;
        writeln!(out, "    {}\n", printable(&format!("{calls} by {principal}, last at {time}; {verdict}")))?;
    }
    match count - list.len() as u64 {
        0 => Ok(()),
        more => writeln!(out, "  and {} past --limit\n", counted(more, "more call")),
    }
}
