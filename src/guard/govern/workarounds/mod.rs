//! Steers round faults of the servers' planners that a shelter would set off, or that would show a filtered row. Each
//! is described where it is avoided.

mod correlation;
mod full_joins;
mod having;
mod merging;
mod null_safe;
mod semijoins;
mod sought;
mod variables;
mod windows;

pub use correlation::correlates_without_a_group;
pub use semijoins::Subqueries;

use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::tree::{Body, Bound, ChildMut, Expr, Query, Select};

pub fn apply(bound: &mut Bound, grant: &Grant) {
    match grant.dialect() {
        Dialect::MySql => {
            correlation::materialize_correlated_groups(bound);
            correlation::group_by_sorting(bound);
            correlation::fence_outer_laterals(bound);
            having::materialize_computed_keys(bound, grant);
            semijoins::avoid_under_outer_joins(bound);
            sought::compare_with_sole_rows(bound);
            windows::wrap_under_in(bound);
            variables::wrap_compared_differences(bound);
            null_safe::keep_out_of_keys(bound);
        }
        Dialect::MariaDb => {
            correlation::materialize_correlated_groups(bound);
            correlation::keep_tableless_subqueries(bound);
            sought::wrap_values(bound);
            windows::fence_all(bound);
            variables::hoist_out_of_subqueries(bound);
        }
        Dialect::Postgres => full_joins::lend_keys(bound),
        Dialect::Sqlite => {}
    }
}

/// Makes a derived table of each subquery that `choose` finds in an expression.
fn wrap_subqueries(bound: &mut Bound, choose: fn(&mut Expr) -> Option<&mut Query>) {
    let mut statement = bound.query.take();
    ChildMut::Query(&mut statement).walk(&mut |node| {
        if let ChildMut::Expr(expr) = node
            && let Some(query) = choose(expr)
            && let Body::Select(select) = query.body.first()
        {
            let mut results: Vec<_> = select.items.iter().map(|item| item.output).collect();
            *query = bound.wrap(query.take(), &mut results);
        }
    });
    bound.query = statement;
}

fn after_grouping<'a>(select: &'a Select, query: &'a Query) -> impl Iterator<Item = &'a Expr> {
    // The ORDER BY of a set operation sees no arm's tables.
    let order_by = if query.as_select().is_some() { query.order_by.as_slice() } else { &[] };
    let items = select.items.iter().map(|item| &item.expr);
    let windows = select
        .windows
        .iter()
        .flat_map(|(_, window)| window.partition_by.iter().chain(window.order_by.iter().map(|term| &term.expr)));
    items.chain(&select.having).chain(windows).chain(order_by.iter().map(|term| &term.expr))
}
