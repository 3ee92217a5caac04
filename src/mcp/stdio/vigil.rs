//! Polls for a moment in place of sleeping, where the next event is likely to come that soon.
//!
//! Waking a processor that has gone idle takes 30 to 50 µs in a virtual machine, and a call would pay that twice: for
//! the request, and for the database's answer. A wait is polled only if the last one of its kind was short, so a
//! remote database and a client that thinks between calls cost no processor time.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

const SHORT_WAIT: Duration = Duration::from_millis(1);

pub struct Vigil {
    waits: Mutex<Waits>,
    begun: Notify,
}

struct Waits {
    calls: usize,
    since: Instant,
    /// Of the waits since the number of calls changed. A long result comes with many short ones.
    longest: Duration,
    /// The length of the last wait for the client, and of the last call's longest for the database.
    last: [Duration; 2],
    /// Then calls in parallel keep those busy, and to give way only draws their work to this one.
    has_other_processors: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Manner {
    Sleep,
    Poll,
    /// The wait is twice as long as the last, so the other side may need this very processor.
    PollAndGiveWay,
}

/// A call in progress.
struct Attended<'a>(&'a Vigil);

impl Vigil {
    /// Polls from a task of the current runtime, which must have one thread.
    pub fn start() -> Arc<Self> {
        let waits = Waits::new(Instant::now(), std::thread::available_parallelism().is_ok_and(|count| count.get() > 1));
        let vigil = Arc::new(Self { waits: Mutex::new(waits), begun: Notify::new() });
        tokio::spawn(Arc::clone(&vigil).keep());
        vigil
    }

    pub async fn attend<T>(&self, call: impl Future<Output = T>) -> T {
        self.change(|waits, now| waits.begin(waits.calls + 1, now));
        let (_attended, mut call) = (Attended(self), pin!(call));
        poll_fn(|context| {
            self.waits.lock().end(Instant::now());
            let step = call.as_mut().poll(context);
            self.change(|waits, now| waits.since = now);
            step
        })
        .await
    }

    fn change(&self, change: impl FnOnce(&mut Waits, Instant)) {
        let (mut waits, now) = (self.waits.lock(), Instant::now());
        change(&mut waits, now);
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
    fn new(now: Instant, has_other_processors: bool) -> Self {
        Self { calls: 0, since: now, longest: Duration::ZERO, last: [SHORT_WAIT; 2], has_other_processors }
    }

    fn end(&mut self, now: Instant) {
        self.longest = self.longest.max(now - self.since);
    }

    fn begin(&mut self, calls: usize, now: Instant) {
        self.end(now);
        self.last[self.calls.min(1)] = self.longest;
        (self.calls, self.since, self.longest) = (calls, now, Duration::ZERO);
    }

    fn manner(&self, now: Instant) -> Manner {
        let (waited, last) = (now - self.since, self.last[self.calls.min(1)]);
        if last.max(waited) >= SHORT_WAIT {
            Manner::Sleep
        } else if waited <= 2 * last || (self.calls > 1 && self.has_other_processors) {
            Manner::Poll
        } else {
            Manner::PollAndGiveWay
        }
    }
}

impl Drop for Attended<'_> {
    fn drop(&mut self) {
        self.0.change(|waits, now| waits.begin(waits.calls - 1, now));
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
        let mut waits = Waits::new(Instant::now(), true);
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
    fn calls_in_parallel_give_way_only_on_a_single_processor() {
        let (_, mut waits) = manners([(BRIEF, 1), (BRIEF, 2)]);
        assert_eq!(waits.manner(waits.since + 3 * BRIEF), Poll);
        waits.has_other_processors = false;
        assert_eq!(waits.manner(waits.since + 3 * BRIEF), PollAndGiveWay);
    }

    #[test]
    fn gives_way_and_then_sleeps_as_a_wait_goes_on() {
        let (_, waits) = manners([(BRIEF, 1), (BRIEF, 0)]);
        let later = [2 * BRIEF, 3 * BRIEF, SHORT_WAIT].map(|waited| waits.manner(waits.since + waited));
        assert_eq!(later, [Poll, PollAndGiveWay, Sleep]);
    }

    #[test]
    fn a_long_call_counts_by_its_longest_wait() {
        for (longest, expected) in [(BRIEF, Poll), (LONG, Sleep)] {
            let (_, mut waits) = manners([(BRIEF, 1)]);
            for wait in [BRIEF, longest, BRIEF] {
                waits.end(waits.since + wait);
                waits.since += wait + LONG;
            }
            [0, 1].into_iter().for_each(|calls| waits.begin(calls, waits.since));
            assert_eq!(waits.manner(waits.since), expected);
        }
    }

    #[test]
    fn calls_in_parallel_are_polled_while_their_answers_come_quickly() {
        let steps = [(BRIEF, 1), (BRIEF, 2), (BRIEF, 3), (LONG, 2), (BRIEF, 1)];
        assert_eq!(manners(steps).0, [Sleep, Poll, Poll, Sleep, Poll]);
    }
}
