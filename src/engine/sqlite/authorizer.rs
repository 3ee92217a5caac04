//! The second wall: what SQLite may do while it prepares and runs one query.

use std::sync::Arc;

use foldhash::HashSet;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use super::connection::Attempt;
use super::layout::Layout;
use crate::guard::ApprovedQuery;
use crate::mask::SQLITE_HASH_FUNCTION;

const TABLE_FUNCTIONS: [&str; 5] = ["json_each", "json_tree", "jsonb_each", "jsonb_tree", "generate_series"];
const FORBIDDEN_FUNCTIONS: [&str; 2] = ["load_extension", "fts3_tokenizer"];
/// What the full-text and R-Tree modules ask for.
const MODULE_PRAGMAS: [&str; 2] = ["data_version", "page_size"];

/// Common functions whose time is linear in their arguments. SQLite cannot be stopped inside a function.
#[rustfmt::skip]
const BRIEF_FUNCTIONS: [&str; 30] = [
    "count", "sum", "avg", "min", "max", "total", "coalesce", "ifnull", "nullif", "iif", "abs", "round", "length",
    "lower", "upper", "substr", "substring", "typeof", "date", "time", "datetime", "julianday", "unixepoch", "strftime",
    "row_number", "rank", "dense_rank", "lag", "lead", SQLITE_HASH_FUNCTION,
];

pub struct Permit {
    query: Arc<ApprovedQuery>,
    layout: Arc<Layout>,
    /// What the query's views and virtual tables lead to, in lower case. `None` in a brief attempt, which enters none.
    reached: Option<HashSet<String>>,
}

impl Permit {
    pub fn new(query: Arc<ApprovedQuery>, layout: Arc<Layout>, attempt: Attempt<'_>) -> Self {
        let reached = matches!(attempt, Attempt::Full(_)).then(|| layout.reached_from(|name| query.may_touch(name)));
        Self { query, layout, reached }
    }

    pub fn judge(&self, request: &AuthContext<'_>) -> Authorization {
        let allowed = match &self.reached {
            None => self.allows_briefly(request),
            Some(reached) => self.allows(request, reached),
        };
        if allowed { Authorization::Allow } else { Authorization::Deny }
    }

    fn allows_briefly(&self, request: &AuthContext<'_>) -> bool {
        match request.action {
            AuthAction::Select => true,
            // With no column named, SQLite may count a whole table in one step.
            AuthAction::Read { table_name, column_name } => {
                !column_name.is_empty() && self.layout.is_plain_table(table_name) && self.query.may_touch(table_name)
            }
            AuthAction::Function { function_name } => BRIEF_FUNCTIONS.contains(&function_name),
            _ => false,
        }
    }

    fn allows(&self, request: &AuthContext<'_>, reached: &HashSet<String>) -> bool {
        let is_reached = |name: &str| reached.contains(&name.to_ascii_lowercase());
        match request.action {
            AuthAction::Select | AuthAction::Recursive => true,
            AuthAction::Function { function_name } => !FORBIDDEN_FUNCTIONS.contains(&function_name),
            AuthAction::Read { table_name, .. } if self.layout.has(table_name) => {
                self.query.may_touch(table_name) || is_reached(table_name)
            }
            AuthAction::Read { table_name, column_name } => {
                let name = table_name.to_ascii_lowercase();
                // A CTE of which no column is used is reported as a table outside any database.
                let is_cte = column_name.is_empty() && request.database_name.is_none() && !is_built_in_table(&name);
                is_cte || TABLE_FUNCTIONS.contains(&name.as_str()) || reached.contains(&name)
            }
            AuthAction::Pragma { pragma_name, pragma_value } => {
                (pragma_value.is_none() && MODULE_PRAGMAS.contains(&pragma_name))
                    || is_reached(&format!("pragma_{pragma_name}"))
            }
            // An R-Tree prepares its writes as soon as it is opened. Only a statement that reads is ever run.
            AuthAction::Insert { table_name }
            | AuthAction::Delete { table_name }
            | AuthAction::Update { table_name, .. } => self.layout.is_shadow(table_name) && is_reached(table_name),
            _ => false,
        }
    }
}

fn is_built_in_table(name: &str) -> bool {
    name.starts_with("sqlite_") || name.starts_with("pragma_") || name == "dbstat"
}
