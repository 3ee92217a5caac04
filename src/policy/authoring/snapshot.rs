//! The schemas of a policy's databases as one JSON document, for working where there is no database.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Catalogs;
use crate::catalog::{Catalog, IndexKey, Schema, Table};
use crate::policy::{Mistake, Policy};

const VERSION: u64 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// The version of the format, under a name that says what the file is.
    sqlward_schema: u64,
    databases: BTreeMap<String, Schema>,
}

impl Snapshot {
    /// Row estimates are left out, so that the file changes only when the schema does.
    pub fn of(catalogs: &Catalogs) -> Self {
        let stable = |catalog: &Catalog| {
            let mut schema = Schema::clone(catalog);
            schema.tables_mut().for_each(|table| table.approximate_rows = None);
            schema
        };
        let databases = catalogs.iter().map(|(name, catalog)| (name.clone(), stable(catalog))).collect();
        Self { sqlward_schema: VERSION, databases }
    }

    pub fn load(file: &Path) -> Result<Self, Mistake> {
        let text = std::fs::read_to_string(file).map_err(|error| format!("cannot read the snapshot: {error}"));
        text.and_then(|text| Self::parse(&text))
            .map_err(|message| Mistake { file: Some(file.to_owned()), ..Mistake::new(message) })
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            sqlward_schema: u64,
        }
        let text = text.trim_prefix('\u{feff}');
        let invalid = |error| format!("not a snapshot as `sqlward policy snapshot` prints it: {error}");
        let Header { sqlward_schema: version } = serde_json::from_str(text).map_err(invalid)?;
        if version > VERSION {
            return Err(format!("version {version} of the snapshot format needs a newer sqlward"));
        }
        let snapshot: Self = serde_json::from_str(text).map_err(invalid)?;
        match snapshot.databases.values().flat_map(|schema| &schema.tables).find(|table| !is_consistent(table)) {
            Some(table) => Err(format!("a key or index of {} refers to a column that it does not have", table.name)),
            None => Ok(snapshot),
        }
    }

    /// The catalog for one of the policy's databases. Where each has only one, their names need not agree.
    pub fn catalog(&self, policy: &Policy, database: &str) -> Result<Arc<Catalog>, Mistake> {
        let is_plain = self.databases.len() == 1 && policy.databases().count() == 1;
        match self.databases.iter().find(|(name, _)| is_plain || *name == database) {
            Some((_, schema)) => Ok(Arc::new(Catalog::new(schema.clone()))),
            None => Err(Mistake::new(format!("the snapshot has no database {database}"))
                .hint("Make a new one with `sqlward policy snapshot`.")),
        }
    }
}

/// The rest of the program trusts these positions, and the file may have been edited.
fn is_consistent(table: &Table) -> bool {
    let in_indexes = table.indexes.iter().flat_map(|index| &index.keys).filter_map(IndexKey::column);
    let in_foreign_keys = table.foreign_keys.iter().flat_map(|key| &key.columns);
    let mut positions =
        table.primary_key.iter().chain(&table.rowid_column).chain(in_foreign_keys).copied().chain(in_indexes);
    positions.all(|position| position < table.columns.len())
}
