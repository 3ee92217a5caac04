//! The guard, against the real engines.

mod allowlists;
mod cases;
mod printing;
