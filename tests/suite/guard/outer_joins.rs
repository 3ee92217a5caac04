//! A filter holds in a subquery on the inner side of an outer join, where MySQL's planner can lose a condition.

use serde_json::json;

use crate::support::{Database, Deployment, Dialect, on_engines};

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
