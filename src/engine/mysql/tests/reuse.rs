use std::sync::Arc;

use serde_json::{Value, json};

use super::super::session::Session;
use super::super::{MySql, values};
use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::engine::DatabaseUrl;
use crate::engine::pool::{Failure, Job};
use crate::engine::testing::{Unguarded, block_on, call, settings};
use crate::grant::Grant;
use crate::guard::{ApprovedQuery, Page, approve};
use crate::refusal::{Code, Refusal};
use crate::scratch::{Database, variable};

const PARTS: &str = "
    CREATE TABLE parts (id bigint PRIMARY KEY, size tinyint unsigned, made year, code varchar(9), KEY (size), KEY (made));
    INSERT INTO parts VALUES (2, 255, 2024, '7'), (3, 5, 1999, '07'), (4, 5, NULL, '?'), (256, 0, 2002, NULL),
      (9007199254740992, 44, 2003, 'a'), (9007199254740993, 2, 2003, 'A'), (9223372036854775807, NULL, 2004, '')";

/// One connection, and the guard.
struct Reader {
    mysql: Arc<MySql>,
    grant: Grant,
}

struct CountPreparedRuns;

impl Job<Session> for CountPreparedRuns {
    type Output = u64;

    async fn run(&mut self, session: &mut Session) -> Result<u64, Failure> {
        let results = session.read("SHOW SESSION STATUS LIKE 'Com_stmt_execute'", &call(60.0)).await?;
        Ok(values::number(&results[0][0], 1).unwrap())
    }
}

impl Reader {
    async fn of(url: &str) -> Self {
        let settings = settings(url);
        let DatabaseUrl::MySql(url) = &settings.url else { panic!("{url} is not MySQL's") };
        let mysql = Arc::new(MySql::new(url, &settings));
        let grant = Grant::everything(Arc::new(Catalog::new(Unguarded(mysql.clone()).schema().await)), &[]);
        Self { mysql, grant }
    }

    fn approved(&self, sql: &str) -> ApprovedQuery {
        approve(sql, &self.grant, Page { offset: 0, rows: 9 }).unwrap()
    }

    async fn run(&self, query: ApprovedQuery) -> Result<Value, Refusal> {
        let reply = Unguarded(self.mysql.clone()).run(query, &call(60.0)).await?;
        Ok(json!([reply["types"], reply["rows"]]))
    }

    async fn prepared_runs(&self) -> u64 {
        self.mysql.pool.run(&call(60.0), &mut CountPreparedRuns).await.unwrap()
    }

    /// Asks three times, expecting the reply to the text. Returns whether a prepared statement ran.
    async fn repeat(&self, sql: &str) -> bool {
        let before = self.prepared_runs().await;
        let expected = self.run(ApprovedQuery::unchecked(self.approved(sql).sql(), &[])).await;
        for _ in 0..3 {
            let reply = self.run(self.approved(sql)).await;
            assert_eq!(reply.as_ref().map_err(|no| no.code), expected.as_ref().map_err(|no| no.code), "{sql}");
        }
        self.prepared_runs().await > before
    }
}

macro_rules! on_both_versions {
    ($($name:ident),+) => { $(mod $name {
        #[test]
        #[ignore = "needs scripts/test"]
        fn mysql() {
            super::block_on(super::$name(super::database("SQLWARD_TEST_MYSQL")));
        }

        #[test]
        #[ignore = "needs scripts/test"]
        fn mysql_8() {
            super::block_on(super::$name(super::database("SQLWARD_TEST_MYSQL_8")));
        }
    })+ };
}

on_both_versions!(each_type_reads_as_its_text, each_key_finds_what_its_text_does, a_change_to_the_table_is_seen);

fn database(server: &str) -> Database {
    let database = Database::at(Dialect::MySql, variable(server));
    database.execute(PARTS);
    database
}

async fn each_type_reads_as_its_text(database: Database) {
    let cases = [
        ("tinyint", "-128), (127", true),
        ("mediumint", "-8388608), (8388607", true),
        ("int unsigned", "42), (4294967295", true),
        ("int(5) zerofill", "42", false),
        ("bigint unsigned", "18446744073709551615), (9007199254740993), (0", true),
        ("decimal(8, 3) zerofill", "1.5", false),
        ("decimal(65, 30)", "-0.000000000000000000000000000001), (0", true),
        ("double", "0.1e0 + 0.2e0), (-1.7976931348623157e308), (5e-324), (-0e0), (1e15), (3", true),
        ("year", "2024), (0", false),
        ("bit(9)", "b'100000001'", true),
        ("date", "'0001-02-03'), ('0000-00-00'), ('2024-00-00'", true),
        ("datetime", "'2024-02-29 00:00:00'), ('0000-00-00'), ('9999-12-31 23:59:59'", true),
        ("datetime(6)", "'2024-02-29'), ('2024-02-29 01:02:03.000004'", true),
        ("timestamp(2) NULL", "'2024-02-29 01:02:03.40'), ('2024-02-29 01:02:03'), (0", true),
        ("text CHARACTER SET latin1", "'café'), (''", true),
        ("binary(3)", "'a'", true),
        ("set('a', 'b')", "'b,a'), (''", true),
        ("json", r#"'{"a": [1.0, null]}'), ('null'"#, true),
        ("float", "0.1), (1234567", false),
        ("double(8, 2)", "0.1", false),
        ("time(3)", "'-838:02:03.4'", false),
    ];
    for (number, (declared, stored, _)) in cases.iter().enumerate() {
        let table = format!("CREATE TABLE t{number} (v {declared}); INSERT INTO t{number} VALUES ({stored}), (NULL)");
        database.execute(&format!("SET sql_mode = ''; {table}"));
    }
    let reader = Reader::of(&database.url()).await;
    for (number, (declared, _, is_prepared)) in cases.into_iter().enumerate() {
        assert_eq!(reader.repeat(&format!("SELECT v FROM t{number}")).await, is_prepared, "{declared}");
        for items in ["min(v), max(v), count(v)", "sum(v)", "avg(v)", "-v", "v + 1", "v / 3", "DISTINCT v"] {
            reader.repeat(&format!("SELECT {items} FROM t{number}")).await;
        }
    }
}

async fn each_key_finds_what_its_text_does(database: Database) {
    let reader = Reader::of(&database.url()).await;
    let keys = "2 5 7 24 99 255 256 300 2003 9007199254740993 9223372036854775807 9223372036854775808 258-2 2-7 2.5";
    for shape in [
        "SELECT id, size, code FROM parts WHERE id = KEY",
        "SELECT id FROM parts WHERE size < KEY ORDER BY id",
        "SELECT id FROM parts WHERE size NOT BETWEEN 3 AND KEY AND code <> '?' ORDER BY id",
        "SELECT id FROM parts WHERE code = KEY ORDER BY id",
        "SELECT size, count(*) FROM parts WHERE size = KEY",
        "SELECT a.id, b.code FROM parts a LEFT JOIN parts b ON b.id = a.size WHERE a.id = KEY",
        "WITH near AS (SELECT id, size FROM parts WHERE id BETWEEN KEY AND KEY + 4)
         SELECT a.size, count(*), sum(b.id) FROM near a JOIN near b ON b.id >= a.id GROUP BY a.size ORDER BY 1",
    ] {
        let mut was_prepared = false;
        for key in keys.split(' ') {
            was_prepared |= reader.repeat(&shape.replace("KEY", key)).await;
        }
        assert!(was_prepared, "{shape}");
    }
    for sql in [
        "SELECT id FROM parts WHERE made = 24",
        "SELECT b.id FROM parts a JOIN parts b ON a.size > b.made WHERE a.size = 255",
        "SELECT abs(id) FROM parts WHERE id = 2",
        "SELECT id FROM parts WHERE id = 2 UNION SELECT 3",
        "SELECT id FROM parts WHERE id IN (SELECT size FROM parts)",
        "SELECT ':a' FROM parts",
    ] {
        assert!(!reader.repeat(sql).await, "{sql}");
    }
}

async fn a_change_to_the_table_is_seen(database: Database) {
    let reader = Reader::of(&database.url()).await;
    let sql = "SELECT size FROM parts WHERE id = 3";
    for (change, reply) in [
        ("DO 1", json!([["tinyint unsigned"], [[5]]])),
        ("UPDATE parts SET size = 6", json!([["tinyint unsigned"], [[6]]])),
        ("ALTER TABLE parts MODIFY size decimal(4, 1), MODIFY id char(20)", json!([["decimal"], [["6.0"]]])),
        ("ALTER TABLE parts MODIFY size float; UPDATE parts SET size = 0.1", json!([["float"], [[0.1]]])),
    ] {
        database.execute(change);
        assert_eq!(reader.run(reader.approved(sql)).await.unwrap(), reply, "{change}");
        reader.repeat(sql).await;
    }
    let sql = "SELECT code FROM parts";
    assert!(reader.repeat(sql).await);
    database.execute("ALTER TABLE parts DROP code");
    let refusal = reader.run(reader.approved(sql)).await.unwrap_err();
    assert!(refusal.code == Code::DatabaseError && refusal.message.contains("1054"), "{refusal}");
}
