//! Reads through a view or a partition count as reads of what lies under it.

use serde_json::json;

use super::{audit, logged, records};
use crate::support::{Database, Deployment, Dialect, on_engines, shop};

on_engines!(a_read_through_views_is_found_under_the_table);
fn a_read_through_views_is_found_under_the_table(dialect: Dialect) {
    let shop = shop(dialect);
    shop.execute("CREATE VIEW mailing AS SELECT email FROM contacts");
    let deployment = Deployment::on(&shop, "allow = ['mailing', 'products']");
    let (through_views, plain) = ("SELECT email FROM mailing", "SELECT id FROM products");
    for sql in [through_views, plain] {
        deployment.run(&["query", sql]).expect_status(0);
    }
    assert_eq!(logged(&deployment, "tables", &[]), json!([["mailing"], ["products"]]));
    for filter in [["--table", "users"], ["--table", "contacts"], ["--column", "users.email"]] {
        assert_eq!(logged(&deployment, "sql", &filter), json!([through_views]), "{filter:?}");
    }
    assert_eq!(logged(&deployment, "sql", &["--column", "users.phone"]), json!([]));
    assert!(records(&deployment)[3].get("underlying_tables").is_none());

    let summary = audit(&deployment, "summary", &["--format", "json"]).json();
    let of_users = summary["reads"].as_array().unwrap().iter().find(|read| read["table"] == "users").unwrap();
    assert_eq!((&of_users["rows"], &of_users["columns"]), (&json!(5), &json!(["email", "name"])));
}

on_engines!(a_read_of_a_partition_is_found_under_its_parent: postgres);
fn a_read_of_a_partition_is_found_under_its_parent(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE events (id int, card text) PARTITION BY RANGE (id); CREATE TABLE early PARTITION OF events DEFAULT",
    );
    let deployment = Deployment::on(&database, "allow = ['*']");
    deployment.run(&["query", "SELECT card FROM early"]).expect_status(0);
    assert_eq!(logged(&deployment, "underlying_columns", &["--table", "events"]), json!([["events.card"]]));
}

#[test]
fn a_view_that_the_guard_cannot_bind_is_judged_by_its_words() {
    let database = Database::with(
        Dialect::Sqlite,
        "CREATE TABLE users (id, email); CREATE VIEW odd AS SELECT email FROM users, sqlite_schema",
    );
    let deployment = Deployment::on(&database, "allow = ['odd']");
    deployment.run(&["query", "SELECT * FROM odd"]).expect_status(0);
    assert_eq!(logged(&deployment, "underlying_columns", &["--table", "users"]), json!([["users.email"]]));
}
