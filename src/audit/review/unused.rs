//! What a role may read and did not, so that its policy can be tightened.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::call::is_url;
use super::summary::TableReads;
use crate::grant::Grant;
use crate::policy::{Access, DEFAULT_NAME};

#[derive(Debug, Serialize)]
pub struct UnusedGrant {
    pub role: String,
    pub database: String,
    /// How many tables the role may read.
    pub granted: usize,
    pub tables: Vec<String>,
    /// Of the tables that were read, each as `table.column`.
    pub columns: Vec<String>,
}

/// `None` where all that is granted was read.
pub fn unused_grant(access: &Access, grant: &Grant, reads: &[TableReads]) -> Option<UnusedGrant> {
    let mut used = BTreeMap::<&str, BTreeSet<&str>>::new();
    let is_its_database =
        |logged: &str| logged == access.database || (access.database == DEFAULT_NAME && is_url(logged));
    for read in reads.iter().filter(|read| read.role == access.role && is_its_database(&read.database)) {
        used.entry(&read.table).or_default().extend(read.columns.iter().map(String::as_str));
    }
    let (mut tables, mut columns) = (Vec::new(), Vec::new());
    for granted in grant.tables() {
        let (name, table) = (grant.catalog().shown_name(granted.id), grant.catalog().table(granted.id));
        let Some(read) = used.get(name) else {
            tables.push(name.to_owned());
            continue;
        };
        let visible = granted.columns.iter().map(|column| table.columns[column.position].name.as_str());
        columns.extend(visible.filter(|column| !read.contains(column)).map(|column| format!("{name}.{column}")));
    }
    tables.sort_unstable();
    let (role, database, granted) = (access.role.clone(), access.database.clone(), grant.tables().count());
    (!tables.is_empty() || !columns.is_empty()).then_some(UnusedGrant { role, database, granted, tables, columns })
}
