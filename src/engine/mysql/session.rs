//! A connection whose session is read-only, and reads SQL as the guard prints it.

use std::time::{Duration, Instant};

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder, Row};

use super::query::single_statement_check;
use super::values::{number, text};
use super::{errors, options};
use crate::dialect::Dialect;
use crate::engine::dial::{Attempt, ConnectError};
use crate::engine::pool::{Driver, Failure, MAX_ROW_BYTES, Pool};
use crate::engine::repeats::Repeats;
use crate::engine::url::MySqlUrl;
use crate::engine::{Call, LOCK_WAIT, Settings};
use crate::guard::ApprovedQuery;
use crate::mask::{MYSQL_PAD_VARIABLES, MaskKey};

/// The modes that change how SQL is parsed, and those that bring them along. The others change answers, so they stay.
#[rustfmt::skip]
const PARSING_MODES: [&str; 14] = [
    "ANSI_QUOTES", "EMPTY_STRING_IS_NULL", "HIGH_NOT_PRECEDENCE", "IGNORE_SPACE", "NO_BACKSLASH_ESCAPES",
    "PIPES_AS_CONCAT", "ANSI", "DB2", "MAXDB", "MSSQL", "MYSQL323", "MYSQL40", "ORACLE", "POSTGRESQL",
];
const KILL_ALLOWANCE: Duration = Duration::from_secs(2);

pub struct Connector {
    options: OptsBuilder,
    setup: String,
}

pub struct Session {
    pub connection: Conn,
    pub server: Server,
    pub encrypted: Option<bool>,
    pub repeats: Repeats,
    /// The server's limit on each statement, where that is known.
    timeout: Option<Duration>,
    /// The server may still be working, or have more to say.
    busy: bool,
}

#[derive(Clone, Default)]
pub struct Server {
    pub is_mariadb: bool,
    pub version: [u32; 3],
    /// As the server spells it. Empty where the URL names none.
    pub database: String,
    pub case_sensitive_tables: bool,
    identity: String,
}

/// What it takes to stop a session's statement from outside.
pub struct Killer {
    connection_id: u32,
    server_identity: String,
}

impl Connector {
    pub fn new(url: &MySqlUrl, settings: &Settings) -> Self {
        Self { options: options::common(url), setup: setup(settings.mask_key.as_ref()) }
    }
}

/// MariaDB alone runs `/*M! */`, and MySQL alone `/*!80000 */`.
pub fn setup(mask_key: Option<&MaskKey>) -> String {
    // First, since a syntax error quotes the text after it.
    let pads = mask_key.map(MaskKey::pads).into_iter().flatten().zip(MYSQL_PAD_VARIABLES);
    let pads: String = pads.map(|(pad, variable)| format!("SET {variable} = '{pad}';")).collect();
    let lock_wait = LOCK_WAIT.as_secs();
    // MariaDB ends a recursion at its limit with only a warning, so there the timeout is the one limit.
    format!(
        "{pads} SET SESSION TRANSACTION READ ONLY;
         SET NAMES utf8mb4, autocommit = 1, sql_select_limit = 18446744073709551615,
           lock_wait_timeout = {lock_wait}, innodb_lock_wait_timeout = {lock_wait}, group_concat_max_len = {MAX_ROW_BYTES}
           /*M! , max_recursive_iterations = 4294967295, max_error_count = 1024 */
           /*!80000 , cte_max_recursion_depth = CAST(GREATEST(@@cte_max_recursion_depth, 1000000) AS UNSIGNED) */;
         SELECT @@version, DATABASE(), @@lower_case_table_names, CONCAT_WS(' ', @@hostname, @@port, @@server_id),
           @@sql_mode, 0 /*M! + 1 */"
    )
}

impl Driver for Connector {
    type Connection = Session;

    async fn connect(&self, attempt: &Attempt<'_>) -> Result<Session, ConnectError> {
        let failed = |error| options::connect_error(&error, attempt);
        let options = options::for_attempt(&self.options, attempt)?;
        attempt.step("connecting and logging in");
        let mut connection = Conn::new(options).await.map_err(failed)?;
        attempt.step("making the session read-only");
        let server = prepare(&mut connection, &self.setup).await.map_err(failed)?;
        let encrypted = connection.opts().socket().is_none().then_some(attempt.tls.is_some());
        Ok(Session { connection, server, encrypted, repeats: Repeats::new(), timeout: None, busy: false })
    }

    fn is_reusable(&self, session: &Session) -> bool {
        !session.busy
    }

    /// The server goes on computing for a client that has merely left.
    async fn abort(&self, session: Session, pool: &Pool<Self>) {
        session.killer().kill(pool).await;
    }
}

pub async fn prepare(connection: &mut Conn, setup: &str) -> mysql_async::Result<Server> {
    let results = results_of(connection, setup).await?;
    let row = results.last().and_then(|rows| rows.first());
    let row = row.ok_or_else(|| mysql_async::Error::Other("the server did not report its settings".into()))?;
    let modes = text(row, 4);
    let kept: Vec<_> = modes.split(',').filter(|mode| !PARSING_MODES.contains(mode)).collect();
    if kept.join(",") != modes {
        // A number reads the same in every mode, and an empty string does not.
        let kept = if kept.is_empty() { "0".to_owned() } else { Dialect::MySql.string(&kept.join(",")) };
        connection.query_drop(format!("SET sql_mode = {kept}")).await?;
    }
    let version = text(row, 0);
    let mut numbers = version.split(|character: char| !character.is_ascii_digit()).map(str::parse);
    Ok(Server {
        is_mariadb: number(row, 5) == Some(1),
        version: std::array::from_fn(|_| numbers.next().and_then(Result::ok).unwrap_or(0)),
        database: text(row, 1),
        case_sensitive_tables: number(row, 2) == Some(0),
        identity: text(row, 3),
    })
}

/// The rows of each statement that has columns.
async fn results_of(connection: &mut Conn, statements: &str) -> mysql_async::Result<Vec<Vec<Row>>> {
    kept_rows_of(connection, statements, |_, row| Some(row)).await
}

/// The driver's own shortcuts lose the error of any statement but the first.
async fn kept_rows_of(
    connection: &mut Conn,
    statements: &str,
    mut keep: impl FnMut(usize, Row) -> Option<Row>,
) -> mysql_async::Result<Vec<Vec<Row>>> {
    let mut result = connection.query_iter(statements).await?;
    let mut results = Vec::new();
    loop {
        let columns = result.columns();
        let mut rows = Vec::new();
        while let Some(row) = result.next().await? {
            rows.extend(keep(results.len(), row));
        }
        match columns {
            None => return Ok(results),
            Some(columns) if columns.is_empty() => {}
            Some(_) => results.push(rows),
        }
    }
}

impl Server {
    pub fn dialect(&self) -> Dialect {
        if self.is_mariadb { Dialect::MariaDb } else { Dialect::MySql }
    }
}

impl Session {
    /// Starts a job. Returns the statement to send first, where the time limit has to change.
    pub fn begin(&mut self, call: &Call) -> Option<String> {
        self.busy = true;
        if self.timeout.replace(call.timeout) == Some(call.timeout) {
            return None;
        }
        // Zero would mean no limit.
        let milliseconds = call.timeout.as_millis().clamp(1, u32::MAX.into());
        Some(if self.server.is_mariadb {
            format!("SET max_statement_time = {}.{:03};", milliseconds / 1000, milliseconds % 1000)
        } else {
            format!("SET max_execution_time = {milliseconds};")
        })
    }

    pub fn end<T>(&mut self, outcome: &mysql_async::Result<T>) {
        self.busy = outcome.as_ref().is_err_and(|error| !errors::spares_connection(error));
        if outcome.is_err() {
            self.timeout = None;
        }
    }

    /// Runs our own statements in one round trip.
    pub async fn read(&mut self, statements: &str, call: &Call) -> Result<Vec<Vec<Row>>, Failure> {
        self.read_keeping(statements, call, |_, row| Some(row)).await
    }

    /// As [`Self::read`]. `keep` gets each row as it arrives, with the position of its result, and may use it up.
    pub async fn read_keeping(
        &mut self,
        statements: &str,
        call: &Call,
        keep: impl FnMut(usize, Row) -> Option<Row>,
    ) -> Result<Vec<Vec<Row>>, Failure> {
        let statements = self.begin(call).unwrap_or_default() + statements;
        let outcome = kept_rows_of(&mut self.connection, &statements, keep).await;
        self.end(&outcome);
        outcome.map_err(|error| errors::failure(&error, None, call))
    }

    /// Runs the EXPLAIN of a query. `None` where it reads a view into which the account may not look.
    pub async fn explain(
        &mut self,
        sql: &str,
        query: &ApprovedQuery,
        call: &Call,
    ) -> Result<Option<Vec<Row>>, Failure> {
        let statements = self.begin(call).unwrap_or_default() + &single_statement_check(sql).concat() + sql;
        let outcome = results_of(&mut self.connection, &statements).await;
        self.end(&outcome);
        match outcome {
            Ok(mut results) => Ok(Some(results.pop().unwrap_or_default())),
            Err(error) if errors::is_opaque_view(&error) => Ok(None),
            Err(error) => Err(errors::failure(&error, Some(query), call)),
        }
    }

    pub fn killer(&self) -> Killer {
        Killer { connection_id: self.connection.id(), server_identity: self.server.identity.clone() }
    }
}

impl Killer {
    /// Where this fails, the server's own time limit still ends the statement.
    pub async fn kill(&self, pool: &Pool<Connector>) {
        let outcome = match pool.connect(Instant::now() + KILL_ALLOWANCE).await {
            // Behind a balancer, the same number may be a stranger's connection.
            Ok(other) if other.server.identity != self.server_identity => Err("another server answered".to_owned()),
            Ok(mut other) => match other.connection.query_drop(format!("KILL QUERY {}", self.connection_id)).await {
                Err(error) if !errors::is_unknown_thread(&error) => Err(errors::cause(&error)),
                _ => Ok(()),
            },
            Err(refusal) => Err(refusal.message),
        };
        if let Err(cause) = outcome {
            tracing::warn!("cannot stop a query, which may run on until its time limit: {cause}");
        }
    }
}
