//! Reads the schema. It asks table by table, since `PRAGMA table_list` takes quadratic time in the number of views.

use foldhash::HashMap;
use rusqlite::{Connection, Result};

use super::layout::{self, Entry, Relations, text};
use super::{ddl, errors};
use crate::catalog::{Column, ForeignKey, Index, IndexKey, QualifiedName, Schema, Table, TableKind, TypeKind};
use crate::dialect::Dialect;

const MAIN: &str = "main";
/// The `hidden` column of `PRAGMA table_xinfo`.
const IMPLICIT: i64 = 1;
const GENERATED: [i64; 2] = [2, 3];

pub fn read(handle: &Connection) -> Result<Schema> {
    // One state of the schema, and one lock in place of thousands. Dropping it rolls back.
    let snapshot = handle.unchecked_transaction()?;
    let entries = layout::entries(&snapshot)?;
    let reader = Reader::new(&snapshot, &entries)?;
    // No query could spell a name that is not UTF-8.
    let relations = entries.iter().filter(|entry| entry.is_relation() && entry.name_is_utf8);
    let mut tables = relations.map(|entry| reader.table(entry)).collect::<Result<Vec<_>>>()?;
    tables.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    link(&mut tables);
    let version = rusqlite::version_number().unsigned_abs();
    Ok(Schema {
        dialect: Dialect::Sqlite,
        version: [version / 1_000_000, version / 1000 % 1000, version % 1000],
        database: MAIN.to_owned(),
        search_path: vec![MAIN.to_owned()],
        case_sensitive_tables: false,
        tables,
        routines: Vec::new(),
        types: Vec::new(),
        operators: Vec::new(),
    })
}

struct Reader<'a> {
    handle: &'a Connection,
    relations: Relations,
    /// By the table's name in lower case, as are the estimates.
    indexes: HashMap<String, Vec<&'a Entry>>,
    estimates: HashMap<String, u64>,
}

impl<'a> Reader<'a> {
    fn new(handle: &'a Connection, entries: &'a [Entry]) -> Result<Self> {
        let mut indexes: HashMap<_, Vec<_>> = HashMap::default();
        for index in entries.iter().filter(|entry| entry.kind == "index") {
            indexes.entry(index.table.to_ascii_lowercase()).or_default().push(index);
        }
        let is_analyzed = entries.iter().any(|entry| entry.name == "sqlite_stat1");
        let estimates = if is_analyzed { estimates(handle)? } else { HashMap::default() };
        Ok(Self { handle, relations: Relations::new(entries), indexes, estimates })
    }

    fn table(&self, entry: &Entry) -> Result<Table> {
        let kind = self.relations.kind(&entry.name).unwrap_or_default();
        let mut table = Table {
            schema: MAIN.to_owned(),
            name: entry.name.clone(),
            kind,
            approximate_rows: self.estimates.get(&entry.name.to_ascii_lowercase()).copied(),
            definition: if kind == TableKind::View { ddl::view_query(&entry.sql) } else { None },
            parents: self.relations.parents(&entry.name).iter().map(|name| in_main(name.clone())).collect(),
            ..Table::default()
        };
        match self.read_columns(&mut table) {
            Err(error) if errors::is_of_statement(&error) => {
                table.comment = Some("Cannot be read: it needs a table, column or extension that is missing.".into());
                return Ok(table);
            }
            result => result?,
        }
        match kind {
            TableKind::Table | TableKind::Shadow => self.describe_stored(&mut table, &entry.sql)?,
            TableKind::Virtual => {
                table.has_rowid = true;
                let is_rtree = ddl::Module::of(&entry.sql).is_some_and(|module| module.name.starts_with("rtree"));
                table.rowid_column = is_rtree.then_some(0);
            }
            // The authorizer cannot be asked about such a name, and a view is always resolved as a whole.
            _ if table.columns.iter().any(|column| column.unreadable) => {
                table.columns.iter_mut().for_each(|column| column.unreadable = true);
            }
            _ => {}
        }
        Ok(table)
    }

    fn read_columns(&self, table: &mut Table) -> Result<()> {
        let mut key = Vec::new();
        self.handle.pragma(Some(MAIN), "table_xinfo", table.name.as_str(), |row| {
            let ((name, is_utf8), (type_name, _), hidden) = (text(row, 1)?, text(row, 2)?, row.get(6)?);
            if let place @ 1.. = row.get::<_, i64>(5)? {
                key.push((place, table.columns.len()));
            }
            table.columns.push(Column {
                name,
                kind: type_kind(&type_name),
                type_name,
                nullable: !row.get::<_, bool>(3)?,
                generated: GENERATED.contains(&hidden).then(String::new),
                implicit: hidden == IMPLICIT,
                unreadable: !is_utf8,
                ..Column::default()
            });
            Ok(())
        })?;
        table.columns.shrink_to_fit();
        key.sort_unstable();
        table.primary_key = key.into_iter().map(|(_, position)| position).collect();
        Ok(())
    }

    fn describe_stored(&self, table: &mut Table, sql: &str) -> Result<()> {
        if ddl::may_contain(sql, "collate") || table.columns.iter().any(|column| column.generated.is_some()) {
            for (column, text) in table.columns.iter_mut().zip(ddl::columns(sql)) {
                column.collation = text.collation;
                column.generated = column.generated.take().map(|unknown| text.generated.unwrap_or(unknown));
            }
        }
        table.has_rowid = !ddl::is_without_rowid(sql);
        let entries = self.indexes.get(&table.name.to_ascii_lowercase()).map_or(&[][..], Vec::as_slice);
        if !entries.is_empty() || !table.has_rowid {
            table.indexes = self.indexes_of(table, entries)?;
        }
        // Only the key that stands for the rowid needs no index.
        if let [position] = table.primary_key[..]
            && !table.indexes.iter().any(|index| index.primary)
        {
            table.rowid_column = Some(position);
            table.columns[position].nullable = false;
        }
        if ddl::may_contain(sql, "references") {
            table.foreign_keys = self.foreign_keys_of(table)?;
        }
        Ok(())
    }

    fn indexes_of(&self, table: &Table, entries: &[&Entry]) -> Result<Vec<Index>> {
        let mut indexes = Vec::new();
        self.handle.pragma(Some(MAIN), "index_list", table.name.as_str(), |row| {
            let name = text(row, 1)?.0;
            let entry = entries.iter().find(|entry| entry.name == name);
            let ddl::IndexText { keys: key_texts, predicate } = ddl::index(entry.map_or("", |entry| &entry.sql));
            let mut keys = Vec::new();
            self.handle.pragma(Some(MAIN), "index_info", name.as_str(), |key| {
                keys.push(match usize::try_from(key.get::<_, i64>(1)?) {
                    Ok(position) => IndexKey::Column(position),
                    Err(_) => IndexKey::Expression(key_texts.get(keys.len()).cloned().unwrap_or_default()),
                });
                Ok(())
            })?;
            indexes.push(Index {
                name,
                keys,
                unique: row.get(2)?,
                primary: text(row, 3)?.0 == "pk",
                predicate: row.get::<_, bool>(4)?.then(|| predicate.unwrap_or_default()),
                ..Index::default()
            });
            Ok(())
        })?;
        indexes.sort_by(|left, right| (!left.primary, &left.name).cmp(&(!right.primary, &right.name)));
        Ok(indexes)
    }

    /// As they were written. [`link`] settles their targets.
    fn foreign_keys_of(&self, table: &Table) -> Result<Vec<ForeignKey>> {
        let mut keys: Vec<ForeignKey> = Vec::new();
        self.handle.pragma(Some(MAIN), "foreign_key_list", table.name.as_str(), |row| {
            if row.get::<_, i64>(1)? == 0 {
                keys.push(ForeignKey { target: in_main(text(row, 2)?.0), ..ForeignKey::default() });
            }
            if let Some(key) = keys.last_mut() {
                key.columns.extend(position(table, &text(row, 3)?.0));
                key.target_columns.extend(Some(text(row, 4)?.0).filter(|name| !name.is_empty()));
            }
            Ok(())
        })?;
        keys.reverse();
        Ok(keys)
    }
}

/// A partial index holds fewer rows than its table, so the largest figure is the best.
fn estimates(handle: &Connection) -> Result<HashMap<String, u64>> {
    let mut statement = handle
        .prepare("SELECT lower(tbl), max(CAST(stat AS INTEGER)) FROM main.sqlite_stat1 WHERE stat > '' GROUP BY 1")?;
    let rows = statement.query_map([], |row| Ok((text(row, 0)?.0, row.get::<_, i64>(1)?.max(0).unsigned_abs())))?;
    rows.collect()
}

/// Spells every reference as its target does, and drops those that lead nowhere, which SQLite allows.
fn link(tables: &mut [Table]) {
    let places: HashMap<_, _> =
        tables.iter().enumerate().map(|(place, table)| (table.name.to_ascii_lowercase(), place)).collect();
    for place in 0..tables.len() {
        let find = |name: &QualifiedName| places.get(&name.name.to_ascii_lowercase()).map(|&place| &tables[place]);
        let table = &tables[place];
        let parents = table.parents.iter().filter_map(find).map(|parent| in_main(parent.name.clone())).collect();
        let keys = table.foreign_keys.iter().filter_map(|key| linked(key, find(&key.target)?)).collect();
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
        target_columns: positions.into_iter().map(|position| target.columns[position].name.clone()).collect(),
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
