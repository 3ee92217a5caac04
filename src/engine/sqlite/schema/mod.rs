//! Reads the schema in six queries. None is `PRAGMA table_list`, which takes quadratic time in the number of views.

mod pragmas;
mod reader;

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::{Connection, Result};

use self::reader::Reader;
use super::layout::{self, Layout, text};
use crate::catalog::Schema;
use crate::dialect::Dialect;

const MAIN: &str = "main";

/// By the table's name in lower case.
type Estimates = HashMap<String, u64>;

/// A schema, with what tells whether it still holds.
pub struct Reading {
    pub schema: Schema,
    layout: Arc<Layout>,
    estimates: Estimates,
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
        let mut schema = read(&snapshot, &estimates)?;
        last.inspect(|last| schema.share_tables_with(&last.schema));
        Ok(Arc::new(Self { schema, layout, estimates }))
    }
}

fn read(handle: &Connection, estimates: &Estimates) -> Result<Schema> {
    let entries = layout::entries(handle)?;
    let mut reader = Reader::new(handle, &entries, estimates);
    reader.read_columns()?;
    reader.read_indexes(&entries)?;
    reader.read_foreign_keys()?;
    let version = rusqlite::version_number().unsigned_abs();
    Ok(Schema {
        dialect: Dialect::Sqlite,
        version: [version / 1_000_000, version / 1000 % 1000, version % 1000],
        database: MAIN.to_owned(),
        search_path: vec![MAIN.to_owned()],
        case_sensitive_tables: false,
        tables: reader.finish(),
        routines: Vec::new(),
        types: Vec::new(),
        operators: Vec::new(),
    })
}

/// A partial index holds fewer rows than its table, so the largest figure is the best.
fn estimates(handle: &Connection) -> Result<Estimates> {
    let mut statement = handle
        .prepare("SELECT lower(tbl), max(CAST(stat AS INTEGER)) FROM main.sqlite_stat1 WHERE stat > '' GROUP BY 1")?;
    let rows = statement.query_map([], |row| Ok((text(row, 0)?.0, row.get::<_, i64>(1)?.max(0).unsigned_abs())))?;
    rows.collect()
}
