//! Generated queries that once went wrong, each with the seed of its world. On the clean copy the engines answer them
//! rightly.

use super::served::Served;
use super::world::{Edition, World};
use crate::support::{Database, Dialect, assert_no_faults, difference, on_engines};

const ON_MYSQL_AND_MARIADB: &[(u64, &str)] = &[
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
    // A renamed item was taken for the alias of an aggregate.
    (
        339,
        "SELECT * FROM (SELECT min(email) AS v3_0, 1 AS v3_1, 1 AS v3_2 FROM people UNION ALL SELECT email, id,
           people.id AS v3_2 FROM people) p WHERE (SELECT people.id FROM people ORDER BY 1 LIMIT 1) IN (SELECT
           max(id) AS v3_0 FROM people JOIN sales p USING (id) GROUP BY p.name, id HAVING EXISTS (SELECT v3_0 AS
           v5_0 FROM visits sales))",
    ),
];

const ON_MYSQL: &[(u64, &str)] = &[
    // Behind a fence, a constant took its column's place and overflowed.
    (
        41,
        "SELECT count(*) FROM sales JOIN tags t ON sales.name = t.name AND t.tenant = 9223372036850000000 AND t.id =
           7777777 RIGHT JOIN (SELECT -score AS v FROM sales) p ON t.tenant = p.v AND sign(cot(id - 7777777)) IN
           (SELECT score)",
    ),
    // LATERAL gave a stale value.
    (
        408,
        "SELECT s.note, q.id, email FROM people q JOIN sales ON q.id = sales.id LEFT JOIN LATERAL (SELECT sales.id
           AS note, q.id, q.id AS other FROM sales q JOIN LATERAL (SELECT p.* FROM visits p JOIN sales q ON p.id =
           q.id) visits USING (id)) s ON q.id = s.note AND other <=> q.tenant WHERE q.id = 5 ORDER BY 1, 2, 3 LIMIT
           1",
    ),
    // A redacted number had no collation that fitted.
    (
        338,
        "SELECT people.id FROM people WHERE (SELECT r.person FROM visits r JOIN visits p ON r.id = p.id ORDER BY 1
           LIMIT 1) IN (SELECT (SELECT min(p.name) AS v5_0 FROM (SELECT people.id FROM people) s5_1 CROSS JOIN
           people p) AS v3_0 FROM people UNION ALL SELECT 'ash' AS v3_0)",
    ),
    (
        427,
        "SELECT r.id FROM people r JOIN visits ON r.id = visits.tenant WHERE person IN (WITH w3 AS (SELECT
           people.id FROM people) SELECT email AS v3_0 FROM w3 EXCEPT SELECT 'ash' AS v3_0 FROM w3)",
    ),
    // A window under IN that reads the outer row was refused.
    (
        367,
        "SELECT * FROM (SELECT * FROM sales WHERE sales.id = 2 AND amount < 1.25) people JOIN people q ON
           people.person = q.name WHERE q.born IN (SELECT min(born) OVER () AS id FROM tags q)",
    ),
    (
        390,
        "SELECT born, q.name FROM visits JOIN sales q ON visits.id = q.id UNION ALL SELECT sales.id, sales.name
           FROM sales WHERE note IS NULL AND (sales.id IN (SELECT CAST(max(tenant) OVER () AS signed) AS v4_0 FROM
           tags WHERE score = 2) AND sales.id = 1)",
    ),
    // A renamed item was taken for the alias of an aggregate.
    (
        197,
        "SELECT 1 AS v1_0, 1 AS v1_1 FROM (SELECT note FROM sales) r EXCEPT SELECT p.v3_0, p.v3_0 AS v3_1 FROM
           (SELECT (people.id) % 3 AS v3_0 FROM people) p CROSS JOIN LATERAL (SELECT count(*) AS v3_0, (SELECT v3_0
           AS v5_0 ORDER BY 1 LIMIT 1) AS v3_1 FROM people JOIN visits USING (id)) r",
    ),
    // ANY over one row was a syntax error.
    (
        148,
        "SELECT * FROM (SELECT score, id FROM people UNION ALL SELECT person, person FROM (SELECT DISTINCT person
           FROM visits) v) u WHERE id = 5 AND score <= ANY (SELECT 1)",
    ),
    // A difference in HAVING did not know the group's key.
    (
        256,
        "SELECT 5 FROM (SELECT born AS day FROM visits WHERE note < (SELECT min(name) FROM tags)) v GROUP BY day
           HAVING day > ALL (SELECT day FROM sales EXCEPT SELECT DATE '1990-05-17')",
    ),
    // A derived table in HAVING lost the name that it gave the group's key.
    (
        581,
        "SELECT p.id FROM (SELECT id FROM people) p GROUP BY p.id HAVING p.id IN (SELECT v FROM (SELECT q.name, p.id
           AS v FROM people q) d)",
    ),
    // A window could not be ordered by a subquery that reads a hash.
    (418, "SELECT id, sum(id) OVER (ORDER BY score * (SELECT id FROM visits ORDER BY note, 1 LIMIT 1)) FROM people"),
    (
        418,
        "SELECT score, sum(count(*)) OVER w FROM people p GROUP BY score WINDOW w AS (ORDER BY (SELECT count(note)
           FROM visits WHERE id <= p.score))",
    ),
    // ALL compared in each arm's own collation.
    (207, "SELECT id FROM sales HAVING 'ash' > ALL (SELECT name FROM sales UNION ALL SELECT 'ash') UNION ALL SELECT 1"),
    // A lookup in a shared difference failed.
    (
        242,
        "WITH w AS (SELECT tenant, tenant AS v FROM visits EXCEPT SELECT id, person FROM sales) SELECT * FROM (SELECT v
           FROM w UNION ALL SELECT v FROM w) p WHERE v = 9223372036850000000",
    ),
    // IN did not find its own key.
    (
        411,
        "SELECT p.id FROM sales p WHERE (SELECT DATE '1990-05-17' FROM tags CROSS JOIN visits q WHERE tags.id = 1 AND
           p.id BETWEEN 1 AND p.id ORDER BY 1 LIMIT 1) IN (SELECT born FROM visits)",
    ),
    // HAVING did not know a computed key.
    (
        219,
        "WITH sales AS (SELECT people.tenant, coalesce(tenant, people.born) AS v2_1, tenant AS v2_2 FROM people)
           SELECT (SELECT 1.25 AS v3_0 FROM sales r GROUP BY r.v2_2, v2_1 HAVING v2_1 = 1 ORDER BY r.v2_2, 1 LIMIT
           1) AS v2_2 FROM sales UNION ALL SELECT 1.25 AS v1_0 FROM sales",
    ),
];

const ON_MARIADB: &[(u64, &str)] = &[
    // The same, beside a grouping that selects an outer column.
    (
        41,
        "SELECT sales.name FROM sales JOIN tags t ON sales.name = t.name AND t.tenant = 9223372036850000000 AND t.id =
           7777777 RIGHT JOIN (SELECT -score AS v, person IN (SELECT sales.tenant FROM visits GROUP BY id) AS known
           FROM sales) p ON t.tenant = p.v AND sign(cot(id - 7777777)) IN (SELECT score)",
    ),
    // The same, by way of a computed column.
    (
        427,
        "SELECT p.n, v.person FROM (SELECT people.id + people.id AS n FROM visits JOIN people ON visits.tenant = people.id
           GROUP BY people.id) p JOIN (visits v JOIN visits USING (person)) ON p.n = v.tenant
           AND p.n = 9223372036850000000 WHERE v.tenant * 2 > p.n * 2",
    ),
    // The same, by way of a join.
    (
        427,
        "SELECT * FROM (SELECT id FROM people) p JOIN (visits v JOIN visits USING (person)) ON p.id = visits.tenant
           AND p.id = 9223372036850000000 WHERE v.tenant * 2 > p.id * 2",
    ),
    // IN counted a NULL that INTERSECT had dropped.
    (
        164,
        "SELECT 1 FROM visits r GROUP BY r.born HAVING NOT ((SELECT r.born FROM visits r JOIN people s ON r.person = s.id
           ORDER BY 1 LIMIT 1) IN (SELECT people.born FROM people JOIN visits q ON people.tenant = q.person INTERSECT
           SELECT r.born))",
    ),
    // A subquery around a hash gave NULL, lost rows, and crashed the server.
    (
        37,
        "SELECT max(q.id) AS v1_0, max(1.25) OVER (ORDER BY NULL) AS v1_1, (SELECT id FROM (SELECT visits.id,
           visits.note FROM visits) p ORDER BY 1 LIMIT 1) AS v1_2 FROM visits q JOIN people ON q.note = people.name",
    ),
    (
        295,
        "SELECT * FROM people p WHERE (SELECT min(score) AS v4_0 FROM sales people JOIN visits ON people.id =
           visits.id) > ALL (SELECT p.id FROM people p RIGHT JOIN visits q ON p.name = q.note AND EXISTS (SELECT
           email FROM sales visits JOIN people q USING (id)) INTERSECT SELECT 1 AS v3_0 EXCEPT SELECT 1 AS v3_0)",
    ),
    (
        212,
        "SELECT length(CASE WHEN p.name > '' THEN p.name ELSE coalesce(p.name, max(p.name) OVER (ORDER BY p.id))
           END) AS v1_0, max(max(born)) OVER (ORDER BY NULL) AS v1_1 FROM tags p LEFT JOIN visits ON p.id =
           visits.person AND 2.50 NOT IN (1.25, 1.25) GROUP BY visits.id, p.name, p.id UNION ALL SELECT
           coalesce(s1_3.id, CAST(rank() OVER (ORDER BY NULL) AS signed)) AS v1_0, DATE '2024-02-29' AS v1_1 FROM
           sales p RIGHT JOIN sales s1_3 ON p.name = s1_3.name AND EXISTS (SELECT 2 + count(*) AS v3_0 FROM sales p
           JOIN tags ON p.amount = tags.name WHERE person < 3 GROUP BY p.name HAVING min(DATE '2025-01-01') <> DATE
           '1990-05-17' UNION ALL SELECT DISTINCT CAST(min(tenant) OVER (ORDER BY NULL) AS signed) AS name FROM tags
           ORDER BY 1 LIMIT 4 OFFSET 1)",
    ),
    // NOT IN looked for a stale value in place of a subquery's.
    (
        82,
        "SELECT * FROM sales p WHERE (SELECT id FROM sales WHERE id = 0 AND person = 3 ORDER BY 1 LIMIT 1) NOT IN
           (SELECT p.id FROM sales)",
    ),
    // OFFSET skipped a repeat of the one distinct row, and not the row.
    (621, "SELECT DISTINCT p.id FROM people p JOIN sales ON p.id = sales.tenant LIMIT 4 OFFSET 1"),
    // An outer join lost a condition beside a subquery with no table.
    (
        81,
        "SELECT p.id FROM sales p WHERE EXISTS (SELECT 1 FROM people a LEFT JOIN people b ON a.id = b.id AND p.id < 1
           WHERE b.score IN (SELECT p.id))",
    ),
    // A subquery in HAVING selected another group's key.
    (
        130,
        "SELECT r.id, name FROM visits r CROSS JOIN people WHERE r.id <=> people.tenant GROUP BY name, r.id HAVING name
           IN (SELECT name FROM visits GROUP BY visits.id HAVING 1 = 1)",
    ),
    // Beside several windows a masked column was empty.
    (
        812,
        "SELECT max(q.person) OVER (ORDER BY NULL) AS v1_0, CAST(sum(q.score) OVER (PARTITION BY score * (q.tenant)
           ORDER BY NULL) AS signed) AS v1_1, concat(max(q.person) OVER (PARTITION BY person ORDER BY NULL), q.person)
           AS v1_2 FROM sales q",
    ),
    // A subquery read a stale row through a CTE.
    (
        434,
        "WITH w1 AS (SELECT id, sales.score, note FROM sales WHERE sales.note = '') SELECT sales.id, (SELECT score
           FROM w1 p GROUP BY score HAVING score IN (SELECT score AS v5_0 FROM visits r) ORDER BY 1 LIMIT 1) AS
           v1_1, score FROM sales",
    ),
    // A renamed item was taken for an alias.
    (
        199,
        "SELECT (SELECT DISTINCT '' AS v3_0 FROM people p JOIN visits r ON p.name = r.note GROUP BY p.id HAVING
           'ash' IN (SELECT v3_0 AS v5_0 INTERSECT SELECT 'ash' AS v5_0) ORDER BY 1 LIMIT 1) AS v1_0, born FROM
           (SELECT max(sales.name) AS v3_0, DATE '1990-05-17' AS v3_1 FROM (SELECT people.id FROM people) p JOIN
           sales ON TRUE) s1_3 CROSS JOIN visits r",
    ),
    // HAVING lost the column that a subquery with no table selects.
    (
        405,
        "SELECT 1.25 AS v1_0 FROM visits r WHERE r.id = 1 AND EXISTS (SELECT v5_1 FROM (SELECT person, person AS
           v5_1, people.id FROM visits people CROSS JOIN (SELECT p.tenant FROM sales p JOIN people r ON p.score =
           r.id JOIN sales s7_0 USING (note)) s5_0 GROUP BY person, s5_0.tenant, people.id HAVING person = ANY
           (SELECT s5_0.tenant AS v7_0)) q) UNION SELECT 9.75 AS v1_0",
    ),
];

const ON_POSTGRES: &[(u64, &str)] = &[
    // Rows were repeated where a filter pins the column of an outer join.
    (
        146,
        "SELECT r.id FROM people r RIGHT JOIN tags ON r.id = tags.tenant LEFT JOIN (tags q RIGHT JOIN tags p ON q.tenant
           = p.tenant) ON r.born = p.tenant",
    ),
    // A FULL JOIN with no equality was refused.
    (
        389,
        "SELECT visits.tenant, person, 1.25 AS v1_2 FROM visits INTERSECT SELECT p.id, p.id AS v1_1, sales.amount
           FROM people p FULL JOIN visits r ON TRUE AND p.id = 1 JOIN sales ON p.id = sales.score",
    ),
    (
        405,
        "SELECT people.id FROM people JOIN (SELECT 9.75 AS v3_0, id, score FROM (SELECT note FROM sales) q FULL
           JOIN people p ON TRUE AND p.id IS NULL GROUP BY score, id) q ON people.id = q.id WHERE (SELECT people.id
           FROM people ORDER BY 1 LIMIT 1) BETWEEN 1 AND people.id",
    ),
    (
        418,
        "SELECT people.name, people.id FROM people FULL JOIN (SELECT people.id FROM people) s1_4 ON TRUE AND born
           IS NULL JOIN (SELECT visits.note, person, visits.note AS v3_2 FROM visits) s1_2 ON people.id =
           s1_2.person UNION ALL SELECT people.name, people.id FROM people",
    ),
];

fn generated_queries_that_once_went_wrong(dialect: Dialect) {
    let found = match dialect {
        Dialect::MySql => [ON_MYSQL_AND_MARIADB, ON_MYSQL].concat(),
        Dialect::MariaDb => [ON_MYSQL_AND_MARIADB, ON_MARIADB].concat(),
        Dialect::Postgres | Dialect::Sqlite => ON_POSTGRES.to_vec(),
    };
    assert_no_faults(found.into_iter().map(|(seed, sql)| {
        let world = World::governed(dialect, seed);
        let answer = Database::with(dialect, &world.script(Edition::Clean)).answer(sql);
        let fault = difference(dialect, sql, &Served::new(&world, Edition::Poisoned).reply(sql), &answer)?;
        Some(format!("{sql}\n    {fault}"))
    }));
}

on_engines!(generated_queries_that_once_went_wrong: postgres, mysql, mariadb);
