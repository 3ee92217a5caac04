//! A schema as a twin has it: the columns and views, without the keys and indexes that made-up rows would offend.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::catalog::{Catalog, Column, Schema, Table, TableId, TableKind, TypeKind};
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::{self, Reads};

/// The catalog of the copy in the scratch database `name`. Every copy gives a table the same id.
pub fn catalog_of_copy(original: &Catalog, name: &str) -> Arc<Catalog> {
    let mut schema = Schema::clone(original);
    if schema.dialect.is_mysql_family() {
        move_to(&mut schema, name);
    }
    for table in schema.tables_mut() {
        (table.primary_key, table.indexes, table.rowid_column) = (Vec::new(), Vec::new(), None);
        table.columns.iter_mut().for_each(|column| column.collation = None);
    }
    Arc::new(Catalog::new(schema))
}

/// On MySQL a schema is a database, so no name may be left that leads out of the scratch one.
fn move_to(schema: &mut Schema, name: &str) {
    let original = std::mem::replace(&mut schema.database, name.to_owned());
    let qualifier = schema.dialect.identifier(&original) + ".";
    schema.search_path = vec![name.to_owned()];
    schema.tables.retain(|table| table.schema == original);
    for table in schema.tables_mut() {
        table.schema = name.to_owned();
        table.definition = table.definition.as_ref().map(|sql| sql.replace(&qualifier, ""));
        let own_parents = table.parents.iter_mut().filter(|parent| parent.schema == original);
        own_parents.for_each(|parent| parent.schema = name.to_owned());
    }
}

/// The query behind a relation that shows the data of others. A partition, an inheritance child or a full-text table
/// counts as a view of its parent, if that has all its columns.
pub fn view_query(catalog: &Catalog, id: TableId) -> Option<String> {
    let (dialect, table) = (catalog.dialect, catalog.table(id));
    if matches!(table.kind, TableKind::View | TableKind::MaterializedView) {
        return Some(table.definition.clone().unwrap_or_default());
    }
    let parent = table.parents.first().filter(|_| table.kind != TableKind::Shadow)?;
    let parent = catalog.find(Some(&parent.schema), &parent.name)?;
    let item = |column: &Column| match catalog.column(parent, &column.name) {
        Some(_) => Some(dialect.identifier(&column.name)),
        None => column.implicit.then(|| "NULL".to_owned()),
    };
    let items = table.columns.iter().map(item).collect::<Option<Vec<_>>>()?;
    Some(format!("SELECT {} FROM {}", items.join(", "), full_name(dialect, catalog.table(parent))))
}

/// `reads`, with all that its views read.
pub fn through_views(mut reads: Reads, everything: &Grant) -> Reads {
    let mut pending: Vec<_> = reads.tables.iter().copied().collect();
    while let Some(id) = pending.pop() {
        let inputs = view_query(everything.catalog(), id).and_then(|sql| guard::reads_of_query(&sql, everything).ok());
        let Reads { tables, columns } = inputs.unwrap_or_default();
        pending.extend(tables.into_iter().filter(|&table| reads.tables.insert(table)));
        reads.columns.extend(columns);
    }
    reads
}

pub fn full_name(dialect: Dialect, table: &Table) -> String {
    format!("{}.{}", dialect.identifier(&table.schema), dialect.identifier(&table.name))
}

/// PostgreSQL's schemas, and stand-ins for the types that views cast to.
pub fn groundwork(catalog: &Catalog) -> Vec<String> {
    let tables = catalog.tables.iter().filter(|_| catalog.dialect == Dialect::Postgres);
    let schemas: BTreeSet<_> = tables.clone().map(|table| catalog.dialect.identifier(&table.schema)).collect();
    let columns = tables.flat_map(|table| &table.columns);
    let textual = columns.filter(|column| column.kind == TypeKind::Enum || column.type_name == "citext");
    let types: BTreeSet<_> = textual.map(|column| &column.type_name).collect();
    let schemas = schemas.iter().map(|name| format!("CREATE SCHEMA IF NOT EXISTS {name}"));
    schemas.chain(types.iter().map(|name| format!("CREATE DOMAIN {name} AS text"))).collect()
}

pub fn create_table(dialect: Dialect, table: &Table) -> String {
    let definition = |column: &Column| format!("{} {}", dialect.identifier(&column.name), plain_type(dialect, column));
    let definitions: Vec<_> = table.columns.iter().map(definition).collect();
    format!("CREATE TABLE {} ({});", full_name(dialect, table), definitions.join(", "))
}

pub fn create_view(catalog: &Catalog, table: &Table, query: &str) -> String {
    let dialect = catalog.dialect;
    let columns: Vec<_> = table.columns.iter().map(|column| dialect.identifier(&column.name)).collect();
    let path: Vec<_> = catalog.search_path.iter().map(|schema| dialect.identifier(schema)).collect();
    // PostgreSQL prints a definition for the search path of whoever asks.
    let has_path = dialect == Dialect::Postgres && !path.is_empty();
    let setting = if has_path { format!("SET search_path = {};", path.join(", ")) } else { String::new() };
    format!("{setting} CREATE VIEW {} ({}) AS {query}", full_name(dialect, table), columns.join(", "))
}

/// A type of the column's kind that holds every made-up value, and needs no extension.
fn plain_type(dialect: Dialect, column: &Column) -> &'static str {
    match (column.kind, dialect == Dialect::Postgres) {
        (TypeKind::Integer, _) => "integer",
        (TypeKind::Decimal, _) => "numeric(20, 2)",
        (TypeKind::Float, _) => "double precision",
        (TypeKind::Boolean, _) => "boolean",
        (TypeKind::Date, _) => "date",
        (TypeKind::Timestamp, true) => "timestamp",
        (TypeKind::Timestamp, false) => "datetime",
        (TypeKind::Time, _) => "time",
        (TypeKind::Uuid, true) => "uuid",
        (TypeKind::Binary, true) => "bytea",
        (TypeKind::Binary, false) => "blob",
        (TypeKind::Json, true) if column.type_name == "json" => "json",
        (TypeKind::Json, true) => "jsonb",
        (TypeKind::Array, true) => "text[]",
        _ => "text",
    }
}
