//! Faults in HAVING.

use foldhash::HashSet;

use super::merging::keep_from_merging;
use crate::grant::Grant;
use crate::guard::govern::safe::Judge;
use crate::guard::tree::{Bound, Call, ChildMut, ColumnRef, Definitions, Expr, Stored, SubqueryKind};

/// Works around a false error in MySQL (seen in 9.6). In `GROUP BY t.x HAVING t.x > 1`, the column is unknown if `t` is
/// a merged derived table that computes it, as a shelter does a masked one.
pub fn materialize_computed_keys(bound: &mut Bound, grant: &Grant) {
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let is_masked = |key: ColumnRef| matches!(bound.column(key).stored, Stored::Table { mask: Some(_), position: _ });
    let mut computing = Vec::new();
    bound.query.for_each_select(&mut |select| {
        let Some(having) = &select.having else { return };
        let mut tested = HashSet::default();
        having.any(&mut |expr| {
            tested.extend(expr.as_column().map(|column| (column.source, column.column)));
            false
        });
        for key in select.group_by.iter().filter_map(Expr::as_column) {
            computing.extend(match judge.traced(key) {
                Ok(stored) => is_masked(stored).then_some(stored.source),
                Err(_) => tested.contains(&(key.source, key.column)).then_some(key.source),
            });
        }
    });
    keep_from_merging(bound, &computing);
}

/// Works around a wrong result in MariaDB (seen in 10.11). In `count(*) IN (SELECT …)` it looks for a stale value, if it
/// groups in a temporary table and materializes the subquery. So it does with a key under ROLLUP. Inside a call either
/// is read afresh.
pub fn wrap_sought_values(bound: &mut Bound) {
    wrap_sought(ChildMut::Query(&mut bound.query), |sought| matches!(sought, Expr::Call(call) if call.aggregate));
    let wrap_keys = |expr: &mut Expr| wrap_sought(ChildMut::Expr(expr), |sought| matches!(sought, Expr::Column(_)));
    bound.query.each_select_mut(&mut |select| {
        if select.with_rollup {
            select.items.iter_mut().map(|item| &mut item.expr).chain(&mut select.having).for_each(wrap_keys);
            select.windows.iter_mut().for_each(|(_, window)| window.exprs_mut(&mut |expr| wrap_keys(expr)));
        }
    });
}

fn wrap_sought(within: ChildMut, may_be_stale: fn(&Expr) -> bool) {
    within.walk(&mut |node| {
        let sought = match node {
            ChildMut::Expr(Expr::InQuery { operand, .. }) => operand,
            ChildMut::Expr(Expr::Binary(left, _, right))
                if matches!(**right, Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, _)) =>
            {
                left
            }
            _ => return,
        };
        if may_be_stale(sought.bare()) {
            **sought = Expr::Call(Box::new(Call::builtin("coalesce", [sought.take()])));
        }
    });
}
