//! Faults where IN, ANY or ALL seeks a value among a subquery's rows.

use crate::guard::tree::{Body, Bound, Call, ChildMut, Expr, Query, SubqueryKind};

/// MySQL (seen in 9.6) makes a comparison of `x <= ANY (SELECT 1)`, and then cannot read its own text of that when it
/// pushes it into a UNION. With one row, ANY and ALL change nothing.
pub fn compare_with_sole_rows(bound: &mut Bound) {
    ChildMut::Query(&mut bound.query).walk(&mut |node| {
        if let ChildMut::Expr(Expr::Subquery(kind @ (SubqueryKind::Any | SubqueryKind::All), query)) = node
            && is_one_value(query)
        {
            *kind = SubqueryKind::Scalar;
        }
    });
}

fn is_one_value(query: &Query) -> bool {
    query.limit.is_absent()
        && query.as_select().is_some_and(|select| {
            select.items.len() == 1
                && select.from.is_empty()
                && select.group_by.is_empty()
                && select.condition.is_none()
                && select.having.is_none()
        })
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
