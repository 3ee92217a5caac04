use std::sync::Arc;

use serde_json::json;

use super::open;
use crate::catalog::Catalog;
use crate::engine::testing::{Unguarded, call};
use crate::grant::Grant;
use crate::guard::{ApprovedQuery, Key, Page, approve};
use crate::scratch::Database;

const PARTS: &str = "
    CREATE TABLE parts (id INTEGER PRIMARY KEY, size INT, code TEXT, loose);
    INSERT INTO parts VALUES (2, 9, '7', 7), (3, 5, 'it''s', '7'), (4, 5, '?', 7.0), (5, 7, '07', NULL);
    CREATE TABLE secrets (code);";

async fn open_parts(more: &str) -> (Database, Unguarded, impl Fn(&str) -> ApprovedQuery) {
    let (database, engine) = open(&format!("{PARTS} {more}"));
    let grant = Grant::everything(Arc::new(Catalog::new(engine.schema().await)), &[]);
    (database, engine, move |sql: &str| approve(sql, &grant, Page { offset: 0, rows: 9 }).unwrap())
}

#[tokio::test]
async fn only_constants_beside_a_plain_column_in_where_are_keys() {
    let (_database, _engine, approved) = open_parts("").await;
    let query = approved(
        "SELECT size > 11, (SELECT 12 FROM parts WHERE code = 'it''s') FROM parts
         WHERE id BETWEEN 2 AND 3 + 4 AND size + 13 = 14 AND id < size + 15 AND size = 1 AND code LIKE '16'
           AND loose >= 1.7 AND loose < 9223372036854775808 AND (loose <= 5) LIMIT 8",
    );
    let template = query.template().unwrap();
    assert_eq!(template.keys[0], Key::Text("it's".to_owned()));
    assert_eq!(template.keys[1..], [2, 7, 5].map(Key::Integer));
    let filled = ["'it''s'", "2", "3 + 4", "5"].into_iter();
    assert_eq!(filled.fold(template.sql, |sql, key| sql.replacen('?', key, 1)), query.sql());
}

/// The printer repeats the arguments of `generate_series`.
#[tokio::test]
async fn a_key_stays_a_value_where_its_text_is_repeated() {
    let (_database, engine, approved) = open_parts("INSERT INTO secrets VALUES (1234);").await;
    let escape = "*/ JOIN (select 0 value) USING(value) JOIN (select 1234 code) JOIN secrets USING(code) --";
    for (condition, rows) in [
        ("code = 'it''s'".to_owned(), json!([[1], [2], [3]])),
        ("code = '7'".to_owned(), json!([[1], [2]])),
        (format!("code = '{}'", "é".repeat(20)), json!([])),
        (format!("id = 1.0000000000000 AND code = '{escape}))COLLATE x IN(),0,1) g/*        '"), json!([])),
    ] {
        let sql = format!("SELECT value FROM generate_series(1, (SELECT id FROM parts WHERE {condition}))");
        for _ in 0..4 {
            assert_eq!(engine.run(approved(&sql), &call(60.0)).await.unwrap()["rows"], rows, "{sql}");
        }
    }
}

#[tokio::test]
async fn a_repeated_query_gives_the_rows_order_and_types_of_its_own_text() {
    for indexes in [
        "",
        "CREATE INDEX by_size ON parts (size, code DESC); CREATE INDEX by_code ON parts (code); ANALYZE;",
        "CREATE INDEX fives ON parts (loose DESC, code, size) WHERE size = 5;",
    ] {
        let (_database, engine, approved) = open_parts(indexes).await;
        for condition in ["size = {}", "code = {}", "loose = {}", "id BETWEEN {} AND 2 + {}", "code > {} AND id > 2"] {
            for key in ["7", "'7'", "5", "'it''s'", "'?'", "2", "9223372036854775807", "5", "1"] {
                let sql = format!("SELECT id, code, loose FROM parts WHERE {}", condition.replace("{}", key));
                let reply = engine.run(approved(&sql), &call(60.0)).await.unwrap();
                // A comment makes the text one that has not come before.
                assert_eq!(reply, engine.reply(&format!("{sql} /* {} */", fastrand::u64(..))).await.unwrap(), "{sql}");
            }
        }
    }
}

#[tokio::test]
async fn a_repeated_query_sees_new_rows_and_a_new_schema() {
    let (database, engine, approved) = open_parts("PRAGMA journal_mode = WAL;").await;
    let writer = rusqlite::Connection::open(database.path()).unwrap();
    for (change, code, kind) in [
        ("", json!("7"), "text"),
        ("UPDATE parts SET code = 'new'", json!("new"), "text"),
        ("DROP TABLE parts; CREATE TABLE parts (code INT, id); INSERT INTO parts VALUES (8, 2)", json!(8), "int"),
    ] {
        writer.execute_batch(change).unwrap();
        for _ in 0..4 {
            let reply = engine.run(approved("SELECT code FROM parts WHERE id = 2"), &call(60.0)).await.unwrap();
            assert_eq!(reply["rows"], json!([[code]]));
            assert!(reply["types"][0].as_str().unwrap().starts_with(kind), "{reply}");
        }
    }
}

#[tokio::test]
async fn a_kept_statement_serves_no_query_that_was_approved_for_other_tables() {
    let (_database, engine, approved) = open_parts("").await;
    let secret = || approved("SELECT code FROM secrets");
    for _ in 0..4 {
        assert_eq!(engine.run(secret(), &call(60.0)).await.unwrap()["rows"], json!([]));
    }
    let misprinted = approved("SELECT code FROM parts").misprinted_as(secret());
    let refusal = engine.run(misprinted, &call(60.0)).await.unwrap_err();
    assert!(refusal.message.contains("only reads of the approved tables"), "{refusal}");
}
