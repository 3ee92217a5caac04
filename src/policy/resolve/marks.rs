//! The rules, marked on the tables and columns that they name.

use std::collections::{BTreeMap, BTreeSet};

use super::notice::{Notice, Road};
use crate::catalog::{Catalog, Table, TableId, TableKind};
use crate::mask::Mask;
use crate::policy::names::{self, Purpose};
use crate::policy::{Access, Mistake};

/// Each suggestion looks at the whole schema, so only this many are made.
pub const MOST_MISTAKES: usize = 50;

/// What the rules say of one table. Columns are known by their positions.
#[derive(Debug, Clone, Default)]
pub struct Marks<'rules> {
    pub allowed: Allowed,
    pub denied: bool,
    /// Why a wildcard does not grant it after all.
    pub withheld: Option<Road>,
    pub hidden: BTreeSet<usize>,
    /// A rule could name one of its columns that the account does not see.
    pub may_protect_unseen: bool,
    /// Each mask with the name in its rule.
    pub masks: BTreeMap<usize, Vec<(Mask, &'rules str)>>,
    pub filters: Vec<Filter<'rules>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Allowed {
    #[default]
    No,
    ByWildcard,
    /// The operator's word that it is safe.
    ByName,
}

#[derive(Debug, Clone, Copy)]
pub struct Filter<'rules> {
    pub rule: &'rules str,
    pub condition: &'rules str,
}

impl Marks<'_> {
    pub fn is_open(&self) -> bool {
        self.allowed != Allowed::No && !self.denied && self.withheld.is_none()
    }

    /// Whether it is open on nothing but a wildcard, and so must be shown to be no second road.
    pub fn is_on_trial(&self) -> bool {
        self.allowed == Allowed::ByWildcard && self.is_open()
    }

    pub fn protects(&self, position: usize) -> bool {
        self.hidden.contains(&position) || self.masks.contains_key(&position)
    }

    pub fn protected_columns(&self) -> impl Iterator<Item = usize> {
        self.hidden.iter().chain(self.masks.keys()).copied()
    }

    /// Whether any column is hidden or masked, or any row filtered.
    pub fn is_governed(&self) -> bool {
        self.has_column_rule() || !self.filters.is_empty()
    }

    pub fn has_column_rule(&self) -> bool {
        !self.hidden.is_empty() || !self.masks.is_empty() || self.may_protect_unseen
    }
}

/// The marks of each table, by its id.
pub fn mark<'rules>(
    access: &'rules Access,
    catalog: &Catalog,
    mistakes: &mut Vec<Mistake>,
    notices: &mut Vec<Notice>,
) -> Vec<Marks<'rules>> {
    let mut marker = Marker { access, catalog, marks: vec![Marks::default(); catalog.tables.len()], mistakes, notices };
    marker.allow();
    marker.only();
    let rules = &access.rules;
    for name in &rules.deny {
        marker.tables("deny", name).into_iter().for_each(|id| marker.marks[id.0].denied = true);
    }
    for (rule, condition) in &rules.filter {
        for id in marker.tables("filter", rule) {
            marker.marks[id.0].filters.push(Filter { rule, condition });
        }
    }
    for name in &rules.hide {
        for (id, position) in marker.columns("hide", name) {
            marker.marks[id.0].hidden.insert(position);
        }
    }
    for (name, mask) in &rules.mask {
        for (id, position) in marker.columns("mask", name) {
            marker.marks[id.0].masks.entry(position).or_default().push((*mask, name));
        }
    }
    if access.may_protect_unknown_columns() {
        for (marks, table) in marker.marks.iter_mut().zip(&catalog.tables) {
            marks.may_protect_unseen = table.is_partly_seen;
        }
    }
    marker.marks
}

struct Marker<'a, 'rules> {
    access: &'rules Access,
    catalog: &'a Catalog,
    marks: Vec<Marks<'rules>>,
    mistakes: &'a mut Vec<Mistake>,
    notices: &'a mut Vec<Notice>,
}

impl Marker<'_, '_> {
    fn allow(&mut self) {
        for name in &self.access.rules.allow {
            let tables = names::tables(self.catalog, name, Purpose::Grant);
            let allowed = if names::has_wildcard(name) { Allowed::ByWildcard } else { Allowed::ByName };
            if allowed == Allowed::ByName && tables.is_empty() && self.notices.len() < MOST_MISTAKES {
                self.notices.push(Notice::Unmatched(self.no_such_table("allow", name)));
            } else if allowed == Allowed::ByName && tables.len() > 1 {
                let mistake =
                    self.access.mistake("allow", name, format!("allow \"{name}\" could be either of two tables"));
                self.mistakes.push(mistake.hint("Put each part in quotes, as in '\"schema\".\"table\"'."));
            }
            for id in tables {
                self.marks[id.0].allowed = allowed.max(self.marks[id.0].allowed);
            }
        }
        for (marks, table) in self.marks.iter_mut().zip(&self.catalog.tables) {
            if marks.allowed == Allowed::ByWildcard {
                marks.withheld = beyond_wildcards(table);
            }
        }
    }

    fn only(&mut self) {
        for (name, columns) in &self.access.rules.only {
            for id in self.tables("only", name) {
                let table = self.catalog.table(id);
                let mut hidden: BTreeSet<_> = (0..table.columns.len()).collect();
                for column in columns {
                    let positions = names::columns_of(self.catalog, id, column);
                    let is_exact = !names::has_wildcard(name) && !names::has_wildcard(column);
                    if positions.is_empty() && is_exact && self.notices.len() < MOST_MISTAKES {
                        let mistake = self.access.mistake("only", name, format!("{name} has no column {column}"));
                        self.notices.push(Notice::Unmatched(mistake.suggesting(column, column_names(table))));
                    }
                    for position in positions {
                        hidden.remove(&position);
                    }
                }
                self.marks[id.0].hidden.append(&mut hidden);
            }
        }
    }

    fn tables(&mut self, setting: &str, name: &str) -> Vec<TableId> {
        let tables = names::tables(self.catalog, name, Purpose::Protect);
        if tables.is_empty() && self.must_match(name) {
            self.mistakes.push(self.no_such_table(setting, name));
        }
        tables
    }

    fn columns(&mut self, setting: &str, name: &str) -> Vec<(TableId, usize)> {
        let columns = names::columns(self.catalog, name);
        if columns.is_empty() && self.must_match(name) {
            self.mistakes.push(self.no_such_column(setting, name));
        }
        columns
    }

    fn must_match(&self, name: &str) -> bool {
        !names::has_wildcard(name) && self.mistakes.len() < MOST_MISTAKES
    }

    fn no_such_table(&self, setting: &str, name: &str) -> Mistake {
        let mistake = self.access.mistake(setting, name, format!("{setting} \"{name}\" matches no table"));
        let elsewhere = self.catalog.entries().find(|(_, table)| table.name == name);
        match elsewhere {
            Some((id, _)) => mistake.hint(format!("Did you mean {}?", self.catalog.shown_name(id))),
            None => mistake.suggesting(name, self.catalog.entries().map(|(id, _)| self.catalog.shown_name(id))),
        }
    }

    fn no_such_column(&self, setting: &str, name: &str) -> Mistake {
        let mistake = self.access.mistake(setting, name, format!("{setting} \"{name}\" matches no column"));
        let in_known_table = names::splits(name)
            .find_map(|(table, column)| Some((*names::tables(self.catalog, table, Purpose::Protect).first()?, column)));
        match (in_known_table, name.rsplit_once('.')) {
            (Some((id, column)), _) => mistake.suggesting(column, column_names(self.catalog.table(id))),
            (None, Some((table, _))) => Mistake { hint: self.no_such_table(setting, table).hint, ..mistake },
            (None, None) => mistake,
        }
    }
}

fn beyond_wildcards(table: &Table) -> Option<Road> {
    match table.kind {
        TableKind::Foreign => Some(Road::Foreign),
        _ => table.from_extension.then_some(Road::Extension),
    }
}

fn column_names(table: &Table) -> impl Iterator<Item = &str> {
    table.columns.iter().map(|column| column.name.as_str())
}
