//! `sqlward audit summary`

use std::io::{self, BufWriter, IsTerminal, Write};

use clap::Args;
use comfy_table::{Cell, CellAlignment};

use super::filters::Filters;
use super::input::{Input, Logs};
use super::progress::{Progress, warn};
use super::{Format, counted, moment, write_json};
use crate::audit::review::{self, Alert, Call, Calls, Filter, Shape, Summary, UnusedGrant, duration, grouped};
use crate::cli::Verdict;
use crate::cli::output::table;
use crate::cli::schemas::Schemas;
use crate::guard::Values;
use crate::policy::Policy;
use crate::printable::printable;

/// The text is for a glance. JSON has the rest.
const LISTED: usize = 20;
const LISTED_QUERIES: usize = 5;
const LISTED_ALERTS_OF_A_KIND: usize = 5;
const LISTED_EVIDENCE: usize = 2;

#[derive(Debug, Args)]
pub struct Summarize {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    schemas: Schemas,
    /// How to print the summary
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl Summarize {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let (summary, _) = summarize(&self.input.open(None)?, &self.schemas, &self.filters.into(), drop)?;
        let mut out = BufWriter::new(io::stdout().lock());
        match self.format {
            Format::Json => write_json(&mut out, &summary, io::stdout().is_terminal())?,
            Format::Text => write_text(&mut out, &summary)?,
        }
        out.flush()?;
        Ok(Verdict::Yes)
    }
}

/// Also returns the warnings that it printed.
pub fn summarize(
    logs: &Logs,
    schemas: &Schemas,
    filter: &Filter,
    visit: impl FnMut(Box<Call>),
) -> anyhow::Result<(Summary, Vec<String>)> {
    let progress = Progress::new(&logs.folders)?;
    let mut summary = review::summarize(Calls::open(&logs.folders, false, &progress)?, filter, visit)?;
    let mut warnings = progress.finish();
    // Among only some of a period's calls, a grant would look unused that is not.
    let whole_period = Filter { since: filter.since, until: filter.until, ..Filter::default() };
    if let Some(policy) = logs.policy.as_ref().filter(|_| *filter == whole_period) {
        match unused_grants(policy, schemas, &summary) {
            Ok(unused) => summary.unused_grants = Some(unused),
            Err(error) => {
                let warning = format!("unused grants are left out: {error:#}");
                warn(&warning);
                warnings.push(warning);
            }
        }
    }
    Ok((summary, warnings))
}

fn unused_grants(policy: &Policy, schemas: &Schemas, summary: &Summary) -> anyhow::Result<Vec<UnusedGrant>> {
    let catalogs = schemas.all(policy, None)??;
    let mut unused = Vec::new();
    for access in policy.roles().flat_map(|role| role.databases.values()) {
        let grant = access.resolve_for_anyone(&catalogs[&access.database], &Values::new())?.grant;
        unused.extend(review::unused_grant(access, &grant, &summary.reads));
    }
    Ok(unused)
}

fn write_text(mut out: impl Write, summary: &Summary) -> io::Result<()> {
    let (Some(first), Some(last)) = (summary.first, summary.last) else { return writeln!(out, "No calls.") };
    let totals = summary.totals;
    writeln!(out, "{} from {} to {} UTC", counted(totals.calls, "call"), moment(first), moment(last))?;
    let (answered, refused) = (grouped(totals.answered), grouped(totals.refused));
    writeln!(out, "{answered} answered with {}, {refused} refused", counted(totals.rows, "row"))?;
    for (code, &count) in &summary.codes {
        writeln!(out, "{:>9} {}", grouped(count), printable(code))?;
    }
    write_alerts(&mut out, &summary.alerts, summary.alerts_left_out)?;

    let reads = summary.reads.iter().map(|read| {
        let columns = read.columns.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let names = [&read.principal, &read.role, &read.database, &read.table];
        let [principal, role, database, table] = names.map(|name| text(name));
        [principal, role, database, table, number(grouped(read.calls)), number(grouped(read.rows)), text(&columns)]
    });
    let header = ["principal", "role", "database", "table", "calls", "rows", "columns"];
    write_table(&mut out, "Who read what", header, reads)?;
    write_shapes(&mut out, "Commonest queries", &summary.commonest)?;
    write_shapes(&mut out, "Slowest queries", &summary.slowest)?;
    let unused = summary.unused_grants.iter().flatten().map(|grant| {
        let tables = number(format!("{} of {}", grant.tables.len(), grant.granted));
        let names = [&grant.tables[..], &grant.columns[..]].concat().join(", ");
        [text(&grant.role), text(&grant.database), tables, number(grant.columns.len().to_string()), text(&names)]
    });
    let header = ["role", "database", "tables", "more columns", "names"];
    write_table(&mut out, "Grants that nobody used", header, unused)
}

fn write_alerts(mut out: impl Write, alerts: &[Alert], mut left_out: u64) -> io::Result<()> {
    writeln!(out, "\n{}", if alerts.is_empty() { "No alerts" } else { "Alerts" })?;
    for of_a_kind in alerts.chunk_by(|left, right| left.kind == right.kind) {
        left_out += of_a_kind.len().saturating_sub(LISTED_ALERTS_OF_A_KIND) as u64;
        for alert in of_a_kind.iter().take(LISTED_ALERTS_OF_A_KIND) {
            writeln!(out, "  {}: {}", alert.kind, printable(&alert.message))?;
            for call in alert.evidence.iter().take(LISTED_EVIDENCE) {
                writeln!(out, "    {}  {}", moment(call.time), short(&call.sql))?;
            }
        }
    }
    if left_out > 0 {
        writeln!(out, "  and {} more: see --format json, or narrow with --since", grouped(left_out))?;
    }
    Ok(())
}

fn write_shapes(out: impl Write, title: &str, shapes: &[Shape]) -> io::Result<()> {
    let rows = shapes.iter().take(LISTED_QUERIES).map(|shape| {
        let [mean, slowest] = [shape.total_us / shape.calls, shape.slowest_us].map(duration).map(number);
        [text(&shape.fingerprint), number(grouped(shape.calls)), mean, slowest, text(&shape.sql)]
    });
    write_table(out, title, ["fingerprint", "calls", "mean", "slowest", "example"], rows)
}

fn write_table<const WIDTH: usize>(
    mut out: impl Write,
    title: &str,
    header: [&str; WIDTH],
    mut rows: impl Iterator<Item = [Cell; WIDTH]>,
) -> io::Result<()> {
    let mut table = table(header);
    if !table.add_rows(rows.by_ref().take(LISTED)).is_empty() {
        writeln!(out, "\n{title}\n{table}")?;
    }
    match rows.count() {
        0 => Ok(()),
        more => writeln!(out, "and {} more: see --format json", grouped(more as u64)),
    }
}

fn text(text: &str) -> Cell {
    Cell::new(short(text))
}

fn number(text: String) -> Cell {
    Cell::new(text).set_alignment(CellAlignment::Right)
}

fn short(text: &str) -> String {
    printable(&crate::refusal::excerpt(text))
}
