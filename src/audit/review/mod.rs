//! Answers a reviewer's questions from a log, in one pass and in bounded memory.

mod alerts;
mod call;
mod calls;
mod filter;
mod queries;
mod replay;
mod summary;
mod unused;

pub use alerts::{Alert, Kind};
pub use call::{Call, UNFINISHED};
pub use calls::Calls;
pub use filter::{Filter, parse_end_time, parse_time};
pub use queries::Shape;
pub use replay::{Changed, Changes, Replay, replay};
pub use summary::{Summary, TableReads, Totals, summarize};
pub use unused::{UnusedGrant, unused_grant};

/// `12,345`
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `85 µs`, `1.2 ms`, `3.4 s`
pub fn duration(microseconds: u64) -> String {
    match microseconds {
        0..1_000 => format!("{microseconds} µs"),
        1_000..1_000_000 => format!("{:.1} ms", microseconds as f64 / 1e3),
        _ => format!("{:.1} s", microseconds as f64 / 1e6),
    }
}
