//! Where a command that runs no query gets its schemas: the databases, or a snapshot.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::source::{read_catalog, read_catalog_within};
use crate::catalog::Catalog;
use crate::guard::Values;
use crate::policy::authoring::Catalogs;
use crate::policy::authoring::snapshot::Snapshot;
use crate::policy::{Access, Policy, PolicyError, Role};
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

/// Fails where the guard would refuse a saved query. A database that is down or slow does not hold up the start: its
/// queries meet the same guard when they are called.
pub fn check_saved_queries<'a>(policy: &Policy, roles: impl IntoIterator<Item = &'a Arc<Role>>) -> anyhow::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(2);
    let (mut catalogs, mut mistakes) = (BTreeMap::new(), Vec::new());
    for role in roles {
        let has_queries = |access: &&Arc<Access>| role.queries.iter().any(|query| query.database == access.database);
        for access in role.databases.values().filter(has_queries) {
            let read = || read_catalog_within(policy, access, PATIENCE).ok()?.ok();
            let Some(catalog) = catalogs.entry(&access.database).or_insert_with(read) else { continue };
            if let Ok(resolution) = access.resolve_for_anyone(catalog, &Values::new()) {
                mistakes.extend(policy.refused_queries(role, &access.database, &resolution.grant));
            }
        }
    }
    if mistakes.is_empty() { Ok(()) } else { Err(PolicyError(mistakes).into()) }
}
