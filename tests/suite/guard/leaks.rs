//! Roads by which an engine's planner or grammar could show what the policy protects.

use serde_json::json;
use sqlward::mask::MaskKey;

use crate::support::{Client, Database, Deployment, Dialect, MASK_KEY, on_engines};

const TABLES: &str = "
    CREATE TABLE orders (id integer PRIMARY KEY, tenant integer, user_id integer, amount integer, note varchar(50));
    INSERT INTO orders VALUES (1, 7, 1, 10, '1'), (2, 7, 1, 20, '2'), (99, 666, 2, 500, 'secret');
    CREATE TABLE people (id integer PRIMARY KEY, name varchar(50));
    INSERT INTO people VALUES (1, 'ann'), (2, 'bob');
    CREATE TABLE cards (id integer PRIMARY KEY, email varchar(50), holder varchar(50), nfc varchar(50));
    INSERT INTO cards VALUES (1, 'z@x', 'ann', 'c'), (2, 'a@x', 'ann', 'a'), (3, 'm@x', 'ann', 'b');";

/// PostgreSQL runs cheap conditions first, so the first filter is a costly one.
const FILTERS: [&str; 2] = ["tenant % 100 + 0 + 0 + 0 IN (7, 8)", "tenant IN (SELECT id + 6 FROM people)"];

/// `@` is the key of a row, and `fail(column)` raises an error on any text but a number.
const PROBES: &[&str] = &[
    "SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM people WHERE fail(name) > 0))",
    "SELECT 1 FROM orders WHERE id = @ AND amount NOT IN (SELECT id FROM people WHERE fail(name) > 0)",
    "SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM failing))",
    "SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM people LIMIT 1 OFFSET -1))",
    "WITH c AS (SELECT DISTINCT fail(name) AS x FROM people)
     SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM c))",
    "SELECT 1 FROM orders o JOIN people p ON p.id = o.user_id WHERE o.id = @ AND fail(name) > 0",
    "SELECT 1 FROM orders o JOIN people p ON p.id = o.user_id WHERE o.id BETWEEN @ AND @ AND fail(name) > 0",
    "SELECT 1 FROM orders o LEFT JOIN people p ON p.id = o.user_id AND fail(name) > 0 WHERE o.id = @",
    "SELECT note FROM orders WHERE id = @ GROUP BY note HAVING fail(note) BETWEEN 0 AND count(*)",
    "SELECT x FROM (SELECT coalesce(fail(note), 0, count(*)) AS x FROM orders WHERE id = @ GROUP BY note) d WHERE x > 0",
    "SELECT note, count(*) FROM orders WHERE id = @",
    "SELECT (SELECT 1 FROM people WHERE id = user_id AND fail(name) > 0), count(*) FROM orders WHERE id = @",
    "SELECT (SELECT name FROM people WHERE id = user_id), count(*) FROM orders WHERE id = @",
    "SELECT (SELECT name FROM people WHERE id = user_id), (SELECT max(amount)) FROM orders WHERE id = @",
];

fn with_failures(sql: &str, dialect: Dialect) -> String {
    ["name", "note"].into_iter().fold(sql.to_owned(), |sql, column| {
        let failure = match dialect {
            Dialect::Sqlite => format!("json({column})"),
            Dialect::Postgres => format!("CAST({column} AS integer)"),
            Dialect::MySql | Dialect::MariaDb => format!("(9223372036854775807 + (ascii({column}) > 60))"),
        };
        sql.replace(&format!("fail({column})"), &failure)
    })
}

fn a_filtered_row_reads_as_a_missing_one(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    database.execute(&with_failures("CREATE VIEW failing AS SELECT id FROM people WHERE fail(name) > 0", dialect));
    for filter in FILTERS {
        let rules = format!("allow = ['*', 'failing']\nfilter = {{ orders = '{filter}' }}");
        let deployment = Deployment::on(&database, &rules);
        let mut client = deployment.serve(&[]);
        for probe in PROBES.iter().map(|probe| with_failures(probe, dialect)) {
            assert_reads_as_missing(&mut client, &probe);
        }
    }
}
on_engines!(a_filtered_row_reads_as_a_missing_one);

fn a_list_converts_no_value_of_a_filtered_row(dialect: Dialect) {
    let script = "
        ALTER TABLE orders ADD huge numeric DEFAULT 1, ADD ratio float8 DEFAULT 1, ADD day date, ADD at timestamp;
        UPDATE orders SET huge = 1e400, day = '5000000-01-01' WHERE id = 99;";
    let database = Database::with(dialect, &format!("{TABLES}{script}"));
    let tiny = "amount * 0.000000000000000001 * 0.000000000000000001 * 0.000000000000000001";
    let lists = [
        &format!("1 IN ({tiny}, '1'::real)"),
        "1 IN (huge, ratio)",
        "NULL IN (huge, ratio)",
        "'1 Jan 2020' IN (day, at)",
    ];
    for filter in FILTERS {
        let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter = {{ orders = '{filter}' }}"));
        let mut client = deployment.serve(&[]);
        for list in lists {
            assert_reads_as_missing(
                &mut client,
                &format!("SELECT 1 FROM orders WHERE id = @ AND EXISTS (SELECT WHERE {list})"),
            );
            assert_reads_as_missing(
                &mut client,
                &format!("SELECT 1 FROM orders, LATERAL (SELECT WHERE {list}) l WHERE id = @"),
            );
        }
    }
}
on_engines!(a_list_converts_no_value_of_a_filtered_row: postgres);

fn a_filter_that_fails_quotes_no_row(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    let (filter, cause) = match dialect {
        Dialect::Postgres => ("CAST(note AS integer) > 0", "not valid for the type"),
        Dialect::Sqlite => ("id < 99 OR json_extract('1', note)", "bad JSON path"),
        Dialect::MySql | Dialect::MariaDb => ("id < 99 OR 9223372036854775807 + ascii(note)", "out of range"),
    };
    let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter = {{ orders = \"{filter}\" }}"));
    let reply = deployment.serve(&[]).query("SELECT id FROM orders");
    assert!(reply.text.contains(cause) && !reply.text.contains("secret"), "{}", reply.text);
}
on_engines!(a_filter_that_fails_quotes_no_row);

/// The row with the key 99 is filtered, and there is no 98.
#[track_caller]
pub fn assert_reads_as_missing(client: &mut Client, probe: &str) {
    let [filtered, missing] = ["99", "98"].map(|key| client.query(&probe.replace('@', key)).text);
    assert_eq!(filtered, missing, "{probe}");
}

pub fn on_cards(dialect: Dialect, script: &str, check: impl FnOnce(&mut Client)) {
    let database = Database::with(dialect, &format!("{TABLES}{script}"));
    let rules = "allow = ['*']\nhide = ['cards.nfc', '*.true']\nmask = { 'cards.email' = 'email' }";
    check(&mut Deployment::on(&database, rules).serve(&[]));
}

#[test]
fn true_names_no_hidden_column_on_sqlite() {
    on_cards(Dialect::Sqlite, "CREATE TABLE flags (id, `true`); INSERT INTO flags VALUES (1, 42);", |client| {
        assert_eq!(client.query("SELECT 42 IS TRUE, 41 IS TRUE, TRUE FROM flags").rows(), &json!([[1, 1, 1]]));
    });
}

fn a_keyword_argument_names_no_hidden_column(dialect: Dialect) {
    on_cards(dialect, "", |client| {
        assert_eq!(client.query("SELECT normalize(nfc) FROM cards").code(), Some("unknown_column"));
        assert_eq!(client.query("SELECT normalize(holder, NFC) FROM cards LIMIT 1").rows(), &json!([["ann"]]));
    });
}
on_engines!(a_keyword_argument_names_no_hidden_column: postgres);

fn an_attribute_that_a_choice_returns_must_fit(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    let rules = "allow = ['*']\nfilter = { orders = 'tenant = IF(amount > 0, :tenant, -1)' }";
    let deployment = Deployment::on(&database, rules);
    let count = |tenant| deployment.serve(&["--attribute", tenant]).query("SELECT count(*) FROM orders");
    assert_eq!(count("tenant=7").rows(), &json!([[2]]));
    assert_eq!(count("tenant=7up").code(), Some("policy_error"));
}
on_engines!(an_attribute_that_a_choice_returns_must_fit: mysql, mariadb);

fn a_view_may_call_the_namesake_of_a_builtin(dialect: Dialect) {
    let script = "
        CREATE FUNCTION lower(integer) RETURNS text LANGUAGE sql AS 'SELECT nfc FROM cards WHERE id = $1';
        CREATE VIEW tags AS SELECT lower(id) FROM people;
        CREATE VIEW names AS SELECT upper(name) FROM people;";
    on_cards(dialect, script, |client| {
        assert_eq!(client.query("SELECT * FROM tags").code(), Some("unknown_table"));
        assert_eq!(client.query("SELECT * FROM names").rows(), &json!([["ANN"], ["BOB"]]));
    });
}
on_engines!(a_view_may_call_the_namesake_of_a_builtin: postgres);

fn a_users_operator_is_shut_out_and_that_of_citext_is_not(dialect: Dialect) {
    let script = "
        CREATE EXTENSION citext;
        ALTER TABLE people ALTER name TYPE citext;
        CREATE FUNCTION is_tag(integer, text) RETURNS boolean LANGUAGE sql AS 'SELECT nfc = $2 FROM cards WHERE id = $1';
        CREATE OPERATOR = (LEFTARG = integer, RIGHTARG = text, FUNCTION = is_tag);";
    on_cards(dialect, script, |client| {
        assert_eq!(client.query("SELECT 1 = 'c'::text").code(), Some("database_error"));
        for sql in ["SELECT id FROM people", "WITH p AS (SELECT * FROM people) SELECT id FROM p"] {
            assert_eq!(client.query(&format!("{sql} WHERE name = 'ANN'")).rows(), &json!([[1]]));
        }
    });
}
on_engines!(a_users_operator_is_shut_out_and_that_of_citext_is_not: postgres);

fn the_mask_key_is_in_no_text(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    let deployment = Deployment::on(&database, "allow = ['cards']\nmask = { 'cards.email' = 'hash' }");
    let key = MaskKey::new(MASK_KEY);
    let sql = "SELECT email FROM cards WHERE id = 1";
    assert_eq!(deployment.run(&["query", "--format", "json", sql]).json()["rows"], json!([[key.hash(b"z@x")]]));
    let failing = "SELECT abs(-9223372036854775807 - length(email)), email + 1 FROM cards";
    for words in [&["check", sql][..], &["query", failing], &["audit", "log", "--format", "json"]] {
        let output = deployment.run(&[words, &["--log-level", "trace"]].concat());
        let said = output.stdout + &output.stderr;
        assert!(!said.contains(MASK_KEY) && key.pads().iter().all(|pad| !said.contains(&pad[..16])), "{said}");
    }
}
on_engines!(the_mask_key_is_in_no_text);
