//! Works around wrong rows from MySQL (seen in 9.6). Where a fenced table is joined on both `=` and `<=>`, the key that
//! the planner makes for it may stand in for both, and it then checks only one.

use crate::guard::tree::{Bound, Child, ChildMut, Expr, Operator};

/// `IS TRUE` changes nothing, since `<=>` is never NULL, but the planner takes no key from it.
pub fn keep_out_of_keys(bound: &mut Bound) {
    if !bound.has_fence() {
        return;
    }
    let mut has_equality = false;
    Child::Query(&bound.query).walk(&mut |node| {
        has_equality |= matches!(node, Child::Expr(expr) if joins_with(expr, "="));
    });
    if has_equality {
        ChildMut::Query(&mut bound.query).walk(&mut wrap);
    }
}

fn wrap(node: ChildMut<'_>) {
    if let ChildMut::Expr(expr) = node
        && joins_with(expr, "<=>")
    {
        let truth = Expr::Postfix(Box::new(Expr::Nested(Box::new(expr.take()))), vec!["IS", "TRUE"]);
        *expr = Expr::Nested(Box::new(truth));
    }
}

fn joins_with(expr: &Expr, symbol: &str) -> bool {
    matches!(expr, Expr::Binary(left, Operator::Symbol(sign, _), right)
        if sign == symbol && left.as_column().is_some() && right.as_column().is_some())
}
