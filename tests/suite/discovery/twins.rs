//! Two databases that differ only in what is protected give the same replies.

use serde_json::json;

use super::numbers;
use crate::support::{Deployment, Dialect, on_engines, shop};

const RULES: &str = "allow = ['users', 'orders', 'products']\nhide = ['users.password_hash', 'users.*token*']\n\
    mask = { 'users.email' = 'email', 'users.phone' = 'redact', 'users.born' = 'year', 'users.country' = 'hash' }\n\
    filter = { orders = 'tenant_id = 1' }";

fn protected_data_changes_no_reply(dialect: Dialect) {
    let analyze = if dialect.is_mysql_family() { "ANALYZE TABLE orders, users" } else { "ANALYZE" };
    let differences = format!(
        "INSERT INTO orders SELECT n + 100, 1, 2, 'secret', n, 'secret', '2020-01-01' FROM {};
         UPDATE users SET password_hash = 'other', email = replace(email, 'secret', 'other'), phone = substr(phone, 2);
         ALTER TABLE users ADD COLUMN order_token integer; CREATE TABLE user_orders (password text); {analyze}",
        numbers(10_500)
    );
    let [ours, theirs] = [analyze, &differences].map(|script| {
        let shop = shop(dialect);
        shop.execute(script);
        let deployment = Deployment::on(&shop, RULES);
        let mut client = deployment.serve(&[]);
        let searches = ["", "password", "user orders", "token"].map(|text| ("list_tables", json!({"search": text})));
        let tables = ["describe_table", "profile_table"]
            .map(|tool| ["users", "orders"].map(|name| (tool, json!({"table_name": name}))));
        let joins = [["users", "orders"], ["orders", "products"]].map(|pair| ("find_joins", json!({"tables": pair})));
        let calls = searches.into_iter().chain(tables.concat()).chain(joins);
        calls.map(|(tool, arguments)| client.call(tool, arguments)).collect::<Vec<_>>()
    });
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(ours.text, theirs.text);
        let names_the_protected = ["secret", "password", "order_items"].iter().any(|word| ours.text.contains(word));
        assert!(!ours.is_error && !names_the_protected, "{}", ours.text);
    }
}

on_engines!(protected_data_changes_no_reply);
