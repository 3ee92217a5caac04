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
const SUBQUERIES: [&str; 6] = [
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
    let queries: [(&str, Value); 4] = [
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

/// MariaDB would look the key up once, with the last row that it stored.
fn a_subquery_with_no_table_follows_the_outer_row(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let sql = "WITH w AS (SELECT id FROM people UNION ALL SELECT mark FROM marks)
               SELECT count(*) FROM w WHERE id IN (SELECT (SELECT id ORDER BY 1 LIMIT 1))";
    assert_eq!(deployment.serve(&[]).query(sql).rows(), &json!([[7]]));
}

on_engines!(a_subquery_with_no_table_follows_the_outer_row);
