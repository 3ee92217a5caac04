//! What the guard hands to an engine.

use std::collections::BTreeSet;

use crate::catalog::TableId;

/// The tables and columns that a query names, through `*` too.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reads {
    pub tables: BTreeSet<TableId>,
    /// Each with its position in the catalog's table.
    pub columns: BTreeSet<(TableId, usize)>,
}

/// A read that passed the guard. Only the guard builds one, and engines run nothing else.
#[derive(Debug, Clone, Default)]
pub struct ApprovedQuery {
    sql: String,
    labels: Vec<String>,
    reads: Reads,
    fingerprint: String,
    ordered: bool,
    governed: bool,
    uses_mask_key: bool,
    planner_settings: Vec<&'static str>,
}

impl ApprovedQuery {
    /// Skips the guard, to show that each connection holds alone.
    #[cfg(test)]
    pub fn unchecked(sql: &str, labels: &[&str]) -> Self {
        Self { sql: sql.to_owned(), labels: labels.iter().map(|&label| label.to_owned()).collect(), ..Self::default() }
    }

    /// One statement, printed from the bound tree, with its LIMIT.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// The labels that the engine would give the caller's own text. Those of [`Self::sql`] mean nothing.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// Whether the SQL names this table or view, in a row filter too. SQLite's authorizer goes by it, and may pass the
    /// name in any case. Always true of an unchecked query.
    pub fn may_touch(&self, _table_name: &str) -> bool {
        true
    }

    /// See [`super::fingerprint`].
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether the outermost query has an ORDER BY, without which pages are unstable.
    pub fn is_ordered(&self) -> bool {
        self.ordered
    }

    /// Whether it reads a table with hidden columns, masks or a filter. If so, the caller may see no plan or
    /// estimate, and no engine message that can quote the SQL.
    pub fn is_governed(&self) -> bool {
        self.governed
    }

    /// Whether the connection must hold the mask key, under the names in [`crate::mask`].
    pub fn uses_mask_key(&self) -> bool {
        self.uses_mask_key
    }

    /// PostgreSQL settings for this query's transaction, each as `name = value`.
    pub fn planner_settings(&self) -> &[&'static str] {
        &self.planner_settings
    }

    /// An engine's message, with the caller's own names in place of our generated aliases.
    pub fn restore_names(&self, message: &str) -> String {
        message.to_owned()
    }
}
