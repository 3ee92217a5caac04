//! Reads the schema in one round trip. Joining and sorting are done here, since `information_schema` is slow at both.

use std::collections::BTreeMap;

use mysql_async::Row;

use super::names::{self, Scope};
use super::session::{Server, Session};
use super::values::{number, text};
use crate::catalog::{Column, ForeignKey, Index, IndexKey, QualifiedName, Routine, Schema, Table, TableKind, TypeKind};
use crate::dialect::Dialect;
use crate::engine::Call;
use crate::engine::pool::{Failure, Job};
use crate::refusal::Code;

/// Storage engines whose rows live on another server or in a file.
const FOREIGN_ENGINES: [&str; 5] = ["FEDERATED", "CONNECT", "SPIDER", "SPHINX", "OQGRAPH"];
const MERGE_ENGINE: &str = "MRG_MYISAM";
/// Among the results of [`statements`].
const COLUMNS_RESULT: usize = 1;

/// By database and table, each with its place in the table.
type Columns = BTreeMap<[String; 2], Vec<(Option<u64>, Column)>>;

pub struct ReadSchema<'a> {
    pub other_schemas: &'a [String],
    pub call: &'a Call,
}

/// By database and name, folded. Every row about a table starts with those two.
struct Tables<'a> {
    scope: Scope<'a>,
    server: &'a Server,
    tables: BTreeMap<(String, String), Table>,
}

impl Job<Session> for ReadSchema<'_> {
    type Output = Schema;

    async fn run(&mut self, session: &mut Session) -> Result<Schema, Failure> {
        let statements = statements(&session.server, &Scope::new(&session.server, self.other_schemas));
        let (mut columns, dialect) = (Columns::new(), session.server.dialect());
        // A row takes three times the memory of the column that it describes, and there may be very many.
        let keep = |result, row: Row| {
            if result != COLUMNS_RESULT {
                return Some(row);
            }
            columns.entry([text(&row, 0), text(&row, 1)]).or_default().push((number(&row, 2), column(&row, dialect)));
            None
        };
        let mut results = session.read_keeping(&statements, self.call, keep).await?.into_iter();
        let [relations, _, indexes, keys, views, routines] =
            std::array::from_fn(|_| results.next().unwrap_or_default());
        let mut merges = Vec::new();
        for row in relations.iter().filter(|row| text(row, 3).eq_ignore_ascii_case(MERGE_ENGINE)) {
            merges.push((row, self.definition_of(row, session).await?));
        }

        let server = &session.server;
        let mut tables = Tables::new(Scope::new(server, self.other_schemas), server, &relations);
        tables.add_columns(columns);
        tables.add_indexes(indexes);
        tables.add_foreign_keys(keys);
        tables.add_definitions(&views);
        merges.iter().for_each(|(row, definition)| tables.add_members(row, definition));
        let routine = |row: &Row| Routine { schema: text(row, 0), name: text(row, 1), ..Routine::default() };
        Ok(Schema {
            dialect: server.dialect(),
            version: server.version,
            database: server.database.clone(),
            search_path: Vec::from_iter(Some(server.database.clone()).filter(|name| !name.is_empty())),
            case_sensitive_tables: server.case_sensitive_tables,
            routines: routines.iter().map(routine).filter(|routine| tables.scope.holds(&routine.schema)).collect(),
            tables: tables.tables.into_values().collect(),
            types: Vec::new(),
            operators: Vec::new(),
        })
    }
}

impl ReadSchema<'_> {
    /// Nothing else names the members of a MERGE table. Empty where the account may not see it.
    async fn definition_of(&self, table: &Row, session: &mut Session) -> Result<String, Failure> {
        let [schema, name] = [0, 1].map(|column| Dialect::MySql.identifier(&text(table, column)));
        match session.read(&format!("SHOW CREATE TABLE {schema}.{name}"), self.call).await {
            Ok(results) => Ok(results.iter().flatten().map(|row| text(row, 1)).collect()),
            Err(Failure::Refused(refusal)) if refusal.code == Code::DatabaseError => Ok(String::new()),
            Err(failure) => Err(failure),
        }
    }
}

fn statements(server: &Server, scope: &Scope<'_>) -> String {
    let (expression, unusable) = match server.version {
        version if server.is_mariadb => ("NULL", if version >= [10, 6, 0] { "IGNORED = 'YES'" } else { "0" }),
        version if version >= [8, 0, 13] => ("EXPRESSION", "IS_VISIBLE = 'NO'"),
        _ => ("NULL", "0"),
    };
    let about_tables = |columns: &str, view: &str| {
        let condition = scope.condition("TABLE_SCHEMA");
        format!("SELECT TABLE_SCHEMA, TABLE_NAME, {columns} FROM information_schema.{view} WHERE {condition}")
    };
    [
        about_tables("TABLE_TYPE, ENGINE, TABLE_ROWS, TABLE_COMMENT", "TABLES"),
        about_tables(
            "ORDINAL_POSITION, COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, COLUMN_COMMENT, COLLATION_NAME,
             GENERATION_EXPRESSION, EXTRA, PRIVILEGES",
            "COLUMNS",
        ),
        about_tables(
            &format!("INDEX_NAME, SEQ_IN_INDEX, COLUMN_NAME, NON_UNIQUE, INDEX_TYPE, {expression}, {unusable}"),
            "STATISTICS",
        ),
        about_tables(
            "CONSTRAINT_NAME, ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME,
             REFERENCED_COLUMN_NAME",
            "KEY_COLUMN_USAGE",
        ) + " AND REFERENCED_TABLE_NAME IS NOT NULL",
        about_tables("VIEW_DEFINITION", "VIEWS"),
        format!(
            "SELECT ROUTINE_SCHEMA, ROUTINE_NAME FROM information_schema.ROUTINES WHERE {} AND ROUTINE_TYPE = 'FUNCTION'",
            scope.condition("ROUTINE_SCHEMA")
        ),
    ]
    .join(";")
}

impl<'a> Tables<'a> {
    fn new(scope: Scope<'a>, server: &'a Server, relations: &[Row]) -> Self {
        let mut tables = Self { scope, server, tables: BTreeMap::new() };
        for row in relations {
            let kind = match (text(row, 2).as_str(), text(row, 3).to_ascii_uppercase().as_str()) {
                ("VIEW", _) => TableKind::View,
                (_, engine) if FOREIGN_ENGINES.contains(&engine) => TableKind::Foreign,
                _ => TableKind::Table,
            };
            let table = Table {
                schema: text(row, 0),
                name: text(row, 1),
                kind,
                approximate_rows: number(row, 4).filter(|_| kind != TableKind::View),
                // A view's is the word VIEW, or an error that names what the view reads.
                comment: filled(row, 5).filter(|_| kind != TableKind::View),
                ..Table::default()
            };
            if tables.scope.holds(&table.schema) {
                tables.tables.insert(tables.key(&table.schema, &table.name), table);
            }
        }
        tables
    }

    fn add_columns(&mut self, columns: Columns) {
        for ([schema, name], mut columns) in columns {
            columns.sort_by_key(|(place, _)| *place);
            if let Some(table) = self.tables.get_mut(&self.key(&schema, &name)) {
                table.columns.extend(columns.into_iter().map(|(_, column)| column));
            }
        }
    }

    fn add_indexes(&mut self, rows: Vec<Row>) {
        for parts in groups(rows) {
            let expressions: Vec<_> = parts.iter().map(|part| expression(part, 7, self.server.dialect())).collect();
            let (first, name) = (&parts[0], text(&parts[0], 2));
            let Some(table) = self.of(first) else { continue };
            let positions: Vec<_> = parts.iter().map(|part| position(table, &text(part, 4))).collect();
            let primary = name == "PRIMARY";
            if primary {
                // Part of a key would pass for a whole one.
                table.primary_key = positions.iter().copied().collect::<Option<_>>().unwrap_or_default();
            }
            let key =
                |(position, sql): (Option<usize>, _)| position.map_or(IndexKey::Expression(sql), IndexKey::Column);
            let index = Index {
                name,
                keys: positions.into_iter().zip(expressions).map(key).collect(),
                unique: number(first, 5) == Some(0),
                primary,
                method: Some(text(first, 6).to_ascii_lowercase()).filter(|method| method != "btree"),
                predicate: None,
                unusable: number(first, 8) == Some(1),
            };
            table.indexes.insert(if primary { 0 } else { table.indexes.len() }, index);
        }
    }

    fn add_foreign_keys(&mut self, rows: Vec<Row>) {
        for parts in groups(rows) {
            if let Some((key, table)) = self.foreign_key(&parts).zip(self.of(&parts[0])) {
                table.foreign_keys.push(key);
            }
        }
    }

    /// `None` where the account cannot see all of it.
    fn foreign_key(&self, parts: &[Row]) -> Option<ForeignKey> {
        let find = |schema, name| self.tables.get(&self.key(&text(&parts[0], schema), &text(&parts[0], name)));
        let (table, target) = (find(0, 1)?, find(5, 6)?);
        let target_column = |part| Some(target.columns[position(target, &text(part, 7))?].name.clone());
        Some(ForeignKey {
            columns: parts.iter().map(|part| position(table, &text(part, 4))).collect::<Option<_>>()?,
            target: qualified(target),
            target_columns: parts.iter().map(target_column).collect::<Option<_>>()?,
        })
    }

    fn add_definitions(&mut self, rows: &[Row]) {
        for row in rows {
            if let Some(view) = self.of(row) {
                view.definition = filled(row, 2);
            }
        }
    }

    /// A MERGE table with a member that we do not know has rows that live elsewhere.
    fn add_members(&mut self, row: &Row, definition: &str) {
        let member = |(schema, name): (Option<String>, String)| {
            self.tables.get(&self.key(&schema.unwrap_or_else(|| text(row, 0)), &name)).map(qualified)
        };
        let list = definition.rsplit_once(" UNION=(").map(|(_, list)| names::list(list, names::take_qualified));
        let members: Option<Vec<_>> = list.and_then(|list| list.into_iter().map(member).collect());
        match (self.of(row), members) {
            (Some(table), Some(members)) => table.parents = members,
            (Some(table), None) => table.kind = TableKind::Foreign,
            (None, _) => {}
        }
    }

    fn of(&mut self, row: &Row) -> Option<&mut Table> {
        self.tables.get_mut(&self.key(&text(row, 0), &text(row, 1)))
    }

    fn key(&self, schema: &str, name: &str) -> (String, String) {
        (self.scope.fold(schema), self.scope.fold(name))
    }
}

fn column(row: &Row, dialect: Dialect) -> Column {
    let (type_name, extra) = (text(row, 4), text(row, 9));
    let is_generated = extra.contains("VIRTUAL GENERATED") || extra.contains("STORED GENERATED");
    let values = type_name.strip_prefix("enum(").or_else(|| type_name.strip_prefix("set("));
    Column {
        name: text(row, 3),
        kind: type_kind(&type_name),
        nullable: text(row, 5) == "YES",
        comment: filled(row, 6),
        enum_values: values.map(|values| names::list(values, names::take_word)).unwrap_or_default(),
        collation: filled(row, 7),
        generated: is_generated.then(|| expression(row, 8, dialect)),
        composite: None,
        implicit: extra.contains("INVISIBLE"),
        unreadable: !text(row, 10).contains("select"),
        type_name,
    }
}

fn expression(row: &Row, column: usize, dialect: Dialect) -> String {
    if dialect == Dialect::MariaDb { text(row, column) } else { names::unescape(&text(row, column)) }
}

/// Rows that start with a database, a table, a name and a position, grouped by the first three and in order.
fn groups(mut rows: Vec<Row>) -> impl Iterator<Item = Vec<Row>> {
    rows.sort_by_cached_key(|row| number(row, 3));
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in rows {
        groups.entry([0, 1, 2].map(|column| text(&row, column))).or_default().push(row);
    }
    groups.into_values()
}

fn position(table: &Table, name: &str) -> Option<usize> {
    table.columns.iter().position(|column| Dialect::MySql.same_name(&column.name, name))
}

fn qualified(table: &Table) -> QualifiedName {
    QualifiedName { schema: table.schema.clone(), name: table.name.clone() }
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
