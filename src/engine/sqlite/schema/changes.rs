//! Which tables a migration has left as they were. Those need not be read again, nor held twice.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Estimates, Reading};
use crate::catalog::{Table, TableKind};
use crate::engine::sqlite::layout::{Entry, Relations};

/// Of a table's own SQL and that of its indexes, by its name in lower case.
pub type Digests = HashMap<String, u64>;

pub fn digests(entries: &[Entry]) -> Digests {
    let mut digests = Digests::default();
    for entry in entries {
        let digest = digests.entry(entry.table.to_ascii_lowercase()).or_default();
        *digest = BuildHasherDefault::<DefaultHasher>::new().hash_one((*digest, &entry.name, &entry.sql));
    }
    digests
}

/// The tables of `last` that still hold, by their names. A view's columns depend on more than its SQL, so it never does.
pub fn unchanged<'a>(
    last: &'a Reading,
    entries: &[Entry],
    relations: &Relations,
    digests: &Digests,
    estimates: &Estimates,
) -> HashMap<&'a str, &'a Arc<Table>> {
    let has_same_sql = |name: &str| {
        let name = name.to_ascii_lowercase();
        relations.kind(&name) == Some(TableKind::Table)
            && digests.get(&name).is_some_and(|digest| last.digests.get(&name) == Some(digest))
    };
    let still_holds = |entry: &Entry, table: &Table| {
        // A key that led nowhere was dropped, and its target may be there now.
        let has_all_keys = entry.sql.to_ascii_lowercase().matches("references").count() == table.foreign_keys.len();
        table.kind == TableKind::Table
            && has_same_sql(&table.name)
            && has_all_keys
            && table.foreign_keys.iter().all(|key| has_same_sql(&key.target.name))
            && table.approximate_rows == estimates.get(&table.name.to_ascii_lowercase()).copied()
    };
    let tables = &last.schema.tables;
    let kept = entries.iter().filter(|entry| entry.is_relation()).filter_map(|entry| {
        let table = &tables[tables.binary_search_by_key(&&entry.name, |table| &table.name).ok()?];
        still_holds(entry, table).then_some((table.name.as_str(), table))
    });
    kept.collect()
}
