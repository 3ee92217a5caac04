//! Reads the schema in two round trips. Joining and sorting are done here, since `information_schema` is slow at both.

mod builder;

use mysql_async::Row;

use self::builder::Builder;
use super::names::Scope;
use super::privileges;
use super::session::{Server, Session};
use super::values::text;
use crate::catalog::{QualifiedName, Schema};
use crate::dialect::Dialect;
use crate::engine::Call;
use crate::engine::pool::{Failure, Job};
use crate::refusal::Code;

pub struct ReadSchema<'a> {
    pub other_schemas: &'a [String],
    pub call: &'a Call,
}

/// A query, and what takes its rows.
type Section<'a> = (String, fn(&mut Builder<'a>, &Row) -> Option<()>);

impl Job<Session> for ReadSchema<'_> {
    type Output = Schema;

    async fn run(&mut self, session: &mut Session) -> Result<Schema, Failure> {
        let server = session.server.clone();
        let scope = Scope::new(&server, self.other_schemas);
        let (queries, readers): (Vec<_>, Vec<_>) = sections(&server, &scope).into_iter().unzip();
        let mut builder = Builder::new(scope, &server);
        let use_up = |result: usize, row: Row| {
            readers.get(result).and_then(|read| read(&mut builder, &row));
            None
        };
        session.read_keeping(&queries.join(";"), self.call, use_up).await?;
        for table in std::mem::take(&mut builder.merge_tables) {
            builder.add_members(&table, &self.definition_of(&table, session).await?);
        }
        let grants = self.unless_refused("SHOW GRANTS", session).await?;
        let grants: Vec<_> = grants.iter().map(|row| text(row, 0)).collect();
        privileges::partly_seen(&grants).iter().for_each(|(schema, name)| builder.mark_partly_seen(schema, name));
        Ok(builder.finish())
    }
}

impl ReadSchema<'_> {
    /// Nothing else names the members of a MERGE table. Empty where the account may not see it.
    async fn definition_of(&self, table: &QualifiedName, session: &mut Session) -> Result<String, Failure> {
        let [schema, name] = [&table.schema, &table.name].map(|name| Dialect::MySql.identifier(name));
        let rows = self.unless_refused(&format!("SHOW CREATE TABLE {schema}.{name}"), session).await?;
        Ok(rows.iter().map(|row| text(row, 1)).collect())
    }

    async fn unless_refused(&self, statement: &str, session: &mut Session) -> Result<Vec<Row>, Failure> {
        match session.read(statement, self.call).await {
            Ok(results) => Ok(results.concat()),
            Err(Failure::Refused(refusal)) if refusal.code == Code::DatabaseError => Ok(Vec::new()),
            Err(failure) => Err(failure),
        }
    }
}

/// Each needs those before it.
fn sections<'a>(server: &Server, scope: &Scope<'_>) -> Vec<Section<'a>> {
    let (expression, unusable) = match server.version {
        version if server.is_mariadb => ("NULL", if version >= [10, 6, 0] { "IGNORED = 'YES'" } else { "0" }),
        version if version >= [8, 0, 13] => ("EXPRESSION", "IS_VISIBLE = 'NO'"),
        _ => ("NULL", "0"),
    };
    let about_tables = |columns: &str, view: &str| {
        let condition = scope.condition("TABLE_SCHEMA");
        format!("SELECT TABLE_SCHEMA, TABLE_NAME, {columns} FROM information_schema.{view} WHERE {condition}")
    };
    let columns = "ORDINAL_POSITION, COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, COLUMN_COMMENT, COLLATION_NAME,
        GENERATION_EXPRESSION, EXTRA, PRIVILEGES";
    let index_parts =
        format!("INDEX_NAME, SEQ_IN_INDEX, COLUMN_NAME, NON_UNIQUE, INDEX_TYPE, {expression}, {unusable}");
    let key_parts = "CONSTRAINT_NAME, ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME,
        REFERENCED_COLUMN_NAME";
    let routines = format!(
        "SELECT ROUTINE_SCHEMA, ROUTINE_NAME FROM information_schema.ROUTINES WHERE {} AND ROUTINE_TYPE = 'FUNCTION'",
        scope.condition("ROUTINE_SCHEMA")
    );
    let histograms = format!(
        "SELECT SCHEMA_NAME, TABLE_NAME, COLUMN_NAME FROM information_schema.COLUMN_STATISTICS WHERE {}",
        scope.condition("SCHEMA_NAME")
    );
    let mut sections: Vec<Section<'a>> = vec![
        (about_tables("TABLE_TYPE, ENGINE, TABLE_ROWS, TABLE_COMMENT", "TABLES"), Builder::relation),
        (about_tables(columns, "COLUMNS"), Builder::column),
        (about_tables(&index_parts, "STATISTICS"), Builder::index_part),
        (
            about_tables(key_parts, "KEY_COLUMN_USAGE") + " AND REFERENCED_TABLE_NAME IS NOT NULL",
            Builder::foreign_key_part,
        ),
        (about_tables("VIEW_DEFINITION", "VIEWS"), Builder::definition),
        (routines, Builder::routine),
    ];
    if !server.is_mariadb && server.version >= [8, 0, 3] {
        sections.push((histograms, Builder::histogram));
    }
    sections
}
