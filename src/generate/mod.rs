//! Random queries, for property tests and fuzzing.
//!
//! A string of bytes decides each choice, so a fuzzer can steer it and [`Generator::shrink`] can simplify it. Nearly all
//! queries are valid. Their rows do not depend on the plan, nor does their order under an outermost ORDER BY, as long as
//! no two different texts in the data compare as equal. They fail only on [`POISON_INTEGER`] and [`POISON_TEXT`]: with
//! these in protected data alone, any such error is a leak.

mod choices;
mod condition;
mod query;
mod scope;
mod source;
mod value;

use std::collections::HashSet;

use choices::{Choices, Trace};
use scope::{Column, Kind, Relation, Scope};

use crate::catalog::{Table, TypeKind};
use crate::dialect::Dialect;
use crate::grant::{Grant, GrantedColumn, GrantedTable};
use crate::guard::spelt;
use crate::mask::Mask;

/// Some generated expressions fail on this, and on no integer below a million.
pub const POISON_INTEGER: i64 = 7_777_777;
/// Some generated expressions fail on a text that starts with this and goes on.
pub const POISON_TEXT: &str = "poison";

/// The constants in queries. Rows that are made of them match often.
pub const INTEGERS: [&str; 6] = ["1", "2", "3", "0", "5", "1990"];
pub const DECIMALS: [&str; 3] = ["1.25", "2.50", "9.75"];
pub const TEXTS: [&str; 6] = ["ash", "birch", "b@example.com", "", "***", "7"];
pub const DATES: [&str; 3] = ["1990-05-17", "2024-02-29", "2025-01-01"];

pub struct Generator {
    dialect: Dialect,
    tables: Vec<Relation>,
}

/// The bytes that a seed stands for.
pub fn bytes_of(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; 600];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl Generator {
    /// Queries on what `grant` shows. With [`Grant::everything`] they reach for all that a policy protects.
    pub fn new(grant: &Grant) -> Self {
        let tables = grant.tables().map(|granted| relation(grant, granted));
        Self { dialect: grant.dialect(), tables: tables.filter(|table| !table.columns.is_empty()).collect() }
    }

    /// Any bytes will do. Zeros, and the end of the bytes, make the simplest choice.
    pub fn query(&self, bytes: &[u8]) -> String {
        self.write(Choices::new(bytes)).0
    }

    /// The shortest query that can be found from that of `bytes` and still `fails`.
    pub fn shrink(&self, bytes: &[u8], mut fails: impl FnMut(&str) -> bool) -> String {
        let (mut sql, mut trace) = self.write(Choices::new(bytes));
        let mut tried = HashSet::new();
        loop {
            let mut candidates = trace.simplifications().map(|choices| self.write(choices));
            let found =
                candidates.find(|(next, _)| next.len() < sql.len() && tried.insert(next.clone()) && fails(next));
            drop(candidates);
            match found {
                Some(simpler) => (sql, trace) = simpler,
                None => return sql,
            }
        }
    }

    fn write(&self, mut choices: Choices) -> (String, Trace) {
        let is_gentle = choices.one_in(3);
        let mut writer = Writer {
            dialect: self.dialect,
            tables: self.tables.clone(),
            choices,
            depth: 0,
            sources_left: 7,
            windows: Vec::new(),
            is_gentle,
        };
        let sql = writer.query(&Scope::default(), query::Shape::Outermost).sql;
        (sql, writer.choices.into_trace())
    }
}

/// The state of one query's making.
struct Writer {
    dialect: Dialect,
    /// What FROM may name here: tables, and the CTEs in scope.
    tables: Vec<Relation>,
    choices: Choices,
    /// Of expressions and queries together.
    depth: usize,
    /// Each source multiplies the engine's work.
    sources_left: usize,
    /// The clauses of each window in the SELECT being written, and its name if it has one.
    windows: Vec<(String, Option<String>)>,
    /// It leaves out most of what can fail. That would set off fences, which hide other faults.
    is_gentle: bool,
}

impl Writer {
    /// Writes one part, which shrinking can reduce to its simplest form or replace by a part inside it.
    fn part<T>(&mut self, kind: &'static str, write: impl FnOnce(&mut Self) -> T) -> T {
        let part = self.choices.open(kind);
        let written = write(self);
        self.choices.close(part);
        written
    }

    /// A part that is there about once in `times`.
    fn sometimes<T>(&mut self, times: usize, write: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.part("option", |writer| writer.choices.one_in(times).then(|| write(writer)))
    }

    /// A part that may hold more of its kind. `write` gets a number below `forms`, which is 0 more often the deeper it is.
    fn nested<T>(&mut self, kind: &'static str, forms: usize, write: impl FnOnce(&mut Self, usize) -> T) -> T {
        const DEEPEST: usize = 7;
        self.depth += 1;
        let written = self.part(kind, |writer| {
            let goes_on = writer.choices.below(DEEPEST + 1) >= writer.depth;
            let form = writer.choices.below(forms);
            write(writer, if goes_on { form } else { 0 })
        });
        self.depth -= 1;
        written
    }
}

fn relation(grant: &Grant, granted: &GrantedTable) -> Relation {
    let (dialect, table) = (grant.dialect(), grant.catalog().table(granted.id));
    let name = spelt(dialect, &table.name).to_string();
    let is_bare = grant.catalog().shown_name(granted.id) == table.name;
    let has_key = table.primary_key.iter().all(|&position| granted.shows_plainly(position));
    let shown = granted.columns.iter().filter(|column| !table.columns[column.position].implicit);
    let columns = shown.map(|column| Column {
        name: spelt(dialect, &table.columns[column.position].name).to_string(),
        kind: kind(table, column),
        is_key: has_key && table.primary_key.contains(&column.position),
    });
    let sql = if is_bare { name.clone() } else { format!("{}.{name}", spelt(dialect, &table.schema)) };
    Relation { sql, name, columns: columns.collect() }
}

fn kind(table: &Table, column: &GrantedColumn) -> Kind {
    match (column.mask, table.columns[column.position].kind) {
        (Some(Mask::Year), _) | (None | Some(Mask::Null), TypeKind::Integer) => Kind::Integer,
        (Some(Mask::Redact | Mask::Last4 | Mask::Email | Mask::Hash), _) | (_, TypeKind::Text) => Kind::Text,
        (_, TypeKind::Decimal) => Kind::Decimal,
        (_, TypeKind::Date) => Kind::Date,
        _ => Kind::Other,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::catalog::Catalog;

    fn generator(dialect: Dialect, tables: serde_json::Value) -> Generator {
        let schema = serde_json::json!({
            "dialect": dialect, "version": [1, 0, 0], "database": "main", "search_path": ["main"],
            "case_sensitive_tables": false, "tables": tables,
        });
        Generator::new(&Grant::everything(Arc::new(Catalog::new(serde_json::from_value(schema).unwrap())), &[]))
    }

    fn notes() -> serde_json::Value {
        let columns = serde_json::json!([{"name": "id", "kind": "integer"}, {"name": "the body"}]);
        serde_json::json!([{"schema": "main", "name": "notes", "columns": columns}])
    }

    #[test]
    fn any_bytes_and_any_schema_give_a_query_of_bounded_size() {
        for dialect in Dialect::ALL {
            for generator in [generator(dialect, notes()), generator(dialect, serde_json::json!([]))] {
                for bytes in (0..=255).map(|byte| vec![byte; 4096]).chain((0..50).map(bytes_of)) {
                    let sql = generator.query(&bytes);
                    assert!(sql.contains("SELECT") && sql.len() < 100_000, "{sql}");
                }
            }
        }
    }

    #[test]
    fn shrinking_keeps_the_fault_and_little_else() {
        let generator = generator(Dialect::Postgres, notes());
        let fails = |sql: &str| sql.contains("LEFT JOIN");
        let is_long = |bytes: &Vec<u8>| fails(&generator.query(bytes)) && generator.query(bytes).len() > 600;
        let shrunk = generator.shrink(&(0..).map(bytes_of).find(is_long).unwrap(), fails);
        assert!(fails(&shrunk) && shrunk.len() < 200, "{shrunk}");
    }
}
