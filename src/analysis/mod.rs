//! What can be said of an approved query without running it. It does no I/O, and uses only what the grant shows.

mod advice;
mod explanation;
mod finding;
mod integers;
mod joins;
mod keys;
mod lineage;
mod nulls;
pub mod plan;
mod repeats;
mod shape;
mod subject;
mod warnings;
mod wording;

pub use explanation::Explanation;
pub use finding::Finding;
pub use warnings::warnings;
