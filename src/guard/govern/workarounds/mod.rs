//! Steers round faults of MySQL's and MariaDB's planners that a shelter would set off, or that would show a filtered
//! row. Each is described where it is avoided.

mod correlation;
mod having;
mod null_safe;
mod semijoins;
mod windows;

pub use correlation::correlates_without_a_group;
pub use semijoins::Subqueries;

use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::tree::{Bound, Expr, Query, Select};

pub fn apply(bound: &mut Bound, grant: &Grant) {
    match grant.dialect() {
        Dialect::MySql => {
            correlation::fence_correlated_groups(bound);
            correlation::fence_outer_laterals(bound);
            having::fence_masked_keys(bound, grant);
            semijoins::avoid_under_outer_joins(bound);
            windows::wrap_under_in(bound);
            null_safe::keep_out_of_keys(bound);
        }
        Dialect::MariaDb => {
            correlation::fence_correlated_groups(bound);
            having::wrap_sought_aggregates(bound);
            windows::fence_all(bound);
        }
        Dialect::Sqlite | Dialect::Postgres => {}
    }
}

fn after_grouping<'a>(select: &'a Select, query: &'a Query) -> impl Iterator<Item = &'a Expr> {
    // The ORDER BY of a set operation sees no arm's tables.
    let order_by = if query.as_select().is_some() { query.order_by.as_slice() } else { &[] };
    let items = select.items.iter().map(|item| &item.expr);
    items.chain(&select.having).chain(order_by.iter().map(|term| &term.expr))
}
