use serde_json::json;

use super::open;
use crate::engine::testing::mask_key;
use crate::refusal::Code;

#[tokio::test]
async fn functions_give_what_sqlite_gives() {
    let (_database, engine) = open("CREATE TABLE t (n); INSERT INTO t VALUES (1), (NULL), (2), (10), (4);");
    for (expressions, expected) in [
        (
            "ceil(1), ceil(1.2), floor('-1.5'), trunc(' 7 '), ceil('1e2'), floor('x')",
            json!([1, 2.0, -2.0, 7, 100.0, null]),
        ),
        (
            "sqrt(-1), sqrt('inf'), sqrt(x'34'), ln(0), log(1, 5), mod(1, 0)",
            json!([null, null, null, null, null, null]),
        ),
        ("log(100), log(2, 8), pow(2, 10), mod(-7, 2), degrees(pi())", json!([2.0, 3.0, 1024.0, -1.0, 180.0])),
        ("median(n), percentile(n, 25), percentile_cont(n, 1), percentile_disc(n, 0.5)", json!([3.0, 1.75, 10.0, 2.0])),
        ("median(NULL), 'abc' REGEXP NULL, 12.5 REGEXP '^12\\.5$', 'A' REGEXP 'a'", json!([null, null, 1, 0])),
        ("'é' REGEXP '\\w', 'é' REGEXP '^.$', '[&' REGEXP '^[[&&]{,2}$', 'a\nb' REGEXP 'a.b'", json!([0, 1, 1, 1])),
    ] {
        assert_eq!(engine.rows(&format!("SELECT {expressions} FROM t LIMIT 1")).await[0], expected, "{expressions}");
    }
    let moving = engine.rows("SELECT median(n) OVER (ROWS 1 PRECEDING) FROM t").await;
    assert_eq!(moving, json!([[1.0], [1.0], [2.0], [6.0], [7.0]]));
    assert_eq!(engine.rows("SELECT value FROM generate_series(1, 5, 2)").await, json!([[1], [3], [5]]));

    for (expression, cause) in [
        ("median('1')", "not numeric"),
        ("percentile(n, 101)", "between 0.0 and 100.0"),
        ("percentile(n, rowid)", "not the same"),
        ("'a' REGEXP '('", "unclosed group"),
    ] {
        let refusal = engine.refusal(&format!("SELECT {expression} FROM t")).await;
        assert!(refusal.code == Code::DatabaseError && refusal.message.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn searches_of_long_text_work_unless_they_could_run_for_hours() {
    let (_database, engine) =
        open("CREATE TABLE t (long); INSERT INTO t VALUES (hex(zeroblob(500000)) || 'é' || x'ff');");
    let sql = "SELECT long LIKE '%0É%', long LIKE '%0é%' ESCAPE '!', long GLOB '0*', instr(long, 'é'),
        hex(replace(long, 0, '')), hex(ltrim(long, '0é')), trim(NULL, 'x'), unhex('a-b0c', '-'), unhex('0a-0b', '-') FROM t";
    assert_eq!(engine.rows(sql).await, json!([[0, 1, 1, 1000001, "C3A9FF", "FF", null, null, "0x0a0b"]]));
    for search in ["long LIKE '%' || substr(long, 1, 40000) || 'x'", "instr(long, substr(long, 500000) || 'x')"] {
        assert_eq!(engine.refusal(&format!("SELECT {search} FROM t")).await.code, Code::TooLarge, "{search}");
    }
}

#[tokio::test]
async fn views_and_generated_columns_may_call_them() {
    let (_database, engine) = open(
        "CREATE TABLE t (n, root AS (abs(n))); INSERT INTO t VALUES (9);
         CREATE VIEW v AS SELECT median(root), root REGEXP '3' FROM t;
         PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'abs', 'sqrt');",
    );
    assert_eq!(engine.rows("SELECT * FROM v").await, json!([[3.0, 1]]));
}

#[tokio::test]
async fn the_hash_mask_is_for_queries_alone() {
    let (_database, engine) = open("CREATE VIEW guess AS SELECT sqlward_hash('a')");
    let hashes = engine.rows("SELECT sqlward_hash('é'), sqlward_hash(7), sqlward_hash(NULL)").await;
    assert_eq!(hashes, json!([[mask_key().hash("é".as_bytes()), mask_key().hash(b"7"), null]]));
    assert!(engine.refusal("SELECT * FROM guess").await.message.contains("unsafe use"));
}
