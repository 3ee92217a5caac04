//! SQLite, in this process.
//!
//! Handing a query to another thread costs as much as a key lookup does. So a simple query first gets a
//! [`Attempt::Brief`] on the caller's thread, under limits that keep it from holding that thread up, and starts over on
//! a worker if it meets any of them.

mod authorizer;
mod connection;
mod ddl;
mod errors;
mod file;
mod functions;
mod layout;
mod plan;
mod reuse;
mod schema;
mod sizes;
#[cfg(test)]
mod tests;
mod values;

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rusqlite::InterruptHandle;
use tokio::sync::Semaphore;

use self::connection::{Attempt, BRIEF_TIME, Connection, brief_allowance};
use self::file::Stamp;
use self::layout::{Layout, LayoutCache};
use self::schema::Reading;
use super::idle::Shelf;
use super::{Account, Call, Engine, Settings};
use crate::analysis::plan::{Outline, Step};
use crate::catalog::Schema;
use crate::guard::{ApprovedQuery, ForPlan};
use crate::mask::MaskKey;
use crate::refusal::{Code, Refusal};
use crate::reply::RowWriter;

/// Preparing cannot be interrupted, and takes longer the more SQL there is and the more often subqueries are copied.
const BRIEF_SQL_BYTES: usize = 4096;
const BRIEF_SELECTS: usize = 4;
const SHAPE_SLOTS: usize = 256;
/// Each connection parses the schema for itself. With a huge one fewer run at once, though never fewer than two, so that
/// their copies stay within this and leave most of SQLite's heap to queries.
const PARSED_SCHEMAS_BYTES: usize = 28 << 20;

pub struct Sqlite {
    database: Arc<Database>,
    /// A permit for each of [`PARSED_SCHEMAS_BYTES`].
    turns: Semaphore,
    max_connections: usize,
    /// By a hash of the fingerprint: whether such a query took long last time, so that a brief attempt would be wasted.
    slow_shapes: [AtomicBool; SHAPE_SLOTS],
}

/// Filled only while a connection works for one call, so that an interrupt cannot hit the next.
type Running = Arc<Mutex<Option<InterruptHandle>>>;

/// What the engine shares with its workers.
struct Database {
    path: PathBuf,
    mask_key: Option<MaskKey>,
    idle: Shelf<Connection>,
    layout: LayoutCache,
    reading: Mutex<Option<Arc<Reading>>>,
}

impl Sqlite {
    pub fn new(path: PathBuf, settings: &Settings) -> Self {
        let database = Database {
            path,
            mask_key: settings.mask_key.clone(),
            idle: Shelf::new(),
            layout: LayoutCache::default(),
            reading: Mutex::default(),
        };
        Self {
            database: Arc::new(database),
            turns: Semaphore::new(PARSED_SCHEMAS_BYTES),
            max_connections: settings.max_connections.max(1),
            slow_shapes: std::array::from_fn(|_| AtomicBool::new(false)),
        }
    }

    async fn query(&self, query: &Arc<ApprovedQuery>, mut rows: RowWriter, call: &Call) -> Result<RowWriter, Refusal> {
        let shape = foldhash::fast::FixedState::default().hash_one(query.fingerprint()) as usize;
        let slow = &self.slow_shapes[shape % SHAPE_SLOTS];
        if !slow.load(Ordering::Relaxed) && is_short(query.sql()) && self.answers_briefly(query, &mut rows, call) {
            return Ok(rows);
        }
        rows.clear();
        let query = Arc::clone(query);
        let work = move |connection: &mut Connection, layout: Arc<Layout>, call: &Call| {
            if layout.reaches_doubtful_series(|name| query.may_touch(name)) {
                return Err(errors::doubtful_series());
            }
            let started = Instant::now();
            let count = connection.query(&query, &mut rows, layout, Attempt::Full(call))?;
            Ok((rows, started.elapsed() > brief_allowance(count)))
        };
        let (rows, took_long) = self.on_worker(call, work).await?;
        slow.store(took_long, Ordering::Relaxed);
        Ok(rows)
    }

    /// Whatever goes wrong here is left for the worker to meet again, and to report.
    fn answers_briefly(&self, query: &Arc<ApprovedQuery>, rows: &mut RowWriter, call: &Call) -> bool {
        if call.cancel.is_cancelled() || call.remaining() < BRIEF_TIME {
            return false;
        }
        let Some(layout) = self.database.layout.last() else { return false };
        let Ok(_turn) = self.turns.try_acquire_many(self.permits_of_a_turn(Some(&layout))) else { return false };
        let Some(mut connection) = self.database.idle.take() else { return false };
        let answered = Stamp::of(&self.database.path).is_ok_and(|stamp| connection.suits_brief_attempt(&stamp))
            && connection.query(query, rows, layout, Attempt::Brief).is_ok();
        self.database.idle.keep(connection);
        answered
    }

    fn permits_of_a_turn(&self, layout: Option<&Layout>) -> u32 {
        let parsed = layout.map_or(0, Layout::parsed_bytes).min(PARSED_SCHEMAS_BYTES / 2);
        parsed.max(PARSED_SCHEMAS_BYTES / self.max_connections) as u32
    }

    /// Returns when the call ends even if the worker is inside one long step, after which it stops by itself.
    async fn on_worker<T: Send + 'static>(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Connection, Arc<Layout>, &Call) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let running = Running::default();
        let done = async {
            let permits = self.permits_of_a_turn(self.database.layout.last().as_deref());
            let _turn = self.turns.acquire_many(permits).await;
            let (database, call, running) = (Arc::clone(&self.database), call.clone(), Arc::clone(&running));
            let worker = tokio::task::spawn_blocking(move || database.with_connection(&call, &running, work));
            worker.await.unwrap_or_else(|_| Err(Refusal::new(Code::DatabaseError, "SQLite stopped unexpectedly")))
        };
        let refusal = tokio::select! {
            biased;
            () = call.cancel.cancelled() => Refusal::cancelled(),
            result = done => return result,
            () = tokio::time::sleep_until(call.deadline.into()) => call.timed_out(),
        };
        if let Some(statement) = &*running.lock() {
            statement.interrupt();
        }
        Err(refusal)
    }
}

impl Engine for Sqlite {
    fn schema<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Schema, Refusal>> {
        let database = Arc::clone(&self.database);
        Box::pin(self.on_worker(call, move |connection, layout, call| {
            let last = database.reading.lock().clone();
            let reading = connection.inspect(call, |handle| Reading::current(handle, layout, last))?;
            *database.reading.lock() = Some(Arc::clone(&reading));
            Ok(reading.schema.clone())
        }))
    }

    fn run<'a>(
        &'a self,
        query: &'a Arc<ApprovedQuery>,
        rows: RowWriter,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<RowWriter, Refusal>> {
        Box::pin(self.query(query, rows, call))
    }

    fn plan<'a>(&'a self, outline: &'a Arc<Outline>, call: &'a Call) -> BoxFuture<'a, Result<Option<Step>, Refusal>> {
        let outline = Arc::clone(outline);
        Box::pin(self.on_worker(call, move |connection, layout, call| {
            let lines = connection.explain(
                &outline.query.sql_for_plan(ForPlan::AsSent)?,
                &outline.query,
                Arc::clone(&layout),
                call,
            )?;
            let read = |handle: &_| Ok(plan::read(&lines, &outline, sizes::Sizes::new(handle, &layout)));
            connection.inspect(call, read)?.map(Some)
        }))
    }

    /// SQLite has no accounts, and a read-only handle has no powers. This only shows that the file can be read.
    fn account<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Account, Refusal>> {
        Box::pin(self.on_worker(call, |_, _, _| Ok(Account::default())))
    }
}

impl Database {
    fn with_connection<T>(
        &self,
        call: &Call,
        running: &Running,
        work: impl FnOnce(&mut Connection, Arc<Layout>, &Call) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut connection = self.connection(call)?;
        *running.lock() = Some(connection.interrupt_handle());
        let stamp = connection.stamp();
        let layout = connection.inspect(call, |handle| self.layout.current(handle, stamp));
        let result = layout.and_then(|layout| work(&mut connection, layout, call));
        *running.lock() = None;
        if connection.is_unlocked() && !Stamp::of(&self.path).is_ok_and(|stamp| connection.reads(&stamp)) {
            return Err(Refusal::new(Code::Unavailable, "the database changed while it was read").hint("Try again."));
        }
        // Its cache would keep the allocator from giving back what a query that was too large took.
        let is_spent = result.as_ref().is_err_and(|refusal| matches!(refusal.code, Code::Unavailable | Code::TooLarge));
        if connection.is_reusable() && !is_spent {
            self.idle.keep(connection);
        }
        result
    }

    fn connection(&self, call: &Call) -> Result<Connection, Refusal> {
        let stamp = Stamp::of(&self.path);
        loop {
            match self.idle.take() {
                Some(connection) if stamp.as_ref().is_ok_and(|stamp| connection.reads(stamp)) => return Ok(connection),
                Some(outdated) => drop(outdated),
                None => return Connection::open(&self.path, stamp?, self.mask_key.clone(), call),
            }
        }
    }
}

fn is_short(sql: &str) -> bool {
    sql.len() <= BRIEF_SQL_BYTES && sql.matches("SELECT").count() <= BRIEF_SELECTS
}
