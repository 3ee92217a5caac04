//! A result's values, and names for the types of its columns.

use rusqlite::Statement;
use rusqlite::types::ValueRef;

use crate::reply::Cell;

/// The storage classes met in one column of a result, as bits.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Classes(u8);

impl Classes {
    const INTEGER: u8 = 1;
    const REAL: u8 = 2;
    const NUMERIC: u8 = Self::INTEGER | Self::REAL;
    const TEXT: u8 = 4;
    const BLOB: u8 = 8;

    pub fn note<'a>(&mut self, value: rusqlite::Result<ValueRef<'a>>) -> Cell<'a> {
        let (class, cell) = match value {
            Ok(ValueRef::Integer(number)) => (Self::INTEGER, Cell::Integer(number)),
            Ok(ValueRef::Real(number)) => (Self::REAL, Cell::Float(number)),
            Ok(ValueRef::Text(text)) => (Self::TEXT, Cell::Text(text)),
            Ok(ValueRef::Blob(bytes)) => (Self::BLOB, Cell::Binary(bytes)),
            Ok(ValueRef::Null) | Err(_) => (0, Cell::Null),
        };
        self.0 |= class;
        cell
    }

    fn name(self) -> &'static str {
        match self.0 {
            Self::INTEGER => "integer",
            Self::REAL => "real",
            Self::NUMERIC => "numeric",
            Self::TEXT => "text",
            Self::BLOB => "blob",
            _ => "any",
        }
    }
}

/// A column's declared type without its size. An expression has none, and is named after the values that it gave.
pub fn type_names(statement: Option<&Statement<'_>>, classes: &[Classes]) -> Vec<String> {
    let mut columns = statement.map(Statement::columns);
    let name = |seen: &Classes| {
        let column = columns.as_mut().and_then(Iterator::next);
        match column.as_ref().and_then(|column| column.decl_type()?.split('(').next()) {
            Some(declared) if !declared.is_empty() => declared.trim_end().to_ascii_lowercase(),
            _ => seen.name().to_owned(),
        }
    };
    classes.iter().map(name).collect()
}
