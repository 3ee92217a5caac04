//! Which expressions are certain to be integers.

use super::subject::Subject;
use crate::catalog::TypeKind;
use crate::dialect::Dialect;
use crate::guard::tree::{Call, Expr, Literal, SubqueryKind};

/// PostgreSQL sums small integers as an integer, and big ones as a decimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Integer {
    Small,
    Big,
}

impl Integer {
    pub fn of_type(kind: TypeKind, name: &str) -> Option<Self> {
        let is_small = matches!(name, "integer" | "smallint" | "int2" | "int4");
        (kind == TypeKind::Integer).then_some(if is_small { Self::Small } else { Self::Big })
    }

    pub fn of(subject: &Subject<'_>, expr: &Expr) -> Option<Self> {
        if !subject.spend(1) {
            return None;
        }
        let is_sqlite = subject.dialect == Dialect::Sqlite;
        match expr.bare() {
            Expr::Column(column) => subject.column(*column).integer,
            Expr::Literal(Literal::Number(digits)) => digits.parse::<i64>().ok().map(|_| Self::Small),
            Expr::Prefix(operator, operand) if matches!(operator.text(), "-" | "+") => Self::of(subject, operand),
            Expr::Binary(left, operator, right) if matches!(operator.text(), "+" | "-" | "*" | "/" | "%") => {
                Self::of_all(subject, [&**right, left])
            }
            Expr::Binary(_, operator, _) if is_sqlite && operator.comparison().is_some() => Some(Self::Small),
            Expr::Cast(cast) if !cast.target.array => Self::of_type(cast.target.kind, &cast.target.label),
            Expr::Case(case) => {
                Self::of_all(subject, case.branches.iter().map(|branch| &branch.1).chain(&case.otherwise))
            }
            Expr::Subquery(SubqueryKind::Scalar, query) => Self::of(subject, &query.as_select()?.items.first()?.expr),
            Expr::Call(call) => Self::of_call(subject, call),
            _ => None,
        }
    }

    fn of_call(subject: &Subject<'_>, call: &Call) -> Option<Self> {
        match call.name() {
            "count" | "row_number" | "rank" | "dense_rank" => Some(Self::Big),
            "length" | "char_length" => Some(Self::Small),
            "sum" => {
                let summed = Self::of_all(subject, call.arguments())?;
                (summed == Self::Small || subject.dialect == Dialect::Sqlite).then_some(Self::Big)
            }
            "iif" => Self::of_all(subject, call.arguments().skip(1)),
            "min" | "max" | "abs" | "coalesce" | "ifnull" | "nullif" | "greatest" | "least" | "lag" | "lead" => {
                Self::of_all(subject, call.arguments())
            }
            _ => None,
        }
    }

    fn of_all<'e>(subject: &Subject<'_>, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Self> {
        let mut values = exprs.into_iter().filter(|expr| !matches!(expr, Expr::Literal(Literal::Null)));
        values.try_fold(None, |widest, expr| Some(widest.max(Some(Self::of(subject, expr)?))))?
    }
}
