//! Works around a leak through MySQL's planner (seen in 9.6), which mishandles an IN or EXISTS subquery that it makes a
//! join on the inner side of an outer join. One of its strategies drops the subquery's WHERE, which may be a row filter
//! or a part of one, and the others repeat rows.

use crate::guard::tree::{Bound, Child, Expr, Query, Relation, Select, SubqueryKind};

/// For the whole statement: a hint on the subquery would not reach a derived table or view that is merged into it.
const NO_SEMIJOINS: &str = "/*+ SET_VAR(optimizer_switch = 'semijoin=off') */ ";

/// The IN and EXISTS subqueries of a query or a filter.
#[derive(Debug, Clone, Copy, Default)]
pub struct Subqueries {
    count: usize,
    /// Those that are not a plain term of WHERE. The planner makes an outer join of NOT IN and NOT EXISTS.
    may_be_negated: usize,
    has_outer_join: bool,
}

pub fn avoid_under_outer_joins(bound: &mut Bound) {
    let mut filters = bound.sources.iter().filter_map(|source| source.shelter.as_ref()?.filter.as_ref()).peekable();
    if filters.peek().is_none() {
        return;
    }
    let all = filters.map(|filter| filter.subqueries()).fold(Subqueries::of(&bound.query), Subqueries::and);
    if (all.has_outer_join && all.count > 0) || (all.may_be_negated > 0 && all.count > 1) {
        bound.hint = NO_SEMIJOINS;
    }
}

impl Subqueries {
    pub fn of(query: &Query) -> Self {
        let (mut count, mut plain, mut outer_joins) = (0, 0, false);
        Child::Query(query).walk(&mut |node| match node {
            Child::Query(query) => {
                outer_joins |= query.selects().flat_map(|select| &select.from).any(has_outer_join);
                plain += query.selects().map(plain_subqueries).sum::<usize>();
            }
            Child::Expr(Expr::Subquery(SubqueryKind::Scalar, _)) => {}
            Child::Expr(expr) => count += usize::from(matches!(expr, Expr::Subquery(..) | Expr::InQuery { .. })),
        });
        Self { count, may_be_negated: count - plain, has_outer_join: outer_joins }
    }

    fn and(self, other: Self) -> Self {
        Self {
            count: self.count + other.count,
            may_be_negated: self.may_be_negated + other.may_be_negated,
            has_outer_join: self.has_outer_join || other.has_outer_join,
        }
    }
}

fn plain_subqueries(select: &Select) -> usize {
    let terms = select.condition.iter().flat_map(Expr::conjuncts);
    terms
        .filter(|term| matches!(term, Expr::InQuery { negated: false, .. } | Expr::Subquery(SubqueryKind::Exists, _)))
        .count()
}

fn has_outer_join(relation: &Relation) -> bool {
    relation.joins().any(|join| join.kind.is_outer())
}
