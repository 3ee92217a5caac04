//! <https://sqlite.org/percentile.html>, as aggregates and as window functions.

use std::sync::atomic::{AtomicUsize, Ordering};

use rusqlite::functions::{Aggregate, Context, WindowAggregate};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};

use super::math::real;
use super::{PURE, mistake, out_of_memory};

/// For all queries together. These values are outside SQLite's heap, and so outside its limit.
const MOST_VALUES: usize = 5_000_000;
static VALUES_HELD: AtomicUsize = AtomicUsize::new(0);

pub fn register(handle: &Connection) -> Result<()> {
    for (name, whole, interpolates) in [
        ("median", None, true),
        ("percentile", Some(100.0), true),
        ("percentile_cont", Some(1.0), true),
        ("percentile_disc", Some(1.0), false),
    ] {
        let arguments = if whole.is_some() { 2 } else { 1 };
        handle.create_window_function(name, arguments, PURE, Percentile { name, whole, interpolates })?;
    }
    Ok(())
}

struct Percentile {
    name: &'static str,
    /// The second argument that asks for the largest value. The median has none.
    whole: Option<f64>,
    interpolates: bool,
}

#[derive(Default)]
struct Sample {
    fraction: Option<f64>,
    values: Vec<f64>,
    /// Set once a window has asked for a result; from then on the values stay in order.
    sorted: bool,
}

impl Aggregate<Sample, Option<f64>> for Percentile {
    fn init(&self, _: &mut Context<'_>) -> Result<Sample> {
        Ok(Sample::default())
    }

    fn step(&self, context: &mut Context<'_>, sample: &mut Sample) -> Result<()> {
        let (name, fraction) = (self.name, self.fraction(context)?);
        if (*sample.fraction.get_or_insert(fraction) - fraction).abs() > 0.001 {
            return Err(mistake(format!("the fraction argument to {name}() is not the same for all input rows")));
        }
        self.input(context)?.map_or(Ok(()), |value| sample.add(value))
    }

    fn finalize(&self, _: &mut Context<'_>, mut sample: Option<Sample>) -> Result<Option<f64>> {
        self.value(sample.as_mut())
    }
}

impl WindowAggregate<Sample, Option<f64>> for Percentile {
    fn value(&self, sample: Option<&mut Sample>) -> Result<Option<f64>> {
        Ok(sample.and_then(|sample| {
            let place = sample.fraction? * sample.values.len().checked_sub(1)? as f64;
            let (values, below, share) = (sample.in_order(), place as usize, place.fract());
            Some(match values.get(below + 1) {
                Some(above) if self.interpolates && share > 0.0 => (1.0 - share) * values[below] + share * above,
                _ => values[below],
            })
        }))
    }

    fn inverse(&self, context: &mut Context<'_>, sample: &mut Sample) -> Result<()> {
        if let Some(value) = self.input(context)? {
            sample.remove(value);
        }
        Ok(())
    }
}

impl Percentile {
    fn fraction(&self, context: &Context<'_>) -> Result<f64> {
        let Some(whole) = self.whole else { return Ok(0.5) };
        let fraction = real(context.get_raw(1)).map(|part| part / whole).filter(|part| (0.0..=1.0).contains(part));
        fraction.ok_or_else(|| {
            mistake(format!("the fraction argument to {}() is not between 0.0 and {whole:.1}", self.name))
        })
    }

    fn input(&self, context: &Context<'_>) -> Result<Option<f64>> {
        match context.get_raw(0) {
            ValueRef::Null => Ok(None),
            ValueRef::Integer(number) => Ok(Some(number as f64)),
            ValueRef::Real(number) if number.is_finite() => Ok(Some(number)),
            ValueRef::Real(_) => Err(mistake(format!("Inf input to {}()", self.name))),
            ValueRef::Text(_) | ValueRef::Blob(_) => Err(mistake(format!("input to {}() is not numeric", self.name))),
        }
    }
}

impl Sample {
    fn add(&mut self, value: f64) -> Result<()> {
        let place = if self.sorted { self.values.partition_point(|held| *held <= value) } else { self.values.len() };
        self.values.insert(place, value);
        if VALUES_HELD.fetch_add(1, Ordering::Relaxed) < MOST_VALUES { Ok(()) } else { Err(out_of_memory()) }
    }

    fn remove(&mut self, value: f64) {
        let place = self.in_order().partition_point(|held| *held < value);
        if place < self.values.len() {
            self.values.remove(place);
            VALUES_HELD.fetch_sub(1, Ordering::Relaxed);
        }
    }

    fn in_order(&mut self) -> &[f64] {
        if !std::mem::replace(&mut self.sorted, true) {
            self.values.sort_unstable_by(f64::total_cmp);
        }
        &self.values
    }
}

impl Drop for Sample {
    fn drop(&mut self) {
        VALUES_HELD.fetch_sub(self.values.len(), Ordering::Relaxed);
    }
}
