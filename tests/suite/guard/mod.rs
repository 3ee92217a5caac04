//! The guard, against the real engines.

mod allowlists;
mod cases;
mod leaks;
mod printing;
mod sizes;
