//! One principal's way into one database.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::database::Database;
use super::edition::Grantee;
use crate::guard::Values;
use crate::limits::out_of_turn;
use crate::policy::Access;
use crate::refusal::Refusal;

pub struct Door {
    pub access: Arc<Access>,
    pub database: Arc<Database>,
    pub grantee: Arc<Grantee>,
    share: Option<Semaphore>,
}

impl Door {
    pub fn new(access: Arc<Access>, attributes: Values, database: Arc<Database>, spare_connections: usize) -> Self {
        let share = database.settings.max_connections.saturating_sub(spare_connections).max(1);
        let share = (spare_connections > 0).then(|| Semaphore::new(share.min(Semaphore::MAX_PERMITS)));
        Self { grantee: Grantee::new(Arc::clone(&access), attributes), access, database, share }
    }

    /// Waits until the principal holds less than its share of the connections.
    pub async fn take_share(&self, deadline: Instant) -> Result<Option<SemaphorePermit<'_>>, Refusal> {
        let Some(share) = &self.share else { return Ok(None) };
        tokio::time::timeout_at(deadline.into(), share.acquire()).await.map(Result::ok).map_err(|_| out_of_turn())
    }
}
