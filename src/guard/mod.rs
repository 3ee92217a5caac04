//! The guard: SQL and a [`Grant`] in, an [`ApprovedQuery`] or a [`Refusal`] out. It does no I/O.

mod approved;
pub mod dialect;

use std::collections::BTreeMap;

pub use approved::{ApprovedQuery, Reads};

use crate::catalog::TableId;
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::refusal::{Code, Refusal};

/// Which rows of a query's result to fetch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Page {
    pub offset: u64,
    /// The query is limited to one row more, which tells whether rows were left out.
    pub rows: u64,
}

/// The value of a `:name` in a row filter or a saved query.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Integer(i64),
    Number(f64),
    Boolean(bool),
    Text(String),
    /// From a command line: text, or whichever type it is compared with, if it spells exactly such a value.
    Untyped(String),
}

pub type Values = BTreeMap<String, Value>;

/// A table's row filter, checked and with its attributes filled in.
#[derive(Debug, Clone)]
pub struct RowFilter {}

fn not_yet<T>() -> Result<T, Refusal> {
    Err(Refusal::new(Code::Unsupported, "the guard accepts nothing yet"))
}

impl RowFilter {
    /// `everything` is a [`Grant::everything`]: filters see real rows, hidden columns and tables that are not granted.
    pub fn compile(
        _condition: &str,
        _table: TableId,
        _everything: &Grant,
        _attributes: &Values,
    ) -> Result<Self, Refusal> {
        not_yet()
    }

    /// What the condition reads, in its own table and in others.
    pub fn reads(&self) -> &Reads {
        unimplemented!()
    }
}

/// The only way to an [`ApprovedQuery`].
pub fn approve(sql: &str, grant: &Grant, page: Page) -> Result<ApprovedQuery, Refusal> {
    approve_with(sql, &Values::new(), grant, page)
}

/// As [`approve`], for a saved query with `:name` parameters.
pub fn approve_with(_sql: &str, _parameters: &Values, _grant: &Grant, _page: Page) -> Result<ApprovedQuery, Refusal> {
    not_yet()
}

/// What a view's definition reads. `everything` is a [`Grant::everything`] with the role's `functions`.
pub fn reads_of_query(_sql: &str, _everything: &Grant) -> Result<Reads, Refusal> {
    not_yet()
}

/// Every word and quoted name in `sql`, for SQL that cannot be bound. `None` where it cannot even be split into tokens.
pub fn names_in(_sql: &str, _dialect: Dialect) -> Option<Vec<String>> {
    None
}

/// Sixteen hex digits that are the same for queries that differ only in literals, case, spacing and comments.
pub fn fingerprint(_sql: &str, _dialect: Dialect) -> Option<String> {
    None
}
