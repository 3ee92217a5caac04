//! Works around a leak through MySQL's planner (seen in 9.6). Where it materializes an IN or EXISTS subquery on the
//! inner side of an outer join, it drops the subquery's WHERE, which may be a row filter or a part of one.

use crate::guard::tree::{Bound, Child, Expr, JoinKind, Relation, SubqueryKind};

/// For the whole statement: a hint on the subquery would not reach a derived table or view that is merged into it.
const NO_MATERIALIZATION: &str = "/*+ SET_VAR(optimizer_switch = 'materialization=off') */ ";

pub fn avoid_materialization(bound: &mut Bound) {
    let filters: Vec<_> = bound.sources.iter().filter_map(|source| source.shelter.as_ref()?.filter.as_ref()).collect();
    if filters.is_empty() {
        return;
    }
    let (mut subqueries, mut outer_joins) = (0, false);
    Child::Query(&bound.query).walk(&mut |node| match node {
        Child::Query(query) => outer_joins |= query.selects().flat_map(|select| &select.from).any(has_outer_join),
        Child::Expr(Expr::Subquery(SubqueryKind::Scalar, _)) => {}
        Child::Expr(expr) => subqueries += usize::from(matches!(expr, Expr::Subquery(..) | Expr::InQuery { .. })),
    });
    // The planner makes an outer join of NOT IN and NOT EXISTS too, and another subquery may be inside that.
    if subqueries > usize::from(!outer_joins) || filters.iter().any(|filter| filter.has_subquery()) {
        bound.hint = NO_MATERIALIZATION;
    }
}

fn has_outer_join(relation: &Relation) -> bool {
    match relation {
        Relation::Source(_) => false,
        Relation::Group(inner, _) => has_outer_join(inner),
        Relation::Join(join) => {
            matches!(join.kind, JoinKind::Left | JoinKind::Right | JoinKind::Full)
                || has_outer_join(&join.left)
                || has_outer_join(&join.right)
        }
    }
}
