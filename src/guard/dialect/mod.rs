//! What each engine has built in, as data.

mod list;

use std::sync::LazyLock;

use list::Lists;

use crate::dialect::Dialect;

/// SQLite: `f(place, start, stop, step)` is the argument to give the bundled `generate_series` in that place.
pub const SQLITE_SERIES_FUNCTION: &str = "sqlward_series";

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

/// `name` is in lower case. An older server may lack the function, and then looks for a user's of that name.
pub fn function(dialect: Dialect, name: &str) -> Option<Builtin> {
    lists(dialect).functions.get(name).copied()
}

/// The names that [`function`] knows.
pub fn function_names(dialect: Dialect) -> impl Iterator<Item = &'static str> {
    lists(dialect).function_names.iter().copied()
}

/// Whether a well-known PostgreSQL extension has a pure function of this name. The caller must still see to it that
/// the name leads to an extension's function.
pub fn is_pure_extension_function(name: &str) -> bool {
    lists(Dialect::Postgres).extension_functions.contains(name)
}

/// The names that [`is_pure_extension_function`] knows, in no order.
pub fn extension_function_names() -> impl Iterator<Item = &'static str> {
    lists(Dialect::Postgres).extension_functions.iter().copied()
}

/// Whether a value may be cast to this built-in PostgreSQL type, named as in `pg_type` (`int4`, `timestamptz`).
pub fn is_postgres_type(name: &str) -> bool {
    lists(Dialect::Postgres).types.contains(name.trim_prefix('_'))
}

/// Whether PostgreSQL has a built-in operator with this symbol.
pub fn is_postgres_operator(symbol: &str) -> bool {
    lists(Dialect::Postgres).operators.contains(symbol)
}

/// Whether the engine refuses this word, in any case, as a bare column name.
pub fn is_reserved(dialect: Dialect, word: &str) -> bool {
    let mut buffer = [0; 32];
    let Some(lower) = buffer.get_mut(..word.len()) else { return false };
    lower.copy_from_slice(word.as_bytes());
    lower.make_ascii_lowercase();
    str::from_utf8(lower).is_ok_and(|word| lists(dialect).reserved.contains(word))
}

fn lists(dialect: Dialect) -> &'static Lists {
    static MYSQL_FAMILY: &str = include_str!("lists/mysql_family.txt");
    static SQLITE: LazyLock<Lists> = LazyLock::new(|| Lists::read(&[include_str!("lists/sqlite.txt")]));
    static POSTGRES: LazyLock<Lists> = LazyLock::new(|| Lists::read(&[include_str!("lists/postgres.txt")]));
    static MYSQL: LazyLock<Lists> = LazyLock::new(|| Lists::read(&[MYSQL_FAMILY, include_str!("lists/mysql.txt")]));
    static MARIADB: LazyLock<Lists> = LazyLock::new(|| Lists::read(&[MYSQL_FAMILY, include_str!("lists/mariadb.txt")]));
    match dialect {
        Dialect::Sqlite => &SQLITE,
        Dialect::Postgres => &POSTGRES,
        Dialect::MySql => &MYSQL,
        Dialect::MariaDb => &MARIADB,
    }
}
