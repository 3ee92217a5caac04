//! The SQL dialects that sqlward speaks.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Sqlite,
    Postgres,
    MySql,
    MariaDb,
}

impl Dialect {
    pub const ALL: [Self; 4] = [Self::Sqlite, Self::Postgres, Self::MySql, Self::MariaDb];

    /// MySQL or MariaDB.
    pub fn is_mysql_family(self) -> bool {
        matches!(self, Self::MySql | Self::MariaDb)
    }

    /// The form in which the engine compares two column names or aliases.
    pub fn fold(self, name: &str) -> String {
        match self {
            Self::Postgres => name.to_owned(),
            Self::Sqlite => name.to_ascii_lowercase(),
            Self::MySql | Self::MariaDb => name.to_lowercase(),
        }
    }

    /// Whether [`Self::fold`] gives the same for both names.
    pub fn same_name(self, left: &str, right: &str) -> bool {
        match self {
            Self::Postgres => left == right,
            Self::MySql | Self::MariaDb if !left.is_ascii() || !right.is_ascii() => self.fold(left) == self.fold(right),
            Self::Sqlite | Self::MySql | Self::MariaDb => left.eq_ignore_ascii_case(right),
        }
    }

    /// Appends `name` as a quoted identifier.
    pub fn push_identifier(self, sql: &mut String, name: &str) {
        // SQLite reads a double-quoted name that it cannot find as a string, but never a backquoted one.
        let quote = if self == Self::Postgres { '"' } else { '`' };
        sql.push(quote);
        if name.bytes().any(|byte| char::from(byte) == quote) {
            sql.push_str(&name.replace(quote, &String::from_iter([quote; 2])));
        } else {
            sql.push_str(name);
        }
        sql.push(quote);
    }

    /// Appends `text` as a string literal, as read under the connection settings that the engines pin:
    /// `standard_conforming_strings` on PostgreSQL, and backslash escapes on MySQL.
    pub fn push_string(self, sql: &mut String, text: &str) {
        sql.push('\'');
        for character in text.chars() {
            match character {
                '\'' => sql.push_str("''"),
                '\\' if self.is_mysql_family() => sql.push_str("\\\\"),
                '\0' if self.is_mysql_family() => sql.push_str("\\0"),
                _ => sql.push(character),
            }
        }
        sql.push('\'');
    }

    pub fn identifier(self, name: &str) -> String {
        let mut sql = String::new();
        self.push_identifier(&mut sql, name);
        sql
    }

    pub fn string(self, text: &str) -> String {
        let mut sql = String::new();
        self.push_string(&mut sql, text);
        sql
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::MySql => "MySQL",
            Self::MariaDb => "MariaDB",
        })
    }
}
