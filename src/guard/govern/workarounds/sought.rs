//! Faults where IN, ANY or ALL seeks a value among a subquery's rows.

use super::{put_inside_a_call, ranked_against};
use crate::catalog::Catalog;
use crate::guard::tree::{Body, Bound, ChildMut, Expr, Query, SubqueryKind};

/// MySQL (seen in 9.6) makes a comparison of `x <= ANY (SELECT 1)`, and then cannot read its own text of that when it
/// pushes it into a UNION. It leaves a subquery with a table as it is. But 8.0 gives wrong answers over one.
pub fn lend_tables(bound: &mut Bound, catalog: &Catalog) {
    if catalog.version < [8, 4, 0] {
        return;
    }
    let mut statement = bound.query.take();
    ChildMut::Query(&mut statement).walk(&mut |node| {
        if let ChildMut::Expr(expr) = node
            && let Some(Query { body: Body::Select(select), .. }) = ranked_against(expr)
            && select.from.is_empty()
        {
            select.from.push(bound.one_row(Expr::number(1), false).0);
        }
    });
    bound.query = statement;
}

/// In `(SELECT …) IN (SELECT …)`, MariaDB (seen in 10.11) may look for a stale value, and MySQL (seen in 9.6) may fail
/// to find its own key. Neither happens inside a call.
pub fn wrap_subquery_values(bound: &mut Bound) {
    wrap_sought(ChildMut::Query(&mut bound.query), |sought| {
        let Expr::Subquery(SubqueryKind::Scalar, query) = sought else { return false };
        matches!(query.body.first(), Body::Select(select) if select.items.len() == 1)
    });
}

/// In `count(*) IN (SELECT …)`, MariaDB (seen in 10.11) looks for a stale value, if it groups in a temporary table and
/// materializes the subquery. So it does with a key under ROLLUP. Inside a call either is read afresh.
pub fn wrap_aggregates_and_keys(bound: &mut Bound) {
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
            put_inside_a_call(sought);
        }
    });
}
