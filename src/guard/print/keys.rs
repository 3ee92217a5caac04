//! The constants that a WHERE compares plain columns with. An engine reads a query just the same with parameters in
//! their place, so one compiled statement serves all who ask it with other keys.

use crate::catalog::{Catalog, TypeKind};
use crate::dialect::Dialect;
use crate::guard::tree::{Bound, ColumnRef, Comparison, Expr, Literal};

/// Any more are left in the SQL.
const MOST_KEYS: usize = 16;

/// A query with `?` in the place of each key.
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

pub struct Keys<'a> {
    bound: &'a Bound,
    catalog: &'a Catalog,
    /// Each constant by address, with its value.
    found: Vec<(*const Expr, Key)>,
    /// In the order of their parameters.
    pub printed: Vec<Key>,
}

impl<'a> Keys<'a> {
    pub fn new(bound: &'a Bound, catalog: &'a Catalog) -> Self {
        Self { bound, catalog, found: Vec::new(), printed: Vec::new() }
    }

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

    /// Whether a parameter stands for `expr`. If so, its value is the next of [`Self::printed`].
    pub fn replaces(&mut self, expr: &Expr) -> bool {
        let found = self.found.iter().find(|(address, _)| std::ptr::eq(*address, expr));
        self.printed.extend(found.map(|(_, key)| key.clone()));
        found.is_some()
    }

    /// A literal inside any other expression may be what makes an index on that expression apply.
    fn find_beside(&mut self, column: &Expr, constant: &Expr) {
        let (Some(column), constant) = (column.as_column(), constant.bare()) else { return };
        let key = match constant {
            _ if self.found.len() == MOST_KEYS || !self.takes_keys(column) => None,
            Expr::Literal(Literal::Text(text)) if self.catalog.dialect == Dialect::Sqlite && !text.contains('\0') => {
                Some(Key::Text(text.clone()))
            }
            // SQLite's planner takes a column that is compared with 0 or 1 for a flag.
            _ => integer(constant).filter(|&number| number > 1).map(Key::Integer),
        };
        self.found.extend(key.map(|key| (std::ptr::from_ref(constant), key)));
    }

    /// MySQL converts a parameter to its column's type and collation, by other rules than it does a literal.
    fn takes_keys(&self, column: ColumnRef) -> bool {
        let holds_integers =
            |(table, position): (_, usize)| self.catalog.table(table).columns[position].kind == TypeKind::Integer;
        self.catalog.dialect == Dialect::Sqlite || self.bound.table_column(column).is_some_and(holds_integers)
    }
}

/// The value of `7`, `7 + 4` or `7 - 4`.
fn integer(constant: &Expr) -> Option<i64> {
    let number = |expr: &Expr| i64::try_from(expr.as_count()?).ok();
    match constant {
        Expr::Binary(left, operator, right) => match operator.text() {
            "+" => number(left)?.checked_add(number(right)?),
            "-" => Some(number(left)? - number(right)?),
            _ => None,
        },
        _ => number(constant),
    }
}
