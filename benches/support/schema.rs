//! Databases of many tables: the store's, and numbered ones. Filling them is slow, so they stay for the next run.

use super::{Connection, Dialect, server_url, store};

const AREAS: [&str; 10] = ["sales", "stock", "hr", "crm", "ledger", "web", "fleet", "plant", "audit", "legal"];
const THINGS: [&str; 7] = ["orders", "invoices", "customers", "events", "shipments", "payments", "contracts"];
/// Finds the row that is written last.
pub const LOOKUP: &str = "SELECT id, name FROM sales_orders_0 WHERE id = 1";

/// The URL of a database with this many tables, and a connection to it.
pub fn filled(dialect: Dialect, size: usize) -> (String, Connection) {
    assert!(size >= 10, "the smallest schema has 10 tables");
    let name = format!("benchmark_{size}");
    let url = if dialect == Dialect::Sqlite {
        format!("{}/{name}.db", env!("CARGO_TARGET_TMPDIR"))
    } else {
        let made = Connection::open(dialect, &server_url(dialect)).execute(&format!("CREATE DATABASE {name}"));
        assert!(made.as_ref().err().is_none_or(|error| error.contains("exists")), "{made:?}");
        format!("{}/{name}", server_url(dialect))
    };
    let mut database = Connection::open(dialect, &url);
    if !database.answer(LOOKUP).is_ok_and(|answer| !answer.rows.is_empty()) {
        eprintln!("Making {size} tables on {dialect}");
        fill(&mut database, size - store::TABLES);
    }
    (url, database)
}

/// Goes on from wherever an interrupted run stopped.
fn fill(database: &mut Connection, numbered: usize) {
    for first in (0..numbered).step_by(100) {
        let definitions: String = (first..numbered.min(first + 100)).map(definition).collect();
        database.execute(&format!("BEGIN; {definitions} COMMIT")).unwrap();
    }
    for table in ["documents", "sales", "days", "products", "customers"] {
        database.execute(&format!("DROP TABLE IF EXISTS {table}")).unwrap();
    }
    database.execute(&store::script()).unwrap();
    database.execute("INSERT INTO sales_orders_0 (id, name) VALUES (1, 'first')").unwrap();
}

/// Two tables that lie deep in the tree of foreign keys.
pub fn distant_tables(size: usize) -> [String; 2] {
    let numbered = size - store::TABLES;
    [numbered - 1, numbered / 2 + 1].map(table)
}

/// Twelve columns, two of them with names of their own, and a foreign key, by which all tables form one tree.
fn definition(number: usize) -> String {
    format!(
        "CREATE TABLE IF NOT EXISTS {} (id integer PRIMARY KEY, parent_id integer, name varchar(80),
           status varchar(20), amount numeric(12, 2), quantity integer, due_date date, created_on date,
           created_by varchar(40), remarks text, code_{number} integer, extra_{number}_label varchar(40),
           FOREIGN KEY (parent_id) REFERENCES {} (id));",
        table(number),
        table(number / 4)
    )
}

pub fn table(number: usize) -> String {
    format!("{}_{}_{number}", AREAS[number % AREAS.len()], THINGS[number % THINGS.len()])
}
