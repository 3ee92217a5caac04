//! Estimates for a plan, each from a few pages. Most SQLite files were never analyzed, or were long ago.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use rusqlite::Connection;
use rusqlite::types::Value;

use super::layout::Layout;
use crate::analysis::plan::{Test, Use};
use crate::catalog::{Index, Table};
use crate::dialect::Dialect;
use crate::guard::tree::Literal;

const SAMPLED_PAGES: usize = 64;
/// SQLite's own guesses, for the rows with one value and for the share of rows in a range.
const ROWS_OF_A_VALUE: f64 = 10.0;
const SHARE_OF_A_RANGE: f64 = 1.0 / 64.0;
/// `dbstat` finds a table by a pass over the whole schema. In one of this size that takes longer than a simple query, so
/// what it says is kept for a moment.
const LARGE_SCHEMA_BYTES: usize = 100 << 10;
const KEPT_FOR: Duration = Duration::from_secs(5);

pub struct Sizes<'a> {
    handle: &'a Connection,
    layout: &'a Layout,
    known: HashMap<String, f64>,
}

impl<'a> Sizes<'a> {
    pub fn new(handle: &'a Connection, layout: &'a Layout) -> Self {
        Self { handle, layout, known: HashMap::default() }
    }

    pub fn rows(&mut self, table: &Table) -> f64 {
        if let Some(&rows) = self.known.get(&table.name) {
            return rows;
        }
        let rows = match (self.sampled(&table.name), table.approximate_rows.map(|rows| rows as f64)) {
            (Some(rows), Some(analyzed)) if (rows / 2.0..rows * 2.0).contains(&analyzed) => analyzed,
            (rows, analyzed) => rows.or(analyzed).unwrap_or(0.0),
        };
        self.known.insert(table.name.clone(), rows);
        rows
    }

    fn sampled(&self, table: &str) -> Option<f64> {
        let recent = self.layout.sampled_sizes.lock().get(table).copied().filter(|(at, _)| at.elapsed() < KEPT_FOR);
        if let Some((_, rows)) = recent {
            return Some(rows);
        }
        let rows = by_pages(self.handle, table).ok()?;
        if self.layout.parsed_bytes() >= LARGE_SCHEMA_BYTES {
            self.layout.sampled_sizes.lock().insert(table.to_owned(), (Instant::now(), rows));
        }
        Some(rows)
    }

    /// The rows that a search finds. `terms` is as in the plan: `a=? AND b>?`.
    pub fn found(
        &mut self,
        table: &Table,
        index: Option<&Index>,
        keys: &[usize],
        terms: &str,
        usage: Option<&Use>,
    ) -> f64 {
        let (equal, has_range) = (terms.matches("=?").count(), terms.contains(['<', '>']));
        let is_whole_key = index.map_or(keys.len() <= equal, |index| index.unique && index.keys.len() == equal);
        if equal > 0 && (is_whole_key || terms.ends_with("rowid=?")) {
            return 1.0;
        }
        let size = self.rows(table);
        let rows = match equal {
            0 => size,
            _ => index.and_then(|index| self.rows_of_a_value(index, equal)).unwrap_or(ROWS_OF_A_VALUE),
        };
        let measured = || self.share_of_range(table, *keys.first().filter(|_| equal == 0)?, usage?);
        let share = if has_range { measured().unwrap_or(SHARE_OF_A_RANGE) } else { 1.0 };
        (rows * share).max(1.0).min(size)
    }

    fn rows_of_a_value(&self, index: &Index, columns: usize) -> Option<f64> {
        let sql = "SELECT stat FROM main.sqlite_stat1 WHERE idx = ?";
        let figures: String = self.handle.query_row(sql, [&index.name], |row| row.get(0)).ok()?;
        figures.split(' ').nth(columns)?.parse().ok()
    }

    /// Takes the values to be spread evenly between the least and the greatest, which the index has at its ends.
    fn share_of_range(&self, table: &Table, position: usize, usage: &Use) -> Option<f64> {
        let [column, table] =
            [&*table.columns[position].name, &table.name].map(|name| Dialect::Sqlite.identifier(name));
        let end = |function| {
            let value =
                self.handle.query_row(&format!("SELECT {function}({column}) FROM main.{table}"), [], |row| row.get(0));
            self.number(value.ok()?)
        };
        let (least, greatest) = (end("min")?, end("max")?);
        let (mut from, mut to, mut is_known) = (least, greatest, false);
        for filter in usage.filters.iter().filter(|filter| filter.position == position && filter.obstacle.is_none()) {
            let Test::Range { low, high } = &filter.test else { continue };
            let [low, high] = [low, high].map(|bound| match bound.as_ref()? {
                Literal::Number(digits) => digits.parse().ok(),
                Literal::Text(text) => self.number(Value::Text(text.clone())),
                _ => None,
            });
            low.or(high)?;
            (from, to, is_known) = (low.map_or(from, |low| from.max(low)), high.map_or(to, |high| to.min(high)), true);
        }
        Some((to - from).max(0.0) / (greatest - least)).filter(|share| is_known && share.is_finite())
    }

    /// A number itself, or a date as one.
    fn number(&self, value: Value) -> Option<f64> {
        match value {
            Value::Integer(number) => Some(number as f64),
            Value::Real(number) => Some(number),
            Value::Text(text) if text.contains('-') => {
                self.handle.query_row("SELECT julianday(?)", [text], |row| row.get(0)).ok()
            }
            Value::Null | Value::Text(_) | Value::Blob(_) => None,
        }
    }
}

/// `dbstat` walks a table depth first, so its first pages show how wide each level is, and how full the leaves are.
fn by_pages(handle: &Connection, table: &str) -> rusqlite::Result<f64> {
    let sql = format!("SELECT pagetype, ncell FROM dbstat WHERE name = ? LIMIT {SAMPLED_PAGES}");
    let mut statement = handle.prepare(&sql)?;
    let pages = statement.query_map([table], |row| Ok((row.get::<_, String>(0)?, row.get::<_, f64>(1)?)))?;
    let pages = pages.collect::<rusqlite::Result<Vec<_>>>()?;
    let leaves: Vec<f64> = pages.iter().filter(|(kind, _)| kind == "leaf").map(|(_, cells)| *cells).collect();
    let rows: f64 = leaves.iter().sum();
    if pages.len() < SAMPLED_PAGES {
        return Ok(rows);
    }
    let widths = pages.iter().take_while(|(kind, _)| kind == "internal").map(|(_, cells)| cells + 1.0);
    Ok(widths.product::<f64>() * rows / leaves.len().max(1) as f64)
}
