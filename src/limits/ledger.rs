//! One principal's two budgets, as a few bytes that any store can keep. It does no I/O.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::nanos::Nanos;
use governor::state::{NotKeyed, StateStore};
use governor::{Quota, RateLimiter};
use sha2::{Digest, Sha256};

const FORMAT: u64 = 1;
const ADVANCES_IN_A_BUDGET: u32 = 1000;
/// A clock that is back by less than this is waited for, so that two clocks that disagree refill nothing.
const CLOCK_SKEW: Duration = Duration::from_secs(5);

/// A change to a principal's budgets, which a store makes in one atomic step.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change {
    pub requests_per_minute: u32,
    pub rows_per_hour: u32,
    pub count_request: bool,
    /// As many of these as are left are taken, unless the request is refused.
    pub reserve_rows: u32,
    pub return_rows: u32,
    pub return_requests: u32,
    /// In place of a request and rows, takes all of [`Self::advance`], if both budgets are more than half full.
    pub take_advance: bool,
}

impl Change {
    /// The change that does nothing under these limits.
    pub const fn under((requests_per_minute, rows_per_hour): (u32, u32)) -> Self {
        Self {
            requests_per_minute,
            rows_per_hour,
            count_request: false,
            reserve_rows: 0,
            return_rows: 0,
            return_requests: 0,
            take_advance: false,
        }
    }

    pub fn limits(self) -> (u32, u32) {
        (self.requests_per_minute, self.rows_per_hour)
    }

    /// The requests and rows of an [advance](super::advance).
    pub fn advance(self) -> (u32, u32) {
        (self.requests_per_minute / ADVANCES_IN_A_BUDGET, self.rows_per_hour / ADVANCES_IN_A_BUDGET)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Granted {
        rows: u32,
    },
    NoRequests {
        wait: Duration,
    },
    /// The request was counted all the same.
    NoRows {
        wait: Duration,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ledger {
    /// Nanoseconds since the Unix epoch.
    updated: u64,
    requests: Bucket,
    rows: Bucket,
}

/// The state of governor's algorithm, counted from `updated` and not from a fixed start, so clock steps can't strand it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Bucket {
    /// Nanoseconds until the budget is whole again.
    debt: Cell<u64>,
    /// Nanoseconds in which one unit comes back, under the limit that `debt` was run up under.
    interval: u64,
}

impl Ledger {
    pub const BYTES: usize = 56;

    /// `now` is the time since the Unix epoch.
    pub fn apply(&mut self, change: Change, now: Duration) -> Verdict {
        let requests = Quota::per_minute(at_least_one(change.requests_per_minute));
        let rows = Quota::per_hour(at_least_one(change.rows_per_hour));
        let elapsed = self.advance(nanoseconds(now));
        self.requests.refill(elapsed, requests);
        self.rows.refill(elapsed, rows);
        self.requests.give_back(change.return_requests);
        self.rows.give_back(change.return_rows);

        let (wanted_requests, wanted_rows) = match change.take_advance {
            false => (change.count_request.into(), change.reserve_rows),
            true if self.requests.is_ample(requests) && self.rows.is_ample(rows) => change.advance(),
            true => return Verdict::NoRequests { wait: Duration::ZERO },
        };
        if let Err(wait) = self.requests.take(wanted_requests, requests) {
            return Verdict::NoRequests { wait };
        }
        match self.rows.take(wanted_rows, rows) {
            Ok(rows) => Verdict::Granted { rows },
            Err(wait) => Verdict::NoRows { wait },
        }
    }

    fn advance(&mut self, now: u64) -> u64 {
        let elapsed = now.saturating_sub(self.updated);
        if elapsed > 0 || self.updated - now > nanoseconds(CLOCK_SKEW) {
            self.updated = now;
        }
        elapsed
    }

    pub fn encode(&self) -> [u8; Self::BYTES] {
        let Self { updated, requests, rows } = self;
        let words = [FORMAT, *updated, requests.debt.get(), requests.interval, rows.debt.get(), rows.interval];
        let mut bytes = [0; Self::BYTES];
        let (fields, checksum) = bytes.split_at_mut(size_of_val(&words));
        fields.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
        checksum.copy_from_slice(&Sha256::digest(fields)[..checksum.len()]);
        bytes
    }

    /// `None` where the bytes are damaged.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let words: [[u8; 8]; 7] = bytes.as_chunks().0.try_into().ok()?;
        let [_format, updated, request_debt, request_interval, row_debt, row_interval, _checksum] =
            words.map(u64::from_le_bytes);
        let ledger = Self {
            updated,
            requests: Bucket { debt: request_debt.into(), interval: request_interval },
            rows: Bucket { debt: row_debt.into(), interval: row_interval },
        };
        (ledger.encode() == bytes).then_some(ledger)
    }
}

impl Bucket {
    /// What was used stays used when the limit changes, up to the whole of the new budget.
    fn refill(&mut self, elapsed: u64, quota: Quota) {
        let interval = nanoseconds(quota.replenish_interval());
        let debt = u128::from(self.debt.get().saturating_sub(elapsed));
        let rescaled = (debt * u128::from(interval)).div_ceil(self.interval.max(1).into());
        let debt = rescaled.min(quota.burst_size_replenished_in().as_nanos()) as u64;
        *self = Self { debt: debt.into(), interval };
    }

    fn is_ample(&self, quota: Quota) -> bool {
        self.debt.get() < nanoseconds(quota.burst_size_replenished_in()) / 2
    }

    fn give_back(&self, units: u32) {
        self.debt.set(self.debt.get().saturating_sub(self.interval.saturating_mul(units.into())));
    }

    /// Takes as many of `wanted` as are left or, where none is, says when one will be.
    fn take(&self, wanted: u32, quota: Quota) -> Result<u32, Duration> {
        if wanted == 0 {
            return Ok(0);
        }
        let used = self.debt.get().div_ceil(self.interval) as u32;
        let units = at_least_one(wanted.min(quota.burst_size().get() - used));
        let limiter = RateLimiter::<_, _, _, NoOpMiddleware<Nanos>>::new(quota, self, AtUpdate);
        match limiter.check_n(units) {
            Ok(Ok(())) => Ok(units.get()),
            Ok(Err(refused)) => Err(refused.wait_time_from(AtUpdate.now())),
            Err(_more_than_the_whole_budget) => Err(quota.burst_size_replenished_in()),
        }
    }
}

impl StateStore for &Bucket {
    type Key = NotKeyed;

    fn measure_and_replace<T, F, E>(&self, _: &NotKeyed, decide: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let (decision, debt) = decide(Some(self.debt.get().into()))?;
        self.debt.set(debt.into());
        Ok(decision)
    }
}

/// Stands still at the moment that debts are counted from.
struct AtUpdate;

impl Clock for AtUpdate {
    type Instant = Nanos;

    fn now(&self) -> Nanos {
        Nanos::new(0)
    }
}

fn at_least_one(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN)
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Duration = Duration::from_secs(1_800_000_000);
    const NOTHING: Change = Change::under((5, 360));
    const REQUEST: Change = Change { count_request: true, ..NOTHING };

    fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn rows(count: u32) -> Change {
        Change { reserve_rows: count, ..NOTHING }
    }

    fn spent() -> Ledger {
        let mut ledger = Ledger::default();
        assert_eq!(ledger.apply(rows(1000), START), Verdict::Granted { rows: 360 });
        ledger
    }

    #[test]
    fn requests_run_out_and_come_back_one_by_one() {
        let mut ledger = Ledger::default();
        for _ in 0..5 {
            assert_eq!(ledger.apply(REQUEST, START), Verdict::Granted { rows: 0 });
        }
        assert_eq!(ledger.apply(REQUEST, START + seconds(2)), Verdict::NoRequests { wait: seconds(10) });
        assert_eq!(ledger.apply(REQUEST, START + seconds(12)), Verdict::Granted { rows: 0 });
        assert_eq!(ledger.apply(REQUEST, START + seconds(12)), Verdict::NoRequests { wait: seconds(12) });
    }

    #[test]
    fn rows_that_come_back_can_be_taken_again_but_never_more_than_the_budget() {
        let mut ledger = spent();
        assert_eq!(ledger.apply(rows(1), START), Verdict::NoRows { wait: seconds(10) });
        assert_eq!(ledger.apply(Change { return_rows: 40, ..rows(200) }, START), Verdict::Granted { rows: 40 });
        assert_eq!(ledger.apply(rows(200), START + seconds(35)), Verdict::Granted { rows: 3 });
        let verdict = ledger.apply(Change { return_rows: u32::MAX, ..rows(1000) }, START + seconds(90_000));
        assert_eq!(verdict, Verdict::Granted { rows: 360 });
    }

    #[test]
    fn an_advance_comes_whole_from_ample_budgets_and_goes_back() {
        let (mut ledger, nothing) = (Ledger::default(), Change::under((6_000, 360_000)));
        let advance = Change { take_advance: true, ..nothing };
        for _ in 0..500 {
            assert_eq!(ledger.apply(advance, START), Verdict::Granted { rows: 360 });
        }
        let half = ledger.clone();
        assert!(matches!(ledger.apply(advance, START), Verdict::NoRequests { .. }) && ledger == half);
        ledger.apply(Change { return_requests: 3_000, return_rows: 180_000, ..nothing }, START);
        assert_eq!((ledger.requests.debt.get(), ledger.rows.debt.get()), (0, 0));
    }

    #[test]
    fn a_clock_set_back_neither_refills_nor_strands_a_budget() {
        let (mut ledger, earlier) = (spent(), START - seconds(86_400));
        assert_eq!(ledger.apply(rows(9), earlier), Verdict::NoRows { wait: seconds(10) });
        assert_eq!(ledger.apply(rows(9), earlier + seconds(20)), Verdict::Granted { rows: 2 });
    }

    #[test]
    fn two_clocks_that_disagree_refill_nothing() {
        let mut ledger = spent();
        for now in [START, START - seconds(3)].repeat(20) {
            assert_eq!(ledger.apply(rows(1), now), Verdict::NoRows { wait: seconds(10) });
        }
    }

    #[test]
    fn what_was_used_counts_against_a_changed_limit() {
        let under = |rows_per_hour| spent().apply(Change { rows_per_hour, ..rows(u32::MAX) }, START);
        assert_eq!(under(1000), Verdict::Granted { rows: 640 });
        assert_eq!(under(u32::MAX), Verdict::Granted { rows: u32::MAX - 360 });
        assert_eq!(under(60), Verdict::NoRows { wait: seconds(60) });
    }

    #[test]
    fn any_damage_to_the_bytes_is_noticed() {
        let bytes = spent().encode();
        assert_eq!(Ledger::decode(&bytes), Some(spent()));
        for position in 0..bytes.len() {
            let mut damaged = bytes;
            damaged[position] ^= 0x80;
            assert_eq!(Ledger::decode(&damaged), None);
            assert_eq!(Ledger::decode(&bytes[..position]), None);
        }
    }
}
