//! <https://sqlite.org/lang_mathfunc.html>. What is not a number gives NULL, as does NaN once SQLite receives it.

use std::f64::consts::PI;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

use super::PURE;

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// These leave an integer as it is.
const ROUNDING: [(&str, Unary); 4] =
    [("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc)];

/// The standard library's inverse hyperbolic functions overflow early, and lose digits near 1.
const UNARY: [(&str, Unary); 20] = [
    ("acos", f64::acos),
    ("acosh", libm::acosh),
    ("asin", f64::asin),
    ("asinh", libm::asinh),
    ("atan", f64::atan),
    ("atanh", libm::atanh),
    ("cos", f64::cos),
    ("cosh", f64::cosh),
    ("degrees", |angle| angle * (180.0 / PI)),
    ("exp", f64::exp),
    ("ln", |number| positive(number).ln()),
    ("log", |number| positive(number).log10()),
    ("log10", |number| positive(number).log10()),
    ("log2", |number| positive(number).log2()),
    ("radians", |angle| angle * (PI / 180.0)),
    ("sin", f64::sin),
    ("sinh", f64::sinh),
    ("sqrt", f64::sqrt),
    ("tan", f64::tan),
    ("tanh", f64::tanh),
];

const BINARY: [(&str, Binary); 5] = [
    ("atan2", f64::atan2),
    ("log", |base, number| if base == 1.0 { f64::NAN } else { positive(number).ln() / positive(base).ln() }),
    ("mod", |dividend, divisor| dividend % divisor),
    ("pow", f64::powf),
    ("power", f64::powf),
];

pub fn register(handle: &Connection) -> Result<()> {
    for (name, function) in ROUNDING {
        handle.create_scalar_function(name, 1, PURE, move |context| {
            Ok(match numeric(context.get_raw(0)) {
                ValueRef::Real(number) => ValueRef::Real(function(number)),
                other => other,
            })
        })?;
    }
    for (name, function) in UNARY {
        handle.create_scalar_function(name, 1, PURE, move |context| Ok(real(context.get_raw(0)).map(function)))?;
    }
    for (name, function) in BINARY {
        handle.create_scalar_function(name, 2, PURE, move |context| {
            Ok(real(context.get_raw(0)).zip(real(context.get_raw(1))).map(|(left, right)| function(left, right)))
        })?;
    }
    handle.create_scalar_function("pi", 0, PURE, |_| Ok(PI))
}

pub fn real(value: ValueRef<'_>) -> Option<f64> {
    match numeric(value) {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        _ => None,
    }
}

/// The number that a value is or spells, or else NULL.
fn numeric(value: ValueRef<'_>) -> ValueRef<'static> {
    match value {
        ValueRef::Integer(number) => ValueRef::Integer(number),
        ValueRef::Real(number) => ValueRef::Real(number),
        ValueRef::Text(text) => spelt(text).unwrap_or(ValueRef::Null),
        ValueRef::Null | ValueRef::Blob(_) => ValueRef::Null,
    }
}

fn spelt(text: &[u8]) -> Option<ValueRef<'static>> {
    let text = str::from_utf8(text.trim_ascii()).ok()?;
    // Rust would also read `inf` and `nan`.
    text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)).then_some(())?;
    text.parse().map(ValueRef::Integer).or_else(|_| text.parse().map(ValueRef::Real)).ok()
}

fn positive(number: f64) -> f64 {
    if number > 0.0 { number } else { f64::NAN }
}
