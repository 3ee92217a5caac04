//! Patterns of calls that deserve a second look, each with its evidence.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::call::Call;

/// Refusals, or pages, belong to one run while they come at least this often.
const REFUSAL_GAP: SignedDuration = SignedDuration::from_mins(1);
const PAGE_GAP: SignedDuration = SignedDuration::from_mins(15);
const BURST: u64 = 10;
const ROWS_OF_A_PAGE: u64 = 10;
/// Until a principal has this much history, every table is new to it.
const SETTLING_IN: SignedDuration = SignedDuration::from_hours(24);
/// Faults of the set-up, which say nothing of the caller.
const BLAMELESS: [&str; 3] = ["unavailable", "policy_error", "audit_failed"];

const EVIDENCE: usize = 5;
const LONGEST_EVIDENCE: usize = 300;
const OPEN_RUNS: usize = 4096;
const LISTED_OF_A_KIND: usize = 50;

/// The gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    BulkPaging,
    Probing,
    DeniedObject,
    FirstUse,
}

#[derive(Debug, Clone, Serialize)]
pub struct Alert {
    pub kind: Kind,
    pub principal: String,
    pub database: String,
    /// The object or tables that it is about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subject: String,
    pub message: String,
    pub first: Timestamp,
    pub last: Timestamp,
    pub calls: u64,
    pub rows: u64,
    /// The first few calls.
    pub evidence: Vec<Evidence>,
    #[serde(skip)]
    last_text: u64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Evidence {
    pub time: Timestamp,
    pub seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub sql: String,
}

#[derive(Default)]
pub struct Alerts {
    /// By a hash of kind, principal and subject.
    runs: HashMap<u64, Alert>,
    raised: BTreeMap<Kind, Vec<Alert>>,
    left_out: u64,
    first_seen: HashMap<String, Timestamp>,
    /// Hashes of principal, database and table.
    used: HashSet<u64>,
}

impl Alerts {
    /// Takes in a call that is outside the review, as history.
    pub fn learn(&mut self, call: &Call) {
        self.new_tables(call);
    }

    pub fn watch(&mut self, call: &Call) {
        for table in self.new_tables(call) {
            let mut alert = Alert::new(Kind::FirstUse, call, table.to_owned());
            alert.add(call);
            self.raise(alert);
        }
        if let Some(object) = call.denied_object() {
            self.run(Kind::DeniedObject, call, (&call.database, object), || object.to_owned()).add(call);
        }
        if is_own_fault(call) {
            self.run(Kind::Probing, call, ("", ""), String::new).add(call);
        }
        if let Some(fingerprint) = call.fingerprint.as_deref().filter(|_| is_page(call)) {
            let text = self.runs.hasher().hash_one((&call.sql, call.arguments.as_ref().map(|raw| raw.get())));
            let run = self.run(Kind::BulkPaging, call, (&call.database, fingerprint), || call.tables.join(", "));
            // Asking the same again fetches nothing new.
            if std::mem::replace(&mut run.last_text, text) != text {
                run.add(call);
            }
        }
    }

    /// The alerts, gravest first, and how many more there were.
    pub fn finish(mut self) -> (Vec<Alert>, u64) {
        self.close_runs(Timestamp::MAX);
        for alerts in self.raised.values_mut() {
            self.left_out += keep_gravest(alerts);
        }
        (self.raised.into_values().flatten().collect(), self.left_out)
    }

    /// The tables that a principal with some history reads for the first time.
    fn new_tables<'call>(&mut self, call: &'call Call) -> Vec<&'call str> {
        let first_seen = match self.first_seen.get(&call.principal) {
            Some(&time) => time,
            None => *self.first_seen.entry(call.principal.clone()).or_insert(call.time),
        };
        let is_settled = call.time.duration_since(first_seen) >= SETTLING_IN;
        let read = call.tables.iter().filter(|_| call.is_answered()).map(String::as_str);
        read.filter(|table| {
            let key = self.used.hasher().hash_one((&call.principal, &call.database, table));
            self.used.insert(key) && is_settled
        })
        .collect()
    }

    fn run(&mut self, kind: Kind, call: &Call, about: (&str, &str), subject: impl FnOnce() -> String) -> &mut Alert {
        if self.runs.len() >= OPEN_RUNS {
            let mut times: Vec<_> = self.runs.values().map(|run| run.last).collect();
            self.close_runs(*times.select_nth_unstable(OPEN_RUNS / 2).1);
        }
        let key = self.runs.hasher().hash_one((kind, &call.principal, about));
        if self.runs.get(&key).is_some_and(|run| call.time.duration_since(run.last) > kind.longest_gap())
            && let Some(ended) = self.runs.remove(&key)
        {
            self.raise(ended);
        }
        self.runs.entry(key).or_insert_with(|| Alert::new(kind, call, subject()))
    }

    fn close_runs(&mut self, idle_since: Timestamp) {
        let idle: Vec<_> = self.runs.extract_if(|_, run| run.last <= idle_since).collect();
        for (_, run) in idle {
            self.raise(run);
        }
    }

    fn raise(&mut self, mut run: Alert) {
        let Some(message) = run.finding() else { return };
        run.message = message;
        let alerts = self.raised.entry(run.kind).or_default();
        alerts.push(run);
        if alerts.len() >= 2 * LISTED_OF_A_KIND {
            self.left_out += keep_gravest(alerts);
        }
    }
}

/// Returns how many were dropped.
fn keep_gravest(alerts: &mut Vec<Alert>) -> u64 {
    let rank = |alert: &Alert| if alert.kind == Kind::FirstUse { (0, 0) } else { (alert.rows, alert.calls) };
    alerts
        .sort_by(|left, right| (rank(right), right.last, &left.subject).cmp(&(rank(left), left.last, &right.subject)));
    alerts.drain(LISTED_OF_A_KIND.min(alerts.len())..).count() as u64
}

fn is_own_fault(call: &Call) -> bool {
    call.is_refused()
        && call.reason.as_deref() != Some("cancelled")
        && call.code.as_deref().is_some_and(|code| !BLAMELESS.contains(&code))
}

fn is_page(call: &Call) -> bool {
    let has_offset = || call.arguments().is_some_and(|all| all.get("offset").is_some_and(|offset| !offset.is_null()));
    call.rows > 0 && !call.tables.is_empty() && (call.rows >= ROWS_OF_A_PAGE || call.truncated || has_offset())
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Kind {
    fn longest_gap(self) -> SignedDuration {
        match self {
            Self::BulkPaging => PAGE_GAP,
            Self::Probing => REFUSAL_GAP,
            Self::DeniedObject | Self::FirstUse => SignedDuration::MAX,
        }
    }
}

impl Alert {
    fn new(kind: Kind, call: &Call, subject: String) -> Self {
        Self {
            kind,
            principal: call.principal.clone(),
            database: call.database.clone(),
            subject,
            message: String::new(),
            first: call.time,
            last: call.time,
            calls: 0,
            rows: 0,
            evidence: Vec::new(),
            last_text: 0,
        }
    }

    fn add(&mut self, call: &Call) {
        (self.first, self.last) = (self.first.min(call.time), self.last.max(call.time));
        self.calls += 1;
        self.rows = self.rows.saturating_add(call.rows);
        if self.evidence.len() < EVIDENCE {
            let sql = call.excerpt(LONGEST_EVIDENCE);
            self.evidence.push(Evidence { time: call.time, seq: call.seq, code: call.code.clone(), sql });
        }
    }

    /// `None` where the run is too short to matter.
    fn finding(&self) -> Option<String> {
        let Self { principal, subject, calls, rows, .. } = self;
        let span = || SignedDuration::from_secs(self.last.duration_since(self.first).as_secs().max(1));
        match self.kind {
            Kind::BulkPaging if *calls >= BURST || (*calls >= BURST / 2 && *rows >= 1000) => {
                let rows = super::grouped(*rows);
                Some(format!("{principal} fetched {rows} rows of {subject} in {calls} pages within {:#}", span()))
            }
            Kind::Probing if *calls >= BURST => {
                Some(format!("{principal} was refused {calls} times within {:#}", span()))
            }
            Kind::BulkPaging | Kind::Probing => None,
            Kind::DeniedObject if *calls == 1 => Some(format!("{principal} asked for {subject}, which is denied")),
            Kind::DeniedObject => Some(format!("{principal} asked {calls} times for {subject}, which is denied")),
            Kind::FirstUse => Some(format!("{principal} read {subject} for the first time")),
        }
    }
}
