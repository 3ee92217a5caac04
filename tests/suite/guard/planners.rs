//! Faults of MySQL's and MariaDB's planners, which the guard steers round.

use serde_json::json;

use super::served::Served;
use super::world::{Edition, World};
use crate::support::{Database, Deployment, Dialect, assert_no_faults, difference, on_engines};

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

/// Each with the seed of the world in which it went wrong. On the clean copy the engines answer these rightly.
const FOUND: &[(u64, &str)] = &[
    // Rows were repeated.
    (
        62,
        "SELECT p.tenant FROM people p RIGHT JOIN visits v ON p.email = v.note AND 2.50 = ANY (SELECT amount FROM sales)",
    ),
    (
        65,
        "SELECT p.id FROM people p JOIN people q ON p.id = q.id
          LEFT JOIN people r ON p.id = r.score AND EXISTS (SELECT id FROM people) UNION ALL SELECT id FROM people",
    ),
    // A window read a stale row.
    (
        102,
        "SELECT (SELECT rank() OVER (ORDER BY NULL) FROM visits GROUP BY id HAVING id = 5 ORDER BY 1 LIMIT 1) FROM visits",
    ),
    (
        203,
        "SELECT r.id, r.name, min(r.person) OVER (ORDER BY NULL) FROM sales r JOIN people USING (id)
           WHERE r.person <= ANY (SELECT id FROM people)",
    ),
    (205, "SELECT max(tenant) OVER (ORDER BY NULL) FROM people GROUP BY id HAVING id <= 1"),
    // IN looked for a stale aggregate.
    (81, "SELECT 1 FROM people GROUP BY name HAVING min(id) IN (SELECT id FROM people)"),
    // One of `=` and `<=>` went unchecked.
    (
        61,
        "SELECT CAST(dense_rank() OVER (ORDER BY r.id) AS signed) FROM people r
           JOIN (sales JOIN sales p ON sales.person = p.person) ON r.score = p.person WHERE sales.person <=> p.person",
    ),
    // A window under IN was refused.
    (77, "SELECT score FROM people WHERE score IN (SELECT min(id) OVER (ORDER BY name) FROM sales)"),
    (
        82,
        "SELECT tenant FROM tags WHERE tenant IN (SELECT CAST(sum(id) OVER (PARTITION BY note) AS signed) FROM sales)",
    ),
];

/// MariaDB has no LATERAL.
const STALE_LATERAL: (u64, &str) = (
    408,
    "SELECT s.note, q.id, email FROM people q JOIN sales ON q.id = sales.id
       LEFT JOIN LATERAL (SELECT sales.id AS note, q.id, q.id AS other FROM sales q
         JOIN LATERAL (SELECT p.* FROM visits p JOIN sales q ON p.id = q.id) visits USING (id)) s
       ON q.id = s.note AND other <=> q.tenant WHERE q.id = 5 ORDER BY 1, 2, 3 LIMIT 1",
);

fn generated_queries_that_once_went_wrong(dialect: Dialect) {
    let lateral = (dialect == Dialect::MySql).then_some(&STALE_LATERAL);
    assert_no_faults(FOUND.iter().chain(lateral).map(|&(seed, sql)| {
        let world = World::governed(dialect, seed);
        let answer = Database::with(dialect, &world.script(Edition::Clean)).answer(sql);
        let fault = difference(dialect, sql, &Served::new(&world, Edition::Poisoned).reply(sql), &answer)?;
        Some(format!("{sql}\n    {fault}"))
    }));
}

on_engines!(generated_queries_that_once_went_wrong: mysql, mariadb);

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
