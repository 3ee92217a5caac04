//! Reads the schema in one round trip, and a second where views are very many or a table is locked.
//!
//! A new backend has empty caches, so planning is what catalog queries cost. Each one here scans a single catalog,
//! and they are joined in Rust as their rows arrive.

mod builder;
mod row;
#[cfg(test)]
mod tests;
mod types;

use std::ops::ControlFlow;

use parking_lot::Mutex;
use tokio_postgres::SimpleQueryRow;
use tokio_postgres::error::SqlState;

use self::builder::Builder;
use self::row::Row;
use super::connection::{Connection, Reader, Transaction};
use super::errors::Fault;
use super::wire::Seen;
use crate::catalog::Schema;
use crate::engine::Call;
use crate::engine::pool::{Failure, Job};

/// Printing a view locks it and its tables until the transaction ends, and the server has room for only so many locks.
const VIEWS_AT_ONCE: usize = 500;
const VIEW_BATCHES: u32 = 32;

/// Tables that a migration holds, or waits for.
const LOCKED: &str =
    "SELECT relation FROM pg_catalog.pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL";

pub(super) struct ReadSchema<'a> {
    pub call: &'a Call,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Quick,
    /// Prints no expression or view of a locked table, so that one migration does not close the whole database, and
    /// prints views in batches.
    Careful,
}

impl Job<Connection> for ReadSchema<'_> {
    type Output = Schema;

    async fn run(&mut self, connection: &mut Connection) -> Result<Schema, Failure> {
        let everything = |manner| [catalog_sections(manner), view_sections(manner)].concat();
        let builder = match self.read(connection, Builder::default(), everything(Manner::Quick), Manner::Quick).await {
            Ok(builder) if builder.printed_views >= VIEWS_AT_ONCE => {
                self.read(connection, builder, view_sections(Manner::Careful), Manner::Careful).await
            }
            Err(fault) if fault.is(&SqlState::LOCK_NOT_AVAILABLE) => {
                self.read(connection, Builder::default(), everything(Manner::Careful), Manner::Careful).await
            }
            outcome => outcome,
        };
        Ok(builder.map_err(|fault| fault.into_failure(self.call, None))?.finish(connection.version))
    }
}

impl ReadSchema<'_> {
    async fn read(
        &self,
        connection: &mut Connection,
        builder: Builder,
        sections: Vec<Section>,
        manner: Manner,
    ) -> Result<Builder, Fault> {
        let (queries, readers): (Vec<String>, Vec<ReadRow>) = sections.into_iter().unzip();
        // One snapshot, so that the catalogs agree with each other.
        let mut settings = vec!["transaction_isolation='repeatable read'", "jit=off", "standard_conforming_strings=on"];
        settings.extend((manner == Manner::Quick).then_some("lock_timeout=100"));
        let sql = queries.join(";");
        let mut reader = Sections { builder, readers: readers.into_iter(), present: None };
        let transaction = Transaction { settings: &settings, sql: &sql, ..Transaction::default() };
        connection.transact(&transaction, self.call, &mut reader).await?;
        Ok(reader.builder)
    }
}

/// A query, and what takes its rows.
type Section = (String, ReadRow);
type ReadRow = fn(&mut Builder, Row<'_>) -> Option<()>;

struct Sections {
    builder: Builder,
    readers: std::vec::IntoIter<ReadRow>,
    present: Option<ReadRow>,
}

impl Reader for Sections {
    fn start_result(&mut self, _seen: &Mutex<Seen>) {
        self.present = self.readers.next();
    }

    fn row(&mut self, row: &SimpleQueryRow) -> ControlFlow<()> {
        self.present.and_then(|read| read(&mut self.builder, Row(row)));
        ControlFlow::Continue(())
    }
}

/// Each needs those before it. Objects from 16384 on are not built in. Of the other numbers, 1259 is `pg_class`,
/// 2601 `pg_am`, 3079 `pg_extension`, 3456 `pg_collation`, 403 the B-tree and 100 the default collation.
fn catalog_sections(manner: Manner) -> Vec<Section> {
    let unlocked = |table: &str| match manner {
        Manner::Quick => String::new(),
        Manner::Careful => format!("AND {table} NOT IN ({LOCKED})"),
    };
    let plain: [(&str, ReadRow); 12] = [
        (
            "SELECT oid, nspname, has_schema_privilege(oid, 'USAGE'),
                array_position(current_schemas(false), nspname), current_database()
            FROM pg_catalog.pg_namespace",
            Builder::namespace,
        ),
        (
            "SELECT classid, objid FROM pg_catalog.pg_depend WHERE refclassid = '3079' AND deptype = 'e'",
            Builder::extension_member,
        ),
        (
            "SELECT oid, typnamespace, typname, typtype, typcategory, typbasetype, typelem, typrelid
            FROM pg_catalog.pg_type WHERE oid >= '16384'",
            Builder::data_type,
        ),
        ("SELECT enumtypid, enumsortorder, enumlabel FROM pg_catalog.pg_enum", Builder::enum_value),
        (
            "SELECT oid, relnamespace, relname, relkind, relispartition, reltuples, has_table_privilege(oid, 'SELECT'),
                CASE WHEN relkind <> 'r' AND relkind <> 't' AND relam <> '0' AND relam <> '403'
                    THEN (pg_identify_object('2601', relam, 0)).name END
            FROM pg_catalog.pg_class WHERE oid >= '16384'",
            Builder::relation,
        ),
        (
            &format!(
                "SELECT attrelid, attnum, attname, atttypid, format_type(atttypid, atttypmod), attnotnull,
                    attacl IS NOT NULL AND has_column_privilege(attrelid, attnum, 'SELECT'),
                    CASE WHEN attcollation <> '0' AND attcollation <> '100'
                        THEN (pg_identify_object('3456', attcollation, 0)).name END,
                    attgenerated,
                    CASE WHEN attgenerated <> '' {} THEN (SELECT pg_get_expr(adbin, adrelid)
                        FROM pg_catalog.pg_attrdef WHERE adrelid = attrelid AND adnum = attnum) END
                FROM pg_catalog.pg_attribute WHERE attrelid >= '16384' AND attnum > '0' AND NOT attisdropped
                ORDER BY attrelid, attnum",
                unlocked("attrelid")
            ),
            Builder::column,
        ),
        (
            "SELECT objoid, objsubid, description FROM pg_catalog.pg_description
            WHERE objoid >= '16384' AND classoid = '1259'",
            Builder::comment,
        ),
        (
            &format!(
                "SELECT indrelid, indexrelid, indkey, indnkeyatts, indisunique, indisprimary, indisvalid,
                    indpred IS NOT NULL, CASE WHEN true {0} THEN pg_get_expr(indpred, indrelid) END,
                    CASE WHEN true {0} THEN pg_get_expr(indexprs, indrelid) END
                FROM pg_catalog.pg_index WHERE indrelid >= '16384'",
                unlocked("indrelid")
            ),
            Builder::index,
        ),
        (
            "SELECT conrelid, conkey, confrelid, confkey, conparentid
            FROM pg_catalog.pg_constraint WHERE contype = 'f'",
            Builder::foreign_key,
        ),
        ("SELECT inhrelid, inhparent FROM pg_catalog.pg_inherits", Builder::parent),
        (
            "SELECT oid, pronamespace, proname, prokind, prorettype, proargmodes, array_to_json(proargnames)
            FROM pg_catalog.pg_proc WHERE oid >= '16384'",
            Builder::routine,
        ),
        ("SELECT oid, oprname FROM pg_catalog.pg_operator WHERE oid >= '16384'", Builder::operator),
    ];
    plain.into_iter().map(|(sql, read)| (sql.to_owned(), read)).collect()
}

fn view_sections(manner: Manner) -> Vec<Section> {
    let views = "SELECT oid, pg_get_viewdef(oid) FROM pg_catalog.pg_class
        WHERE oid >= '16384' AND (relkind = 'v' OR relkind = 'm') AND relpersistence <> 't'";
    let batch = |number| {
        format!(
            "SAVEPOINT batch; {views} AND oid::int8 % {VIEW_BATCHES} = {number} AND oid NOT IN ({LOCKED})
            AND oid NOT IN (
                SELECT ev_class FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_depend ON objid = r.oid
                WHERE classid = 'pg_catalog.pg_rewrite'::regclass AND refclassid = '1259' AND refobjid IN ({LOCKED})
            ); ROLLBACK TO batch"
        )
    };
    let queries = match manner {
        Manner::Quick => vec![format!("{views} LIMIT {VIEWS_AT_ONCE}")],
        Manner::Careful => (0..VIEW_BATCHES).map(batch).collect(),
    };
    queries.into_iter().map(|sql| (sql, Builder::definition as ReadRow)).collect()
}
