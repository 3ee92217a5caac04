//! The guard, against the real engines.

mod allowlists;
