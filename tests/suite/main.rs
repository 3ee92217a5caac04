//! All integration tests, in one binary so that they link once. Those that need a database server are ignored
//! unless `scripts/test` runs them.

mod analysis;
mod audit;
mod cli;
mod clients;
mod connections;
mod discovery;
mod guard;
mod manual;
mod mcp;
mod policy;
mod support;
