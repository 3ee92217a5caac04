//! The answer of `explain_query` and `sqlward check`.

use serde::Serialize;

use super::finding::Finding;
use super::keys::{Place, place_name};
use super::lineage::lineage;
use super::plan::{Outline, ShownStep, Step, cost, show};
use super::subject::Subject;
use super::{advice, warnings};

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub tables: Vec<String>,
    pub columns: Vec<String>,
    /// For each result column, the tables' columns that it is computed from.
    pub lineage: Vec<Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<ShownStep>,
    /// The estimate that `max_scan_rows` is held against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_examined: Option<u64>,
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
}

impl Explanation {
    /// `sql` is the text that the query was approved from. The plan is left out where the caller may not see it.
    pub fn new(sql: &str, outline: &Outline, plan: Option<&Step>) -> Self {
        let (query, grant) = (&outline.query, &outline.grant);
        let is_open = outline.is_open() && plan.is_none_or(|plan| plan.is_open(grant));
        let plan = plan.filter(|_| is_open);
        let reads = plan.map(cost::reads);
        let name = |place: &Place| place_name(grant, *place);
        let lineage = query.bound().and_then(|bound| bound.with_stack(|| lineage(&Subject::new(bound, grant))));
        let mut findings = warnings(sql, query, grant);
        findings.append(&mut advice::findings(sql, outline, reads.as_deref()));
        Self {
            tables: query.reads().tables.iter().map(|&table| grant.catalog().shown_name(table).to_owned()).collect(),
            columns: query.reads().columns.iter().map(name).collect(),
            note: match (&lineage, is_open) {
                (None, _) => Some("The lineage is too large to trace."),
                (_, false) => Some("No plan is shown for a query on data with access rules."),
                (_, true) => None,
            },
            lineage: lineage.iter().flatten().map(|places| places.iter().map(name).collect()).collect(),
            plan: plan.map_or_default(|plan| show(plan, outline)),
            rows_examined: reads.as_deref().map(cost::total),
            findings,
        }
    }
}
