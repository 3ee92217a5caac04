//! `run_query` along the whole road.

use serde_json::json;

use super::{EVERYTHING, records};
use crate::support::{Deployment, Dialect, Reply, on_engines, shop};

fn pages_lead_through_the_whole_result(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, "allow = ['*']\n[roles.tester.limits]\nmax_rows = 3");
    let mut client = deployment.serve(&[]);
    let (mut offset, mut pages) = (json!(0), Vec::new());
    while !offset.is_null() {
        let arguments = json!({"sql": "SELECT id FROM orders ORDER BY id", "max_rows": 99, "offset": offset});
        let page = client.call("run_query", arguments);
        offset = page.body["next_offset"].clone();
        assert_eq!(page.body["truncated"], !offset.is_null());
        pages.push(page.rows().clone());
    }
    assert_eq!(json!(pages), json!([[[1], [2], [3]], [[4], [5], [6]], [[7]]]));
    assert_eq!(client.query("SELECT id FROM orders LIMIT 3").body["truncated"], false);
    assert!(client.query("SELECT id FROM orders").body["note"].as_str().unwrap().contains("ORDER BY"));
}

fn a_schema_change_is_seen_at_once(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = deployment.serve(&[]);
    client.query("SELECT 1").rows();
    shop.execute("CREATE TABLE fresh (a integer, b integer); INSERT INTO fresh VALUES (1, 2)");
    assert_eq!(client.query("SELECT * FROM fresh").rows(), &json!([[1, 2]]));
    shop.execute("ALTER TABLE fresh ADD COLUMN c integer");
    assert_eq!(client.query("SELECT c FROM fresh").rows(), &json!([[null]]));
    shop.execute("ALTER TABLE fresh DROP COLUMN b");
    assert_eq!(client.query("SELECT * FROM fresh").body["columns"], json!(["a", "c"]));
    shop.execute("DROP TABLE fresh");
    assert_eq!(client.query("SELECT * FROM fresh").code(), Some("unknown_table"));
}

fn a_privileged_account_is_named(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let client = deployment.serve(&[]);
    crate::support::eventually("the warning comes", || client.stderr().contains("policy grants").then_some(()));
}

on_engines!(pages_lead_through_the_whole_result, a_schema_change_is_seen_at_once);
on_engines!(a_privileged_account_is_named: postgres, mysql, mariadb);

#[test]
fn calls_at_once_never_overshoot_the_hourly_rows() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['*']\n[roles.tester.limits]\nrows_per_hour = 17");
    let mut client = deployment.serve(&[]);
    let call = json!({"name": "run_query", "arguments": {"sql": "SELECT id FROM users"}});
    let sent: Vec<_> = (0..10).map(|_| client.send("tools/call", call.clone())).collect();
    let replies: Vec<_> = sent.into_iter().map(|id| Reply::of(&client.receive(id))).collect();
    assert_eq!(replies.iter().filter_map(|reply| reply.body["count"].as_u64()).sum::<u64>(), 17);
    assert_eq!(replies.iter().filter(|reply| reply.code() == Some("rate_limited")).count(), 6);
    assert_eq!(replies.iter().filter(|reply| reply.text.contains("hourly row limit")).count(), 1);
    assert!(!client.call("list_tables", json!({})).is_error);
}

#[test]
fn a_rule_that_matches_nothing_closes_every_tool_until_it_does() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['*']\nhide = ['users.tax_number']");
    let mut client = deployment.serve(&[]);
    for reply in [client.query("SELECT 1"), client.call("list_tables", json!({}))] {
        assert!(reply.code() == Some("policy_error") && !reply.text.contains("tax_number"), "{reply:?}");
    }
    assert_eq!(client.stderr().matches("tax_number").count(), 1, "{}", client.stderr());
    shop.execute("ALTER TABLE users ADD COLUMN tax_number text");
    assert_eq!(client.query("SELECT tax_number FROM users").code(), Some("unknown_column"));
}

#[test]
fn both_records_of_a_call_say_what_happened() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['users']").variable("USER", "ada");
    let mut client = deployment.serve(&[]);
    let answered = client.query("SELECT name FROM users");
    client.query("SELECT * FROM api_keys");
    client.call("describe_table", json!({"table_name": "nothing"}));

    let (requests, outcomes) = (records(&deployment, "request"), records(&deployment, "outcome"));
    let fields = ["principal", "role", "client", "database", "sql"].map(|field| &requests[0][field]);
    assert_eq!(fields, ["local:ada", "tester", "suite", "shop", "SELECT name FROM users"]);
    assert_eq!((&outcomes[0]["columns"], &outcomes[0]["rows"]), (&json!(["users.name"]), &json!(5)));
    assert_eq!(outcomes[0]["bytes"], answered.text.len());
    assert_eq!([&outcomes[1]["reason"], &outcomes[2]["reason"]], ["denied", "missing"]);
    assert!(outcomes[1]["fingerprint"].is_string());
}

#[test]
#[cfg(target_os = "linux")]
fn large_values_on_several_threads_do_not_add_up() {
    let shop = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&shop, "allow = ['*']\n[roles.tester.limits]\nrequests_per_minute = 1000");
    let mut client = deployment.serve(&[]);
    assert_eq!(client.query("SELECT 1").rows(), &json!([[1]]));
    let peak = |client: &crate::support::Client| crate::support::memory_mib(&client.process, "VmHWM:");
    let before = peak(&client);
    for bytes in [4_000_000, 15_000_000, 7_000_000].repeat(5) {
        let value = format!("zeroblob({bytes}) || id");
        let call =
            json!({"name": "run_query", "arguments": {"sql": format!("SELECT {value}, {value}, {value} FROM users")}});
        for id in [(); 4].map(|()| client.send("tools/call", call.clone())) {
            client.receive(id);
        }
    }
    // An optimised build starts at under 20 MiB.
    assert!(peak(&client) - before < 180.0, "from {before} to {} MiB", peak(&client));
}
