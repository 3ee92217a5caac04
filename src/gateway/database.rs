//! One database, as all principals share it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Work;
use super::schema_cache::SchemaCache;
use crate::dialect::Dialect;
use crate::engine::{self, Call, Engine};

/// Lets the first call go ahead of the look at the account.
const ACCOUNT_CHECK_DELAY: Duration = Duration::from_millis(200);

pub struct Database {
    pub name: String,
    /// Without its password.
    pub url: String,
    pub settings: engine::Settings,
    pub engine: Arc<dyn Engine>,
    pub schema: Arc<SchemaCache>,
    announced: AtomicBool,
}

impl Database {
    pub fn open(name: String, settings: engine::Settings, work: Work) -> Arc<Self> {
        let engine = engine::open(settings.clone());
        let schema = SchemaCache::new(Arc::clone(&engine), work);
        Arc::new(Self {
            name,
            url: settings.url.to_string(),
            settings,
            engine,
            schema,
            announced: AtomicBool::new(false),
        })
    }

    /// The server's own once it has been reached, and the URL's until then.
    pub fn dialect(&self) -> Dialect {
        self.schema.last().map_or_else(|| self.settings.url.dialect(), |edition| edition.catalog.dialect)
    }

    /// True for the first caller only, who then tells the operator how the database is.
    pub fn claim_announcement(&self) -> bool {
        !self.announced.swap(true, Ordering::Relaxed)
    }

    pub async fn warn_if_privileged(&self, call: &Call) {
        if call.cancel.run_until_cancelled(tokio::time::sleep(ACCOUNT_CHECK_DELAY)).await.is_none() {
            return;
        }
        match self.engine.account(&Call::new(call.timeout, call.cancel.clone())).await {
            Ok(account) if !account.powers.is_empty() => tracing::warn!(
                database = self.name,
                "the account is privileged: it {}. `sqlward policy grants` prints the SQL for one that can only read",
                account.powers.join(", ")
            ),
            Ok(_) => {}
            Err(refusal) => tracing::debug!(database = self.name, %refusal, "cannot look at the account"),
        }
    }
}
