//! `sqlward audit`

mod chain;
mod filters;
mod input;
mod log;
mod progress;
mod replay;
mod report;
mod summary;

use std::io::{self, Write};

use clap::Subcommand;
use jiff::Timestamp;
use serde::Serialize;

use super::Verdict;
use super::output::{Format, json_for_terminal};
use super::report::counted;

#[derive(Debug, Subcommand)]
pub enum Audit {
    /// Check that no record was changed, removed, added or moved
    Verify(chain::Verify),
    /// List calls, oldest first
    Log(log::Log),
    /// Sum up who read what, and raise alerts
    Summary(summary::Summarize),
    /// List the past calls that another policy would judge differently, without running them
    Replay(replay::Replay),
    /// Write the summary and the latest calls as one HTML page
    Report(report::Report),
    /// Remove old files, and leave a log that verifies
    Prune(chain::Prune),
}

impl Audit {
    pub fn run(self) -> anyhow::Result<Verdict> {
        match self {
            Self::Verify(verify) => verify.run(),
            Self::Log(log) => log.run(),
            Self::Summary(summary) => summary.run(),
            Self::Replay(replay) => replay.run(),
            Self::Report(report) => report.run(),
            Self::Prune(prune) => prune.run(),
        }
    }
}

fn write_json(mut out: impl Write, value: &impl Serialize, for_terminal: bool) -> io::Result<()> {
    if !for_terminal {
        serde_json::to_writer(&mut out, value)?;
        return writeln!(out);
    }
    writeln!(out, "{}", json_for_terminal(&serde_json::to_string(value)?))
}

fn moment(time: Timestamp) -> impl std::fmt::Display {
    time.strftime("%F %T")
}
