//! The SQL of a table's profile. It passes the guard as a caller's would, so masks and filters apply before anything
//! is counted, and whether a table is sampled depends on its visible rows alone.

mod measure;

pub use measure::{COMPARED_LENGTH, Measure};

use crate::catalog::{Table, TableKind};
use crate::dialect::Dialect;
use crate::grant::{Grant, GrantedTable};

/// The most rows that a profile looks at.
pub const SAMPLE_ROWS: u64 = 10_000;
/// How many values [`Profiler::summary`] gives for each column.
pub const SUMMARY_WIDTH: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sample {
    Whole,
    /// Half from each end of the primary key, which usually means the oldest rows and the newest.
    BothEnds,
    FirstRows,
}

pub struct Profiler<'a> {
    dialect: Dialect,
    table: &'a Table,
    granted: &'a GrantedTable,
}

impl<'a> Profiler<'a> {
    pub fn new(grant: &'a Grant, granted: &'a GrantedTable) -> Self {
        Self { dialect: grant.dialect(), table: grant.catalog().table(granted.id), granted }
    }

    pub fn measures(&self) -> impl Iterator<Item = Measure<'a>> {
        let columns = self.granted.columns.iter().map(|visible| (&self.table.columns[visible.position], visible.mask));
        // The implicit columns of a virtual table are its parameters, and hold no data.
        let stored = columns.filter(|(column, _)| !(column.implicit && self.table.kind == TableKind::Virtual));
        stored.map(|(column, mask)| Measure::new(column, mask, self.dialect))
    }

    /// One value: the number of rows, counted only until it passes [`SAMPLE_ROWS`].
    pub fn count(&self) -> String {
        format!("SELECT count(*) FROM (SELECT 1 AS one FROM {} LIMIT {}) AS s", self.source(), SAMPLE_ROWS + 1)
    }

    pub fn sample(&self, count: u64) -> Sample {
        let key = &self.table.primary_key;
        if count <= SAMPLE_ROWS {
            Sample::Whole
        } else if !key.is_empty() && key.iter().all(|&position| self.granted.shows_plainly(position)) {
            Sample::BothEnds
        } else {
            Sample::FirstRows
        }
    }

    /// One row: the number of rows, and for each column how many values it has, how many distinct ones, the least,
    /// the greatest and the length of the longest. What does not apply is NULL.
    pub fn summary(&self, measures: &[Measure<'_>], sample: Sample) -> String {
        let length = if self.dialect.is_mysql_family() { "char_length" } else { "length" };
        let figures = measures.iter().enumerate().map(|(place, measure)| {
            let range = if measure.has_range {
                format!("min(c{place}) AS l{place}, max(c{place}) AS g{place}")
            } else {
                "NULL, NULL".into()
            };
            let longest = if measure.is_clipped { format!("max({length}(c{place}))") } else { "NULL".into() };
            format!(", count(c{place}), count(DISTINCT c{place}), {range}, {longest}")
        });
        format!("{} SELECT count(*){} FROM s", self.with_sample(measures, sample), figures.collect::<String>())
    }

    /// Up to `most` rows for each of the `chosen` places in `measures`, commonest first. A row has its column's
    /// position in `chosen`, a count, and then a slot for each chosen column, so that values keep their types.
    pub fn commonest(&self, measures: &[Measure<'_>], chosen: &[usize], most: u64, sample: Sample) -> String {
        let typed = list(chosen.iter().map(|place| format!("c{place}")));
        let arms = chosen.iter().enumerate().map(|(slot, place)| {
            let slots = list(chosen.iter().map(|other| if other == place { "v" } else { "NULL" }.to_owned()));
            format!(
                " UNION ALL SELECT {slot}, n, {slots} FROM (SELECT c{place} AS v, count(*) AS n FROM s \
                 WHERE c{place} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {most}) AS g{slot}"
            )
        });
        let by_value = list((3..chosen.len() + 3).map(|position| position.to_string()));
        // The empty first arm tells PostgreSQL the slots' types.
        format!(
            "{} SELECT 0 AS slot, 0 AS n, {typed} FROM s WHERE 1 = 0{} ORDER BY 1, 2 DESC, {by_value}",
            self.with_sample(measures, sample),
            arms.collect::<String>()
        )
    }

    /// Calls the sample `s`.
    fn with_sample(&self, measures: &[Measure<'_>], sample: Sample) -> String {
        let rows = self.sample_rows(measures, sample);
        match self.dialect {
            // It runs any other CTE anew for each use.
            Dialect::MariaDb => {
                format!("WITH RECURSIVE s AS (SELECT * FROM ({rows}) AS r UNION ALL SELECT * FROM s WHERE 1 = 0)")
            }
            Dialect::Sqlite | Dialect::Postgres | Dialect::MySql => format!("WITH s AS ({rows})"),
        }
    }

    fn sample_rows(&self, measures: &[Measure<'_>], sample: Sample) -> String {
        let items = measures.iter().enumerate().map(|(place, measure)| format!("{} AS c{place}", measure.expression));
        let rows = format!("SELECT {} FROM {}", list(items), self.source());
        if sample != Sample::BothEnds {
            return format!("{rows} LIMIT {SAMPLE_ROWS}");
        }
        let ends = ["ASC", "DESC"].map(|direction| {
            let key = self.table.primary_key.iter().map(|&position| &self.table.columns[position].name);
            let order = list(key.map(|name| format!("t.{} {direction}", self.dialect.identifier(name))));
            format!("SELECT * FROM ({rows} ORDER BY {order} LIMIT {}) AS e", SAMPLE_ROWS / 2)
        });
        ends.join(" UNION ALL ")
    }

    /// With its schema, so that `s` cannot stand for it.
    fn source(&self) -> String {
        let [schema, name] = [&self.table.schema, &self.table.name].map(|name| self.dialect.identifier(name));
        format!("{schema}.{name} AS t")
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}
