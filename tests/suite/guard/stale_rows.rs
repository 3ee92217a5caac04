//! MySQL and MariaDB may run a correlated subquery on the last row that they read, which here is a filtered one.

use serde_json::{Value, json};

use crate::support::{Database, Deployment, Dialect, assert_no_faults, on_engines};

const SCRIPT: &str = "
    CREATE TABLE people (id integer PRIMARY KEY, tenant integer, score integer);
    INSERT INTO people VALUES (0, 2, 77), (1, 1, 2), (2, 1, 5), (3, 1, 5), (4, 2, 77), (5, 1, 9), (9, 2, 77);
    CREATE TABLE marks (id integer PRIMARY KEY, mark integer);
    INSERT INTO marks VALUES (1, 2), (2, 77), (9, 1);";
const RULES: &str = "allow = ['*']\nfilter = { people = 'tenant = 1' }";

const SOURCES: [&str; 5] = [
    "people d",
    "(SELECT id, score FROM people) d",
    "(SELECT * FROM (SELECT id, (SELECT p.score) AS score FROM people p) e) d",
    "shown d",
    "marks m JOIN people d ON m.id <= d.id AND m.mark = 2",
];

/// Each is 1 for the scores 2 and 77, and 0 for the others.
const SUBQUERIES: [&str; 7] = [
    "(2 IN (SELECT 2 INTERSECT SELECT d.score % 75))",
    "(SELECT count(*) FROM marks WHERE mark = d.score)",
    "EXISTS (SELECT 1 FROM marks WHERE mark = d.score)",
    "(d.score IN (SELECT mark FROM marks))",
    "(2 IN (SELECT d.score % 75 FROM marks))",
    "(2 IN (SELECT d.score % 75))",
    "(2 IN (SELECT (SELECT d.score) % 75))",
];

fn a_subquery_reads_its_own_row(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let mut client = deployment.serve(&[]);
    let queries: [(&str, Value); 6] = [
        ("SELECT DISTINCT d.score FROM @ HAVING # = 1", json!([[2]])),
        (
            "SELECT score, f, count(*) FROM (SELECT d.score, # AS f FROM @) r GROUP BY score, f ORDER BY 1",
            json!([[2, 1, 1], [5, 0, 2], [9, 0, 1]]),
        ),
        ("SELECT DISTINCT d.score, # FROM @ ORDER BY 1", json!([[2, 1], [5, 0], [9, 0]])),
        ("SELECT d.score, count(*) + # FROM @ GROUP BY d.score ORDER BY 1", json!([[2, 2], [5, 2], [9, 1]])),
        ("SELECT d.score FROM @ GROUP BY d.score HAVING count(*) + # = 2 ORDER BY 1", json!([[2], [5]])),
        (
            "SELECT * FROM (SELECT d.score, count(*) + # AS n FROM @ GROUP BY d.score WITH ROLLUP) r
             WHERE score > 0 ORDER BY 1",
            json!([[2, 2], [5, 2], [9, 1]]),
        ),
    ];
    let mut faults = Vec::new();
    for (query, expected) in &queries {
        for (source, subquery) in SOURCES.iter().flat_map(|source| SUBQUERIES.map(|subquery| (source, subquery))) {
            let query = query.replace('@', source).replace('#', subquery);
            let reply = client.query(&format!("WITH shown AS (SELECT id, score FROM people) {query}"));
            faults.push((reply.body["rows"] != *expected).then(|| format!("{query}\n    {}", reply.text)));
        }
    }
    assert_no_faults(faults);
}

on_engines!(a_subquery_reads_its_own_row: mysql, mariadb);

/// Nothing in these can fail, so only the workaround fences them. The rows must be the same for a guess of 76.
fn a_right_guess_of_a_filtered_value_changes_nothing(dialect: Dialect) {
    let view = "CREATE VIEW flags AS SELECT id, tenant, score IN (SELECT 77 FROM marks) AS f77,
                score IN (SELECT 76 FROM marks) AS f76 FROM people;";
    let database = Database::with(dialect, &format!("{SCRIPT} {view}"));
    let deployment =
        Deployment::on(&database, "allow = ['*', 'flags']\nfilter = { people = 'tenant = 1', flags = 'tenant = 1' }");
    let mut client = deployment.serve(&[]);
    let flagged = "(SELECT id, score IN (SELECT # FROM marks) AS f FROM people) d";
    for sql in [
        "SELECT DISTINCT score FROM people d HAVING EXISTS (SELECT 1 FROM marks WHERE d.score = #)",
        "SELECT d.score s FROM marks m JOIN people d ON m.id <= d.id AND m.mark = 2
         HAVING EXISTS (SELECT 1 FROM marks WHERE s = #) ORDER BY 1",
        &format!("SELECT id, max(f), count(*) FROM {flagged} GROUP BY id"),
        &format!("SELECT id, f, count(*) FROM (SELECT * FROM {flagged}) e GROUP BY id"),
        "SELECT id, f#, count(*) FROM flags GROUP BY id",
        "SELECT DISTINCT d.score, (# IN (SELECT d.score)) x, (SELECT count(*) FROM marks WHERE mark = max(x)) FROM people d",
        "SELECT count(*), (SELECT count(*) FROM marks WHERE d.score = #) FROM people d WHERE d.id = 4",
    ] {
        let [right, wrong] = ["77", "76"].map(|guess| client.query(&sql.replace('#', guess)));
        assert_eq!((&right.body["rows"], right.code()), (&wrong.body["rows"], wrong.code()), "{sql}");
        // MySQL takes no column beside an aggregate unless it can tell that the column has one value.
        assert!(dialect == Dialect::MySql || !right.is_error, "{sql}: {}", right.text);
    }
}

on_engines!(a_right_guess_of_a_filtered_value_changes_nothing: mysql, mariadb);

fn a_subquery_in_order_by_reads_its_own_group(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let mut client = deployment.serve(&[]);
    for subquery in SUBQUERIES {
        let sql = format!("SELECT score FROM people d GROUP BY score ORDER BY count(*) + {subquery}, 1");
        assert_eq!(client.query(&sql).rows(), &json!([[9], [2], [5]]), "{sql}");
    }
}

on_engines!(a_subquery_in_order_by_reads_its_own_group: mysql, mariadb);

fn a_subquery_in_a_window_reads_its_own_group(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let mut client = deployment.serve(&[]);
    let mut faults = Vec::new();
    for (source, subquery) in SOURCES.iter().flat_map(|source| SUBQUERIES.map(|subquery| (source, subquery))) {
        for (window, expected) in [
            (format!("(ORDER BY count(*) * {subquery})"), json!([[2, 3], [5, 1], [9, 1]])),
            (format!("(PARTITION BY count(*) * {subquery} ORDER BY d.score)"), json!([[2, 1], [5, 1], [9, 2]])),
        ] {
            for (over, named) in [(window.as_str(), String::new()), ("w", format!("WINDOW w AS {window}"))] {
                let query = format!("SELECT d.score, rank() OVER {over} FROM {source} GROUP BY d.score {named}");
                let reply = client.query(&format!("WITH shown AS (SELECT id, score FROM people) {query} ORDER BY 1"));
                faults.push((reply.body["rows"] != expected).then(|| format!("{query}\n    {}", reply.text)));
            }
        }
    }
    assert_no_faults(faults);
}

on_engines!(a_subquery_in_a_window_reads_its_own_group: mysql, mariadb);

/// MariaDB would give 0 for the first, and crash on the second.
fn a_window_may_stand_beside_an_aggregate_of_no_rows(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let mut client = deployment.serve(&[]);
    let sought = "9.75 IN (SELECT (SELECT 1.25 FROM people ORDER BY id DESC LIMIT 1) FROM people p";
    for rest in ["", "LEFT JOIN (SELECT DISTINCT id a, id b FROM people) d ON p.score = d.b WHERE d.a < 0"] {
        let sql = format!("SELECT min(id), max(min(score)) OVER () FROM people WHERE {sought} {rest})");
        assert_eq!(client.query(&sql).rows(), &json!([[null, null]]), "{sql}");
    }
    let sql = "SELECT min(id) + 1, sum(count(*)) OVER w FROM people WHERE score > 2 WINDOW w AS (ORDER BY max(id))";
    assert_eq!(client.query(sql).rows(), &json!([[3, "3"]]));
}

on_engines!(a_window_may_stand_beside_an_aggregate_of_no_rows: mysql, mariadb);

/// MariaDB would look the key up once, with the last row that it stored.
fn a_subquery_with_no_table_follows_the_outer_row(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let sql = "WITH w AS (SELECT id FROM people UNION ALL SELECT mark FROM marks)
               SELECT count(*) FROM w WHERE id IN (SELECT (SELECT id ORDER BY 1 LIMIT 1))";
    assert_eq!(deployment.serve(&[]).query(sql).rows(), &json!([[7]]));
}

on_engines!(a_subquery_with_no_table_follows_the_outer_row);

/// MySQL would crash.
fn distinct_totals_may_be_united(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let mut client = deployment.serve(&[]);
    for (id, rows) in [(4, json!([])), (1, json!([[2, 2], [2, 2]]))] {
        let arm = format!(
            "SELECT DISTINCT d.score s, count(*) + (SELECT count(*) FROM marks WHERE mark = d.score) x
             FROM marks m JOIN people d ON m.id <= d.id AND m.mark = 2 WHERE d.id = {id} GROUP BY s WITH ROLLUP"
        );
        for union in [format!("({arm}) UNION ALL ({arm})"), format!("{arm} UNION ALL {arm}")] {
            assert_eq!(client.query(&union).code(), None);
            assert_eq!(client.query(&format!("SELECT s, x FROM ({union}) u WHERE s > 0")).rows(), &rows);
        }
    }
}

on_engines!(distinct_totals_may_be_united: mysql, mariadb);

/// MariaDB would repeat the first value.
fn a_window_with_no_table_follows_the_outer_row(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let sql = "SELECT (SELECT min(d.mark) OVER (ORDER BY NULL) ORDER BY 1 LIMIT 1) FROM
               (SELECT m.id, m.mark FROM marks m JOIN people p ON p.id = m.id) d RIGHT JOIN people q ON d.id = q.id
               ORDER BY q.id";
    assert_eq!(deployment.serve(&[]).query(sql).rows(), &json!([[2], [77], [null], [null]]));
}

on_engines!(a_window_with_no_table_follows_the_outer_row: mysql, mariadb);
