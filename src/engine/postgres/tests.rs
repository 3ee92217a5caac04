//! The engine alone, with no guard before it.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::dialect::Dialect;
use crate::engine::testing::{Unguarded, block_on, call};
use crate::refusal::Code;
use crate::scratch::Database;

const OURS: &str = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'sqlward'";

pub(super) fn open(script: &str) -> (Database, Unguarded) {
    let database = Database::with(Dialect::Postgres, script);
    let engine = Unguarded::open(&database.url());
    (database, engine)
}

#[test]
#[ignore = "needs scripts/test"]
fn the_connection_alone_refuses_every_write() {
    let (database, engine) = open(
        "CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE SEQUENCE s;
        CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM t';
        CREATE PROCEDURE escape() LANGUAGE plpgsql AS 'BEGIN COMMIT; DELETE FROM t; COMMIT; END';",
    );
    database.execute(&format!("ALTER DATABASE {} SET standard_conforming_strings = off", database.name));
    block_on(async {
        for sql in [
            "INSERT INTO t VALUES (2)",
            "UPDATE t SET n = 2",
            "TRUNCATE t",
            "DROP TABLE t",
            "SELECT 1 INTO other",
            "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
            "EXPLAIN ANALYZE DELETE FROM t",
            "SELECT * FROM t FOR UPDATE",
            "SELECT nextval('s')",
            "SELECT wipe()",
            "CALL escape()",
            "SELECT set_config('transaction_read_only', 'off', true), wipe()",
            "DO $$ BEGIN COMMIT; DELETE FROM t; END $$",
            "COMMIT; DELETE FROM t; COMMIT",
            "SELECT 1; COMMIT; DELETE FROM t; COMMIT",
            "EXPLAIN SELECT 1; COMMIT; DELETE FROM t; COMMIT",
            "SET TRANSACTION READ WRITE; DELETE FROM t; COMMIT",
            r"SELECT '\'; COMMIT; DELETE FROM t; COMMIT; --'",
        ] {
            assert_eq!(engine.refusal(sql).await.code, Code::DatabaseError, "{sql}");
        }
        for sql in ["COMMIT", "SET TRANSACTION READ WRITE", "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE --"]
        {
            engine.rows(sql).await;
            assert!(engine.refusal("DELETE FROM t").await.message.contains("read-only"), "after {sql}");
        }
        let rows = engine.rows(r"SELECT '\', '''; COMMIT; DELETE FROM t; --'").await;
        assert_eq!(rows, json!([["\\", "'; COMMIT; DELETE FROM t; --"]]));
        assert_eq!(engine.rows(r"SELECT 'a\n'").await, json!([["a\\n"]]));
    });
    assert_eq!(database.column("SELECT n FROM t"), ["1"]);
    assert_eq!(database.value("SELECT is_called FROM s"), "f");
}

#[test]
#[ignore = "needs scripts/test"]
fn values_are_exact_and_the_accounts_settings_stay() {
    let (database, engine) = open(
        "CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE EXTENSION citext",
    );
    for setting in ["extra_float_digits = -5", "bytea_output = escape", "timezone = 'Asia/Tokyo'", "datestyle = German"]
    {
        database.execute(&format!("ALTER DATABASE {} SET {setting}", database.name));
    }
    database.execute(&format!("ALTER DATABASE {} SET client_encoding = LATIN1", database.name));
    let cases = [
        ("0.1::float8 + 0.2::float8", "double precision", json!(0.300_000_000_000_000_04)),
        ("9007199254740993", "bigint", json!("9007199254740993")),
        ("1.50", "numeric", json!("1.50")),
        ("decode('00ff', 'hex')", "bytea", json!("0x00ff")),
        ("'2024-03-10 00:00Z'::timestamptz", "timestamp with time zone", json!("10.03.2024 09:00:00 JST")),
        ("false", "boolean", json!(false)),
        ("NULL::int2", "smallint", json!(null)),
        ("5::positive", "integer", json!(5)),
        ("'glad'::mood", "mood", json!("glad")),
        ("ARRAY['glad'::mood]", "mood[]", json!("{glad}")),
        ("ARRAY[1]", "integer[]", json!("{1}")),
        ("'山é'::citext", "citext", json!("山é")),
    ];
    block_on(async {
        for (expression, type_name, value) in cases {
            let reply = engine.reply(&format!("SELECT {expression}")).await.unwrap();
            assert_eq!((&reply["types"], &reply["rows"]), (&json!([type_name]), &json!([[value]])), "{expression}");
        }
        let empty = engine.reply("SELECT 1, ';' WHERE false").await.unwrap();
        assert_eq!((&empty["types"], &empty["rows"]), (&json!(["integer", "text"]), &json!([])));
    });
}

#[test]
#[ignore = "needs scripts/test"]
fn an_error_keeps_its_hint_and_its_connection() {
    let (database, engine) = open("");
    block_on(async {
        let process = engine.rows("SELECT pg_backend_pid()").await;
        let refusal = engine.refusal("SELECT 1 + 'a'::text").await;
        assert!(refusal.message.contains("integer + text") && refusal.hint.unwrap().contains("type casts"));
        assert!(engine.refusal("SELECT repeat('x', 100000)::int").await.message.len() < 1000);
        assert_eq!(engine.refusal("SELECT 1 / (3 - n) FROM generate_series(1, 5) n").await.message, "division by zero");
        assert_eq!(database.column(&format!("SELECT state {OURS}")), ["idle"]);
        assert_eq!(engine.rows("SELECT pg_backend_pid()").await, process);
    });
}

#[test]
#[ignore = "needs scripts/test"]
fn a_timeout_or_a_cancellation_ends_the_work() {
    let (database, engine) = open("");
    let working = || database.value(&format!("SELECT count(*) {OURS} AND state <> 'idle'"));
    block_on(async {
        engine.rows("SELECT 1").await;
        let refusal = engine.reply_within("SELECT pg_sleep(60)", &call(0.3)).await.unwrap_err();
        assert_eq!((refusal.code, working().as_str()), (Code::Timeout, "0"));
        for delay in [1, 300] {
            let call = call(60.0);
            let cancel = async {
                tokio::time::sleep(Duration::from_millis(delay)).await;
                call.cancel.cancel();
            };
            engine.rows("SELECT 1").await;
            let (reply, ()) = tokio::join!(engine.reply_within("SELECT pg_sleep(60)", &call), cancel);
            assert_eq!((reply, working().as_str()), (Err(crate::refusal::Refusal::cancelled()), "0"));
        }
    });
}

#[test]
#[ignore = "needs scripts/test"]
fn the_accounts_own_timeout_is_not_raised() {
    let database = Database::new(Dialect::Postgres);
    let engine = Unguarded::open(&format!("{}?options=-c%20statement_timeout%3D1s", database.url()));
    let refusal = block_on(engine.refusal("SELECT pg_sleep(30)"));
    assert!(refusal.code == Code::Timeout && refusal.message.contains("statement_timeout"), "{refusal}");
}

#[test]
#[ignore = "needs scripts/test"]
fn a_migration_is_neither_awaited_nor_blocked() {
    let (database, engine) = open("CREATE TABLE t (n int)");
    block_on(async {
        engine.rows("SELECT * FROM t").await;
        engine.refusal("SELECT 1 / (count(*) - count(n)) FROM t").await;
        database.execute("BEGIN; LOCK TABLE t NOWAIT");
        let started = Instant::now();
        let refusal = engine.refusal("SELECT * FROM t").await;
        assert!(refusal.message.contains("lock") && started.elapsed() < Duration::from_secs(20), "{refusal}");
    });
}

#[test]
#[ignore = "needs scripts/test"]
fn reading_stops_at_the_caps() {
    let (database, engine) = open("");
    block_on(async {
        let endless = engine.reply("SELECT generate_series(1, 10000000000)").await.unwrap();
        assert_eq!((&endless["count"], &endless["truncated"]), (&json!(200), &json!(true)));
        assert_eq!(database.value(&format!("SELECT count(*) {OURS} AND state <> 'idle'")), "0");
        assert_eq!(engine.refusal("SELECT repeat('x', 20000000)").await.code, Code::TooLarge);
        let large_after_the_cap =
            "SELECT repeat('x', CASE n WHEN 202 THEN 20000000 ELSE 1 END) FROM generate_series(1, 202) n";
        assert_eq!(engine.reply(large_after_the_cap).await.unwrap()["count"], 200);
        assert_eq!(engine.reply("SELECT repeat('x', 8000000)").await.unwrap()["cut"][0]["bytes"], 8_000_000);
    });
}

#[test]
#[ignore = "needs scripts/test"]
fn tells_what_the_account_could_do() {
    let (database, engine) = open("CREATE TABLE a (n int); CREATE TABLE b (n int); CREATE TABLE c (n int)");
    let account = block_on(engine.0.account(&call(60.0))).unwrap();
    assert_eq!((account.powers, account.writable_tables), (vec!["is a superuser".to_owned()], 3));

    let role = &database.name;
    database.execute(&format!(
        "CREATE ROLE {role} IN ROLE pg_read_server_files; GRANT UPDATE (n) ON a TO {role}; GRANT SELECT ON b TO {role}"
    ));
    let engine = Unguarded::open(&format!("{}?options=-crole%3D{role}", database.url()));
    let account = block_on(engine.0.account(&call(60.0))).unwrap();
    assert_eq!((account.user.as_ref(), account.writable_tables), (Some(role), 1));
    assert_eq!(account.powers, ["can read the server's files"]);
}
