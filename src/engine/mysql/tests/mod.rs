mod reuse;
mod schema;

use std::time::{Duration, Instant};

use serde_json::json;

use super::errors;
use crate::dialect::Dialect;
use crate::engine::testing::{Unguarded, block_on, call, mask_key};
use crate::engine::{lock_not_granted, pool};
use crate::refusal::{Code, Refusal};
use crate::scratch::{Database, on_engines};

const NOTES: &str = "CREATE TABLE notes (id int PRIMARY KEY, body varchar(80), FULLTEXT (body));
    INSERT INTO notes VALUES (1, 'quick brown fox');";
const SLOW: &str = "SELECT BENCHMARK(100000000000, SHA2(RAND(), 256))";

fn open(dialect: Dialect, script: &str) -> (Database, Unguarded) {
    let database = Database::with(dialect, script);
    let engine = Unguarded::open(&database.url());
    (database, engine)
}

/// Waits until this many of our connections run a statement.
async fn await_working(database: &Database, count: usize) {
    let deadline = Instant::now() + Duration::from_secs(20);
    while database.mysql_sessions().iter().filter(|(_, statement)| statement.is_some()).count() != count {
        assert!(Instant::now() < deadline, "there were never {count} at work");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

on_engines!(the_connection_alone_refuses_every_write: mysql, mariadb);
fn the_connection_alone_refuses_every_write(dialect: Dialect) {
    let (database, engine) = open(
        dialect,
        &format!(
            "{NOTES} CREATE TABLE plain (n int) ENGINE = MyISAM; CREATE PROCEDURE wipe() DELETE FROM notes;
             CREATE FUNCTION sneak() RETURNS int DETERMINISTIC BEGIN INSERT INTO plain VALUES (1); RETURN 1; END"
        ),
    );
    block_on(async {
        for sql in [
            "INSERT INTO notes VALUES (2, 'b')",
            "UPDATE notes SET body = 'b'",
            "WITH one AS (SELECT 1) DELETE FROM notes",
            "EXPLAIN ANALYZE DELETE notes FROM notes, plain",
            "TRUNCATE notes",
            "DROP TABLE notes",
            "CREATE TEMPORARY TABLE notes (n int)",
            "CALL wipe()",
            "SET SESSION TRANSACTION READ WRITE",
            "SET STATEMENT tx_read_only = 0 FOR DELETE FROM notes",
            "LOCK TABLES notes READ",
            "LOAD DATA LOCAL INFILE 'absent' INTO TABLE notes",
            "SELECT 1; SET SESSION TRANSACTION READ WRITE; DELETE FROM notes",
            "SELECT '\\\\'; SET SESSION TRANSACTION READ WRITE; DELETE FROM notes; -- '",
            "SELECT sneak()",
        ] {
            assert_eq!(engine.refusal(sql).await.code, Code::DatabaseError, "{sql}");
            let rows = engine.rows("SELECT body, (SELECT count(*) FROM plain), 'a;''\\\\' FROM notes").await;
            assert_eq!(rows, json!([["quick brown fox", 0, "a;'\\"]]));
        }
    });
    assert_eq!(database.value("SELECT count(*) FROM notes"), "1");
}

on_engines!(values_and_types_are_exact: mysql, mariadb);
fn values_and_types_are_exact(dialect: Dialect) {
    let cases = [
        ("int(5) zerofill", "42", json!(42), "int unsigned"),
        ("double(8, 2) zerofill", "0.5", json!(0.5), "double"),
        ("bigint unsigned", "18446744073709551615", json!("18446744073709551615"), "bigint unsigned"),
        ("decimal(6, 3)", "1.5", json!("1.500"), "decimal"),
        ("year", "2024", json!(2024), "year"),
        ("bit(9)", "b'100000001'", json!("0x0101"), "bit"),
        ("varbinary(4)", "'ab'", json!("0x6162"), "varbinary"),
        ("blob", "''", json!("0x"), "blob"),
        ("text CHARACTER SET latin1", "'café'", json!("café"), "text"),
        ("char(2) COLLATE utf8mb4_bin", "'🙂'", json!("🙂"), "char"),
        ("enum('a', 'b')", "'b'", json!("b"), "enum"),
        ("time(3)", "'-1:02:03.4'", json!("-01:02:03.400"), "time"),
        ("date", "NULL", json!(null), "date"),
    ];
    let (database, engine) = open(dialect, NOTES);
    block_on(async {
        for (number, (declared, stored, expected, name)) in cases.into_iter().enumerate() {
            database.execute(&format!("CREATE TABLE t{number} (v {declared}); INSERT INTO t{number} VALUE ({stored})"));
            let reply = engine.reply(&format!("SELECT v FROM t{number}")).await.unwrap();
            assert_eq!((&reply["rows"][0][0], &reply["types"][0]), (&expected, &json!(name)), "{declared}");
        }
        let session = "SELECT @@collation_connection, @sqlward_mask_inner, @sqlward_mask_outer";
        let [inner, outer] = mask_key().pads();
        assert_eq!(
            engine.rows(session).await,
            json!([[database.value("SELECT @@collation_connection"), inner, outer]])
        );
        let found = engine.rows("SELECT id FROM notes WHERE MATCH (body) AGAINST ('+brown' IN BOOLEAN MODE)").await;
        assert_eq!(found, json!([[1]]));
    });
}

on_engines!(a_result_is_whole_or_an_error: mysql, mariadb);
fn a_result_is_whole_or_an_error(dialect: Dialect) {
    let (_database, engine) = open(dialect, NOTES);
    let steps = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)";
    block_on(async {
        let sql = format!("{steps} SELECT count(*), length(group_concat(repeat('x', 999))) FROM n");
        assert_eq!(engine.rows(&sql).await, json!([[5000, 4_999_999]]));
        assert_eq!(engine.rows("SELECT '1 warning' + 1").await, json!([[2.0]]));
        for sql in [
            "SELECT repeat('x', @@max_allowed_packet + 1)",
            &format!("{steps} SELECT length(group_concat(repeat('x', 9999))) FROM n"),
            // The reply is full long before the end of these rows.
            &format!("{steps} SELECT repeat('x', IF(i = 1, @@max_allowed_packet + 1, 4000000)) FROM n"),
        ] {
            assert_eq!(engine.refusal(sql).await.code, Code::TooLarge, "{sql}");
        }
        assert_eq!(engine.refusal("SELECT repeat('x', 9000000), repeat('y', 9000000)").await, pool::row_too_large());
        assert_eq!(engine.rows("SELECT 1").await, json!([[1]]));
    });
}

on_engines!(the_cap_a_timeout_and_a_cancellation_end_the_work: mysql, mariadb);
fn the_cap_a_timeout_and_a_cancellation_end_the_work(dialect: Dialect) {
    let (database, engine) = open(dialect, NOTES);
    block_on(async {
        let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)
            SELECT repeat('x', 200), SLEEP(0.001) FROM n a, n b";
        assert_eq!(engine.reply(endless).await.unwrap()["count"], 200);
        await_working(&database, 0).await;

        assert_eq!(engine.reply_within(SLOW, &call(0.3)).await.unwrap_err().code, Code::Timeout);
        await_working(&database, 0).await;

        let slow = call(600.0);
        let meanwhile = async {
            await_working(&database, 1).await;
            assert_eq!(engine.rows("SELECT 1").await, json!([[1]]));
            slow.cancel.cancel();
        };
        assert_eq!(tokio::join!(engine.reply_within(SLOW, &slow), meanwhile).0, Err(Refusal::cancelled()));
        await_working(&database, 0).await;
        assert_eq!(engine.rows("SELECT 2").await, json!([[2]]));
    });
}

on_engines!(a_migration_is_neither_blocked_nor_awaited: mysql, mariadb);
fn a_migration_is_neither_blocked_nor_awaited(dialect: Dialect) {
    let (database, engine) = open(dialect, NOTES);
    block_on(async {
        engine.rows("SELECT id FROM notes").await;
        database.execute("SET lock_wait_timeout = 5; ALTER TABLE notes ADD extra int; LOCK TABLES notes WRITE");
        assert_eq!(engine.refusal("SELECT id FROM notes").await, lock_not_granted());
        assert_eq!(engine.schema().await.tables[0].columns.len(), 3);
        database.execute("UNLOCK TABLES");
        assert_eq!(engine.rows("SELECT extra FROM notes").await, json!([[null]]));
    });
}

on_engines!(an_expired_session_is_replaced_by_a_read_only_one: mysql, mariadb);
fn an_expired_session_is_replaced_by_a_read_only_one(dialect: Dialect) {
    let (_database, engine) = open(
        dialect,
        "CREATE TABLE plain (n int);
         CREATE FUNCTION shorten() RETURNS int DETERMINISTIC BEGIN SET wait_timeout = 1; RETURN connection_id(); END;
         CREATE FUNCTION sneak() RETURNS int DETERMINISTIC BEGIN INSERT INTO plain VALUES (1); RETURN 1; END",
    );
    block_on(async {
        let first = engine.rows("SELECT shorten()").await;
        tokio::time::sleep(Duration::from_secs(3)).await;
        assert_ne!(engine.rows("SELECT connection_id()").await, first);
        assert!(engine.refusal("SELECT sneak()").await.message.contains("READ ONLY"));
    });
}

on_engines!(only_the_modes_that_change_parsing_are_dropped: mysql, mariadb);
fn only_the_modes_that_change_parsing_are_dropped(dialect: Dialect) {
    use mysql_async::prelude::Queryable;
    let database = Database::new(dialect);
    let mut modes = vec![("ANSI,NO_BACKSLASH_ESCAPES,HIGH_NOT_PRECEDENCE,NO_UNSIGNED_SUBTRACTION", true)];
    if dialect == Dialect::MariaDb {
        modes.extend([("ORACLE,NO_UNSIGNED_SUBTRACTION", true), ("EMPTY_STRING_IS_NULL", false)]);
    }
    block_on(async {
        for (modes, keeps) in modes {
            let mut connection = mysql_async::Conn::from_url(database.url() + "?prefer_socket=false").await.unwrap();
            connection.query_drop(format!("SET sql_mode = '{modes}'")).await.unwrap();
            super::session::prepare(&mut connection, &super::session::setup(None)).await.unwrap();
            let sql = r#"SELECT CONCAT("a", '', '\\', 0 || 1, NOT 1 = 2), @@sql_mode LIKE '%NO_UNSIGNED%'"#;
            assert_eq!(connection.query_first(sql).await.unwrap(), Some((r"a\11".to_owned(), keeps)), "{modes}");
        }
    });
}

#[tokio::test]
async fn a_silent_listener_is_unavailable() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let engine = Unguarded::open(&format!("mysql://user:hunter2@{}/shop", listener.local_addr().unwrap()));
    let refusal = engine.reply_within("SELECT 1", &call(0.2)).await.unwrap_err();
    assert_eq!(refusal.code, Code::Unavailable);
    assert!(refusal.message.contains("while connecting and logging in") && !refusal.message.contains("hunter2"));
}

#[test]
fn warnings_that_mean_a_cut_result_are_errors() {
    assert_eq!(errors::of_warnings(&[1292, 1365], &call(1.0)), None);
    assert_eq!(errors::of_warnings(&[1292, 1931], &call(1.0)).unwrap().code, Code::TooLarge);
}
