//! Whether calls can be answered, for a load balancer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::sync::Mutex;

use super::Gateway;
use super::database::Database;
use crate::engine::Call;
use crate::grant::Grant;
use crate::guard::{self, Page};
use crate::limits::Limits;
use crate::refusal::{Code, Refusal};
use crate::reply::RowWriter;

/// Anyone may ask, so the databases are asked no more often than this.
const REMEMBERED: Duration = Duration::from_secs(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) type LastProbe = Arc<Mutex<Option<(Instant, bool)>>>;

impl Gateway {
    /// True while the store of the limits and at least one database can be reached.
    pub async fn is_ready(self: &Arc<Self>) -> bool {
        let mut last = Arc::clone(&self.last_probe).lock_owned().await;
        if let Some((_, ready)) = last.filter(|(time, _)| time.elapsed() < REMEMBERED) {
            return ready;
        }
        // A task, since the asker may hang up, and an engine's work must be seen to its end.
        let gateway = Arc::clone(self);
        let probe = async move {
            let ready = gateway.probe().await;
            last.insert((Instant::now(), ready)).1
        };
        self.work.tasks.spawn(probe).await.unwrap_or(false)
    }

    async fn probe(&self) -> bool {
        let call = Call::new(PROBE_TIMEOUT, self.work.stop.child_token());
        let probes = join_all(self.databases.values().map(|database| select_one(database, &call)));
        let (probes, counts) = tokio::join!(probes, self.limiter.is_up());
        // A database that is only busy is reachable.
        counts
            && probes.iter().any(|probe| probe.as_ref().err().is_none_or(|refusal| refusal.code != Code::Unavailable))
    }
}

async fn select_one(database: &Database, call: &Call) -> Result<(), Refusal> {
    let nothing = Grant::new(Arc::clone(&database.schema.current(call).await?.catalog), [], &[]);
    let query = Arc::new(guard::approve("SELECT 1", &nothing, Page { offset: 0, rows: 1 })?);
    database.engine.run(&query, RowWriter::new(query.labels(), (&Limits::default()).into()), call).await.map(drop)
}
