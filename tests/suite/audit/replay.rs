//! `audit replay`, and grants that nobody used: the reviews that need a policy.

use serde_json::{Value, json};

use crate::support::{Deployment, Dialect, shop};

const RULES: &str = "allow = ['users', 'orders']\nfilter = { orders = 'user_id = :user' }";

fn make_calls(deployment: &Deployment) {
    let mut client = deployment.serve(&["--attribute", "user=1"]);
    for sql in ["SELECT email FROM users", "SELECT id FROM orders", "SELECT name FROM products", "DELETE FROM users"] {
        client.query(sql);
    }
    client.call("describe_table", json!({"table_name": "products"}));
    client.close();
}

fn replay(deployment: &Deployment, from: &str, to: &str, flags: &[&str]) -> Value {
    deployment.write("new.toml", deployment.read("sqlward.toml").replace(from, to));
    deployment.run(&[&["audit", "replay", "new.toml", "--format", "json"], flags].concat()).expect_status(0).json()
}

fn counts(changes: &Value) -> Value {
    json!([changes["replayed"], changes["newly_refused_count"], changes["newly_allowed_count"]])
}

#[test]
fn replay_finds_what_a_change_breaks_and_opens() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, RULES);
    make_calls(&deployment);
    assert_eq!(counts(&replay(&deployment, "allow", "allow", &[])), json!([4, 0, 0]));

    let changes = replay(&deployment, "'orders']", "'orders', 'products']\nhide = ['users.email']", &[]);
    assert_eq!(counts(&changes), json!([4, 1, 2]));
    assert_eq!(changes["newly_refused"][0]["sql"], "SELECT email FROM users");
    assert_eq!(changes["newly_refused"][0]["now"]["code"], "unknown_column");
    assert_eq!(changes["newly_allowed"][0]["sql"], "SELECT name FROM products");
    assert_eq!(changes["newly_allowed"][1]["tool"], "describe_table");
    let text = deployment.run(&["audit", "replay", "new.toml"]).expect_status(0).stdout;
    assert!(text.ends_with("4 calls replayed: 1 newly refused, 2 newly allowed. 1 skipped.\n"), "{text}");

    assert_eq!(counts(&replay(&deployment, "tester", "renamed", &[])), json!([4, 2, 0]));
    assert_eq!(counts(&replay(&deployment, "tester", "renamed", &["--role", "renamed"])), json!([4, 0, 0]));
    assert_eq!(counts(&replay(&deployment, ":user", ":customer", &[])), json!([4, 2, 0]));
    assert_eq!(counts(&replay(&deployment, ":user", ":customer", &["--attribute", "customer=1"])), json!([4, 0, 0]));
    assert_eq!(super::logged(&deployment, "seq", &[]).as_array().unwrap().len(), 5, "a replay runs nothing");
}

#[test]
fn replay_follows_principals_and_saved_queries_into_the_new_policy() {
    let database = shop(Dialect::Sqlite);
    let rest = format!(
        "allow = ['*']\n[roles.guest.databases.shop]\nallow = ['products']\n\
         [principals.local]\ntoken_sha256 = '{}'\nrole = 'tester'\n\
         [queries.name_of]\ndatabase = 'shop'\nroles = ['tester']\ndescription = 'A name'\n\
         sql = 'SELECT name FROM users WHERE id = :id'\nparameters = {{ id = 'integer' }}",
        "a".repeat(64)
    );
    let deployment = Deployment::on(&database, &rest);
    let mut client = deployment.serve(&["--role", "tester"]);
    assert_eq!(client.call("name_of", json!({"id": 1})).code(), None);
    assert_eq!(client.query("SELECT name FROM products").code(), None);
    client.close();
    for (from, to, refused) in [
        ("allow", "allow", 0),
        ("role = 'tester'", "role = 'guest'", 1),
        ("principals.local", "principals.other", 2),
        ("queries.name_of", "queries.other", 1),
        ("allow = ['*']", "allow = ['products']", 1),
    ] {
        assert_eq!(counts(&replay(&deployment, from, to, &[])), json!([2, refused, 0]), "{to}");
    }
}

#[test]
fn a_summary_names_the_grants_that_nobody_used() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, &RULES.replace("'users'", "'users', 'api_keys'"));
    make_calls(&deployment);
    let summary = |flags: &[&str]| deployment.run(&[&["audit", "summary", "--format", "json"], flags].concat());
    let unused = summary(&[]).expect_status(0).json()["unused_grants"][0].clone();
    assert_eq!((&unused["role"], &unused["tables"]), (&json!("tester"), &json!(["api_keys"])));
    let columns = unused["columns"].as_array().unwrap();
    assert!(columns.contains(&json!("users.name")) && !columns.contains(&json!("users.email")));
    assert_eq!(summary(&["--table", "users"]).json().get("unused_grants"), None);

    // A reviewer may have the log, but neither its key nor the way to the database.
    let policy = deployment.read("sqlward.toml").replace(&*database.url(), "${UNSET}");
    deployment.write("sqlward.toml", policy.replace("[audit]", "[audit]\nkey = '${UNSET}'"));
    let output = summary(&[]).expect_status(0);
    assert!(output.json()["calls"] == 5 && output.stderr.contains("unused grants are left out"), "{output:#?}");
}

#[test]
fn replay_reads_arguments_as_the_tools_do() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, "allow = ['users', 'orders']");
    let mut client = deployment.serve(&[]);
    for (tool, arguments) in [
        ("find_joins", json!({"tables": "users,orders"})),
        ("find_joins", json!({"tables": r#"["users", "orders"]"#})),
        ("find_joins", json!({"tables": ["users", "products"], "table_name": "users"})),
        ("list_tables", json!({"table_name": "products"})),
        ("describe_table", json!({"table_name": "products", "padding": "x".repeat(20_000)})),
    ] {
        client.call(tool, arguments);
    }
    client.close();
    assert_eq!(counts(&replay(&deployment, "allow", "allow", &[])), json!([4, 0, 0]));
}
