//! `integer_division`: on SQLite and PostgreSQL, `/` between integers drops the fraction.

use crate::analysis::finding::Findings;
use crate::analysis::integers::Integer;
use crate::analysis::subject::{Subject, term};
use crate::catalog::TypeKind;
use crate::guard::tree::{Child, Expr, Operator, Query, Select};

pub fn is_division(expr: &Expr) -> bool {
    matches!(expr, Expr::Binary(_, operator, _) if operator.text() == "/")
}

pub fn check(subject: &Subject<'_>, findings: &mut Findings<'_>) {
    if subject.dialect.is_mysql_family() {
        return;
    }
    let mut takes_remainders = false;
    Child::Query(&subject.bound.query).walk(&mut |child| {
        takes_remainders |= matches!(child, Child::Expr(Expr::Binary(_, operator, _)) if operator.text() == "%");
    });
    Search { subject, findings, takes_remainders }.query(&subject.bound.query);
}

struct Search<'s, 'a, 'f> {
    subject: &'s Subject<'a>,
    findings: &'s mut Findings<'f>,
    /// As in `seconds / 60, seconds % 60`.
    takes_remainders: bool,
}

impl Search<'_, '_, '_> {
    fn query(&mut self, query: &Query) {
        let select = query.as_select();
        let is_limit =
            |expr: &Expr| query.limit.count.iter().chain(&query.limit.offset).any(|own| std::ptr::eq(own, expr));
        query.children(&mut |child| match child {
            Child::Query(inner) => self.query(inner),
            Child::Expr(expr) if is_limit(expr) => {}
            Child::Expr(expr) => _ = self.expr(expr, select),
        });
    }

    /// Whether it warned of this expression or a part of it. Putting that part right also cures a division around it.
    fn expr(&mut self, expr: &Expr, select: Option<&Select>) -> bool {
        if asks_for_whole_number(expr) {
            return false;
        }
        let mut has_warned = false;
        expr.children(&mut |child| match child {
            Child::Query(inner) => self.query(inner),
            Child::Expr(inner) => has_warned |= self.expr(inner, select),
        });
        let Expr::Binary(left, Operator::Symbol(symbol, at), right) = expr else { return has_warned };
        if has_warned
            || symbol != "/"
            || Integer::of(self.subject, expr).is_none()
            || self.is_meant(expr, left, right, select)
        {
            return has_warned;
        }
        self.findings.add("integer_division", *at, || {
            let (left, right) = (self.subject.sketch(left), self.subject.sketch(right));
            (
                format!("{left} / {right} divides two integers, so the fraction is dropped"),
                format!("Multiply by 1.0 before dividing: {left} * 1.0 / {right}."),
            )
        });
        true
    }

    /// Division by a constant also serves to make buckets: `(month - 1) / 3`, `GROUP BY age / 10`.
    fn is_meant(&self, whole: &Expr, left: &Expr, right: &Expr, select: Option<&Select>) -> bool {
        let Some(divisor) = right.as_count() else { return false };
        let is_exact = |dividend: u64| dividend.is_multiple_of(divisor);
        let is_grouped = |select: &Select| {
            self.subject.spend(select.group_by.len())
                && select
                    .group_by
                    .iter()
                    .any(|own| term(select, own).any(&mut |inner| !self.subject.spend(1) || inner == whole))
        };
        divisor <= 1
            || self.takes_remainders
            || left.as_count().is_some_and(is_exact)
            || with_constant(left, "*").is_some_and(|(_, factor)| is_exact(factor))
            || with_constant(left, "+").or_else(|| with_constant(left, "-")).is_some_and(|(_, shift)| shift <= divisor)
            || select.is_some_and(is_grouped)
    }
}

/// `floor(a / b)`, `CAST(a / b AS integer)`, `a / 10 * 10`.
fn asks_for_whole_number(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) => {
            matches!(call.name(), "floor" | "trunc") && call.arguments().all(|own| is_division(own.bare()))
        }
        Expr::Cast(cast) => cast.target.kind == TypeKind::Integer && is_division(cast.operand.bare()),
        other => with_constant(other, "*").is_some_and(|(quotient, factor)| {
            with_constant(quotient, "/").is_some_and(|(_, divisor)| divisor == factor)
        }),
    }
}

/// The two sides of `operand SYMBOL constant`, or for `*` and `+` of the reverse.
fn with_constant<'e>(expr: &'e Expr, symbol: &str) -> Option<(&'e Expr, u64)> {
    let Expr::Binary(left, operator, right) = expr.bare() else { return None };
    let reversed = || Some((&**right, left.as_count().filter(|_| matches!(symbol, "*" | "+"))?));
    right.as_count().map(|constant| (&**left, constant)).or_else(reversed).filter(|_| operator.text() == symbol)
}
