//! PostgreSQL, on tokio-postgres. Each call is one read-only transaction, sent at once and rolled back. Nothing is set
//! or prepared for longer than that, so a pooler in transaction mode may stand between.

mod account;
mod connect;
mod connection;
mod errors;
mod passfile;
mod plan;
mod query;
mod schema;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;

use futures_util::future::BoxFuture;

use self::connect::Connector;
use super::pool::Pool;
use super::url::PostgresUrl;
use super::{Account, Call, Engine, Settings};
use crate::analysis::plan::{Outline, Step};
use crate::catalog::Schema;
use crate::guard::ApprovedQuery;
use crate::mask::MaskKey;
use crate::refusal::Refusal;
use crate::reply::RowWriter;

pub(super) struct Postgres {
    pool: Pool<Connector>,
    mask_pads: Option<[String; 2]>,
}

impl Postgres {
    pub(super) fn new(url: &PostgresUrl, settings: &Settings) -> Self {
        let connector = Connector::new(url);
        let server = connector.servers_to_try();
        Self { pool: Pool::new(connector, &server, settings), mask_pads: settings.mask_key.as_ref().map(MaskKey::pads) }
    }

    /// Only for a [scratch database](super::scratch), on a connection that the pool never sees.
    pub(super) async fn write(&self, script: &str, call: &Call) -> Result<(), Refusal> {
        self.pool.connect(call.deadline).await?.write(script).await.map_err(super::scratch::failure)
    }
}

impl Engine for Postgres {
    fn schema<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Schema, Refusal>> {
        Box::pin(async move { self.pool.run(call, &mut schema::ReadSchema { call }).await })
    }

    fn run<'a>(
        &'a self,
        query: &'a Arc<ApprovedQuery>,
        mut rows: RowWriter,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<RowWriter, Refusal>> {
        Box::pin(async move {
            let mask_pads = self.mask_pads.as_ref().filter(|_| query.uses_mask_key());
            self.pool.run(call, &mut query::RunQuery { query, mask_pads, rows: &mut rows, call }).await?;
            Ok(rows)
        })
    }

    fn plan<'a>(&'a self, outline: &'a Arc<Outline>, call: &'a Call) -> BoxFuture<'a, Result<Option<Step>, Refusal>> {
        let mask_pads = self.mask_pads.as_ref().filter(|_| outline.query.uses_mask_key());
        Box::pin(async move { self.pool.run(call, &mut plan::ReadPlan { outline, mask_pads, call }).await.map(Some) })
    }

    fn account<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Account, Refusal>> {
        Box::pin(async move { self.pool.run(call, &mut account::ReadAccount { call }).await })
    }
}
