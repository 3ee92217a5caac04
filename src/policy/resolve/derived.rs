//! Relations that show the data of others: views, materialized views, full-text tables and their shadow tables.
//!
//! A wildcard grants one only if the role could read all of its inputs directly.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::marks::{Allowed, Marks};
use super::notice::Road;
use super::unbound::Scanner;
use crate::catalog::{Catalog, Table, TableId, TableKind, TypeKind};
use crate::grant::Grant;
use crate::guard::{self, Reads};
use crate::policy::Access;

pub fn withhold(access: &Access, catalog: &Arc<Catalog>, marks: &mut [Marks<'_>]) {
    let scanner = LazyCell::new(|| Scanner::new(catalog));
    let looks_outside = |table: &Table| table.definition.as_deref().is_some_and(|sql| scanner.may_reach_outside(sql));
    let has_orphans = |table: &Table| inputs_of_virtual(catalog, table).is_err();
    // MySQL does not show the account all that a view may read, so a rule that matches nothing still counts.
    let may_govern_unseen = catalog.dialect.is_mysql_family() && is_restrictive(access);
    let is_all_open = !may_govern_unseen && marks.iter().all(|marks| marks.is_open() && !marks.is_governed());
    if is_all_open && !catalog.tables.iter().any(|table| looks_outside(table) || has_orphans(table)) {
        return;
    }

    let governs_anything =
        may_govern_unseen || catalog.entries().any(|(id, table)| is_governed(catalog, table, &marks[id.0]));
    let everything = LazyCell::new(|| Grant::everything(Arc::clone(catalog), &access.rules.functions));
    let inputs_of_view = |view: &Table| {
        let bound = view.definition.as_deref().map(|sql| (sql, guard::reads_of_query(sql, &everything)));
        match bound {
            Some((_, Ok(reads))) => Ok(reads),
            Some((_, Err(refusal))) if governs_anything => Err(Road::NotUnderstood(refusal.message)),
            Some((sql, Err(_))) => scanner.tables_named_in(sql),
            None if governs_anything => Err(Road::NoDefinition),
            None => Ok(Reads::default()),
        }
    };

    let mut readers: HashMap<TableId, Vec<TableId>> = HashMap::default();
    let mut withheld = Vec::new();
    for (id, table) in catalog.entries().filter(|(id, _)| marks[id.0].is_on_trial()) {
        let is_view = matches!(table.kind, TableKind::View | TableKind::MaterializedView);
        let inputs = if is_view { inputs_of_view(table) } else { inputs_of_virtual(catalog, table) };
        let road = |inputs: &Reads| {
            first_governed(catalog, inputs, marks).or_else(|| first_indexed(catalog, inputs, marks).filter(|_| is_view))
        };
        match inputs.and_then(|inputs| road(&inputs).map_or(Ok(inputs), Err)) {
            Ok(inputs) => inputs.tables.into_iter().for_each(|input| readers.entry(input).or_default().push(id)),
            Err(road) => withheld.push((id, road)),
        }
    }
    withheld.reverse();
    while let Some((id, road)) = withheld.pop() {
        marks[id.0].withheld.get_or_insert(road);
        let readers = readers.remove(&id).unwrap_or_default();
        withheld.extend(readers.into_iter().map(|reader| (reader, Road::Reads(catalog.shown_name(id).to_owned()))));
    }
}

fn is_restrictive(Access { rules, .. }: &Access) -> bool {
    let has_no_rule = rules.deny.is_empty()
        && rules.only.is_empty()
        && rules.hide.is_empty()
        && rules.mask.is_empty()
        && rules.filter.is_empty();
    !has_no_rule || !rules.allow.iter().any(|name| name == "*" || name.ends_with(".*"))
}

/// Whether the policy keeps any of a table from the role that `allow = ["*"]` would give it.
fn is_governed(catalog: &Catalog, table: &Table, marks: &Marks<'_>) -> bool {
    let is_in_another_database = catalog.dialect.is_mysql_family() && !catalog.search_path.contains(&table.schema);
    marks.denied || marks.is_governed() || (marks.allowed == Allowed::No && !is_in_another_database)
}

fn first_governed(catalog: &Catalog, inputs: &Reads, marks: &[Marks<'_>]) -> Option<Road> {
    let is_whole = |id: TableId| {
        let (marks, columns) = (&marks[id.0], catalog.table(id).columns.len());
        // A search in a full-text table looks at columns that it does not name.
        if catalog.table(id).kind == TableKind::Virtual && marks.is_governed() {
            return false;
        }
        marks.is_open() && marks.filters.is_empty() && !marks.may_protect_unseen && marks.hidden.len() < columns.max(1)
    };
    if let Some(&id) = inputs.tables.iter().find(|&&id| !is_whole(id)) {
        return Some(Road::Reads(catalog.shown_name(id).to_owned()));
    }
    let &(id, position) = inputs.columns.iter().find(|(id, position)| marks[id.0].protects(*position))?;
    Some(Road::Reads(format!("{}.{}", catalog.shown_name(id), catalog.table(id).columns[position].name)))
}

/// The guard keeps the planner off an index on a protected column, but cannot reach into a view to do so. The view's
/// rows could then come in that column's order, and its plan could name the index.
fn first_indexed(catalog: &Catalog, inputs: &Reads, marks: &[Marks<'_>]) -> Option<Road> {
    inputs.tables.iter().filter(|id| marks[id.0].is_governed()).find_map(|&id| {
        let table = catalog.table(id);
        // MariaDB does not list an index that has a column which the account does not see.
        if table.is_partly_seen && marks[id.0].has_column_rule() {
            return Some(Road::Reads(catalog.shown_name(id).to_owned()));
        }
        let is_protected =
            |key| guard::key_reads(key, table, catalog.dialect, &|position| marks[id.0].protects(position));
        let index = catalog.usable_indexes(id).find(|index| index.keys.iter().any(is_protected))?;
        Some(Road::Ordered(index.name.clone()))
    })
}

fn inputs_of_virtual(catalog: &Catalog, table: &Table) -> Result<Reads, Road> {
    let mut inputs = Reads::default();
    for name in table.parents.iter().filter(|_| matches!(table.kind, TableKind::Virtual | TableKind::Shadow)) {
        let parent = catalog.find(Some(&name.schema), &name.name).ok_or_else(|| Road::Reads(name.name.clone()))?;
        let all_columns = || (0..catalog.table(parent).columns.len()).collect();
        let columns = indexed_columns(catalog, table, parent).unwrap_or_else(all_columns);
        inputs.tables.insert(parent);
        inputs.columns.extend(columns.into_iter().map(|position| (parent, position)));
    }
    Ok(inputs)
}

/// A full-text table shows the columns of its content table that share its own names, and one more as its rowid.
fn indexed_columns(catalog: &Catalog, table: &Table, content: TableId) -> Option<Vec<usize>> {
    let columns = &catalog.table(content).columns;
    if table.kind != TableKind::Virtual || catalog.table(content).kind == TableKind::Virtual {
        return None;
    }
    let indexed = table.columns.iter().filter(|column| !column.implicit);
    let could_be_rowid = (0..columns.len())
        .filter(|&position| matches!(columns[position].kind, TypeKind::Integer | TypeKind::Decimal | TypeKind::Other));
    indexed.map(|column| catalog.column(content, &column.name)).chain(could_be_rowid.map(Some)).collect()
}
