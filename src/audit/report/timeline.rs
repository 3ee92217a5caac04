//! Calls over time, in a number of bars that fits a page however long the log is.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

use crate::audit::review::{Call, Totals};

const MOST_BARS: i64 = 100;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
/// In seconds. Each is a multiple of the one before, so bars merge exactly.
const WIDTHS: [(i64, &str); 13] = [
    (1, "second"),
    (5, "5 seconds"),
    (15, "15 seconds"),
    (60, "minute"),
    (300, "5 minutes"),
    (900, "15 minutes"),
    (HOUR, "hour"),
    (3 * HOUR, "3 hours"),
    (12 * HOUR, "12 hours"),
    (DAY, "day"),
    (7 * DAY, "week"),
    (28 * DAY, "4 weeks"),
    (364 * DAY, "52 weeks"),
];

#[derive(Default)]
pub struct Timeline {
    /// An index of `WIDTHS`.
    scale: usize,
    /// By the Unix time at which each starts.
    bars: BTreeMap<i64, Totals>,
}

#[derive(Serialize)]
pub struct Chart {
    unit: &'static str,
    highest: u64,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    since: Timestamp,
    until: Timestamp,
    label: String,
    #[serde(flatten)]
    totals: Totals,
}

impl Timeline {
    pub fn add(&mut self, call: &Call) {
        self.bars.entry(self.start_of(call.time.as_second())).or_default().add(call);
        while self.starts().size_hint().0 > MOST_BARS as usize && self.scale + 1 < WIDTHS.len() {
            self.scale += 1;
            for (start, totals) in std::mem::take(&mut self.bars) {
                self.bars.entry(self.start_of(start)).or_default().merge(totals);
            }
        }
    }

    pub fn chart(&self) -> Chart {
        let (width, unit) = WIDTHS[self.scale];
        let format = match width {
            ..60 => "%H:%M:%S",
            60..DAY => "%b %-d %H:%M",
            _ => "%b %-d, %Y",
        };
        let at = |second| Timestamp::from_second(second).unwrap_or_default();
        let bar = |start| Bar {
            since: at(start),
            until: at(start + width),
            label: at(start).strftime(format).to_string(),
            totals: self.bars.get(&start).copied().unwrap_or_default(),
        };
        let highest = self.bars.values().map(|totals| totals.calls).max().unwrap_or(1);
        Chart { unit, highest, bars: self.starts().map(bar).collect() }
    }

    fn start_of(&self, second: i64) -> i64 {
        second - second.rem_euclid(WIDTHS[self.scale].0)
    }

    /// Of every bar, the empty ones too.
    fn starts(&self) -> impl Iterator<Item = i64> + use<> {
        let first = self.bars.first_key_value().map_or(0, |(&start, _)| start);
        let last = self.bars.last_key_value().map_or(-1, |(&start, _)| start);
        (first..=last).step_by(WIDTHS[self.scale].0 as usize)
    }
}
