//! The `hash` mask reads its key from variables, so MySQL and MariaDB take each subquery around it for one whose value
//! may change. They run it again for each row, by roads that have faults.

use super::reach::{aggregates_columns_of, is_correlated, own_sources, reads_outer_alias};
use super::{outside_subqueries, ranked_against, wrap_subqueries};
use crate::guard::tree::{Body, Bound, Call, Child, Expr, Relation, SourceId, SourceInfo, SubqueryKind, Window, With};
use crate::mask::Mask;

/// MariaDB (seen in 10.11) makes such a subquery NULL beside an aggregate of no rows, gets `> ALL` over INTERSECT wrong,
/// and crashes on a window in its UNION. It does not look for variables in a CTE, so the shelter becomes one.
pub fn hoist_out_of_subqueries(bound: &mut Bound) {
    let mut nested = Vec::new();
    sources_under_expressions(Child::Query(&bound.query), false, &mut nested);
    nested.retain(|source| is_hashed(bound.source(*source)));
    if nested.is_empty() {
        return;
    }
    for source in nested {
        bound.sources[source.0].shelter.iter_mut().for_each(|shelter| shelter.is_hoisted = true);
    }
    // An inner CTE that is read twice loses sight of the outer ones. All can stand together, since their names are ours
    // and none reads an outer query. RECURSIVE lets them do so in any order.
    let mut all = With { recursive: false, ctes: Vec::new() };
    bound.query.each_query_mut(&mut |query| {
        if let Some(With { recursive, ctes }) = query.with.take() {
            all.recursive |= recursive || !all.ctes.is_empty();
            all.ctes.extend(ctes);
        }
    });
    bound.query.with = Some(all);
}

fn sources_under_expressions(node: Child, is_under: bool, found: &mut Vec<SourceId>) {
    match node {
        Child::Expr(expr) => expr.children(&mut |child| sources_under_expressions(child, true, found)),
        Child::Query(query) => {
            let own = query.selects().flat_map(|select| &select.from).flat_map(Relation::sources);
            found.extend(own.filter(|_| is_under).map(|source| source.id));
            query.children(&mut |child| sources_under_expressions(child, is_under, found));
        }
    }
}

/// In `x > ALL (… EXCEPT …)`, MySQL (seen in 9.6) then compares `x` with each arm's rows, those that are left out
/// included, and in each arm's own collation. A derived table holds only the result. A subquery that reads an outer row
/// takes that road with no mask too.
pub fn wrap_compared_sets(bound: &mut Bound) {
    if bound.sources.iter().any(is_hashed) {
        wrap_subqueries(bound, |expr| {
            ranked_against(expr).filter(|query| matches!(query.body, Body::Set(..)) && !is_correlated(query))
        });
    }
}

/// MySQL (seen in 9.6) orders no window by such a subquery, but does by the column of a LATERAL table that holds it.
pub fn lift_out_of_windows(bound: &mut Bound) {
    let mut statement = bound.query.take();
    statement.each_select_mut(&mut |select| {
        if select.with_rollup {
            return;
        }
        let (own, mut laterals) = (own_sources(select), Vec::new());
        let mut lift = |expr: &mut Expr| {
            if matches!(expr, Expr::Subquery(SubqueryKind::Scalar | SubqueryKind::Exists, _))
                && reads_a_hash(expr, bound)
                && !aggregates_columns_of(expr, &own)
                && !reads_outer_alias(Child::Expr(expr))
            {
                let (lateral, column) = bound.one_row(expr.take(), true);
                laterals.push(lateral);
                // It is one value in each group, which MySQL cannot tell.
                *expr = Expr::Call(Box::new(Call::builtin("any_value", [Expr::Column(column)])));
            }
        };
        let mut lift_from = |window: &mut Window| {
            window.order_by.iter_mut().for_each(|term| outside_subqueries(&mut term.expr, &mut lift));
        };
        select.windows.iter_mut().for_each(|(_, window)| lift_from(window));
        for item in &mut select.items {
            outside_subqueries(&mut item.expr, &mut |expr| {
                if let Expr::Call(call) = expr {
                    call.over.iter_mut().for_each(&mut lift_from);
                }
            });
        }
        select.from.extend(laterals);
    });
    bound.query = statement;
}

fn reads_a_hash(expr: &Expr, bound: &Bound) -> bool {
    let mut sources = Vec::new();
    sources_under_expressions(Child::Expr(expr), true, &mut sources);
    sources.iter().any(|source| is_hashed(bound.source(*source)))
}

fn is_hashed(source: &SourceInfo) -> bool {
    source.read_columns().any(|column| column.mask() == Some(Mask::Hash))
}
