//! Joins the rows of `information_schema` into a [`Schema`] as they arrive, since a row takes several times the memory of
//! what it describes. Each reader takes one row of its query, and gives `None` where the row is about something that is
//! left out. Every row about a table starts with its database and name.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use mysql_async::Row;

use crate::catalog::{
    Column, ForeignKey, Index, IndexKey, QualifiedName, Routine, Schema, Table, TableKind, Texts, TypeKind, tight,
};
use crate::dialect::Dialect;
use crate::engine::mysql::names::{self, Scope};
use crate::engine::mysql::session::Server;
use crate::engine::mysql::values::{number, text};
use crate::guard;

/// Storage engines whose rows live on another server or in a file.
const FOREIGN_ENGINES: [&str; 5] = ["FEDERATED", "CONNECT", "SPIDER", "SPHINX", "OQGRAPH"];
const MERGE_ENGINE: &str = "MRG_MYISAM";

pub struct Builder<'a> {
    scope: Scope<'a>,
    server: &'a Server,
    texts: Texts,
    drafts: Vec<Draft>,
    /// Positions in `drafts`, by database and name, folded.
    places: HashMap<(String, String), usize>,
    routines: Vec<Routine>,
    pub merge_tables: Vec<QualifiedName>,
}

/// A table whose parts arrive in any order.
#[derive(Default)]
struct Draft {
    table: Table,
    /// The server's number for each of the table's columns. They rise, with gaps where the account cannot see one.
    numbers: Vec<u64>,
    /// In order of name, as are the keys.
    indexes: Vec<(Index, Parts<IndexKey>)>,
    foreign_keys: Vec<(String, Parts<Option<KeyPart>>)>,
}

/// In order of their numbers.
type Parts<Part> = Vec<(Option<u64>, Part)>;

/// One pair of a foreign key's columns.
struct KeyPart {
    position: usize,
    /// A position in `drafts`.
    target: usize,
    target_position: usize,
}

impl<'a> Builder<'a> {
    pub fn new(scope: Scope<'a>, server: &'a Server) -> Self {
        let (texts, drafts, places, routines, merge_tables) = Default::default();
        Self { scope, server, texts, drafts, places, routines, merge_tables }
    }

    pub fn relation(&mut self, row: &Row) -> Option<()> {
        let (schema, engine) = (Some(text(row, 0)).filter(|schema| self.scope.holds(schema))?, text(row, 3));
        let kind = match (text(row, 2).as_str(), engine.to_ascii_uppercase().as_str()) {
            ("VIEW", _) => TableKind::View,
            (_, engine) if FOREIGN_ENGINES.contains(&engine) => TableKind::Foreign,
            _ => TableKind::Table,
        };
        let table = Table {
            schema,
            name: text(row, 1),
            kind,
            approximate_rows: number(row, 4).filter(|_| kind != TableKind::View),
            // A view's is the word VIEW, or an error that names what the view reads.
            comment: filled(row, 5).filter(|_| kind != TableKind::View),
            ..Table::default()
        };
        self.merge_tables.extend(engine.eq_ignore_ascii_case(MERGE_ENGINE).then(|| table.qualified_name()));
        self.places.insert((self.scope.fold(&table.schema), self.scope.fold(&table.name)), self.drafts.len());
        self.drafts.push(Draft { table, ..Draft::default() });
        Some(())
    }

    pub fn column(&mut self, row: &Row) -> Option<()> {
        let (place, own_number) = (self.place_at(row, 0)?, number(row, 2)?);
        let column = column(row, self.server.dialect(), &mut self.texts);
        let draft = &mut self.drafts[place];
        let position = draft.numbers.partition_point(|&other| other <= own_number);
        draft.numbers.insert(position, own_number);
        tight(&mut draft.table.columns).insert(position, column);
        Some(())
    }

    pub fn index_part(&mut self, row: &Row) -> Option<()> {
        let (place, name, dialect) = (self.place_at(row, 0)?, text(row, 2), self.server.dialect());
        let Draft { table, indexes, .. } = &mut self.drafts[place];
        let key = position(table, &text(row, 4))
            .map_or_else(|| IndexKey::Expression(expression(row, 7, dialect)), IndexKey::Column);
        let own = indexes.binary_search_by(|(index, _)| index.name.cmp(&name)).unwrap_or_else(|own| {
            let index = Index {
                primary: name == "PRIMARY",
                name,
                unique: number(row, 5) == Some(0),
                method: Some(text(row, 6).to_ascii_lowercase()).filter(|method| method != "btree"),
                unusable: number(row, 8) == Some(1),
                ..Index::default()
            };
            tight(indexes).insert(own, (index, Vec::new()));
            own
        });
        add_part(&mut indexes[own].1, row, key);
        Some(())
    }

    pub fn foreign_key_part(&mut self, row: &Row) -> Option<()> {
        let (place, name) = (self.place_at(row, 0)?, text(row, 2));
        let part = self.place_at(row, 5).and_then(|target| {
            let position_at = |place: usize, column| position(&self.drafts[place].table, &text(row, column));
            Some(KeyPart { position: position_at(place, 4)?, target, target_position: position_at(target, 7)? })
        });
        let keys = &mut self.drafts[place].foreign_keys;
        let own = keys.binary_search_by(|(other, _)| other.cmp(&name)).unwrap_or_else(|own| {
            tight(keys).insert(own, (name, Vec::new()));
            own
        });
        add_part(&mut keys[own].1, row, part);
        Some(())
    }

    pub fn histogram(&mut self, row: &Row) -> Option<()> {
        let place = self.place_at(row, 0)?;
        let table = &mut self.drafts[place].table;
        let position = position(table, &text(row, 2))?;
        table.columns[position].has_histogram = true;
        Some(())
    }

    pub fn definition(&mut self, row: &Row) -> Option<()> {
        let place = self.place_at(row, 0)?;
        self.drafts[place].table.definition = filled(row, 2);
        Some(())
    }

    pub fn routine(&mut self, row: &Row) -> Option<()> {
        let schema = Some(text(row, 0)).filter(|schema| self.scope.holds(schema))?;
        self.routines.push(Routine { schema, name: text(row, 1), ..Routine::default() });
        Some(())
    }

    /// A MERGE table with a member that we do not know has rows that live elsewhere.
    pub fn add_members(&mut self, merge_table: &QualifiedName, definition: &str) {
        let member = |(schema, name): (Option<String>, String)| {
            let place = self.place(schema.as_ref().unwrap_or(&merge_table.schema), &name)?;
            Some(self.drafts[place].table.qualified_name())
        };
        let list = definition.rsplit_once(" UNION=(").map(|(_, list)| names::list(list, names::take_qualified));
        let members: Option<Vec<_>> = list.and_then(|list| list.into_iter().map(member).collect());
        let Some(place) = self.place(&merge_table.schema, &merge_table.name) else { return };
        match members {
            Some(members) => self.drafts[place].table.parents = members,
            None => self.drafts[place].table.kind = TableKind::Foreign,
        }
    }

    pub fn mark_partly_seen(&mut self, schema: &str, name: &str) {
        if let Some(place) = self.place(schema, name) {
            let table = &mut self.drafts[place].table;
            table.is_partly_seen = table.kind != TableKind::View;
        }
    }

    pub fn finish(mut self) -> Schema {
        for place in 0..self.drafts.len() {
            for (_, parts) in std::mem::take(&mut self.drafts[place].foreign_keys) {
                let Some(key) = self.foreign_key(&parts) else { continue };
                tight(&mut self.drafts[place].table.foreign_keys).push(key);
            }
        }
        let mut tables: Vec<_> = self.drafts.into_iter().map(|draft| Arc::new(draft.into_table())).collect();
        tables.sort_by_cached_key(|table| (self.scope.fold(&table.schema), self.scope.fold(&table.name)));
        let server = self.server;
        Schema {
            dialect: server.dialect(),
            version: server.version,
            database: server.database.clone(),
            search_path: Vec::from_iter(Some(server.database.clone()).filter(|name| !name.is_empty())),
            case_sensitive_tables: server.case_sensitive_tables,
            tables,
            routines: self.routines,
            types: Vec::new(),
            operators: Vec::new(),
        }
    }

    /// `None` where the account cannot see all of it.
    fn foreign_key(&self, parts: &Parts<Option<KeyPart>>) -> Option<ForeignKey> {
        let parts: Vec<_> = parts.iter().map(|(_, part)| part.as_ref()).collect::<Option<_>>()?;
        let target = &self.drafts[parts.first()?.target].table;
        let target_column = |part: &&KeyPart| Some(target.columns.get(part.target_position)?.name.to_string());
        Some(ForeignKey {
            columns: parts.iter().map(|part| part.position).collect(),
            target: target.qualified_name(),
            target_columns: parts.iter().map(target_column).collect::<Option<_>>()?,
        })
    }

    /// Of the table whose database and name stand in `row` from this column on.
    fn place_at(&self, row: &Row, column: usize) -> Option<usize> {
        self.place(&text(row, column), &text(row, column + 1))
    }

    fn place(&self, schema: &str, name: &str) -> Option<usize> {
        self.places.get(&(self.scope.fold(schema), self.scope.fold(name))).copied()
    }
}

impl Draft {
    fn into_table(mut self) -> Table {
        self.blank_untraceable_expressions();
        let with_keys = |(index, parts): (Index, Parts<IndexKey>)| Index {
            keys: parts.into_iter().map(|(_, key)| key).collect(),
            ..index
        };
        let mut indexes: Vec<_> = self.indexes.into_iter().map(with_keys).collect();
        indexes.sort_by_key(|index| !index.primary);
        // Part of a key would pass for a whole one.
        let primary = indexes.first().filter(|index| index.primary);
        let primary_key = primary.and_then(|index| index.keys.iter().map(IndexKey::column).collect());
        Table { primary_key: primary_key.unwrap_or_default(), indexes, ..self.table }
    }

    /// An expression keeps its author's spelling of a name, which only the server's own folding may lead to its column.
    fn blank_untraceable_expressions(&mut self) {
        let is_traceable = |table: &Table, sql: &str| {
            let names = guard::quoted_names_in(sql, Dialect::MySql);
            names.is_some_and(|names| names.iter().all(|name| position(table, name).is_some()))
        };
        for place in 0..self.table.columns.len() {
            if self.table.columns[place].generated.as_ref().is_some_and(|sql| !is_traceable(&self.table, sql)) {
                self.table.columns[place].generated = Some(ArcStr::new());
            }
        }
        for (_, key) in self.indexes.iter_mut().flat_map(|(_, parts)| parts) {
            if matches!(key, IndexKey::Expression(sql) if !is_traceable(&self.table, sql)) {
                *key = IndexKey::Expression(String::new());
            }
        }
    }
}

fn add_part<Part>(parts: &mut Parts<Part>, row: &Row, part: Part) {
    let own = number(row, 3);
    let position = parts.partition_point(|(other, _)| *other <= own);
    tight(parts).insert(position, (own, part));
}

fn column(row: &Row, dialect: Dialect, texts: &mut Texts) -> Column {
    let (type_name, extra) = (text(row, 4), text(row, 9));
    let is_generated = extra.contains("VIRTUAL GENERATED") || extra.contains("STORED GENERATED");
    let values = type_name.strip_prefix("enum(").or_else(|| type_name.strip_prefix("set("));
    Column {
        name: texts.share(&text(row, 3)),
        type_name: texts.share(&type_name),
        kind: type_kind(&type_name),
        nullable: text(row, 5) == "YES",
        comment: filled(row, 6).map(|comment| texts.share(&comment)),
        enum_values: texts.share_list(values.map_or_default(|values| names::list(values, names::take_word))),
        collation: filled(row, 7).map(|collation| texts.share(&collation)),
        generated: is_generated.then(|| ArcStr::from(expression(row, 8, dialect))),
        implicit: extra.contains("INVISIBLE"),
        unreadable: !text(row, 10).contains("select"),
        ..Column::default()
    }
}

fn expression(row: &Row, column: usize, dialect: Dialect) -> String {
    let text = text(row, column);
    if dialect == Dialect::MariaDb {
        return text;
    }
    // MySQL (seen in 9.6) sends each byte of its UTF-8 as a character.
    let bytes: Option<Vec<u8>> = text.chars().map(|character| u8::try_from(character).ok()).collect();
    names::unescape(&bytes.map_or(text, String::from_utf8_lossy_owned))
}

fn position(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| Dialect::MySql.same_name(&column.name, name))
}

fn filled(row: &Row, column: usize) -> Option<String> {
    Some(text(row, column)).filter(|text| !text.is_empty())
}

fn type_kind(type_name: &str) -> TypeKind {
    match type_name.split(['(', ' ']).next().unwrap_or_default() {
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "year" => TypeKind::Integer,
        "decimal" => TypeKind::Decimal,
        "float" | "double" => TypeKind::Float,
        "char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext" => TypeKind::Text,
        "enum" | "set" => TypeKind::Enum,
        "uuid" => TypeKind::Uuid,
        "date" => TypeKind::Date,
        "datetime" | "timestamp" => TypeKind::Timestamp,
        "time" => TypeKind::Time,
        "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob" => TypeKind::Binary,
        "json" => TypeKind::Json,
        _ => TypeKind::Other,
    }
}
