//! Connections between two calls, which close when they have lain unused for a minute.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::time::sleep_until;

const IDLE_LIFETIME: Duration = Duration::from_secs(60);

pub struct Shelf<Connection>(Arc<Mutex<Idle<Connection>>>);

struct Idle<Connection> {
    /// The longest idle first, each with the time at which it closes.
    connections: Vec<(Connection, Instant)>,
    has_reaper: bool,
}

impl<Connection: Send + 'static> Shelf<Connection> {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Idle { connections: Vec::new(), has_reaper: false })))
    }

    /// The one that was used last.
    pub fn take(&self) -> Option<Connection> {
        self.0.lock().connections.pop().map(|(connection, _)| connection)
    }

    pub fn keep(&self, connection: Connection) {
        let mut idle = self.0.lock();
        idle.connections.push((connection, Instant::now() + IDLE_LIFETIME));
        if !std::mem::replace(&mut idle.has_reaper, true) {
            tokio::spawn(reap(Arc::downgrade(&self.0)));
        }
    }

    pub fn clear(&self) {
        self.0.lock().connections.clear();
    }
}

/// Closes connections as their time comes, and ends with the last of them or with the pool.
async fn reap<Connection>(idle: Weak<Mutex<Idle<Connection>>>) {
    while let Some(next) = idle.upgrade().and_then(|idle| idle.lock().close_expired(Instant::now())) {
        sleep_until(next.into()).await;
    }
}

impl<Connection> Idle<Connection> {
    /// Returns when the next one expires.
    fn close_expired(&mut self, now: Instant) -> Option<Instant> {
        self.connections.retain(|(_, expiry)| *expiry > now);
        self.has_reaper = !self.connections.is_empty();
        self.connections.first().map(|(_, expiry)| *expiry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_connections_close_as_their_time_comes() {
        let start = Instant::now();
        let [soon, later] = [start + IDLE_LIFETIME / 2, start + IDLE_LIFETIME];
        let mut idle = Idle { connections: vec![("old", soon), ("new", later)], has_reaper: true };
        assert_eq!(idle.close_expired(start), Some(soon));
        assert_eq!((idle.close_expired(soon), idle.connections.len()), (Some(later), 1));
        assert_eq!((idle.close_expired(later), idle.has_reaper), (None, false));
    }
}
