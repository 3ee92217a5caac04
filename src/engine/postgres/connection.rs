//! One connection, and the read-only transaction in which everything runs on it.

use std::fmt::Write;
use std::future::poll_fn;
use std::ops::ControlFlow;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use futures_util::{FutureExt, TryStreamExt, future};
use parking_lot::Mutex;
use tokio_postgres::types::{Oid, ToSql, Type};
use tokio_postgres::{Client, Error, SimpleQueryMessage, SimpleQueryRow};

use super::connect::{Encrypted, Plain, Route};
use super::errors::{Fault, cause, ends_connection};
use super::wire::Seen;
use crate::engine::url::SessionKind;
use crate::engine::{Call, LOCK_WAIT};

/// After a cap is reached, the rest of a result is skipped for this long. Past that it is cheaper to cancel.
const DRAIN_ALLOWANCE: Duration = Duration::from_millis(100);
/// The driver's buffer never shrinks, so a connection that carried a larger message is closed.
const LARGEST_KEPT_BUFFER: usize = 2 << 20;
/// `statement_timeout` takes no more.
const LONGEST_TIMEOUT: Duration = Duration::from_millis(i32::MAX as u64);

pub(super) struct Connection {
    /// Dropped before the driver, which then says goodbye to the server.
    client: Client,
    driver: Driver,
    pub seen: Arc<Mutex<Seen>>,
    pub route: Route,
    pub version: [u32; 3],
    /// The URL's `search_path`, as SQL.
    pub schemas: Option<String>,
    /// The names of the types that are not built in, as far as results have needed them.
    pub type_names: HashMap<Oid, String>,
    /// The account's own `statement_timeout`, which is never raised.
    longest_statement: Duration,
    in_transaction: bool,
}

/// What to run between `BEGIN READ ONLY` and `ROLLBACK`.
#[derive(Default)]
pub(super) struct Transaction<'a> {
    /// Each as `name = value`.
    pub settings: &'a [&'a str],
    /// Statements that the server takes one by one, with their parameters. If one fails, `sql` does not run.
    pub first: &'a [(&'a str, &'a [String])],
    /// Whether `sql` must be parsed under the settings, and not only run under them.
    pub is_parsed_late: bool,
    pub sql: &'a str,
}

/// Takes each result's rows.
pub(super) trait Reader: Send {
    fn start_result(&mut self, _seen: &Mutex<Seen>) {}

    fn row(&mut self, row: &SimpleQueryRow) -> ControlFlow<()>;
}

impl Reader for Vec<Vec<String>> {
    fn row(&mut self, row: &SimpleQueryRow) -> ControlFlow<()> {
        self.push((0..row.len()).map(|column| text(row, column).unwrap_or_default().to_owned()).collect());
        ControlFlow::Continue(())
    }
}

/// The server sends only valid UTF-8, since that is the connection's encoding.
pub(super) fn text(row: &SimpleQueryRow, column: usize) -> Option<&str> {
    row.try_get(column).ok().flatten()
}

impl Connection {
    pub fn new(client: Client, driver: Pump, seen: Arc<Mutex<Seen>>, route: Route) -> Self {
        let reported = driver.parameter("server_version").unwrap_or_default();
        let mut numbers = reported.split(|character: char| !character.is_ascii_digit());
        let mut number = || numbers.next().and_then(|digits| digits.parse().ok()).unwrap_or(0);
        let version = [number(), number(), 0];
        Self {
            client,
            driver: Driver { pump: Some(Box::new(driver)), failure: None },
            seen,
            route,
            version,
            schemas: None,
            type_names: HashMap::default(),
            longest_statement: LONGEST_TIMEOUT,
            in_transaction: false,
        }
    }

    pub async fn set_up(&mut self, wanted: SessionKind) -> Result<(), String> {
        let standby = "SELECT pg_catalog.pg_is_in_recovery()";
        let (question, expected, otherwise) = match wanted {
            SessionKind::Any => ("", "", ""),
            SessionKind::ReadWrite => ("SHOW transaction_read_only", "off", "read-only"),
            SessionKind::ReadOnly => ("SHOW transaction_read_only", "on", "not read-only"),
            SessionKind::Primary => (standby, "f", "a standby"),
            SessionKind::Standby | SessionKind::PreferStandby => (standby, "t", "not a standby"),
        };
        let (mut rows, sql) = (Vec::new(), format!("SHOW statement_timeout;{question}"));
        let mut progress = Progress::default();
        let reading = read(&self.client, &sql, &self.seen, &mut rows, &mut progress);
        self.driver.run(reading).await.map_err(|error| cause(&error))?;
        let answer = |position: usize| rows.get(position).and_then(|row| row.first()).map_or("", String::as_str);
        if answer(1) != expected {
            return Err(format!("the server is {otherwise}, which target_session_attrs rules out"));
        }
        if let Ok(limit) = answer(0).parse::<jiff::SignedDuration>()
            && !limit.is_zero()
        {
            self.longest_statement = limit.unsigned_abs();
        }
        Ok(())
    }

    /// Takes one round trip, and a second to roll back after an error.
    pub async fn transact(
        &mut self,
        transaction: &Transaction<'_>,
        call: &Call,
        reader: &mut impl Reader,
    ) -> Result<(), Fault> {
        let limit = call.remaining().min(self.longest_statement);
        let expiry = Instant::now() + limit;
        let mut progress = Progress::default();
        self.in_transaction = true;
        let exchange =
            exchange(&self.client, self.opening(transaction, limit), transaction, &self.seen, reader, &mut progress);
        let outcome = self.driver.run(exchange).await;
        self.in_transaction = !progress.finished;
        let Err(error) = outcome else { return Ok(()) };
        if self.seen.lock().is_oversized() {
            return Err(Fault::RowTooLarge);
        }
        if ends_connection(&error) {
            let error = self.driver.failure.take().filter(|_| error.is_closed()).unwrap_or(error);
            self.driver.pump = None;
            return Err(Fault::Lost { cause: cause(&error), had_begun: progress.began });
        }
        let is_overdue = Instant::now() >= expiry;
        self.in_transaction = self.driver.run(self.client.batch_execute("ROLLBACK")).await.is_err();
        Err(Fault::Refused { error, is_overdue })
    }

    fn opening(&self, transaction: &Transaction<'_>, limit: Duration) -> String {
        let mut sql = String::with_capacity(transaction.sql.len() + 256);
        // Never zero, which would mean no limit.
        let milliseconds = (limit.as_millis() + 1).min(LONGEST_TIMEOUT.as_millis());
        let _ = write!(
            sql,
            "BEGIN READ ONLY;SET LOCAL statement_timeout={milliseconds};SET LOCAL lock_timeout={};",
            LOCK_WAIT.as_millis()
        );
        if let Some(schemas) = &self.schemas {
            sql.extend(["SET LOCAL search_path=", schemas, ";"]);
        }
        sql.extend(transaction.settings.iter().flat_map(|setting| ["SET LOCAL ", setting, ";"]));
        sql
    }

    /// Runs a script outside the read-only transaction, and closes the connection.
    pub async fn write(mut self, script: &str) -> Result<(), String> {
        self.driver.run(self.client.batch_execute(script)).await.map_err(|error| cause(&error))
    }

    pub fn is_reusable(&self) -> bool {
        !self.in_transaction && self.driver.pump.is_some() && self.seen.lock().largest_message <= LARGEST_KEPT_BUFFER
    }

    /// A cancel request may land late, on the next query, which is why the connection is not used again.
    pub async fn abort(mut self) {
        // A pooler forwards a request only while its client is connected, and the server ignores one that overtakes
        // its query. So we stay, and ask again, until the query has ended.
        while self.in_transaction && self.driver.pump.is_some() {
            if let Err(error) = self.route.clone().cancel(self.client.cancel_token()).await {
                return tracing::warn!("could not cancel a query, which will run until its time limit: {error}");
            }
            let ended = tokio::time::timeout(DRAIN_ALLOWANCE, self.driver.run(self.client.batch_execute("ROLLBACK")));
            self.in_transaction = ended.await.is_err();
        }
    }
}

#[derive(Default)]
struct Progress {
    began: bool,
    finished: bool,
}

async fn exchange(
    client: &Client,
    opening: String,
    transaction: &Transaction<'_>,
    seen: &Mutex<Seen>,
    reader: &mut impl Reader,
    progress: &mut Progress,
) -> Result<(), Error> {
    const CLOSING: &str = "\n;ROLLBACK";
    if transaction.first.is_empty() && !transaction.is_parsed_late {
        return read(client, &(opening + transaction.sql + CLOSING), seen, reader, progress).await;
    }
    // Each future sends its statement when first polled, so all leave together, in this order.
    let opened = client.batch_execute(&opening).inspect(|outcome| progress.began = outcome.is_ok());
    let first = future::join_all(transaction.first.iter().map(|(sql, parameters)| async move {
        let typed: Vec<_> = parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        client.execute_typed(sql, &typed).await
    }));
    // A savepoint fails unless the transaction is open and sound, and takes the rest of its message with it.
    let sql = ["SAVEPOINT checked;", transaction.sql, CLOSING].concat();
    let mut last = Progress::default();
    let (opened, first, rows) = future::join3(opened, first, read(client, &sql, seen, reader, &mut last)).await;
    progress.finished = last.finished;
    opened.and(first.into_iter().try_for_each(|outcome| outcome.map(drop))).and(rows)
}

async fn read(
    client: &Client,
    sql: &str,
    seen: &Mutex<Seen>,
    reader: &mut impl Reader,
    progress: &mut Progress,
) -> Result<(), Error> {
    let mut messages = pin!(client.simple_query_raw(sql).await?);
    while let Some(message) = messages.try_next().await? {
        progress.began = true;
        match message {
            SimpleQueryMessage::RowDescription(_) => reader.start_result(seen),
            SimpleQueryMessage::Row(row) if reader.row(&row).is_break() => {
                drop(row);
                let rest = tokio::time::timeout(DRAIN_ALLOWANCE, messages.try_for_each(|_| future::ok(())));
                progress.finished = matches!(rest.await, Ok(Ok(())));
                return Ok(());
            }
            _ => {}
        }
    }
    progress.finished = true;
    Ok(())
}

type Pump = tokio_postgres::Connection<Plain, Encrypted>;

/// The half of the driver that moves bytes. It runs in the caller's task, and only during a call, which saves two
/// hand-offs between tasks for each query.
struct Driver {
    /// `None` once the connection has ended.
    pump: Option<Box<Pump>>,
    failure: Option<Error>,
}

impl Driver {
    async fn run<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            if let Poll::Ready(output) = work.as_mut().poll(context) {
                return Poll::Ready(output);
            }
            if let Some(Poll::Ready(end)) = self.pump.as_mut().map(|pump| Pin::new(pump).poll(context)) {
                (self.pump, self.failure) = (None, end.err());
            }
            work.as_mut().poll(context)
        })
        .await
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.pump.take().and_then(FutureExt::now_or_never);
    }
}
