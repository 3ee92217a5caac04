//! One principal's way into one database.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::database::Database;
use crate::catalog::Catalog;
use crate::grant::Grant;
use crate::guard::Values;
use crate::limits::out_of_turn;
use crate::policy::Access;
use crate::refusal::Refusal;

pub struct Door {
    pub access: Arc<Access>,
    pub database: Arc<Database>,
    share: Option<Semaphore>,
    resolved: Mutex<Option<Resolved>>,
}

struct Resolved {
    catalog: Arc<Catalog>,
    grant: Result<Arc<Grant>, Refusal>,
    /// What the operator was told, so that a reload does not say it again.
    logged: Vec<String>,
}

impl Door {
    pub fn new(access: Arc<Access>, database: Arc<Database>, spare_connections: usize) -> Self {
        let share = database.settings.max_connections.saturating_sub(spare_connections).max(1);
        let share = (spare_connections > 0).then(|| Semaphore::new(share.min(Semaphore::MAX_PERMITS)));
        Self { access, database, share, resolved: Mutex::default() }
    }

    /// Waits until the principal holds less than its share of the connections.
    pub async fn take_share(&self, deadline: Instant) -> Result<Option<SemaphorePermit<'_>>, Refusal> {
        let Some(share) = &self.share else { return Ok(None) };
        tokio::time::timeout_at(deadline.into(), share.acquire()).await.map(Result::ok).map_err(|_| out_of_turn())
    }

    /// Resolved once for each catalog. The error is `policy_error`.
    pub fn grant(&self, catalog: &Arc<Catalog>, attributes: &Values) -> Result<Arc<Grant>, Refusal> {
        let mut resolved = self.resolved.lock();
        if let Some(resolved) = resolved.as_ref().filter(|resolved| Arc::ptr_eq(&resolved.catalog, catalog)) {
            return resolved.grant.clone();
        }
        let (grant, lines): (_, Vec<_>) = match self.access.resolve(catalog, attributes) {
            Ok(found) => (Ok(Arc::new(found.grant)), found.notices.iter().map(ToString::to_string).collect()),
            Err(closed) => (Err(*closed.refusal), closed.detail.0.iter().map(ToString::to_string).collect()),
        };
        let Access { role, database, .. } = &*self.access;
        for line in lines.iter().filter(|line| resolved.as_ref().is_none_or(|last| !last.logged.contains(line))) {
            match grant {
                Ok(_) => tracing::info!(role, database, "{line}"),
                Err(_) => tracing::error!(role, database, "the database is closed to this role: {line}"),
            }
        }
        *resolved = Some(Resolved { catalog: Arc::clone(catalog), grant: grant.clone(), logged: lines });
        grant
    }
}
