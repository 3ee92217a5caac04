//! Values of the catalogs, from the text that the server sends.

use std::str::FromStr;

use tokio_postgres::SimpleQueryRow;

use crate::engine::postgres::connection::text;

#[derive(Clone, Copy)]
pub(super) struct Row<'a>(pub &'a SimpleQueryRow);

impl<'a> Row<'a> {
    pub fn text(self, column: usize) -> Option<&'a str> {
        text(self.0, column)
    }

    pub fn string(self, column: usize) -> Option<String> {
        self.text(column).map(str::to_owned)
    }

    pub fn parse<T: FromStr>(self, column: usize) -> Option<T> {
        self.text(column)?.parse().ok()
    }

    pub fn flag(self, column: usize) -> bool {
        self.text(column) == Some("t")
    }

    /// Reads `{1,2}` and `1 2` alike.
    pub fn numbers(self, column: usize) -> impl Iterator<Item = i16> {
        self.text(column).unwrap_or_default().split(['{', '}', ',', ' ']).filter_map(|number| number.parse().ok())
    }
}

/// Splits a list of expressions, as the server prints it, at its outermost commas.
pub fn split_list(list: &str) -> Vec<&str> {
    let (mut depth, mut quote) = (0, None);
    let is_separator = |character| {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth -= 1,
            _ => {}
        }
        character == ',' && depth == 0 && quote.is_none()
    };
    list.split(is_separator).map(str::trim).collect()
}

pub fn unquote(identifier: &str) -> String {
    let quoted = identifier.strip_circumfix('"', '"');
    quoted.map_or_else(|| identifier.to_owned(), |name| name.replace("\"\"", "\""))
}
