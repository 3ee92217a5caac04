//! `[queries.NAME]` as tools.

use serde_json::json;

use crate::support::{Deployment, Dialect, on_engines, shop};

fn saved(name: &str, sql: &str, parameters: &str) -> String {
    format!(
        "[queries.{name}]\nroles = ['tester']\ndescription = 'Finds'\nsql = '''{sql}'''\nparameters = {{ {parameters} }}\n"
    )
}

fn a_saved_query_takes_typed_values_under_the_roles_rules(dialect: Dialect) {
    let shop = shop(dialect);
    let query = saved(
        "find",
        "SELECT o.id, u.email FROM orders o JOIN users u ON u.id = o.user_id \
         WHERE status = :status AND amount > :least AND created_at >= :since AND u.id <> :not_of AND :on ORDER BY o.id",
        "status = 'text', least = 'number', since = 'date', not_of = 'integer', on = 'boolean'",
    );
    let rules = "allow = ['*']\nmask = { 'users.email' = 'email' }\nfilter.orders = 'tenant_id = 1'";
    let deployment = Deployment::on(&shop, &format!("{rules}\n[roles.tester.limits]\nmax_rows = 1\n{query}"));
    let mut client = deployment.serve(&[]);
    let mut find = |name: &str, value| {
        let mut arguments = json!({ "status": "paid", "least": 1.5, "since": "2025-01-01", "not_of": "9", "on": true });
        arguments[name] = value;
        client.call("find", arguments)
    };
    let first = find("offset", json!(null));
    assert_eq!((first.rows(), &first.body["next_offset"]), (&json!([[1, "***@example.com"]]), &json!(1)));
    let last = find("offset", json!(1));
    assert_eq!((last.rows(), &last.body["truncated"]), (&json!([[3, "***@example.org"]]), &json!(false)));
    assert_eq!(find("since", json!("2025-02-01")).rows()[0][0], 3);
    for text in ["x' OR '1'='1", "\\", ":least"] {
        assert_eq!(find("status", json!(text)).rows(), &json!([]));
    }
    for (name, wrong) in [("not_of", json!("1 OR 1")), ("since", json!("soon")), ("status", json!(null))] {
        assert_eq!(find(name, wrong).code(), Some("invalid_arguments"), "{name}");
    }
}

on_engines!(a_saved_query_takes_typed_values_under_the_roles_rules);

#[test]
fn only_its_roles_get_the_tool_and_it_keeps_to_its_database() {
    let (shop, other) = (shop(Dialect::Sqlite), shop(Dialect::Sqlite));
    other.execute("UPDATE products SET name = 'Elsewhere'");
    let deployment = Deployment::on(
        &shop,
        &format!(
            "allow = ['*']\n[databases.other]\nurl = '{}'\n[roles.tester.databases.other]\nallow = ['*']\n\
             [roles.guest.databases.shop]\nallow = ['*']\n{}database = 'other'",
            other.url(),
            saved("product", "SELECT name FROM products WHERE id = :id", "id = 'integer'")
        ),
    );
    let reply = deployment.serve(&["--role", "tester"]).call("product", json!({ "id": 1, "database": "shop" }));
    assert_eq!((reply.rows(), &reply.body["database"]), (&json!([["Elsewhere"]]), &json!("other")));
    let offered = deployment.serve(&["--role", "guest"]).request("tools/list", json!({})).to_string();
    assert!(offered.contains("run_query") && !offered.contains("\"product\""), "{offered}");
}

#[test]
fn a_faulty_saved_query_stops_the_start() {
    let shop = shop(Dialect::Sqlite);
    for (query, said) in [
        (saved("wipe", "DELETE FROM users", ""), "wipe is refused"),
        (saved("two", "SELECT 1; SELECT 2", ""), "two is refused"),
        (saved("keys", "SELECT token FROM api_keys", ""), "keys is refused for role tester"),
        (saved("loose", "SELECT :id", ""), "id"),
        (saved("idle", "SELECT 1", "id = 'integer'"), "no :id in its SQL"),
        (saved("typed", "SELECT :id", "id = 'int'"), "Use integer, number, text, boolean or date."),
        (saved("run_query", "SELECT 1", ""), "built-in tool"),
        (saved("fine", "SELECT 1", "").replace("tester", "testers"), "Did you mean tester?"),
    ] {
        let deployment = Deployment::on(&shop, &format!("allow = ['users']\n{query}"));
        let output = deployment.run(&["serve", "--policy", "sqlward.toml"]).expect_status(2);
        assert!(output.stderr.contains(said) && output.stderr.contains("sqlward.toml:"), "{}", output.stderr);
    }
}
