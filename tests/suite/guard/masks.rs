//! Masks on columns with a character set or a collation of their own.

use serde_json::json;
use sqlward::mask::MaskKey;

use crate::support::{Database, Deployment, Dialect, MASK_KEY, on_engines};

const HASHED: &str = "allow = ['*']\nmask = { '*.name' = 'hash' }";

fn text_in_any_character_set_is_hashed(dialect: Dialect) {
    for set in ["latin1", "ascii", "cp1251", "gbk", "utf16", "utf8mb4 COLLATE utf8mb4_bin"] {
        let script = format!("CREATE TABLE t (name varchar(9) CHARSET {set}); INSERT INTO t VALUES ('ann')");
        let database = Database::with(dialect, &script);
        let reply = Deployment::on(&database, HASHED).serve(&[]).query("SELECT name FROM t WHERE name <> 'a'");
        assert_eq!(reply.rows(), &json!([[MaskKey::new(MASK_KEY).hash(b"ann")]]), "{set}");
    }
}
on_engines!(text_in_any_character_set_is_hashed: mysql, mariadb);

fn bytes_that_are_no_text_are_hashed(dialect: Dialect) {
    let database = Database::new(dialect);
    let (name, url) = (format!("{}_bytes", database.name), format!("{}_bytes", database.url()));
    database.execute(&format!("CREATE DATABASE {name} ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0"));
    let script = "CREATE TABLE t AS SELECT convert_from('\\x636166e9', 'SQL_ASCII') AS name";
    crate::support::Connection::open(dialect, &url).execute(script).unwrap();
    let reply = Deployment::at(&url, HASHED).serve(&[]).query("SELECT name FROM t");
    database.execute(&format!("DROP DATABASE {name} WITH (FORCE)"));
    assert_eq!(reply.rows(), &json!([[MaskKey::new(MASK_KEY).hash(b"caf\xe9")]]));
}
on_engines!(bytes_that_are_no_text_are_hashed: postgres);

#[test]
fn a_masked_column_still_ignores_case_on_sqlite() {
    let script = "CREATE TABLE t (email text COLLATE NOCASE); INSERT INTO t VALUES ('a@X.org'), ('b@x.org')";
    let database = Database::with(Dialect::Sqlite, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 't.email' = 'email' }");
    let sql = "SELECT count(*), count(DISTINCT email), sum(email = '***@x.org' COLLATE BINARY) FROM t WHERE email = '***@x.org'";
    assert_eq!(deployment.serve(&[]).query(sql).rows(), &json!([[2, 1, 1]]));
}

fn a_masked_column_still_ignores_case(dialect: Dialect) {
    let script = "
        CREATE EXTENSION citext; CREATE DOMAIN address AS citext CHECK (VALUE NOT LIKE '*%');
        CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE t (a citext, b address, c text COLLATE caseless, d text COLLATE \"C\");
        INSERT INTO t SELECT e, e, e, e FROM unnest(ARRAY['a@X.org', 'b@x.org', NULL]) e";
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 't.*' = 'email' }");
    let mut client = deployment.serve(&[]);
    for (column, expected) in [("a", 2), ("b", 2), ("c", 2), ("d", 1)] {
        let sql = format!("SELECT count(*) FROM t WHERE {column} = '***@x.org'");
        assert_eq!(client.query(&sql).rows(), &json!([[expected]]), "{column}");
    }
}
on_engines!(a_masked_column_still_ignores_case: postgres);

fn stars_borrow_the_widest_character_set(dialect: Dialect) {
    let script = "
        CREATE TABLE t (code varchar(2) CHARSET latin1, name varchar(9), pin integer, level enum('a')) CHARSET utf8mb4;
        INSERT INTO t VALUES ('a', 'a', 1, 'a')";
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 't.pin' = 'redact', 't.level' = 'redact' }");
    let sql = "SELECT replace(pin, '*', '★'), replace(level, '*', '★') FROM t WHERE pin <> '日本' AND level <> '日本'";
    assert_eq!(deployment.serve(&[]).query(sql).rows(), &json!([["★★★", "★★★"]]));
}
on_engines!(stars_borrow_the_widest_character_set: mysql, mariadb);

#[test]
fn a_year_is_found_before_any_zone_on_sqlite() {
    let script =
        "CREATE TABLE t (at text); INSERT INTO t VALUES ('2020-03-04 10:00:00+02'), ('1234-56-78 9'), ('1990-05-17')";
    let database = Database::with(Dialect::Sqlite, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 't.at' = 'year' }");
    assert_eq!(deployment.serve(&[]).query("SELECT at FROM t").rows(), &json!([[2020], [null], [1990]]));
}
