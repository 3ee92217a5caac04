//! Faults of the servers' planners, which the guard steers round.

use serde_json::json;

use crate::support::{Database, Deployment, Dialect, difference, on_engines};

const SCRIPT: &str = "
    CREATE TABLE members (member integer, team integer);
    INSERT INTO members VALUES (1, 1), (2, 2);
    CREATE VIEW teams AS SELECT * FROM members;
    CREATE TABLE visits (id integer PRIMARY KEY);
    INSERT INTO visits VALUES (0), (1), (2), (3), (4), (5), (6), (7);
    CREATE TABLE people (id integer PRIMARY KEY, visit integer);
    CREATE INDEX people_by_visit ON people (visit);
    INSERT INTO people VALUES (0, 9), (1, 1), (2, NULL), (3, NULL), (4, NULL), (5, 2), (6, 9), (7, 9), (8, 8);
    CREATE TABLE tags (id integer PRIMARY KEY, tenant integer);
    INSERT INTO tags VALUES (0, 1), (1, 2), (2, 1), (3, 1), (4, 1), (5, 1), (6, 1), (7, 2), (8, 2);";

fn only_the_tenants_rows_are_joined(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    if dialect.is_mysql_family() {
        database.execute("ANALYZE TABLE visits, people, tags");
    }
    for (filter, condition) in [
        ("tags = 'tenant IN (SELECT team FROM members WHERE member = 1)'", ""),
        ("tags = 'tenant IN (SELECT team FROM teams WHERE member = 1)'", ""),
        ("tags = 'EXISTS (SELECT 1 FROM members WHERE team = tenant AND member = 1)'", ""),
        ("members = 'member = 1'", "AND t.tenant IN (SELECT team FROM members)"),
        ("members = 'member = 1'", "AND EXISTS (SELECT 1 FROM members WHERE team = t.tenant)"),
    ] {
        let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter = {{ {filter} }}"));
        let mut client = deployment.serve(&[]);
        let people = format!("people p JOIN tags t ON p.id = t.id {condition}");
        let select = format!("SELECT max(p.visit), count(p.id) FROM visits v LEFT JOIN ({people}) ON p.visit = v.id");
        for sql in [
            format!("WITH counted AS ({select}) SELECT * FROM counted"),
            format!("({select}) UNION ({select})"),
            format!("VALUES {}(2, 1) UNION {select}", if dialect == Dialect::MySql { "ROW" } else { "" }),
            format!(
                "SELECT 2, 8 - count(*) FROM visits v WHERE NOT EXISTS (SELECT 1 FROM {people} WHERE p.visit = v.id)"
            ),
            select,
        ] {
            assert_eq!(client.query(&sql).rows(), &json!([[2, 1]]), "{filter}: {sql}");
        }
    }
}

on_engines!(only_the_tenants_rows_are_joined: postgres, mysql, mariadb);

fn a_redacted_number_compares_with_text_of_any_collation(dialect: Dialect) {
    let script = "
        CREATE TABLE cards (pin integer, holder varchar(20)) COLLATE utf8mb4_swedish_ci;
        INSERT INTO cards VALUES (1234, '***'), (NULL, 'ann');";
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 'cards.pin' = 'redact' }");
    let mut client = deployment.serve(&[]);
    for sql in [
        "SELECT count(*) FROM cards WHERE pin IN (SELECT '7' UNION SELECT holder FROM cards)",
        "SELECT count(*) FROM cards JOIN (SELECT max((SELECT max(pin) FROM cards)) AS most) d ON holder = most",
    ] {
        assert_eq!(client.query(sql).rows(), &json!([[1]]), "{sql}");
    }
}

on_engines!(a_redacted_number_compares_with_text_of_any_collation: mysql, mariadb);

fn a_redacted_number_compares_with_another_tables_text(dialect: Dialect) {
    let script = "
        CREATE TABLE cards (pin integer);
        CREATE TABLE notes (note varchar(20)) COLLATE utf8mb4_swedish_ci;
        INSERT INTO cards VALUES (1234); INSERT INTO notes VALUES ('***');";
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 'cards.pin' = 'redact' }");
    let mut client = deployment.serve(&[]);
    for (sql, expected) in [
        ("SELECT pin FROM cards WHERE pin IN (SELECT note FROM notes EXCEPT SELECT 'ash')", "***"),
        ("SELECT concat(pin, ' €') FROM (SELECT pin FROM cards LIMIT 5) c WHERE pin <> 'é'", "*** €"),
    ] {
        assert_eq!(client.query(sql).rows(), &json!([[expected]]), "{sql}");
    }
}

on_engines!(a_redacted_number_compares_with_another_tables_text: mysql, mariadb);

fn a_workaround_keeps_a_values_type(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    database
        .execute("CREATE TABLE shirts (id integer, size enum('s', 'm')); INSERT INTO shirts VALUES (1, 's'), (2, 'm')");
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter = { shirts = 'id > 0' }");
    let mut client = deployment.serve(&[]);
    for sql in [
        "SELECT size FROM shirts s GROUP BY size HAVING 1 IN (SELECT s.size FROM people)",
        "SELECT id, id <= ALL (SELECT 0x61) AS low, size > ANY (SELECT 1) AS later FROM shirts",
    ] {
        assert_eq!(difference(dialect, sql, &client.query(sql), &database.answer(sql)), None, "{sql}");
    }
}

on_engines!(a_workaround_keeps_a_values_type: mysql, mariadb);

fn a_hash_does_not_change_what_a_subquery_gives(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, "allow = ['*']\nmask = { 'people.visit' = 'hash' }");
    let mut client = deployment.serve(&[]);
    let hashed = "SELECT id FROM people WHERE visit <> ''";
    let row = if dialect == Dialect::MySql { "ROW" } else { "" };
    let beside_no_rows = |value: &str| format!("SELECT count(*) + {value} AS n FROM tags WHERE id = 100");
    let counted = beside_no_rows(&format!("(SELECT count(*) FROM ({hashed}) h)"));
    for sql in [
        beside_no_rows(&format!("6 * EXISTS ({hashed})")),
        beside_no_rows(&format!("(WITH h AS ({hashed}) SELECT count(*) FROM h JOIN h again USING (id))")),
        format!("WITH c AS ({counted}) SELECT n FROM c JOIN c again USING (n)"),
        format!("WITH o AS (SELECT 1), c AS (WITH d AS ({counted}) SELECT n FROM d, o) SELECT max(c.n) FROM c, c again"),
        format!("WITH RECURSIVE r AS ({counted} UNION SELECT n - 1 FROM r WHERE n > 0) SELECT max(n) FROM r"),
        "SELECT 6 WHERE 5 > ALL (SELECT nullif(id, 1) FROM people WHERE visit <> '' INTERSECT SELECT 1 EXCEPT SELECT 1)"
            .to_owned(),
        format!("SELECT * FROM (VALUES {row}((SELECT count(*) FROM ({hashed}) h))) v"),
        counted,
    ] {
        assert_eq!(client.query(&sql).rows(), &json!([[6]]), "{sql}");
    }
}

on_engines!(a_hash_does_not_change_what_a_subquery_gives: mysql, mariadb);

fn a_full_join_needs_no_equality(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter = { tags = 'tenant = 2' }");
    let mut client = deployment.serve(&[]);
    for (from, expected) in [
        ("tags t FULL JOIN members m ON t.id < m.team", json!([[4, 3, 2]])),
        ("tags t FULL JOIN members m ON t.id IS NULL AND t.id / 2 > 0", json!([[5, 3, 2]])),
        ("tags t LEFT JOIN visits v USING (id) FULL JOIN members m ON v.id < m.team OR FALSE", json!([[4, 3, 2]])),
        ("tags t FULL JOIN members m ON t.id < m.team FULL JOIN (SELECT 1 AS n) o ON n > t.id", json!([[5, 3, 2]])),
    ] {
        let sql = format!("SELECT count(*), count(t.id), count(m.team) FROM {from}");
        assert_eq!(client.query(&sql).rows(), &expected, "{sql}");
    }
}

on_engines!(a_full_join_needs_no_equality: postgres);

/// On a bare table, MySQL gives the subquery the last group's key in the total.
fn a_subquery_sees_no_key_in_a_total(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter = { tags = 'tenant = 2' }");
    let grouping = if dialect == Dialect::Postgres { "ROLLUP (t.id)" } else { "t.id WITH ROLLUP" };
    let sql = format!(
        "SELECT count(*), count(n) FROM (SELECT (SELECT 1 FROM members GROUP BY team HAVING t.id <> 5 LIMIT 1) AS n
           FROM tags t GROUP BY {grouping}) totals"
    );
    assert_eq!(deployment.serve(&[]).query(&sql).rows(), &json!([[4, 3]]));
}

on_engines!(a_subquery_sees_no_key_in_a_total: postgres, mysql);

fn a_zero_date_is_still_null(dialect: Dialect) {
    let script = "
        SET sql_mode = ''; CREATE TABLE t (id integer, day date NOT NULL, at datetime NOT NULL);
        INSERT INTO t VALUES (1, 0, 0), (2, 0, 0), (3, '2020-01-01', '2020-01-01')";
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter.t = 'id <> 2'");
    let mut client = deployment.serve(&[]);
    for column in ["day", "at"] {
        assert_eq!(client.query(&format!("SELECT id FROM t WHERE {column} IS NULL")).rows(), &json!([[1]]));
    }
}

on_engines!(a_zero_date_is_still_null: mysql, mariadb);

fn a_key_that_a_child_repeats_makes_one_group(dialect: Dialect) {
    let script = "
        CREATE TABLE t (id integer PRIMARY KEY, n integer); CREATE TABLE child () INHERITS (t);
        INSERT INTO t VALUES (1, 1); INSERT INTO child VALUES (1, 2)";
    let database = Database::with(dialect, script);
    let deployment = Deployment::on(&database, "allow = ['t']\nfilter.t = 'n > 0'");
    assert_eq!(deployment.serve(&[]).query("SELECT n > 0, count(*) FROM t GROUP BY id").rows(), &json!([[true, 2]]));
}

on_engines!(a_key_that_a_child_repeats_makes_one_group: postgres);

#[test]
#[ignore = "needs scripts/test"]
fn on_mysql_having_finds_the_columns_of_an_open_derived_table() {
    let database =
        Database::with(Dialect::MySql, "CREATE TABLE s (id int PRIMARY KEY, n int); INSERT INTO s VALUES (1, 5)");
    let deployment = Deployment::on(&database, "allow = ['*']");
    let mut client = deployment.serve(&[]);
    for (sql, rows) in [
        (
            "WITH w AS (SELECT id, 0 AS b FROM s)
             SELECT u.b, (SELECT id FROM w GROUP BY b, id HAVING b = 0 LIMIT 1) FROM w u GROUP BY u.b",
            json!([[0, 1]]),
        ),
        ("SELECT id, n FROM s t HAVING id = 1 AND 5 IN (SELECT n FROM (SELECT t.n FROM s) d)", json!([[1, 5]])),
    ] {
        assert_eq!(client.query(sql).rows(), &rows, "{sql}");
    }
}
