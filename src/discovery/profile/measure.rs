//! How a column of any type is made fit for counting, grouping and sorting.

use crate::catalog::{Column, TypeKind};
use crate::dialect::Dialect;
use crate::mask::Mask;

/// Values are told apart by this many characters, or bytes if binary, so that documents are never sorted whole.
pub const COMPARED_LENGTH: u64 = 256;

#[derive(Debug)]
pub struct Measure<'a> {
    pub name: &'a str,
    pub mask: Option<Mask>,
    /// Whether its least and greatest value mean anything.
    pub has_range: bool,
    pub is_integer: bool,
    /// Whether `expression` keeps only the start of a value.
    pub(super) is_clipped: bool,
    /// Over a table that is called `t`.
    pub(super) expression: String,
}

enum Form {
    /// Always NULL, whatever its type.
    Absent,
    Whole,
    Clipped,
    /// For types that have no equality or order of their own.
    ClippedAs(&'static str),
}

impl<'a> Measure<'a> {
    pub(super) fn new(column: &'a Column, mask: Option<Mask>, dialect: Dialect) -> Self {
        let (form, has_range) = match mask {
            None => form(column, dialect),
            Some(Mask::Year) => (Form::Whole, true),
            Some(Mask::Null) => (Form::Absent, false),
            Some(Mask::Redact | Mask::Last4 | Mask::Email | Mask::Hash) => (Form::Whole, false),
        };
        let value = format!("t.{}", dialect.identifier(&column.name));
        let start_of = |value: &str| format!("substr({value}, 1, {COMPARED_LENGTH})");
        let expression = match form {
            Form::Absent => "nullif(1, 1)".to_owned(),
            Form::Whole => value,
            // Any SQLite column may hold any value, and `substr` would turn a number into text.
            Form::Clipped if dialect == Dialect::Sqlite => {
                let start = start_of(&value);
                let collation = column.sqlite_collation();
                format!(
                    "CASE WHEN length({value}) > {COMPARED_LENGTH} THEN {start} ELSE {value} END COLLATE {collation}"
                )
            }
            Form::Clipped => start_of(&value),
            Form::ClippedAs(type_name) => start_of(&format!("CAST({value} AS {type_name})")),
        };
        Self {
            name: &column.name,
            mask,
            has_range,
            is_integer: mask.is_none() && column.kind == TypeKind::Integer && dialect != Dialect::Sqlite,
            is_clipped: !matches!(form, Form::Absent | Form::Whole),
            expression,
        }
    }
}

/// With whether the column has a range.
fn form(column: &Column, dialect: Dialect) -> (Form, bool) {
    use TypeKind::*;
    match (column.kind, dialect) {
        (kind, Dialect::Sqlite) => (Form::Clipped, !matches!(kind, Binary | Boolean | Json | Uuid)),
        (Integer | Decimal | Float | Date | Timestamp | Time, _) => (Form::Whole, true),
        (Boolean | Uuid, _) | (Enum, Dialect::MySql | Dialect::MariaDb) => (Form::Whole, false),
        // A part of it would be plain text, which minds case.
        (Text, Dialect::Postgres) if column.type_name.ends_with("citext") => (Form::Whole, true),
        (Text, _) => (Form::Clipped, true),
        (Binary, _) => (Form::Clipped, false),
        (Other, Dialect::Postgres) if is_interval_or_money(&column.type_name) => (Form::Whole, true),
        (Enum | Json | Array | Other, Dialect::Postgres) => (Form::ClippedAs("text"), false),
        (Other, _) if !column.type_name.starts_with("inet") => (Form::ClippedAs("binary"), false),
        (Json | Array | Other, _) => (Form::ClippedAs("char"), false),
    }
}

fn is_interval_or_money(type_name: &str) -> bool {
    matches!(type_name.split([' ', '(']).next(), Some("interval" | "money"))
}
