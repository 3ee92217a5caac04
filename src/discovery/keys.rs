//! The foreign keys that a role can join on.

use super::partitions::is_folded;
use crate::catalog::{Catalog, Column, ForeignKey, TableId};
use crate::grant::{Grant, GrantedTable};

/// A foreign key between granted tables, none of whose columns is hidden or masked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Key {
    pub from: KeyEnd,
    pub to: KeyEnd,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyEnd {
    pub table: TableId,
    positions: Vec<usize>,
}

/// The keys that `table` holds.
pub fn outgoing<'a>(grant: &'a Grant, table: &'a GrantedTable) -> impl Iterator<Item = Key> {
    grant.catalog().table(table.id).foreign_keys.iter().filter_map(|key| visible(grant, table, key))
}

/// The keys that point to `target`.
pub fn incoming(grant: &Grant, target: TableId) -> impl Iterator<Item = Key> {
    let catalog = grant.catalog();
    let name = &catalog.table(target).name;
    grant.tables().filter(|source| !is_folded(grant, source.id)).flat_map(move |source| {
        let keys = catalog.table(source.id).foreign_keys.iter();
        keys.filter(|key| catalog.same_table_name(&key.target.name, name))
            .filter_map(|key| visible(grant, source, key))
            .filter(move |key| key.to.table == target)
    })
}

fn visible(grant: &Grant, table: &GrantedTable, key: &ForeignKey) -> Option<Key> {
    let target = grant.find(Some(&key.target.schema), &key.target.name)?;
    let targets = key.target_columns.iter().map(|name| grant.catalog().column(target.id, name));
    let end = |table: &GrantedTable, positions: Vec<usize>| {
        let is_plain = positions.iter().all(|&position| table.shows_plainly(position));
        (is_plain && !positions.is_empty()).then_some(KeyEnd { table: table.id, positions })
    };
    let (from, to) = (end(table, key.columns.clone())?, end(target, targets.collect::<Option<_>>()?)?);
    (from.positions.len() == to.positions.len()).then_some(Key { from, to })
}

impl Key {
    pub fn is_self_referencing(&self) -> bool {
        self.from.table == self.to.table
    }

    /// Whether a row may point nowhere, so that an inner join drops it.
    pub fn is_nullable(&self, catalog: &Catalog) -> bool {
        self.from.columns(catalog).any(|column| column.nullable)
    }
}

impl KeyEnd {
    /// Each column, as its table and its position there.
    pub fn places(&self) -> impl Iterator<Item = (TableId, usize)> {
        self.positions.iter().map(|&position| (self.table, position))
    }

    pub fn names<'a>(&self, catalog: &'a Catalog) -> impl Iterator<Item = &'a str> {
        self.columns(catalog).map(|column| column.name.as_str())
    }

    fn columns<'a>(&self, catalog: &'a Catalog) -> impl Iterator<Item = &'a Column> {
        self.positions.iter().map(|&position| &catalog.table(self.table).columns[position])
    }
}
