//! Finding one's way in a schema: search, join paths and the SQL of a profile. It does no I/O.
//!
//! All of it is worked out from a [`Grant`](crate::grant::Grant) alone, so what a role may not see cannot even change
//! the order of an answer.

pub mod joins;
pub mod keys;
pub mod partitions;
pub mod profile;
pub mod search;
