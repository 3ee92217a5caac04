//! `generate_series`. The driver's version reads a negative step as "the same range, backwards", takes only integers
//! and overflows, so the guard passes a call's arguments through a function that makes it give what SQLite's own does.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

use super::math::real;
use super::{PURE, mistake};
use crate::guard::dialect::SQLITE_SERIES_FUNCTION;

pub fn register(handle: &Connection) -> Result<()> {
    rusqlite::vtab::series::load_module(handle)?;
    handle.create_scalar_function(SQLITE_SERIES_FUNCTION, 4, PURE, |context| {
        let [Some(start), Some(stop), Some(step)] = [1, 2, 3].map(|place| integer(context.get_raw(place))) else {
            return Ok(None);
        };
        let arguments = driver_arguments(start, stop, if step == 0 { 1 } else { step })
            .ok_or_else(|| mistake("the range of generate_series is too close to the limits of an integer".into()))?;
        Ok(arguments.get(usize::from(context.get::<u8>(0)?)).copied())
    })
}

/// The lowest value, the highest, and the step.
fn driver_arguments(start: i64, stop: i64, step: i64) -> Option<[i64; 3]> {
    let (low, high) = if step > 0 { (start, stop) } else { (stop, start) };
    if low > high {
        return Some([1, 0, 1]);
    }
    let stride = step.checked_abs()?;
    let remainder = high.checked_sub(low)? % stride;
    low.checked_sub(stride).and(high.checked_add(stride))?;
    Some(if step > 0 { [low, high, step] } else { [low + remainder, high, step] })
}

fn integer(value: ValueRef<'_>) -> Option<i64> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(number),
        _ => Some(real(value).unwrap_or(0.0) as i64),
    }
}
