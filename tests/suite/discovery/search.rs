//! `list_tables` with `search`.

use serde_json::json;

use super::{EVERYTHING, names};
use crate::support::{Database, Deployment, Dialect};

#[test]
fn the_table_that_is_meant_comes_first() {
    let filler = (0..600).map(|n| format!("CREATE TABLE area_{n} (id integer, code_{n} integer, made date);"));
    let tables = "CREATE TABLE users (id, email); CREATE TABLE user_roles (user_id, role);
        CREATE TABLE zz_cust_inv (id, amt, due_date); CREATE TABLE inventory (id, qty_on_hand);
        CREATE TABLE customers (id, name); CREATE TABLE SalesOrderHeader (SalesOrderID, ShipDate);
        CREATE TABLE LINEITEM (L_TAX); CREATE TABLE category (id); CREATE TABLE 顧客一覧 (id)";
    let database = Database::with(Dialect::Sqlite, &(filler.collect::<String>() + tables));
    let deployment = Deployment::on(&database, EVERYTHING);
    let mut client = deployment.serve(&[]);
    let mut search = |text: &str| client.call("list_tables", json!({"search": text})).body;
    for (text, best) in [
        ("user", "users"),
        ("roles of users", "user_roles"),
        ("customer", "customers"),
        ("customer invoices", "zz_cust_inv"),
        ("invoices due", "zz_cust_inv"),
        ("amount", "zz_cust_inv"),
        ("quantity", "inventory"),
        ("sales_orders", "SalesOrderHeader"),
        ("%ord%", "SalesOrderHeader"),
        ("line items", "LINEITEM"),
        ("CATEGORIES", "category"),
        ("顧客", "顧客一覧"),
        ("area_17", "area_17"),
        ("code 599", "area_599"),
    ] {
        assert_eq!(search(text)["tables"][0]["name"], best, "{text}");
    }
    assert_eq!(search("email")["tables"], json!([{"name": "users", "kind": "table", "matching_columns": ["email"]}]));
    let many = search("area");
    assert_eq!((names(&many["tables"]).len(), &many["next_offset"], &many["total"]), (25, &json!(25), &json!(600)));
    let none = search("zebra");
    assert_eq!((&none["tables"], &none["truncated"]), (&json!([]), &json!(false)));
    assert_eq!(names(&search("*")["tables"]).len(), 609);
    assert_eq!(search(&"word ".repeat(1_000))["error"]["code"], "invalid_arguments");
}

#[test]
fn the_tools_are_described_in_few_bytes() {
    let database = Database::new(Dialect::Sqlite);
    let other = format!("[databases.other]\nurl = '{}'\n[roles.tester.databases.other]\n{EVERYTHING}", database.url());
    let deployment = Deployment::on(&database, &format!("{EVERYTHING}\n{other}"));
    let tools = deployment.serve(&[]).request("tools/list", json!({}));
    assert!(names(&tools["result"]["tools"]).contains(&"profile_table".to_owned()));
    assert!(tools.to_string().len() < 5_000, "{tools}");
}
