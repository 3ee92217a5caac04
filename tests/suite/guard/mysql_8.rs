//! Faults of MySQL 8.0, which the version that the other tests run on no longer has.

use serde_json::json;

use crate::support::{Database, Deployment, Dialect, variable};

fn database() -> Database {
    let database = Database::at(Dialect::MySql, variable("SQLWARD_TEST_MYSQL_8"));
    database.execute(
        "CREATE TABLE a (id integer PRIMARY KEY, x integer, s varchar(5), tenant integer); CREATE TABLE b LIKE a;
         INSERT INTO a VALUES (1, 10, 'a', 1), (2, 20, 'q', 2), (3, 50, 'b', 3);
         INSERT INTO b VALUES (1, 10, 'a', 1), (2, 20, 'c', 1), (3, 50, 'b', 2);
         CREATE TABLE members (member integer, team integer); INSERT INTO members VALUES (1, 1), (9, 2), (9, 3);
         CREATE VIEW teams AS SELECT * FROM members LIMIT 100",
    );
    database
}

#[test]
#[ignore = "needs scripts/test"]
fn a_subquery_keeps_its_condition() {
    let database = database();
    let filters = "filter.b = 'tenant = 1'\nfilter.members = 'team IN (SELECT team FROM teams WHERE member + 0 = members.team GROUP BY team) OR team = 0'";
    let deployment = Deployment::on(&database, &format!("allow = ['a', 'b', 'members']\n{filters}"));
    let mut client = deployment.serve(&[]);
    for (sql, rows) in [
        ("SELECT team FROM members", json!([[1]])),
        (
            "SELECT id FROM a WHERE x NOT IN (SELECT x FROM b WHERE abs(b.id) = 1 AND lower(b.s) = a.s)",
            json!([[2], [3]]),
        ),
        ("SELECT x = ANY (SELECT x FROM b WHERE lower(b.s) = a.s) FROM a", json!([[1], [0], [0]])),
        ("SELECT x IN (SELECT x FROM b WHERE lower(b.s) = a.s GROUP BY x) FROM a", json!([[1], [0], [0]])),
        ("SELECT '10:00' IN (SELECT t FROM (SELECT TIME '10:00' t UNION SELECT NULL) d) FROM b", json!([[1], [1]])),
    ] {
        assert_eq!(client.query(sql).rows(), &rows, "{sql}");
    }
}

#[test]
#[ignore = "needs scripts/test"]
fn having_knows_a_masked_column_and_all_keeps_its_null() {
    let database = database();
    let deployment = Deployment::on(&database, "allow = ['a']\nmask.'a.x' = 'null'");
    let mut client = deployment.serve(&[]);
    let sql = "SELECT count(*) FROM (SELECT a.x, a.id FROM a HAVING a.x IS NULL) d";
    assert_eq!(client.query(sql).rows(), &json!([[3]]));
    assert_eq!(client.query("SELECT 1 UNION SELECT x > ALL (SELECT 1) FROM a").rows(), &json!([[1], [null]]));
}
