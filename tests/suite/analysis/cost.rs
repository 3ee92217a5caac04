use super::events;
use crate::support::{Database, Deployment, Dialect, on_engines};

const GATE: &str = "[roles.tester.limits]\nmax_scan_rows = 5000";

const COSTLY: [&str; 14] = [
    "SELECT sum(kind) FROM events",
    "SELECT max(label) FROM events",
    "SELECT * FROM events WHERE label = 'event 5'",
    "SELECT * FROM events WHERE label = 'event 5' ORDER BY id LIMIT 5",
    "SELECT * FROM events ORDER BY label LIMIT 5",
    "SELECT DISTINCT kind FROM events",
    "SELECT sum(kind) FROM events WHERE id > 100",
    "SELECT * FROM events LIMIT 5 OFFSET 20000",
    "SELECT * FROM (SELECT kind, count(*) AS n FROM events GROUP BY kind) t LIMIT 1",
    "SELECT id, (SELECT count(*) FROM events e WHERE e.kind = k.id) FROM kinds k",
    "SELECT sum(a.id * b.id * c.id * d.id * e.id) FROM kinds a, kinds b, kinds c, kinds d, kinds e",
    "SELECT max(label) FROM labels",
    "SELECT * FROM labels WHERE label = 'event 5'",
    "SELECT * FROM (SELECT id, nullif(label, '') AS own FROM events) e WHERE own = 'event 5'",
];
const CHEAP: [&str; 15] = [
    "SELECT 1",
    "SELECT * FROM events",
    "SELECT * FROM events WHERE id = 5",
    "SELECT * FROM events WHERE code = 'event 5'",
    "SELECT * FROM events WHERE id IN (1, 2, 3)",
    "SELECT * FROM events ORDER BY id DESC LIMIT 5",
    "SELECT sum(kind) FROM events WHERE id < 100",
    "SELECT sum(kind) FROM events WHERE id BETWEEN 20000 AND 20100",
    "SELECT * FROM events WHERE id = (SELECT max(id) FROM events)",
    "WITH e AS (SELECT * FROM events) SELECT * FROM e ORDER BY id LIMIT 5",
    "SELECT sum(kind) FROM (SELECT * FROM events LIMIT 100) t",
    "SELECT e.label FROM kinds k JOIN events e ON e.id = k.id",
    "SELECT EXISTS (SELECT 1 FROM events)",
    "SELECT id FROM events UNION ALL SELECT id FROM events LIMIT 5",
    "SELECT * FROM labels LIMIT 5",
];

on_engines!(the_gate_knows_of_limits, a_governed_refusal_has_no_estimate);
on_engines!(statistics_show_that_a_limit_ends_the_search_for_a_common_value: postgres, mysql, mariadb);

fn the_gate_knows_of_limits(dialect: Dialect) {
    let database = events(dialect);
    let deployment = Deployment::on(&database, &format!("allow = ['*']\n{GATE}"));
    let mut client = deployment.serve(&[]);
    let cases = COSTLY.map(|sql| (sql, Some("too_costly"))).into_iter().chain(CHEAP.map(|sql| (sql, None)));
    let wrong = cases.filter_map(|(sql, code)| {
        let reply = client.query(sql);
        (reply.code() != code).then(|| format!("{sql}: {:?} {}", reply.code(), super::explain(&mut client, sql)))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");

    let error = &client.query(COSTLY[0]).body["error"];
    assert!(error["message"].as_str().unwrap().contains(" rows, mostly of events"), "{error}");
    assert!(error["hint"].as_str().unwrap().starts_with("Filter events on an indexed column: id, code."), "{error}");
    let hint = client.query(COSTLY[2]).body["error"]["hint"].to_string();
    assert!(hint.contains("A LIMIT is not sure to end a search"), "{hint}");
    assert!(deployment.run(&["check", COSTLY[0]]).expect_status(1).stdout.starts_with("refused[too_costly]"));
}

fn statistics_show_that_a_limit_ends_the_search_for_a_common_value(dialect: Dialect) {
    let database = events(dialect);
    database.execute(match dialect {
        Dialect::MySql => "ANALYZE TABLE events UPDATE HISTOGRAM ON kind, label",
        Dialect::MariaDb => "ANALYZE TABLE events PERSISTENT FOR ALL",
        Dialect::Postgres | Dialect::Sqlite => "ANALYZE",
    });
    let deployment = Deployment::on(&database, &format!("allow = ['*']\n{GATE}"));
    let mut client = deployment.serve(&[]);
    for (condition, code) in [
        ("kind = 3 LIMIT 5", None),
        ("kind IN (3, 4)", None),
        ("kind = 3 ORDER BY id DESC LIMIT 5", None),
        ("kind = 3 LIMIT 5 OFFSET 2000", Some("too_costly")),
        ("label = 'event 5' LIMIT 2", Some("too_costly")),
        ("label = 'event 5' ORDER BY id LIMIT 5", Some("too_costly")),
        ("kind = 3 AND label = 'event 3' LIMIT 2", Some("too_costly")),
    ] {
        let sql = format!("SELECT * FROM events WHERE {condition}");
        assert_eq!(client.query(&sql).code(), code, "{sql}: {}", super::explain(&mut client, &sql));
    }
}

fn a_governed_refusal_has_no_estimate(dialect: Dialect) {
    let database = events(dialect);
    let rules = "allow = ['events', 'kinds']\nfilter = { events = 'tenant = 1' }\nmask = { 'events.code' = 'hash' }";
    let deployment = Deployment::on(&database, &format!("{rules}\n{GATE}"));
    let mut client = deployment.serve(&[]);
    for sql in [
        "SELECT sum(kind) FROM events",
        "SELECT * FROM events WHERE code = 'a'",
        "SELECT max(label) FROM events, kinds",
    ] {
        let error = &client.query(sql).body["error"];
        let expected = "the query would examine more rows than max_scan_rows (5000) allows";
        assert!(error["message"].as_str().is_some_and(|message| message.starts_with(expected)), "{sql}: {error}");
        assert!(!error["hint"].as_str().unwrap().contains("code"), "{error}");
    }
    for sql in [
        "SELECT code FROM events WHERE id = 5",
        "SELECT * FROM events ORDER BY id DESC LIMIT 5",
        "SELECT * FROM events LIMIT 5",
    ] {
        assert_eq!(client.query(sql).code(), None, "{sql}");
    }
}

#[test]
fn in_a_large_schema_the_gate_still_sees_a_table_grow() {
    let tables: String = (0..1000).map(|number| format!("CREATE TABLE filler_{number} (n);")).collect();
    let database = Database::with(Dialect::Sqlite, &format!("BEGIN; {tables} CREATE TABLE grown (n); COMMIT"));
    let deployment = Deployment::on(&database, &format!("allow = ['*']\n{GATE}"));
    let mut client = deployment.serve(&[]);
    assert_eq!(client.query("SELECT sum(n) FROM grown").code(), None);
    database.execute(
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 9000) INSERT INTO grown SELECT n FROM c",
    );
    for _ in 0..2 {
        assert_eq!(client.query("SELECT sum(n) FROM grown").code(), Some("too_costly"));
    }
}
