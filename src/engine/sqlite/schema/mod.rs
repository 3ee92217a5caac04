//! Reads the schema in six queries. None is `PRAGMA table_list`, which takes quadratic time in the number of views.

mod changes;
mod pragmas;
mod reader;

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::{Connection, Result};

use self::reader::Reader;
use super::layout::{self, Entry, Layout, Relations, text};
use crate::catalog::{Schema, Table};
use crate::dialect::Dialect;

const MAIN: &str = "main";

/// By the table's name in lower case.
type Estimates = HashMap<String, u64>;

/// A schema, with what tells whether it still holds.
pub struct Reading {
    pub schema: Schema,
    layout: Arc<Layout>,
    estimates: Estimates,
    digests: changes::Digests,
}

impl Reading {
    /// `last`, unless the schema or its statistics have changed since.
    pub fn current(handle: &Connection, layout: Arc<Layout>, last: Option<Arc<Self>>) -> Result<Arc<Self>> {
        // One state of the schema, and one lock in place of thousands. Dropping it rolls back.
        let snapshot = handle.unchecked_transaction()?;
        let estimates = if layout.is_analyzed() { estimates(&snapshot)? } else { Estimates::default() };
        if let Some(last) =
            last.as_ref().filter(|last| Arc::ptr_eq(&last.layout, &layout) && last.estimates == estimates)
        {
            return Ok(Arc::clone(last));
        }
        let entries = layout::entries(&snapshot)?;
        let (relations, digests) = (Relations::new(&entries), changes::digests(&entries));
        let unchanged = last.as_ref().map(|last| changes::unchanged(last, &entries, &relations, &digests, &estimates));
        let unchanged = unchanged.unwrap_or_default();
        // No query could spell a name that is not UTF-8.
        let is_wanted =
            |entry: &&Entry| entry.is_relation() && entry.name_is_utf8 && !unchanged.contains_key(&*entry.name);
        let mut reader = Reader::new(&snapshot, entries.iter().filter(is_wanted).collect(), &relations, &estimates);
        reader.read_columns()?;
        reader.read_indexes(&entries)?;
        reader.read_foreign_keys()?;
        let mut schema = schema_of(reader.finish(unchanged.into_values().cloned().collect()));
        last.inspect(|last| schema.share_tables_with(&last.schema));
        Ok(Arc::new(Self { schema, layout, estimates, digests }))
    }
}

fn schema_of(tables: Vec<Arc<Table>>) -> Schema {
    let version = rusqlite::version_number().unsigned_abs();
    Schema {
        dialect: Dialect::Sqlite,
        version: [version / 1_000_000, version / 1000 % 1000, version % 1000],
        database: MAIN.to_owned(),
        search_path: vec![MAIN.to_owned()],
        case_sensitive_tables: false,
        tables,
        routines: Vec::new(),
        types: Vec::new(),
        operators: Vec::new(),
    }
}

/// A partial index holds fewer rows than its table, so the largest figure is the best.
fn estimates(handle: &Connection) -> Result<Estimates> {
    let mut statement = handle
        .prepare("SELECT lower(tbl), max(CAST(stat AS INTEGER)) FROM main.sqlite_stat1 WHERE stat > '' GROUP BY 1")?;
    let rows = statement.query_map([], |row| Ok((text(row, 0)?.0, row.get::<_, i64>(1)?.max(0).unsigned_abs())))?;
    rows.collect()
}
