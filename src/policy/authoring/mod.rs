//! For those who write policies: each tool works from a policy and the schemas of its databases, and reads no row.

pub mod cases;
pub mod diff;
pub mod fuzz;
pub mod grants;
pub mod lint;
pub mod snapshot;
pub mod starter;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Access, Mistake, Policy, PolicyError, Role, choose, file};
use crate::catalog::{Catalog, TableId};
use crate::guard;

/// By the name of the database. The tools pass over a database that is not here.
pub type Catalogs = BTreeMap<String, Arc<Catalog>>;

/// Worth knowing about one role's access to one database, and no fault.
#[derive(Debug, Serialize)]
pub struct Note {
    pub role: String,
    pub database: String,
    pub message: String,
}

impl Note {
    fn new(access: &Access, message: String) -> Self {
        Self { role: access.role.clone(), database: access.database.clone(), message }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "note ({} in {}): {}", self.role, self.database, self.message)
    }
}

/// Each role's access to each of these databases.
pub fn accesses<'a>(
    policy: &'a Policy,
    catalogs: &'a Catalogs,
) -> impl Iterator<Item = (&'a Role, &'a Access, &'a Arc<Catalog>)> {
    policy.roles().flat_map(move |role| {
        role.databases.values().filter_map(move |access| Some((&**role, &**access, catalogs.get(&access.database)?)))
    })
}

/// How a query names the table.
fn table_sql(catalog: &Catalog, id: TableId) -> String {
    let table = catalog.table(id);
    let name = guard::spelt(catalog.dialect, &table.name);
    if catalog.shown_name(id) == table.name {
        name
    } else {
        format!("{}.{name}", guard::spelt(catalog.dialect, &table.schema))
    }
}

impl Policy {
    /// Leaves out every other role, with its tests.
    pub fn narrow_to_role(&mut self, name: &str) -> Result<(), PolicyError> {
        self.role(Some(name))?;
        self.roles.retain(|role, _| role == name);
        Ok(())
    }

    /// The principals whose attributes do not fit their role's filters, where the rules themselves are sound.
    pub fn unfit_principals(&self, access: &Access, catalog: &Arc<Catalog>) -> Vec<Mistake> {
        let holders = self.file.principals.iter().filter(|(_, principal)| principal.role == access.role);
        let unfit = holders.filter(|_| !access.rules.filter.is_empty()).filter_map(|(name, principal)| {
            let cause = access.resolve(catalog, &file::values(&principal.attributes)).err()?.detail.0.remove(0);
            let message = format!("principal {name} can read nothing in {}: {}", access.database, cause.message);
            Some(self.source.mistake(&["principals", name, "attributes"], message))
        });
        unfit.collect()
    }

    /// For each database that a role uses, or for `only` that one, the access with the most time to read its schema.
    pub fn one_access_to_each(&self, only: Option<&str>) -> Result<Vec<&Access>, PolicyError> {
        let mut all: Vec<_> = self.roles().flat_map(|role| role.databases.values()).collect();
        all.sort_by_key(|access| access.timeout);
        let each: BTreeMap<_, _> = all.into_iter().map(|access| (access.database.clone(), &**access)).collect();
        match only {
            Some(_) => Ok(vec![*choose(&each, only, "the policy", "database", "--")?]),
            None => Ok(each.into_values().collect()),
        }
    }
}
