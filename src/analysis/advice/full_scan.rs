//! `full_scan`: the plan goes through a large table row by row.

use super::Scan;
use crate::analysis::finding::Findings;
use crate::analysis::keys::filter_advice;

pub fn check(scan: &Scan<'_>, rows: f64, findings: &mut Findings<'_>) {
    findings.add("full_scan", scan.usage.at, || {
        let message = format!("no index narrows the search of {}, which has about {rows:.0} rows", scan.name());
        (message, filter_advice(scan.grant, scan.id))
    });
}
