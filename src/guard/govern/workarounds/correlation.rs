//! Faults of MySQL and MariaDB where a subquery reads the columns of the query around it.

use foldhash::HashSet;

use super::after_grouping;
use super::merging::keep_from_merging;
use crate::guard::tree::{
    Body, Bound, Child, Expr, JoinKind, Literal, Query, Relation, Select, SourceId, SourceKind, SubqueryKind,
};

/// In `count(*) / (SELECT … WHERE x = t.id)` under GROUP BY, MySQL (seen in 9.6) runs the subquery on the last row that
/// it read, if `t` is a merged derived table: a shelter, or one of the caller's over a shelter. That row need not have
/// passed the filter. MariaDB (seen in 10.11) does the like in HAVING.
pub fn materialize_correlated_groups(bound: &mut Bound) {
    let mut correlated = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        for select in query.selects().filter(|select| !select.group_by.is_empty()) {
            correlated.extend(correlated_sources(select, query));
        }
    });
    keep_from_merging(bound, &correlated);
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
/// whichever row it fetched last, which the filter need not have passed. It leaves a subquery with a WHERE as it is.
pub fn keep_tableless_subqueries(bound: &mut Bound) {
    bound.query.each_select_mut(&mut |select| {
        let mut reads_a_row =
            |expr: &Expr| matches!(expr, Expr::Column(_) | Expr::Alias(_) | Expr::Subquery(..) | Expr::InQuery { .. });
        if select.from.is_empty() && select.items.iter().any(|item| item.expr.any(&mut reads_a_row)) {
            select.condition.get_or_insert(Expr::Literal(Literal::Boolean(true)));
        }
    });
}

/// In `SELECT count(*), (SELECT … WHERE x = t.a) FROM t WHERE t.id = 1`, MariaDB (seen in 10.11) runs the subquery on
/// the row that it found by the key, even if that row then fails the filter.
pub fn correlates_without_a_group(select: &Select, query: &Query) -> bool {
    if !select.group_by.is_empty() || correlated_sources(select, query).is_empty() {
        return false;
    }
    // An aggregate in a subquery belongs to the query whose columns it reads.
    let own = own_sources(select);
    let mut aggregates_own = false;
    for expr in after_grouping(select, query) {
        Child::Expr(expr).walk(&mut |node| {
            if let Child::Expr(aggregate @ Expr::Call(call)) = node
                && call.aggregate
            {
                aggregates_own |=
                    aggregate.any(&mut |inner| matches!(inner, Expr::Column(column) if own.contains(&column.source)));
            }
        });
    }
    aggregates_own || after_grouping(select, query).any(Expr::has_aggregate)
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

/// Whether it reads a column of a query around it.
pub fn is_correlated(query: &Query) -> bool {
    let (mut own, mut read) = (HashSet::default(), Vec::new());
    Child::Query(query).walk(&mut |node| match node {
        Child::Query(inner) => own.extend(inner.selects().flat_map(own_sources)),
        Child::Expr(Expr::Column(column)) => read.push(column.source),
        Child::Expr(_) => {}
    });
    read.iter().any(|source| !own.contains(source))
}

/// Those of its own that a subquery reads after grouping.
fn correlated_sources(select: &Select, query: &Query) -> Vec<SourceId> {
    let (own, mut correlated) = (own_sources(select), Vec::new());
    for expr in after_grouping(select, query) {
        sources_in_subqueries(expr, false, &mut |source| correlated.extend(own.get(&source)));
    }
    correlated
}

fn own_sources(select: &Select) -> HashSet<SourceId> {
    select.from.iter().flat_map(Relation::sources).map(|source| source.id).collect()
}

/// The planner moves what IN, ANY or ALL looks for into the subquery, so that counts too.
fn sources_in_subqueries(expr: &Expr, is_sought: bool, visit: &mut dyn FnMut(SourceId)) {
    let is_sought = match expr {
        Expr::Column(column) if is_sought => return visit(column.source),
        Expr::Call(call) if call.aggregate => false,
        Expr::InQuery { .. } => true,
        Expr::Binary(_, _, right) if matches!(**right, Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, _)) => {
            true
        }
        _ => is_sought,
    };
    expr.children(&mut |child| match child {
        Child::Expr(inner) => sources_in_subqueries(inner, is_sought, visit),
        subquery @ Child::Query(_) => subquery.walk(&mut |node| {
            if let Child::Expr(Expr::Column(column)) = node {
                visit(column.source);
            }
        }),
    });
}
