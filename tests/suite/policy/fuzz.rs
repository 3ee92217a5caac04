//! `sqlward policy fuzz`

use serde_json::{Value, json};

use super::examples;
use crate::support::{Database, Deployment, Dialect, Output, on_engines, server_url, shop};

fn fuzz(deployment: &Deployment, dialect: Dialect, more: &[&str]) -> Output {
    let server = (dialect != Dialect::Sqlite).then(|| server_url(dialect));
    let scratch: Vec<_> = server.iter().flat_map(|url| ["--scratch", url]).collect();
    deployment.run(&[&["policy", "fuzz", "--seconds", "1", "--seed", "1"], more, &scratch].concat())
}

fn report(database: &Database, rules: &str, status: i32) -> Value {
    fuzz(&Deployment::on(database, rules), database.dialect, &["--format", "json"]).expect_status(status).json()
}

fn leaking_queries(report: &Value) -> Vec<&str> {
    report["leaks"].as_array().unwrap().iter().map(|leak| leak["sql"].as_str().unwrap()).collect()
}

fn each_view_that_goes_around_a_rule_is_named(dialect: Dialect) {
    let shop = shop(dialect);
    shop.execute(
        "CREATE VIEW births AS SELECT id, born FROM users;
         CREATE VIEW keys_held AS SELECT count(*) AS held FROM api_keys;
         CREATE VIEW logins AS SELECT id, password_hash FROM users;
         CREATE VIEW all_logins AS SELECT password_hash AS secret FROM logins;
         CREATE VIEW sales AS SELECT count(*) AS sold FROM orders;
         CREATE VIEW safe_names AS SELECT id, name FROM users;
         CREATE VIEW safe_orders AS SELECT id, tenant_id, amount FROM orders",
    );
    let rules = "allow = ['*', 'all_logins', 'births', 'contacts', 'keys_held', 'sales', 'safe_names', 'safe_orders']
                 deny = ['api_keys']
                 hide = ['users.password_hash']
                 mask = { 'users.email' = 'hash', 'users.born' = 'year' }
                 filter = { orders = 'tenant_id = :tenant', safe_orders = 'tenant_id = :tenant' }";
    let report = report(&shop, rules, 1);
    let mut found = leaking_queries(&report);
    found.sort_unstable();
    let expected = [
        "SELECT born FROM births",
        "SELECT email FROM contacts",
        "SELECT held FROM keys_held",
        "SELECT secret FROM all_logins",
        "SELECT sold FROM sales",
    ];
    assert_eq!(found, expected, "{report:#}");
    assert_eq!(report["notes"], json!([]));
    assert_eq!(shop.value("SELECT count(*) FROM users"), "5", "the policy's own database is left alone");
}

fn the_examples_do_not_leak(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::empty().variable("SHOP_URL", &shop.url()).variable("ARCHIVE_URL", &shop.url());
    for example in examples::files() {
        let report = fuzz(&deployment, dialect, &["--format", "json", "--policy", &example]).expect_status(0).json();
        assert!(report["answered"].as_u64() >= Some(4) && report["refused"].as_u64() >= Some(4), "{example}: {report}");
        assert_eq!(report["notes"], json!([]), "{example}");
    }
}

fn every_kind_of_column_gets_rows(dialect: Dialect) {
    let more = match dialect {
        Dialect::Sqlite => "b blob, u",
        Dialect::Postgres => "b bytea, u uuid, l integer[], n inet, e mood",
        Dialect::MySql | Dialect::MariaDb => "b blob, e enum('a', 'b'), bits bit(3)",
    };
    let types = if dialect == Dialect::Postgres { "CREATE TYPE mood AS ENUM ('a', 'b');" } else { "" };
    let columns = format!("(id integer, f real, t time, ok boolean, j json, {more})");
    let database = Database::with(dialect, &format!("{types} CREATE TABLE x {columns}; CREATE TABLE y {columns}"));
    assert!(report(&database, "allow = ['x']\nonly = { x = ['id', 'f', 'b'] }", 0)["answered"].as_u64() >= Some(1));
}

on_engines!(each_view_that_goes_around_a_rule_is_named, the_examples_do_not_leak, every_kind_of_column_gets_rows);

fn a_partition_is_a_road_to_its_parent(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE events (day integer, secret text) PARTITION BY LIST (day);
         CREATE TABLE monday PARTITION OF events FOR VALUES IN (1)",
    );
    let report = report(&database, "allow = ['events', 'monday']\nhide = ['events.secret']", 1);
    assert_eq!(leaking_queries(&report), ["SELECT secret FROM monday"]);
}

on_engines!(a_partition_is_a_road_to_its_parent: postgres);

fn a_server_needs_a_scratch_server_that_is_not_itself(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, "allow = ['*']");
    assert!(deployment.run(&["policy", "fuzz"]).expect_status(2).stderr.contains("--scratch URL"));
    assert!(
        deployment.run(&["policy", "fuzz", "--scratch", &shop.url()]).expect_status(2).stderr.contains("own database")
    );
}

on_engines!(a_server_needs_a_scratch_server_that_is_not_itself: postgres, mariadb);

#[test]
fn a_leak_is_explained_and_can_be_accepted_with_no_database() {
    let run = |more: &str| {
        let deployment = Deployment::new(&format!(
            "[databases.shop]\nurl = '${{UNSET}}'\n[roles.support.databases.shop]\n\
             allow = ['users', 'contacts']\nhide = ['users.email']\n{more}"
        ));
        fuzz(&deployment, Dialect::Sqlite, &["--schema", &examples::snapshot()])
    };
    let text = run("").expect_status(1).stdout;
    assert!(text.starts_with("LEAK support in shop: SELECT email FROM contacts\n     one twin gives: "), "{text}");
    assert!(text.contains("hint: contacts shows protected data") && text.contains("\n1 leak in "), "{text}");
    run("reviewed = ['contacts.*']").expect_status(0);
    run("mask = { 'contacts.email' = 'null' }").expect_status(0);
}

#[test]
fn what_could_not_be_tried_is_named() {
    let shop = shop(Dialect::Sqlite);
    shop.execute("CREATE VIEW internals AS SELECT name FROM sqlite_schema");
    let notes =
        report(&shop, "allow = ['orders', 'internals']\nfilter = { orders = 'amount < -1' }", 0)["notes"].to_string();
    assert!(
        notes.contains("internals was not tried") && notes.contains("orders was not tried: it passes none"),
        "{notes}"
    );
}
