//! One read-only connection, and the limits under which it runs a query.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::{ErrorCode, InterruptHandle, OpenFlags, Statement, StatementStatus};

use super::authorizer::Permit;
use super::file::{self, Stamp};
use super::functions::bounded;
use super::layout::Layout;
use super::plan::Line;
use super::reuse;
use super::values::{Classes, type_names};
use super::{errors, functions};
use crate::engine::repeats::Repeats;
use crate::engine::{Call, LOCK_WAIT};
use crate::guard::{ApprovedQuery, Template};
use crate::mask::MaskKey;
use crate::refusal::Refusal;
use crate::reply::RowWriter;

pub const BRIEF_TIME: Duration = Duration::from_millis(1);
const BRIEF_MICROSECONDS_PER_ROW: u64 = 2;
const BRIEF_ROWS: u64 = 10_000;
const BRIEF_VALUE_BYTES: i32 = 64 << 10;

/// For all connections of the process together. Sorts and temporary tables spill to disk long before it. The
/// allocator keeps some freed memory for each thread, so the process can be twice as large.
const HEAP_BYTES: i64 = 64 << 20;
pub const VALUE_BYTES: i32 = 16 << 20;
/// The most that SQLite allows.
const COMPOUND_TERMS: i32 = 500;
const STEPS_BETWEEN_CHECKS: i32 = 256;
const LOCK_POLL: Duration = Duration::from_millis(2);

/// A query that delivers rows is near its end, so it may go on for longer than one that does not.
pub fn brief_allowance(rows: u64) -> Duration {
    BRIEF_TIME + Duration::from_micros(rows.min(BRIEF_ROWS) * BRIEF_MICROSECONDS_PER_ROW)
}

#[derive(Clone, Copy)]
pub enum Attempt<'a> {
    /// Fails rather than wait for a lock, run for long, or take a step whose length has no tight bound.
    Brief,
    Full(&'a Call),
}

pub struct Connection {
    handle: rusqlite::Connection,
    watch: Arc<Watch>,
    path: PathBuf,
    stamp: Stamp,
    /// It reads a WAL database without locks, which is sound only while nobody has that open.
    unlocked: bool,
    /// It has the stand-ins of [`bounded`].
    bounded: bool,
    repeats: Repeats,
}

/// What SQLite's callbacks go by.
struct Watch {
    time: Mutex<Time>,
    rows: AtomicU64,
    /// `None` while our own statements run.
    permit: Mutex<Option<Permit>>,
    met_quadratic_function: AtomicBool,
}

enum Time {
    Brief { started: Instant },
    Full { call: Call, waiting_since: Option<Instant> },
}

impl Connection {
    pub fn open(path: &Path, stamp: Stamp, mask_key: Option<MaskKey>, call: &Call) -> Result<Self, Refusal> {
        // SQLite would read a relative path that starts with `file:` as a URI.
        let path = std::path::absolute(path).map_err(|error| file::cannot_open(path, &error))?;
        let open = |name: &Path, unlocked| {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX | OpenFlags::SQLITE_OPEN_URI;
            let handle = rusqlite::Connection::open_with_flags(name, flags)?;
            let watch = Watch {
                time: Time::of(Attempt::Full(call)).into(),
                rows: 0.into(),
                permit: None.into(),
                met_quadratic_function: false.into(),
            };
            let (watch, path) = (Arc::new(watch), path.clone());
            let mut connection = Self { handle, watch, path, stamp, unlocked, bounded: false, repeats: Repeats::new() };
            connection.configure(mask_key.clone()).map(|()| connection)
        };
        open(&path, false)
            .or_else(|error| match (error.sqlite_error_code(), file::unlocked_uri(&path)) {
                // A WAL database that nobody has open, in a folder where its companion files cannot be created.
                (Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly), Some(uri)) if !file::has_journal(&path) => {
                    open(Path::new(&uri), true)
                }
                _ => Err(error),
            })
            .map_err(|error| errors::refusal(&error, &path, call))
    }

    fn configure(&mut self, mask_key: Option<MaskKey>) -> rusqlite::Result<()> {
        let watch = Arc::clone(&self.watch);
        self.handle.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || watch.is_over()))?;
        let watch = Arc::clone(&self.watch);
        self.handle.busy_handler(Some(move |_| watch.waits_for_lock()))?;
        let watch = Arc::clone(&self.watch);
        self.handle.authorizer(Some(move |request: AuthContext<'_>| watch.authorize(&request)))?;
        self.handle.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
        self.handle.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // Also stops VACUUM INTO, which a read-only connection may otherwise run.
        self.handle.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        functions::register(&self.handle, mask_key)?;
        self.handle.pragma_update(None, "query_only", true)?;
        self.handle.pragma(None, "hard_heap_limit", HEAP_BYTES, |_| Ok(()))?;
        // The first statement that reads the file.
        self.handle.pragma_query(None, "schema_version", |_| Ok(()))
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// Reaches into steps that the progress handler does not, such as counting a table.
    pub fn interrupt_handle(&self) -> InterruptHandle {
        self.handle.get_interrupt_handle()
    }

    pub fn is_reusable(&self) -> bool {
        !self.bounded
    }

    pub fn is_unlocked(&self) -> bool {
        self.unlocked
    }

    /// Whether it still shows the file that now has this stamp.
    pub fn reads(&self, stamp: &Stamp) -> bool {
        self.stamp == *stamp && !(self.unlocked && file::has_journal(&self.path))
    }

    pub fn suits_brief_attempt(&self, stamp: &Stamp) -> bool {
        !self.unlocked && self.reads(stamp)
    }

    /// Runs our own statements, which need no permit.
    pub fn inspect<T>(
        &mut self,
        call: &Call,
        read: impl FnOnce(&rusqlite::Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Refusal> {
        self.begin(Attempt::Full(call), None)
            .and_then(|()| read(&self.handle))
            .map_err(|error| errors::refusal(&error, &self.path, call))
    }

    /// Returns the number of rows written.
    pub fn query(
        &mut self,
        query: &Arc<ApprovedQuery>,
        rows: &mut RowWriter,
        layout: Arc<Layout>,
        attempt: Attempt<'_>,
    ) -> Result<u64, Refusal> {
        let typed = layout.is_utf8();
        let permit = Permit::new(Arc::clone(query), layout, attempt);
        let result = self.begin(attempt, Some(permit)).and_then(|()| match attempt {
            Attempt::Brief => self.run_briefly(query, rows, typed),
            Attempt::Full(_) => self.run_fully(query.sql(), rows, typed),
        });
        *self.watch.permit.lock() = None;
        result.map_err(|error| match attempt {
            Attempt::Brief => Refusal::cancelled(),
            Attempt::Full(call) => errors::of_query(&error, query, &self.path, call),
        })
    }

    /// The plan of `sql`, which stands for `query` and has its permit.
    pub fn explain(
        &mut self,
        sql: &str,
        query: &Arc<ApprovedQuery>,
        layout: Arc<Layout>,
        call: &Call,
    ) -> Result<Vec<Line>, Refusal> {
        let attempt = Attempt::Full(call);
        let lines = self.begin(attempt, Some(Permit::new(Arc::clone(query), layout, attempt))).and_then(|()| {
            self.handle.prepare(&format!("EXPLAIN QUERY PLAN {sql}"))?.query_map([], Line::of)?.collect()
        });
        *self.watch.permit.lock() = None;
        lines.map_err(|error| errors::of_query(&error, query, &self.path, call))
    }

    fn run_briefly(&mut self, query: &ApprovedQuery, rows: &mut RowWriter, typed: bool) -> rusqlite::Result<u64> {
        if let Some(Template { sql, keys }) = reuse::template(query)
            && self.repeats.is_repeat(&sql)
        {
            let mut statement = self.handle.prepare_cached(&sql)?;
            let count = reuse::bind(&mut statement, &keys).and_then(|()| self.stream(&mut statement, rows, typed));
            if statement.get_status(StatementStatus::RePrepare) == 0 {
                return count;
            }
            statement.discard();
            // Its plan depends on its keys, through statistics or a partial index.
            self.repeats.give_up(&sql);
            rows.clear();
        }
        self.stream(&mut self.handle.prepare(query.sql())?, rows, typed)
    }

    fn run_fully(&mut self, sql: &str, rows: &mut RowWriter, typed: bool) -> rusqlite::Result<u64> {
        let result = self.stream(&mut self.handle.prepare(sql)?, rows, typed);
        let needs_stand_ins = result.as_ref().is_err_and(|error| error.sqlite_error_code() == Some(ErrorCode::TooBig))
            && self.watch.met_quadratic_function.load(Ordering::Relaxed);
        if !needs_stand_ins {
            return result;
        }
        self.bounded = true;
        bounded::register(&self.handle)?;
        self.handle.set_limit(Limit::SQLITE_LIMIT_LENGTH, VALUE_BYTES)?;
        rows.clear();
        self.stream(&mut self.handle.prepare(sql)?, rows, typed)
    }

    fn begin(&self, attempt: Attempt<'_>, permit: Option<Permit>) -> rusqlite::Result<()> {
        // SQLite counts the rows of each arm of a UNION ALL in one step, however many there are.
        let (value_bytes, compound_terms) = match attempt {
            Attempt::Brief => (BRIEF_VALUE_BYTES, 1),
            Attempt::Full(_) => (VALUE_BYTES, COMPOUND_TERMS),
        };
        self.handle.set_limit(Limit::SQLITE_LIMIT_LENGTH, value_bytes)?;
        self.handle.set_limit(Limit::SQLITE_LIMIT_COMPOUND_SELECT, compound_terms)?;
        *self.watch.time.lock() = Time::of(attempt);
        self.watch.rows.store(0, Ordering::Relaxed);
        self.watch.met_quadratic_function.store(false, Ordering::Relaxed);
        *self.watch.permit.lock() = permit;
        Ok(())
    }

    /// `typed` says whether the schema's declared types can be read.
    fn stream(&self, statement: &mut Statement<'_>, writer: &mut RowWriter, typed: bool) -> rusqlite::Result<u64> {
        if !statement.readonly() {
            return Err(errors::failure(rusqlite::ffi::SQLITE_AUTH, "not authorized"));
        }
        if self.watch.met_quadratic_function.load(Ordering::Relaxed) && !self.bounded {
            self.handle.set_limit(Limit::SQLITE_LIMIT_LENGTH, bounded::HARMLESS_BYTES)?;
        }
        let mut classes = vec![Classes::default(); statement.column_count()];
        let mut rows = statement.raw_query();
        let mut count = 0;
        while let Some(row) = rows.next()? {
            let cells = classes.iter_mut().enumerate().map(|(column, seen)| seen.note(row.get_ref(column)));
            if writer.push(cells).is_break() {
                break;
            }
            count += 1;
            self.watch.rows.store(count, Ordering::Relaxed);
        }
        drop(rows);
        // The driver panics on a declared type that is not UTF-8, which a schema that has just changed may hold.
        let declared = typed && statement.get_status(StatementStatus::RePrepare) == 0;
        writer.set_types(type_names(declared.then_some(statement), &classes));
        Ok(count)
    }
}

impl Time {
    fn of(attempt: Attempt<'_>) -> Self {
        match attempt {
            Attempt::Brief => Self::Brief { started: Instant::now() },
            Attempt::Full(call) => Self::Full { call: call.clone(), waiting_since: None },
        }
    }
}

impl Watch {
    fn authorize(&self, request: &AuthContext<'_>) -> Authorization {
        if matches!(request.action, AuthAction::Function { function_name } if bounded::is_quadratic(function_name)) {
            self.met_quadratic_function.store(true, Ordering::Relaxed);
        }
        self.permit.lock().as_ref().map_or(Authorization::Allow, |permit| permit.judge(request))
    }

    fn is_over(&self) -> bool {
        match &*self.time.lock() {
            Time::Brief { started } => started.elapsed() > brief_allowance(self.rows.load(Ordering::Relaxed)),
            Time::Full { call, .. } => call.cancel.is_cancelled() || Instant::now() >= call.deadline,
        }
    }

    fn waits_for_lock(&self) -> bool {
        let waited = match &mut *self.time.lock() {
            Time::Brief { .. } => return false,
            Time::Full { waiting_since, .. } => waiting_since.get_or_insert_with(Instant::now).elapsed(),
        };
        let waits = waited < LOCK_WAIT && !self.is_over();
        if waits {
            std::thread::sleep(LOCK_POLL);
        }
        waits
    }
}
