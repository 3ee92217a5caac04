//! Roads by which an engine's planner or grammar could show what the policy protects.

use serde_json::json;
use sqlward::mask::MaskKey;

use crate::support::{Client, Database, Deployment, Dialect, MASK_KEY, on_engines};

pub const TABLES: &str = "
    CREATE TABLE orders (id integer PRIMARY KEY, tenant integer, user_id integer, amount integer, note varchar(50));
    INSERT INTO orders VALUES (1, 7, 1, 10, '1'), (2, 7, 1, 20, '2'), (99, 666, 2, 500, 'secret');
    CREATE TABLE people (id integer PRIMARY KEY, name varchar(50));
    INSERT INTO people VALUES (1, 'ann'), (2, 'bob');
    CREATE TABLE cards (id integer PRIMARY KEY, email varchar(50), holder varchar(50), nfc varchar(50));
    INSERT INTO cards VALUES (1, 'z@x', 'ann', 'c'), (2, 'a@x', 'ann', 'a'), (3, 'm@x', 'ann', 'b');";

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

fn an_attribute_must_fit_all_that_it_is_compared_with(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    for (filter, fits) in [(":tenant IN ('admin', tenant)", false), (":tenant IN (0, tenant)", true)] {
        let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter.orders = \"{filter}\""));
        let is_served = |tenant| !deployment.serve(&["--attribute", tenant]).query("SELECT id FROM orders").is_error;
        assert_eq!(["tenant=7", "tenant=7up"].map(is_served), [fits, false], "{filter}");
    }
}
on_engines!(an_attribute_must_fit_all_that_it_is_compared_with: mysql, mariadb);

fn an_attribute_must_fit_wherever_it_ends_up(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    for (filter, fitting) in [
        ("coalesce(nullif(:a, ''), 0) = tenant", "7"),
        ("tenant = CASE note WHEN note THEN :a END", "7"),
        ("nullif(tenant, :a) IS NULL", "7"),
        ("tenant = CAST(:a AS char)", "7"),
        ("IF(:a, tenant = 7, FALSE)", "true"),
        ("tenant = 7 AND :a IS TRUE", "true"),
    ] {
        let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter.orders = \"{filter}\""));
        let count =
            |value| deployment.serve(&["--attribute", &format!("a={value}")]).query("SELECT count(*) FROM orders");
        assert_eq!(count(fitting).rows(), &json!([[2]]), "{filter}");
        assert_eq!(count("7up").code(), Some("policy_error"), "{filter}");
    }
}
on_engines!(an_attribute_must_fit_wherever_it_ends_up: mysql, mariadb);

fn a_whole_row_shows_no_column_that_is_newer_than_the_catalog(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['*.nfc']\nfilter.orders = 'tenant = 7'");
    let mut client = deployment.serve(&[]);
    for table in ["people", "orders"] {
        let sql = format!("SELECT to_jsonb(t) FROM {table} t");
        let before = client.query(&sql).rows().clone();
        database.execute(&format!("ALTER TABLE {table} ADD nfc text DEFAULT 'secret'"));
        assert_eq!(client.query(&sql).rows(), &before);
    }
}
on_engines!(a_whole_row_shows_no_column_that_is_newer_than_the_catalog: postgres);

fn a_users_overload_of_an_allowed_function_does_not_run(dialect: Dialect) {
    let body = "RETURNS text LANGUAGE sql AS 'SELECT min(nfc) FROM cards'";
    let script = format!(
        r#"CREATE EXTENSION pg_trgm; CREATE FUNCTION similarity(integer) {body};
           CREATE FUNCTION "current_schema"(integer) {body};"#
    );
    on_cards(dialect, &script, |client| {
        assert_eq!(client.query("SELECT similarity(1)").code(), Some("function_not_allowed"));
        assert_eq!(client.query("SELECT current_schema(1)").code(), Some("database_error"));
        assert_eq!(client.query("SELECT current_schema(), current_schema").rows(), &json!([["public", "public"]]));
    });
}
on_engines!(a_users_overload_of_an_allowed_function_does_not_run: postgres);

fn a_misjudged_record_calls_no_function(dialect: Dialect) {
    let script = "CREATE FUNCTION amount(people) RETURNS text LANGUAGE sql AS 'SELECT min(nfc) FROM cards'";
    let sql = "SELECT (x).amount FROM (SELECT (unnest(d)).f AS x
               FROM (SELECT NULL::orders AS f, r AS unnest FROM (SELECT p AS f FROM people p) r) d) z";
    on_cards(dialect, script, |client| assert_eq!(client.query(sql).code(), Some("unknown_column")));
}
on_engines!(a_misjudged_record_calls_no_function: postgres);

fn a_keyword_that_an_older_server_lacks_is_a_name(dialect: Dialect) {
    let script = r#"ALTER TABLE cards RENAME nfc TO "system_user";
        CREATE FUNCTION "json_value"(text) RETURNS text LANGUAGE sql AS 'SELECT $1'"#;
    let database = Database::with(dialect, &format!("{TABLES}{script}"));
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['cards.system_user']");
    let mut snapshot = deployment.run(&["policy", "snapshot"]).expect_status(0).json();
    snapshot["databases"]["shop"]["version"] = json!([15, 0, 0]);
    deployment.write("old.json", snapshot.to_string());
    let check = |sql| deployment.run(&["check", "--schema", "old.json", sql]).stdout;
    assert!(check("SELECT system_user FROM cards").contains("unknown_column"));
    assert!(check("SELECT json_value('1')").contains("pg_catalog.json_value"));
}
on_engines!(a_keyword_that_an_older_server_lacks_is_a_name: postgres);

fn a_keyword_that_the_server_lacks_reaches_nothing(dialect: Dialect) {
    let script = "CREATE FUNCTION `rollup`(x integer) RETURNS text READS SQL DATA RETURN (SELECT min(nfc) FROM cards);
        ALTER TABLE cards ADD `_gb18030` varchar(9) DEFAULT 'secret'";
    let database = Database::with(dialect, &format!("{TABLES}{script}"));
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['cards._gb18030']");
    let mut client = deployment.serve(&[]);
    assert_eq!(client.query("SELECT 1 FROM people GROUP BY name, ROLLUP (id)").code(), Some("unsupported"));
    assert!(!client.query("SELECT _gb18030 'x' FROM cards").text.contains("secret"));
}
on_engines!(a_keyword_that_the_server_lacks_reaches_nothing: mysql, mariadb);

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

fn overloads_with_other_columns_are_not_guessed(dialect: Dialect) {
    let script = "
        CREATE FUNCTION pair(int, OUT a int, OUT b int) LANGUAGE sql AS 'SELECT 1, 2';
        CREATE FUNCTION pair(text, OUT a int, OUT b int, OUT c int) LANGUAGE sql AS 'SELECT 1, 2, 3'";
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nfunctions = ['pair']");
    let mut client = deployment.serve(&[]);
    assert_eq!(client.query("SELECT * FROM pair('a'::text)").code(), Some("unsupported"));
    assert_eq!(client.query("SELECT pair('a'::text)").rows(), &json!([["(1,2,3)"]]));
}
on_engines!(overloads_with_other_columns_are_not_guessed: postgres);
