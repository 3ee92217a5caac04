//! What the tests share: scratch databases, deployments of the real binary, and an MCP client.

#![allow(dead_code, unused_imports, reason = "a toolbox, of which each platform's tests use a part")]

mod account;
pub mod certificates;
mod client;
mod compare;
mod database;
mod deployment;
mod seeds;
mod service;
mod shop;

pub use account::Account;
pub use client::{Client, Reply, eventually, memory_mib};
pub use compare::difference;
pub(crate) use database::on_engines;
pub use database::{Answer, Connection, Database, server_url, variable};
pub use deployment::{Deployment, MASK_KEY, Output};
pub use seeds::{assert_no_faults, rounds};
pub use service::{HttpConnection, Response, Service, message, principal, query_message};
pub use shop::shop;
pub use sqlward::dialect::Dialect;

fn the_shop_is_the_same_everywhere(dialect: Dialect) {
    let shop = shop(dialect);
    let answer = shop.answer("SELECT name, born AS birthday FROM users WHERE id = 4");
    assert_eq!(answer.labels, ["name", "birthday"]);
    assert_eq!(answer.rows, [[Some("大輔".to_owned()), None]]);
    assert_eq!(shop.value("SELECT count(*) FROM contacts"), "5");
}

fn a_script_fails_with_any_of_its_statements(dialect: Dialect) {
    let database = Database::new(dialect);
    for script in ["DELETE FROM absent", "CREATE TABLE a (n int); DELETE FROM absent; CREATE TABLE b (n int)"] {
        assert!(database.try_execute(script).unwrap_err().contains("absent"));
        assert_eq!(database.value("SELECT 1"), "1");
    }
}

on_engines!(the_shop_is_the_same_everywhere, a_script_fails_with_any_of_its_statements);
