//! Refusals for names that do not resolve. A denied name reads exactly as a missing one, and hints name only what is
//! granted.

use super::Binder;
use super::scope::{Scope, Table};
use crate::dialect::Dialect;
use crate::guard::dialect::is_reserved;
use crate::guard::fault::Fault;
use crate::guard::tree::{ColumnRef, Name, Origin};
use crate::refusal::{Code, Reason, excerpt};
use crate::suggest::closest;

const MOST_NAMES_IN_A_HINT: usize = 30;

pub fn written(path: &[Name]) -> String {
    excerpt(&path.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join("."))
}

fn is_system_catalog(path: &[Name]) -> bool {
    let first = path[0].text.to_ascii_lowercase();
    ["pg_", "sqlite_", "pragma_"].iter().any(|prefix| first.starts_with(prefix))
        || (path.len() > 1 && ["information_schema", "performance_schema", "mysql", "sys"].contains(&first.as_str()))
}

impl Binder<'_> {
    pub(super) fn unknown_table(&self, path: &[Name]) -> Fault {
        let name = written(path);
        let hint = if is_system_catalog(path) {
            "System catalogs cannot be read. Call list_tables or describe_table instead.".to_owned()
        } else {
            self.similar_table(path).map_or("Call list_tables to see the tables.".to_owned(), did_you_mean)
        };
        let reason = match self.split_path(path).and_then(|(schema, name)| self.catalog.find(schema, name)) {
            Some(table) => Reason::Denied(self.catalog.shown_name(table).to_owned()),
            None if is_system_catalog(path) => Reason::Denied(name.clone()),
            None => Reason::Missing(name.clone()),
        };
        Fault::new(Code::UnknownTable, format!("there is no table {name}"), path[0].at.0).hint(hint).because(reason)
    }

    fn similar_table(&self, path: &[Name]) -> Option<String> {
        let tables = || self.grant.tables().map(|granted| (granted.id, self.catalog.table(granted.id)));
        let candidates = self.cte_names().chain(tables().map(|(_, table)| table.name.as_str()));
        let wanted = &path.last()?.text;
        // `FROM Lab Results` reads as a table and its alias.
        let is_first_word =
            |name: &&str| name.split_once(' ').is_some_and(|(first, _)| first.eq_ignore_ascii_case(wanted));
        let unquoted = tables().map(|(_, table)| table.name.as_str()).find(is_first_word);
        let similar = unquoted.or_else(|| closest(wanted, candidates))?;
        Some(match tables().find(|(_, table)| table.name == similar) {
            Some((id, table)) if self.grant.find(None, similar).is_none_or(|found| found.id != id) => {
                format!("{}.{}", self.spelt(&table.schema), self.spelt(similar))
            }
            _ => self.spelt(similar),
        })
    }

    /// For the `t` of `t.a` or `t.*`.
    pub(super) fn unknown_qualifier(&self, qualifier: &[Name]) -> Fault {
        let fault = Fault::new(
            Code::UnknownTable,
            format!("{} is not in the FROM clause here", written(qualifier)),
            qualifier[0].at.0,
        );
        let tables = self.scopes.iter().rev().flat_map(Scope::tables).map(|table| self.table_name(table));
        match self.listed(tables.filter(|name| !name.is_empty())) {
            Some(names) => fault.hint(format!("The names in view are {names}. An alias replaces its table's name.")),
            None => fault.hint("Add the table to FROM."),
        }
    }

    pub(super) fn unknown_column(&self, qualifier: &[Name], name: &Name) -> Fault {
        let in_view = self.scopes.iter().rev().flat_map(Scope::tables);
        let tables: Vec<_> = match self.find_table(qualifier) {
            _ if qualifier.is_empty() => in_view.collect(),
            Ok(Some(table)) => vec![table],
            Ok(None) => return self.unknown_qualifier(qualifier),
            Err(fault) => return fault,
        };
        let fields: Vec<_> = tables.iter().flat_map(|table| self.fields_of(table)).collect();
        let real_table =
            |source: usize| if let Origin::Table(id) = self.sources[source].origin { Some(id) } else { None };
        let real_tables = tables.iter().filter_map(|table| match table {
            Table::Source(source) => real_table(source.0),
            Table::Join(..) => None,
        });
        let real_tables: Vec<_> = real_tables.collect();
        let column = excerpt(&name.text);
        let message = match (tables.as_slice(), real_tables.as_slice()) {
            ([_], [table]) => format!("{} has no column {column}", self.catalog.shown_name(*table)),
            ([table], _) if !self.table_name(table).is_empty() => {
                format!("{} has no column {column}", excerpt(self.table_name(table)))
            }
            _ => format!("there is no column {column} here"),
        };
        let hidden = real_tables.iter().find_map(|&table| Some((table, self.catalog.column(table, &name.text)?)));
        let reason = hidden.map_or(Reason::Missing(column), |(table, position)| {
            Reason::Denied(format!(
                "{}.{}",
                self.catalog.shown_name(table),
                self.catalog.table(table).columns[position].name
            ))
        });
        let names: Vec<_> = fields.iter().map(|field| self.field_name(field)).collect();
        let at = qualifier.first().unwrap_or(name).at;
        Fault::new(Code::UnknownColumn, message, at.0).hint(self.column_hint(qualifier, name, &names)).because(reason)
    }

    fn column_hint(&self, qualifier: &[Name], name: &Name, columns: &[&str]) -> String {
        let is_named = |text: &str| self.dialect.same_name(text, &name.text);
        let mut results = self.scopes.last().into_iter().flat_map(|scope| &scope.results);
        if qualifier.is_empty()
            && results.any(|result| result.is_aliased && is_named(&self.outputs[result.output.0].label))
        {
            return "An alias from the select list cannot be used here. Repeat its expression, or use a subquery."
                .to_owned();
        }
        let elsewhere = self.scopes.iter().rev().flat_map(Scope::fields).find(|field| is_named(self.field_name(field)));
        if let Some(field) = elsewhere {
            return did_you_mean(self.qualified(field.column));
        }
        let similar = closest(&name.text, columns.iter().copied()).map(|similar| did_you_mean(self.spelt(similar)));
        let known = || self.listed(columns.iter().copied()).map(|names| format!("The columns are {names}."));
        let quoting = (name.quote == Some('"') && qualifier.is_empty())
            .then(|| format!("If it is text, put it in single quotes: {}.", self.dialect.string(&excerpt(&name.text))));
        let parts: Vec<String> =
            similar.or_else(|| quoting.is_none().then(known).flatten()).into_iter().chain(quoting).collect();
        if parts.is_empty() { "Add its table to FROM.".to_owned() } else { parts.join(" ") }
    }

    pub(super) fn ambiguous(&self, name: &Name, meanings: [ColumnRef; 2]) -> Fault {
        let fault =
            Fault::new(Code::UnknownColumn, format!("the column name {} is ambiguous", excerpt(&name.text)), name.at.0);
        match meanings.map(|column| self.qualified(column)) {
            [first, second] if first != second => fault.hint(format!("Write {first} or {second}.")),
            _ => fault.hint("Give the columns or their tables different aliases."),
        }
    }

    fn qualified(&self, column: ColumnRef) -> String {
        let (table, name) = (&self.sources[column.source.0].name, self.spelt(&self.column_of(column).name));
        if table.is_empty() { name } else { format!("{}.{name}", self.spelt(table)) }
    }

    fn listed<'n>(&self, names: impl Iterator<Item = &'n str>) -> Option<String> {
        let mut names: Vec<String> = names.take(MOST_NAMES_IN_A_HINT + 1).map(|name| self.spelt(name)).collect();
        if let Some(last) = names.get_mut(MOST_NAMES_IN_A_HINT) {
            *last = "…".to_owned();
        }
        (!names.is_empty()).then(|| names.join(", "))
    }

    fn spelt(&self, name: &str) -> String {
        spelt(self.dialect, &excerpt(name))
    }
}

/// A name as the caller must write it: in quotes only where it needs them.
pub fn spelt(dialect: Dialect, name: &str) -> String {
    let is_plain = |character: char| {
        character == '_'
            || (character.is_alphanumeric() && !(dialect == Dialect::Postgres && character.is_ascii_uppercase()))
    };
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if starts_well && name.chars().all(is_plain) && !is_reserved(dialect, name) {
        name.to_owned()
    } else {
        dialect.identifier(name)
    }
}

pub fn did_you_mean(name: String) -> String {
    format!("Did you mean {name}?")
}
