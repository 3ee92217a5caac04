//! The road from SQL to a reply, for a scratch database: guard, engine and caps, with no budget and no audit.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

use crate::catalog::Schema;
use crate::engine::{self, Call, Engine, Settings};
use crate::grant::Grant;
use crate::guard::{self, Page};
use crate::refusal::Refusal;
use crate::reply::{Caps, Envelope, RowWriter};

const CAPS: Caps = Caps { rows: 5000, bytes: 16 << 20, value_bytes: 1 << 20 };
const TIMEOUT: Duration = Duration::from_secs(5);

/// Its calls block, so that a shrinker or a fuzzer can make them.
pub struct Reader {
    engine: Arc<dyn Engine>,
    runtime: Runtime,
}

impl Reader {
    pub fn open(settings: Settings) -> io::Result<Self> {
        Ok(Self { engine: engine::open(settings), runtime: Builder::new_current_thread().enable_all().build()? })
    }

    pub fn schema(&self) -> Result<Schema, Refusal> {
        self.runtime.block_on(self.engine.schema(&Call::new(TIMEOUT, CancellationToken::new())))
    }

    /// What `run_query` would answer, a refusal too. `None` where a limit cut it short, so that it proves nothing.
    pub fn reply(&self, sql: &str, grant: &Grant) -> Option<Value> {
        let reply = self.answer(sql, grant).unwrap_or_else(|refusal| json!({"error": refusal}));
        (reply["truncated"] != true && reply["error"]["code"] != "timeout").then_some(reply)
    }

    pub fn answer(&self, sql: &str, grant: &Grant) -> Result<Value, Refusal> {
        let query = Arc::new(guard::approve(sql, grant, Page { offset: 0, rows: CAPS.rows })?);
        let (rows, call) = (RowWriter::new(query.labels(), CAPS), Call::new(TIMEOUT, CancellationToken::new()));
        let reply = self.runtime.block_on(self.engine.run(&query, rows, &call))?.finish(&Envelope::default())?;
        Ok(serde_json::from_str(&reply.text).expect("a reply is JSON"))
    }
}
