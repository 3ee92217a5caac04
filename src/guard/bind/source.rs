//! The entries of FROM: tables, CTEs, subqueries and functions.

use super::Binder;
use super::scope::{Field, Namespace, Table};
use crate::catalog::TableKind;
use crate::dialect::Dialect;
use crate::grant::GrantedTable;
use crate::guard::dialect::{self, Class};
use crate::guard::fault::Fault;
use crate::guard::tree::{
    At, Call, Expr, Name, Origin, Output, OutputId, Part, Record, Source, SourceColumn, SourceId, SourceInfo,
    SourceKind, Stored, TableCall, TableOptions,
};
use crate::refusal::excerpt;

impl Binder<'_> {
    /// Adds the source's namespace to the scope.
    pub(super) fn source(&mut self, source: &mut Source) -> Result<(), Fault> {
        self.searched_table(source)?;
        self.function_without_arguments(source);
        let alias = source.alias.as_ref();
        let (name, origin, mut columns) = match &mut source.kind {
            SourceKind::Named(path, options) => self.named(path, options)?,
            SourceKind::Derived { query, lateral } => {
                let outputs = self.seeing(*lateral, |binder| binder.query(query, None))?;
                outputs.iter().for_each(|output| self.outputs[output.0].named = true);
                let labels = self.distinct_labels(&outputs);
                let columns = outputs.into_iter().zip(labels).map(|(output, label)| self.column_from(output, label));
                (String::new(), Origin::Derived, columns.collect())
            }
            SourceKind::Functions { calls, ordinality } => {
                let is_renamed = alias.is_some_and(|alias| !alias.columns.is_empty());
                let columns = self.functions(calls, *ordinality, alias.map(|alias| &alias.name), is_renamed)?;
                (calls[0].call.name().to_owned(), Origin::Function, columns)
            }
        };
        self.make_named_columns(1 + columns.len(), columns.iter().map(|column| column.name.len()).sum())?;
        let renamed = alias.map_or([].as_slice(), |alias| &alias.columns);
        check_renaming(renamed, columns.len())?;
        columns.iter_mut().zip(renamed).for_each(|(column, name)| column.name.clone_from(&name.text));

        source.id = SourceId(self.sources.len());
        let fields = (0..columns.len()).map(|column| Field::of(source.id, column)).collect();
        let name = alias.map_or(name, |alias| alias.name.text.clone());
        self.sources.push(SourceInfo::new(name, origin, columns));
        self.scope().parts.push(Namespace { fields, tables: vec![Table::Source(source.id)], index: None });
        self.note_series(source)
    }

    /// Runs `bind` with all of the earlier entries of FROM in view, or none.
    fn seeing<T>(&mut self, earlier: bool, bind: impl FnOnce(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        self.seeing_from(if earlier { 0 } else { usize::MAX }, bind)
    }

    pub(super) fn seeing_from<T>(
        &mut self,
        first: usize,
        bind: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.scope().first_visible = first;
        let bound = bind(self)?;
        self.scope().first_visible = 0;
        Ok(bound)
    }

    pub(super) fn column_from(&self, output: OutputId, name: String) -> SourceColumn {
        SourceColumn {
            record: self.outputs[output.0].record.clone(),
            ..SourceColumn::new(name, Stored::Output(output))
        }
    }

    fn named(
        &mut self,
        path: &[Name],
        options: &mut TableOptions,
    ) -> Result<(String, Origin, Vec<SourceColumn>), Fault> {
        if let [name] = path
            && let Some((id, columns)) = self.find_cte(name)?
        {
            if options.sample.is_some() {
                return Err(Fault::unsupported("TABLESAMPLE on a CTE", name.at.0));
            }
            *options = TableOptions::default();
            return Ok((name.text.clone(), Origin::Cte(id), columns));
        }
        let granted = self.granted(path).ok_or_else(|| self.unknown_table(path))?;
        if granted.is_governed() {
            self.reads_governed = true;
            restrict(options, path[0].at)?;
        }
        if let Some(sample) = &mut options.sample {
            self.seeing(false, |binder| binder.expr(&mut sample.percent))?;
        }
        let table = self.catalog.table(granted.id);
        let columns = granted.columns.iter().map(|granted| {
            let column = &table.columns[granted.position];
            SourceColumn {
                implicit: column.implicit,
                record: column.composite.as_deref().cloned().filter(|_| granted.mask.is_none()).map(Record::Type),
                ..SourceColumn::new(
                    column.name.as_str(),
                    Stored::Table { position: granted.position, mask: granted.mask },
                )
            }
        });
        Ok((table.name.clone(), Origin::Table(granted.id), columns.collect()))
    }

    /// SQLite's `FROM documents('words')` looks like a call, and reads a full-text table.
    fn searched_table(&mut self, source: &mut Source) -> Result<(), Fault> {
        let (Dialect::Sqlite, SourceKind::Functions { calls, ordinality: _ }) = (self.dialect, &source.kind) else {
            return Ok(());
        };
        let call = &calls[0].call;
        match self.granted(&call.path) {
            Some(granted) if self.catalog.table(granted.id).kind == TableKind::Virtual => {
                let options =
                    TableOptions { arguments: call.arguments().cloned().collect(), ..TableOptions::default() };
                source.kind = SourceKind::Named(call.path.clone(), options);
                Ok(())
            }
            _ if self.is_table_function(call.name()) => Ok(()),
            _ => Err(self.unknown_table(&call.path)),
        }
    }

    /// SQLite's `FROM json_each WHERE json = …` looks like a table.
    fn function_without_arguments(&self, source: &mut Source) {
        if let (Dialect::Sqlite, SourceKind::Named(path, _)) = (self.dialect, &source.kind)
            && let [name] = path.as_slice()
            && self.is_table_function(&name.text)
            && self.place_of_cte(&name.text).is_none()
        {
            let call = Call { path: path.clone(), parts: Some(Vec::new()), ..Call::default() };
            source.kind =
                SourceKind::Functions { calls: vec![TableCall { call, definitions: Vec::new() }], ordinality: false };
        }
    }

    /// SQLite would take a table of that name first.
    fn is_table_function(&self, name: &str) -> bool {
        dialect::function(self.dialect, &name.to_ascii_lowercase()).is_some_and(|builtin| builtin.class == Class::Table)
            && self.catalog.find(None, name).is_none()
    }

    fn functions(
        &mut self,
        calls: &mut [TableCall],
        ordinality: bool,
        alias: Option<&Name>,
        is_renamed: bool,
    ) -> Result<Vec<SourceColumn>, Fault> {
        let mut columns = Vec::new();
        let is_alone = calls.len() == 1;
        let is_plain = is_alone && !ordinality && calls[0].definitions.is_empty();
        if !is_plain && self.dialect != Dialect::Postgres {
            let message = "only PostgreSQL has ROWS FROM, WITH ORDINALITY and column definitions for a function";
            return Err(Fault::syntax(message, calls[0].call.path[0].at.0));
        }
        for TableCall { call, definitions } in calls.iter_mut() {
            let builtin = self.allow_call(call)?;
            // Only in an expression is its `regtype`, which looks up any name, made text.
            if call.name() == "pg_typeof" {
                return Err(Fault::unsupported("pg_typeof in FROM", call.at().0).hint("Select it in a subquery."));
            }
            // SQLite's arguments see the whole FROM clause, and are bound with its ON conditions.
            if self.dialect != Dialect::Sqlite {
                self.seeing(true, |binder| binder.call_children(call))?;
            }
            definitions.iter_mut().try_for_each(|(_, type_name)| self.allow_type(type_name))?;
            let defined = call
                .parts
                .iter()
                .flatten()
                .filter_map(|part| if let Part::Defines(name) = part { Some(name) } else { None });
            let own: Vec<_> = definitions.iter().map(|(name, _)| name).chain(defined).collect();
            if !own.is_empty() {
                columns.extend(own.into_iter().map(|name| SourceColumn::new(&name.text, Stored::Fixed)));
            } else if self.dialect == Dialect::Postgres {
                self.check_overloads(call)?;
                let is_bare = is_alone && !ordinality && !is_renamed;
                columns.extend(self.function_columns(call, alias.filter(|_| is_alone), is_bare));
            } else if let Some(builtin) = builtin.filter(|builtin| !builtin.columns.is_empty()) {
                let column =
                    |name: &&str, implicit| SourceColumn { implicit, ..SourceColumn::new(*name, Stored::Fixed) };
                columns.extend(builtin.columns.iter().map(|name| column(name, false)));
                columns.extend(builtin.implicit_columns.iter().map(|name| column(name, true)));
            } else {
                return Err(Fault::unsupported(&format!("{} in FROM", excerpt(call.name())), call.at().0));
            }
        }
        columns.extend(ordinality.then(|| SourceColumn::new("ordinality", Stored::Fixed)));
        // PostgreSQL reads `t.name` as `name(t)` where `t` has no such column, so there we choose the names.
        for column in
            columns.iter_mut().filter(|column| self.dialect == Dialect::Postgres && column.stored == Stored::Fixed)
        {
            self.outputs.push(Output { label: column.name.clone(), named: true, record: None });
            column.stored = Stored::Output(OutputId(self.outputs.len() - 1));
        }
        Ok(columns)
    }
}

impl<'a> Binder<'a> {
    pub(super) fn granted(&self, path: &[Name]) -> Option<&'a GrantedTable> {
        let (schema, name) = self.split_path(path)?;
        self.grant.find(schema, name)
    }
}

/// Takes from a governed table the options that would tell what it protects.
fn restrict(options: &mut TableOptions, at: At) -> Result<(), Fault> {
    // They change no result, and an unknown index must read as a hidden one does.
    options.index_hints.clear();
    if !options.partitions.is_empty() {
        return Err(Fault::unsupported("PARTITION on a table with access rules", at.0));
    }
    if !options.arguments.is_empty() {
        return Err(super::full_text::refusal(at));
    }
    if options.sample.as_ref().is_some_and(|sample| !matches!(sample.percent, Expr::Literal(_))) {
        return Err(Fault::unsupported("a computed sample size on a table with access rules", at.0));
    }
    // The seeds that choose a row tell its place on the page, and so how much lies before it.
    if options.sample.as_ref().is_some_and(|sample| sample.seed.is_some()) {
        return Err(Fault::unsupported("REPEATABLE on a table with access rules", at.0).hint("Leave it out."));
    }
    Ok(())
}

pub fn check_renaming(names: &[Name], columns: usize) -> Result<(), Fault> {
    match names.get(columns) {
        Some(extra) => {
            Err(Fault::syntax(format!("{} column aliases are given for {columns} columns", names.len()), extra.at.0))
        }
        None => Ok(()),
    }
}
