//! The audit log as the gateway sees it.

use std::io;
use std::time::Instant;

use parking_lot::Mutex;
use serde::Serialize;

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
            Ok(Self { writer: Mutex::new(Writer::open(settings.clone(), syncer.clone())?), settings, syncer })
        };
        open().map_err(|error: io::Error| {
            io::Error::new(error.kind(), format!("cannot write the audit log in {}: {error}", settings.path.display()))
        })
    }

    /// Call this before anything reaches the database. The error is `audit_failed`.
    pub fn request(&self, request: &Request<'_>) -> Result<Pending, Refusal> {
        let started = Instant::now();
        let seq = self.append(Event::Request, &StoredRequest::from(request)).map_err(|error| self.refuse(&error))?;
        Ok(Pending { seq, started })
    }

    /// Call this before the reply leaves. The error is `audit_failed`, and replaces the reply.
    pub fn outcome(&self, call: Pending, outcome: &Outcome) -> Result<(), Refusal> {
        let duration_us = call.started.elapsed().as_micros() as u64;
        let stored = StoredOutcome { request: call.seq, outcome, duration_us };
        self.append(Event::Outcome, &stored).map(drop).map_err(|error| self.refuse(&error))
    }

    /// Forces all records to disk. Dropping the log does too; call this where the process exits without that.
    pub fn sync(&self) {
        if let Err(error) = self.syncer.sync_now() {
            tracing::error!(folder = %self.settings.path.display(), %error, "cannot sync the audit log");
        }
    }

    fn append(&self, event: Event, fields: &impl Serialize) -> io::Result<u64> {
        let body = Body::new(fields)?;
        let seq = self.writer.lock().append(event, &body)?;
        match self.settings.sync {
            SyncMode::Second => self.syncer.sync_soon()?,
            SyncMode::Always => self.syncer.sync_now()?,
        }
        Ok(seq)
    }

    /// The cause names the operator's files, so it goes to the operator alone.
    fn refuse(&self, error: &io::Error) -> Refusal {
        tracing::error!(folder = %self.settings.path.display(), %error, "cannot write the audit log");
        Refusal::new(Code::AuditFailed, "the call could not be recorded in the audit log, so it is not answered")
            .hint("Tell the operator: the server's log names the cause.")
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.sync();
    }
}
