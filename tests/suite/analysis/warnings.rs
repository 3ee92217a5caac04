use serde_json::json;

use super::{OPEN, codes, explain};
use crate::support::{Database, Deployment, Dialect, on_engines, shop};

on_engines!(each_case_raises_its_warning_alone);

fn each_case_raises_its_warning_alone(dialect: Dialect) {
    let database = shop(dialect);
    let deployment = Deployment::on(&database, OPEN);
    let (mut client, mut wrong) = (deployment.serve(&[]), Vec::new());
    for section in include_str!("warnings.sql").split("-- expect: ").skip(1) {
        let mut lines = section.lines().filter(|line| !line.is_empty());
        let heading: Vec<_> = lines.next().unwrap().split(' ').collect();
        let applies = heading.len() == 1 || heading.iter().any(|engine| json!(engine) == json!(dialect));
        let expected = Vec::from_iter(Some(heading[0]).filter(|&code| code != "none"));
        for sql in lines.filter(|_| applies) {
            let reply = client.query(sql);
            if reply.is_error || codes(&reply.body["warnings"]) != expected {
                wrong.push(format!("expected {expected:?}: {sql}\n  {}", reply.text));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_warning_points_at_the_mistake_and_speaks_in_the_querys_names() {
    let database = shop(Dialect::Sqlite);
    let deployment = Deployment::on(&database, OPEN);
    let reply = deployment.serve(&[]).query("SELECT u.name\nFROM users u JOIN orders o ON o.id = u.id");
    let expected = json!([{
        "code": "join_off_key",
        "message": "o.id = u.id is not the foreign key that links orders and users",
        "hint": "Join on o.user_id = u.id.",
        "at": {"line": 2, "column": 31},
    }]);
    assert_eq!(reply.body["warnings"], expected);
}

const STORE: &str = "CREATE TABLE users (id integer PRIMARY KEY, name text, city text, boss_id integer);
    CREATE TABLE staff (id integer PRIMARY KEY REFERENCES users);
    CREATE TABLE items (id integer PRIMARY KEY, size integer);
    CREATE TABLE orders (id integer PRIMARY KEY, user_id integer REFERENCES users, total integer,
      from_user_id integer, approved_by integer, payer_id integer, clerk_id integer REFERENCES staff);
    CREATE TABLE lines (id integer PRIMARY KEY, order_id integer REFERENCES orders, item_id integer REFERENCES items,
      clerk_id integer REFERENCES staff);";

#[test]
fn each_hint_fits_its_query() {
    let database = Database::with(Dialect::Sqlite, STORE);
    let deployment = Deployment::on(&database, OPEN);
    let mut client = deployment.serve(&[]);
    for (sql, hint) in [
        (
            "SELECT sum(o.total) FROM orders o JOIN lines l ON l.order_id = o.id JOIN items i ON i.id = l.item_id",
            Some("group l by l.order_id"),
        ),
        (
            "SELECT 1 FROM items WHERE id NOT IN (SELECT id FROM users UNION SELECT l.item_id FROM lines l)",
            Some("Add l.item_id IS NOT NULL"),
        ),
        ("SELECT i.size / 1024 / 1024 FROM items i", Some("dividing: i.size * 1.0 / 1024.")),
        ("SELECT u.name, u.city, count(*) FROM users u GROUP BY u.boss_id", Some("Add u.name, u.city to GROUP BY")),
        (
            "SELECT 1 FROM users u FULL JOIN orders o ON o.user_id = u.id WHERE o.total > 1",
            Some("filter orders o in a subquery"),
        ),
        (
            "SELECT 1 FROM orders o LEFT JOIN lines l ON l.order_id = o.id, items i WHERE i.id = l.item_id",
            Some("bring in items i by a LEFT JOIN"),
        ),
        (
            "SELECT 1 FROM lines l JOIN users u ON u.id = l.order_id",
            Some("on l.order_id = orders.id and orders.user_id = users.id."),
        ),
        ("SELECT 1 FROM orders o JOIN users u ON u.id = o.payer_id", Some("unless o.payer_id refers to users too")),
        ("SELECT 1 FROM orders o JOIN users u ON u.id = o.from_user_id", None),
        ("SELECT 1 FROM orders o JOIN users u ON u.id = o.approved_by", None),
        ("SELECT 1 FROM orders o JOIN users u ON u.id = o.clerk_id", None),
        ("SELECT 1 FROM lines l JOIN users u ON u.id = l.clerk_id", None),
    ] {
        let findings = explain(&mut client, sql)["findings"].take();
        assert_eq!(findings.as_array().unwrap().len(), hint.iter().count(), "{sql}: {findings}");
        assert!(hint.is_none_or(|hint| findings[0]["hint"].as_str().unwrap().contains(hint)), "{sql}: {findings}");
    }
}

#[test]
fn no_finding_rests_on_a_protected_column() {
    let database = shop(Dialect::Sqlite);
    database.execute("CREATE INDEX orders_by_note ON orders (status, note)");
    let deployment =
        Deployment::on(&database, "allow = ['*']\nhide = ['orders.user_id']\nmask = { 'orders.note' = 'redact' }");
    let mut client = deployment.serve(&[]);
    assert_eq!(explain(&mut client, "SELECT 1 FROM users u JOIN orders o ON o.id = u.id")["findings"], json!([]));
    assert_eq!(explain(&mut client, "SELECT 1 FROM orders WHERE lower(status) = 'paid'")["findings"], json!([]));
    let findings = &explain(&mut client, "SELECT 1 FROM users, orders")["findings"];
    assert_eq!(codes(findings), ["cross_join"]);
    assert!(!findings.to_string().contains("user_id"), "{findings}");
}

#[test]
fn a_mask_is_named_where_the_query_needs_the_value_under_it() {
    let database = Database::with(
        Dialect::Sqlite,
        "CREATE TABLE staff (id integer, salary integer, born date, email text, badge text, note text);
         CREATE TABLE visits (email text, badge text)",
    );
    let masks = "'staff.salary' = 'redact', 'staff.born' = 'year', '*.email' = 'email', '*.badge' = 'hash'";
    let deployment = Deployment::on(&database, &format!("allow = ['*']\nmask = {{ {masks}, 'staff.note' = 'null' }}"));
    let mut client = deployment.serve(&[]);
    for (sql, is_warned) in [
        ("SELECT sum(salary) FROM staff", true),
        ("WITH pay AS (SELECT salary AS amount FROM staff) SELECT amount * 12 FROM pay", true),
        ("SELECT count(*) FROM staff WHERE born < '1960-01-01'", true),
        ("SELECT julianday(born) FROM staff", true),
        ("SELECT id FROM staff WHERE email = 'ann@example.com'", true),
        ("SELECT count(DISTINCT email) FROM staff", true),
        ("SELECT id FROM staff s JOIN visits v ON v.email = s.email", true),
        ("SELECT id FROM staff WHERE badge IN ('A-17')", true),
        ("SELECT id FROM staff WHERE note IS NULL", true),
        ("SELECT * FROM staff ORDER BY id", false),
        ("SELECT min(born), avg(2027 - born), count(salary) FROM staff WHERE born BETWEEN 1950 AND 1959", false),
        ("SELECT substr(email, 5) FROM staff WHERE email LIKE '%@example.com' AND salary IS NOT NULL", false),
        ("SELECT count(DISTINCT v.badge) FROM staff s JOIN visits v ON v.badge = s.badge", false),
        ("SELECT id FROM staff WHERE badge = '0123456789abcdef0123456789abcdef'", false),
    ] {
        let reply = client.query(sql);
        assert!(!reply.is_error, "{sql}: {}", reply.text);
        assert_eq!(codes(&reply.body["warnings"]).contains(&"masked_value"), is_warned, "{sql}");
    }
    let warning = &client.query("SELECT sum(salary) FROM staff").body["warnings"][0];
    assert_eq!(warning["message"], "staff.salary has the redact mask, so the query does not see its real value");
}
