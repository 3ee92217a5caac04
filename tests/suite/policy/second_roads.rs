//! Wildcards against what each engine really reports of views, relatives and generated columns.

use serde_json::json;

use crate::support::{Client, Database, Deployment, Dialect, on_engines, shop};

#[track_caller]
fn assert_roads(client: &mut Client, open: &[&str], closed: &[&str]) {
    for (tables, code) in [(open, None), (closed, Some("unknown_table"))] {
        for table in tables {
            let reply = client.query(&format!("SELECT * FROM {table}"));
            assert_eq!(reply.code(), code, "{table}: {}", reply.text);
            assert!(!reply.text.to_lowercase().contains("secret"), "{table}: {}", reply.text);
        }
    }
}

fn views_and_generated_columns_follow_their_inputs(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE people (id integer PRIMARY KEY, name varchar(20), card varchar(20),
           loud varchar(40) GENERATED ALWAYS AS (upper(replace(card, 'it''s', '\"'))) STORED,
           quiet varchar(40) GENERATED ALWAYS AS (lower(replace(name, 'a card', ''))) STORED);
         INSERT INTO people (id, name, card) VALUES (1, 'Ada', 'secret');
         CREATE TABLE stolen (card varchar(20));
         CREATE VIEW named AS SELECT p.id, upper(name) AS name FROM people p LEFT JOIN stolen ON name = 'x' WHERE id > 0;
         CREATE VIEW counted AS SELECT name, count(*) AS n FROM named GROUP BY name;
         CREATE VIEW starred AS SELECT * FROM people;
         CREATE VIEW shouted AS SELECT loud AS text FROM people;
         CREATE VIEW echoed AS SELECT * FROM shouted;
         CREATE VIEW matched AS SELECT name FROM people NATURAL JOIN stolen;
         CREATE VIEW nested AS SELECT (SELECT max(card) FROM people) AS top;",
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['people.card']");
    let mut client = deployment.serve(&[]);
    assert_roads(&mut client, &["people", "named", "counted"], &["starred", "shouted", "echoed", "matched", "nested"]);
    assert_eq!(client.query("SELECT * FROM people").rows(), &json!([[1, "Ada", "ada"]]));
    assert!(client.stderr().contains("shouted (reads people.loud"), "{}", client.stderr());
}

fn a_generated_column_follows_an_input_of_any_name(dialect: Dialect) {
    for name in ["téléphone", "工资", "it's", "a\\b"] {
        let quoted = dialect.identifier(name);
        let script = format!(
            "CREATE TABLE t (id integer, {quoted} varchar(9), loud varchar(9) GENERATED ALWAYS AS (upper({quoted})) STORED);
             INSERT INTO t (id, {quoted}) VALUES (1, 'secret')"
        );
        let database = Database::with(dialect, &script);
        let deployment = Deployment::on(&database, &format!("allow = ['*']\nhide = [{}]", json!(format!("t.{name}"))));
        assert_eq!(deployment.serve(&[]).query("SELECT * FROM t").rows(), &json!([[1]]), "{name}");
    }
}

fn a_generated_column_follows_an_input_in_any_spelling(dialect: Dialect) {
    for (name, expression) in [("größe", "concat(`größe`, _latin1 x'e9')"), ("οδοσ", "concat(`ΟΔΟΣ`, '')")]
    {
        let script = format!(
            "CREATE TABLE t (id integer, `{name}` varchar(9), copy varchar(20) AS ({expression}));
             INSERT INTO t (id, `{name}`) VALUES (1, 'secret')"
        );
        let database = Database::with(dialect, &script);
        let deployment = Deployment::on(&database, &format!("allow = ['*']\nhide = ['t.{name}']"));
        assert_eq!(deployment.serve(&[]).query("SELECT * FROM t").rows(), &json!([[1]]), "{name}");
    }
}
on_engines!(a_generated_column_follows_an_input_in_any_spelling: mysql, mariadb);

#[test]
fn a_view_reads_what_sqlite_takes_its_names_for() {
    let database = Database::with(
        Dialect::Sqlite,
        r#"CREATE TABLE users (id, card, "true", code INTEGER PRIMARY KEY); INSERT INTO users VALUES (1, 'secret', 1, 1);
           CREATE VIEW truth AS SELECT true FROM users;
           CREATE VIEW keyed AS SELECT (WITH c AS (SELECT "rowid" r) SELECT (SELECT r FROM c) FROM users);
           CREATE VIEW quoted AS WITH c AS (SELECT "card" s) SELECT (SELECT s FROM c) FROM users;
           CREATE VIEW shadowed AS
               SELECT (WITH c AS (SELECT card s) SELECT (SELECT s FROM c) FROM users) FROM (SELECT 1 card);
           CREATE VIEW ids AS WITH c AS (SELECT id FROM users) SELECT * FROM c;"#,
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['users.card', '*.true', '*.code']");
    assert_roads(&mut deployment.serve(&[]), &["ids"], &["quoted", "shadowed", "truth", "keyed"]);
}

fn a_view_of_a_system_catalog_must_be_named(dialect: Dialect) {
    let catalog = match dialect {
        Dialect::Sqlite => "SELECT name FROM sqlite_master",
        Dialect::Postgres => "SELECT rolname FROM pg_roles",
        Dialect::MySql | Dialect::MariaDb => "SELECT schema_name AS name FROM information_schema.schemata",
    };
    let script =
        format!("CREATE VIEW inner_view AS {catalog}; CREATE VIEW outer_view AS SELECT count(*) AS n FROM inner_view");
    let database = Database::with(dialect, &script);
    assert_roads(&mut Deployment::on(&database, "allow = ['*']").serve(&[]), &[], &["inner_view", "outer_view"]);
    assert_roads(&mut Deployment::on(&database, "allow = ['*', 'inner_view']").serve(&[]), &["outer_view"], &[]);
}

fn a_renamed_column_closes_a_running_server(dialect: Dialect) {
    let shop = shop(dialect);
    let deployment = Deployment::on(&shop, "allow = ['users']\nhide = ['users.password_hash']");
    let mut client = deployment.serve(&[]);
    assert_eq!(client.query("SELECT id FROM users").code(), None);
    shop.execute("ALTER TABLE users RENAME COLUMN password_hash TO digest");
    for sql in ["SELECT digest FROM users", "SELECT id FROM users"] {
        let reply = client.query(sql);
        assert!(reply.code() == Some("policy_error") && !reply.text.contains("password"), "{}", reply.text);
    }
    assert!(client.stderr().contains("users.password_hash"));
}

on_engines!(
    views_and_generated_columns_follow_their_inputs,
    a_generated_column_follows_an_input_of_any_name,
    a_view_of_a_system_catalog_must_be_named,
    a_renamed_column_closes_a_running_server
);

fn partitions_and_inheritance(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE events (id int, card text) PARTITION BY RANGE (id);
         CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id);
         CREATE SCHEMA parts; CREATE TABLE parts.first PARTITION OF early DEFAULT;
         INSERT INTO events VALUES (1, 'secret');
         CREATE MATERIALIZED VIEW kept AS SELECT * FROM events; CREATE MATERIALIZED VIEW ids AS SELECT id FROM events;
         CREATE TABLE base (note text); CREATE TABLE middle () INHERITS (base); CREATE TABLE leaf () INHERITS (middle);
         CREATE TABLE cousin () INHERITS (base); INSERT INTO leaf VALUES ('secret');",
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['events.card']\ndeny = ['leaf']");
    let closed = ["early", "parts.first", "kept", "base", "middle", "leaf"];
    assert_roads(&mut deployment.serve(&[]), &["events", "ids", "cousin"], &closed);
}

on_engines!(partitions_and_inheritance: postgres);

fn a_part_tells_nothing_of_a_hidden_column(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE cases (id int, illness text) PARTITION BY LIST (illness);
         CREATE TABLE flu PARTITION OF cases FOR VALUES IN ('flu');
         CREATE VIEW parts AS SELECT id, tableoid AS part FROM cases;
         INSERT INTO cases VALUES (1, 'flu');",
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['*.illness']");
    assert_roads(&mut deployment.serve(&[]), &["cases"], &["flu", "parts"]);
}

on_engines!(a_part_tells_nothing_of_a_hidden_column: postgres);

fn merge_tables_and_other_databases(dialect: Dialect) {
    let other = Database::with(dialect, "CREATE TABLE pay (amount text); INSERT INTO pay VALUES ('secret')");
    let database = Database::with(
        dialect,
        &format!(
            "CREATE TABLE one (card char(9)) ENGINE = MyISAM; CREATE TABLE two LIKE one; INSERT INTO one VALUES ('secret');
             CREATE TABLE merged (card char(9)) ENGINE = MERGE UNION = (one, two);
             CREATE VIEW abroad AS SELECT p.amount FROM two, {}.pay p",
            other.name
        ),
    );
    assert_roads(&mut Deployment::on(&database, "allow = ['*']\ndeny = ['one']").serve(&[]), &["two"], &["merged"]);
    assert_roads(&mut Deployment::on(&database, "allow = ['*']").serve(&[]), &["two"], &["abroad"]);
    let both = Deployment::on(&database, &format!("allow = ['*', '{}.*', 'mysq*.*', 'sys.*']", other.name));
    let mut client = both.serve(&[]);
    assert_eq!(client.query("SELECT count(*) FROM abroad").code(), None);
    assert_roads(&mut client, &[], &["mysql.user", "sys.version"]);
}

on_engines!(merge_tables_and_other_databases: mysql, mariadb);

#[test]
fn full_text_tables() {
    let database = Database::with(
        Dialect::Sqlite,
        "CREATE TABLE posts (id INTEGER PRIMARY KEY, title TEXT, body TEXT); INSERT INTO posts VALUES (1, 'hello', 'secret');
         CREATE VIRTUAL TABLE bodies USING fts5(body, content = 'posts', content_rowid = 'id');
         CREATE VIRTUAL TABLE titles USING fts5(title, content = 'posts', content_rowid = 'id');
         INSERT INTO bodies (bodies) VALUES ('rebuild'); INSERT INTO titles (titles) VALUES ('rebuild');
         CREATE VIRTUAL TABLE notes USING fts5(title, body); INSERT INTO notes VALUES ('hello', 'secret');
         CREATE VIRTUAL TABLE old USING fts4(title, body); INSERT INTO old VALUES ('hello', 'secret');
         CREATE VIRTUAL TABLE words USING fts5vocab(notes, row);
         CREATE VIEW found AS SELECT title FROM notes WHERE notes MATCH 'secret';
         CREATE VIEW found_by_call AS SELECT title FROM notes('secret');
         CREATE VIEW found_by_column AS SELECT title FROM old WHERE title MATCH 'body:secret';",
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['posts.body', 'notes.body', 'old.body']");
    let mut client = deployment.serve(&[]);
    let closed =
        ["bodies", "bodies_data", "notes_content", "old_content", "words", "found", "found_by_call", "found_by_column"];
    assert_roads(&mut client, &["posts", "titles", "notes"], &closed);
    assert_eq!(client.query("SELECT title FROM titles WHERE titles MATCH 'hello'").rows(), &json!([["hello"]]));
    for search in ["notes WHERE notes MATCH 'secret'", "notes('secret')", "old WHERE title MATCH 'body:secret'"] {
        let reply = client.query(&format!("SELECT title FROM {search}"));
        assert!(reply.is_error, "{search}: {}", reply.text);
    }
}
