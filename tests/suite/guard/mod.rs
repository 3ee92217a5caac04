//! The guard, against the real engines.

mod allowlists;
mod cases;
mod fences;
mod leaks;
mod opinions;
mod planners;
mod printing;
mod properties;
mod served;
mod sizes;
mod world;
