use serde_json::json;

use super::{OPEN, codes, explain};
use crate::support::{Deployment, Dialect, on_engines, shop};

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
