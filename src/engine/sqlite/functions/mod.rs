//! Functions that the `sqlite3` shell has and the bundled library lacks, and the `hash` mask.

pub mod bounded;
mod math;
mod percentile;
mod regexp;
mod series;

use std::borrow::Cow;

use rusqlite::functions::FunctionFlags;
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

use super::connection::VALUE_BYTES;
use crate::mask::{MaskKey, SQLITE_HASH_FUNCTION};

/// Lets views, indexes and generated columns call a function.
const PURE: FunctionFlags =
    FunctionFlags::SQLITE_UTF8.union(FunctionFlags::SQLITE_DETERMINISTIC).union(FunctionFlags::SQLITE_INNOCUOUS);

pub fn register(handle: &Connection, mask_key: Option<MaskKey>) -> Result<()> {
    math::register(handle)?;
    percentile::register(handle)?;
    regexp::register(handle)?;
    series::register(handle)?;
    let Some(key) = mask_key else { return Ok(()) };
    // Not for the schema to call: whoever may create a view could then hash guesses.
    let flags = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_DIRECTONLY;
    handle.create_scalar_function(SQLITE_HASH_FUNCTION, 1, flags, move |context| {
        Ok(text_of(context.get_raw(0))?.map(|text| key.hash(&text)))
    })
}

/// A value as SQLite would cast it to text.
fn text_of(value: ValueRef<'_>) -> Result<Option<Cow<'_, [u8]>>> {
    Ok(match value {
        ValueRef::Null => None,
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(bytes.into()),
        ValueRef::Integer(number) => Some(number.to_string().into_bytes().into()),
        ValueRef::Real(number) => Some(text_of_real(number)?.into_bytes().into()),
    })
}

/// Only SQLite prints a float exactly as SQLite does.
fn text_of_real(number: f64) -> Result<String> {
    with_plain_sqlite(|plain| plain.prepare_cached("SELECT CAST(?1 AS TEXT)")?.query_row([number], |row| row.get(0)))
}

/// Lends an empty database with SQLite's own functions.
fn with_plain_sqlite<T>(work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    thread_local! {
        static PLAIN: Result<Connection> = Connection::open_in_memory()
            .and_then(|plain| plain.set_limit(Limit::SQLITE_LIMIT_LENGTH, VALUE_BYTES).map(|_| plain));
    }
    PLAIN.with(|plain| work(plain.as_ref().map_err(|_| out_of_memory())?))
}

fn out_of_memory() -> rusqlite::Error {
    super::errors::failure(rusqlite::ffi::SQLITE_NOMEM, "out of memory")
}

fn mistake(message: String) -> rusqlite::Error {
    super::errors::failure(rusqlite::ffi::SQLITE_ERROR, message)
}
