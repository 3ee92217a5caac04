//! The constants that a WHERE compares plain columns with. SQLite reads a query just the same with parameters in their
//! place, so one compiled statement serves all who ask it with other keys.

use crate::guard::tree::{Comparison, Expr, Literal};

/// Any more are left in the SQL.
const MOST_KEYS: usize = 16;

/// A query with `?1`, `?2` and so on in the place of its keys.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template {
    pub sql: String,
    pub keys: Vec<Key>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Key {
    Integer(i64),
    Text(String),
}

#[derive(Default)]
pub struct Keys {
    /// For each value its literal, by address.
    literals: Vec<*const Literal>,
    pub values: Vec<Key>,
}

impl Keys {
    pub fn find_in(&mut self, condition: &Expr) {
        match condition.bare() {
            Expr::And(terms) => terms.iter().for_each(|term| self.find_in(term)),
            Expr::Binary(column, operator, constant)
                if matches!(operator.comparison(), Some(Comparison::Equal | Comparison::Range)) =>
            {
                self.find_beside(column, constant);
            }
            Expr::Between { operand, low, high, .. } => {
                self.find_beside(operand, low);
                self.find_beside(operand, high);
            }
            _ => {}
        }
    }

    /// A literal inside any other expression may be what makes an index on that expression apply.
    fn find_beside(&mut self, column: &Expr, constant: &Expr) {
        match (column.as_column(), constant.bare()) {
            (Some(_), Expr::Literal(literal)) => self.add(literal),
            (Some(_), Expr::Binary(left, _, right)) => {
                if let (Expr::Literal(left), Expr::Literal(right)) = (&**left, &**right) {
                    self.add(left);
                    self.add(right);
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, literal: &Literal) {
        let value = match literal {
            _ if self.values.len() == MOST_KEYS => None,
            // The planner takes a column that is compared with 0 or 1 for a flag.
            Literal::Number(digits) => digits.parse().ok().filter(|&number| number > 1).map(Key::Integer),
            Literal::Text(text) if !text.contains('\0') => Some(Key::Text(text.clone())),
            _ => None,
        };
        if let Some(value) = value {
            self.literals.push(literal);
            self.values.push(value);
        }
    }

    /// That of the parameter which stands for this literal.
    pub fn number_of(&self, literal: &Literal) -> Option<usize> {
        self.literals.iter().position(|&found| std::ptr::eq(found, literal)).map(|index| index + 1)
    }
}
