//! The guard: SQL and a [`Grant`] in, an [`ApprovedQuery`] or a [`Refusal`] out. It does no I/O.
//!
//! Its steps are parse, bind, govern, limit and print. The caller's text never reaches an engine: only what is printed
//! from the bound [`tree`] does.

mod approved;
mod bind;
pub mod dialect;
mod fault;
mod filter;
mod govern;
mod inert;
mod limit;
mod parse;
mod print;
pub mod tree;
mod values;

pub use approved::{ApprovedQuery, ForPlan, Reads};
use bind::Author;
pub use bind::spelt;
use fault::Fault;
pub use fault::position;
pub use filter::RowFilter;
pub use govern::key_reads;
use parse::Screened;
pub use parse::{fingerprint, habit_hint, names_in, quoted_names_in};
pub use print::{Key, Template};
use tree::Bound;
pub use values::{Value, Values, is_moment, is_uuid};

use crate::grant::Grant;
use crate::refusal::Refusal;

/// Which rows of a query's result to fetch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Page {
    pub offset: u64,
    /// The query is limited to one row more, which tells whether rows were left out.
    pub rows: u64,
}

/// The only way to an [`ApprovedQuery`].
pub fn approve(sql: &str, grant: &Grant, page: Page) -> Result<ApprovedQuery, Refusal> {
    approve_with(sql, &Values::new(), grant, page)
}

/// As [`approve`], for a saved query with `:name` parameters.
pub fn approve_with(sql: &str, parameters: &Values, grant: &Grant, page: Page) -> Result<ApprovedQuery, Refusal> {
    after_binding(sql, grant, Author::Caller, |mut bound, fingerprint| {
        values::fill(&mut bound, grant.catalog(), parameters, values::Fit::AsGiven)?;
        let is_ordered = !bound.query.order_by.is_empty();
        let governance = govern::apply(&mut bound, grant);
        limit::apply(&mut bound, page, grant.dialect());
        ApprovedQuery::new(bound, grant, governance, fingerprint, is_ordered)
    })
}

/// What a view's definition reads. `everything` is a [`Grant::everything`] with the role's `functions`.
pub fn reads_of_query(sql: &str, everything: &Grant) -> Result<Reads, Refusal> {
    after_binding(sql, everything, Author::Schema, |bound, _| Ok(Reads::of_view(&bound, sql, everything.catalog())))
}

fn after_binding<T>(
    sql: &str,
    grant: &Grant,
    author: Author,
    finish: impl FnOnce(Bound, String) -> Result<T, Fault>,
) -> Result<T, Refusal> {
    let outcome = Screened::query(sql, grant.dialect()).and_then(|mut screened| {
        let (depth, fingerprint) = (screened.depth, std::mem::take(&mut screened.fingerprint));
        with_stack(depth, || finish(bind::bind(screened.parse_query()?, depth, sql, grant, author)?, fingerprint))
    });
    outcome.map_err(|fault| parse::with_hint(fault, sql, grant.dialect()).into_refusal(sql))
}

/// Runs `work` with enough stack to recurse over a tree of this depth. Ordinary queries need no new stack.
fn with_stack<T>(depth: usize, work: impl FnOnce() -> T) -> T {
    // One level of parentheses passes through a dozen of sqlparser's frames, which are large when not optimised.
    const BYTES_PER_LEVEL: usize = if cfg!(debug_assertions) { 96 * 1024 } else { 24 * 1024 };
    let needed = (depth + 8) * BYTES_PER_LEVEL;
    stacker::maybe_grow(needed, 2 * needed, work)
}
