//! PgBouncer in transaction mode.

use serde_json::json;
use sqlward::mask::MaskKey;

use super::servers::Server;
use super::{ITEMS, assert_cancelling_ends_the_work, create_slow_view, deploy, policy, send_query};
use crate::support::{Database, Deployment, Dialect, MASK_KEY, Reply};

const STATE: &str = "SELECT (SELECT count(*) FROM pg_prepared_statements),
    (SELECT count(*) FROM pg_cursors WHERE name <> ''), coalesce(current_setting('sqlward.mask_inner', true), ''),
    (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')),
    current_setting('transaction_read_only')";

fn behind_pgbouncer() -> (Database, Server, String) {
    let database = Database::with(Dialect::Postgres, &format!("{ITEMS} CREATE TYPE mood AS ENUM ('glad')"));
    let pooler = Server::start("pgbouncer", &[]);
    let url = format!("{}/{}", pooler.url("pgbouncer"), database.name);
    (database, pooler, url)
}

#[tokio::test]
#[ignore = "needs scripts/test"]
async fn fifty_calls_at_once_are_answered_and_leave_nothing_behind() {
    let (_database, _pooler, url) = behind_pgbouncer();
    let deployment = Deployment::new(&policy(&url, "max_connections = 50", "mask = { 'items.name' = 'hash' }"));
    let mut client = deployment.serve(&[]);
    let cases = (0..50).map(|n| match n % 5 {
        0 => (format!("SELECT {n}"), Some(json!(n))),
        1 => (format!(r"SELECT '{n};\'"), Some(json!(format!("{n};\\")))),
        2 => ("SELECT 'glad'::mood".into(), Some(json!("glad"))),
        3 => ("SELECT name FROM items WHERE id = 1".into(), Some(json!(MaskKey::new(MASK_KEY).hash(b"a")))),
        _ => ("SELECT 1 / (id - 1) FROM items".into(), None),
    });
    let requests: Vec<_> = cases.map(|(sql, value)| (send_query(&mut client, &sql), value)).collect();
    for (request, value) in requests {
        let reply = Reply::of(&client.receive(request));
        match value {
            Some(value) => assert_eq!(reply.rows(), &json!([[value]])),
            None => assert_eq!(reply.code(), Some("database_error"), "{}", reply.text),
        }
    }

    // Three open transactions hold all of the pooler's server connections.
    let mut others = Vec::new();
    for _ in 0..3 {
        let (other, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(connection);
        other.batch_execute("BEGIN").await.unwrap();
        let row = other.query_typed_one(STATE, &[]).await.unwrap();
        let state: (i64, i64, &str, i64, &str) = (row.get(0), row.get(1), row.get(2), row.get(3), row.get(4));
        assert_eq!(state, (0, 0, "", 0, "off"));
        others.push(other);
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn a_cancellation_passes_through() {
    let (database, _pooler, url) = behind_pgbouncer();
    create_slow_view(&database);
    assert_cancelling_ends_the_work(&mut deploy(&url, "").serve(&[]), &database);
}
