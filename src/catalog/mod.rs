//! A database's schema, indexed by the engine's own rules for names.

mod family;
mod schema;
mod texts;

use std::borrow::Cow;
use std::ops::Deref;

use foldhash::HashMap;
pub use schema::{
    Column, ForeignKey, Index, IndexKey, Operator, QualifiedName, Routine, Schema, Table, TableKind, TypeKind,
    UserType, tight,
};
pub use texts::Texts;

/// A table's position in its catalog.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId(pub usize);

#[derive(Debug)]
pub struct Catalog {
    schema: Schema,
    tables_by_name: HashMap<String, Vec<TableId>>,
    routines_by_name: HashMap<String, Vec<usize>>,
    shown_names: Vec<String>,
    families: HashMap<TableId, family::Family>,
}

impl Catalog {
    pub fn new(schema: Schema) -> Self {
        let mut tables_by_name: HashMap<String, Vec<TableId>> = HashMap::default();
        for (position, table) in schema.tables.iter().enumerate() {
            tables_by_name.entry(fold_table(&schema, &table.name).into_owned()).or_default().push(TableId(position));
        }
        let mut routines_by_name: HashMap<String, Vec<usize>> = HashMap::default();
        for (position, routine) in schema.routines.iter().enumerate() {
            routines_by_name.entry(schema.dialect.fold(&routine.name)).or_default().push(position);
        }
        let (shown_names, families) = Default::default();
        let mut catalog = Self { schema, tables_by_name, routines_by_name, shown_names, families };
        catalog.families = family::families(&catalog);
        catalog.shown_names = catalog
            .entries()
            .map(|(id, table)| match catalog.find(None, &table.name) {
                Some(found) if found == id => table.name.clone(),
                _ => format!("{}.{}", table.schema, table.name),
            })
            .collect();
        catalog
    }

    pub fn table(&self, id: TableId) -> &Table {
        &self.schema.tables[id.0]
    }

    pub fn entries(&self) -> impl Iterator<Item = (TableId, &Table)> {
        self.schema.tables.iter().enumerate().map(|(position, table)| (TableId(position), &**table))
    }

    /// The name in `list_tables`, policies and audit records: bare where the engine finds the table by that.
    pub fn shown_name(&self, id: TableId) -> &str {
        &self.shown_names[id.0]
    }

    /// The table that the engine would find. Names come without quotes, and on PostgreSQL already in their true case.
    pub fn find(&self, schema: Option<&str>, name: &str) -> Option<TableId> {
        self.find_among(schema, name, |_| true)
    }

    /// The table that the engine would find if only the `visible` ones existed.
    pub fn find_among(&self, schema: Option<&str>, name: &str, visible: impl Fn(TableId) -> bool) -> Option<TableId> {
        let namesakes = self.tables_by_name.get(fold_table(&self.schema, name).as_ref())?;
        let in_schema = |schema: &str| {
            namesakes.iter().copied().find(|&id| self.same_table_name(&self.table(id).schema, schema) && visible(id))
        };
        match schema {
            Some(schema) => in_schema(schema),
            None => self.schema.search_path.iter().find_map(|schema| in_schema(schema)),
        }
    }

    /// Compares two names of tables, schemas or table aliases.
    pub fn same_table_name(&self, left: &str, right: &str) -> bool {
        if self.schema.case_sensitive_tables { left == right } else { self.schema.dialect.same_name(left, right) }
    }

    /// The position of a table's column.
    pub fn column(&self, table: TableId, name: &str) -> Option<usize> {
        self.table(table).columns.iter().position(|column| self.schema.dialect.same_name(&column.name, name))
    }

    /// PostgreSQL's partitions and inheritance children of a table, at any depth.
    pub fn descendants(&self, table: TableId) -> &[TableId] {
        self.families.get(&table).map_or(&[], |family| &family.descendants)
    }

    /// The other relations compute or fetch their rows as they are read, and that can fail.
    pub fn is_stored(&self, table: TableId) -> bool {
        matches!(self.table(table).kind, TableKind::Table | TableKind::Partition | TableKind::MaterializedView)
            && self.families.get(&table).is_none_or(|family| !family.has_foreign_table)
    }

    /// The indexes through which a table's rows may be read: its own, and its descendants'.
    pub fn usable_indexes(&self, table: TableId) -> impl Iterator<Item = &Index> {
        let inherited = self.families.get(&table).into_iter().flat_map(|family| &family.indexes);
        self.table(table).indexes.iter().chain(inherited).filter(|index| !index.unusable)
    }

    /// The functions of this name, in any schema, that are not built in. `name` is folded.
    pub fn routines_named(&self, name: &str) -> impl Iterator<Item = &Routine> {
        self.routines_by_name.get(name).into_iter().flatten().map(|&position| &self.schema.routines[position])
    }
}

impl Deref for Catalog {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        &self.schema
    }
}

fn fold_table<'a>(schema: &Schema, name: &'a str) -> Cow<'a, str> {
    let is_folded = || name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if schema.case_sensitive_tables || is_folded() {
        Cow::Borrowed(name)
    } else {
        Cow::Owned(schema.dialect.fold(name))
    }
}
