//! A thousandth of a principal's budgets, taken from the store at once, so that calls in quick succession need not
//! each visit it. What is left goes back within a moment.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::ledger::{Change, Verdict};
use super::store::Entry;

const LIFETIME: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub struct Advance(Mutex<State>);

#[derive(Debug, Default)]
enum State {
    #[default]
    Unused,
    /// None is held, and the last call came at this time.
    CalledAt(Instant),
    /// On its way from the store or back, or refused by it.
    Unavailable,
    /// As the change that would give all of it back.
    Held(Change),
}

impl Advance {
    /// Makes `change` out of what is held. False where that takes the store.
    pub fn covers(&self, change: Change) -> bool {
        let State::Held(held) = &mut *self.0.lock() else { return false };
        let requests = held.return_requests.checked_sub(change.count_request.into());
        let rows = held.return_rows.saturating_add(change.return_rows).checked_sub(change.reserve_rows);
        match (requests, rows) {
            (Some(requests), Some(rows)) if held.limits() == change.limits() && rows <= change.advance().1 => {
                (held.return_requests, held.return_rows) = (requests, rows);
                true
            }
            _ => false,
        }
    }

    /// Notes a call. True where it is time to [`Self::hold`] an advance.
    pub fn is_due(&self, change: Change) -> bool {
        let (requests, rows) = change.advance();
        if requests < 2 || rows == 0 || rows < change.reserve_rows {
            return false;
        }
        let (mut state, now) = (self.0.lock(), Instant::now());
        let is_due = match *state {
            State::Unused => false,
            State::CalledAt(last) => now - last < LIFETIME,
            State::Unavailable | State::Held(_) => return false,
        };
        *state = if is_due { State::Unavailable } else { State::CalledAt(now) };
        is_due
    }

    /// Where the store fails, what was taken stays spent, which errs on the safe side.
    pub async fn hold(&self, entry: &Entry, unchanged: Change) {
        if let Ok(Verdict::Granted { .. }) = entry.apply(Change { take_advance: true, ..unchanged }).await {
            let (return_requests, return_rows) = unchanged.advance();
            *self.0.lock() = State::Held(Change { return_requests, return_rows, ..unchanged });
        }
        tokio::time::sleep(LIFETIME).await;
        let state = std::mem::replace(&mut *self.0.lock(), State::Unavailable);
        if let State::Held(rest) = state {
            drop(entry.apply(rest).await);
        }
        *self.0.lock() = State::CalledAt(Instant::now());
    }
}
