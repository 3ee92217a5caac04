//! One state of a database's schema, with the grants that were resolved against it. They go when it does, so a principal
//! that has fallen silent keeps no old catalog alive.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Instant;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::offload::over_schema;
use crate::catalog::Catalog;
use crate::grant::Grant;
use crate::guard::Values;
use crate::policy::Access;
use crate::refusal::Refusal;

/// This many principals, the last to call, find their grant ready in a new edition.
const PREPARED_GRANTS: usize = 8;

pub struct Edition {
    pub catalog: Arc<Catalog>,
    /// By the address of the grantee, which its `Weak` keeps from being used again.
    grants: Mutex<HashMap<usize, Entry>>,
}

#[derive(Clone)]
struct Entry {
    grantee: Weak<Grantee>,
    grant: Arc<OnceLock<Resolved>>,
    last_used: Instant,
}

/// The error is `policy_error`.
type Resolved = Result<Arc<Grant>, Refusal>;

/// All that decides one principal's grant, but for the schema.
pub struct Grantee {
    access: Arc<Access>,
    attributes: Values,
    /// What the operator was told, so that a reload does not say it again.
    logged: Mutex<Vec<String>>,
}

impl Edition {
    /// Resolves grants ahead, so that a schema change holds up nobody who is at work.
    pub fn new(catalog: Catalog, previous: Option<&Self>) -> Self {
        let catalog = Arc::new(catalog);
        let mut recent = Vec::from_iter(previous.into_iter().flat_map(|previous| previous.grants.lock().clone()));
        recent.sort_unstable_by_key(|(_, entry)| Reverse(entry.last_used));
        let prepared = recent.into_iter().filter_map(|(address, entry)| {
            let grant = Arc::new(OnceLock::from(entry.grantee.upgrade()?.resolve(&catalog)));
            Some((address, Entry { grant, ..entry }))
        });
        Self { grants: Mutex::new(prepared.take(PREPARED_GRANTS).collect()), catalog }
    }

    pub async fn grant(&self, grantee: &Arc<Grantee>) -> Resolved {
        let slot = self.slot(grantee);
        if let Some(resolved) = slot.get() {
            return resolved.clone();
        }
        let (grantee, catalog) = (Arc::clone(grantee), Arc::clone(&self.catalog));
        over_schema(&self.catalog, move || slot.get_or_init(|| grantee.resolve(&catalog)).clone()).await
    }

    fn slot(&self, grantee: &Arc<Grantee>) -> Arc<OnceLock<Resolved>> {
        let (address, last_used) = (Arc::as_ptr(grantee).addr(), Instant::now());
        let mut grants = self.grants.lock();
        if let Some(entry) = grants.get_mut(&address) {
            entry.last_used = last_used;
            return Arc::clone(&entry.grant);
        }
        grants.retain(|_, entry| entry.grantee.strong_count() > 0);
        let grant = Arc::default();
        grants.insert(address, Entry { grantee: Arc::downgrade(grantee), grant: Arc::clone(&grant), last_used });
        grant
    }
}

impl Grantee {
    pub fn new(access: Arc<Access>, attributes: Values) -> Arc<Self> {
        Arc::new(Self { access, attributes, logged: Mutex::default() })
    }

    fn resolve(&self, catalog: &Arc<Catalog>) -> Resolved {
        let (grant, lines): (_, Vec<_>) = match self.access.resolve(catalog, &self.attributes) {
            Ok(found) => (Ok(Arc::new(found.grant)), found.notices.iter().map(ToString::to_string).collect()),
            Err(closed) => (Err(*closed.refusal), closed.detail.0.iter().map(ToString::to_string).collect()),
        };
        let Access { role, database, .. } = &*self.access;
        let mut logged = self.logged.lock();
        for line in lines.iter().filter(|line| !logged.contains(line)) {
            match grant {
                Ok(_) => tracing::info!(role, database, "{line}"),
                Err(_) => tracing::error!(role, database, "the database is closed to this role: {line}"),
            }
        }
        *logged = lines;
        grant
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;
    use crate::policy::Policy;

    fn catalog(tables: &[&str]) -> Catalog {
        let table = |name| json!({"schema": "main", "name": name, "columns": [{"name": "id"}]});
        let schema = json!({
            "dialect": "sqlite", "version": [3, 50, 0], "database": "main", "search_path": ["main"],
            "case_sensitive_tables": false, "tables": Vec::from_iter(tables.iter().map(table)),
        });
        Catalog::new(serde_json::from_value(schema).unwrap())
    }

    fn grantee() -> Arc<Grantee> {
        let text = "[databases.shop]\nurl = 'shop.db'\n[roles.reader.databases.shop]\nallow = ['*']";
        let policy = Policy::parse(text, Path::new("sqlward.toml")).unwrap();
        Grantee::new(Arc::clone(policy.role(None).unwrap().access(None).unwrap()), Values::new())
    }

    #[tokio::test]
    async fn principals_keep_no_old_catalog_and_all_see_the_new_one() {
        let grantees = Vec::from_iter((0..PREPARED_GRANTS + 2).map(|_| grantee()));
        let old = Edition::new(catalog(&["a"]), None);
        for grantee in &grantees {
            assert!(Arc::ptr_eq(&old.grant(grantee).await.unwrap(), &old.grant(grantee).await.unwrap()));
        }
        let (new, old_catalog) = (Edition::new(catalog(&["a", "b"]), Some(&old)), Arc::downgrade(&old.catalog));
        drop(old);
        assert_eq!((old_catalog.strong_count(), new.grants.lock().len()), (0, PREPARED_GRANTS));
        for grantee in &grantees {
            assert_eq!(new.grant(grantee).await.unwrap().tables().count(), 2);
        }
    }
}
