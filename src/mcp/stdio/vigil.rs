//! Polls for a moment in place of sleeping, where the next event is likely to come that soon.
//!
//! Waking a processor that has gone idle takes 30 to 50 µs in a virtual machine, and a call would pay that twice: for
//! the request, and for the database's answer. A wait is polled only if the last one of its kind was short, so a
//! remote database and a client that thinks between calls cost no processor time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

const SHORT_WAIT: Duration = Duration::from_millis(1);
/// For so long after several calls ran at once, the processors have better things to do.
const CROWDED: Duration = Duration::from_millis(10);

pub struct Vigil {
    waits: Mutex<Waits>,
    begun: Notify,
}

struct Waits {
    calls: usize,
    since: Instant,
    /// The length of the last wait for the client, and of the last for the database.
    last: [Duration; 2],
    crowded_until: Instant,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Manner {
    Sleep,
    Poll,
    /// The wait is longer than the last, so the other side may need this very processor.
    PollAndGiveWay,
}

/// A call in progress.
pub struct Attended<'a>(&'a Vigil);

impl Vigil {
    /// Polls from a task of the current runtime, which must have one thread.
    pub fn start() -> Arc<Self> {
        let vigil = Arc::new(Self { waits: Mutex::new(Waits::new(Instant::now())), begun: Notify::new() });
        tokio::spawn(Arc::clone(&vigil).keep());
        vigil
    }

    pub fn attend(&self) -> Attended<'_> {
        self.count(|calls| calls + 1);
        Attended(self)
    }

    fn count(&self, change: impl FnOnce(usize) -> usize) {
        let (mut waits, now) = (self.waits.lock(), Instant::now());
        let calls = change(waits.calls);
        waits.begin(calls, now);
        if waits.manner(now) != Manner::Sleep {
            self.begun.notify_one();
        }
    }

    async fn keep(self: Arc<Self>) {
        loop {
            // The runtime runs all else, and looks for input without blocking.
            tokio::task::yield_now().await;
            let manner = self.waits.lock().manner(Instant::now());
            match manner {
                Manner::Sleep => self.begun.notified().await,
                Manner::Poll => {}
                Manner::PollAndGiveWay => std::thread::yield_now(),
            }
        }
    }
}

impl Waits {
    fn new(now: Instant) -> Self {
        Self { calls: 0, since: now, last: [SHORT_WAIT; 2], crowded_until: now }
    }

    fn begin(&mut self, calls: usize, now: Instant) {
        match self.last.get_mut(self.calls) {
            Some(last) => *last = now - self.since,
            None => self.crowded_until = now + CROWDED,
        }
        (self.calls, self.since) = (calls, now);
    }

    fn manner(&self, now: Instant) -> Manner {
        let waited = now - self.since;
        match self.last.get(self.calls) {
            Some(&last) if last.max(waited) < SHORT_WAIT && now >= self.crowded_until => {
                if waited <= last {
                    Manner::Poll
                } else {
                    Manner::PollAndGiveWay
                }
            }
            _ => Manner::Sleep,
        }
    }
}

impl Drop for Attended<'_> {
    fn drop(&mut self) {
        self.0.count(|calls| calls - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::Manner::{Poll, PollAndGiveWay, Sleep};
    use super::*;

    const BRIEF: Duration = Duration::from_micros(200);
    const LONG: Duration = Duration::from_millis(4);

    /// Each step is a pause, and the number of calls in progress after it.
    fn manners<const STEPS: usize>(steps: [(Duration, usize); STEPS]) -> ([Manner; STEPS], Waits) {
        let mut waits = Waits::new(Instant::now());
        let manners = steps.map(|(pause, calls)| {
            waits.begin(calls, waits.since + pause);
            waits.manner(waits.since)
        });
        (manners, waits)
    }

    #[test]
    fn polls_only_after_a_short_wait_of_the_same_kind() {
        let near_database = [(LONG, 1), (BRIEF, 0), (LONG, 1), (BRIEF, 0)];
        assert_eq!(manners(near_database).0, [Sleep, Sleep, Poll, Sleep]);
        let hasty_client = [(BRIEF, 1), (LONG, 0), (BRIEF, 1), (LONG, 0)];
        assert_eq!(manners(hasty_client).0, [Sleep, Poll, Sleep, Poll]);
    }

    #[test]
    fn gives_way_and_then_sleeps_as_a_wait_goes_on() {
        let (_, waits) = manners([(BRIEF, 1), (BRIEF, 0)]);
        let later = [BRIEF, 2 * BRIEF, SHORT_WAIT].map(|waited| waits.manner(waits.since + waited));
        assert_eq!(later, [Poll, PollAndGiveWay, Sleep]);
    }

    #[test]
    fn sleeps_while_calls_come_several_at_once() {
        let steps = [(BRIEF, 1), (BRIEF, 2), (BRIEF, 1), (BRIEF, 0), (CROWDED, 1)];
        assert_eq!(manners(steps).0, [Sleep, Sleep, Sleep, Sleep, Poll]);
    }
}
