//! A role with several databases.

use std::net::TcpListener;

use serde_json::json;

use crate::support::{Database, Deployment, Dialect, Reply, shop};

fn deployment(shop: &Database, other_url: &str) -> Deployment {
    let other = format!("[databases.other]\nurl = '{other_url}'\ntimeout = '1s'\n[roles.tester.databases.other]");
    Deployment::on(shop, &format!("allow = ['*']\n{other}\nallow = ['*']"))
}

#[test]
fn each_call_names_its_database() {
    let (shop, other) = (shop(Dialect::Sqlite), Database::with(Dialect::Sqlite, "CREATE TABLE notes (id integer)"));
    let deployment = deployment(&shop, &other.url());
    let mut client = deployment.serve(&[]);
    let databases = json!([{"name": "other", "dialect": "sqlite"}, {"name": "shop", "dialect": "sqlite"}]);
    assert_eq!(client.call("list_tables", json!({})).body["databases"], databases);
    for (tool, arguments) in [
        ("list_tables", json!({"database": "other"})),
        ("describe_table", json!({"database": "other", "table_name": "notes"})),
        ("run_query", json!({"database": "other", "sql": "SELECT * FROM notes"})),
    ] {
        assert_eq!(client.call(tool, arguments).body["database"], "other");
    }
    let unnamed = client.query("SELECT 1");
    assert!(unnamed.code() == Some("invalid_arguments") && unnamed.text.contains("other, shop"), "{unnamed:?}");

    let mut narrowed = deployment.serve(&["--database", "other"]);
    assert_eq!(narrowed.query("SELECT * FROM notes").rows(), &json!([]));
    let outside = narrowed.call("run_query", json!({"database": "shop", "sql": "SELECT 1"}));
    assert_eq!(outside.code(), Some("invalid_arguments"));
}

#[test]
fn one_that_stays_silent_leaves_the_other_serving() {
    let (shop, silent) = (shop(Dialect::Sqlite), TcpListener::bind("127.0.0.1:0").unwrap());
    let deployment = deployment(&shop, &format!("postgres://nobody@{}/none", silent.local_addr().unwrap()));
    let mut client = deployment.serve(&[]);
    let hung = client.send("tools/call", json!({"name": "list_tables", "arguments": {"database": "other"}}));
    assert_eq!(client.call("run_query", json!({"database": "shop", "sql": "SELECT 1"})).rows(), &json!([[1]]));
    assert_eq!(Reply::of(&client.receive(hung)).code(), Some("unavailable"));
}
