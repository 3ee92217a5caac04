//! The one road that every call takes: rate limit, audit request, guard, engine, reply, audit outcome.
//!
//! A [`Gateway`] holds what callers share under one policy. [`Principal::call`] puts the steps in order, and hands
//! each tool a [`Visit`], which is its only way to a database.

pub mod arguments;
mod database;
mod door;
mod edition;
mod offload;
mod principal;
mod readiness;
mod schema_cache;
pub mod tools;
mod visit;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use database::Database;
pub use principal::{Principal, ToolCall};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
pub use visit::{Approved, Turn, Visit};

use crate::audit;
use crate::limits::Limiter;
use crate::policy::{Policy, Settings};

/// How long cancelled calls get to stop their work in the database and record their outcome.
const STOPPING_TIME: Duration = Duration::from_secs(5);

pub struct Gateway {
    policy: Policy,
    settings: Settings,
    databases: BTreeMap<String, Arc<Database>>,
    log: Arc<audit::Log>,
    limiter: Arc<Limiter>,
    work: Work,
    last_probe: readiness::LastProbe,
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
        Self::new(policy, settings, None)
    }

    /// A gateway under a new policy, which shares with this one all whose settings are the same. Calls in progress end
    /// under the old policy, and closing either closes both.
    pub fn reopen(&self, policy: Policy, settings: Settings) -> io::Result<Arc<Self>> {
        Self::new(policy, settings, Some(self))
    }

    fn new(policy: Policy, settings: Settings, previous: Option<&Self>) -> io::Result<Arc<Self>> {
        let work = previous.map_or_default(|previous| previous.work.clone());
        let same_log = previous.filter(|previous| previous.settings.audit == settings.audit);
        let log = match same_log {
            Some(previous) => Arc::clone(&previous.log),
            None => Arc::new(audit::Log::open(&settings.audit)?),
        };
        let limiter = match same_log.filter(|previous| previous.settings.shared_limits == settings.shared_limits) {
            Some(previous) => Arc::clone(&previous.limiter),
            None => Arc::new(match &settings.shared_limits {
                Some(url) => Limiter::shared(url.clone()),
                None => Limiter::in_folder(&settings.audit.path),
            }),
        };
        let databases = settings.engines.iter().map(|(name, settings)| {
            let kept =
                previous.and_then(|previous| previous.databases.get(name)).filter(|kept| kept.settings == *settings);
            (
                name.clone(),
                kept.cloned().unwrap_or_else(|| Database::open(name.clone(), settings.clone(), work.clone())),
            )
        });
        let databases = databases.collect();
        Ok(Arc::new(Self { policy, settings, databases, log, limiter, work, last_probe: Default::default() }))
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
        self.limiter.settle().await;
        self.log.sync();
    }
}
