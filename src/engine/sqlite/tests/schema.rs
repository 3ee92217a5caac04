use serde_json::{json, to_value};

use super::open;
use crate::catalog::TableKind;
use crate::engine::testing::{Unguarded, table};

#[tokio::test]
async fn tables_are_described_in_full() {
    let (_database, engine) = open(
        r#"CREATE TABLE Users (Id INTEGER PRIMARY KEY AUTOINCREMENT, "e,mail" TEXT NOT NULL COLLATE "NOCASE" UNIQUE,
             -- a comment with ( and AS (x)
             price DECIMAL(10, 2) CHECK (price COLLATE rtrim > 0) DEFAULT ')',
             gross GENERATED ALWAYS AS ( round(price * 1.2, 2) ) STORED);
           CREATE INDEX dear ON users (lower("e,mail") DESC, price) WHERE price > 9 /* why */;
           CREATE TABLE pairs (b INT REFERENCES USERS, a DATE REFERENCES gone, PRIMARY KEY (a, b)) WITHOUT ROWID;
           CREATE TABLE links (x INTEGER PRIMARY KEY DESC, y, FOREIGN KEY (y, x) REFERENCES pairs,
             FOREIGN KEY (y) REFERENCES users (ID));
           CREATE VIEW cheap (n) AS /* all */ SELECT price AS p FROM users;
           INSERT INTO users ("e,mail", price) VALUES ('a', 1), ('b', 10); ANALYZE;"#,
    );
    let schema = engine.schema().await;
    assert_eq!(Vec::from_iter(schema.tables.iter().map(|table| &table.name)), ["Users", "cheap", "links", "pairs"]);
    let users = json!({
        "schema": "main", "name": "Users", "kind": "table",
        "columns": [
            {"name": "Id", "type": "INTEGER", "kind": "integer", "nullable": false},
            {"name": "e,mail", "type": "TEXT", "kind": "text", "nullable": false, "collation": "NOCASE"},
            {"name": "price", "type": "DECIMAL(10, 2)", "kind": "decimal", "nullable": true},
            {"name": "gross", "type": "", "kind": "other", "nullable": true, "generated": "round(price * 1.2, 2)"},
        ],
        "primary_key": [0],
        "indexes": [
            {"name": "dear", "keys": ["lower(\"e,mail\")", 2], "predicate": "price > 9"},
            {"name": "sqlite_autoindex_Users_1", "keys": [1], "unique": true},
        ],
        "approximate_rows": 2, "has_rowid": true, "rowid_column": 0,
    });
    assert_eq!(to_value(table(&schema, "Users")).unwrap(), users);

    let (pairs, links) = (table(&schema, "pairs"), table(&schema, "links"));
    assert!(pairs.primary_key == [1, 0] && !pairs.has_rowid && pairs.indexes[0].primary);
    assert!(links.has_rowid && links.rowid_column.is_none());
    let key = |columns, name, target_columns| json!({"columns": columns, "target": {"schema": "main", "name": name}, "target_columns": target_columns});
    assert_eq!(to_value(&pairs.foreign_keys).unwrap(), json!([key(vec![0], "Users", vec!["Id"])]));
    let keys = json!([key(vec![1, 0], "pairs", vec!["a", "b"]), key(vec![1], "Users", vec!["Id"])]);
    assert_eq!(to_value(&links.foreign_keys).unwrap(), keys);
    assert_eq!(table(&schema, "cheap").definition.as_deref(), Some("SELECT price AS p FROM users"));
}

#[tokio::test]
async fn virtual_tables_name_the_tables_that_they_show() {
    let (_database, engine) = open(
        "CREATE TABLE Posts (body); CREATE TABLE search_log (n);
         CREATE VIRTUAL TABLE search USING fts5(body, content = 'posts');
         CREATE VIRTUAL TABLE words USING fts5vocab('search', 'row');
         CREATE VIRTUAL TABLE copy USING fts4(body);
         CREATE TRIGGER copying AFTER INSERT ON posts BEGIN INSERT INTO copy VALUES (new.body); END;
         CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);",
    );
    let schema = engine.schema().await;
    for (name, kind, parents) in [
        ("search", TableKind::Virtual, &["Posts"][..]),
        ("copy", TableKind::Virtual, &["Posts"]),
        ("words", TableKind::Virtual, &["search"]),
        ("search_data", TableKind::Shadow, &["search"]),
        ("copy_segdir", TableKind::Shadow, &["copy"]),
        ("boxes_node", TableKind::Shadow, &["boxes"]),
        ("search_log", TableKind::Table, &[]),
    ] {
        let table = table(&schema, name);
        assert_eq!(table.kind, kind, "{name}");
        assert_eq!(Vec::from_iter(table.parents.iter().map(|parent| &parent.name)), parents, "{name}");
    }
    let columns = table(&schema, "search").columns.iter().map(|column| (column.name.as_str(), column.implicit));
    assert_eq!(Vec::from_iter(columns), [("body", false), ("search", true), ("rank", true)]);
}

#[tokio::test]
async fn what_is_broken_or_not_utf8_leaves_the_rest_readable() {
    let (_database, engine) = open(
        "CREATE TABLE t (good TYPE_, bad_); INSERT INTO t VALUES (1, 2); CREATE TABLE other_ (n);
         CREATE VIEW everything AS SELECT * FROM t; CREATE VIEW broken AS SELECT * FROM gone;
         CREATE TABLE vectors_chunks00 (n);
         PRAGMA writable_schema = ON;
         UPDATE sqlite_schema SET sql = replace(sql, '_', x'e9'), name = replace(name, '_', x'e9'),
           tbl_name = replace(tbl_name, '_', x'e9') WHERE name IN ('t', 'other_');
         INSERT INTO sqlite_schema VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(v)');",
    );
    let schema = engine.schema().await;
    let names = Vec::from_iter(schema.tables.iter().map(|table| &table.name));
    assert_eq!(names, ["broken", "everything", "t", "vectors", "vectors_chunks00"]);
    assert!(table(&schema, "broken").columns.is_empty() && table(&schema, "vectors").columns.is_empty());
    assert_eq!(table(&schema, "vectors_chunks00").kind, TableKind::Shadow);
    assert_eq!(Vec::from_iter(table(&schema, "t").columns.iter().map(|column| column.unreadable)), [false, true]);
    assert!(table(&schema, "everything").columns.iter().all(|column| column.unreadable));
    assert_eq!(engine.rows("SELECT good FROM t").await, json!([[1]]));
}

#[tokio::test]
async fn ten_thousand_relations_are_read() {
    // Written as rows, since each CREATE would scan those before it.
    let (_database, engine) = open(
        "CREATE TABLE t (n INTEGER PRIMARY KEY); PRAGMA writable_schema = ON;
         INSERT INTO sqlite_schema SELECT 'view', 'v' || value, 'v' || value, 0,
           'CREATE VIEW v' || value || ' AS SELECT n FROM t' FROM generate_series(1, 10000);",
    );
    let schema = engine.schema().await;
    assert_eq!(schema.tables.iter().filter(|table| table.columns[0].name == "n").count(), 10_001);
}

#[tokio::test]
async fn broken_views_and_tables_named_like_functions_cost_no_other_table() {
    let views =
        (0..300).map(|n| format!("CREATE VIEW v{n:03} AS SELECT n FROM {};", if n % 100 < 3 { "gone" } else { "t" }));
    let (_database, engine) = open(&format!(
        "BEGIN; CREATE TABLE t (n); CREATE TABLE json_each (n); CREATE TABLE pragma_table_xinfo (n); {}
         CREATE VIEW z AS SELECT n FROM gone; COMMIT",
        views.collect::<String>()
    ));
    let schema = engine.schema().await;
    let (broken, whole): (Vec<_>, Vec<_>) = schema.tables.iter().partition(|table| table.columns.is_empty());
    let broken = Vec::from_iter(broken.iter().map(|table| table.name.as_str())).join(" ");
    assert_eq!(broken, "v000 v001 v002 v100 v101 v102 v200 v201 v202 z");
    assert_eq!(whole.iter().filter(|table| table.columns.len() == 1).count(), 294);
}

#[tokio::test]
async fn after_each_change_the_schema_is_as_if_read_afresh() {
    let (database, engine) = open(
        "PRAGMA journal_mode = WAL; CREATE TABLE still (n); CREATE TABLE Parent (id INTEGER PRIMARY KEY, n);
         CREATE TABLE child (parent REFERENCES parent, other REFERENCES still (n)); CREATE TABLE orphan (n REFERENCES later);
         CREATE VIEW everything AS SELECT * FROM parent; INSERT INTO parent VALUES (1, 1);",
    );
    let first = engine.schema().await;
    for change in [
        "UPDATE parent SET n = 2",
        "ALTER TABLE parent ADD COLUMN added",
        "CREATE TABLE later (id INTEGER PRIMARY KEY)",
        "CREATE UNIQUE INDEX once ON CHILD (parent)",
        "ANALYZE parent",
        "INSERT INTO parent (id) VALUES (2); ANALYZE parent",
        "DROP TABLE parent; CREATE TABLE PARENT (n, key INTEGER PRIMARY KEY)",
        "DROP TABLE later; DROP INDEX once",
        "CREATE VIRTUAL TABLE words USING fts5(body, content = 'child')",
    ] {
        database.execute(change);
        let schema = engine.schema().await;
        assert_eq!(schema, Unguarded::open(&database.url()).schema().await, "{change}");
        assert!(std::ptr::eq(table(&schema, "still"), table(&first, "still")), "{change}");
    }
}
