//! The tamper-evident record of every call. `docs/audit.md` gives the format.
//!
//! [`Log`] writes a [`Request`] before a call does anything, and its [`Outcome`] before the reply leaves.

mod chain;
mod files;
mod log;
mod prune;
mod reader;
mod record;
pub mod report;
pub mod review;
mod syncer;
mod verify;
mod writer;

use std::fmt;
use std::path::PathBuf;

use serde::Deserialize;

pub use chain::Hash;
pub use log::{Log, Pending};
pub use prune::{Pruned, prune};
pub use reader::{Damage, Observer, size_of};
pub use record::{Outcome, Request};
pub use verify::{Verification, verify};

/// The policy's `[audit]` table.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    /// A folder, which is created if need be.
    pub path: PathBuf,
    /// Makes each record's hash an HMAC.
    pub key: Option<Key>,
    pub sync: SyncMode,
    /// A file that has reached this size is closed, and the next one begun.
    pub max_file_bytes: u64,
    /// Also print each record on standard error, for a log collector.
    pub stderr: bool,
}

impl Settings {
    /// The defaults, in this folder.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), key: None, sync: SyncMode::default(), max_file_bytes: 64 << 20, stderr: false }
    }
}

/// When records are forced to disk. Either way they outlive a killed process; this is about a lost machine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SyncMode {
    /// Within a second, and at exit.
    #[default]
    Second,
    /// Before the call goes on.
    Always,
}

/// The secret of a keyed chain.
#[derive(Clone, PartialEq, Eq)]
pub struct Key(String);

impl From<String> for Key {
    fn from(secret: String) -> Self {
        Self(secret)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Key(…)")
    }
}
