//! How much a principal may ask for, and how often.

mod advance;
mod ledger;
mod limiter;
mod shared;
mod store;

use std::time::Duration;

pub use limiter::{Limiter, Permit, Ticket, out_of_turn};
pub use shared::SharedUrl;

/// The limits of one role.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Limits {
    pub max_rows: u64,
    /// The whole text of a reply.
    pub max_bytes: usize,
    pub max_value_bytes: usize,
    /// Waiting for a turn and for a connection included.
    pub timeout: Duration,
    pub requests_per_minute: u32,
    pub rows_per_hour: u32,
    pub max_concurrent: usize,
    pub max_scan_rows: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_rows: 200,
            max_bytes: 65_536,
            max_value_bytes: 8_192,
            timeout: Duration::from_secs(10),
            requests_per_minute: 120,
            rows_per_hour: 100_000,
            max_concurrent: 4,
            max_scan_rows: None,
        }
    }
}
