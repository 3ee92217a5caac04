//! Keys and indexes, as far as the role sees the real values of their columns.

use super::joins::column_of;
use super::subject::Subject;
use crate::catalog::{Index, IndexKey, TableId};
use crate::discovery::keys::outgoing;
use crate::grant::Grant;
use crate::guard::spelt;
use crate::guard::tree::{ColumnRef, Origin, SourceId, Stored};

/// A table, and a position in its columns.
pub type Place = (TableId, usize);

/// Each as the pairs of a column and the column that it refers to.
pub fn foreign_keys(grant: &Grant, table: TableId) -> impl Iterator<Item = Vec<(Place, Place)>> {
    let visible = grant.table(table).into_iter().flat_map(move |own| outgoing(grant, own));
    visible.map(|key| key.from.places().zip(key.to.places()).collect())
}

/// The primary key, and the indexes over whole tables that hold plain columns only.
pub fn indexes(grant: &Grant, table: TableId) -> impl Iterator<Item = (Vec<usize>, Option<&Index>)> {
    let stored = grant.catalog().table(table);
    let whole = stored.indexes.iter().filter(|index| index.predicate.is_none() && !index.unusable);
    let others = whole
        .filter_map(move |index| Some((index.keys.iter().map(IndexKey::column).collect::<Option<_>>()?, Some(index))));
    let is_plain = move |position: &usize| grant.table(table).is_some_and(|granted| granted.shows_plainly(*position));
    std::iter::once((stored.primary_key.clone(), None))
        .chain(others)
        .filter(move |(columns, _)| !columns.is_empty() && columns.iter().all(is_plain))
}

/// The first column of each of [`indexes`], once.
fn indexed_columns(grant: &Grant, table: TableId) -> Vec<usize> {
    let mut columns: Vec<_> = indexes(grant, table).map(|(columns, _)| columns[0]).collect();
    columns.sort_unstable();
    columns.dedup();
    columns
}

impl Subject<'_> {
    /// The table's column that this one shows unchanged, through any CTEs and derived tables.
    pub fn place(&self, column: ColumnRef) -> Option<Place> {
        let base = self.column(column).base?;
        self.bound
            .table_column(base)
            .filter(|_| matches!(self.bound.column(base).stored, Stored::Table { mask: None, .. }))
    }

    /// What the column refers to by foreign keys.
    pub fn targets(&self, column: ColumnRef) -> Vec<Place> {
        let Some(place) = self.place(column) else { return Vec::new() };
        let stored = self.grant.catalog().table(place.0);
        if !stored.foreign_keys.iter().any(|key| key.columns.contains(&place.1)) {
            return Vec::new();
        }
        foreign_keys(self.grant, place.0).flatten().filter(|pair| pair.0 == place).map(|pair| pair.1).collect()
    }

    pub fn is_foreign_key(&self, column: ColumnRef) -> bool {
        !self.targets(column).is_empty()
    }

    pub fn refers_to(&self, from: ColumnRef, to: ColumnRef) -> bool {
        self.place(to).is_some_and(|place| self.targets(from).contains(&place))
    }
}

/// `orders.amount`
pub fn place_name(grant: &Grant, (table, position): Place) -> String {
    let catalog = grant.catalog();
    format!("{}.{}", catalog.shown_name(table), catalog.table(table).columns[position].name)
}

/// Says which columns of a table a filter is fast on.
pub fn filter_advice(grant: &Grant, table: TableId) -> String {
    const MOST: usize = 10;
    let (catalog, columns) = (grant.catalog(), indexed_columns(grant, table));
    let names =
        columns.iter().take(MOST).map(|&position| spelt(catalog.dialect, &catalog.table(table).columns[position].name));
    match names.collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => format!("No index of {} can be filtered on.", catalog.shown_name(table)),
        names => format!("Filter {} on an indexed column: {names}.", catalog.shown_name(table)),
    }
}

/// A foreign key between two tables, in either direction.
pub fn linking_key(subject: &Subject<'_>, left: TableId, right: TableId) -> Option<Vec<(Place, Place)>> {
    let from =
        |own, other| foreign_keys(subject.grant, own).find(|key| key.first().is_some_and(|(_, to)| to.0 == other));
    from(left, right).or_else(|| from(right, left))
}

/// The condition that joins two sources on a foreign key, in the query's own names.
pub fn key_condition(subject: &Subject<'_>, left: SourceId, right: SourceId) -> Option<String> {
    let columns =
        |source: SourceId| (0..subject.bound.source(source).columns.len()).map(move |column| column_of(source, column));
    let table = |source: SourceId| match subject.bound.source(source).origin {
        Origin::Table(table) => Some(table),
        _ => Some(columns(source).find_map(|column| subject.place(column))?.0),
    };
    let key = linking_key(subject, table(left)?, table(right)?)?;
    let (from, to) = if table(left) == Some(key[0].0.0) { (left, right) } else { (right, left) };
    let name = |source, place| {
        Some(subject.column_name(columns(source).find(|&column| subject.place(column) == Some(place))?))
    };
    let terms = key.iter().map(|pair| Some(format!("{} = {}", name(from, pair.0)?, name(to, pair.1)?)));
    Some(terms.collect::<Option<Vec<_>>>()?.join(" AND "))
}
