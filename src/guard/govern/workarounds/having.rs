//! Faults in HAVING.

use foldhash::HashSet;

use super::merging::keep_from_merging;
use super::put_inside_a_call;
use super::reach::own_sources;
use crate::grant::Grant;
use crate::guard::govern::safe::Judge;
use crate::guard::tree::{Bound, ChildMut, ColumnRef, Definitions, Expr, Origin, Output, SourceId};

/// Our own names for columns can bring on these faults of MySQL's, in a query that reads no governed table.
pub fn keep_generated_names(bound: &mut Bound, grant: &Grant) {
    let mut has_having = false;
    if bound.sources.iter().any(|source| !matches!(source.origin, Origin::Table(_))) {
        bound.query.for_each_select(&mut |select| has_having |= select.having.is_some());
    }
    if has_having {
        materialize_computed_keys(bound, grant);
        wrap_selected_keys(bound, grant, |output| output.named);
    }
}

/// In `GROUP BY t.x HAVING t.x > 1`, MySQL (seen in 9.6) does not know the column if `t` is a merged derived table that
/// computes it, as a shelter does a masked one. In 8.0 that holds without GROUP BY too.
pub fn materialize_computed_keys(bound: &mut Bound, grant: &Grant) {
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let is_masked = |key: ColumnRef| bound.column(key).mask().is_some();
    let mut computing = Vec::new();
    bound.query.for_each_select(&mut |select| {
        let Some(having) = &select.having else { return };
        let mut tested = HashSet::default();
        having.any(&mut |expr| {
            tested.extend(expr.as_column().map(|column| (column.source, column.column)));
            false
        });
        let selected = select.items.iter().map(|item| &item.expr).filter(|_| select.group_by.is_empty());
        for key in select.group_by.iter().chain(selected).filter_map(Expr::as_column) {
            computing.extend(match judge.definitions.traced(key) {
                Ok(stored) => is_masked(stored).then_some(stored.source),
                Err(_) => tested.contains(&(key.source, key.column)).then_some(key.source),
            });
        }
    });
    keep_from_merging(bound, &computing);
}

/// In `HAVING … (SELECT t.x AS v …)` with a fenced `t`, MySQL (seen in 9.6) loses the name `v`, and MariaDB (seen in
/// 10.11) may select another group's value. Neither happens inside a call.
pub fn wrap_selected_keys(bound: &mut Bound, grant: &Grant, is_at_risk: fn(&Output) -> bool) {
    let mut has_subquery = false;
    bound.query.for_each_select(&mut |select| has_subquery |= select.having.iter().any(Expr::has_subquery));
    if !has_subquery {
        return;
    }
    let enumerated = enumerated_keys(bound, grant);
    let Bound { query, outputs, .. } = bound;
    query.each_select_mut(&mut |select| {
        let Some(mut having) = select.having.take() else { return };
        let own = own_sources(select);
        ChildMut::Expr(&mut having).walk(&mut |node| {
            let ChildMut::Query(query) = node else { return };
            for item in query.selects_mut().flat_map(|inner| &mut inner.items) {
                let is_key =
                    |key: ColumnRef| own.contains(&key.source) && !enumerated.contains(&(key.source, key.column));
                if item.expr.as_column().is_some_and(is_key) && outputs.get(item.output.0).is_none_or(is_at_risk) {
                    put_inside_a_call(&mut item.expr);
                }
            }
        });
        select.having = Some(having);
    });
}

/// A call would make text of an ENUM or a SET, which then no longer compares by its number.
fn enumerated_keys(bound: &Bound, grant: &Grant) -> HashSet<(SourceId, usize)> {
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let is_enumerated = |key: &ColumnRef| {
        judge.stored(*key).is_some_and(|column| ["enum", "set"].iter().any(|kind| column.type_name.starts_with(kind)))
    };
    let mut keys = HashSet::default();
    bound.query.for_each_select(&mut |select| {
        let items = select.items.iter().map(|item| &item.expr);
        let columns = items.chain(&select.group_by).filter_map(Expr::as_column).filter(is_enumerated);
        keys.extend(columns.map(|key| (key.source, key.column)));
    });
    keys
}
