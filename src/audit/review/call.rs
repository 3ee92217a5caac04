//! One call, put together from its two records.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::audit::chain::Event;
use crate::audit::record::{StoredValue, clip};
use crate::guard::Values;

/// Stands in for the code of a call whose outcome is not on record: it is still running, or its process was killed.
pub const UNFINISHED: &str = "unfinished";

/// Reads from either record, and prints as a line of `audit log --format json`.
///
/// Codes and reasons are plain text here, so that those of a later release can be read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    #[serde(serialize_with = "in_microseconds")]
    pub time: Timestamp,
    /// Of the request.
    pub seq: u64,
    /// Where several are read together.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub folder: Option<Arc<str>>,
    pub principal: String,
    pub role: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub database: String,
    pub tool: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql_cut: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attributes: Option<Box<RawValue>>,
    pub policy: String,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    pub tables: Vec<String>,
    pub columns: Vec<String>,
    /// What lies under the views and partitions among `tables`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub underlying_tables: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub underlying_columns: Vec<String>,
    pub rows: u64,
    pub bytes: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    pub duration_us: u64,

    #[serde(skip_serializing)]
    pub(super) v: u32,
    #[serde(skip_serializing)]
    pub(super) event: Option<Event>,
    #[serde(skip_serializing)]
    pub(super) request: u64,
}

/// As the log has it, so that times sort as text.
fn in_microseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.6}"))
}

impl Call {
    pub(super) fn finish(&mut self, outcome: Self) {
        (self.code, self.reason, self.object) = (outcome.code, outcome.reason, outcome.object);
        (self.sent, self.fingerprint) = (outcome.sent, outcome.fingerprint);
        (self.tables, self.columns) = (outcome.tables, outcome.columns);
        (self.underlying_tables, self.underlying_columns) = (outcome.underlying_tables, outcome.underlying_columns);
        (self.rows, self.bytes, self.truncated) = (outcome.rows, outcome.bytes, outcome.truncated);
        self.duration_us = outcome.duration_us;
    }

    pub fn is_answered(&self) -> bool {
        self.code.is_none()
    }

    pub fn is_refused(&self) -> bool {
        self.code.as_deref().is_some_and(|code| code != UNFINISHED)
    }

    /// Each once, whether it was read by name or through a view.
    pub fn all_tables(&self) -> impl Iterator<Item = &str> {
        union(&self.tables, &self.underlying_tables)
    }

    pub fn all_columns(&self) -> impl Iterator<Item = &str> {
        union(&self.columns, &self.underlying_columns)
    }

    /// What the call asked for, if that exists and its role may not use it.
    pub fn denied_object(&self) -> Option<&str> {
        self.object.as_deref().filter(|_| self.reason.as_deref() == Some("denied"))
    }

    /// The SQL, or else the tool with its arguments, followed by whatever else the caller gave.
    pub fn text(&self) -> String {
        let start = self.sql.as_deref().unwrap_or(&self.tool);
        match (&self.arguments, &self.sql) {
            (Some(arguments), Some(_)) => format!("{start} -- {arguments}"),
            (Some(arguments), None) => format!("{start} {arguments}"),
            (None, _) => start.to_owned(),
        }
    }

    pub fn excerpt(&self, longest: usize) -> String {
        clip(&self.text(), longest).into_owned()
    }

    /// `None` where there are none, or they were too long to keep.
    pub fn arguments(&self) -> Option<serde_json::Map<String, serde_json::Value>> {
        serde_json::from_str(self.arguments.as_ref()?.get()).ok()
    }
}

fn union<'call>(named: &'call [String], underlying: &'call [String]) -> impl Iterator<Item = &'call str> {
    named.iter().chain(underlying.iter().filter(|name| !named.contains(name))).map(String::as_str)
}

/// A call's `attributes` or `parameters`. `None` where they were too long to be kept whole.
pub fn values(stored: Option<&RawValue>) -> Option<Values> {
    let stored: BTreeMap<String, StoredValue> = serde_json::from_str(stored.map_or("{}", RawValue::get)).ok()?;
    Some(stored.into_iter().map(|(name, value)| (name, value.into())).collect())
}

/// Whether a logged `database` is that of a server with no policy file.
pub(super) fn is_url(database: &str) -> bool {
    database.contains("://")
}
