//! Which relations a database has, and which lead to which.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::ddl::{self, Module};
use super::file::Stamp;
use crate::catalog::TableKind;
use crate::engine::LOCK_WAIT;

/// One row of `sqlite_schema`.
pub struct Entry {
    pub kind: String,
    pub name: String,
    pub table: String,
    pub sql: String,
    pub name_is_utf8: bool,
    pub sql_is_utf8: bool,
}

/// Names are in lower case.
pub struct Layout {
    version: (Stamp, i64),
    relations: Relations,
    is_utf8: bool,
    is_analyzed: bool,
    parsed_bytes: usize,
    /// The rows of some tables, by their names as stored, and when they were estimated.
    pub sampled_sizes: Mutex<HashMap<String, (Instant, f64)>>,
}

/// Names are in lower case, except where they are said to be spelt as stored.
#[derive(Default)]
pub struct Relations {
    kinds: HashMap<String, TableKind>,
    /// For each view and virtual table, its name as stored and every name that it may read.
    leads_to: HashMap<String, (String, Vec<String>)>,
    /// See [`crate::catalog::Table::parents`].
    parents: HashMap<String, Vec<String>>,
    /// The views, spelt as stored, for which [`ddl::has_doubtful_series`] holds.
    doubtful_series: Vec<String>,
}

/// The last layout, which all connections share.
#[derive(Default)]
pub struct LayoutCache {
    last: Mutex<Option<Arc<Layout>>>,
    /// Every connection meets a change at once, and one reading serves them all.
    reading: Mutex<()>,
}

impl LayoutCache {
    pub fn last(&self) -> Option<Arc<Layout>> {
        self.last.lock().clone()
    }

    /// The last one, unless the schema has changed since.
    pub fn current(&self, handle: &rusqlite::Connection, stamp: Stamp) -> rusqlite::Result<Arc<Layout>> {
        let version = (stamp, handle.prepare_cached("PRAGMA schema_version")?.query_row([], |row| row.get(0))?);
        let known = || self.last().filter(|last| last.version == version);
        if let Some(known) = known() {
            return Ok(known);
        }
        let _reading = self.reading.try_lock_for(LOCK_WAIT);
        let layout = known().map_or_else(|| Layout::read(handle, version).map(Arc::new), Ok)?;
        let _outdated = self.last.lock().replace(Arc::clone(&layout));
        Ok(layout)
    }
}

impl Layout {
    fn read(handle: &rusqlite::Connection, version: (Stamp, i64)) -> rusqlite::Result<Self> {
        let entries = entries(handle)?;
        let is_utf8 = entries.iter().all(|entry| entry.sql_is_utf8);
        let is_analyzed = entries.iter().any(|entry| entry.name == "sqlite_stat1");
        let parsed_bytes = entries.iter().map(Entry::parsed_bytes).sum();
        Ok(Self {
            version,
            relations: Relations::new(&entries),
            is_utf8,
            is_analyzed,
            parsed_bytes,
            sampled_sizes: Mutex::default(),
        })
    }

    pub fn is_analyzed(&self) -> bool {
        self.is_analyzed
    }

    /// About how much memory each connection's own copy of the schema takes.
    pub fn parsed_bytes(&self) -> usize {
        self.parsed_bytes
    }

    pub fn is_utf8(&self) -> bool {
        self.is_utf8
    }

    /// SQLite's own tables do not count.
    pub fn has(&self, name: &str) -> bool {
        self.relations.kind(name).is_some()
    }

    pub fn is_plain_table(&self, name: &str) -> bool {
        self.relations.kind(name) == Some(TableKind::Table)
    }

    pub fn is_shadow(&self, name: &str) -> bool {
        self.relations.kind(name) == Some(TableKind::Shadow)
    }

    /// Whether a chosen view leads to a series that the bundled `generate_series` could count wrongly.
    pub fn reaches_doubtful_series(&self, is_chosen: impl Fn(&str) -> bool) -> bool {
        let views = &self.relations.doubtful_series;
        if views.is_empty() || self.has("generate_series") {
            return false;
        }
        let reached = self.reached_from(&is_chosen);
        views.iter().any(|view| is_chosen(view) || reached.contains(&view.to_ascii_lowercase()))
    }

    /// All that the chosen views and virtual tables may read, directly or not.
    pub fn reached_from(&self, is_chosen: impl Fn(&str) -> bool) -> HashSet<String> {
        let leads_to = &self.relations.leads_to;
        let mut pending: Vec<_> =
            leads_to.values().filter(|(name, _)| is_chosen(name)).flat_map(|(_, targets)| targets).collect();
        let mut reached = HashSet::default();
        while let Some(name) = pending.pop() {
            if reached.insert(name.clone()) {
                pending.extend(leads_to.get(name).into_iter().flat_map(|(_, targets)| targets));
            }
        }
        reached
    }
}

pub fn entries(handle: &rusqlite::Connection) -> rusqlite::Result<Vec<Entry>> {
    let mut statement = handle.prepare("SELECT type, name, tbl_name, sql FROM main.sqlite_schema")?;
    let entries = statement.query_map([], |row| {
        let ((name, name_is_utf8), (sql, sql_is_utf8)) = (text(row, 1)?, text(row, 3)?);
        Ok(Entry { kind: text(row, 0)?.0, name, table: text(row, 2)?.0, sql, name_is_utf8, sql_is_utf8 })
    })?;
    entries.collect()
}

/// A column's text, empty for NULL, and whether it was UTF-8.
pub fn text(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<(String, bool)> {
    let text = lossy_text(row, column)?;
    let is_utf8 = matches!(text, Cow::Borrowed(_));
    Ok((text.into_owned(), is_utf8))
}

/// Borrowed exactly where it was UTF-8.
pub fn lossy_text<'a>(row: &'a rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Cow<'a, str>> {
    Ok(String::from_utf8_lossy(row.get_ref(column)?.as_bytes().unwrap_or_default()))
}

impl Entry {
    /// A table keeps little more than its names and types. A view or trigger keeps its whole tree.
    fn parsed_bytes(&self) -> usize {
        100 + self.sql.len() * if matches!(self.kind.as_str(), "view" | "trigger") { 8 } else { 2 }
    }

    /// A table or view that is not one of SQLite's own.
    pub fn is_relation(&self) -> bool {
        matches!(self.kind.as_str(), "table" | "view")
            && !self.name.get(.."sqlite_".len()).is_some_and(|start| start.eq_ignore_ascii_case("sqlite_"))
    }
}

impl Relations {
    pub fn new(entries: &[Entry]) -> Self {
        let mut relations = Self::default();
        let mut modules = HashMap::default();
        for entry in entries.iter().filter(|entry| entry.is_relation()) {
            let name = entry.name.to_ascii_lowercase();
            let kind = if entry.kind == "view" {
                relations.leads_to.insert(name.clone(), (entry.name.clone(), names_read_by(&entry.sql)));
                relations.doubtful_series.extend(ddl::has_doubtful_series(&entry.sql).then(|| entry.name.clone()));
                TableKind::View
            } else if let Some(module) = Module::of(&entry.sql) {
                relations.add_virtual_table(entry, &module);
                let kind = if module.name == "dbstat" { TableKind::Foreign } else { TableKind::Virtual };
                modules.insert(name.clone(), module);
                kind
            } else {
                TableKind::Table
            };
            relations.kinds.insert(name, kind);
        }
        if !modules.is_empty() {
            relations.find_shadows(&modules);
            relations.find_copies(entries);
        }
        relations
    }

    pub fn kind(&self, name: &str) -> Option<TableKind> {
        if name.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return self.kinds.get(&name.to_ascii_lowercase()).copied();
        }
        self.kinds.get(name).copied()
    }

    pub fn parents(&self, name: &str) -> &[String] {
        self.parents.get(&name.to_ascii_lowercase()).map_or(&[], Vec::as_slice)
    }

    fn add_virtual_table(&mut self, entry: &Entry, module: &Module) {
        let name = entry.name.to_ascii_lowercase();
        let mut targets = Vec::from_iter(module.source());
        self.parents.insert(name.clone(), targets.clone());
        // Modules read their row estimate from here.
        targets.push("sqlite_stat1".to_owned());
        if module.name == "fts5vocab" {
            // Declaring its key counts as a read of a table by this name.
            targets.push("vocab".to_owned());
        }
        self.leads_to.insert(name, (entry.name.clone(), targets));
    }

    fn find_shadows(&mut self, modules: &HashMap<String, Module>) {
        for (name, kind) in self.kinds.iter_mut().filter(|(_, kind)| **kind == TableKind::Table) {
            let owner =
                name.rmatch_indices('_').map(|(end, _)| (&name[..end], &name[end + 1..])).find(|(owner, suffix)| {
                    modules
                        .get(*owner)
                        .is_some_and(|module| module.keeps(suffix) && module.source().as_ref() != Some(name))
                });
            if let Some((owner, _)) = owner {
                *kind = TableKind::Shadow;
                self.parents.insert(name.clone(), vec![owner.to_owned()]);
                self.leads_to.entry(owner.to_owned()).or_default().1.push(name.clone());
            }
        }
    }

    /// A full-text index is often a copy that triggers keep up to date, with no other sign of where its text is from.
    fn find_copies(&mut self, entries: &[Entry]) {
        for trigger in entries.iter().filter(|entry| entry.kind == "trigger") {
            let source = trigger.table.to_ascii_lowercase();
            for name in ddl::insert_targets(&trigger.sql) {
                if self.kinds.get(&name) == Some(&TableKind::Virtual) {
                    let parents = self.parents.entry(name).or_default();
                    if !parents.contains(&source) {
                        parents.push(source.clone());
                    }
                }
            }
        }
    }
}

/// Every word of a view: more than it reads, and never less.
fn names_read_by(sql: &str) -> Vec<String> {
    let mut names: Vec<_> = ddl::names(sql).collect();
    if names.iter().any(|name| name == "sqlite_schema") {
        names.push("sqlite_master".to_owned());
    }
    names.sort_unstable();
    names.dedup();
    names
}
