//! Warnings, `explain_query`, the cost gate and `sqlward check`.

mod cost;
mod explain;
mod size;
mod warnings;

use serde_json::{Value, json};

use crate::support::{Client, Database, Dialect};

const OPEN: &str = "allow = ['*']";

fn explain(client: &mut Client, sql: &str) -> Value {
    let reply = client.call("explain_query", json!({"sql": sql}));
    assert!(!reply.is_error, "{sql}: {}", reply.text);
    reply.body
}

/// Sorted, and each once.
fn codes(findings: &Value) -> Vec<&str> {
    let mut codes: Vec<_> =
        findings.as_array().into_iter().flatten().map(|own| own["code"].as_str().unwrap()).collect();
    codes.sort_unstable();
    codes.dedup();
    codes
}

/// `events` has 30,000 rows, and `kinds` has ten.
fn events(dialect: Dialect) -> Database {
    let label = if dialect == Dialect::Sqlite { "'event ' || n" } else { "concat('event ', n)" };
    let analyze = match dialect {
        // Most SQLite files have no statistics.
        Dialect::Sqlite => "",
        Dialect::Postgres => "ANALYZE;",
        Dialect::MySql | Dialect::MariaDb => "ANALYZE TABLE kinds, events;",
    };
    let script = format!(
        "CREATE TABLE kinds (id integer PRIMARY KEY);
         INSERT INTO kinds VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
         CREATE TABLE events (id integer PRIMARY KEY, kind integer, tenant integer, code varchar(20), label varchar(20));
         INSERT INTO events SELECT n, n % 10, n % 2, {label}, {label} FROM (
           SELECT a.id + 10 * b.id + 100 * c.id + 1000 * d.id + 10000 * e.id AS n
           FROM kinds a, kinds b, kinds c, kinds d, kinds e WHERE e.id < 3) numbers ORDER BY n;
         CREATE INDEX events_by_code ON events (code);
         CREATE VIEW labels AS SELECT e.id, e.label FROM events e;
         {analyze}"
    );
    Database::with(dialect, &script)
}
