//! What the two records of a call hold.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::catalog::Catalog;
use crate::grant::Grant;
use crate::guard::{ApprovedQuery, Reads, Value, Values};
use crate::refusal::{Code, Reason, Refusal};

/// The guard refuses longer SQL unread.
const LONGEST_SQL: usize = 256 << 10;
/// Printing quotes names and expands `*`, so SQL grows on its way.
const LONGEST_SENT: usize = 4 * LONGEST_SQL;
const LONGEST_ARGUMENTS: usize = 16 << 10;
const LONGEST_NAME: usize = 256;
/// What is kept of text that was refused unread.
const EXCERPT: usize = 1 << 10;

/// A call as it arrived.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'call> {
    pub principal: &'call str,
    pub role: &'call str,
    /// The name that the MCP client gave, or `cli`.
    pub client: Option<&'call str>,
    pub database: Option<&'call str>,
    pub tool: &'call str,
    /// As received. For a saved query, the policy's text.
    pub sql: Option<&'call str>,
    /// The tool's arguments. `sql` is left out where it has its own field.
    pub arguments: Option<&'call serde_json::Map<String, serde_json::Value>>,
    /// The values bound to a saved query, for replay.
    pub parameters: Option<&'call Values>,
    /// The values that feed row filters, for replay.
    pub attributes: Option<&'call Values>,
    /// The policy's hash.
    pub policy: &'call str,
    /// The caller is over its rate limit. Such calls can come without end, so little of their text is kept.
    pub over_limit: bool,
}

/// How a call ended. Fill it in as the call goes.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Cause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sent: Vec<String>,
    /// Set by [`Self::sends`]. For refused SQL, set it to [`crate::guard::fingerprint`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tables: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    columns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    underlying_tables: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    underlying_columns: Vec<String>,
    /// The rows of a query's result that the reply holds. Lists of tables or columns count for none.
    pub rows: u64,
    /// The length of the reply.
    pub bytes: u64,
    /// Whether a cap left rows out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

/// The stored form of a [`Reason`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Denied,
    Missing,
    Cancelled,
}

impl Outcome {
    /// Notes a query that goes to the database, with what it reads. A call may send several.
    pub fn sends(&mut self, query: &ApprovedQuery, grant: &Grant) {
        let room = LONGEST_SENT.saturating_sub(self.sent.iter().map(String::len).sum());
        self.sent.push(clip(query.sql(), room).into_owned());
        self.concerns(query, grant);
    }

    /// Notes what a query names, where it may be only planned.
    pub fn concerns(&mut self, query: &ApprovedQuery, grant: &Grant) {
        self.fingerprint.get_or_insert_with(|| query.fingerprint().to_owned());
        add_names(query.reads(), grant.catalog(), &mut self.tables, &mut self.columns);
        let underlying = grant.underlying(query.reads());
        add_names(&underlying, grant.catalog(), &mut self.underlying_tables, &mut self.underlying_columns);
    }

    /// Notes the code and the true reason. The message is not kept, since an engine's can quote data.
    pub fn refused(&mut self, refusal: &Refusal) {
        self.code = Some(refusal.code);
        self.rows = 0;
        self.truncated = false;
        let named = |name: &str| Some(clip(name, LONGEST_NAME).into_owned());
        (self.reason, self.object) = match refusal.reason.as_deref() {
            Some(Reason::Denied(name)) => (Some(Cause::Denied), named(name)),
            Some(Reason::Missing(name)) => (Some(Cause::Missing), named(name)),
            Some(Reason::Cancelled) => (Some(Cause::Cancelled), None),
            None => (None, None),
        };
    }
}

fn add_names(reads: &Reads, catalog: &Catalog, tables: &mut Vec<String>, columns: &mut Vec<String>) {
    let had_tables = !tables.is_empty();
    tables.extend(reads.tables.iter().map(|&table| catalog.shown_name(table).to_owned()));
    columns.extend(reads.columns.iter().map(|&(table, position)| {
        [catalog.shown_name(table), ".", &catalog.table(table).columns[position].name].concat()
    }));
    if had_tables {
        for names in [tables, columns] {
            names.sort_unstable();
            names.dedup();
        }
    }
}

#[derive(Serialize)]
pub(super) struct StoredOutcome<'call> {
    /// The `seq` of the call's request.
    pub request: u64,
    #[serde(flatten)]
    pub outcome: &'call Outcome,
    pub duration_us: u64,
}

#[derive(Serialize)]
pub(super) struct StoredRequest<'call> {
    principal: Cow<'call, str>,
    role: &'call str,
    #[serde(skip_serializing_if = "Option::is_none")]
    client: Option<Cow<'call, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<Cow<'call, str>>,
    tool: Cow<'call, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sql: Option<Cow<'call, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sql_cut: Option<CutText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<&'call str, StoredValue>,
    policy: &'call str,
}

/// Identifies text of which only the start is kept.
#[derive(Serialize)]
struct CutText {
    bytes: usize,
    sha256: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum StoredValue {
    Null,
    Integer(i64),
    Number(f64),
    Boolean(bool),
    Text(String),
    Untyped { untyped: String },
}

impl<'call> From<&Request<'call>> for StoredRequest<'call> {
    fn from(request: &Request<'call>) -> Self {
        let (longest_sql, longest_arguments) =
            if request.over_limit { (EXCERPT, EXCERPT) } else { (LONGEST_SQL, LONGEST_ARGUMENTS) };
        let too_long = request.sql.filter(|sql| sql.len() > longest_sql);
        let is_stored_apart = |name: &str| name == "sql" && request.sql.is_some();
        let arguments = request.arguments.into_iter().flatten().filter(|(name, _)| !is_stored_apart(name));
        Self {
            principal: clip(request.principal, LONGEST_NAME),
            role: request.role,
            client: request.client.map(|client| clip(client, LONGEST_NAME)),
            database: request.database.map(|database| clip(database, LONGEST_NAME)),
            tool: clip(request.tool, LONGEST_NAME),
            sql: too_long.map(|sql| clip(sql, EXCERPT)).or(request.sql.map(Cow::Borrowed)),
            sql_cut: too_long.map(|sql| CutText { bytes: sql.len(), sha256: hex::encode(Sha256::digest(sql)) }),
            arguments: bounded(&arguments.collect(), longest_arguments),
            parameters: bounded(&stored_values(request.parameters), longest_arguments),
            attributes: stored_values(request.attributes),
            policy: request.policy,
        }
    }
}

impl From<StoredValue> for Value {
    fn from(stored: StoredValue) -> Self {
        match stored {
            StoredValue::Null => Self::Null,
            StoredValue::Integer(integer) => Self::Integer(integer),
            StoredValue::Number(number) => Self::Number(number),
            StoredValue::Boolean(boolean) => Self::Boolean(boolean),
            StoredValue::Text(text) => Self::Text(text),
            StoredValue::Untyped { untyped } => Self::Untyped(untyped),
        }
    }
}

fn stored_values(values: Option<&Values>) -> BTreeMap<&str, StoredValue> {
    let stored = |value: &Value| match value.clone() {
        Value::Null => StoredValue::Null,
        Value::Integer(integer) => StoredValue::Integer(integer),
        Value::Number(number) => StoredValue::Number(number),
        Value::Boolean(boolean) => StoredValue::Boolean(boolean),
        Value::Text(text) => StoredValue::Text(text),
        Value::Untyped(untyped) => StoredValue::Untyped { untyped },
    };
    values.into_iter().flatten().map(|(name, value)| (name.as_str(), stored(value))).collect()
}

/// The object itself or, where it is too long, a string with the start of its text.
fn bounded<Name: Serialize>(object: &BTreeMap<Name, impl Serialize>, longest: usize) -> Option<Box<RawValue>> {
    if object.is_empty() {
        return None;
    }
    let whole = serde_json::value::to_raw_value(object).ok()?;
    if whole.get().len() <= longest {
        return Some(whole);
    }
    serde_json::value::to_raw_value(&clip(whole.get(), EXCERPT)).ok()
}

pub(super) fn clip(text: &str, longest: usize) -> Cow<'_, str> {
    if text.len() <= longest {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(longest)]).into()
    }
}
