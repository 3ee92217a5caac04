//! Faults of MySQL and MariaDB where a subquery reads the columns of the query around it.

use foldhash::HashSet;

use super::after_grouping;
use super::merging::keep_from_merging;
use super::reach::{aggregates_columns_of, own_sources};
use crate::catalog::{Catalog, TableKind};
use crate::guard::tree::{
    Body, Bound, Child, Expr, JoinKind, Origin, Query, Relation, Select, SourceId, SourceKind, SubqueryKind,
};

/// A SELECT that gathers rows runs some of its subqueries afterwards. MySQL (seen in 9.6) and MariaDB (seen in 10.11) may
/// then give them the last row that was read, if its source is merged: a shelter, or a derived table over one. That row
/// need not have passed the filter. Examples are `count(*) / (SELECT … WHERE x = t.id)`, and such a subquery in HAVING.
/// The rule is wider than the faults that were seen, since each new one is a leak.
pub fn materialize_correlated_groups(bound: &mut Bound, catalog: &Catalog) {
    let has_subquery_column = derives_from_a_subquery(&bound.query);
    // Merging brings a column's subquery into the SELECT that reads it.
    let may_bring_a_subquery = |source: &SourceId| match bound.source(*source).origin {
        Origin::Table(table) => catalog.table(table).kind == TableKind::View,
        Origin::Cte(_) | Origin::Derived => has_subquery_column,
        Origin::Function => false,
    };
    let mut correlated = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        for select in query.selects() {
            let own = own_sources(select);
            if gathers_rows(select, query, &own) {
                let mut reads_an_alias = false;
                for expr in after_grouping(select, query) {
                    names_in_subqueries(expr, false, &mut |name| match name {
                        Expr::Column(column) => correlated.extend(own.get(&column.source)),
                        _ => reads_an_alias = true,
                    });
                }
                correlated.extend(own.iter().filter(|source| reads_an_alias || may_bring_a_subquery(source)));
            }
        }
    });
    keep_from_merging(bound, &correlated);
}

fn gathers_rows(select: &Select, query: &Query, own: &HashSet<SourceId>) -> bool {
    let gathers = |expr: &Expr| expr.has_aggregate() || expr.has_window() || aggregates_columns_of(expr, own);
    select.distinct
        || !select.group_by.is_empty()
        || select.having.is_some()
        || after_grouping(select, query).any(gathers)
}

/// Whether a derived table or CTE has a subquery in its select list.
fn derives_from_a_subquery(statement: &Query) -> bool {
    let mut found = false;
    Child::Query(statement).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        // The queries directly below one are its tables.
        query.children(&mut |child| {
            if let Child::Query(table) = child {
                found |= table.selects().flat_map(|select| &select.items).any(|item| item.expr.has_subquery());
            }
        });
    });
    found
}

/// In `ORDER BY count(*) + (SELECT … WHERE x = t.id)`, MySQL (seen in 9.6) runs the subquery on a stale row if it groups
/// in a temporary table, as it must where a fence leaves it no index. Over a join it does so with any plan.
pub fn group_by_sorting(bound: &mut Bound) {
    bound.query.each_query_mut(&mut |query| {
        if let Body::Select(select) = &mut query.body {
            select.big_result = query.order_by.iter().any(|term| term.expr.has_aggregate() && term.expr.has_subquery());
        }
    });
}

/// MariaDB (seen in 10.11) puts `x` in the place of `(SELECT x)`, and forgets which row `x` depends on. It then reads
/// whichever row it fetched last, which the filter need not have passed. It leaves a subquery with a table as it is.
pub fn keep_tableless_subqueries(bound: &mut Bound) {
    let mut statement = bound.query.take();
    statement.each_query_mut(&mut |query| {
        // It leaves an arm of these alone too, and with a table IN is likelier to count a NULL that they have dropped.
        if query.body.intersects_or_subtracts() {
            return;
        }
        let mut reads_a_row =
            |expr: &Expr| matches!(expr, Expr::Column(_) | Expr::Alias(_) | Expr::Subquery(..) | Expr::InQuery { .. });
        for select in query.selects_mut() {
            if select.from.is_empty() && select.items.iter().any(|item| item.expr.any(&mut reads_a_row)) {
                select.from.push(bound.one_row(Expr::number(1), false).0);
            }
        }
    });
    bound.query = statement;
}

/// Where a merged LATERAL query on the inner side of an outer join selects an outer column, MySQL (seen in 9.6) may give
/// a stale value in place of NULL. A LIMIT keeps it from being merged.
pub fn fence_outer_laterals(bound: &mut Bound) {
    bound
        .query
        .each_select_mut(&mut |select| select.from.iter_mut().for_each(|relation| fence_laterals(relation, false)));
}

fn fence_laterals(relation: &mut Relation, may_be_null: bool) {
    match relation {
        Relation::Group(inner, _) => fence_laterals(inner, may_be_null),
        Relation::Join(join) => {
            fence_laterals(&mut join.left, may_be_null || join.kind == JoinKind::Right);
            fence_laterals(&mut join.right, may_be_null || join.kind == JoinKind::Left);
        }
        Relation::Source(source) => {
            if let SourceKind::Derived { query, lateral: true } = &mut source.kind
                && may_be_null
                && query.limit.is_absent()
                && query.as_select().is_some_and(selects_outer_column)
            {
                query.limit.count = Some(Expr::number(u64::MAX));
            }
        }
    }
}

fn selects_outer_column(select: &Select) -> bool {
    let own = own_sources(select);
    let mut is_outer = |expr: &Expr| matches!(expr, Expr::Column(column) if !own.contains(&column.source));
    select.items.iter().any(|item| item.expr.any(&mut is_outer))
}

/// Visits the columns and aliases in them. The planner moves what IN, ANY or ALL looks for into the subquery, so that
/// counts too.
fn names_in_subqueries(expr: &Expr, is_sought: bool, visit: &mut dyn FnMut(&Expr)) {
    let is_sought = match expr {
        Expr::Column(_) | Expr::Alias(_) if is_sought => return visit(expr),
        Expr::Call(call) if call.aggregate => false,
        Expr::InQuery { .. } => true,
        Expr::Binary(_, _, right) if matches!(**right, Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, _)) => {
            true
        }
        _ => is_sought,
    };
    expr.children(&mut |child| match child {
        Child::Expr(inner) => names_in_subqueries(inner, is_sought, visit),
        subquery @ Child::Query(_) => subquery.walk(&mut |node| {
            if let Child::Expr(name @ (Expr::Column(_) | Expr::Alias(_))) = node {
                visit(name);
            }
        }),
    });
}
