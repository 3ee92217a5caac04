//! Which queries a session keeps prepared. That saves the server a fifth of its time on a short one.
//!
//! A server rewrites a statement as it runs it, and has had many faults in undoing that for the next run. So only the
//! kind of query that every application prepares is prepared here, and on no version older than the tests run on.

use mysql_async::{Params, Value};

use super::session::Server;
use crate::catalog::{Column, TableKind};
use crate::guard::tree::{Body, Child, Expr, Origin};
use crate::guard::{ApprovedQuery, Key, Template};

const OLDEST_VERSION: [u32; 3] = [8, 0, 33];
/// The server holds each prepared statement in memory.
const LONGEST_SQL: usize = 4096;
const AGGREGATES: [&str; 5] = ["count", "sum", "avg", "min", "max"];

/// What fences in governed data stays as printed.
pub fn template(query: &ApprovedQuery, server: &Server) -> Option<Template> {
    let is_fit_server = !server.is_mariadb && server.version >= OLDEST_VERSION;
    // The driver looks for parameters of its own after a colon.
    let is_fit_text = || query.sql().len() <= LONGEST_SQL && !query.sql().contains(':');
    if !is_fit_server || query.is_governed() || !is_fit_text() {
        return None;
    }
    let (bound, catalog) = (query.bound()?, query.catalog()?);
    let has_only_tables = bound.sources.iter().all(|source| match source.origin {
        Origin::Table(table) => catalog.table(table).kind == TableKind::Table,
        Origin::Cte(_) | Origin::Derived => true,
        Origin::Function => false,
    });
    let mut columns = query.reads().columns.iter().map(|&(table, position)| &catalog.table(table).columns[position]);
    if !has_only_tables || !columns.all(treats_parameters_as_literals) {
        return None;
    }
    let mut is_plain = true;
    bound.with_stack(|| Child::Query(&bound.query).walk(&mut |node| is_plain &= is_plain_node(node)));
    if is_plain { query.template() } else { None }
}

pub fn parameters(keys: Vec<Key>) -> Params {
    let values = keys.into_iter().map(|key| match key {
        Key::Integer(number) => Value::Int(number),
        Key::Text(text) => Value::from(text),
    });
    Vec::from_iter(values).into()
}

/// The server carries a key to the columns that are equal to its own. For these types it converts a parameter by other
/// rules than a literal.
fn treats_parameters_as_literals(column: &Column) -> bool {
    !column.type_name.starts_with("year") && !column.type_name.contains("zerofill")
}

/// Joins, grouping and operators. No set operation, subquery in an expression, window or scalar function.
fn is_plain_node(node: &Child<'_>) -> bool {
    match node {
        Child::Query(query) => matches!(&query.body, Body::Select(select) if !select.with_rollup),
        Child::Expr(Expr::Call(call)) => call.aggregate && AGGREGATES.contains(&call.name()),
        Child::Expr(expr) => matches!(
            expr,
            Expr::Column(_)
                | Expr::Alias(_)
                | Expr::Position(_)
                | Expr::Literal(_)
                | Expr::Nested(_)
                | Expr::And(_)
                | Expr::Or(_)
                | Expr::Prefix(..)
                | Expr::Binary(..)
                | Expr::Postfix(..)
                | Expr::Between { .. }
                | Expr::InList { .. }
        ),
    }
}
