//! `null_comparison`: `= NULL` and its like, which are never true.

use crate::analysis::finding::Findings;
use crate::analysis::subject::{Subject, first_column};
use crate::guard::tree::{Comparison, Expr, Literal, Operator};

const CODE: &str = "null_comparison";

pub fn check(subject: &Subject<'_>, expr: &Expr, findings: &mut Findings<'_>) {
    let at = |operand| first_column(operand).map_or_default(|column| column.at);
    match expr {
        Expr::Binary(left, operator @ Operator::Symbol(symbol, at), right) if is_null(left) || is_null(right) => {
            let test = match operator.comparison() {
                Some(Comparison::Equal) => "IS NULL",
                Some(Comparison::NotEqual | Comparison::Range) => "IS NOT NULL",
                Some(Comparison::NullSafe) | None => return,
            };
            findings.add(CODE, *at, || {
                let operand = subject.sketch(if is_null(left) { right } else { left });
                (
                    format!("{operand} {symbol} NULL is never true, whatever the value"),
                    format!("Write {operand} {test}."),
                )
            });
        }
        Expr::InList { operand, negated: false, list } if list.iter().any(is_null) => {
            findings.add(CODE, at(operand), || {
                let operand = subject.sketch(operand);
                (
                    format!("the NULL in {operand} IN (…) matches nothing, not even a NULL"),
                    format!("Write ({operand} IN (…) OR {operand} IS NULL)."),
                )
            })
        }
        Expr::Case(case) if case.branches.iter().any(|(value, _)| is_null(value)) => {
            let Some(operand) = &case.operand else { return };
            findings.add(CODE, at(operand), || {
                let operand = subject.sketch(operand);
                (
                    format!("CASE {operand} WHEN NULL is never taken"),
                    format!("Write CASE WHEN {operand} IS NULL THEN …."),
                )
            });
        }
        _ => {}
    }
}

pub fn is_null(expr: &Expr) -> bool {
    matches!(expr.bare(), Expr::Literal(Literal::Null))
}
