//! What a column's name can mean at each place in a query, and the search for it.

use foldhash::HashMap;

use super::Binder;
use crate::catalog::{Column, TableKind};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Call, ColumnRef, Expr, Name, Origin, OutputId, SourceColumn, SourceId, Stored};

/// Up to here, a search through all is quicker than an index.
const MOST_TABLES_UNINDEXED: usize = 16;
const SQLITE_ROWID: [&str; 3] = ["rowid", "oid", "_rowid_"];
const POSTGRES_SYSTEM_COLUMNS: [&str; 6] = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"];

/// The names of one SELECT.
#[derive(Default)]
pub struct Scope {
    /// The entries of FROM that are bound so far.
    pub parts: Vec<Namespace>,
    /// ON sees only the last two parts, and a subquery that is not lateral sees none.
    pub first_visible: usize,
    /// An operand of a join with USING or NATURAL is being bound.
    pub is_under_using: bool,
    pub results: Vec<ResultColumn>,
    pub aliases: Aliases,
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
    /// In MySQL's HAVING, outside aggregates.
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
    fn candidates(&self, name: &str, dialect: Dialect) -> impl Iterator<Item = &Table> {
        let indexed = self.index.as_ref().and_then(|index| index.positions.get(&dialect.fold(name)));
        let covered = self.index.as_ref().map_or(0, |index| index.covered);
        indexed.into_iter().flatten().map(|&position| &self.tables[position]).chain(&self.tables[covered..])
    }
}

impl Scope {
    pub fn visible(&self) -> &[Namespace] {
        &self.parts[self.first_visible.min(self.parts.len())..]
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
        Ok(Expr::Call(Box::new(Call::builtin("coalesce", all))))
    }

    /// `a`, `t.a` or `s.t.a`, from the innermost scope outwards.
    pub(super) fn resolve(&mut self, path: &[Name]) -> Result<Expr, Fault> {
        let Some((name, qualifier)) = path.split_last() else { return Err(Fault::syntax("a name is empty", 0)) };
        for level in (0..self.scopes.len()).rev() {
            let found = if qualifier.is_empty() {
                self.bare_name(level, name)?
            } else {
                self.qualified_name(level, qualifier, name)?
            };
            if let Some(expr) = found {
                return Ok(expr);
            }
        }
        if qualifier.is_empty() && self.dialect == Dialect::Postgres && self.find_table(path)?.is_some() {
            return self.whole_row(path);
        }
        Err(self.unknown_column(qualifier, name))
    }

    fn bare_name(&mut self, level: usize, name: &Name) -> Result<Option<Expr>, Fault> {
        let scope = &self.scopes[level];
        let aliases = scope.aliases;
        if aliases == Aliases::BeforeColumns {
            self.compare_names(scope.grouped.len())?;
            let is_named = |column: &&ColumnRef| self.dialect.same_name(&self.column_of(**column).name, &name.text);
            if let Some(&column) = scope.grouped.iter().find(is_named) {
                return Ok(Some(Expr::Column(ColumnRef { at: name.at, ..column })));
            }
            if let Some(expr) = self.alias(level, name)? {
                return Ok(Some(expr));
            }
        }
        if let Some(field) = self.input_column(level, name)? {
            return self.read(&field, name.at).map(Some);
        }
        let is_outer = level + 1 < self.scopes.len();
        let may_be_alias = match aliases {
            Aliases::AfterColumns => true,
            Aliases::InSubqueries(earlier) => {
                is_outer && self.result_named(&self.scopes[level].results[..earlier], name)?.is_some()
            }
            Aliases::Hidden | Aliases::BeforeColumns => false,
        };
        if may_be_alias { self.alias(level, name) } else { Ok(None) }
    }

    /// The column of this name in one scope's FROM.
    pub(super) fn input_column(&mut self, level: usize, name: &Name) -> Result<Option<Field>, Fault> {
        let scope = &self.scopes[level];
        self.compare_names(scope.visible().iter().map(|part| 1 + part.fields.len()).sum())?;
        let matching = scope.fields().filter(|field| self.dialect.same_name(self.field_name(field), &name.text));
        if let Some(field) = self.only(matching.cloned(), name)? {
            return Ok(Some(field));
        }
        let sources: Vec<SourceId> = scope.sources().collect();
        let system: Vec<Field> = sources.into_iter().filter_map(|source| self.system_column(source, name)).collect();
        self.only(system.into_iter(), name)
    }

    fn only(&self, mut matching: impl Iterator<Item = Field>, name: &Name) -> Result<Option<Field>, Fault> {
        match (matching.next(), matching.next()) {
            (Some(first), Some(second)) => Err(self.ambiguous(name, [first.column, second.column])),
            (found, _) => Ok(found),
        }
    }

    pub(super) fn alias(&mut self, level: usize, name: &Name) -> Result<Option<Expr>, Fault> {
        let Some(position) = self.result_named(&self.scopes[level].results, name)? else { return Ok(None) };
        let ResultColumn { output, column, is_aliased: _ } = self.scopes[level].results[position];
        self.outputs[output.0].named |= column.is_none();
        Ok(Some(column.map_or(Expr::Alias(output), |column| Expr::Column(ColumnRef { at: name.at, ..column }))))
    }

    /// The position of the result column with this label.
    pub(super) fn result_named(&self, results: &[ResultColumn], name: &Name) -> Result<Option<usize>, Fault> {
        self.compare_names(results.len())?;
        let sqlite = self.dialect == Dialect::Sqlite;
        let mut matching = results.iter().enumerate().filter(|(_, result)| {
            (result.is_aliased || !sqlite) && self.dialect.same_name(&self.outputs[result.output.0].label, &name.text)
        });
        let Some((position, first)) = matching.next() else { return Ok(None) };
        let others: Vec<_> = matching.collect();
        // To MySQL an expression wins over plain columns.
        if self.dialect.is_mysql_family()
            && first.column.is_some()
            && let Some((position, _)) = others.iter().find(|(_, other)| other.column.is_none())
        {
            return Ok(Some(*position));
        }
        let rival = others.iter().find_map(|(_, other)| other.column.filter(|&other| Some(other) != first.column));
        match first.column.zip(rival) {
            Some((first, rival)) if !sqlite => Err(self.ambiguous(name, [first, rival])),
            _ => Ok(Some(position)),
        }
    }

    fn qualified_name(&mut self, level: usize, qualifier: &[Name], name: &Name) -> Result<Option<Expr>, Fault> {
        let (mut matching, mut sources, mut has_table) = (Vec::new(), Vec::new(), false);
        let is_named = |text: &str| self.dialect.same_name(text, &name.text);
        for table in self.tables_named(level, qualifier)? {
            has_table = true;
            match table {
                Table::Join(_, fields) => {
                    self.compare_names(fields.len())?;
                    matching.extend(fields.iter().filter(|field| is_named(self.field_name(field))).cloned());
                }
                Table::Source(id) => {
                    let columns = &self.sources[id.0].columns;
                    self.compare_names(columns.len())?;
                    let found = columns.iter().enumerate().filter(|(_, column)| is_named(&column.name));
                    matching.extend(found.map(|(column, _)| Field::of(*id, column)));
                    sources.push(*id);
                }
            }
        }
        if matching.is_empty() {
            matching.extend(sources.into_iter().filter_map(|source| self.system_column(source, name)));
        }
        match self.only(matching.into_iter(), name)? {
            Some(field) => self.read(&field, qualifier[0].at).map(Some),
            // The others go on to a table of the same name further out.
            None if has_table && self.dialect == Dialect::Postgres => Err(self.unknown_column(qualifier, name)),
            None => Ok(None),
        }
    }

    pub(super) fn tables_named<'a>(
        &'a self,
        level: usize,
        qualifier: &'a [Name],
    ) -> Result<impl Iterator<Item = &'a Table>, Fault> {
        let scope = &self.scopes[level];
        self.compare_names(scope.visible().iter().map(|part| 1 + part.tables.len()).sum())?;
        let name = qualifier.last().map_or("", |name| &name.text);
        let candidates = scope.visible().iter().flat_map(move |part| part.candidates(name, self.dialect));
        Ok(candidates.filter(move |table| self.answers_to(table, qualifier)))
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

    /// The innermost table that `qualifier` names.
    pub(super) fn find_table<'a>(&'a self, qualifier: &'a [Name]) -> Result<Option<&'a Table>, Fault> {
        for level in (0..self.scopes.len()).rev() {
            if let Some(table) = self.tables_named(level, qualifier)?.next() {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    fn answers_to(&self, table: &Table, qualifier: &[Name]) -> bool {
        let Some((schema, name)) = self.split_path(qualifier) else { return false };
        let origin = if let Table::Source(id) = table { Some(self.sources[id.0].origin) } else { None };
        let has_name = match origin {
            Some(Origin::Cte(_)) => self.same_cte_name(self.table_name(table), name),
            _ => self.catalog.same_table_name(self.table_name(table), name),
        };
        has_name
            && schema.is_none_or(|schema| {
                matches!(origin, Some(Origin::Table(id)) if self.catalog.same_table_name(&self.catalog.table(id).schema, schema))
            })
    }

    /// The schema and the name in `name`, `schema.name` or, on PostgreSQL, `database.schema.name`.
    pub(super) fn split_path<'a>(&self, path: &'a [Name]) -> Option<(Option<&'a str>, &'a str)> {
        match path {
            [name] => Some((None, &name.text)),
            [schema, name] => Some((Some(&schema.text), &name.text)),
            [database, schema, name] if self.dialect == Dialect::Postgres && database.text == self.catalog.database => {
                Some((Some(&schema.text), &name.text))
            }
            _ => None,
        }
    }

    /// `rowid` and its like. They tell how rows are stored, so a table with filtered rows has none.
    fn system_column(&mut self, source: SourceId, name: &Name) -> Option<Field> {
        let Origin::Table(id) = self.sources[source.0].origin else { return None };
        let (table, granted) = (self.catalog.table(id), self.grant.table(id)?);
        let among = |names: &[&'static str]| names.iter().copied().find(|own| self.dialect.same_name(own, &name.text));
        let (word, stands_for) = match (self.dialect, table.primary_key.as_slice()) {
            (Dialect::Sqlite, _) if table.has_rowid => (among(&SQLITE_ROWID)?, table.rowid_column),
            (Dialect::Postgres, _) if table.kind != TableKind::View && !self.grant.governs(granted) => {
                (among(&POSTGRES_SYSTEM_COLUMNS)?, None)
            }
            (Dialect::MySql | Dialect::MariaDb, &[key]) => (among(&["_rowid"])?, Some(key)),
            _ => return None,
        };
        let columns = &mut self.sources[source.0].columns;
        if let Some(key) = stands_for {
            let is_key =
                |column: &SourceColumn| matches!(column.stored, Stored::Table { position, .. } if position == key);
            return Some(Field::of(source, columns.iter().position(is_key)?));
        }
        // The engine would read a hidden column of that name instead, and a virtual table's rowid may be any column.
        let is_opaque = table.kind == TableKind::Virtual && self.grant.governs(granted);
        if granted.filter.is_some() || is_opaque || self.catalog.column(id, word).is_some() {
            return None;
        }
        let stored = Stored::System(word);
        let column = columns.iter().position(|column| column.stored == stored).unwrap_or_else(|| {
            columns.push(SourceColumn { implicit: true, ..SourceColumn::new(word, stored) });
            columns.len() - 1
        });
        Some(Field::of(source, column))
    }
}
