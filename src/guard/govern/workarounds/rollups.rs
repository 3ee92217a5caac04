//! Faults of MySQL (seen in 9.6) and MariaDB (seen in 10.11) around ROLLUP, which need no shelter to set them off.

use super::merging::keep_from_merging;
use super::reach::reads_outer_alias;
use super::wrap;
use crate::guard::tree::{Body, Bound, Child, Expr, Query, Select};

/// MariaDB does not see that a term is a selected expression if it reads a merged table's column with a qualifier. The
/// totals then keep the last group's value. A view cannot be kept from merging, so the printer helps too.
pub fn materialize_inputs(bound: &mut Bound) {
    let is_computed = |term: &Expr| !matches!(term.without_direction().0.bare(), Expr::Column(_) | Expr::Position(_));
    let mut sources = Vec::new();
    bound.query.for_each_select(&mut |select| {
        if select.with_rollup && select.group_by.iter().any(is_computed) {
            sources.extend(select.source_ids());
        }
    });
    keep_from_merging(bound, &sources);
}

/// For MySQL.
pub fn wrap_totals(bound: &mut Bound) {
    let (mut has_rollup, mut has_set) = (false, false);
    Child::Query(&bound.query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        has_rollup |= query.selects().any(rolls_up);
        has_set |= matches!(query.body, Body::Set(..));
    });
    if !has_rollup {
        return;
    }
    let mut statement = bound.query.take();
    statement.each_query_mut(&mut |query| {
        // A CTE's list of names, which we always print, does not reach such a query's aggregates.
        for cte in query.with.iter_mut().flat_map(|with| &mut with.ctes) {
            if cte.query.as_select().is_some_and(rolls_up) {
                wrap(bound, &mut cte.query);
            }
        }
        // With DISTINCT in the same SELECT, a set operation can crash the server.
        let is_at_risk = |select: &Select| has_set && select.distinct && rolls_up(select);
        let sorts_by_results =
            query.as_select().is_none() || query.order_by.iter().all(|term| matches!(term.expr, Expr::Position(_)));
        if sorts_by_results && query.selects().any(is_at_risk) && !reads_outer_alias(Child::Query(query)) {
            query.selects_mut().filter(|select| is_at_risk(select)).for_each(|select| lift_distinct(select, bound));
        }
    });
    bound.query = statement;
}

fn rolls_up(select: &Select) -> bool {
    select.with_rollup || select.group_by.iter().any(|term| matches!(term, Expr::Grouping(..)))
}

fn lift_distinct(select: &mut Select, bound: &mut Bound) {
    let outputs: Vec<_> = select.items.iter().map(|item| item.output).collect();
    let inner = Select { distinct: false, ..std::mem::take(select) };
    let wrapped = bound.wrap(Query::of(Body::Select(Box::new(inner))), &mut outputs.clone());
    if let Body::Select(mut outer) = wrapped.body {
        // What is around it knows the results by these.
        outer.items.iter_mut().zip(outputs).for_each(|(item, output)| item.output = output);
        *select = Select { distinct: true, ..*outer };
    }
}
