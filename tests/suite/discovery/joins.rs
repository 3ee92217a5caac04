//! `find_joins`. Every `sql` that it gives is run, through the guard and on the engine itself.

use serde_json::{Value, json};

use super::{EVERYTHING, quoted};
use crate::support::{Client, Database, Deployment, Dialect, on_engines, shop};

/// The reply, and the number of rows in its join.
fn joined(client: &mut Client, database: &Database, tables: Value) -> (Value, u64) {
    let reply = client.call("find_joins", json!({"tables": tables})).body;
    let sql = format!("SELECT count(*) {}", reply["sql"].as_str().unwrap_or_else(|| panic!("{reply}")));
    let count = client.query(&sql).rows()[0][0].as_u64().unwrap();
    assert_eq!(database.value(&sql), count.to_string());
    (reply, count)
}

fn keys(list: &Value) -> Vec<String> {
    let text = |key: &Value, end: &str| key[end].as_str().unwrap().to_owned();
    list.as_array().unwrap().iter().map(|key| format!("{} > {}", text(key, "from"), text(key, "to"))).collect()
}

fn a_path_leads_through_tables_that_were_not_named(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, EVERYTHING);
    let mut client = deployment.serve(&[]);
    let (reply, count) = joined(&mut client, &shop, json!(["users", "products"]));
    let path =
        ["orders.user_id > users.id", "order_items.order_id > orders.id", "order_items.product_id > products.id"];
    assert_eq!((keys(&reply["joins"]), count), (path.map(String::from).to_vec(), 6));
    assert_eq!(reply["joins"][0]["nullable"], true);
    for spelling in [json!("users, products"), json!(r#"["users", "products"]"#)] {
        assert_eq!(joined(&mut client, &shop, spelling).0, reply);
    }

    for (tables, rows) in
        [(json!(["users"]), 3), (json!(["users", "users"]), 3), (json!(["users", "users", "users"]), 1)]
    {
        let (reply, count) = joined(&mut client, &shop, tables);
        assert_eq!((&reply["joins"][0]["on"], count), (&json!("users.referrer_id = users_2.id"), rows));
    }
    assert_eq!(joined(&mut client, &shop, json!(["products"])).0, json!({"joins": [], "sql": "FROM products"}));

    let (reply, count) = joined(&mut client, &shop, json!(["api_keys", "orders", "users"]));
    assert_eq!((&reply["unconnected"], count), (&json!(["api_keys"]), 6));
    let apart = client.call("find_joins", json!({"tables": ["users", "api_keys"]})).body;
    assert_eq!(
        [&apart["joins"], &apart["sql"], &apart["unconnected"]],
        [&json!([]), &Value::Null, &json!(["api_keys"])]
    );
    for (tables, code) in [
        (json!(["users", "ordres"]), "unknown_table"),
        (json!([]), "invalid_arguments"),
        (json!([1]), "invalid_arguments"),
        (json!(vec!["users"; 21]), "invalid_arguments"),
    ] {
        assert_eq!(client.call("find_joins", json!({"tables": tables})).code(), Some(code));
    }
}

fn composite_and_competing_keys_with_awkward_names(dialect: Dialect) {
    let script = r#"
        CREATE TABLE tenants (id integer PRIMARY KEY);
        CREATE TABLE "Post Address" (id integer PRIMARY KEY, tenant_id integer, FOREIGN KEY (tenant_id) REFERENCES tenants (id));
        CREATE TABLE "order" ("Year" integer, "group" integer, billing_id integer, address_id integer,
          PRIMARY KEY ("Year", "group"), FOREIGN KEY (billing_id) REFERENCES "Post Address" (id),
          FOREIGN KEY (address_id) REFERENCES "Post Address" (id));
        CREATE TABLE parcels (y integer, g integer, tenant_id integer, FOREIGN KEY (y, g) REFERENCES "order" ("Year", "group"),
          FOREIGN KEY (tenant_id) REFERENCES tenants (id));
        CREATE TABLE vans (tenant_id integer, FOREIGN KEY (tenant_id) REFERENCES tenants (id));
        INSERT INTO tenants VALUES (1); INSERT INTO "Post Address" VALUES (1, 1), (2, 1); INSERT INTO vans VALUES (1);
        INSERT INTO "order" VALUES (2025, 1, 1, 2), (2025, 2, NULL, 2); INSERT INTO parcels VALUES (2025, 1, 1)"#;
    let database = Database::with(dialect, &quoted(dialect, script));
    let deployment = Deployment::on(&database, EVERYTHING);
    let mut client = deployment.serve(&[]);
    // Not by way of the tenant that both belong to, which is as short.
    let (reply, count) = joined(&mut client, &database, json!(["parcels", "Post Address"]));
    let path = ["parcels.y, parcels.g > order.Year, order.group", "order.address_id > Post Address.id"];
    assert_eq!((keys(&reply["joins"]), count), (path.map(String::from).to_vec(), 1));
    assert_eq!(keys(&reply["alternatives"]), ["order.billing_id > Post Address.id"]);

    let (reply, count) = joined(&mut client, &database, json!(["order", "Post Address", "Post Address"]));
    assert_eq!((keys(&reply["joins"]).len(), &reply["alternatives"], count), (2, &Value::Null, 1));
    let (reply, _) = joined(&mut client, &database, json!(["vans", "parcels"]));
    assert!(reply["note"].as_str().unwrap().contains("only share tenants"), "{reply}");
}

fn namesakes_in_two_schemas_get_aliases(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE users (id integer PRIMARY KEY); CREATE SCHEMA billing;
         CREATE TABLE billing.users (id integer REFERENCES public.users) PARTITION BY LIST (id);
         CREATE TABLE billing.first PARTITION OF billing.users DEFAULT;
         INSERT INTO users VALUES (1), (2); INSERT INTO billing.users VALUES (1)",
    );
    let deployment = Deployment::on(&database, EVERYTHING);
    let (reply, count) = joined(&mut deployment.serve(&[]), &database, json!(["users", "billing.users"]));
    assert_eq!(
        (&reply["sql"], count),
        (&json!("FROM users JOIN billing.users AS users_2 ON users_2.id = users.id"), 1)
    );
}

fn no_path_leads_over_what_is_protected(dialect: Dialect) {
    let shop = shop(dialect);
    for rule in ["deny = ['orders']", "hide = ['orders.user_id']", "mask = { 'users.id' = 'hash' }"] {
        let deployment = Deployment::on(&shop, &format!("{EVERYTHING}\n{rule}"));
        let reply = deployment.serve(&[]).call("find_joins", json!({"tables": ["users", "order_items"]}));
        assert_eq!((&reply.body["joins"], &reply.body["unconnected"]), (&json!([]), &json!(["order_items"])), "{rule}");
        assert!(!reply.text.contains("orders"), "{}", reply.text);
    }
}

on_engines!(a_path_leads_through_tables_that_were_not_named, composite_and_competing_keys_with_awkward_names);
on_engines!(no_path_leads_over_what_is_protected);
on_engines!(namesakes_in_two_schemas_get_aliases: postgres);
