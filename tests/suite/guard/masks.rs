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
