//! The policy file as it is written. The doc comments here become the descriptions in its JSON Schema.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::service_file::{HttpSection, OAuthSection, PrincipalSection};
use super::variables::Template;
use crate::audit::SyncMode;
use crate::guard::{Value, Values};
use crate::limits::Limits;
use crate::mask::Mask;

/// A sqlward policy: which databases there are, and what each role may read in them.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct PolicyFile {
    /// The version of this file's format. The default, and so far the only one, is 1.
    pub version: Option<NonZeroU32>,
    /// Where and how calls are recorded.
    pub audit: AuditSection,
    /// The limits of every role that does not set its own.
    pub limits: LimitsSection,
    /// What masks need.
    pub masks: MasksSection,
    /// The databases, by the names that roles and callers use.
    pub databases: BTreeMap<String, DatabaseSection>,
    /// The roles, by name.
    pub roles: BTreeMap<String, RoleSection>,
    /// Those who call over HTTP with a bearer token, by their names in the audit log.
    pub principals: BTreeMap<String, PrincipalSection>,
    /// Admits HTTP callers with an OAuth access token.
    pub oauth: Option<OAuthSection>,
    /// How the HTTP server is reached.
    pub http: HttpSection,
    /// Saved queries. Each is one more tool, of this name.
    pub queries: BTreeMap<String, QuerySection>,
    /// What `sqlward policy test` checks.
    pub tests: Vec<TestSection>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AuditSection {
    /// The folder of the log. A relative path starts at this file. The default is the user's state folder.
    pub path: Option<Template>,
    /// Signs the chain of records with an HMAC, in place of a plain hash.
    pub key: Option<Template>,
    /// When records are forced to disk.
    pub sync: Option<SyncMode>,
    /// The size at which the log continues in a new file.
    pub max_file_bytes: Option<NonZeroU64>,
    /// Also print each record on standard error, for a log collector.
    pub stderr: bool,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct LimitsSection {
    /// The most rows in one reply.
    max_rows: Option<NonZeroU32>,
    /// The most bytes in the whole text of one reply.
    max_bytes: Option<NonZeroU32>,
    /// Longer values are cut.
    max_value_bytes: Option<NonZeroU32>,
    /// The longest that a call may take, waiting included, such as "10s".
    timeout: Option<Timeout>,
    /// For each principal. Refusals count.
    requests_per_minute: Option<NonZeroU32>,
    /// For each principal.
    rows_per_hour: Option<NonZeroU32>,
    /// How many calls of one principal run at once. More wait their turn.
    max_concurrent: Option<NonZeroU32>,
    /// Refuse a query that the planner expects to examine more rows than this before LIMIT stops it.
    max_scan_rows: Option<NonZeroU64>,
    /// A redis:// or rediss:// URL, through which replicas share their budgets. Not for a role.
    pub shared: Option<Template>,
}

impl LimitsSection {
    pub fn over(&self, base: &Limits) -> Limits {
        let size = |set: Option<NonZeroU32>, base: usize| set.map_or(base, |set| set.get() as usize);
        Limits {
            max_rows: self.max_rows.map_or(base.max_rows, |rows| rows.get().into()),
            max_bytes: size(self.max_bytes, base.max_bytes),
            max_value_bytes: size(self.max_value_bytes, base.max_value_bytes),
            timeout: self.timeout.map_or(base.timeout, |timeout| timeout.0),
            requests_per_minute: self.requests_per_minute.map_or(base.requests_per_minute, NonZeroU32::get),
            rows_per_hour: self.rows_per_hour.map_or(base.rows_per_hour, NonZeroU32::get),
            max_concurrent: size(self.max_concurrent, base.max_concurrent),
            max_scan_rows: self.max_scan_rows.map(NonZeroU64::get).or(base.max_scan_rows),
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct MasksSection {
    /// The secret behind the hash mask.
    pub key: Option<Template>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct DatabaseSection {
    /// A postgres://, mysql://, mariadb:// or sqlite:// URL. A relative path starts at this file.
    pub url: Template,
    /// Wins over a password in the URL.
    pub password: Option<Template>,
    /// A file that holds the password. It is read anew for each connection.
    pub password_file: Option<Template>,
    /// The most connections, across all principals.
    pub max_connections: Option<NonZeroU32>,
    /// Applies where it is lower than the role's, such as "3s".
    pub timeout: Option<Timeout>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct RoleSection {
    /// Overrides the policy's limits, one by one.
    pub limits: LimitsSection,
    /// What the role may read, by the name of the database.
    pub databases: BTreeMap<String, Rules>,
}

/// What one role may read in one database. In names, `*` stands for any text.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Rules {
    /// The tables that may be read. Nothing else may.
    pub allow: Vec<String>,
    /// Tables that may not be read. Wins over allow.
    pub deny: Vec<String>,
    /// For a table, the only columns that may be read.
    pub only: BTreeMap<String, Vec<String>>,
    /// Columns that may not be read, as "table.column".
    pub hide: Vec<String>,
    /// For a "table.column", what is shown in place of its values.
    pub mask: BTreeMap<String, Mask>,
    /// For a table, the SQL condition that its visible rows meet. `:name` stands for an attribute of the caller.
    pub filter: BTreeMap<String, String>,
    /// Functions, operators and types that may be used beyond the built-in allowlist.
    pub functions: Vec<String>,
    /// Columns, as "table.column", that are open on purpose, so that `policy lint` and `fuzz` do not name them.
    pub reviewed: Vec<String>,
}

impl Rules {
    /// Whether the names under this setting are of columns, and not of tables.
    pub fn names_columns(setting: &str) -> bool {
        matches!(setting, "hide" | "mask" | "reviewed")
    }

    /// Every name of a table or column, with the setting that it stands under.
    pub fn names(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let under = |setting| move |name| (setting, String::as_str(name));
        (self.allow.iter().map(under("allow")))
            .chain(self.deny.iter().map(under("deny")))
            .chain(self.only.keys().map(under("only")))
            .chain(self.hide.iter().map(under("hide")))
            .chain(self.mask.keys().map(under("mask")))
            .chain(self.filter.keys().map(under("filter")))
            .chain(self.reviewed.iter().map(under("reviewed")))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct QuerySection {
    /// Needed where one of the roles has several.
    pub database: Option<String>,
    /// The roles that get this tool.
    pub roles: Vec<String>,
    /// Tells the assistant what the tool is for.
    pub description: String,
    /// One read, under the role's rules. `:name` stands for a parameter.
    pub sql: String,
    /// The type of each parameter.
    #[serde(default)]
    pub parameters: BTreeMap<String, ParameterType>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ParameterType {
    Integer,
    Number,
    Text,
    Boolean,
    Date,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TestSection {
    /// Shown in place of the SQL.
    pub name: Option<String>,
    /// Needed where the policy has several.
    pub role: Option<String>,
    /// Needed where the role has several.
    pub database: Option<String>,
    /// For the role's filters. Without this setting, any attribute that a filter needs is taken as given.
    pub attributes: Option<BTreeMap<String, Attribute>>,
    /// Checked, and never run.
    pub sql: String,
    /// "allow", or the code of the refusal.
    pub expect: Expectation,
    /// The labels that the result must have, which shows what `SELECT *` gives.
    pub columns: Option<Vec<String>>,
    /// Columns, as "table.column", that the query must read through a mask.
    #[serde(default)]
    pub masked: Vec<String>,
    /// Tables that the query must read through a row filter.
    #[serde(default)]
    pub filtered: Vec<String>,
}

/// The verdicts that are known without running a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Expectation {
    Allow,
    NotAQuery,
    MultipleStatements,
    Syntax,
    Unsupported,
    UnknownTable,
    UnknownColumn,
    FunctionNotAllowed,
    TooLarge,
    PolicyError,
}

impl fmt::Display for Expectation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The value of a `:name` in a filter.
#[derive(Debug, Clone, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "must be text, a number, true or false")]
pub enum Attribute {
    Integer(i64),
    Number(f64),
    Boolean(bool),
    Text(String),
}

pub fn values(attributes: &BTreeMap<String, Attribute>) -> Values {
    let value = |attribute: &Attribute| match attribute.clone() {
        Attribute::Integer(integer) => Value::Integer(integer),
        Attribute::Number(number) => Value::Number(number),
        Attribute::Boolean(boolean) => Value::Boolean(boolean),
        Attribute::Text(text) => Value::Text(text),
    };
    attributes.iter().map(|(name, attribute)| (name.clone(), value(attribute))).collect()
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct Timeout(pub Duration);

impl TryFrom<String> for Timeout {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let allowed = SignedDuration::from_millis(1)..=SignedDuration::from_hours(24);
        match text.parse::<SignedDuration>() {
            Ok(duration) if allowed.contains(&duration) => Ok(Self(duration.unsigned_abs())),
            _ => Err("must be a time from 1 ms to 24 h with its unit, such as \"10s\" or \"500ms\""),
        }
    }
}
