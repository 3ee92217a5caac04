//! Totals over a log: who read what, what was refused, and what stands out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::io;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::Serialize;

use super::alerts::{Alert, Alerts};
use super::call::Call;
use super::calls::Calls;
use super::filter::Filter;
use super::queries::{Shape, Shapes};
use super::unused::UnusedGrant;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub totals: Totals,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    /// Calls by their code.
    pub codes: BTreeMap<String, u64>,
    pub principals: BTreeMap<String, Totals>,
    /// Most rows first.
    pub reads: Vec<TableReads>,
    pub commonest: Vec<Shape>,
    pub slowest: Vec<Shape>,
    /// There were too many shapes to count them all, so the counts in the two lists may be too low.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub approximate: bool,
    pub alerts: Vec<Alert>,
    pub alerts_left_out: u64,
    /// Known only with a policy and its schemas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unused_grants: Option<Vec<UnusedGrant>>,
}

#[derive(Debug, Default, Clone, Copy, Serialize)]
pub struct Totals {
    pub calls: u64,
    pub answered: u64,
    pub refused: u64,
    pub unfinished: u64,
    pub rows: u64,
}

/// The answered calls of one principal, in one role, on one table.
#[derive(Debug, Default, Serialize)]
pub struct TableReads {
    pub principal: String,
    pub role: String,
    pub database: String,
    pub table: String,
    pub calls: u64,
    /// Of the results, so a join or a view counts for each of its tables.
    pub rows: u64,
    pub columns: BTreeSet<String>,
    pub last: Timestamp,
}

/// Sums up the calls that match, and shows each of them to `visit`.
pub fn summarize(mut calls: Calls<'_>, filter: &Filter, mut visit: impl FnMut(Box<Call>)) -> io::Result<Summary> {
    let mut summary = Summary::default();
    let (mut reads, mut shapes, mut alerts) = (HashMap::default(), Shapes::default(), Alerts::default());
    while let Some(call) = calls.next_call()? {
        if !filter.matches(&call) {
            alerts.learn(&call);
            continue;
        }
        summary.count(&call);
        add_reads(&mut reads, &call);
        shapes.add(&call);
        alerts.watch(&call);
        visit(call);
    }
    summary.reads = reads.into_values().collect();
    summary.reads.sort_by(|left, right| left.rank().cmp(&right.rank()));
    (summary.commonest, summary.slowest) = (shapes.commonest(), shapes.slowest());
    summary.approximate = shapes.has_forgotten;
    (summary.alerts, summary.alerts_left_out) = alerts.finish();
    Ok(summary)
}

impl Summary {
    fn count(&mut self, call: &Call) {
        self.totals.add(call);
        self.first = Some(self.first.map_or(call.time, |first| first.min(call.time)));
        self.last = self.last.max(Some(call.time));
        self.principals.entry(call.principal.clone()).or_default().add(call);
        if let Some(code) = &call.code {
            *self.codes.entry(code.clone()).or_default() += 1;
        }
    }
}

impl Totals {
    pub fn add(&mut self, call: &Call) {
        let (answered, refused) = (u64::from(call.is_answered()), u64::from(call.is_refused()));
        self.merge(Self { calls: 1, answered, refused, unfinished: 1 - answered - refused, rows: call.rows });
    }

    pub fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.answered += other.answered;
        self.refused += other.refused;
        self.unfinished += other.unfinished;
        self.rows = self.rows.saturating_add(other.rows);
    }
}

/// `reads` is keyed by a hash of principal, role, database and table, which spares four copies for each call.
fn add_reads(reads: &mut HashMap<u64, TableReads>, call: &Call) {
    for table in call.all_tables().filter(|_| call.is_answered()) {
        let key = reads.hasher().hash_one((&call.principal, &call.role, &call.database, table));
        let entry = reads.entry(key).or_insert_with(|| TableReads {
            principal: call.principal.clone(),
            role: call.role.clone(),
            database: call.database.clone(),
            table: table.to_owned(),
            ..TableReads::default()
        });
        entry.calls += 1;
        entry.rows = entry.rows.saturating_add(call.rows);
        entry.last = entry.last.max(call.time);
        for column in call.all_columns().filter_map(|name| name.strip_prefix(table)?.strip_prefix('.')) {
            if !entry.columns.contains(column) {
                entry.columns.insert(column.to_owned());
            }
        }
    }
}

impl TableReads {
    fn rank(&self) -> impl Ord {
        (Reverse((self.rows, self.calls)), &self.principal, &self.database, &self.table, &self.role)
    }
}
