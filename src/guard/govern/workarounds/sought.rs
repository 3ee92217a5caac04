//! Faults where IN, ANY or ALL seeks a value among a subquery's rows.

use super::wrap_subqueries;
use crate::guard::tree::{Body, Bound, Call, ChildMut, Comparison, Expr, Select, SubqueryKind};

/// MySQL (seen in 9.6) makes a comparison of `x <= ANY (SELECT 1)`, and then cannot read its own text of that when it
/// pushes it into a UNION. It leaves a subquery with a table as it is.
pub fn wrap_tableless(bound: &mut Bound) {
    wrap_subqueries(bound, |expr| {
        let Expr::Binary(_, operator, right) = expr else { return None };
        let Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, query) = &mut **right else { return None };
        let is_plain = |select: &Select| {
            select.from.is_empty()
                && !select.items.iter().any(|item| item.expr.has_aggregate() || item.expr.has_subquery())
        };
        (operator.comparison() == Some(Comparison::Range) && query.as_select().is_some_and(is_plain)).then_some(query)
    });
}

/// In `count(*) IN (SELECT …)`, MariaDB (seen in 10.11) looks for a stale value, if it groups in a temporary table and
/// materializes the subquery. So it does with a key under ROLLUP, and with another subquery's value. Inside a call each
/// is read afresh.
pub fn wrap_values(bound: &mut Bound) {
    wrap_sought(ChildMut::Query(&mut bound.query), |sought| match sought {
        Expr::Call(call) => call.aggregate,
        Expr::Subquery(SubqueryKind::Scalar, query) => {
            matches!(query.body.first(), Body::Select(select) if select.items.len() == 1)
        }
        _ => false,
    });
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
