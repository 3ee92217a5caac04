//! Ledgers in Redis or Valkey, which replicas share. A change is read, worked out here, and written only if no other
//! replica wrote in between.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, RedisResult, Script};
use tokio::sync::Mutex;
use tokio_util::task::TaskTracker;

use super::ledger::{Change, Ledger, Verdict};
use crate::refusal::{Code, Refusal};

/// For one change, waiting included.
const PATIENCE: Duration = Duration::from_secs(3);
/// For one step, so that a connection that has gone silent is replaced within a change's time.
const STEP: Duration = Duration::from_secs(1);

/// Every budget is whole again after an hour, so an older ledger can go.
static SWAP: LazyLock<Script> = LazyLock::new(|| {
    Script::new(
        "if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
         redis.call('SET', KEYS[1], ARGV[2], 'EX', 7200)
         return 1",
    )
});

/// The address of the store. `Debug` hides it, since it may hold a password.
#[derive(Clone)]
pub struct SharedUrl {
    text: String,
    client: Client,
}

impl SharedUrl {
    /// Opens no connection.
    pub fn parse(text: String) -> Option<Self> {
        Some(Self { client: Client::open(text.as_str()).ok()?, text })
    }
}

impl PartialEq for SharedUrl {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Debug for SharedUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("SharedUrl(..)")
    }
}

#[derive(Debug)]
pub struct SharedStore {
    url: SharedUrl,
    connection: Mutex<Option<MultiplexedConnection>>,
    down: AtomicBool,
    returns: TaskTracker,
}

#[derive(Debug)]
pub struct SharedLedger {
    store: Arc<SharedStore>,
    key: String,
    /// This process makes one change at a time, so that only replicas compete.
    turn: Mutex<()>,
    /// Rows to give back with the next change.
    returned: AtomicU32,
}

impl SharedStore {
    pub fn new(url: SharedUrl) -> Arc<Self> {
        Arc::new(Self { url, connection: Mutex::default(), down: AtomicBool::new(false), returns: TaskTracker::new() })
    }

    pub fn ledger(self: &Arc<Self>, name: &str) -> Arc<SharedLedger> {
        let key = format!("sqlward:budget:{name}");
        Arc::new(SharedLedger { store: Arc::clone(self), key, turn: Mutex::new(()), returned: AtomicU32::new(0) })
    }

    pub async fn is_up(&self) -> bool {
        self.reach(self.read("sqlward:probe")).await.is_ok()
    }

    pub async fn settle(&self) {
        self.returns.close();
        self.returns.wait().await;
    }

    /// A ledger's bytes and the store's time, so that the replicas' clocks need not agree.
    async fn read(&self, key: &str) -> RedisResult<(MultiplexedConnection, Vec<u8>, Duration)> {
        let attempt = || async {
            let mut connection = self.connection().await?;
            let answer = redis::pipe().get(key).cmd("TIME").query_async(&mut connection).await;
            if answer.is_err() {
                *self.connection.lock().await = None;
            }
            let (bytes, (seconds, microseconds)): (Option<Vec<u8>>, (u64, u64)) = answer?;
            Ok((
                connection,
                bytes.unwrap_or_default(),
                Duration::from_secs(seconds) + Duration::from_micros(microseconds),
            ))
        };
        match attempt().await {
            // The connection may only have gone stale.
            Err(_) => attempt().await,
            read => read,
        }
    }

    async fn connection(&self) -> RedisResult<MultiplexedConnection> {
        let mut kept = self.connection.lock().await;
        if let Some(connection) = kept.as_ref() {
            return Ok(connection.clone());
        }
        let timeouts = AsyncConnectionConfig::new().set_connection_timeout(Some(STEP)).set_response_timeout(Some(STEP));
        Ok(kept.insert(self.url.client.get_multiplexed_async_connection_with_config(&timeouts).await?).clone())
    }

    /// Logs an outage when it begins and when it ends, not for every call.
    async fn reach<T>(&self, work: impl Future<Output = RedisResult<T>>) -> Result<T, Refusal> {
        let result = match tokio::time::timeout(PATIENCE, work).await {
            Ok(result) => result.map_err(|error| error.to_string()),
            Err(_) => Err("it does not answer".to_owned()),
        };
        match (&result, self.down.swap(result.is_err(), Ordering::Relaxed)) {
            (Err(error), false) => tracing::error!(error, "calls are refused, since limits.shared cannot be used"),
            (Ok(_), true) => tracing::info!("limits.shared is back"),
            _ => {}
        }
        result.map_err(|_| {
            Refusal::new(Code::Unavailable, "the store of the rate limits cannot be reached").hint("Try again shortly.")
        })
    }
}

impl SharedLedger {
    pub async fn apply(&self, change: Change) -> Result<Verdict, Refusal> {
        self.store.reach(self.swap(change)).await
    }

    /// The rows are in every later change of this process, even one that overtakes the task.
    pub fn give_back(self: &Arc<Self>, change: Change) {
        self.returned.fetch_add(change.return_rows, Ordering::SeqCst);
        let ledger = Arc::clone(self);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            self.store
                .returns
                .spawn_on(async move { ledger.apply(Change { return_rows: 0, ..change }).await }, &runtime);
        }
    }

    /// A write that fails is never repeated: it may have been made, and rows must not come back twice.
    async fn swap(&self, change: Change) -> RedisResult<Verdict> {
        let _turn = self.turn.lock().await;
        let return_rows = self.returned.swap(0, Ordering::SeqCst).saturating_add(change.return_rows);
        let change = Change { return_rows, ..change };
        if change == Change::under(change.limits()) {
            return Ok(Verdict::Granted { rows: 0 });
        }
        loop {
            let (mut connection, before, now) = self.store.read(&self.key).await?;
            let mut ledger = Ledger::decode(&before).unwrap_or_default();
            let verdict = ledger.apply(change, now);
            let mut swap = SWAP.key(&self.key);
            if swap.arg(before).arg(&ledger.encode()[..]).invoke_async::<bool>(&mut connection).await? {
                return Ok(verdict);
            }
        }
    }
}
