//! Guarded, audited read access to SQL databases for AI assistants.
//!
//! Every call takes one road, which [`gateway`] puts in order: audit, rate limit, [`guard`], [`engine`], [`reply`],
//! audit. `docs/architecture.md` gives the reasons.

pub mod audit;

pub mod catalog;

pub mod cli;

pub mod dialect;

pub mod engine;

pub mod gateway;

pub mod grant;

pub mod guard;

pub mod limits;

pub mod mask;

pub mod mcp;

pub mod policy;

pub mod refusal;

pub mod reply;

mod shared_file;

pub mod suggest;
