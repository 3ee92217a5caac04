//! The guard, against the real engines.

mod allowlists;
mod cases;
mod leaks;
mod outer_joins;
mod printing;
mod properties;
mod sizes;
mod world;
