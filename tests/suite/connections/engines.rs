//! What is particular to SQLite and to MySQL, through every layer.

use serde_json::json;

use crate::support::{Database, Deployment, Dialect, on_engines};

#[test]
fn a_series_runs_as_in_the_sqlite_shell() {
    let database = Database::with(Dialect::Sqlite, "CREATE TABLE t (n); INSERT INTO t VALUES (-2), (3)");
    let deployment = Deployment::on(&database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    for (from, expected) in [
        ("generate_series(1, 3)", json!("1,2,3")),
        ("generate_series(10, 1, -4)", json!("10,6,2")),
        ("generate_series(1, 10, -4)", json!(null)),
        ("generate_series('1', 2.9, 0)", json!("1,2")),
        ("generate_series(1, NULL)", json!(null)),
        ("t, generate_series(0, n * 2, n)", json!("0,-2,-4,0,3,6")),
        ("generate_series(1, (SELECT max(value) FROM generate_series(2, 1, -1)))", json!("1,2")),
    ] {
        assert_eq!(client.query(&format!("SELECT group_concat(value) FROM {from}")).body["rows"][0][0], expected);
    }
    let overflow = client.query("SELECT value FROM generate_series(9223372036854775806, 9223372036854775807)");
    assert!(overflow.text.contains("limits of an integer"), "{}", overflow.text);
    let nested = "SELECT 1 FROM generate_series(1, (".repeat(25) + "SELECT 1" + &"))".repeat(25);
    assert!(client.query(&nested).is_error);
}

#[test]
fn a_series_that_could_come_out_wrong_is_refused() {
    let views = [
        ("SELECT value FROM generate_series(1, 5, 2)", Some("1,3,5")),
        ("SELECT generate_series.value AS step FROM generate_series(1, 2) ORDER BY step", Some("1,2")),
        ("WITH generate_series(value) AS (SELECT 7) SELECT value FROM generate_series", Some("7")),
        ("SELECT value FROM generate_series(5, 1, -2)", None),
        ("SELECT value FROM v3", None),
        ("SELECT value FROM t, \"Generate_Series\"(5, 1, n)", None),
        ("SELECT value FROM generate_series(5, 1) WHERE step = -2", None),
        ("SELECT value FROM generate_series WHERE start = 5 AND stop = 1 AND step = -2", None),
    ];
    let script = views.iter().enumerate().map(|(number, (sql, _))| format!("CREATE VIEW v{number} (value) AS {sql};"));
    let database = Database::with(Dialect::Sqlite, &format!("CREATE TABLE t (n); {}", String::from_iter(script)));
    let deployment = Deployment::on(&database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    let of_views = views.iter().enumerate().map(|(number, &(_, values))| (format!("v{number}"), values));
    let direct = [
        ("generate_series(1, 5, 2) WHERE step = 2", Some("1,3,5")),
        ("generate_series(1, 5) WHERE step = 2", None),
        ("generate_series(5, 1, -2) WHERE start = 5", None),
        ("generate_series WHERE start = 5 AND stop = 1 AND step = -2", None),
        ("generate_series WHERE value BETWEEN -2 AND 2", None),
    ];
    for (from, values) in of_views.chain(direct.map(|(from, values)| (from.to_owned(), values))) {
        let reply = client.query(&format!("SELECT group_concat(value) FROM {from}"));
        match values {
            Some(values) => assert_eq!(reply.rows(), &json!([[values]]), "{from}"),
            None => assert_eq!(reply.code(), Some("unsupported"), "{from}: {}", reply.text),
        }
    }
}

#[test]
fn views_and_virtual_tables_reach_what_the_role_may_not_name() {
    let database = Database::with(
        Dialect::Sqlite,
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, body); INSERT INTO posts VALUES (1, 'red fox');
         CREATE VIEW inner_view AS SELECT * FROM posts; CREATE VIEW outer_view AS SELECT id FROM 'INNER_VIEW';
         CREATE VIRTUAL TABLE search USING fts5(body, content=posts); INSERT INTO search(search) VALUES ('rebuild');
         CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (7, 1, 2);",
    );
    let deployment = Deployment::on(&database, "allow = ['outer_view', 'search', 'boxes']");
    let mut client = deployment.serve(&[]);
    for (sql, expected) in [
        ("SELECT count(*) FROM outer_view", json!(1)),
        (
            "SELECT snippet(search, 0, '[', ']', '', 5) FROM search WHERE search MATCH 'fox' ORDER BY bm25(search)",
            json!("red [fox]"),
        ),
        ("SELECT id FROM boxes WHERE low <= 1.5 AND high >= 1.5", json!(7)),
    ] {
        let reply = client.query(sql);
        assert_eq!(reply.body["rows"], json!([[expected]]), "{}", reply.text);
    }
}

on_engines!(an_error_on_a_governed_table_names_only_the_kind_of_mistake: mysql, mariadb);
fn an_error_on_a_governed_table_names_only_the_kind_of_mistake(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE open (n bigint, body text, FULLTEXT (body)); INSERT INTO open VALUES (2, 'quick fox');
         CREATE TABLE closed (n bigint, tenant int); INSERT INTO closed VALUES (2, 7);",
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter = { closed = 'tenant = 7' }");
    let mut client = deployment.serve(&[]);
    let found = client.query("SELECT n FROM open WHERE MATCH (body) AGAINST ('+quick' IN BOOLEAN MODE)");
    assert_eq!(found.body["rows"], json!([[2]]), "{}", found.text);
    assert!(client.query("SELECT n * 9223372036854775807 FROM open").text.contains("9223372036854775807"));
    let governed = client.query("SELECT n * 9223372036854775807 FROM closed");
    assert_eq!(governed.body["error"]["message"], "a number is out of range for its type (error 1690)");
}
