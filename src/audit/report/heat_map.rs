//! Rows read, by table and principal.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::audit::review::TableReads;

const TABLES: usize = 40;
const PRINCIPALS: usize = 12;
const SHADES: f64 = 5.0;

#[derive(Serialize)]
pub struct HeatMap<'summary> {
    principals: Vec<&'summary str>,
    tables: Vec<Row<'summary>>,
    has_several_databases: bool,
    is_cut: bool,
}

#[derive(Serialize)]
struct Row<'summary> {
    database: &'summary str,
    table: &'summary str,
    cells: Vec<Cell<'summary>>,
}

#[derive(Default, Serialize)]
struct Cell<'summary> {
    calls: u64,
    rows: u64,
    columns: BTreeSet<&'summary str>,
    /// From 1 to `SHADES`, by the square root of its share, so that one large cell does not blank the rest.
    shade: u8,
}

impl<'summary> HeatMap<'summary> {
    pub fn new(reads: &'summary [TableReads]) -> Self {
        let table_of = |read: &'summary TableReads| (read.database.as_str(), read.table.as_str());
        let mut cells = BTreeMap::<_, Cell>::new();
        for read in reads {
            let cell = cells.entry((table_of(read), read.principal.as_str())).or_default();
            cell.calls += read.calls;
            cell.rows = cell.rows.saturating_add(read.rows);
            cell.columns.extend(read.columns.iter().map(String::as_str));
        }
        let most = cells.values().map(|cell| cell.rows).max().unwrap_or_default().max(1);
        for cell in cells.values_mut() {
            cell.shade = (SHADES * (cell.rows as f64 / most as f64).sqrt()).ceil().clamp(1.0, SHADES) as u8;
        }

        let principals = busiest(reads, PRINCIPALS, |read| read.principal.as_str());
        let row = |(database, table)| {
            let cell = |&principal: &&'summary str| cells.remove(&((database, table), principal)).unwrap_or_default();
            Row { database, table, cells: principals.iter().map(cell).collect() }
        };
        let tables = busiest(reads, TABLES, table_of).into_iter().map(row).collect();
        let has_several_databases = reads.iter().any(|read| read.database != reads[0].database);
        Self { principals, tables, has_several_databases, is_cut: !cells.is_empty() }
    }
}

fn busiest<'summary, Name: Ord>(
    reads: &'summary [TableReads],
    count: usize,
    name_of: impl Fn(&'summary TableReads) -> Name,
) -> Vec<Name> {
    let mut rows = BTreeMap::<Name, u128>::new();
    for read in reads {
        *rows.entry(name_of(read)).or_default() += u128::from(read.rows);
    }
    let mut names: Vec<_> = rows.into_iter().collect();
    names.sort_by_key(|&(_, rows)| Reverse(rows));
    names.into_iter().take(count).map(|(name, _)| name).collect()
}
