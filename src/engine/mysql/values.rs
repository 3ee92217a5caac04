//! Values and types as the text protocol sends them, which those of a prepared statement must equal.

use mysql_async::consts::{ColumnFlags, ColumnType};
use mysql_async::{Column, Row, Value};

use crate::reply::Cell;

const BINARY_CHARACTER_SET: u16 = 63;
/// A text column's length comes in bytes of utf8mb4.
const BYTES_PER_CHARACTER: u32 = 4;
/// In the place of a float's count of decimals.
const ALL_DECIMALS: u8 = 31;
const MOST_DECIMALS_OF_A_SECOND: u8 = 6;

#[derive(Clone, Copy)]
pub enum Form {
    Integer,
    Float,
    Date,
    Moment { decimals: u8 },
    Text,
    Binary,
}

impl Form {
    pub fn of(column: &Column) -> Self {
        use ColumnType::*;
        match column.column_type() {
            MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
            | MYSQL_TYPE_YEAR => Self::Integer,
            MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => Self::Float,
            MYSQL_TYPE_DATE => Self::Date,
            MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => Self::Moment { decimals: column.decimals() },
            MYSQL_TYPE_BIT | MYSQL_TYPE_GEOMETRY | MYSQL_TYPE_VECTOR => Self::Binary,
            // Numbers, dates and JSON claim the binary character set too.
            kind if kind.is_character_type() && is_binary(column) => Self::Binary,
            _ => Self::Text,
        }
    }
}

/// Whether a prepared statement's values for this column tell what the text would have been. Floats are rounded there.
pub fn is_exact_in_binary(column: &Column) -> bool {
    use ColumnType::*;
    match (Form::of(column), column.column_type()) {
        (Form::Float, kind) => kind == MYSQL_TYPE_DOUBLE && column.decimals() == ALL_DECIMALS,
        (Form::Moment { decimals }, _) => decimals <= MOST_DECIMALS_OF_A_SECOND,
        (Form::Integer | Form::Date, _) => true,
        (_, kind) => {
            kind.is_character_type() || matches!(kind, MYSQL_TYPE_NEWDECIMAL | MYSQL_TYPE_JSON | MYSQL_TYPE_BIT)
        }
    }
}

/// Replaces those of a prepared statement's values that no [`Cell`] can hold by their text.
pub fn spell_out(row: &mut Row, forms: &[Form]) {
    for (column, form) in forms.iter().enumerate() {
        let text = match (row.as_ref(column), *form) {
            (Some(Value::UInt(number)), _) => number.to_string(),
            (Some(Value::Date(year, month, day, ..)), Form::Date) => format!("{year:04}-{month:02}-{day:02}"),
            (Some(Value::Date(year, month, day, hour, minute, second, micros)), Form::Moment { decimals }) => {
                let mut text = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
                if decimals > 0 {
                    text.extend(format!(".{micros:06}").chars().take(1 + usize::from(decimals)));
                }
                text
            }
            _ => continue,
        };
        row.place(column, text.into());
    }
}

pub fn cells<'a>(row: &'a Row, forms: &'a [Form]) -> impl Iterator<Item = Cell<'a>> {
    forms.iter().enumerate().map(|(column, form)| match (row.as_ref(column), form) {
        (Some(Value::Bytes(digits)), Form::Integer) => Cell::IntegerText(digits),
        (Some(Value::Bytes(digits)), Form::Float) => Cell::FloatText(digits),
        (Some(Value::Bytes(text)), Form::Date | Form::Moment { .. } | Form::Text) => Cell::Text(text),
        (Some(Value::Bytes(bytes)), Form::Binary) => Cell::Binary(bytes),
        (Some(&Value::Int(number)), _) => Cell::Integer(number),
        (Some(&Value::Double(number)), _) => Cell::Float(number),
        // The other kinds are spelt out, or not exact.
        _ => Cell::Null,
    })
}

pub fn type_name(column: &Column) -> String {
    use ColumnType::*;
    let either = |binary, text| if is_binary(column) { binary } else { text };
    let name = match column.column_type() {
        _ if column.flags().contains(ColumnFlags::ENUM_FLAG) => "enum",
        _ if column.flags().contains(ColumnFlags::SET_FLAG) => "set",
        MYSQL_TYPE_TINY => "tinyint",
        MYSQL_TYPE_SHORT => "smallint",
        MYSQL_TYPE_INT24 => "mediumint",
        MYSQL_TYPE_LONG => "int",
        MYSQL_TYPE_LONGLONG => "bigint",
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => "decimal",
        MYSQL_TYPE_FLOAT => "float",
        MYSQL_TYPE_DOUBLE => "double",
        MYSQL_TYPE_BIT => "bit",
        MYSQL_TYPE_YEAR => "year",
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => "date",
        MYSQL_TYPE_TIME | MYSQL_TYPE_TIME2 => "time",
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_DATETIME2 => "datetime",
        MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIMESTAMP2 => "timestamp",
        MYSQL_TYPE_JSON => "json",
        MYSQL_TYPE_GEOMETRY => "geometry",
        MYSQL_TYPE_VECTOR => "vector",
        MYSQL_TYPE_NULL => "null",
        MYSQL_TYPE_STRING => either("binary", "char"),
        MYSQL_TYPE_TINY_BLOB | MYSQL_TYPE_BLOB | MYSQL_TYPE_MEDIUM_BLOB | MYSQL_TYPE_LONG_BLOB => {
            match column.column_length() / if is_binary(column) { 1 } else { BYTES_PER_CHARACTER } {
                0..=0xff => either("tinyblob", "tinytext"),
                0x100..=0xffff => either("blob", "text"),
                0x1_0000..=0xff_ffff => either("mediumblob", "mediumtext"),
                _ => either("longblob", "longtext"),
            }
        }
        _ => either("varbinary", "varchar"),
    };
    let is_unsigned = name.ends_with("int") && column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    if is_unsigned { format!("{name} unsigned") } else { name.to_owned() }
}

/// Empty for NULL.
pub fn text(row: &Row, column: usize) -> String {
    String::from_utf8_lossy(bytes(row, column).unwrap_or_default()).into_owned()
}

pub fn number(row: &Row, column: usize) -> Option<u64> {
    str::from_utf8(bytes(row, column)?).ok()?.parse().ok()
}

fn bytes(row: &Row, column: usize) -> Option<&[u8]> {
    match row.as_ref(column)? {
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

fn is_binary(column: &Column) -> bool {
    column.character_set() == BINARY_CHARACTER_SET
}
