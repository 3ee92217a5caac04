//! MySQL and MariaDB.

mod account;
mod errors;
mod names;
mod options;
mod plan;
mod privileges;
mod query;
mod reuse;
mod schema;
mod session;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

use futures_util::future::BoxFuture;

use self::account::ReadAccount;
use self::query::Query;
use self::schema::ReadSchema;
use self::session::Connector;
use super::pool::{Failure, Pool, connection_lost};
use super::url::MySqlUrl;
use super::{Account, Call, Engine, Settings};
use crate::analysis::plan::{Outline, Step};
use crate::catalog::Schema;
use crate::guard::ApprovedQuery;
use crate::refusal::Refusal;
use crate::reply::RowWriter;

pub struct MySql {
    pool: Pool<Connector>,
    other_schemas: Vec<String>,
}

impl MySql {
    pub fn new(url: &MySqlUrl, settings: &Settings) -> Self {
        let pool = Pool::new(Connector::new(url, settings), &url.server, settings);
        Self { pool, other_schemas: settings.other_schemas.clone() }
    }

    /// Only for a [scratch database](super::scratch), on a connection that the pool never sees.
    pub(super) async fn write(&self, script: &str, call: &Call) -> Result<(), Refusal> {
        let mut session = self.pool.connect(call.deadline).await?;
        match session.read(&format!("SET SESSION TRANSACTION READ WRITE; {script}"), call).await {
            Ok(_) => Ok(()),
            Err(Failure::Refused(refusal)) => Err(refusal),
            Err(Failure::Stale(cause)) => Err(connection_lost(&cause)),
        }
    }
}

impl Engine for MySql {
    fn schema<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Schema, Refusal>> {
        Box::pin(async move { self.pool.run(call, &mut ReadSchema { other_schemas: &self.other_schemas, call }).await })
    }

    fn run<'a>(
        &'a self,
        query: &'a Arc<ApprovedQuery>,
        mut rows: RowWriter,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<RowWriter, Refusal>> {
        Box::pin(async move {
            self.pool.run(call, &mut Query { query, rows: &mut rows, call, pool: &self.pool }).await?;
            Ok(rows)
        })
    }

    fn plan<'a>(&'a self, outline: &'a Arc<Outline>, call: &'a Call) -> BoxFuture<'a, Result<Option<Step>, Refusal>> {
        Box::pin(async move { self.pool.run(call, &mut plan::ReadPlan { outline, call }).await })
    }

    fn account<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Account, Refusal>> {
        Box::pin(
            async move { self.pool.run(call, &mut ReadAccount { other_schemas: &self.other_schemas, call }).await },
        )
    }
}
