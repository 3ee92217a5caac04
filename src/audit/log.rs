//! The audit log as the gateway sees it.

use std::future::poll_fn;
use std::io;
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Instant;

use parking_lot::Mutex;

use super::chain::Event;
use super::record::{Outcome, Request, StoredOutcome, StoredRequest};
use super::syncer::Syncer;
use super::writer::{Body, Writer};
use super::{Settings, SyncMode};
use crate::refusal::{Code, Refusal};

/// Its methods block, but for microseconds only (unless `sync` is `always`): call them straight from async code.
pub struct Log {
    settings: Settings,
    writer: Mutex<Writer>,
    syncer: Syncer,
    waiting: Mutex<Batch>,
}

/// Records that go to the file together, with one lock, one write and at most one sync.
#[derive(Default)]
struct Batch {
    records: Vec<(Event, Body)>,
    /// The `seq` of the first, once they are written.
    written: Arc<OnceLock<Option<u64>>>,
}

/// A call whose request is on record.
#[derive(Debug)]
#[must_use = "every request needs its outcome"]
pub struct Pending {
    seq: u64,
    started: Instant,
}

impl Log {
    /// Creates the folder if need be, and checks that the chain in it can be continued.
    pub fn open(settings: &Settings) -> io::Result<Self> {
        let open = || {
            let settings = Settings { path: std::path::absolute(&settings.path)?, ..settings.clone() };
            let syncer = Syncer::new(settings.path.clone());
            let writer = Mutex::new(Writer::open(settings.clone(), syncer.clone())?);
            Ok(Self { writer, settings, syncer, waiting: Mutex::default() })
        };
        open().map_err(|error: io::Error| {
            io::Error::new(error.kind(), format!("cannot write the audit log in {}: {error}", settings.path.display()))
        })
    }

    /// Call this before anything reaches the database. The error is `audit_failed`.
    pub async fn request(&self, request: &Request<'_>) -> Result<Pending, Refusal> {
        let started = Instant::now();
        let seq = self.append(Event::Request, Body::new(&StoredRequest::from(request))).await?;
        Ok(Pending { seq, started })
    }

    /// Call this before the reply leaves. The error is `audit_failed`, and replaces the reply.
    pub async fn outcome(&self, call: Pending, outcome: &Outcome) -> Result<(), Refusal> {
        let duration_us = call.started.elapsed().as_micros() as u64;
        let stored = StoredOutcome { request: call.seq, outcome, duration_us };
        self.append(Event::Outcome, Body::new(&stored)).await.map(drop)
    }

    /// Forces all records to disk. Dropping the log does too; call this where the process exits without that.
    pub fn sync(&self) {
        if let Err(error) = self.syncer.sync_now() {
            tracing::error!(folder = %self.settings.path.display(), %error, "cannot sync the audit log");
        }
    }

    /// Lets the calls that are ready to run add their records first. Whichever of them goes on first writes all.
    async fn append(&self, event: Event, body: io::Result<Body>) -> Result<u64, Refusal> {
        let body = body.map_err(|error| self.report(&error)).map_err(|()| not_recorded())?;
        let (place, written) = {
            let mut waiting = self.waiting.lock();
            waiting.records.push((event, body));
            (waiting.records.len() as u64 - 1, Arc::clone(&waiting.written))
        };
        let_others_run().await;
        let first = written.get_or_init(|| self.write_waiting().map_err(|error| self.report(&error)).ok());
        first.map(|first| first + place).ok_or_else(not_recorded)
    }

    fn write_waiting(&self) -> io::Result<u64> {
        let first = {
            let mut writer = self.writer.lock();
            let batch = std::mem::take(&mut *self.waiting.lock());
            writer.append(&batch.records)?
        };
        match self.settings.sync {
            SyncMode::Second => self.syncer.sync_soon()?,
            SyncMode::Always => self.syncer.sync_now()?,
        }
        Ok(first)
    }

    /// The cause names the operator's files, so it goes to the operator alone.
    fn report(&self, error: &io::Error) {
        tracing::error!(folder = %self.settings.path.display(), %error, "cannot write the audit log");
    }
}

fn not_recorded() -> Refusal {
    Refusal::new(Code::AuditFailed, "the call could not be recorded in the audit log, so it is not answered")
        .hint("Tell the operator: the server's log names the cause.")
}

/// Unlike tokio's `yield_now`, this makes no system call to look for input.
async fn let_others_run() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

impl Drop for Log {
    fn drop(&mut self) {
        self.sync();
    }
}
