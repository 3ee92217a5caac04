//! What the `policy` commands print. Lines start with `FILE:LINE:` where they can, as editors and CI expect.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::cli::Verdict;
use crate::cli::output::{Format, print_json};
use crate::cli::report::{Report, counted, printable_lines};
use crate::policy::Mistake;
use crate::policy::authoring::grants::Script;
use crate::policy::authoring::snapshot::Snapshot;
use crate::policy::authoring::{cases, diff, lint};
use crate::refusal::excerpt;

impl Report for cases::Report {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for test in &self.tests {
            let sql = test.sql.split_whitespace().collect::<Vec<_>>().join(" ");
            let title = test.name.clone().unwrap_or_else(|| excerpt(&sql));
            lines.push(format!("{} {}: {title}", if test.passed { "ok  " } else { "FAIL" }, test.role));
            if !test.passed {
                let detail = test.detail.as_ref().map_or_default(|detail| format!(": {detail}"));
                let message = format!("expected {}, got {}{detail}", test.expected, test.actual);
                lines.push(format!(
                    "     {}",
                    Mistake { file: self.file.clone(), line: test.line, ..Mistake::new(message) }
                ));
                lines.extend(test.name.as_ref().map(|_| format!("     {sql}")));
            }
        }
        lines.extend(self.mistakes.iter().map(|mistake| format!("FAIL {mistake}")));
        let summary = match self.tests.len() {
            0 => "no [[tests]] to check".to_owned(),
            _ => format!("{} passed, {} failed", self.passed, self.failed),
        };
        let mistakes =
            (!self.mistakes.is_empty()).then(|| format!("; {} in the policy", counted(self.mistakes.len(), "mistake")));
        lines.push(summary + &mistakes.unwrap_or_default());
        printable_lines(lines)
    }

    fn is_good(&self) -> bool {
        self.failed == 0 && self.mistakes.is_empty()
    }
}

impl Report for lint::Report {
    fn text(&self) -> String {
        let findings = self.findings.iter().flat_map(|lint::Finding { code, role, database, mistake }| {
            let message = format!("{code} ({role} in {database}): {}", mistake.message);
            let headline = Mistake { message, hint: None, ..mistake.clone() }.to_string();
            [headline].into_iter().chain(mistake.hint.iter().map(|hint| format!("  hint: {hint}")))
        });
        let notes = self.notes.iter().map(ToString::to_string);
        printable_lines(findings.chain(notes).chain([counted(self.findings.len(), "finding")]))
    }

    fn is_good(&self) -> bool {
        self.findings.is_empty()
    }
}

impl Report for diff::Report {
    fn text(&self) -> String {
        let line = |sign: &str, verb: &str, change: &diff::Change| {
            let place = change.database.as_ref().map_or_default(|database| format!(" in {database}"));
            format!("{sign} {}{place} {verb} {}", change.who, change.what)
        };
        let lines = (self.gains.iter().map(|change| line("+", "gains", change)))
            .chain(self.losses.iter().map(|change| line("-", "loses", change)))
            .chain(self.closed.iter().map(|mistake| format!("! closes the database: {mistake}")))
            .chain([format!("{} gained, {} lost", self.gains.len(), self.losses.len())]);
        printable_lines(lines)
    }

    fn is_good(&self) -> bool {
        self.gains.is_empty()
    }
}

/// Its text is JSON too, with a line for each fact, which suits version control. A large schema has a million lines, so
/// they are written as they are made.
pub fn print_snapshot(snapshot: &Snapshot, format: Format) -> anyhow::Result<Verdict> {
    match format {
        Format::Text => {
            let mut out = BufWriter::new(io::stdout().lock());
            serde_json::to_writer_pretty(&mut out, snapshot).map_err(io::Error::from)?;
            writeln!(out).and_then(|()| out.flush())?;
        }
        Format::Json => print_json(&serde_json::to_string(snapshot)?)?,
    }
    Ok(Verdict::Yes)
}

#[derive(Debug, Serialize)]
pub struct Scripts {
    pub databases: Vec<Script>,
}

impl Report for Scripts {
    fn text(&self) -> String {
        self.databases.iter().map(Script::sql).collect::<Vec<_>>().join("\n")
    }
}
