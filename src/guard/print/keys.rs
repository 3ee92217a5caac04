//! The constants that a WHERE compares plain columns with. SQLite reads a query just the same with parameters in their
//! place, so one compiled statement serves all who ask it with other keys.

use std::ops::Range;

use crate::guard::tree::{Comparison, Expr, Literal};

/// Any more are left in the SQL.
const MOST_KEYS: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    /// In the printed SQL.
    pub place: Range<usize>,
    pub value: KeyValue,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeyValue {
    Integer(i64),
    Text(String),
}

#[derive(Default)]
pub struct Keys {
    /// Literals that are yet to be printed, by their addresses.
    expected: Vec<(*const Literal, KeyValue)>,
    pub printed: Vec<Key>,
}

impl Keys {
    pub fn expect_in(&mut self, condition: &Expr) {
        match condition.bare() {
            Expr::And(terms) => terms.iter().for_each(|term| self.expect_in(term)),
            Expr::Binary(column, operator, constant)
                if matches!(operator.comparison(), Some(Comparison::Equal | Comparison::Range)) =>
            {
                self.expect_beside(column, constant);
            }
            Expr::Between { operand, low, high, .. } => {
                self.expect_beside(operand, low);
                self.expect_beside(operand, high);
            }
            _ => {}
        }
    }

    /// A literal inside any other expression may be what makes an index on that expression apply.
    fn expect_beside(&mut self, column: &Expr, constant: &Expr) {
        match (column.as_column(), constant.bare()) {
            (Some(_), Expr::Literal(literal)) => self.expect(literal),
            (Some(_), Expr::Binary(left, _, right)) => {
                if let (Expr::Literal(left), Expr::Literal(right)) = (&**left, &**right) {
                    self.expect(left);
                    self.expect(right);
                }
            }
            _ => {}
        }
    }

    fn expect(&mut self, literal: &Literal) {
        let value = match literal {
            // The planner takes a column that is compared with 0 or 1 for a flag.
            Literal::Number(digits) => digits.parse().ok().filter(|&number| number > 1).map(KeyValue::Integer),
            Literal::Text(text) if !text.contains('\0') => Some(KeyValue::Text(text.clone())),
            _ => None,
        };
        if self.expected.len() + self.printed.len() < MOST_KEYS {
            self.expected.extend(value.map(|value| (std::ptr::from_ref(literal), value)));
        }
    }

    pub fn note(&mut self, literal: &Literal, place: Range<usize>) {
        if let Some(found) = self.expected.iter().position(|&(expected, _)| std::ptr::eq(expected, literal)) {
            self.printed.push(Key { place, value: self.expected.swap_remove(found).1 });
        }
    }
}
