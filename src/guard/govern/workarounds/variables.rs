//! The `hash` mask reads its key from variables, so MySQL and MariaDB take each subquery around it for one whose value
//! may change. They run it again for each row, by roads that have faults.

use super::correlation::is_correlated;
use super::wrap_subqueries;
use crate::guard::tree::{
    Body, Bound, Child, Comparison, Expr, Relation, SourceId, SourceInfo, Stored, SubqueryKind, With,
};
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
/// included. A derived table holds only the result. One that reads an outer row takes that road with no mask too.
pub fn wrap_compared_differences(bound: &mut Bound) {
    if bound.sources.iter().any(is_hashed) {
        wrap_subqueries(bound, |expr| {
            let Expr::Binary(_, operator, right) = expr else { return None };
            let Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, query) = &mut **right else { return None };
            let drops_rows =
                matches!(&query.body, Body::Set(_, rest) if rest.iter().any(|(set, _)| set.word != "UNION"));
            (drops_rows && operator.comparison() == Some(Comparison::Range) && !is_correlated(query)).then_some(query)
        });
    }
}

fn is_hashed(source: &SourceInfo) -> bool {
    source.read_columns().any(|column| matches!(column.stored, Stored::Table { mask: Some(Mask::Hash), position: _ }))
}
