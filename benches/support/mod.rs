//! What the benchmarks share. Scratch databases and deployments are the test suite's.

#![allow(dead_code, unused_imports, reason = "a toolbox, of which each benchmark uses a part")]

mod caller;
mod picks;
pub mod schema;
pub mod store;
#[path = "../../tests/suite/support/mod.rs"]
mod suite;
mod timing;

pub use caller::{Caller, tool_call};
pub use picks::{Picks, arguments};
pub use suite::*;
pub use timing::{Times, microseconds, timed};
