//! The commonest and the slowest shapes of query.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use super::call::Call;

const LISTED: usize = 10;
const LONGEST_EXAMPLE: usize = 400;
/// With more shapes than this, the rare and quick ones are forgotten, so that memory stays flat.
const REMEMBERED: usize = 20_000;

/// The calls that share a fingerprint.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Shape {
    pub fingerprint: String,
    /// The first of them.
    pub sql: String,
    pub calls: u64,
    pub refused: u64,
    pub rows: u64,
    pub total_us: u64,
    pub slowest_us: u64,
}

#[derive(Default)]
pub struct Shapes {
    by_fingerprint: HashMap<String, Shape>,
    pub has_forgotten: bool,
}

impl Shapes {
    pub fn add(&mut self, call: &Call) {
        let Some(fingerprint) = &call.fingerprint else { return };
        if !self.by_fingerprint.contains_key(fingerprint) {
            self.make_room();
            let shape =
                Shape { fingerprint: fingerprint.clone(), sql: call.excerpt(LONGEST_EXAMPLE), ..Shape::default() };
            self.by_fingerprint.insert(fingerprint.clone(), shape);
        }
        let Some(shape) = self.by_fingerprint.get_mut(fingerprint) else { return };
        shape.calls += 1;
        shape.refused += u64::from(call.is_refused());
        shape.rows = shape.rows.saturating_add(call.rows);
        shape.total_us = shape.total_us.saturating_add(call.duration_us);
        shape.slowest_us = shape.slowest_us.max(call.duration_us);
    }

    pub fn commonest(&self) -> Vec<Shape> {
        self.top(LISTED, |shape| shape.calls)
    }

    pub fn slowest(&self) -> Vec<Shape> {
        self.top(LISTED, |shape| shape.slowest_us)
    }

    fn make_room(&mut self) {
        if self.by_fingerprint.len() >= REMEMBERED {
            let kept = self.top(REMEMBERED / 4, |shape| shape.calls).into_iter().chain(self.slowest());
            self.by_fingerprint = kept.map(|shape| (shape.fingerprint.clone(), shape)).collect();
            self.has_forgotten = true;
        }
    }

    fn top(&self, count: usize, measure: impl Fn(&Shape) -> u64) -> Vec<Shape> {
        let mut shapes: Vec<_> = self.by_fingerprint.values().collect();
        shapes.sort_unstable_by_key(|shape| (Reverse(measure(shape)), &shape.fingerprint));
        shapes.into_iter().take(count).cloned().collect()
    }
}
