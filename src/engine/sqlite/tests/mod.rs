mod functions;
mod reuse;
mod schema;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::engine::testing::{Unguarded, call};
use crate::grant::Grant;
use crate::guard::{Page, approve};
use crate::refusal::{Code, Refusal};
use crate::scratch::Database;

const NOTES: &str = "CREATE TABLE notes (id INTEGER PRIMARY KEY, body VARCHAR(80)); INSERT INTO notes VALUES (1, 'a');";
const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";

fn open(script: &str) -> (Database, Unguarded) {
    let database = Database::with(Dialect::Sqlite, script);
    let engine = Unguarded::open(&database.url());
    (database, engine)
}

#[tokio::test]
async fn the_connection_alone_refuses_every_write() {
    let (database, engine) = open(&format!(
        "{NOTES} CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (1, 0, 1);
         CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('x');"
    ));
    let before = std::fs::read(database.path()).unwrap();
    let copy = database.path().with_file_name("copy.db");
    for sql in [
        "INSERT INTO notes VALUES (2, 'b')",
        "UPDATE notes SET body = 'b' RETURNING id",
        "WITH one AS (SELECT 1) DELETE FROM notes",
        "REPLACE INTO notes VALUES (1, 'b')",
        "DELETE FROM boxes_node",
        "INSERT INTO docs(docs) VALUES ('rebuild')",
        "DROP TABLE notes",
        "ALTER TABLE notes ADD extra",
        "CREATE TABLE more (n)",
        "CREATE TEMP TABLE more (n)",
        "CREATE TEMP VIEW notes AS SELECT 2",
        "ANALYZE",
        "REINDEX",
        "VACUUM",
        "BEGIN",
        "SAVEPOINT held",
        "PRAGMA query_only = 0",
        "PRAGMA journal_mode = WAL",
        "SELECT 1; PRAGMA query_only = 0",
        "SELECT 1; DELETE FROM notes",
        "SELECT load_extension('x')",
        "SELECT sql FROM sqlite_master",
        "SELECT count(*) FROM sqlite_schema",
        "SELECT name FROM pragma_table_info('notes')",
        "SELECT name FROM dbstat",
        &format!("ATTACH '{}' AS other", copy.display()),
        &format!("VACUUM INTO '{}'", copy.display()),
    ] {
        assert_eq!(engine.refusal(sql).await.code, Code::DatabaseError, "{sql}");
        assert_eq!(engine.rows("SELECT body FROM notes").await, json!([["a"]]));
    }
    assert!(std::fs::read(database.path()).unwrap() == before && !copy.exists());
}

#[tokio::test]
async fn the_connection_alone_refuses_a_table_that_was_not_approved() {
    let (_database, engine) =
        open(&format!("{NOTES} CREATE TABLE secrets (body); CREATE VIEW shown AS SELECT body FROM notes;"));
    let grant = Grant::everything(Arc::new(Catalog::new(engine.schema().await)), &[]);
    let approved = || approve("SELECT body FROM shown", &grant, Page { offset: 0, rows: 9 }).unwrap();
    let call = call(60.0);
    assert_eq!(engine.run(approved(), &call).await.unwrap()["rows"], json!([["a"]]));
    for sql in [
        "SELECT body FROM secrets",
        "SELECT count(*) FROM SECRETS",
        "WITH shown AS (SELECT * FROM secrets) SELECT 1 FROM shown",
    ] {
        let refusal = engine.run(approved().misprinted(sql), &call).await.unwrap_err();
        assert!(refusal.message.contains("only reads of the approved tables"), "{sql}: {refusal}");
    }
}

#[tokio::test]
async fn values_and_types_are_exact() {
    let (_database, engine) = open(NOTES);
    let reply = engine.reply("SELECT id, body, 0.1 + 0.2, x'00ff', CAST(x'636166e9' AS TEXT), NULL FROM notes").await;
    let reply = reply.unwrap();
    assert_eq!(reply["rows"], json!([[1, "a", 0.30000000000000004, "0x00ff", "0x636166e9", null]]));
    assert_eq!(reply["types"], json!(["integer", "varchar", "real", "blob", "text", "any"]));
    let empty = engine.reply("SELECT body, id + 1 FROM notes WHERE id = 0").await.unwrap();
    assert_eq!(empty["types"], json!(["varchar", "any"]));
}

#[tokio::test]
async fn a_query_that_outgrows_its_brief_attempt_gives_each_row_once() {
    let (_database, engine) = open(
        "CREATE TABLE mixed (id INTEGER PRIMARY KEY, body TEXT);
         INSERT INTO mixed VALUES (1, 'a'), (2, hex(zeroblob(100000))), (3, 'c');",
    );
    for _ in 0..3 {
        let rows = engine.rows("SELECT id, length(upper(body)) FROM mixed").await;
        assert_eq!(rows, json!([[1, 1], [2, 200000], [3, 1]]));
    }
}

#[tokio::test]
async fn full_text_and_spatial_tables_are_read() {
    let (_database, engine) = open(&format!(
        "{NOTES} CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('red fox'), ('blue jay');
         CREATE VIRTUAL TABLE words USING fts5vocab(docs, row);
         CREATE VIRTUAL TABLE outside USING fts5(body, content=notes, content_rowid=id);
         INSERT INTO outside(outside) VALUES ('rebuild');
         CREATE VIRTUAL TABLE old USING fts4(body); INSERT INTO old VALUES ('grey owl');
         CREATE VIRTUAL TABLE boxes USING rtree(id, low, high, +label); INSERT INTO boxes VALUES (7, 1, 2, 'x');
         CREATE VIEW names AS SELECT name FROM sqlite_schema, pragma_user_version WHERE name = 'notes'; ANALYZE;"
    ));
    for (sql, expected) in [
        (
            "SELECT snippet(docs, 0, '[', ']', '', 5), bm25(docs) < 0 FROM docs WHERE docs MATCH 'fox' ORDER BY rank",
            json!([["red [fox]", 1]]),
        ),
        ("SELECT count(*) FROM words", json!([[4]])),
        ("SELECT body FROM outside('a')", json!([["a"]])),
        ("SELECT body FROM old WHERE body MATCH 'owl'", json!([["grey owl"]])),
        ("SELECT id, label FROM boxes WHERE low <= 1.5 AND high >= 1.5", json!([[7, "x"]])),
        ("SELECT name FROM names", json!([["notes"]])),
        ("SELECT sum(value) FROM json_each('[1, 2]')", json!([[3]])),
        ("WITH one AS MATERIALIZED (SELECT 1) SELECT count(*) FROM one", json!([[1]])),
    ] {
        assert_eq!(engine.rows(sql).await, expected, "{sql}");
    }
}

#[tokio::test]
async fn a_missing_file_is_named_and_never_created() {
    let (database, _) = open(NOTES);
    let path = database.path().with_file_name("absent.db");
    let engine = Unguarded::open(path.to_str().unwrap());
    let refusal = engine.refusal("SELECT 1").await;
    assert!(refusal.code == Code::Unavailable && refusal.message.contains("absent.db") && !path.exists());

    std::fs::write(&path, "a text file, long enough to be taken for the header of a database").unwrap();
    assert!(engine.refusal("SELECT 1").await.message.contains("not a database"));
    std::fs::copy(database.path(), &path).unwrap();
    assert_eq!(engine.rows("SELECT body FROM notes").await, json!([["a"]]));
}

#[cfg(unix)]
#[tokio::test]
async fn a_replaced_file_is_read_anew() {
    let (database, engine) = open(NOTES);
    let [renamed, copied] = ["'b'", "'c'"].map(|body| Database::with(Dialect::Sqlite, &NOTES.replace("'a'", body)));
    assert_eq!(engine.rows("SELECT body FROM notes").await, json!([["a"]]));
    std::fs::rename(renamed.path(), database.path()).unwrap();
    assert_eq!(engine.rows("SELECT body FROM notes").await, json!([["b"]]));
    // File times are coarse.
    std::thread::sleep(Duration::from_millis(20));
    std::fs::copy(copied.path(), database.path()).unwrap();
    assert_eq!(engine.rows("SELECT body FROM notes").await, json!([["c"]]));
    std::fs::remove_file(database.path()).unwrap();
    assert_eq!(engine.refusal("SELECT body FROM notes").await.code, Code::Unavailable);
}

#[tokio::test]
async fn a_wal_database_is_read_while_it_is_written() {
    let (database, engine) = open(&format!("PRAGMA journal_mode = WAL; {NOTES}"));
    for id in 2..20 {
        database.execute(&format!("BEGIN IMMEDIATE; INSERT INTO notes VALUES ({id}, 'b')"));
        assert_eq!(engine.rows("SELECT max(id) FROM notes").await, json!([[id - 1]]));
        database.execute("COMMIT");
        assert_eq!(engine.rows("SELECT max(id) FROM notes").await, json!([[id]]));
        assert_eq!(database.value("PRAGMA wal_checkpoint(TRUNCATE)"), "0", "an idle connection holds no snapshot");
    }
}

#[tokio::test]
async fn a_lock_is_awaited_briefly_and_stalls_nothing() {
    let (database, engine) = open(NOTES);
    engine.rows("SELECT body FROM notes").await;
    database.execute("BEGIN EXCLUSIVE; ALTER TABLE notes ADD extra");
    assert_eq!(engine.refusal("SELECT body FROM notes").await, crate::engine::lock_not_granted());
    let commit = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        database.execute("COMMIT");
    };
    assert_eq!(tokio::join!(engine.rows("SELECT extra FROM notes"), commit).0, json!([[null]]));
}

#[tokio::test]
async fn a_timeout_or_cancellation_ends_the_work_and_stalls_nothing() {
    let (database, engine) = open(NOTES);
    let endless = format!("SELECT ({ENDLESS}) FROM notes");
    assert_eq!(engine.reply_within(&endless, &call(0.2)).await.unwrap_err().code, Code::Timeout);

    let slow = call(60.0);
    let meanwhile = async {
        assert_eq!(engine.rows("SELECT body FROM notes").await, json!([["a"]]));
        slow.cancel.cancel();
    };
    assert_eq!(tokio::join!(engine.reply_within(&endless, &slow), meanwhile).0, Err(Refusal::cancelled()));
    // This waits for every reader to leave.
    database.execute("BEGIN EXCLUSIVE; COMMIT");
}

#[test]
fn one_long_step_does_not_delay_the_timeout() {
    let (_database, engine) = open(NOTES);
    crate::engine::testing::block_on(async {
        engine.rows("SELECT 1").await;
        let started = Instant::now();
        let like = "SELECT hex(zeroblob(4000000)) LIKE '%' || hex(zeroblob(30)) || 'x'";
        assert_eq!(engine.reply_within(like, &call(0.02)).await.unwrap_err().code, Code::Timeout);
        assert!(started.elapsed() < Duration::from_secs(5));
    });
}

#[tokio::test]
async fn huge_values_are_too_large() {
    let (_database, engine) = open(NOTES);
    for sql in [
        "SELECT hex(zeroblob(200000000))",
        "SELECT printf('%.*c', 400000000, 'x')",
        "SELECT replace(hex(zeroblob(50000)), '0', hex(zeroblob(1000)))",
    ] {
        assert_eq!(engine.refusal(sql).await.code, Code::TooLarge, "{sql}");
    }
    assert_eq!(engine.rows("SELECT length(hex(zeroblob(500000)))").await, json!([[1000000]]));
}

#[tokio::test]
async fn errors_do_not_quote_the_sql() {
    let (_database, engine) = open(NOTES);
    let refusal = engine.refusal("SELECT 'filter text', absent FROM notes").await;
    assert_eq!((refusal.code, refusal.message.as_str()), (Code::DatabaseError, "no such column: absent"));
}
