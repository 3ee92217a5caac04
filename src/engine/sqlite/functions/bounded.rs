//! Nothing can stop SQLite inside a function, and these take time in proportion to the product of two lengths: hours,
//! on values of a few megabytes. So a query that uses them on long values gets stand-ins that refuse such work.

use rusqlite::types::{Assign, ToSql, Value, ValueRef};
use rusqlite::{Connection, Result, params_from_iter};

use super::{PURE, with_plain_sqlite};
use crate::engine::sqlite::errors::failure;

/// Up to this length no pair of values takes more than a few seconds.
pub const HARMLESS_BYTES: i32 = 64 << 10;
const MOST_STEPS: u64 = (HARMLESS_BYTES as u64).pow(2);

/// With their numbers of arguments.
#[rustfmt::skip]
const QUADRATIC: [(&str, u8); 9] = [
    ("like", 2), ("like", 3), ("glob", 2), ("instr", 2), ("replace", 3), ("trim", 2), ("ltrim", 2), ("rtrim", 2),
    ("unhex", 2),
];

pub fn is_quadratic(function: &str) -> bool {
    QUADRATIC.iter().any(|(name, _)| name.eq_ignore_ascii_case(function))
}

/// The stand-ins are slower on short values, and keep LIKE and GLOB from using an index. This cannot be undone.
pub fn register(handle: &Connection) -> Result<()> {
    for (name, arguments) in QUADRATIC {
        let call = format!("SELECT {name}({})", vec!["?"; arguments.into()].join(", "));
        handle.create_scalar_function(name, arguments.into(), PURE, move |context| {
            let length = |place| context.get_raw(place).as_bytes().map_or(0, |bytes| bytes.len() as u64);
            if length(0) * length(1) > MOST_STEPS {
                return Err(failure(rusqlite::ffi::SQLITE_ERROR, format!("{TOO_LONG} {name}()")));
            }
            let values = params_from_iter((0..context.len()).map(|place| context.get_raw(place)));
            with_plain_sqlite(|plain| plain.prepare_cached(&call)?.query_row(values, |row| Output::of(row.get_ref(0)?)))
        })?;
    }
    Ok(())
}

pub const TOO_LONG: &str = "the text and the pattern are together too long for";

/// The driver's own value cannot hold text that is not UTF-8.
enum Output {
    Text(Vec<u8>),
    Other(Value),
}

impl Output {
    fn of(value: ValueRef<'_>) -> Result<Self> {
        Ok(match value {
            ValueRef::Text(bytes) => Self::Text(bytes.to_vec()),
            other => Self::Other(other.try_into()?),
        })
    }
}

impl ToSql for Output {
    fn to_sql(&self, assign: Assign) -> Result<()> {
        match self {
            Self::Text(bytes) => ValueRef::Text(bytes).to_sql(assign),
            Self::Other(value) => value.to_sql(assign),
        }
    }
}
