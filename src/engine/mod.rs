//! The three engines behind one trait: pooled, lazily connected, and read-only by themselves.

pub mod dial;
mod idle;
mod mysql;
pub mod pool;
mod postgres;
mod repeats;
pub mod scratch;
mod sqlite;
#[cfg(test)]
mod testing;
pub mod tls;
pub mod url;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

pub use self::url::{DatabaseUrl, UrlError};
use crate::analysis::plan::{Outline, Step};
use crate::catalog::Schema;
use crate::guard::ApprovedQuery;
use crate::mask::MaskKey;
use crate::refusal::{Code, Reason, Refusal};
use crate::reply::RowWriter;

/// A call's futures must be polled to their end: it is they that stop the work in the database once the deadline
/// passes or the call is cancelled.
pub trait Engine: Send + Sync {
    /// Reads the schema in a fixed number of queries.
    fn schema<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Schema, Refusal>>;

    /// Streams the query's rows into `rows`, and hands it back.
    fn run<'a>(
        &'a self,
        query: &'a Arc<ApprovedQuery>,
        rows: RowWriter,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<RowWriter, Refusal>>;

    /// How the engine would run the query, which it does not run. `None` where it will not tell this account.
    fn plan<'a>(&'a self, outline: &'a Arc<Outline>, call: &'a Call) -> BoxFuture<'a, Result<Option<Step>, Refusal>>;

    fn account<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Account, Refusal>>;
}

/// Opens no connection yet.
pub fn open(settings: Settings) -> Arc<dyn Engine> {
    match &settings.url {
        DatabaseUrl::Sqlite(path) => Arc::new(sqlite::Sqlite::new(path.clone(), &settings)),
        DatabaseUrl::Postgres(url) => Arc::new(postgres::Postgres::new(url, &settings)),
        DatabaseUrl::MySql(url) => Arc::new(mysql::MySql::new(url, &settings)),
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub url: DatabaseUrl,
    /// Wins over the URL's.
    pub password: Option<Password>,
    pub max_connections: usize,
    pub mask_key: Option<MaskKey>,
    /// MySQL: patterns for the databases, beyond the URL's, that the policy names. Others are not read.
    pub other_schemas: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum Password {
    Given(String),
    /// Read anew for each connection.
    File(PathBuf),
}

impl std::fmt::Debug for Password {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Password(..)")
    }
}

/// How long a query waits for a lock, such as a migration's.
pub const LOCK_WAIT: Duration = Duration::from_secs(1);

pub fn lock_not_granted() -> Refusal {
    Refusal::new(Code::Timeout, format!("another session holds a lock on a table, and kept it for over {LOCK_WAIT:?}"))
        .hint("A migration may be running. Try again later.")
}

/// Marks the error of an engine that lacks a name which the guard knew, so that the catalog is read again.
fn schema_changed() -> Reason {
    Reason::Missing("a table or column of the query".into())
}

/// The time that one call may take.
#[derive(Debug, Clone)]
pub struct Call {
    /// The whole allowance, for messages.
    pub timeout: Duration,
    pub deadline: Instant,
    pub cancel: CancellationToken,
}

impl Call {
    pub fn new(timeout: Duration, cancel: CancellationToken) -> Self {
        Self { timeout, deadline: Instant::now() + timeout, cancel }
    }

    pub fn remaining(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn timed_out(&self) -> Refusal {
        Refusal::new(Code::Timeout, format!("the query was stopped at its time limit of {:?}", self.timeout))
            .hint("Filter on indexed columns or join fewer rows; explain_query shows the plan.")
    }
}

/// How the database is reached, and what its account could do beyond reading.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Account {
    pub user: Option<String>,
    /// `None` where there is no network between: SQLite and sockets.
    pub encrypted: Option<bool>,
    /// Powers that a read-only connection does not stop, in words: "is a superuser", "can read the server's files".
    pub powers: Vec<String>,
    pub writable_tables: u64,
    /// PostgreSQL: the first few of those that it may read, in words.
    pub tables_with_row_security: Option<String>,
}
