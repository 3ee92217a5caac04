//! What a PostgreSQL table takes from the partitions and inheritance children whose rows it shows.

use foldhash::{HashMap, HashSet};

use super::{Catalog, Index, IndexKey, Table, TableId, TableKind};
use crate::dialect::Dialect;

#[derive(Debug, Default)]
pub(super) struct Family {
    pub descendants: Vec<TableId>,
    pub has_foreign_table: bool,
    /// Theirs, with keys that count this table's columns. Those that differ only in name stand once.
    pub indexes: Vec<Index>,
}

pub(super) fn families(catalog: &Catalog) -> HashMap<TableId, Family> {
    let mut families: HashMap<TableId, Family> = HashMap::default();
    for (id, table) in catalog.entries().filter(|_| catalog.dialect == Dialect::Postgres) {
        for ancestor in ancestors(catalog, table) {
            let family = families.entry(ancestor).or_default();
            family.descendants.push(id);
            family.has_foreign_table |= table.kind == TableKind::Foreign;
            for index in table.indexes.iter().filter(|index| !index.unusable) {
                let key_in_ancestor = |key: &IndexKey| match key {
                    // A column that the ancestor lacks is as an expression that cannot be read.
                    IndexKey::Column(position) => catalog
                        .column(ancestor, &table.columns[*position].name)
                        .map_or(IndexKey::Expression(String::new()), IndexKey::Column),
                    expression => expression.clone(),
                };
                let keys: Vec<_> = index.keys.iter().map(key_in_ancestor).collect();
                let is_alike = |other: &Index| {
                    other.keys == keys
                        && other.method == index.method
                        && other.predicate.is_some() == index.predicate.is_some()
                };
                let is_in_reach = keys.iter().zip(&index.keys).any(|(key, own)| key.column().is_some() || key == own);
                if is_in_reach && !family.indexes.iter().any(is_alike) {
                    family.indexes.push(Index { keys, ..index.clone() });
                }
            }
        }
    }
    families
}

fn ancestors(catalog: &Catalog, table: &Table) -> HashSet<TableId> {
    let (mut found, mut pending) = (HashSet::default(), Vec::from_iter(&table.parents));
    while let Some(name) = pending.pop() {
        if let Some(parent) = catalog.find(Some(&name.schema), &name.name).filter(|&parent| found.insert(parent)) {
            pending.extend(&catalog.table(parent).parents);
        }
    }
    found
}
