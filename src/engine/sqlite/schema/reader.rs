//! Makes tables of what the pragmas say, and of their SQL where the pragmas are silent.

use std::borrow::Cow;
use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, Result};

use super::{Estimates, MAIN, pragmas};
use crate::catalog::{Column, ForeignKey, Index, IndexKey, QualifiedName, Table, TableKind, Texts, TypeKind, tight};
use crate::engine::sqlite::ddl;
use crate::engine::sqlite::layout::{Entry, Relations, lossy_text, text};

/// The `hidden` column of `PRAGMA table_xinfo`.
const IMPLICIT: i64 = 1;
const GENERATED: [i64; 2] = [2, 3];

pub struct Reader<'a> {
    handle: &'a Connection,
    tables: Vec<Table>,
    /// The entry of each table.
    entries: Vec<&'a Entry>,
}

impl<'a> Reader<'a> {
    pub fn new(handle: &'a Connection, entries: Vec<&'a Entry>, relations: &Relations, estimates: &Estimates) -> Self {
        let table = |entry: &&Entry| {
            let kind = relations.kind(&entry.name).unwrap_or_default();
            Table {
                approximate_rows: estimates.get(&entry.name.to_ascii_lowercase()).copied(),
                definition: if kind == TableKind::View { ddl::view_query(&entry.sql) } else { None },
                parents: relations.parents(&entry.name).iter().map(|name| in_main(name.clone())).collect(),
                schema: MAIN.to_owned(),
                name: entry.name.clone(),
                kind,
                ..Table::default()
            }
        };
        Self { handle, tables: entries.iter().map(table).collect(), entries }
    }

    pub fn read_columns(&mut self) -> Result<()> {
        let names: Vec<_> = self.entries.iter().map(|entry| entry.name.as_str()).collect();
        let (mut texts, mut kinds, mut key_parts) = (Texts::default(), HashMap::default(), Vec::new());
        let columns = ["name", "type", "notnull", "pk", "hidden"];
        pragmas::ask_past_failures(self.handle, "table_xinfo", &columns, &names, |place, row| {
            let (name, type_name, hidden) = (lossy_text(row, 0)?, texts.share(&lossy_text(row, 1)?), row.get(4)?);
            let columns = &mut self.tables[place].columns;
            if let rank @ 1.. = row.get::<_, i64>(3)? {
                key_parts.push((place, rank, columns.len()));
            }
            tight(columns).push(Column {
                name: texts.share(&name),
                kind: *kinds.entry(type_name.clone()).or_insert_with(|| type_kind(&type_name)),
                type_name,
                nullable: !row.get::<_, bool>(2)?,
                generated: GENERATED.contains(&hidden).then(ArcStr::new),
                implicit: hidden == IMPLICIT,
                unreadable: matches!(name, Cow::Owned(_)),
                ..Column::default()
            });
            Ok(())
        })?;
        key_parts.sort_unstable();
        key_parts.into_iter().for_each(|(place, _, position)| self.tables[place].primary_key.push(position));
        self.tables.iter_mut().zip(&self.entries).for_each(|(table, entry)| add_what_pragmas_omit(table, &entry.sql));
        Ok(())
    }

    pub fn read_indexes(&mut self, entries: &[Entry]) -> Result<()> {
        let entries = entries.iter().filter(|entry| entry.kind == "index");
        let indexed: HashSet<_> = entries.clone().map(|entry| entry.table.to_ascii_lowercase()).collect();
        let definitions: HashMap<_, _> = entries.map(|entry| (entry.name.as_str(), entry.sql.as_str())).collect();
        let (places, names) =
            self.stored(|table, _| !table.has_rowid || indexed.contains(&table.name.to_ascii_lowercase()));
        let (mut index_names, mut found) = (Vec::new(), Vec::new());
        pragmas::ask(self.handle, "index_list", &["name", "unique", "origin", "partial"], &names, |asked, row| {
            let name = text(row, 0)?.0;
            let ddl::IndexText { keys: key_texts, predicate } = ddl::index(definitions.get(&*name).unwrap_or(&""));
            let predicate = row.get::<_, bool>(3)?.then(|| predicate.unwrap_or_default());
            let index = Index { unique: row.get(1)?, primary: text(row, 2)?.0 == "pk", predicate, ..Index::default() };
            index_names.push(name);
            found.push((places[asked], index, key_texts));
            Ok(())
        })?;
        let names: Vec<_> = index_names.iter().map(String::as_str).collect();
        pragmas::ask(self.handle, "index_info", &["cid"], &names, |asked, row| {
            let (_, index, key_texts) = &mut found[asked];
            index.keys.push(match usize::try_from(row.get::<_, i64>(0)?) {
                Ok(position) => IndexKey::Column(position),
                Err(_) => IndexKey::Expression(key_texts.get(index.keys.len()).cloned().unwrap_or_default()),
            });
            Ok(())
        })?;
        for ((place, index, _), name) in found.into_iter().zip(index_names) {
            tight(&mut self.tables[place].indexes).push(Index { name, ..index });
        }
        Ok(())
    }

    /// As they were written. [`link`] settles their targets.
    pub fn read_foreign_keys(&mut self) -> Result<()> {
        let (places, names) = self.stored(|_, sql| ddl::may_contain(sql, "references"));
        pragmas::ask(self.handle, "foreign_key_list", &["seq", "table", "from", "to"], &names, |asked, row| {
            let table = &mut self.tables[places[asked]];
            let own_column = position(table, &text(row, 2)?.0);
            // SQLite lists the last key first.
            if row.get::<_, i64>(0)? == 0 {
                tight(&mut table.foreign_keys)
                    .insert(0, ForeignKey { target: in_main(text(row, 1)?.0), ..ForeignKey::default() });
            }
            if let Some(key) = table.foreign_keys.first_mut() {
                key.columns.extend(own_column);
                key.target_columns.extend(Some(text(row, 3)?.0).filter(|name| !name.is_empty()));
            }
            Ok(())
        })
    }

    /// The places and names of the tables that keep their own rows, and that are chosen by themselves or their SQL.
    fn stored(&self, is_chosen: impl Fn(&Table, &str) -> bool) -> (Vec<usize>, Vec<&'a str>) {
        let tables = self.tables.iter().zip(&self.entries).enumerate();
        let chosen = tables.filter(|(_, (table, entry))| is_stored(table) && is_chosen(table, &entry.sql));
        chosen.map(|(place, (_, entry))| (place, entry.name.as_str())).unzip()
    }

    /// With the tables that did not have to be read, in order of name.
    pub fn finish(mut self, mut known: Vec<Arc<Table>>) -> Vec<Arc<Table>> {
        for table in self.tables.iter_mut().filter(|table| is_stored(table)) {
            table.indexes.sort_by(|left, right| (!left.primary, &left.name).cmp(&(!right.primary, &right.name)));
            // Only the key that stands for the rowid needs no index.
            if let [position] = table.primary_key[..]
                && !table.indexes.iter().any(|index| index.primary)
            {
                table.rowid_column = Some(position);
                table.columns[position].nullable = false;
            }
        }
        link(&mut self.tables, &known);
        known.extend(self.tables.into_iter().map(Arc::new));
        known.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        known
    }
}

fn is_stored(table: &Table) -> bool {
    matches!(table.kind, TableKind::Table | TableKind::Shadow)
}

fn add_what_pragmas_omit(table: &mut Table, sql: &str) {
    match table.kind {
        _ if table.columns.is_empty() => {
            table.comment = Some("Cannot be read: it needs a table, column or extension that is missing.".into());
        }
        TableKind::Table | TableKind::Shadow => {
            table.has_rowid = !ddl::is_without_rowid(sql);
            if ddl::may_contain(sql, "collate") || table.columns.iter().any(|column| column.generated.is_some()) {
                for (column, text) in table.columns.iter_mut().zip(ddl::columns(sql)) {
                    column.collation = text.collation.map(ArcStr::from);
                    column.generated =
                        column.generated.take().map(|unknown| text.generated.map_or(unknown, ArcStr::from));
                }
            }
        }
        TableKind::Virtual => {
            table.has_rowid = true;
            let is_rtree = ddl::Module::of(sql).is_some_and(|module| module.name.starts_with("rtree"));
            table.rowid_column = is_rtree.then_some(0);
        }
        // The authorizer cannot be asked about such a name, and a view is always resolved as a whole.
        _ if table.columns.iter().any(|column| column.unreadable) => {
            table.columns.iter_mut().for_each(|column| column.unreadable = true);
        }
        _ => {}
    }
}

/// Spells every reference as its target does, and drops those that lead nowhere, which SQLite allows.
fn link(tables: &mut [Table], known: &[Arc<Table>]) {
    let all = tables.iter().chain(known.iter().map(Arc::as_ref));
    let places: HashMap<_, _> =
        all.enumerate().map(|(place, table)| (table.name.to_ascii_lowercase(), place)).collect();
    for place in 0..tables.len() {
        let find = |name: &QualifiedName| {
            let place = *places.get(&name.name.to_ascii_lowercase())?;
            Some(tables.get(place).unwrap_or_else(|| &known[place - tables.len()]))
        };
        let parents =
            tables[place].parents.iter().filter_map(find).map(|parent| in_main(parent.name.clone())).collect();
        let mut keys = Vec::with_capacity(tables[place].foreign_keys.len());
        keys.extend(tables[place].foreign_keys.iter().filter_map(|key| linked(key, find(&key.target)?)));
        (tables[place].parents, tables[place].foreign_keys) = (parents, keys);
    }
}

fn linked(key: &ForeignKey, target: &Table) -> Option<ForeignKey> {
    let positions = if key.target_columns.is_empty() {
        target.primary_key.clone()
    } else {
        key.target_columns.iter().map(|name| position(target, name)).collect::<Option<_>>()?
    };
    (positions.len() == key.columns.len()).then(|| ForeignKey {
        columns: key.columns.clone(),
        target: in_main(target.name.clone()),
        target_columns: positions.into_iter().map(|position| target.columns[position].name.to_string()).collect(),
    })
}

fn position(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
}

fn in_main(name: String) -> QualifiedName {
    QualifiedName { schema: MAIN.to_owned(), name }
}

/// SQLite's rules of affinity in their order, then the usual names that they all treat as NUMERIC.
fn type_kind(declared: &str) -> TypeKind {
    const KINDS: [(&[&str], TypeKind); 11] = [
        (&["int"], TypeKind::Integer),
        (&["char", "clob", "text"], TypeKind::Text),
        (&["blob", "binary"], TypeKind::Binary),
        (&["real", "floa", "doub"], TypeKind::Float),
        (&["bool"], TypeKind::Boolean),
        (&["datetime", "timestamp"], TypeKind::Timestamp),
        (&["date"], TypeKind::Date),
        (&["time"], TypeKind::Time),
        (&["dec", "num", "money"], TypeKind::Decimal),
        (&["json"], TypeKind::Json),
        (&["uuid"], TypeKind::Uuid),
    ];
    let kind = KINDS.iter().find(|(parts, _)| parts.iter().any(|part| ddl::may_contain(declared, part)));
    kind.map_or(TypeKind::Other, |(_, kind)| *kind)
}
