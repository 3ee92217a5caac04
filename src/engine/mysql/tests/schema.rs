use serde_json::{json, to_value};

use super::open;
use crate::catalog::{IndexKey, TableKind};
use crate::dialect::Dialect;
use crate::engine::testing::{Unguarded, block_on, call, settings, table};
use crate::engine::{self, Settings};
use crate::scratch::{Database, on_engines};

on_engines!(tables_are_described_in_full: mysql, mariadb);
fn tables_are_described_in_full(dialect: Dialect) {
    let (database, engine) = open(
        dialect,
        r"CREATE TABLE users (id int PRIMARY KEY, name varchar(9) COLLATE utf8mb4_bin NOT NULL COMMENT 'in full',
            mood enum('it''s', 'a,b', 'c\\d'), secret date INVISIBLE, loud varchar(20) AS (concat(name, '!''\\')),
            made timestamp DEFAULT CURRENT_TIMESTAMP, UNIQUE pair (name, id), FULLTEXT words (name)) COMMENT 'people';
          CREATE TABLE Users (a int, b varchar(9) COLLATE utf8mb4_bin, PRIMARY KEY (b, a),
            FOREIGN KEY (b, a) REFERENCES users (NAME, id));
          CREATE VIEW named AS SELECT name FROM users;
          CREATE TABLE gone (n int); CREATE VIEW broken AS SELECT n FROM gone; DROP TABLE gone;
          CREATE TABLE `part``1` (n int) ENGINE = MyISAM; CREATE TABLE merged (n int) ENGINE = MERGE UNION = (`part``1`);
          CREATE FUNCTION one() RETURNS int DETERMINISTIC RETURN 1; CREATE PROCEDURE nothing() DO 1;",
    );
    database.execute(match dialect {
        Dialect::MySql => "CREATE INDEX unused ON users ((concat(name, 'x'))) INVISIBLE",
        _ => "CREATE INDEX unused ON users (mood) IGNORED",
    });
    let schema = block_on(engine.schema());
    assert!(schema.dialect == dialect && schema.version[0] >= 8 && schema.search_path == [database.name.clone()]);
    assert_eq!(Vec::from_iter(schema.routines.iter().map(|routine| &routine.name)), ["one"]);

    let users = table(&schema, "users");
    assert!(users.comment.as_deref() == Some("people") && users.approximate_rows.is_some() && users.primary_key == [0]);
    let name = json!({
        "name": "name", "type": "varchar(9)", "kind": "text", "nullable": false, "comment": "in full",
        "collation": "utf8mb4_bin",
    });
    assert_eq!(to_value(&users.columns[1]).unwrap(), name);
    assert_eq!(*users.columns[2].enum_values, ["it's", "a,b", r"c\d"]);
    assert!(users.columns[3].implicit && users.columns[5].generated.is_none());
    let generated = users.columns[4].generated.as_deref().unwrap().replace("_utf8mb4", "");
    assert_eq!(generated, r"concat(`name`,'!\'\\')");
    let expression = IndexKey::Expression("concat(`name`,_utf8mb4'x')".into());
    let indexes = json!([
        {"name": "PRIMARY", "keys": [0], "unique": true, "primary": true},
        {"name": "pair", "keys": [1, 0], "unique": true},
        {"name": "unused", "keys": [if dialect == Dialect::MySql { expression } else { IndexKey::Column(2) }], "unusable": true},
        {"name": "words", "keys": [1], "method": "fulltext"},
    ]);
    assert_eq!(to_value(&users.indexes).unwrap(), indexes);

    let other = table(&schema, "Users");
    let target = json!({"schema": database.name, "name": "users"});
    let keys = json!([{"columns": [1, 0], "target": target, "target_columns": ["name", "id"]}]);
    assert_eq!((to_value(&other.foreign_keys).unwrap(), &other.primary_key[..]), (keys, &[1, 0][..]));
    let view = table(&schema, "named");
    assert!(view.kind == TableKind::View && view.comment.is_none());
    assert!(view.definition.as_ref().unwrap().starts_with("select "));
    assert_eq!(table(&schema, "broken").comment, None);
    assert_eq!(table(&schema, "merged").parents[0].name, "part`1");
}

on_engines!(other_databases_are_read_only_where_named: mysql, mariadb);
fn other_databases_are_read_only_where_named(dialect: Dialect) {
    let [own, named, _unnamed] = [(); 3].map(|()| Database::with(dialect, "CREATE TABLE t (n int)"));
    let other_schemas = vec![format!("*{}", &named.name[1..]), "mysql".into(), "*_schema".into()];
    let engine = Unguarded(engine::open(Settings { other_schemas, ..settings(&own.url()) }));
    let mut expected = [own.name.clone(), named.name.clone()];
    expected.sort();
    assert_eq!(Vec::from_iter(block_on(engine.schema()).tables.iter().map(|table| table.schema.clone())), expected);
}

on_engines!(an_account_sees_and_reports_only_what_it_has: mysql, mariadb);
fn an_account_sees_and_reports_only_what_it_has(dialect: Dialect) {
    let (database, root) = open(
        dialect,
        "CREATE TABLE users (id int, tenant int, name text, note text, PRIMARY KEY (id, tenant));
         CREATE TABLE logs (n int); CREATE TABLE secrets (n int)",
    );
    let name = &database.name;
    let default_role = if dialect == Dialect::MySql { "TO" } else { "FOR" };
    database.execute(&format!(
        "CREATE USER {name}@'127.0.0.1' IDENTIFIED BY 'a@b'; CREATE ROLE {name}_role;
         GRANT SELECT (id, name), UPDATE (note) ON users TO {name}@'127.0.0.1';
         GRANT SELECT, DELETE ON logs TO {name}_role; GRANT {name}_role TO {name}@'127.0.0.1';
         SET DEFAULT ROLE {name}_role {default_role} {name}@'127.0.0.1'"
    ));
    let limited = Unguarded::open(&database.url().replace("root@", &format!("{name}:a%40b@")));
    let (schema, account, superuser) = block_on(async {
        let call = call(60.0);
        (limited.0.schema(&call).await, limited.0.account(&call).await, root.0.account(&call).await)
    });
    database.execute(&format!("DROP USER {name}@'127.0.0.1'; DROP ROLE {name}_role"));

    let (schema, account, superuser) = (schema.unwrap(), account.unwrap(), superuser.unwrap());
    let columns = schema.tables.iter().flat_map(|table| &table.columns);
    let columns = Vec::from_iter(columns.map(|column| (column.name.as_str(), column.unreadable)));
    assert_eq!(columns, [("n", false), ("id", false), ("name", false), ("note", true)]);
    assert!(table(&schema, "users").primary_key.is_empty());
    assert_eq!((account.powers.len(), account.writable_tables, account.encrypted), (0, 2, Some(false)));
    assert_eq!((superuser.powers[0].as_str(), superuser.writable_tables), ("is a superuser", 3));
}
