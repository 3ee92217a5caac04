//! How many rows a plan examines before LIMIT stops it, and the gate on that.

use super::{Filter, Operation, Outline, Step};
use crate::analysis::keys::filter_advice;
use crate::guard::tree::SourceId;
use crate::refusal::{Code, Refusal};

/// What one step reads in the whole query.
#[derive(Debug, Clone, Copy)]
pub struct Read<'a> {
    pub step: &'a Step,
    pub source: Option<SourceId>,
    pub rows: f64,
}

pub fn reads(plan: &Step) -> Vec<Read<'_>> {
    let mut reads = Vec::new();
    visit(plan, 1.0, 1.0, &mut reads);
    reads
}

pub fn total(reads: &[Read<'_>]) -> u64 {
    reads.iter().map(|read| read.rows).sum::<f64>().round() as u64
}

/// `step` runs `runs` times, and `share` of each run is needed.
fn visit<'a>(step: &'a Step, runs: f64, share: f64, reads: &mut Vec<Read<'a>>) {
    let share = share * step.share;
    // Infinity times an empty table would not be a number.
    let whole_runs = (runs * share).min(u64::MAX as f64);
    let counted = match step.operation {
        // The first time was counted where the rows were made.
        Operation::Read | Operation::Cache => (whole_runs - 1.0).max(0.0),
        _ => whole_runs,
    };
    if step.examined > 0.0 {
        reads.push(Read { step, source: step.first_source(), rows: counted * step.examined });
    }
    for child in &step.children {
        let (runs, share) = match (child.repeats, child.operation, step.operation) {
            (Some(repeats), ..) => (whole_runs * repeats.min(u64::MAX as f64), 1.0),
            (_, Operation::Subquery, _) | (.., Operation::Hash) => (1.0, 1.0),
            (.., Operation::Cache) => (1.0, whole_runs.min(1.0)),
            (.., Operation::Sort | Operation::Aggregate) => (runs.max(1.0), 1.0),
            _ => (runs, share),
        };
        visit(child, runs, share, reads);
    }
}

/// Refuses a plan that examines more than `max_scan_rows`.
pub fn gate(plan: &Step, outline: &Outline, max_scan_rows: u64) -> Result<(), Refusal> {
    let reads = reads(plan);
    let total = total(&reads);
    if total <= max_scan_rows {
        return Ok(());
    }
    let grant = &outline.grant;
    let tables = &outline.query.reads().tables;
    let heaviest = reads.iter().max_by(|left, right| left.rows.total_cmp(&right.rows));
    let table = heaviest.and_then(|read| outline.table(read.source?).or(read.step.table));
    let table = table.filter(|table| tables.contains(table)).or(tables.first().copied().filter(|_| tables.len() == 1));
    let of = table.map_or_default(|table| format!(", mostly of {}", grant.catalog().shown_name(table)));
    let message = if outline.is_open() && plan.is_open(grant) {
        format!("the query would examine about {total} rows{of}, and max_scan_rows is {max_scan_rows}")
    } else {
        format!("the query would examine more rows than max_scan_rows ({max_scan_rows}) allows{of}")
    };
    let advice = table.map_or_else(|| "Filter on indexed columns.".to_owned(), |table| filter_advice(grant, table));
    let searches = heaviest.and_then(|read| read.source).is_some_and(|source| {
        let usage = outline.usage(source);
        usage.wanted_outside.is_some() && usage.filters.iter().any(Filter::is_search)
    });
    let on_limits = match searches {
        true => "A LIMIT is not sure to end a search that no index serves.",
        false => "A LIMIT helps only where nothing has to be sorted or aggregated first.",
    };
    Err(Refusal::new(Code::TooCostly, message).hint(format!("{advice} {on_limits}")))
}
