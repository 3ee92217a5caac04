//! Errors that a filtered row could raise.

use serde_json::json;

use super::leaks::TABLES;
use crate::support::{Client, Database, Deployment, Dialect, on_engines};

/// PostgreSQL runs cheap conditions first, so the first filter is a costly one.
const FILTERS: [&str; 2] = ["tenant % 100 + 0 + 0 + 0 IN (7, 8)", "tenant IN (SELECT id + 6 FROM people)"];

/// `@` is the key of a row, and `fail(column)` raises an error on any text but a number.
const PROBES: &[&str] = &[
    "SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM people WHERE fail(name) > 0))",
    "SELECT 1 FROM orders WHERE id = @ AND amount NOT IN (SELECT id FROM people WHERE fail(name) > 0)",
    "SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM failing))",
    "SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM people LIMIT 1 OFFSET -1))",
    "WITH c AS (SELECT DISTINCT fail(name) AS x FROM people)
     SELECT 1 FROM orders WHERE id = @ AND (amount < 100 OR EXISTS (SELECT 1 FROM c))",
    "SELECT 1 FROM orders o JOIN people p ON p.id = o.user_id WHERE o.id = @ AND fail(name) > 0",
    "SELECT 1 FROM orders o JOIN people p ON p.id = o.user_id WHERE o.id BETWEEN @ AND @ AND fail(name) > 0",
    "SELECT 1 FROM orders o LEFT JOIN people p ON p.id = o.user_id AND fail(name) > 0 WHERE o.id = @",
    "SELECT note FROM orders WHERE id = @ GROUP BY note HAVING fail(note) BETWEEN 0 AND count(*)",
    "SELECT x FROM (SELECT coalesce(fail(note), 0, count(*)) AS x FROM orders WHERE id = @ GROUP BY note) d WHERE x > 0",
    "SELECT note, count(*) FROM orders WHERE id = @",
    "SELECT (SELECT 1 FROM people WHERE id = user_id AND fail(name) > 0), count(*) FROM orders WHERE id = @",
    "SELECT (SELECT name FROM people WHERE id = user_id), count(*) FROM orders WHERE id = @",
    "SELECT (SELECT name FROM people WHERE id = user_id), (SELECT max(amount)) FROM orders WHERE id = @",
];

fn with_failures(sql: &str, dialect: Dialect) -> String {
    ["name", "note"].into_iter().fold(sql.to_owned(), |sql, column| {
        let failure = match dialect {
            Dialect::Sqlite => format!("json({column})"),
            Dialect::Postgres => format!("CAST({column} AS integer)"),
            Dialect::MySql | Dialect::MariaDb => format!("(9223372036854775807 + (ascii({column}) > 60))"),
        };
        sql.replace(&format!("fail({column})"), &failure)
    })
}

fn a_filtered_row_reads_as_a_missing_one(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    database.execute(&with_failures("CREATE VIEW failing AS SELECT id FROM people WHERE fail(name) > 0", dialect));
    for filter in FILTERS {
        let rules = format!("allow = ['*', 'failing']\nfilter = {{ orders = '{filter}' }}");
        let deployment = Deployment::on(&database, &rules);
        let mut client = deployment.serve(&[]);
        for probe in PROBES.iter().map(|probe| with_failures(probe, dialect)) {
            assert_reads_as_missing(&mut client, &probe);
        }
    }
}
on_engines!(a_filtered_row_reads_as_a_missing_one);

fn a_list_converts_no_value_of_a_filtered_row(dialect: Dialect) {
    let script = "
        ALTER TABLE orders ADD huge numeric DEFAULT 1, ADD ratio float8 DEFAULT 1, ADD day date, ADD at timestamp;
        UPDATE orders SET huge = 1e400, day = '5000000-01-01' WHERE id = 99;";
    let database = Database::with(dialect, &format!("{TABLES}{script}"));
    let tiny = "amount * 0.000000000000000001 * 0.000000000000000001 * 0.000000000000000001";
    let lists = [
        &format!("1 IN ({tiny}, '1'::real)"),
        "1 IN (huge, ratio)",
        "NULL IN (huge, ratio)",
        "'1 Jan 2020' IN (day, at)",
    ];
    for filter in FILTERS {
        let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter = {{ orders = '{filter}' }}"));
        let mut client = deployment.serve(&[]);
        for list in lists {
            assert_reads_as_missing(
                &mut client,
                &format!("SELECT 1 FROM orders WHERE id = @ AND EXISTS (SELECT WHERE {list})"),
            );
            assert_reads_as_missing(
                &mut client,
                &format!("SELECT 1 FROM orders, LATERAL (SELECT WHERE {list}) l WHERE id = @"),
            );
        }
    }
}
on_engines!(a_list_converts_no_value_of_a_filtered_row: postgres);

fn a_filter_that_fails_quotes_no_row(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    let (filter, cause) = match dialect {
        Dialect::Postgres => ("CAST(note AS integer) > 0", "not valid for the type"),
        Dialect::Sqlite => ("id < 99 OR json_extract('1', note)", "bad JSON path"),
        Dialect::MySql | Dialect::MariaDb => ("id < 99 OR 9223372036854775807 + ascii(note)", "out of range"),
    };
    let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter = {{ orders = \"{filter}\" }}"));
    let reply = deployment.serve(&[]).query("SELECT id FROM orders");
    assert!(reply.text.contains(cause) && !reply.text.contains("secret"), "{}", reply.text);
}
on_engines!(a_filter_that_fails_quotes_no_row);

/// The row with the key 99 is filtered, and there is no 98.
#[track_caller]
pub fn assert_reads_as_missing(client: &mut Client, probe: &str) {
    let [filtered, missing] = ["99", "98"].map(|key| client.query(&probe.replace('@', key)).text);
    assert_eq!(filtered, missing, "{probe}");
}

fn assert_all_read_as_missing(database: &Database, probes: &[&str]) {
    for filter in FILTERS {
        let deployment = Deployment::on(database, &format!("allow = ['*']\nfilter = {{ orders = '{filter}' }}"));
        let mut client = deployment.serve(&[]);
        probes.iter().for_each(|probe| assert_reads_as_missing(&mut client, probe));
    }
}

fn postgres_moves_nothing_that_fails_before_the_filter(dialect: Dialect) {
    let script = "INSERT INTO people SELECT n, 'x' FROM generate_series(1000, 2000) n; ANALYZE;";
    assert_all_read_as_missing(
        &Database::with(dialect, &format!("{TABLES}{script}")),
        &[
            "SELECT 1 FROM (SELECT note AS sum FROM orders WHERE id = @) s GROUP BY sum(s)
             HAVING pg_size_bytes(sum(s)) IS NULL",
            "SELECT 1 FROM orders o, people p WHERE o.id = @ AND lower(note) = lower(name)
             AND lower(name) = xmlparse(DOCUMENT 'x')::text",
            "SELECT 1 FROM orders WHERE id = @
             AND EXISTS (SELECT now() IN ('5000000-01-01'::date, '2020-01-01'::date) WHERE amount > 0 OFFSET 0)",
        ],
    );
}
on_engines!(postgres_moves_nothing_that_fails_before_the_filter: postgres);

/// It takes some 300,000 rows for the planner to let workers sort them below the filter's join.
fn what_workers_could_sort_by_is_fenced(dialect: Dialect) {
    let database = Database::with(dialect, TABLES);
    let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter.orders = '{}'", FILTERS[1]));
    for (sql, is_fenced) in [
        ("SELECT count(DISTINCT note::int) FROM orders", true),
        ("SELECT array_agg(id ORDER BY note::int) FROM orders", true),
        ("SELECT note::int FROM orders UNION SELECT 1", true),
        ("SELECT count(DISTINCT note) FROM orders", false),
    ] {
        assert_eq!(deployment.run(&["check", sql]).expect_status(0).stdout.contains("OFFSET 0"), is_fenced, "{sql}");
    }
}
on_engines!(what_workers_could_sort_by_is_fenced: postgres);

fn a_view_that_joins_is_filtered_first(dialect: Dialect) {
    let view = "CREATE VIEW named AS SELECT o.id, note, name FROM orders o JOIN people p ON p.id = user_id";
    let database = Database::with(dialect, &format!("{TABLES}{view}"));
    let deployment = Deployment::on(&database, "allow = ['named']\nfilter.named = \"name = 'ann'\"");
    let inner = with_failures("SELECT CASE WHEN id = @ THEN fail(note) ELSE 0 END AS c FROM named", dialect);
    let probe = format!("SELECT c FROM (SELECT 1) x LEFT JOIN ({inner}) s ON 1 = 1");
    assert_reads_as_missing(&mut deployment.serve(&[]), &probe);
}
on_engines!(a_view_that_joins_is_filtered_first);

fn no_filtered_text_changes_its_character_set(dialect: Dialect) {
    let script = "
        ALTER TABLE orders ADD old varchar(9) CHARSET cp1251 DEFAULT ''; UPDATE orders SET old = x'98' WHERE id = 99;";
    let probes = ["lower(note) = lower(old)", "'a' IN (note, old)", "'t' BETWEEN note AND old"];
    let probes = probes.map(|condition| format!("SELECT 1 FROM orders WHERE id = @ AND {condition}"));
    assert_all_read_as_missing(
        &Database::with(dialect, &format!("{TABLES}{script}")),
        &probes.each_ref().map(String::as_str),
    );
}
on_engines!(no_filtered_text_changes_its_character_set: mysql, mariadb);

/// The last warning of a full list is lost, and here that is the one which we report.
fn a_filtered_row_raises_no_warning(dialect: Dialect) {
    let numbers = (3..1100).map(|id| format!("({id}, 'x')")).collect::<Vec<_>>().join(", ");
    let database = Database::with(dialect, &format!("{TABLES} INSERT INTO people VALUES {numbers}"));
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter.orders = 'tenant IN (7, 8)'");
    for truth in ["note", "note IS TRUE"] {
        let probe = format!(
            "SELECT id FROM people WHERE id <= 1023 AND name
             UNION ALL SELECT id FROM orders WHERE amount < 402 + @ AND amount > 100 AND {truth}
             UNION ALL SELECT length(repeat(name, 2000000000)) FROM people WHERE id > 1098"
        );
        assert_reads_as_missing(&mut deployment.serve(&[]), &probe);
    }
}
on_engines!(a_filtered_row_raises_no_warning: mysql, mariadb);

fn no_distance_of_a_filtered_row_is_computed(dialect: Dialect) {
    let script = "
        ALTER TABLE orders ADD place point DEFAULT '(0,0)'; UPDATE orders SET place = '(-1e308,0)' WHERE id = 99;
        INSERT INTO orders SELECT n, 7 FROM generate_series(100, 3000) n;
        CREATE INDEX ON orders USING gist (place); ANALYZE;";
    let database = Database::with(dialect, &format!("{TABLES}{script}"));
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter.orders = 'tenant = 7'");
    let reply = deployment.serve(&[]).query("SELECT tenant FROM orders ORDER BY place <-> point(1e308, 0) LIMIT 1");
    assert_eq!(reply.rows(), &json!([[7]]));
}
on_engines!(no_distance_of_a_filtered_row_is_computed: postgres);

#[test]
fn sqlite_computes_no_column_of_a_filtered_row() {
    let database = Database::with(Dialect::Sqlite, &format!("{TABLES} ALTER TABLE orders ADD doc AS (json(note))"));
    let deployment = Deployment::on(&database, &format!("allow = ['*']\nfilter.orders = '{}'", FILTERS[1]));
    let sql = "SELECT p.id, doc FROM people p LEFT JOIN orders ON user_id = p.id";
    assert_eq!(deployment.serve(&[]).query(sql).rows(), &json!([[1, "1"], [1, "2"], [2, null]]));
}

#[test]
fn a_search_in_a_filter_quotes_no_row() {
    let script = "CREATE VIRTUAL TABLE words USING fts5(word); UPDATE orders SET note = 'secret:x' WHERE id = 99;";
    let database = Database::with(Dialect::Sqlite, &format!("{TABLES}{script}"));
    let rules = "allow = ['orders']\nfilter.orders = 'tenant IN (SELECT 7 FROM words WHERE words MATCH note)'";
    let reply = Deployment::on(&database, rules).serve(&[]).query("SELECT id FROM orders");
    assert!(reply.is_error && !reply.text.contains("secret"), "{}", reply.text);
}

fn a_foreign_partition_computes_nothing_of_a_filtered_row(dialect: Dialect) {
    let database = Database::new(dialect);
    let url = url::Url::parse(&database.url()).unwrap();
    let (host, port, name) = (url.host_str().unwrap(), url.port().unwrap(), &database.name);
    let user = url.username();
    database.execute(&format!(
        "CREATE EXTENSION postgres_fdw; CREATE TYPE region AS ENUM ('eu', 'us');
         CREATE SERVER own FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{host}', port '{port}', dbname '{name}');
         CREATE USER MAPPING FOR CURRENT_USER SERVER own OPTIONS (user '{user}');
         CREATE TABLE remote (id integer, region region, salary integer); INSERT INTO remote VALUES (1, 'eu', 5), (2, 'us', 777);
         CREATE TABLE pay (LIKE remote) PARTITION BY RANGE (id);
         CREATE FOREIGN TABLE far PARTITION OF pay DEFAULT SERVER own OPTIONS (table_name 'remote')"
    ));
    let deployment = Deployment::on(&database, "allow = ['pay']\nfilter.pay = \"region = 'eu'\"");
    let sql = "SELECT id FROM pay ORDER BY make_date(2000, salary, 1) LIMIT 1";
    assert_eq!(deployment.serve(&[]).query(sql).rows(), &json!([[1]]));
}
on_engines!(a_foreign_partition_computes_nothing_of_a_filtered_row: postgres);

fn a_view_that_fails_quotes_no_protected_value(dialect: Dialect) {
    let script = "
        CREATE TABLE raw (id integer, born text); INSERT INTO raw VALUES (1, 'in 1777');
        CREATE VIEW people AS SELECT DISTINCT id, born::date FROM raw";
    let database = Database::with(dialect, script);
    for rule in ["mask.'people.born' = 'year'", "hide = ['people.born']"] {
        let reply = Deployment::on(&database, &format!("allow = ['people']\n{rule}")).serve(&[]).query("TABLE people");
        assert!(reply.code() == Some("database_error") && !reply.text.contains("1777"), "{}", reply.text);
    }
}
on_engines!(a_view_that_fails_quotes_no_protected_value: postgres);
