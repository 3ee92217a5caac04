//! `sqlward init`, and the commands that a newcomer runs next.

use serde_json::json;

use crate::support::{Database, Deployment, Dialect, on_engines, server_url, shop};

on_engines!(init_writes_a_policy_that_protects_and_passes_its_own_checks);
fn init_writes_a_policy_that_protects_and_passes_its_own_checks(dialect: Dialect) {
    let shop = shop(dialect);
    let odd = "CREATE TABLE \"Odd.Table\" (\"select\" int, \"API Key\" varchar(9), \"home.phone\" bigint);
         CREATE TABLE lists (email varchar(40) PRIMARY KEY);
         CREATE TABLE posts (sender varchar(40), FOREIGN KEY (sender) REFERENCES lists (email));";
    shop.execute(&if dialect.is_mysql_family() { odd.replace('"', "`") } else { odd.to_owned() });
    let deployment = Deployment::empty().variable("SQLWARD_URL", &shop.url());
    deployment.run(&["init", &shop.url()]).expect_status(0);
    let written = deployment.read("sqlward.toml");
    assert!(written.contains("\"${SQLWARD_URL}\"") && !written.contains(&shop.name), "{written}");
    assert!(written.contains("\nmax_scan_rows = "), "{written}");
    assert!(written.contains("\"posts.sender\" = \"email\""), "{written}");

    assert_eq!(deployment.run(&["policy", "test", "--format", "json"]).expect_status(0).json()["passed"], 8);
    deployment.run(&["policy", "lint"]).expect_status(0);
    let reply = deployment.run(&["query", "--format", "json", "SELECT * FROM users WHERE id = 1"]).json();
    assert_eq!(reply["rows"], json!([[1, "Ada Okafor", "***@example.com", "***0101", 1985, "NG", null]]));

    deployment.write("sqlward.toml", "mine");
    deployment.run(&["init"]).expect_status(2);
    assert_eq!(deployment.read("sqlward.toml"), "mine");
}

#[test]
fn init_copes_with_an_empty_database_and_writes_nothing_for_a_missing_one() {
    let deployment = Deployment::empty();
    deployment.run(&["init", "absent.db"]).expect_status(1);
    assert!(!deployment.path("sqlward.toml").exists());
    let empty = Database::with(Dialect::Sqlite, "CREATE TABLE t (n); DROP TABLE t");
    let deployment = deployment.variable("SQLWARD_URL", &empty.url());
    assert!(deployment.run(&["init"]).expect_status(0).stdout.contains("no table was found"));
    deployment.run(&["policy", "test"]).expect_status(0);
}

#[test]
fn any_name_can_stand_in_the_policy() {
    let database = Database::with(
        Dialect::Sqlite,
        "CREATE TABLE \"${t}\" (id, \"e\nmail\", \"${HOME} email\", \"it's\r\n\\ token\");
         INSERT INTO \"${t}\" VALUES (1, 'a@b.c', 'd@e.f', 'secret')",
    );
    let deployment = Deployment::empty();
    deployment.run(&["init", "--url", &database.url()]).expect_status(0);
    deployment.run(&["policy", "test"]).expect_status(0);
    let reply = deployment.run(&["query", "--format", "json", "SELECT * FROM \"${t}\""]).json();
    assert_eq!(reply["rows"], json!([[1, "***@b.c", "***@e.f"]]));
}

#[test]
fn a_url_with_no_secret_needs_no_variable_from_any_folder() {
    let (shop, deployment) = (shop(Dialect::Sqlite), Deployment::empty());
    deployment.write("data/${shop}.db", std::fs::read(shop.path()).unwrap());
    for file in ["sqlward.toml", "data/other.toml"] {
        deployment.run(&["init", "data/${shop}.db", "--out", file]).expect_status(0);
        deployment.run(&["query", "--policy", file, "SELECT id FROM users"]).expect_status(0);
    }
}

on_engines!(a_password_stays_out_of_the_policy: postgres);
fn a_password_stays_out_of_the_policy(dialect: Dialect) {
    let (shop, deployment) = (shop(dialect), Deployment::empty());
    let said = deployment.run(&["init", &shop.url().replace('@', ":hunter2@")]).expect_status(0).stdout;
    assert!(said.contains("with SQLWARD_URL set") && !deployment.read("sqlward.toml").contains("hunter2"), "{said}");
}

on_engines!(a_url_without_a_database_is_named: mysql, mariadb);
fn a_url_without_a_database_is_named(dialect: Dialect) {
    let (url, deployment) = (server_url(dialect), Deployment::empty());
    assert!(deployment.run(&["init", &url]).expect_status(2).stderr.contains("/DATABASE"));
    assert!(deployment.run(&["query", "--url", &url, "SELECT 1"]).expect_status(0).stderr.contains("/DATABASE"));
}

#[test]
fn the_audit_commands_read_the_log_that_queries_write() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::empty().variable("SQLWARD_URL", &shop.url());
    deployment.run(&["init"]).expect_status(0);
    deployment.run(&["query", "SELECT id FROM users"]).expect_status(0);
    assert!(deployment.run(&["audit", "log"]).expect_status(0).stdout.contains("SELECT id FROM users"));
    assert!(deployment.run(&["audit", "verify"]).expect_status(0).stdout.contains("2 records"));
}
