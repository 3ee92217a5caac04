//! Guarded, audited read access to SQL databases for AI assistants.
//!
//! Every call takes one road, which [`gateway`] puts in order: audit, rate limit, [`guard`], [`engine`], [`reply`],
//! audit. `docs/architecture.md` gives the reasons.

pub mod analysis;
pub mod audit;
pub mod catalog;
pub mod cli;
pub mod dialect;
pub mod discovery;
pub mod engine;
pub mod gateway;
pub mod generate;
pub mod grant;
pub mod guard;
pub mod limits;
pub mod mask;
pub mod mcp;
pub mod policy;
pub mod printable;
pub mod refusal;
pub mod reply;
mod shared_file;
pub mod suggest;
pub mod twins;
mod underlying;

// Lets unit tests share the integration tests' scratch databases, which name the crate as outsiders do.
#[cfg(test)]
extern crate self as sqlward;

#[cfg(test)]
#[path = "../tests/suite/support/database.rs"]
#[allow(dead_code, unused_imports, unused_macros, reason = "unit tests use a part of it")]
mod scratch;
