//! Faults of MySQL and MariaDB where a subquery reads the columns of the query around it.

use foldhash::HashSet;

use super::after_grouping;
use crate::guard::tree::{Bound, Child, Expr, JoinKind, Query, Relation, Select, SourceId, SourceKind};

/// Works around a wrong result in MySQL (seen in 9.6). In `count(*) / (SELECT … WHERE x = t.id)` under GROUP BY, the
/// subquery reads the last row of `t` for every group if `t` is a merged derived table, as a shelter is. A fence keeps
/// it from being merged. MariaDB (seen in 10.11) does the like in HAVING.
pub fn fence_correlated_groups(bound: &mut Bound) {
    let mut correlated = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        for select in query.selects().filter(|select| !select.group_by.is_empty()) {
            correlated.extend(correlated_sources(select, query));
        }
    });
    for source in correlated {
        bound.sources[source.0].fence();
    }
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

/// Those of its own that a subquery reads after grouping.
fn correlated_sources(select: &Select, query: &Query) -> Vec<SourceId> {
    let (own, mut correlated) = (own_sources(select), Vec::new());
    for expr in after_grouping(select, query) {
        sources_in_subqueries(expr, &mut |source| correlated.extend(own.get(&source)));
    }
    correlated
}

fn own_sources(select: &Select) -> HashSet<SourceId> {
    select.from.iter().flat_map(Relation::sources).map(|source| source.id).collect()
}

fn sources_in_subqueries(expr: &Expr, visit: &mut dyn FnMut(SourceId)) {
    expr.children(&mut |child| match child {
        Child::Expr(inner) => sources_in_subqueries(inner, visit),
        subquery @ Child::Query(_) => subquery.walk(&mut |node| {
            if let Child::Expr(Expr::Column(column)) = node {
                visit(column.source);
            }
        }),
    });
}
