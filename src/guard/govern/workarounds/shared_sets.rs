//! MySQL (seen in 9.6) fails with error 1030 when it looks up a key in a CTE that has EXCEPT or INTERSECT and is read
//! twice. A mask's wider type can turn a condition that it would have dropped into such a lookup.

use super::wrap;
use crate::guard::tree::Bound;

/// It does not where the CTE selects those rows from a derived table.
pub fn wrap_in_derived_tables(bound: &mut Bound) {
    let uses = bound.cte_uses();
    let mut statement = bound.query.take();
    statement.each_query_mut(&mut |query| {
        for cte in query.with.iter_mut().filter(|with| !with.recursive).flat_map(|with| &mut with.ctes) {
            if uses[cte.id.0] > 1 && cte.query.body.intersects_or_subtracts() {
                wrap(bound, &mut cte.query);
            }
        }
    });
    bound.query = statement;
}
