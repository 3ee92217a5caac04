//! One value, as JSON.

use std::fmt::NumBuffer;

use serde::Serialize;

/// Beyond this, a reader that takes JSON numbers as doubles would change an integer.
pub const LARGEST_EXACT_INTEGER: u64 = 1 << 53;

/// One value, borrowed from the driver's buffer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    /// An integer of any size, as the engine prints it.
    IntegerText(&'a [u8]),
    /// A float as the engine prints it, `NaN` and `-Infinity` too.
    FloatText(&'a [u8]),
    /// Decimals, dates and all else. Bytes that are not UTF-8 are shown as binary.
    Text(&'a [u8]),
    Binary(&'a [u8]),
    /// Binary that is in lower-case hex already, without a prefix.
    Hex(&'a [u8]),
}

/// What [`Cell::write`] wrote. Sizes are those of the whole value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Written {
    /// Never cut.
    Scalar,
    Text(usize),
    Binary(usize),
}

impl Written {
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::Scalar => 0,
            Self::Text(bytes) | Self::Binary(bytes) => bytes,
        }
    }
}

impl Cell<'_> {
    /// Appends the value, keeping at most `longest` bytes of a text or binary one.
    #[inline(always)]
    pub(super) fn write(self, json: &mut Vec<u8>, longest: usize) -> Written {
        // Most values can be copied as they are, and these cases become part of each engine's loop over a row.
        match self {
            Self::IntegerText(digits) if is_small_natural(digits) => {
                json.extend_from_slice(digits);
                Written::Scalar
            }
            Self::Text(bytes) if bytes.len() <= longest && needs_no_escape(bytes) => {
                write_quoted(json, b"", bytes);
                Written::Text(bytes.len())
            }
            _ => self.convert(json, longest),
        }
    }

    fn convert(self, json: &mut Vec<u8>, longest: usize) -> Written {
        match self {
            Self::Null => json.extend_from_slice(b"null"),
            Self::Boolean(value) => write_json(json, &value),
            Self::Integer(value) => write_integer(json, value),
            Self::Float(value) => write_float(json, value),
            Self::IntegerText(digits) => match parse(digits) {
                Some(value) => write_integer(json, value),
                None => return Self::Text(digits).convert(json, longest),
            },
            Self::FloatText(text) => match parse::<f64>(text).filter(|value| value.is_finite()) {
                Some(value) => write_json(json, &value),
                None => return Self::Text(text).convert(json, longest),
            },
            Self::Text(bytes) => {
                let Ok(text) = str::from_utf8(bytes) else { return Self::Binary(bytes).convert(json, longest) };
                write_json(json, &text[..text.floor_char_boundary(longest)]);
                return Written::Text(bytes.len());
            }
            Self::Binary(bytes) => {
                write_quoted(json, b"0x", hex::encode(&bytes[..bytes.len().min(longest)]).as_bytes());
                return Written::Binary(bytes.len());
            }
            Self::Hex(digits) => {
                let kept = &digits[..digits.len().min(longest.saturating_mul(2))];
                if !kept.iter().all(u8::is_ascii_hexdigit) {
                    return Self::Text(digits).convert(json, longest);
                }
                write_quoted(json, b"0x", kept);
                return Written::Binary(digits.len() / 2);
            }
        }
        Written::Scalar
    }
}

pub(super) fn write_json(json: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(json, value).expect("replies hold only what JSON can express");
}

fn parse<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

fn write_integer(json: &mut Vec<u8>, value: i64) {
    let mut buffer = NumBuffer::new();
    let digits = value.format_into(&mut buffer);
    if value.unsigned_abs() <= LARGEST_EXACT_INTEGER {
        json.extend_from_slice(digits.as_bytes());
    } else {
        write_json(json, digits);
    }
}

/// Only SQLite hands over an infinity as a number, so its spelling is used.
fn write_float(json: &mut Vec<u8>, value: f64) {
    match value {
        f64::INFINITY => write_json(json, "Inf"),
        f64::NEG_INFINITY => write_json(json, "-Inf"),
        _ if value.is_nan() => write_json(json, "NaN"),
        _ => write_json(json, &value),
    }
}

/// Whether JSON spells the number so too, and holds it exactly.
fn is_small_natural(digits: &[u8]) -> bool {
    matches!(digits, [b'0'] | [b'1'..=b'9', ..]) && digits.len() < 16 && digits.iter().all(u8::is_ascii_digit)
}

fn needs_no_escape(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\'))
}

#[inline(always)]
fn write_quoted(json: &mut Vec<u8>, prefix: &[u8], plain: &[u8]) {
    json.push(b'"');
    json.extend_from_slice(prefix);
    json.extend_from_slice(plain);
    json.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::Cell;

    fn json(cell: Cell<'_>, longest: usize) -> String {
        let mut json = Vec::new();
        cell.write(&mut json, longest);
        String::from_utf8(json).unwrap()
    }

    #[test]
    fn values_stay_exact() {
        for (cell, expected) in [
            (Cell::Null, "null"),
            (Cell::Boolean(true), "true"),
            (Cell::Integer(-9_007_199_254_740_992), "-9007199254740992"),
            (Cell::Integer(9_007_199_254_740_993), r#""9007199254740993""#),
            (Cell::Integer(i64::MIN), r#""-9223372036854775808""#),
            (Cell::IntegerText(b"00042"), "42"),
            (Cell::IntegerText(b"999999999999999"), "999999999999999"),
            (Cell::IntegerText(b"9007199254740993"), r#""9007199254740993""#),
            (Cell::IntegerText(b"18446744073709551615"), r#""18446744073709551615""#),
            (Cell::Float(0.1 + 0.2), "0.30000000000000004"),
            (Cell::Float(f64::NEG_INFINITY), r#""-Inf""#),
            (Cell::FloatText(b"0.1"), "0.1"),
            (Cell::FloatText(b"0001.5"), "1.5"),
            (Cell::FloatText(b"-Infinity"), r#""-Infinity""#),
            (Cell::FloatText(b"NaN"), r#""NaN""#),
            (Cell::Text(b"007"), r#""007""#),
            (Cell::Text(b"a\"\\\n\0"), r#""a\"\\\n\u0000""#),
            (Cell::Text(b"caf\xe9"), r#""0x636166e9""#),
            (Cell::Binary(b""), r#""0x""#),
            (Cell::Hex(b"00ff10"), r#""0x00ff10""#),
        ] {
            assert_eq!(json(cell, 100), expected, "{cell:?}");
        }
    }

    #[test]
    fn cuts_between_characters_and_never_cuts_a_number() {
        assert_eq!(json(Cell::Text("aé山".as_bytes()), 5), r#""aé""#);
        assert_eq!(json(Cell::Binary(b"\x01\x02\x03"), 2), r#""0x0102""#);
        assert_eq!(json(Cell::Hex(b"010203"), 2), r#""0x0102""#);
        assert_eq!(json(Cell::Integer(123_456), 2), "123456");
    }
}
