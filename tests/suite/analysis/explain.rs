use serde_json::json;

use super::{OPEN, codes, events, explain};
use crate::support::{Deployment, Dialect, on_engines, shop};

on_engines!(lineage_sees_through_subqueries, plans_and_findings_agree, governed_data_has_no_plan, nothing_runs);

fn lineage_sees_through_subqueries(dialect: Dialect) {
    let database = shop(dialect);
    let deployment = Deployment::on(&database, OPEN);
    let sql = "WITH t (u, twice) AS (SELECT user_id, amount * 2 FROM orders WHERE note IS NULL UNION ALL SELECT id, price FROM products) \
               SELECT name, twice + (SELECT max(quantity) FROM order_items), 1 FROM t JOIN users ON id = u";
    let body = explain(&mut deployment.serve(&[]), sql);
    let mut second: Vec<String> = serde_json::from_value(body["lineage"][1].clone()).unwrap();
    second.sort();
    assert_eq!(second, ["order_items.quantity", "orders.amount", "products.price"]);
    assert_eq!((&body["lineage"][0], &body["lineage"][2]), (&json!(["users.name"]), &json!([])));
    assert!(body["columns"].as_array().unwrap().contains(&json!("orders.note")), "{body}");
}

fn plans_and_findings_agree(dialect: Dialect) {
    let database = events(dialect);
    let deployment = Deployment::on(&database, OPEN);
    let mut client = deployment.serve(&[]);
    for (sql, step, expected) in [
        ("SELECT * FROM events WHERE id = 5", "search", &[][..]),
        ("SELECT * FROM events WHERE code = 'event 5'", "search", &[]),
        ("SELECT * FROM events", "scan", &[]),
        ("SELECT max(label) FROM events", "scan", &["full_scan"]),
        ("SELECT * FROM events WHERE label = 'event 5'", "scan", &["full_scan", "missing_index"]),
        ("SELECT * FROM (SELECT * FROM events) e WHERE e.label = 'event 5'", "scan", &["full_scan", "missing_index"]),
        ("SELECT * FROM events WHERE id + 1 = 5", "scan", &["full_scan", "index_not_usable"]),
        ("SELECT * FROM events WHERE upper(code) = 'EVENT 5'", "scan", &["full_scan", "index_not_usable"]),
        ("SELECT * FROM events WHERE code LIKE '%t 5'", "scan", &["full_scan", "index_not_usable"]),
    ] {
        let body = explain(&mut client, sql);
        let read = body["plan"].as_array().unwrap().iter().find(|step| step["table"] == "events").unwrap();
        assert_eq!((read["step"].as_str().unwrap(), &codes(&body["findings"])[..]), (step, expected), "{sql}: {body}");
    }

    let sql = "SELECT * FROM events WHERE label = 'event 5'";
    let body = explain(&mut client, sql);
    assert!((20_000..45_000).contains(&body["rows_examined"].as_u64().unwrap()), "{body}");
    let advice = body["findings"].as_array().unwrap().iter().find(|own| own["code"] == "missing_index").unwrap();
    database.execute(advice["hint"].as_str().unwrap().split_once(": ").unwrap().1);
    assert_eq!(explain(&mut deployment.serve(&[]), sql)["findings"], json!([]));
}

fn governed_data_has_no_plan(dialect: Dialect) {
    let database = shop(dialect);
    let rules = "allow = ['orders', 'products', 'contacts', 'categories']\nfilter = { orders = 'tenant_id = 1' }";
    let deployment = Deployment::on(&database, rules);
    let mut client = deployment.serve(&[]);
    let body = explain(&mut client, "SELECT amount FROM orders WHERE note = NULL");
    assert_eq!((&body["lineage"], codes(&body["findings"])), (&json!([["orders.amount"]]), vec!["null_comparison"]));
    // The plan of this view would name a table that is not granted.
    for body in [body, explain(&mut client, "SELECT * FROM contacts")] {
        assert!(body.get("plan").is_none() && body.get("rows_examined").is_none(), "{body}");
    }
    assert!(explain(&mut client, "SELECT * FROM categories")["plan"].is_array());
}

/// Any of these would take far longer than the timeout.
fn nothing_runs(dialect: Dialect) {
    let database = events(dialect);
    let deployment = Deployment::on(&database, OPEN);
    let mut client = deployment.serve(&[]);
    let slow = "SELECT max(a.id + b.id + c.id) AS m FROM events a, events b, events c";
    for sql in [
        format!("SELECT * FROM ({slow}) t"),
        format!("WITH t AS ({slow}) SELECT * FROM t JOIN events ON id = m"),
        format!("SELECT * FROM events WHERE id = ({slow})"),
        format!("SELECT * FROM kinds WHERE id > 1 + ({slow}) OR ';' = ''"),
        format!("SELECT * FROM kinds WHERE EXISTS ({slow} HAVING max(a.id + b.id + c.id) > 1)"),
        format!("SELECT * FROM kinds k WHERE k.id = 1 AND k.id = ({slow} WHERE a.id > k.id)"),
        format!("SELECT * FROM kinds k WHERE k.id = 1 AND k.id IN ({slow} WHERE a.id > k.id)"),
        format!("SELECT * FROM kinds WHERE 1 IN ({slow})"),
        format!("SELECT * FROM kinds WHERE id > ALL ({slow})")
            .replace("ALL", if dialect == Dialect::Sqlite { "" } else { "ALL" }),
        format!("SELECT * FROM kinds WHERE (id, id) = ({})", slow.replace(" AS m", ", 1")),
    ] {
        let body = explain(&mut client, &sql);
        assert!(body["rows_examined"].as_u64().unwrap() > 1_000_000_000, "{sql}: {body}");
    }
}

#[test]
fn check_prints_a_tree_and_points_into_the_sql() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, OPEN);
    let sql = "SELECT sum(o.amount) AS total\nFROM orders o JOIN order_items i ON i.order_id = o.id";
    let warning = "warning[fan_out]: sum(o.amount) counts a row of orders o once for each row of order_items i that is joined to it\n  \
                   1 | SELECT sum(o.amount) AS total\n             ^\n";
    let live = deployment.run(&["check", sql]).expect_status(0).stdout;
    for part in [
        warning,
        "total ← orders.amount",
        "└─ nested_loop",
        "   ├─ ",
        "   └─ search orders o using PRIMARY, 1 row, 7 times",
    ] {
        assert!(live.contains(part), "{part}: {live}");
    }
    deployment.write("schema.json", deployment.run(&["policy", "snapshot"]).stdout);
    let offline = deployment.run(&["check", "--schema", "schema.json", sql]).expect_status(0).stdout;
    assert!(offline.contains(warning) && !offline.contains("nested_loop"), "{offline}");
}
