//! Full-text indexes, which answer from all rows and columns.

use serde_json::json;

use crate::support::{Database, Deployment, Dialect, on_engines};

#[test]
fn no_cursor_or_search_reaches_a_protected_table_on_sqlite() {
    let database = Database::with(
        Dialect::Sqlite,
        "CREATE VIRTUAL TABLE notes USING fts5(title, body); INSERT INTO notes VALUES ('hello', 'secret');
         CREATE VIRTUAL TABLE open USING fts5(a, b); INSERT INTO open VALUES ('hello', 'world');
         CREATE VIRTUAL TABLE old USING fts4(title, body); INSERT INTO old VALUES ('hello', 'secret');
         CREATE VIEW titles AS SELECT title FROM notes; CREATE VIEW old_notes AS SELECT title, body FROM old;
         CREATE VIEW marked AS SELECT HIGHLIGHT(rowid, 1, '', '') AS b FROM open;
         CREATE TABLE found (title text); INSERT INTO found VALUES ('hello');",
    );
    let rules = "allow = ['notes', 'open', 'titles', 'old_notes', 'marked', 'found']
        hide = ['notes.body', 'old_notes.body']
        filter.found = 'title IN (SELECT title FROM notes)'";
    let deployment = Deployment::on(&database, rules);
    let mut client = deployment.serve(&[]);
    for sql in [
        "SELECT highlight(o.rowid, 1, '', '') FROM notes CROSS JOIN open o",
        "SELECT highlight(o.open, 1, '', '') FROM open('*reads') o WHERE EXISTS (SELECT 1 FROM notes)",
        "SELECT snippet(o.rowid, 1, '', '', '', 9) FROM titles CROSS JOIN open o",
        "SELECT highlight(o.rowid, 1, '', '') FROM found CROSS JOIN open o",
        "SELECT b FROM notes CROSS JOIN marked",
        "SELECT title FROM old_notes WHERE title MATCH 'body:sec*'",
    ] {
        assert_eq!(client.query(sql).code(), Some("unsupported"), "{sql}");
    }
    assert_eq!(client.query("SELECT highlight(open, 1, '[', ']') FROM open('world')").rows(), &json!([["[world]"]]));
    let named = Deployment::on(&database, "allow = ['marked', 'found']");
    assert_eq!(named.serve(&[]).query("SELECT count(*) FROM marked, found").rows(), &json!([[1]]));
}

fn match_reaches_no_protected_column_or_row(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE TABLE notes (id integer PRIMARY KEY, title text, body text, FULLTEXT (title, body), FULLTEXT (title));
         INSERT INTO notes VALUES (1, 'hello', 'secret'); CREATE TABLE filtered LIKE notes;",
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nhide = ['notes.body']\nfilter.filtered = 'id > 0'");
    let mut client = deployment.serve(&[]);
    let search =
        |columns, from| format!("SELECT id FROM {from} WHERE MATCH ({columns}) AGAINST ('hel* sec*' IN BOOLEAN MODE)");
    for (columns, from) in [
        ("title, title", "notes"),
        ("a, b", "(SELECT id, title AS a, title AS b FROM notes) n"),
        ("title", "filtered"),
        ("title", "(SELECT * FROM filtered) f"),
    ] {
        assert_eq!(client.query(&search(columns, from)).code(), Some("unsupported"), "{columns} of {from}");
    }
    assert_eq!(client.query(&search("title", "notes")).rows(), &json!([[1]]));
}
on_engines!(match_reaches_no_protected_column_or_row: mysql, mariadb);
