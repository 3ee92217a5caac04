//! Timings and their percentiles.

use std::time::{Duration, Instant};

#[derive(Debug, Default, Clone)]
pub struct Times(Vec<Duration>);

impl Times {
    pub fn push(&mut self, time: Duration) {
        self.0.push(time);
    }

    pub fn append(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn median(&self) -> Duration {
        self.percentile(50)
    }

    /// 100 gives the slowest.
    pub fn percentile(&self, percent: usize) -> Duration {
        let last = self.count().checked_sub(1).expect("nothing was timed");
        *self.0.clone().select_nth_unstable(last.min(self.count() * percent / 100)).1
    }
}

impl FromIterator<Duration> for Times {
    fn from_iter<Source: IntoIterator<Item = Duration>>(times: Source) -> Self {
        Self(times.into_iter().collect())
    }
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let started = Instant::now();
    let result = std::hint::black_box(work());
    (started.elapsed(), result)
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}
