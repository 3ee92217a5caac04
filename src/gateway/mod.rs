//! The one road that every call takes: rate limit, audit request, guard, engine, reply, audit outcome.
//!
//! A [`Gateway`] holds what callers share under one policy. [`Principal::call`] puts the steps in order, and hands
//! each tool a [`Visit`], which is its only way to a database.

pub mod arguments;
mod database;
mod door;
mod principal;
mod schema_cache;
pub mod tools;
mod visit;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use database::Database;
pub use principal::{Identity, Principal, ToolCall};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use visit::Visit;

use crate::audit;
use crate::limits::Limiter;
use crate::policy::{Policy, Settings};

/// How long cancelled calls get to stop their work in the database and record their outcome.
const STOPPING_TIME: Duration = Duration::from_secs(5);

pub struct Gateway {
    policy: Policy,
    databases: BTreeMap<String, Arc<Database>>,
    log: Arc<audit::Log>,
    limiter: Arc<Limiter>,
    work: Work,
}

/// Everything in progress that may be using a database.
#[derive(Clone, Default)]
struct Work {
    tasks: TaskTracker,
    stop: CancellationToken,
}

impl Gateway {
    /// Serves the databases that `settings` has. It opens the audit log, and no connection yet.
    pub fn open(policy: Policy, settings: Settings) -> io::Result<Arc<Self>> {
        let work = Work::default();
        let log = Arc::new(audit::Log::open(&settings.audit)?);
        let limiter = Arc::new(Limiter::in_folder(&settings.audit.path));
        let open = |(name, settings): (String, _)| (name.clone(), Database::open(name, settings, work.clone()));
        let databases = settings.engines.into_iter().map(open).collect();
        Ok(Arc::new(Self { policy, databases, log, limiter, work }))
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Cancels all calls, and waits until they have left the databases and are on record.
    pub async fn close(&self) {
        self.work.stop.cancel();
        self.work.tasks.close();
        if tokio::time::timeout(STOPPING_TIME, self.work.tasks.wait()).await.is_err() {
            tracing::warn!(calls = self.work.tasks.len(), "some calls did not stop in time");
        }
        self.log.sync();
    }
}
