//! An account with few rights sees less of the schema than the rules speak of, and must get no more data for that.

use serde_json::{Value, json};

use super::row_order::{STAFF, twins};
use crate::support::{Account, Database, Deployment, Dialect, on_engines};

fn rows_do_not_follow_a_column_that_the_account_cannot_read(dialect: Dialect) {
    let twins = twins(dialect, STAFF, "staff (team, salary, id)");
    let with_names: &[&str] = &["SELECT (id, team) ON staff", "REFERENCES ON @.*"];
    let cases = [
        (&with_names[..1], "only.staff = ['id', 'team']"),
        (&with_names[..1], "hide = ['*.salary']"),
        (with_names, "hide = ['staff.salary']"),
    ];
    for (rights, rules) in cases.into_iter().take(if dialect == Dialect::Postgres { 2 } else { 3 }) {
        let [rising, falling] = twins.each_ref().map(|database| {
            let account = Account::with(database, rights);
            let deployment = Deployment::at(&account.url(), &format!("allow = ['*']\n{rules}"));
            let (mut client, sql) = (deployment.serve(&[]), "SELECT id FROM staff WHERE team = 7");
            assert_eq!(client.call("explain_query", json!({"sql": sql})).body["plan"], Value::Null, "{rules}");
            client.query(sql).rows().clone()
        });
        assert_eq!((rising.as_array().unwrap().len(), &rising), (10, &falling), "{rules}");
    }
}
on_engines!(rows_do_not_follow_a_column_that_the_account_cannot_read: postgres, mysql, mariadb);

const USERS: &str = "
    CREATE TABLE users (id integer PRIMARY KEY, ssn varchar(9), tail varchar(4) AS (right(ssn, 4)) STORED);
    INSERT INTO users (id, ssn) VALUES (1, '123456789');
    CREATE VIEW numbers AS SELECT ssn FROM users;";

fn a_rule_closes_second_roads_to_what_the_account_does_not_see(dialect: Dialect) {
    let database = Database::with(dialect, USERS);
    let account = Account::with(&database, &["SELECT (id, tail) ON users", "SELECT ON numbers"]);
    for (rules, user, view) in [
        ("", json!([[1, "6789"]]), None),
        ("hide = ['*.ssn']", json!([[1]]), Some("unknown_table")),
        ("only.users = ['id']", json!([[1]]), Some("unknown_table")),
        ("deny = ['elsewhere.*']", json!([[1, "6789"]]), Some("unknown_table")),
    ] {
        let deployment = Deployment::at(&account.url(), &format!("allow = ['*']\n{rules}"));
        let mut client = deployment.serve(&[]);
        assert_eq!(client.query("SELECT * FROM users").rows(), &user, "{rules}");
        assert_eq!(client.query("SELECT * FROM numbers").code(), view, "{rules}");
    }
}
on_engines!(a_rule_closes_second_roads_to_what_the_account_does_not_see: mysql, mariadb);

fn a_view_that_cannot_be_explained_is_still_answered(dialect: Dialect) {
    let database = Database::with(dialect, USERS);
    let account = Account::with(&database, &["SELECT ON @.*"]);
    let deployment = Deployment::at(&account.url(), "allow = ['numbers']\n[roles.tester.limits]\nmax_scan_rows = 1000");
    let (mut client, sql) = (deployment.serve(&[]), "SELECT * FROM numbers");
    assert_eq!(client.query(sql).rows(), &json!([["123456789"]]));
    assert_eq!(client.call("explain_query", json!({"sql": sql})).code(), None);
    deployment.run(&["check", sql]).expect_status(0);
}
on_engines!(a_view_that_cannot_be_explained_is_still_answered: mysql, mariadb);

fn neither_a_filter_nor_a_view_follows_an_index_that_the_account_does_not_see(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE staff (id int PRIMARY KEY, team int, salary int, note int, KEY (team, salary, note));
         INSERT INTO staff VALUES (1, 7, 300, 0), (2, 7, 100, 0), (3, 7, 200, 0);
         CREATE TABLE orders (id int PRIMARY KEY, clerk int, KEY (clerk)); INSERT INTO orders VALUES (1, 1), (2, 2), (3, 3);
         CREATE VIEW teams AS SELECT id, team FROM staff",
    );
    let rights = ["SELECT (id, team, salary) ON staff", "SELECT ON orders", "SELECT, SHOW VIEW ON teams"];
    let account = Account::with(&database, &rights);
    let rules = "allow = ['*']\nmask.'staff.salary' = 'null'\n\
        filter.orders = 'clerk IN (SELECT id FROM staff WHERE team = 7)'";
    let deployment = Deployment::at(&account.url(), rules);
    let mut client = deployment.serve(&[]);
    assert_eq!(client.query("SELECT id FROM orders").rows(), &json!([[1], [2], [3]]));
    assert_eq!(client.query("SELECT id FROM teams WHERE team = 7").code(), Some("unknown_table"));
}
on_engines!(neither_a_filter_nor_a_view_follows_an_index_that_the_account_does_not_see: mysql, mariadb);
