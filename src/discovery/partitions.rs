//! Partitions and shadow tables, for which their parent stands.

use std::iter::successors;

use crate::catalog::{Catalog, TableId, TableKind};
use crate::grant::{Grant, GrantedTable};

/// Deeper than any real hierarchy. A schema snapshot could hold a cycle.
const DEEPEST: usize = 64;

/// Whether a granted table stands for this one in lists.
pub fn is_folded(grant: &Grant, id: TableId) -> bool {
    granted_parent(grant, id).is_some()
}

/// The nearest granted table that this one is a part of.
pub fn granted_parent(grant: &Grant, id: TableId) -> Option<TableId> {
    ancestors(grant.catalog(), id).find(|&ancestor| grant.table(ancestor).is_some())
}

#[derive(Debug, Default)]
pub struct Size {
    pub approximate_rows: Option<u64>,
    /// At every level.
    pub partitions: usize,
}

/// Empty for a governed table, since both figures follow the protected data.
pub fn size(grant: &Grant, granted: &GrantedTable) -> Size {
    if granted.is_governed() {
        return Size::default();
    }
    let catalog = grant.catalog();
    let is_inside = |id| ancestors(catalog, id).any(|ancestor| ancestor == granted.id);
    let partitions = catalog.entries().filter(|(id, table)| table.kind == TableKind::Partition && is_inside(*id));
    let partitions: Vec<_> = partitions.map(|(id, _)| id).collect();
    let parents: foldhash::HashSet<_> = partitions.iter().filter_map(|&id| parent(catalog, id)).collect();
    // PostgreSQL keeps up the estimates of partitions by itself, but not that of their parent.
    let leaves = partitions.iter().filter(|id| !parents.contains(id));
    let in_leaves = leaves.filter_map(|&id| catalog.table(id).approximate_rows).reduce(u64::saturating_add);
    Size { approximate_rows: in_leaves.or(catalog.table(granted.id).approximate_rows), partitions: partitions.len() }
}

fn ancestors(catalog: &Catalog, id: TableId) -> impl Iterator<Item = TableId> {
    successors(parent(catalog, id), |&id| parent(catalog, id)).take(DEEPEST)
}

fn parent(catalog: &Catalog, id: TableId) -> Option<TableId> {
    let table = catalog.table(id);
    let parent = table.parents.first().filter(|_| matches!(table.kind, TableKind::Partition | TableKind::Shadow))?;
    catalog.find(Some(&parent.schema), &parent.name)
}
