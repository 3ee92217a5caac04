//! The tables and columns whose data a view, a partition or a full-text table shows, for the audit log.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use crate::catalog::{Catalog, TableId};
use crate::grant::Grant;
use crate::guard::{self, Reads};

/// For one catalog. Each view's definition is bound once, when it is first read.
#[derive(Debug, Default)]
pub struct Underlying(Mutex<HashMap<TableId, Reads>>);

impl Underlying {
    /// All that lies under `reads`, at any depth. A view counts in full, whichever of its columns are read.
    pub fn of(&self, reads: &Reads, catalog: &Arc<Catalog>) -> Reads {
        let everything = LazyCell::new(|| Grant::everything(Arc::clone(catalog), &["*".to_owned()]));
        let bind = |definition: &str| inputs_of_view(definition, &everything);
        let mut found = Reads::default();
        let mut new = self.directly_under(reads, catalog, bind);
        while !new.tables.is_empty() {
            new.tables.retain(|&table| found.tables.insert(table));
            new.columns.retain(|&column| found.columns.insert(column));
            new.tables.extend(new.columns.iter().map(|&(table, _)| table));
            new = self.directly_under(&new, catalog, bind);
        }
        found
    }

    fn directly_under(&self, reads: &Reads, catalog: &Catalog, bind: impl Fn(&str) -> Reads) -> Reads {
        let mut under = Reads::default();
        for &id in &reads.tables {
            let table = catalog.table(id);
            if let Some(definition) = &table.definition {
                let mut views = self.0.lock();
                let inputs = views.entry(id).or_insert_with(|| bind(definition));
                under.tables.extend(&inputs.tables);
                under.columns.extend(&inputs.columns);
            }
            for parent in table.parents.iter().filter_map(|name| catalog.find(Some(&name.schema), &name.name)) {
                let read = reads.columns.range((id, 0)..=(id, usize::MAX));
                let namesakes = read.filter_map(|&(_, position)| catalog.column(parent, &table.columns[position].name));
                under.tables.insert(parent);
                under.columns.extend(namesakes.map(|position| (parent, position)));
            }
        }
        under
    }
}

/// Where the guard cannot bind the definition, the tables and columns whose names stand in it.
fn inputs_of_view(definition: &str, everything: &Grant) -> Reads {
    guard::reads_of_query(definition, everything).unwrap_or_else(|_| {
        let catalog = everything.catalog();
        let names = guard::names_in(definition, catalog.dialect).unwrap_or_default();
        let is_named = |name: &str| names.iter().any(|word| word.eq_ignore_ascii_case(name));
        let mut inputs = Reads::default();
        for (id, table) in catalog.entries().filter(|(_, table)| is_named(&table.name)) {
            let columns = (0..table.columns.len()).filter(|&position| is_named(&table.columns[position].name));
            inputs.tables.insert(id);
            inputs.columns.extend(columns.map(|position| (id, position)));
        }
        inputs
    })
}
