//! Runs an approved query, and reads its values as the server's own text.

use std::ops::ControlFlow;

use parking_lot::Mutex;
use tokio_postgres::SimpleQueryRow;
use tokio_postgres::types::{Kind, Oid, Type};

use super::connection::{Connection, Reader, Transaction};
use super::errors::Fault;
use super::wire::Seen;
use crate::engine::Call;
use crate::engine::pool::{Failure, Job};
use crate::guard::ApprovedQuery;
use crate::mask::POSTGRES_PAD_SETTINGS;
use crate::refusal::{Code, Refusal};
use crate::reply::{Cell, RowWriter};

/// Whatever the account has, floats keep every digit and binary comes as hex.
const EXACT_VALUES: [&str; 2] = ["extra_float_digits=3", "bytea_output=hex"];

pub(super) struct RunQuery<'a> {
    pub query: &'a ApprovedQuery,
    pub mask_pads: Option<&'a [String; 2]>,
    pub rows: &'a mut RowWriter,
    pub call: &'a Call,
}

impl Job<Connection> for RunQuery<'_> {
    type Output = ();

    async fn run(&mut self, connection: &mut Connection) -> Result<(), Failure> {
        let (query, call) = (self.query, self.call);
        self.rows.clear();
        let mut reader = Rows { writer: self.rows, types: Vec::new(), is_garbled: false };
        send(connection, query, query.sql(), self.mask_pads, call, &mut reader).await?;
        if reader.is_garbled {
            return Err(Refusal::new(Code::DatabaseError, "the server sent text that is not UTF-8").into());
        }
        let types = reader.types;
        learn_types(connection, &types, call).await.map_err(|fault| fault.into_failure(call, None))?;
        self.rows.set_types(types.iter().map(|&oid| type_name(connection, oid)).collect());
        Ok(())
    }
}

/// Sends `sql`, which is the query or its EXPLAIN, under the query's settings.
pub(super) async fn send(
    connection: &mut Connection,
    query: &ApprovedQuery,
    sql: &str,
    mask_pads: Option<&[String; 2]>,
    call: &Call,
    reader: &mut impl Reader,
) -> Result<(), Failure> {
    if sql.contains('\0') {
        return Err(Refusal::new(Code::DatabaseError, "PostgreSQL's text cannot hold a NUL character").into());
    }
    let mut settings = [&EXACT_VALUES, query.planner_settings()].concat();
    // Without a backslash the setting changes nothing, and without a semicolon there is only one statement.
    let has_backslash = sql.contains('\\');
    settings.extend(has_backslash.then_some("standard_conforming_strings=on"));
    let check = sql.contains(';').then(|| single_statement_check(sql));
    let pads = mask_pads.map(|pads| (set_pads(), pads));
    let mut first: Vec<(&str, &[String])> = Vec::new();
    first.extend(pads.as_ref().map(|(sql, pads)| (sql.as_str(), pads.as_slice())));
    first.extend(check.as_deref().map(|sql| (sql, &[][..])));

    let transaction = Transaction { settings: &settings, first: &first, is_parsed_late: has_backslash, sql };
    connection.transact(&transaction, call, reader).await.map_err(|fault| fault.into_failure(call, Some(query)))
}

/// Sent alone, text with a second statement is refused by the server's own parser. `EXPLAIN` keeps it from running.
fn single_statement_check(sql: &str) -> String {
    if sql.starts_with("EXPLAIN ") { sql.to_owned() } else { format!("EXPLAIN {sql}") }
}

/// The pads are parameters, so that they are in no SQL text that the server shows to others.
fn set_pads() -> String {
    let [inner, outer] = POSTGRES_PAD_SETTINGS;
    format!("SELECT pg_catalog.set_config('{inner}', $1, true), pg_catalog.set_config('{outer}', $2, true)")
}

struct Rows<'a> {
    writer: &'a mut RowWriter,
    types: Vec<Oid>,
    is_garbled: bool,
}

impl Reader for Rows<'_> {
    /// The query's result is the last of its transaction, so the latest types are its own.
    fn start_result(&mut self, seen: &Mutex<Seen>) {
        self.types = std::mem::take(&mut seen.lock().column_types);
    }

    fn row(&mut self, row: &SimpleQueryRow) -> ControlFlow<()> {
        self.writer.push(self.types.iter().enumerate().map(|(column, &oid)| {
            let value = row.try_get(column).inspect_err(|_| self.is_garbled = true);
            value.ok().flatten().map_or(Cell::Null, |text| cell(oid, text))
        }))
    }
}

const BOOLEAN: Oid = 16;
const BYTEA: Oid = 17;
const BIGINT: Oid = 20;
const SMALLINT: Oid = 21;
const INTEGER: Oid = 23;
const OID: Oid = 26;
const REAL: Oid = 700;
const DOUBLE_PRECISION: Oid = 701;

/// The server reports a domain's column as of its base type.
fn cell(oid: Oid, text: &str) -> Cell<'_> {
    let bytes = text.as_bytes();
    match oid {
        BOOLEAN => Cell::Boolean(text == "t"),
        BIGINT | SMALLINT | INTEGER | OID => Cell::IntegerText(bytes),
        REAL | DOUBLE_PRECISION => Cell::FloatText(bytes),
        BYTEA => bytes.strip_prefix(b"\\x").map_or(Cell::Text(bytes), Cell::Hex),
        _ => Cell::Text(bytes),
    }
}

/// Costs a round trip the first time that a connection meets a type.
async fn learn_types(connection: &mut Connection, types: &[Oid], call: &Call) -> Result<(), Fault> {
    let is_new = |oid: &&Oid| Type::from_oid(**oid).is_none() && !connection.type_names.contains_key(*oid);
    let new: Vec<Oid> = types.iter().filter(is_new).copied().collect();
    if new.is_empty() {
        return Ok(());
    }
    let calls: Vec<String> = new.iter().map(|oid| format!("pg_catalog.format_type('{oid}', NULL)")).collect();
    let sql = format!("SELECT {}", calls.join(", "));
    let mut names: Vec<Vec<String>> = Vec::new();
    connection.transact(&Transaction { sql: &sql, ..Transaction::default() }, call, &mut names).await?;
    connection.type_names.extend(new.into_iter().zip(names.into_iter().flatten()));
    Ok(())
}

fn type_name(connection: &Connection, oid: Oid) -> String {
    match Type::from_oid(oid) {
        Some(built_in) => built_in_name(&built_in),
        None => connection.type_names.get(&oid).cloned().unwrap_or_default(),
    }
}

/// As `format_type` spells it, and so as `describe_table` does.
fn built_in_name(built_in: &Type) -> String {
    if let (Kind::Array(element), true) = (built_in.kind(), built_in.name().starts_with('_')) {
        return built_in_name(element) + "[]";
    }
    match built_in.name() {
        "bool" => "boolean",
        "int2" => "smallint",
        "int4" => "integer",
        "int8" => "bigint",
        "float4" => "real",
        "float8" => "double precision",
        "bpchar" => "character",
        "varchar" => "character varying",
        "varbit" => "bit varying",
        "time" => "time without time zone",
        "timetz" => "time with time zone",
        "timestamp" => "timestamp without time zone",
        "timestamptz" => "timestamp with time zone",
        name => name,
    }
    .to_owned()
}
