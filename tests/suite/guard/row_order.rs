//! Indexes that would show protected data by the order in which rows come, or by which rows they find.

use serde_json::json;

use super::leaks::on_cards;
use crate::support::{Database, Deployment, Dialect, on_engines};

#[test]
fn sqlite_builds_no_index_in_the_order_of_a_masked_column() {
    on_cards(Dialect::Sqlite, "", |client| {
        for cards in ["cards", "(SELECT * FROM cards)"] {
            let joined = format!("SELECT c.id, c.email, holder = name AS is_own FROM people CROSS JOIN {cards} c");
            let conditions = [
                "holder = name",
                "likely(holder = name)",
                "likelihood(holder, 0.5) = name",
                "(holder = name) COLLATE nocase",
                "holder = name OR 0",
                "holder = name OR c.id IN ()",
                "is_own",
            ];
            let queries = conditions.map(|condition| format!("{joined} WHERE {condition}"));
            for sql in queries.into_iter().chain([format!("SELECT * FROM ({joined}) WHERE is_own")]) {
                let rows = json!([[1, "***@x", 1], [2, "***@x", 1], [3, "***@x", 1]]);
                assert_eq!(client.query(&sql).rows(), &rows, "{sql}");
            }
        }
    });
}

fn a_later_key_leads_to_no_index_on_a_hidden_column(dialect: Dialect) {
    let script = "
        INSERT INTO cards WITH RECURSIVE n (i) AS (SELECT 4 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
            SELECT i, 'e@x', 'holder ' || i, 'b' FROM n;
        CREATE INDEX by_nfc ON cards (nfc, holder);
        ANALYZE;";
    on_cards(dialect, script, |client| {
        assert_eq!(client.query("SELECT id FROM cards WHERE holder = 'ann'").rows(), &json!([[1], [2], [3]]));
    });
}
on_engines!(a_later_key_leads_to_no_index_on_a_hidden_column: sqlite, postgres);

pub const STAFF: &str = "CREATE TABLE staff (id integer, team integer, salary integer)";

/// Two databases that differ only in whether salaries rise or fall with ids.
pub fn twins(dialect: Dialect, tables: &str, index: &str) -> [Database; 2] {
    let digits = (0..10).map(|digit| format!("SELECT {digit} AS d")).collect::<Vec<_>>().join(" UNION ");
    ["id", "-id"].map(|salary| {
        let database = Database::with(
            dialect,
            &format!(
                "{tables}; CREATE TABLE people (id integer PRIMARY KEY);
                 INSERT INTO people SELECT a.d * 1000 + b.d * 100 + c.d * 10 + e.d AS id
                     FROM ({digits}) a, ({digits}) b, ({digits}) c, ({digits}) e WHERE a.d < 5 ORDER BY id;
                 INSERT INTO staff SELECT id, id % 500, {salary} FROM people ORDER BY id;
                 CREATE INDEX by_pay ON {index};"
            ),
        );
        database.execute(match dialect {
            Dialect::Postgres => "VACUUM ANALYZE staff, people",
            Dialect::Sqlite => "ANALYZE",
            Dialect::MySql | Dialect::MariaDb => "ANALYZE TABLE staff, people",
        });
        database
    })
}

#[track_caller]
fn assert_same_order(twins: &[Database; 2], rules: &str, sql: &str) {
    // Kept off its only index, MariaDB compares each row with every other, which on a busy machine takes a while.
    let policy = format!("hide = ['staff.salary']\n{rules}\n[roles.tester.limits]\ntimeout = '50s'");
    let [rising, falling] =
        twins.each_ref().map(|database| Deployment::on(database, &policy).serve(&[]).query(sql).rows().clone());
    assert_eq!((rising.as_array().unwrap().len(), &rising), (10, &falling), "{rules}");
}

fn a_partitions_own_index_orders_nothing(dialect: Dialect) {
    let tables = "CREATE TABLE staff (id integer, team integer, salary integer) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF staff DEFAULT; CREATE VIEW teams AS SELECT id, team FROM staff";
    let twins = twins(dialect, tables, "part (team, salary, id)");
    assert_same_order(&twins, "allow = ['*']", "SELECT id FROM staff WHERE team = 7");
    let deployment = Deployment::on(&twins[0], "allow = ['*']\nhide = ['staff.salary']");
    assert_eq!(deployment.serve(&[]).query("SELECT * FROM teams").code(), Some("unknown_table"));
}
on_engines!(a_partitions_own_index_orders_nothing: postgres);

fn an_index_that_a_filter_could_use_orders_nothing(dialect: Dialect) {
    let twins = twins(dialect, STAFF, "staff (team, salary, id)");
    for filter in [
        "id IN (SELECT id FROM staff WHERE team = 7)",
        "EXISTS (SELECT 1 FROM staff WHERE staff.id = people.id AND team = 7)",
    ] {
        assert_same_order(&twins, &format!("allow = ['people']\nfilter.people = '{filter}'"), "SELECT id FROM people");
    }
}
on_engines!(an_index_that_a_filter_could_use_orders_nothing);

#[test]
fn a_filters_own_hint_gives_way_on_sqlite() {
    let twins = twins(Dialect::Sqlite, STAFF, "staff (team, salary, id)");
    let rules = "allow = ['people']\nfilter.people = 'id IN (SELECT id FROM staff INDEXED BY by_pay WHERE team = 7)'";
    assert_same_order(&twins, rules, "SELECT id FROM people");
}

fn an_index_on_a_function_of_the_row_orders_nothing(dialect: Dialect) {
    let pay = "CREATE FUNCTION pay(staff) RETURNS integer IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1.salary; END'";
    let twins = twins(dialect, &format!("{STAFF}; {pay}"), "staff (team, pay(staff), id)");
    assert_same_order(&twins, "allow = ['*']", "SELECT id FROM staff WHERE team = 7");
}
on_engines!(an_index_on_a_function_of_the_row_orders_nothing: postgres);

fn pgvector_finds_the_nearest_visible_rows(dialect: Dialect) {
    let database = Database::with(
        dialect,
        "CREATE EXTENSION vector; CREATE TABLE points (id integer, place vector(1));
         INSERT INTO points SELECT n, ARRAY[n] FROM generate_series(1, 2000) n;
         CREATE INDEX ON points USING hnsw (place vector_l2_ops); ANALYZE",
    );
    let deployment = Deployment::on(&database, "allow = ['*']\nfilter.points = 'id > 100'");
    let reply = deployment.serve(&[]).query("SELECT id FROM points ORDER BY place <-> '[0]' LIMIT 2");
    assert_eq!(reply.rows(), &json!([[101], [102]]));
}
on_engines!(pgvector_finds_the_nearest_visible_rows: postgres);

fn a_filter_keeps_an_index_that_can_order_nothing(dialect: Dialect) {
    let script = "CREATE TABLE people (id integer); CREATE INDEX by_pay ON staff (team, salary)";
    let database = Database::with(dialect, &format!("{STAFF}; {script}"));
    for (filter, keeps) in [
        ("EXISTS (SELECT 1 FROM staff s WHERE team = people.id AND s.id > 0)", true),
        ("id = 0 OR id IN (SELECT id FROM staff WHERE team = 7)", true),
        ("id IN (SELECT id FROM staff WHERE team = 7)", false),
    ] {
        let deployment =
            Deployment::on(&database, &format!("allow = ['*']\nhide = ['*.salary']\nfilter.people = '{filter}'"));
        assert_eq!(
            !deployment.run(&["check", "SELECT id FROM people"]).expect_status(0).stdout.contains("INDEX"),
            keeps,
            "{filter}"
        );
    }
}
on_engines!(a_filter_keeps_an_index_that_can_order_nothing: sqlite, mysql, mariadb);
