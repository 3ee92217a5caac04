//! Which arithmetic and aggregates go without a fence.

use super::filtered_rows::assert_reads_as_missing;
use crate::support::{Database, Deployment, Dialect, on_engines};

/// Row 99 is filtered, and holds the largest value of each type.
const SCRIPT: &str = "
    CREATE TABLE orders (id integer PRIMARY KEY, tenant integer, few integer, many bigint, price numeric(10, 2));
    INSERT INTO orders VALUES (1, 7, 2, 2, 2.50), (99, 666, 2147483647, 9223372036854775807, 99999999.99);";
const RULES: &str = "allow = ['*']\nfilter = { orders = 'tenant % 100 + 0 + 0 + 0 IN (7, 8)' }";

/// Each with whether it can fail on SQLite, on PostgreSQL, and on MySQL. On MariaDB all can.
const CONDITIONS: &[(&str, [bool; 3])] = &[
    ("price * 1.2 - 1 > 1", [false, false, false]),
    ("few * price > 1", [false, false, false]),
    ("few % 2 = 0", [false, false, false]),
    ("few / 2 > 0", [false, false, false]),
    ("few * 2 > 1", [false, true, false]),
    ("few + 1 > id", [false, true, false]),
    ("many + 1 > 1", [false, true, true]),
    ("few * few * few > 1", [false, true, true]),
    ("1 / (few - 2147483647) < 1", [false, true, true]),
    ("price / (few - 2147483647) < 1", [false, true, true]),
    ("CAST(many AS decimal(5, 0)) > 1", [false, true, true]),
    ("abs(0 - many - 1) > 1", [true, true, true]),
];

fn only_what_can_fail_is_fenced(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let is_fenced = |sql: &str| deployment.run(&["check", sql]).expect_status(0).stdout.contains("OFFSET 0");
    let mut client = deployment.serve(&[]);
    for (condition, [sqlite, postgres, mysql]) in CONDITIONS {
        let can_fail = match dialect {
            Dialect::Sqlite => sqlite,
            Dialect::Postgres => postgres,
            Dialect::MySql => mysql,
            Dialect::MariaDb => &true,
        };
        let sql = format!("SELECT id FROM orders WHERE {condition}");
        assert_eq!(is_fenced(&sql), *can_fail, "{sql}");
        assert_eq!(client.query(&sql).rows(), &serde_json::json!([[1]]), "{sql}");
        assert_reads_as_missing(&mut client, &format!("{sql} AND id = @"));
    }
    assert!(!is_fenced(
        "WITH c AS (SELECT id, count(*) AS n, max(price) AS top FROM orders GROUP BY id)
         SELECT 1 FROM c a JOIN c b ON a.id = b.id WHERE a.n <= b.n AND a.top > 1"
    ));
}

fn a_constant_put_in_place_of_a_column_tells_of_no_filtered_row(dialect: Dialect) {
    let database = Database::with(dialect, SCRIPT);
    let deployment = Deployment::on(&database, RULES);
    let mut client = deployment.serve(&[]);
    for arithmetic in ["few + tenant > 0", "few * 2 > tenant"] {
        let terms = format!("{arithmetic} AND few = 9223372036854775800");
        for condition in [format!("({terms}) OR price = 0"), terms] {
            assert_reads_as_missing(&mut client, &format!("SELECT id FROM orders WHERE id = @ AND ({condition})"));
        }
    }
}

fn a_constant_put_into_the_filter_tells_of_no_filtered_row(dialect: Dialect) {
    let database = Database::with(dialect, &format!("{SCRIPT} UPDATE orders SET many = 1000 WHERE id = 99;"));
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter = { orders = 'many + tenant < 100' }");
    let mut client = deployment.serve(&[]);
    for probe in [
        "SELECT id FROM orders WHERE id = @ AND many = 9223372036854775700",
        "SELECT id FROM orders WHERE (id, many) = (@, 9223372036854775700)",
        "SELECT id FROM (SELECT * FROM orders) o WHERE id = @ AND many IN (9223372036854775700)",
        "SELECT 1 WHERE (@, 9223372036854775700) IN (SELECT id, many FROM orders)",
        "SELECT id, many FROM orders WHERE id = @ GROUP BY id, many HAVING many = 9223372036854775700",
    ] {
        assert_reads_as_missing(&mut client, probe);
    }
}

fn ordinary_queries_keep_their_indexes(dialect: Dialect) {
    let texts = "ALTER TABLE orders ADD a varchar(9); ALTER TABLE orders ADD b varchar(9)";
    let database = Database::with(dialect, &format!("{SCRIPT} {texts}; CREATE VIEW listed AS SELECT * FROM orders"));
    let rules = "allow = ['*', 'listed']\nfilter = { orders = 'tenant = 7', listed = 'tenant = 7' }";
    let deployment = Deployment::on(&database, rules);
    for sql in [
        "SELECT * FROM listed ORDER BY id DESC LIMIT 2",
        "SELECT id FROM orders WHERE 'x' IN (a, b) AND 1 IN (id, few)",
        "SELECT id FROM orders WHERE lower(a) = lower('X')",
        "SELECT id FROM orders GROUP BY id HAVING sum(CASE WHEN few > 1 THEN coalesce(price, 0) END) > 1",
    ] {
        assert!(!deployment.run(&["check", sql]).expect_status(0).stdout.contains("OFFSET 0"), "{sql}");
    }
}

on_engines!(
    ordinary_queries_keep_their_indexes,
    a_constant_put_into_the_filter_tells_of_no_filtered_row,
    only_what_can_fail_is_fenced,
    a_constant_put_in_place_of_a_column_tells_of_no_filtered_row
);
