//! What each engine has built in, as data.

use crate::dialect::Dialect;

/// A pure built-in function that any role may call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Builtin {
    pub class: Class,
    /// The names of its result's columns, where the engine fixes them (`json_each`: `key`, `value`).
    pub columns: &'static [&'static str],
    /// SQLite: further columns of a table function, which `*` leaves out.
    pub implicit_columns: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Scalar,
    /// SQLite's `min` and `max` are listed as this, and are scalar with two or more arguments.
    Aggregate,
    /// Needs `OVER`, or on PostgreSQL `WITHIN GROUP`.
    Window,
    /// Returns rows.
    Table,
}

/// `name` is in lower case.
pub fn function(_dialect: Dialect, _name: &str) -> Option<Builtin> {
    None
}

/// The names that [`function`] knows.
pub fn function_names(_dialect: Dialect) -> impl Iterator<Item = &'static str> {
    std::iter::empty()
}

/// Whether a value may be cast to this built-in PostgreSQL type, named as in `pg_type` (`int4`, `timestamptz`).
pub fn is_postgres_type(_name: &str) -> bool {
    false
}

/// Whether PostgreSQL has a built-in operator with this symbol.
pub fn is_postgres_operator(_symbol: &str) -> bool {
    false
}

/// Whether the engine refuses this word, in any case, as a bare column name.
pub fn is_reserved(_dialect: Dialect, _word: &str) -> bool {
    false
}
