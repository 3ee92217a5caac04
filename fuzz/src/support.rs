//! The part of `tests/suite/support` that needs no sqlward process.

#![allow(dead_code, unused_imports, unused_macros, reason = "the suite uses the rest")]

#[path = "../../tests/suite/support/compare.rs"]
mod compare;
#[path = "../../tests/suite/support/database.rs"]
mod database;

use std::path::Path;
use std::sync::Arc;

pub use compare::difference;
pub use database::{Answer, Database};
use sqlward::catalog::Catalog;
pub use sqlward::dialect::Dialect;
use sqlward::engine::{DatabaseUrl, scratch};
use sqlward::grant::Grant;
use sqlward::guard::{Page, Value, Values};
use sqlward::policy::Policy;
use sqlward::twins::Reader;

pub const MASK_KEY: &str = "a mask key that only the fuzzers use";
pub const PAGE: Page = Page { offset: 0, rows: 200 };

pub struct Reply {
    pub is_error: bool,
    pub body: serde_json::Value,
}

pub fn reader(database: &Database) -> Reader {
    Reader::open(scratch::settings(&DatabaseUrl::Sqlite(database.path()), MASK_KEY)).unwrap()
}

/// What a role's rules give to tenant 1.
pub fn grant(rules: &str, catalog: &Arc<Catalog>) -> Grant {
    let text = format!("masks.key = '{MASK_KEY}'\ndatabases.shop.url = 'unused'\n[roles.a.databases.shop]\n{rules}");
    let policy = Policy::parse(&text, Path::new("sqlward.toml")).unwrap();
    let attributes = Values::from([("tenant".to_owned(), Value::Integer(1))]);
    policy.role(None).unwrap().access(None).unwrap().resolve(catalog, &attributes).unwrap().grant
}
