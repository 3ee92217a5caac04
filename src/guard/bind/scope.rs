//! What a column's name can mean at each place in a query.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::Binder;
use crate::catalog::Column;
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Call, ColumnRef, Expr, Origin, OutputId, SourceColumn, SourceId, Stored};

/// Up to here, a search through all is quicker than an index.
const MOST_TABLES_UNINDEXED: usize = 16;

/// The names of one SELECT.
#[derive(Default)]
pub struct Scope {
    /// The entries of FROM that are bound so far.
    pub parts: Vec<Namespace>,
    /// ON sees only the last two parts, and a subquery that is not lateral sees none.
    pub first_visible: usize,
    /// An operand of a join with USING or NATURAL is being bound.
    pub is_under_using: bool,
    /// The sources of each join that SQLite reads as a subquery.
    pub nested_joins: Vec<RangeInclusive<SourceId>>,
    pub results: Vec<ResultColumn>,
    pub aliases: Aliases,
    pub is_in_aggregate: bool,
    pub grouped: Vec<ColumnRef>,
}

/// Whether the names of result columns can be used inside expressions.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Aliases {
    #[default]
    Hidden,
    /// In MySQL's select list: from its subqueries only, and only those of this many earlier items.
    InSubqueries(usize),
    AfterColumns,
    /// In MySQL's HAVING, outside aggregates. For its subqueries, columns still come first.
    BeforeColumns,
}

#[derive(Clone, Copy)]
pub struct ResultColumn {
    pub output: OutputId,
    /// By AS, or by `*`.
    pub is_aliased: bool,
    /// Where it is a plain column.
    pub column: Option<ColumnRef>,
}

/// What one entry of FROM brings into view.
#[derive(Default)]
pub struct Namespace {
    /// For names without a table, in the order of `*`.
    pub fields: Vec<Field>,
    pub tables: Vec<Table>,
    pub index: Option<Box<TableIndex>>,
}

/// The positions of a long join's first tables, by their folded names.
#[derive(Default)]
pub struct TableIndex {
    positions: HashMap<String, Vec<usize>>,
    covered: usize,
}

/// A name that can qualify a column.
pub enum Table {
    Source(SourceId),
    /// The alias of a join.
    Join(String, Vec<Field>),
}

#[derive(Clone)]
pub struct Field {
    pub column: ColumnRef,
    /// After `FULL JOIN … USING`, the field is the first of all these that is not NULL.
    pub fallbacks: Vec<ColumnRef>,
    pub renamed: Option<String>,
}

impl Field {
    pub fn of(source: SourceId, column: usize) -> Self {
        Self { column: ColumnRef { source, column, at: At::default() }, fallbacks: Vec::new(), renamed: None }
    }
}

impl Namespace {
    /// In order, and with every table that has this name.
    pub fn candidates(&self, name: &str, dialect: Dialect) -> impl Iterator<Item = &Table> {
        let indexed = self.index.as_ref().and_then(|index| index.positions.get(&dialect.fold(name)));
        let covered = self.index.as_ref().map_or(0, |index| index.covered);
        indexed.into_iter().flatten().map(|&position| &self.tables[position]).chain(&self.tables[covered..])
    }
}

impl Scope {
    pub fn visible(&self) -> &[Namespace] {
        &self.parts[self.first_visible.min(self.parts.len())..]
    }

    /// Whether a subquery in its FROM that is not lateral is being bound.
    pub fn is_in_derived_table(&self) -> bool {
        self.first_visible == usize::MAX
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.visible().iter().flat_map(|part| &part.fields)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.visible().iter().flat_map(|part| &part.tables)
    }

    pub fn sources(&self) -> impl Iterator<Item = SourceId> {
        self.tables().filter_map(|table| if let Table::Source(id) = table { Some(*id) } else { None })
    }
}

impl Binder<'_> {
    /// The scope of the SELECT that is being bound.
    pub(super) fn scope(&mut self) -> &mut Scope {
        if self.scopes.is_empty() {
            self.scopes.push(Scope::default());
        }
        let innermost = self.scopes.len() - 1;
        &mut self.scopes[innermost]
    }

    pub(super) fn column_of(&self, reference: ColumnRef) -> &SourceColumn {
        &self.sources[reference.source.0].columns[reference.column]
    }

    /// Of a column that is read straight from a table.
    pub(super) fn table_column(&self, reference: ColumnRef) -> Option<&Column> {
        match (self.sources[reference.source.0].origin, self.column_of(reference).stored) {
            (Origin::Table(table), Stored::Table { position, .. }) => {
                Some(&self.catalog.table(table).columns[position])
            }
            _ => None,
        }
    }

    pub(super) fn field_name<'a>(&'a self, field: &'a Field) -> &'a str {
        field.renamed.as_deref().unwrap_or(&self.column_of(field.column).name)
    }

    pub(super) fn table_name<'a>(&'a self, table: &'a Table) -> &'a str {
        match table {
            Table::Source(id) => &self.sources[id.0].name,
            Table::Join(name, _) => name,
        }
    }

    pub(super) fn fields_of(&self, table: &Table) -> Vec<Field> {
        match table {
            Table::Source(id) => (0..self.sources[id.0].columns.len()).map(|column| Field::of(*id, column)).collect(),
            Table::Join(_, fields) => fields.clone(),
        }
    }

    /// The expression that reads a field. From here on it counts as read.
    pub(super) fn read(&mut self, field: &Field, at: At) -> Result<Expr, Fault> {
        self.make_columns(field.fallbacks.len())?;
        let mut read = |reference: &ColumnRef| {
            self.sources[reference.source.0].columns[reference.column].used = true;
            Expr::Column(ColumnRef { at, ..*reference })
        };
        let first = read(&field.column);
        if field.fallbacks.is_empty() {
            return Ok(first);
        }
        let all = std::iter::once(first).chain(field.fallbacks.iter().map(read));
        Ok(Expr::Call(Box::new(Call { merges_columns: true, ..Call::builtin("coalesce", all) })))
    }

    /// Takes in the tables that were added since the last time.
    pub(super) fn index_tables(&self, namespace: &mut Namespace) {
        if namespace.tables.len() <= MOST_TABLES_UNINDEXED {
            return;
        }
        let index = namespace.index.get_or_insert_default();
        for (position, table) in namespace.tables.iter().enumerate().skip(index.covered) {
            index.positions.entry(self.dialect.fold(self.table_name(table))).or_default().push(position);
        }
        index.covered = namespace.tables.len();
    }
}
