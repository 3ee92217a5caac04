//! Arithmetic that cannot fail on PostgreSQL and MySQL, because the types of its columns keep the result small.

use super::safe::Judge;
use crate::catalog::{Column, TypeKind};
use crate::dialect::Dialect;
use crate::guard::tree::{Expr, Literal, Operator};

/// MySQL computes with integers of 64 bits.
const LARGEST_MYSQL_INTEGER: f64 = 1e18;
/// MySQL's decimals have 65 digits, of which up to 30 follow the point.
const LARGEST_DECIMAL: f64 = 1e30;
/// Leaves room for more rows than a query can read.
const LARGEST_SUMMAND: f64 = 1e20;
/// Each product adds digits after the point, and those have a limit too.
const MOST_OPERATIONS: usize = 8;

/// A number that is no further from zero than `size`.
#[derive(Clone, Copy)]
pub struct Bounded {
    /// `Integer` or `Decimal`.
    pub kind: TypeKind,
    size: f64,
    operations: usize,
}

impl Bounded {
    pub fn can_be_summed(&self) -> bool {
        self.size <= LARGEST_SUMMAND
    }
}

impl<'a> Judge<'a> {
    /// `None` where computing it may fail.
    pub fn bounded(self, expr: &'a Expr) -> Option<Bounded> {
        match expr.bare() {
            Expr::Column(column) => of_column(self.stored(*column)?),
            Expr::Literal(Literal::Number(digits)) => {
                Some(Bounded { kind: self.constant(expr)?, size: digits.parse().ok()?, operations: 0 })
            }
            Expr::Binary(left, Operator::Symbol(sign, _), right) if self.columns_keep_their_range() => {
                // Only a constant is known not to be zero.
                let is_divisor = matches!(right.bare(), Expr::Literal(_));
                let (left, right) = (self.bounded(left)?, self.bounded(right)?);
                let size = match sign.as_str() {
                    "+" | "-" => left.size + right.size,
                    "*" => left.size * right.size,
                    "/" | "%" if is_divisor && right.size >= 1.0 => left.size,
                    _ => return None,
                };
                let is_integer = left.kind == TypeKind::Integer && right.kind == TypeKind::Integer;
                let widest = size.max(left.size).max(right.size);
                let fits = match (is_integer, self.catalog.dialect) {
                    // PostgreSQL computes in the operands' own type, which only a quotient is sure to fit.
                    (true, Dialect::Postgres) => sign == "/" || sign == "%",
                    (true, _) => widest <= LARGEST_MYSQL_INTEGER,
                    (false, _) => widest <= LARGEST_DECIMAL,
                };
                let kind = if is_integer { TypeKind::Integer } else { TypeKind::Decimal };
                let operations = left.operations + right.operations + 1;
                (fits && operations <= MOST_OPERATIONS).then_some(Bounded { kind, size, operations })
            }
            _ => None,
        }
    }

    /// Given `a = 9223372036854775000`, MariaDB computes `a + b` with that number, however small the type of `a` is.
    /// MySQL first finds that the equality cannot hold, since 8.0.16.
    fn columns_keep_their_range(self) -> bool {
        match self.catalog.dialect {
            Dialect::MariaDb => false,
            Dialect::MySql => self.catalog.version >= [8, 0, 16],
            Dialect::Sqlite | Dialect::Postgres => true,
        }
    }
}

/// MySQL's unsigned types are left out, since a negative result fails.
fn of_column(column: &Column) -> Option<Bounded> {
    let (name, modifiers) = column.type_name.split_once('(').unwrap_or((&column.type_name, ")"));
    let digits = match (column.kind, name, modifiers.strip_suffix(')')?) {
        (TypeKind::Integer, "tinyint" | "smallint" | "mediumint" | "int" | "integer", _) => 10,
        (TypeKind::Integer, "bigint", _) => 19,
        (TypeKind::Decimal, "decimal" | "numeric", modifiers) => {
            let (precision, scale) = modifiers.split_once(',')?;
            precision.parse::<u8>().ok()?.checked_sub(scale.parse().ok()?)?
        }
        _ => return None,
    };
    Some(Bounded { kind: column.kind, size: 10_f64.powi(digits.into()), operations: 0 })
}
