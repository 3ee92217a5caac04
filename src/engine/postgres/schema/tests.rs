use serde_json::{Value, json, to_value};

use crate::catalog::{IndexKey, Schema, TableKind};
use crate::engine::postgres::tests::open;
use crate::engine::testing::{Unguarded, block_on, table};

fn schema_of(script: &str) -> Schema {
    let (_database, engine) = open(script);
    block_on(engine.schema())
}

fn field(schema: &Schema, name: &str, field: &str) -> Value {
    to_value(table(schema, name)).unwrap()[field].take()
}

#[test]
#[ignore = "needs scripts/test"]
fn reads_columns_keys_and_indexes() {
    let schema = schema_of(
        r#"CREATE TYPE mood AS ENUM ('sad', 'glad'); ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
        CREATE DOMAIN cents AS bigint; CREATE TYPE place AS (city text); CREATE SCHEMA billing;
        CREATE TABLE users (gone int, id int PRIMARY KEY, name varchar(9) COLLATE "C" NOT NULL, mood mood, owed cents,
            homes place[], twice int GENERATED ALWAYS AS (id * 2) STORED);
        ALTER TABLE users DROP gone; COMMENT ON TABLE users IS 'People'; COMMENT ON COLUMN users.name IS 'In full';
        CREATE UNIQUE INDEX mixed ON users (coalesce(name, ',)'), id, (id + 1)) INCLUDE (owed) WHERE id > 0;
        CREATE INDEX hashed ON users USING hash (name);
        CREATE TABLE billing.cards (note text, owner int REFERENCES users);
        INSERT INTO billing.cards SELECT FROM generate_series(1, 7); ANALYZE billing.cards;
        CREATE TEMP TABLE passing (n int); CREATE SEQUENCE counter;"#,
    );
    assert_eq!(schema.tables.iter().map(|table| &table.name).collect::<Vec<_>>(), ["cards", "users"]);
    assert!(schema.version[0] >= 12 && schema.search_path == ["public"] && schema.database.starts_with('t'));
    assert_eq!(
        field(&schema, "users", "columns"),
        json!([
            {"name": "id", "type": "integer", "kind": "integer", "nullable": false},
            {"name": "name", "type": "character varying(9)", "kind": "text", "nullable": false, "comment": "In full",
                "collation": "C"},
            {"name": "mood", "type": "mood", "kind": "enum", "nullable": true, "enum_values": ["sad", "calm", "glad"]},
            {"name": "owed", "type": "cents", "kind": "integer", "nullable": true},
            {"name": "homes", "type": "place[]", "kind": "array", "nullable": true,
                "composite": {"schema": "public", "name": "place"}},
            {"name": "twice", "type": "integer", "kind": "integer", "nullable": true, "generated": "(id * 2)"},
        ])
    );
    assert_eq!(
        field(&schema, "users", "indexes"),
        json!([
            {"name": "users_pkey", "keys": [0], "unique": true, "primary": true},
            {"name": "hashed", "keys": [1], "method": "hash"},
            {"name": "mixed", "keys": ["COALESCE(name, ',)'::character varying)", 0, "(id + 1)"], "unique": true,
                "predicate": "(id > 0)"},
        ])
    );
    let users = table(&schema, "users");
    assert_eq!((users.comment.as_deref(), users.primary_key.as_slice()), (Some("People"), &[0][..]));
    assert_eq!(table(&schema, "cards").approximate_rows, Some(7));
    assert_eq!(
        field(&schema, "cards", "foreign_keys"),
        json!([{"columns": [1], "target": {"schema": "public", "name": "users"}, "target_columns": ["id"]}])
    );
}

#[test]
#[ignore = "needs scripts/test"]
fn reads_the_other_roads_to_a_table() {
    let schema = schema_of(
        "CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (9);
        CREATE TABLE notes (event int REFERENCES events); CREATE TABLE memos () INHERITS (notes);
        CREATE VIEW one AS SELECT 1 AS n; CREATE MATERIALIZED VIEW kept AS SELECT * FROM notes;
        CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER far FOREIGN DATA WRAPPER nothing;
        CREATE FOREIGN TABLE remote (n int) SERVER far; CREATE EXTENSION pg_buffercache;",
    );
    let kinds = ["events", "early", "memos", "one", "kept", "remote"].map(|name| table(&schema, name).kind);
    use TableKind::{Foreign, MaterializedView, Partition, Table, View};
    assert_eq!(kinds, [Table, Partition, Table, View, MaterializedView, Foreign]);
    assert_eq!(field(&schema, "early", "parents"), json!([{"schema": "public", "name": "events"}]));
    assert_eq!(field(&schema, "memos", "parents"), json!([{"schema": "public", "name": "notes"}]));
    assert_eq!(table(&schema, "notes").foreign_keys.len(), 1);
    assert_eq!(field(&schema, "one", "definition"), "SELECT 1 AS n");
    assert!(table(&schema, "kept").definition.as_ref().unwrap().ends_with("FROM notes"));
    assert!(table(&schema, "pg_buffercache").from_extension && !table(&schema, "one").from_extension);
}

#[test]
#[ignore = "needs scripts/test"]
fn reads_routines_types_and_operators() {
    let schema = schema_of(
        "CREATE EXTENSION citext; CREATE TYPE pair AS (a int, b citext); CREATE DOMAIN cents AS int;
        CREATE DOMAIN spy AS regclass; CREATE DOMAIN spies AS spy[]; CREATE DOMAIN roles AS regrole[];
        CREATE TYPE hidden_spy AS (inside spy); CREATE TABLE t (n int);
        CREATE FUNCTION pairs() RETURNS SETOF pair LANGUAGE sql AS 'SELECT NULL::pair';
        CREATE FUNCTION outs(int, OUT x int, OUT int) LANGUAGE sql AS 'SELECT 1, 2';
        CREATE FUNCTION rows_of(n int) RETURNS TABLE (\"a,b\" int) LANGUAGE sql AS 'SELECT 1';
        CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int); CREATE PROCEDURE act() LANGUAGE sql AS 'SELECT 1';
        CREATE OPERATOR === (function = int4eq, leftarg = int, rightarg = int);",
    );
    let own: Vec<_> = schema.routines.iter().filter(|routine| !routine.from_extension).collect();
    assert_eq!(
        to_value(own).unwrap(),
        json!([
            {"schema": "public", "name": "outs", "columns": ["x", "column2"]},
            {"schema": "public", "name": "pairs", "columns": ["a", "b"]},
            {"schema": "public", "name": "rows_of", "columns": ["a,b"]},
            {"schema": "public", "name": "total", "aggregate": true},
        ])
    );
    assert!(schema.routines.iter().any(|routine| routine.name == "citext_eq"));
    assert_eq!(schema.types.iter().map(|found| &found.name).collect::<Vec<_>>(), ["cents", "citext", "pair"]);
    assert_eq!(to_value(&schema.types[2].fields[1]).unwrap()["kind"], "text");
    let own: Vec<_> = schema.operators.iter().filter(|operator| !operator.from_extension).collect();
    assert!(own.len() == 1 && own[0].symbol == "===" && schema.operators.len() > 1);
}

#[test]
#[ignore = "needs scripts/test"]
fn marks_what_the_account_may_not_read() {
    let (database, _) = open(
        "CREATE TABLE whole (a int); CREATE TABLE part (a int, b int); CREATE TABLE closed (a int);
        CREATE SCHEMA locked; CREATE TABLE locked.behind (a int);",
    );
    let role = &database.name;
    database.execute(&format!(
        "CREATE ROLE {role}; GRANT SELECT ON whole, locked.behind TO {role}; GRANT SELECT (b) ON part TO {role}"
    ));
    let schema = block_on(Unguarded::open(&format!("{}?options=-crole%3D{role}", database.url())).schema());
    let unreadable = |name| table(&schema, name).columns.iter().map(|column| column.unreadable).collect::<Vec<_>>();
    assert_eq!(["whole", "part", "closed", "behind"].map(unreadable), [&[false][..], &[true, false], &[true], &[true]]);
}

#[test]
#[ignore = "needs scripts/test"]
fn a_locked_table_keeps_only_its_own_expressions_from_being_read() {
    let (database, engine) = open(
        "CREATE TABLE busy (n int, twice int GENERATED ALWAYS AS (n * 2) STORED); CREATE INDEX ON busy ((n + 1));
        CREATE VIEW over_busy AS SELECT n FROM busy; CREATE TABLE calm (n int); CREATE VIEW over_calm AS TABLE calm;",
    );
    database.execute("BEGIN; LOCK TABLE busy");
    let schema = block_on(engine.schema());
    assert_eq!(table(&schema, "busy").columns[1].generated.as_deref(), Some(""));
    assert_eq!(table(&schema, "busy").indexes[0].keys, [IndexKey::Expression(String::new())]);
    assert!(table(&schema, "over_busy").definition.is_none() && table(&schema, "over_calm").definition.is_some());
}

#[test]
#[ignore = "needs scripts/test"]
fn prints_more_views_than_it_locks_at_once() {
    let schema = schema_of(&(0..600).map(|n| format!("CREATE VIEW v{n} AS SELECT {n};")).collect::<String>());
    assert_eq!(schema.tables.iter().filter(|view| view.definition.is_some()).count(), 600);
}
