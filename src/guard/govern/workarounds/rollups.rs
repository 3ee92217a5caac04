//! MySQL (seen in 9.6) crashes where the arms of a set operation have DISTINCT and ROLLUP, and a subquery of theirs reads
//! a fenced table.

use super::reach::reads_outer_alias;
use crate::guard::tree::{Body, Bound, Child, Expr, Query, Select};

/// It does not where DISTINCT stands outside a derived table.
pub fn separate_from_distinct(bound: &mut Bound) {
    let mut statement = bound.query.take();
    statement.each_query_mut(&mut |query| {
        let sorts_by_results =
            query.as_select().is_none() || query.order_by.iter().all(|term| matches!(term.expr, Expr::Position(_)));
        if sorts_by_results && query.selects().any(is_at_risk) && !reads_outer_alias(Child::Query(query)) {
            query.selects_mut().filter(|select| is_at_risk(select)).for_each(|select| separate(select, bound));
        }
    });
    bound.query = statement;
}

fn is_at_risk(select: &Select) -> bool {
    select.distinct && select.with_rollup && select.items.iter().any(|item| item.expr.has_subquery())
}

fn separate(select: &mut Select, bound: &mut Bound) {
    let outputs: Vec<_> = select.items.iter().map(|item| item.output).collect();
    let inner = Select { distinct: false, ..std::mem::take(select) };
    let wrapped = bound.wrap(Query::of(Body::Select(Box::new(inner))), &mut outputs.clone());
    if let Body::Select(mut outer) = wrapped.body {
        // What is around it knows the results by these.
        outer.items.iter_mut().zip(outputs).for_each(|(item, output)| item.output = output);
        *select = Select { distinct: true, ..*outer };
    }
}
