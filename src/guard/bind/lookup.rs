//! The search for the column, result column or table that a name means.

use super::Binder;
use super::scope::{Aliases, Field, ResultColumn, Scope, Table};
use crate::catalog::TableKind;
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{ColumnRef, Expr, Name, Origin, SourceColumn, SourceId, Stored};

pub const SQLITE_ROWID: [&str; 3] = ["rowid", "oid", "_rowid_"];
const POSTGRES_SYSTEM_COLUMNS: [&str; 6] = ["ctid", "xmin", "xmax", "cmin", "cmax", "tableoid"];

impl Binder<'_> {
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
        let (aliases, is_outer) = (scope.aliases, level + 1 < self.scopes.len());
        if aliases == Aliases::BeforeColumns {
            self.compare_names(scope.grouped.len())?;
            let is_named = |column: &&ColumnRef| self.dialect.same_name(&self.column_of(**column).name, &name.text);
            if let Some(&column) = scope.grouped.iter().find(is_named) {
                return Ok(Some(Expr::Column(ColumnRef { at: name.at, ..column })));
            }
            if !is_outer && let Some(expr) = self.alias_or_outer_name(level, name)? {
                return Ok(Some(expr));
            }
        }
        let may_be_alias = match aliases {
            Aliases::AfterColumns => true,
            Aliases::InSubqueries(earlier) => {
                is_outer && self.result_named(&self.scopes[level].results[..earlier], name)?.is_some()
            }
            Aliases::BeforeColumns => is_outer,
            Aliases::Hidden => false,
        };
        // Directly in a subquery's HAVING, an outer query's alias wins over its column.
        let is_in_having = is_outer && self.scope().aliases == Aliases::BeforeColumns;
        if is_in_having
            && may_be_alias
            && self.names_another_value(level, name)?
            && let Some(expr) = self.alias(level, name)?
        {
            return Ok(Some(expr));
        }
        if let Some(field) = self.input_column(level, name)? {
            return self.read(&field, name.at).map(Some);
        }
        if may_be_alias { self.alias(level, name) } else { Ok(None) }
    }

    /// MySQL's HAVING passes over a column that is neither grouped nor selected, if an outer query has the name.
    fn alias_or_outer_name(&mut self, level: usize, name: &Name) -> Result<Option<Expr>, Fault> {
        if let Some(expr) = self.alias(level, name)? {
            return Ok(Some(expr));
        }
        let mut selected = self.scopes[level].results.iter().filter_map(|result| result.column);
        if selected.any(|column| self.dialect.same_name(&self.column_of(column).name, &name.text)) {
            return Ok(None);
        }
        (0..level).rev().find_map(|outer| self.bare_name(outer, name).transpose()).transpose()
    }

    /// Whether a result has this label, and is not just a column of that name.
    fn names_another_value(&self, level: usize, name: &Name) -> Result<bool, Fault> {
        let results = &self.scopes[level].results;
        let is_namesake = |column| self.dialect.same_name(&self.column_of(column).name, &name.text);
        Ok(self.result_named(results, name)?.is_some_and(|position| !results[position].column.is_some_and(is_namesake)))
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
        // From a derived table MySQL sees the columns of the queries around it, and not their aliases.
        if self.dialect == Dialect::MySql && self.scopes[level + 1..].iter().any(Scope::is_in_derived_table) {
            return Ok(None);
        }
        let Some(position) = self.result_named(&self.scopes[level].results, name)? else { return Ok(None) };
        let ResultColumn { output, column, is_aliased: _ } = self.scopes[level].results[position];
        let column = column.filter(|_| !self.alias_differs_from_its_column(level));
        self.outputs[output.0].named |= column.is_none();
        Ok(Some(column.map_or(Expr::Alias(output), |column| Expr::Column(ColumnRef { at: name.at, ..column }))))
    }

    /// To MySQL and MariaDB, a subquery's aggregate of an alias is its own, and one of the column is the outer query's.
    /// After grouping, only the alias is sure to hold the group's value.
    fn alias_differs_from_its_column(&self, level: usize) -> bool {
        let (scope, inner) = (&self.scopes[level], &self.scopes[level + 1..]);
        let is_in_select_list = matches!(scope.aliases, Aliases::InSubqueries(_));
        self.dialect.is_mysql_family() && inner.iter().any(|inner| inner.is_in_aggregate || !is_in_select_list)
    }

    /// The position of the result column with this label.
    pub(super) fn result_named(&self, results: &[ResultColumn], name: &Name) -> Result<Option<usize>, Fault> {
        self.compare_names(results.len())?;
        let sqlite = self.dialect == Dialect::Sqlite;
        let mut matching = results.iter().enumerate().filter(|(_, result)| {
            let sought = self.item_alias.as_ref().filter(|_| result.column.is_none()).unwrap_or(&name.text);
            (result.is_aliased || !sqlite) && self.dialect.same_name(&self.outputs[result.output.0].label, sought)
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
            (Dialect::Postgres, _) if table.kind != TableKind::View && !granted.is_governed() => {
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
        let is_opaque = table.kind == TableKind::Virtual && granted.is_governed();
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
