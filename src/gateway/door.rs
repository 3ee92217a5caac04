//! One principal's way into one database.

use std::sync::Arc;

use parking_lot::Mutex;

use super::database::Database;
use crate::catalog::Catalog;
use crate::grant::Grant;
use crate::guard::Values;
use crate::policy::Access;
use crate::refusal::Refusal;

pub struct Door {
    pub access: Arc<Access>,
    pub database: Arc<Database>,
    resolved: Mutex<Option<Resolved>>,
}

struct Resolved {
    catalog: Arc<Catalog>,
    grant: Result<Arc<Grant>, Refusal>,
    /// What the operator was told, so that a reload does not say it again.
    logged: Vec<String>,
}

impl Door {
    pub fn new(access: Arc<Access>, database: Arc<Database>) -> Self {
        Self { access, database, resolved: Mutex::default() }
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
