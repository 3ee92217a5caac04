//! Faults where a window function reads a shelter.

use super::{after_grouping, wrap_subqueries};
use crate::guard::tree::{Bound, Child, Expr, SourceInfo, SubqueryKind};

/// Beside grouping or a subquery, MariaDB (seen in 10.11) may read a merged derived table's column from whichever row it
/// fetched last, which the filter need not have passed. A fence keeps a shelter from being merged.
pub fn fence_all(bound: &mut Bound) {
    let (mut has_window, mut follows_grouping, mut has_subquery) = (false, false, false);
    Child::Query(&bound.query).walk(&mut |node| match node {
        Child::Query(query) => {
            for select in query.selects().filter(|select| after_grouping(select, query).any(Expr::has_window)) {
                has_window = true;
                follows_grouping |=
                    !select.group_by.is_empty() || after_grouping(select, query).any(Expr::has_aggregate);
            }
        }
        Child::Expr(expr) => has_subquery |= matches!(expr, Expr::Subquery(..) | Expr::InQuery { .. }),
    });
    if follows_grouping || (has_window && has_subquery) {
        bound.sources.iter_mut().for_each(SourceInfo::fence);
    }
}

/// MySQL (seen in 9.6) takes a window under IN only if it can materialize the subquery. It cannot where that reads a
/// variable, as the `hash` mask does, or an outer row that a fence keeps from being a constant. It takes any window in a
/// derived table.
pub fn wrap_under_in(bound: &mut Bound) {
    wrap_subqueries(bound, |expr| {
        let (Expr::InQuery { query, .. } | Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, query)) = expr else {
            return None;
        };
        query.as_select()?.items.iter().any(|item| item.expr.has_window()).then_some(query)
    });
}
