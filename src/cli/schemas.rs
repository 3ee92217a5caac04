//! Where a command that runs no query gets its schemas: the databases, or a snapshot.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use tokio_util::sync::CancellationToken;

use super::output::write_refusal;
use super::{Verdict, runtime};
use crate::catalog::Catalog;
use crate::engine::{self, Call};
use crate::guard::Values;
use crate::policy::authoring::Catalogs;
use crate::policy::authoring::snapshot::Snapshot;
use crate::policy::{Access, Policy, PolicyError, Role};
use crate::printable::printable;
use crate::refusal::Refusal;

#[derive(Debug, Args)]
pub struct Schemas {
    /// Work from a file that `policy snapshot` printed, with no database
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
}

/// In both, the inner error is a database's.
impl Schemas {
    pub fn is_live(&self) -> bool {
        self.schema.is_none()
    }

    pub fn of(&self, policy: &Policy, access: &Access) -> anyhow::Result<Result<Arc<Catalog>, Refusal>> {
        match &self.schema {
            Some(file) => Ok(Ok(Snapshot::load(file)?.catalog(policy, &access.database)?)),
            None => read_catalog(policy, access),
        }
    }

    /// Of every database that a role uses, or of the one that is named.
    pub fn all(&self, policy: &Policy, only: Option<&str>) -> anyhow::Result<Result<Catalogs, Refusal>> {
        let mut catalogs = Catalogs::new();
        for access in policy.one_access_to_each(only)? {
            match self.of(policy, access)? {
                Ok(catalog) => catalogs.insert(access.database.clone(), catalog),
                Err(refusal) => {
                    let message = format!("database {}: {}", access.database, refusal.message);
                    return Ok(Err(Refusal { message, ..refusal }));
                }
            };
        }
        Ok(Ok(catalogs))
    }
}

/// The live schema, for a command that runs no query. The inner error is the database's.
pub fn read_catalog(policy: &Policy, access: &Access) -> anyhow::Result<Result<Arc<Catalog>, Refusal>> {
    read_catalog_within(policy, access, access.timeout)
}

fn read_catalog_within(
    policy: &Policy,
    access: &Access,
    timeout: Duration,
) -> anyhow::Result<Result<Arc<Catalog>, Refusal>> {
    let settings = policy.schema_settings(&access.database)?;
    let schema = runtime::block_on(async {
        engine::open(settings).schema(&Call::new(timeout, CancellationToken::new())).await
    })?;
    Ok(schema.map(|schema| Arc::new(Catalog::new(schema))))
}

pub fn unreachable_database(refusal: &Refusal) -> anyhow::Result<Verdict> {
    write_refusal(io::stderr(), refusal, "")?;
    Ok(Verdict::No)
}

/// Fails where the guard would refuse a saved query. A database that is down or slow does not hold up the start: its
/// queries meet the same guard when they are called. Nor does a query that is `in_force` already hold up a reload,
/// which may be meant to revoke a token.
pub fn check_saved_queries<'a>(
    policy: &Policy,
    roles: impl IntoIterator<Item = &'a Arc<Role>>,
    in_force: Option<&Policy>,
) -> anyhow::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(2);
    let (mut catalogs, mut mistakes) = (BTreeMap::new(), Vec::new());
    for role in roles {
        let has_queries = |access: &&Arc<Access>| role.queries_in(&access.database).next().is_some();
        let before = in_force.and_then(|policy| policy.role(Some(&role.name)).ok());
        for access in role.databases.values().filter(has_queries) {
            let read = || read_catalog_within(policy, access, PATIENCE).ok()?.ok();
            let Some(catalog) = catalogs.entry(&access.database).or_insert_with(read) else { continue };
            let Ok(resolution) = access.resolve_for_anyone(catalog, &Values::new()) else { continue };
            for query in role.queries_in(&access.database) {
                match policy.refusal_of(query, role, &resolution.grant) {
                    Some(mistake) if before.is_some_and(|before| before.queries.contains(query)) => {
                        tracing::warn!("{}", printable(&mistake.message));
                    }
                    mistake => mistakes.extend(mistake),
                }
            }
        }
    }
    if mistakes.is_empty() { Ok(()) } else { Err(PolicyError(mistakes).into()) }
}
