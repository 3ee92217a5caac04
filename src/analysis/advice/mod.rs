//! Findings on speed, which only `explain_query` and `check` give. One rule a file.

mod full_scan;
mod index_not_usable;
mod missing_index;

use super::finding::{Finding, Findings};
use super::plan::cost::Read;
use super::plan::{Filter, Operation, Outline, Test, Use};
use crate::catalog::{Table, TableId};
use crate::grant::Grant;

/// Below this many rows a scan is as good as an index.
const LARGE: f64 = 1000.0;

/// One use of a table for which no index narrows the search.
struct Scan<'a> {
    outline: &'a Outline,
    grant: &'a Grant,
    id: TableId,
    table: &'a Table,
    usage: &'a Use,
    /// A plan shows it, and not only the schema.
    is_planned: bool,
}

/// Without the `reads` of a plan, the schema alone must show that no index serves.
pub fn findings(sql: &str, outline: &Outline, reads: Option<&[Read<'_>]>) -> Vec<Finding> {
    let (grant, mut findings) = (&*outline.grant, Findings::new(sql));
    // For each source, the size of what is scanned and how much of it is read. Partitions add up.
    let mut scanned = vec![(0.0, 0.0); outline.sources().count()];
    for read in
        reads.into_iter().flatten().filter(|read| matches!(read.step.operation, Operation::Scan | Operation::IndexScan))
    {
        if let Some((size, rows)) = read.source.map(|source| &mut scanned[source.0]) {
            (*size, *rows) = (*size + read.step.examined, *rows + read.rows);
        }
    }
    for (source, (size, rows)) in outline.sources().zip(scanned) {
        let Some(id) = outline.table(source) else { continue };
        let scan = Scan {
            outline,
            grant,
            id,
            table: grant.catalog().table(id),
            usage: outline.usage(source),
            is_planned: reads.is_some(),
        };
        let is_large = match reads {
            Some(_) => size >= LARGE && (rows >= size / 2.0 || scan.usage.filters.iter().any(Filter::is_search)),
            None if scan.has_indexed_filter() => continue,
            None => scan.is_open() && scan.table.approximate_rows.is_some_and(|rows| rows as f64 >= LARGE),
        };
        if is_large && scan.is_planned {
            full_scan::check(&scan, size, &mut findings);
        }
        if is_large || !scan.is_planned {
            index_not_usable::check(&scan, &mut findings);
        }
        if is_large {
            missing_index::check(&scan, &mut findings);
        }
    }
    findings.finish()
}

impl Scan<'_> {
    fn is_open(&self) -> bool {
        self.grant.table(self.id).is_some_and(|granted| !granted.is_governed())
    }

    fn is_indexed(&self, position: usize) -> bool {
        super::keys::indexes(self.grant, self.id).any(|(columns, _)| columns[0] == position)
    }

    fn has_indexed_filter(&self) -> bool {
        let can_use_index =
            |filter: &&Filter| filter.obstacle.is_none() && !matches!(filter.test, Test::Negative | Test::Other);
        self.usage.filters.iter().filter(can_use_index).any(|filter| self.is_indexed(filter.position))
    }

    fn name(&self) -> &str {
        self.grant.catalog().shown_name(self.id)
    }
}
