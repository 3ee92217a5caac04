//! What an engine reports about its database. Plain data, which is also the form of a schema snapshot.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::dialect::Dialect;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub dialect: Dialect,
    /// Major, minor and patch number of the server.
    pub version: [u32; 3],
    /// The name of the database that the connection opened; `main` on SQLite.
    pub database: String,
    /// Where the engine looks for a bare table name, in order: PostgreSQL's `search_path`, MySQL's current
    /// database, SQLite's `main`.
    pub search_path: Vec<String>,
    /// True on PostgreSQL, and on MySQL with `lower_case_table_names = 0`.
    pub case_sensitive_tables: bool,
    /// Every relation outside the system schemas.
    pub tables: Vec<Arc<Table>>,
    /// Functions that are not built in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routines: Vec<Routine>,
    /// PostgreSQL's types that are neither built in, nor arrays, nor the row type of a table.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<UserType>,
    /// PostgreSQL's operators that are not built in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operators: Vec<Operator>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct QualifiedName {
    /// A PostgreSQL schema, a MySQL database, or SQLite's `main`.
    pub schema: String,
    pub name: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    pub schema: String,
    pub name: String,
    pub kind: TableKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// In the engine's order.
    pub columns: Vec<Column>,
    /// Positions in `columns`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub primary_key: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub foreign_keys: Vec<ForeignKey>,
    /// With the primary key's index, where the engine keeps one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<Index>,
    /// The engine's estimate. Nothing is counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approximate_rows: Option<u64>,
    /// A view's query alone, without `CREATE VIEW … AS`, where the account may read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// The tables whose data this one holds or shows other than through a view: its partition or inheritance
    /// parents, the virtual table of a shadow table, a full-text table's content table, a MERGE table's members.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parents: Vec<QualifiedName>,
    #[serde(skip_serializing_if = "is_false")]
    pub from_extension: bool,
    /// MySQL: the account has rights on single columns only, so there may be more, and indexes on those.
    #[serde(skip_serializing_if = "is_false")]
    pub is_partly_seen: bool,
    /// SQLite: `rowid` can be read.
    #[serde(skip_serializing_if = "is_false")]
    pub has_rowid: bool,
    /// SQLite: the position of the `INTEGER PRIMARY KEY` that `rowid` stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rowid_column: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    #[default]
    Table,
    View,
    MaterializedView,
    /// One part of a partitioned PostgreSQL table, which is itself a `Table`.
    Partition,
    /// Its rows live elsewhere: PostgreSQL's foreign tables; MySQL's FEDERATED, CONNECT and SPIDER tables.
    Foreign,
    /// SQLite's FTS and R-Tree tables.
    Virtual,
    /// Where a virtual table keeps its data.
    Shadow,
}

/// There may be hundreds of thousands, so its texts are thin and [shared](super::Texts).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Column {
    pub name: ArcStr,
    /// As the engine prints it: `character varying(80)`.
    #[serde(rename = "type")]
    pub type_name: ArcStr,
    /// Of the base type, for a domain. On SQLite, from the declared type.
    pub kind: TypeKind,
    pub nullable: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<ArcStr>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub enum_values: Arc<[String]>,
    /// MySQL: of every text column. PostgreSQL and SQLite: where it is not the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collation: Option<ArcStr>,
    /// A generated column's expression; empty where it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generated: Option<ArcStr>,
    /// PostgreSQL: the composite type or table row type that the column holds, or is an array of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub composite: Option<Box<QualifiedName>>,
    /// PostgreSQL: its type is a domain over the `citext` that the search path finds.
    #[serde(skip_serializing_if = "is_false")]
    pub is_citext_domain: bool,
    /// `*` leaves it out: MySQL's INVISIBLE columns, the hidden columns of SQLite's virtual tables.
    #[serde(skip_serializing_if = "is_false")]
    pub implicit: bool,
    /// The database account may not select it.
    #[serde(skip_serializing_if = "is_false")]
    pub unreadable: bool,
    /// MySQL: the planner knows how common its values are. Like a row estimate, it is no part of a snapshot.
    #[serde(skip)]
    pub has_histogram: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TypeKind {
    Integer,
    Decimal,
    Float,
    Boolean,
    /// With `citext`.
    Text,
    Enum,
    Uuid,
    Date,
    /// With or without a time zone.
    Timestamp,
    Time,
    Binary,
    Json,
    Array,
    #[default]
    Other,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    /// Positions in this table's columns.
    pub columns: Vec<usize>,
    pub target: QualifiedName,
    /// Spelt as the target table spells them.
    pub target_columns: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Index {
    pub name: String,
    pub keys: Vec<IndexKey>,
    #[serde(skip_serializing_if = "is_false")]
    pub unique: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub primary: bool,
    /// The engine's word for anything but a B-tree, in lower case: `gin`, `fulltext`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// A partial index's condition; empty where it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicate: Option<String>,
    /// MySQL's INVISIBLE and MariaDB's IGNORED indexes, PostgreSQL's invalid ones.
    #[serde(skip_serializing_if = "is_false")]
    pub unusable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum IndexKey {
    /// A position in the table's columns.
    Column(usize),
    /// SQL; empty where it cannot be read.
    Expression(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Routine {
    pub schema: String,
    pub name: String,
    #[serde(skip_serializing_if = "is_false")]
    pub from_extension: bool,
    #[serde(skip_serializing_if = "is_false")]
    pub aggregate: bool,
    /// The names of its OUT or TABLE parameters, or of the fields of the composite type that it returns.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserType {
    pub schema: String,
    pub name: String,
    /// Of a composite type.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Column>,
    /// Of a domain: the composite type or table row type that it holds, or is an array of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub composite: Option<QualifiedName>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operator {
    pub symbol: String,
    #[serde(skip_serializing_if = "is_false")]
    pub from_extension: bool,
}

impl Schema {
    /// Gives up its own copy of each table that `earlier` has too, so that holding both costs little more than one.
    pub fn share_tables_with(&mut self, earlier: &Self) {
        let known: HashMap<_, _> = earlier.tables.iter().map(|table| ((&*table.schema, &*table.name), table)).collect();
        for table in &mut self.tables {
            if let Some(same) = known.get(&(&*table.schema, &*table.name)).copied().filter(|known| *known == table) {
                *table = Arc::clone(same);
            }
        }
    }

    /// A table that is shared with another schema is copied first.
    pub fn tables_mut(&mut self) -> impl Iterator<Item = &mut Table> {
        self.tables.iter_mut().map(Arc::make_mut)
    }
}

impl Table {
    pub fn qualified_name(&self) -> QualifiedName {
        QualifiedName { schema: self.schema.clone(), name: self.name.clone() }
    }
}

impl TypeKind {
    /// Outside PostgreSQL a boolean is one.
    pub fn is_number(self) -> bool {
        matches!(self, Self::Integer | Self::Decimal | Self::Float | Self::Boolean)
    }
}

impl Column {
    pub fn is_citext(&self) -> bool {
        self.is_citext_domain || self.type_name == "citext"
    }

    /// Any other belongs to the application that made the file, and cannot be used here.
    pub fn sqlite_collation(&self) -> &'static str {
        let is_declared = |name: &&str| self.collation.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name));
        ["NOCASE", "RTRIM"].into_iter().find(is_declared).unwrap_or("BINARY")
    }
}

impl IndexKey {
    pub fn column(&self) -> Option<usize> {
        match self {
            Self::Column(position) => Some(*position),
            Self::Expression(_) => None,
        }
    }
}

/// Makes room for one more and no more. A list that doubles has room for four indexes where there is one, which adds up
/// in a large schema, and the allocator keeps that room even if the list is shrunk.
pub fn tight<T>(list: &mut Vec<T>) -> &mut Vec<T> {
    list.reserve_exact(1);
    list
}

fn is_false(value: &bool) -> bool {
    !value
}
