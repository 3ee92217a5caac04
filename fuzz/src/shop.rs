//! The tables that `tests/cases` queries, as each dialect would report them.

use std::sync::{Arc, LazyLock};

use sqlward::catalog::{Catalog, Schema};
use sqlward::grant::Grant;
use sqlward::guard::dialect::SQLITE_SERIES_FUNCTION;

use crate::support::{self, Database, Dialect};

const SCRIPT: &str =
    concat!(include_str!("../../tests/suite/support/shop.sql"), include_str!("../../tests/cases/schema/all.sql"));

const RULES: &str = "
    allow = ['*']
    deny = ['api_keys']
    hide = ['users.password_hash', 'orders.tenant_id']
    mask = { 'users.email' = 'email', 'users.phone' = 'hash', 'users.born' = 'year', 'b.only_b' = 'last4' }
    filter = { orders = 'tenant_id = :tenant', a = 'id IN (SELECT id FROM c)' }";

pub struct Shop {
    /// With the function that the printer adds.
    pub open: Grant,
    pub governed: Grant,
}

/// In the order of [`Dialect::ALL`].
static SHOPS: LazyLock<[Shop; 4]> = LazyLock::new(|| {
    let schema = support::reader(&database()).schema().unwrap();
    let printed = [SQLITE_SERIES_FUNCTION.to_owned()];
    Dialect::ALL.map(|dialect| {
        let catalog = Arc::new(Catalog::new(as_reported_by(dialect, schema.clone())));
        Shop { governed: support::grant(RULES, &catalog), open: Grant::everything(catalog, &printed) }
    })
});

pub fn database() -> Database {
    Database::with(Dialect::Sqlite, SCRIPT)
}

pub fn shop(dialect: Dialect) -> &'static Shop {
    SHOPS.iter().find(|shop| shop.open.dialect() == dialect).unwrap()
}

fn as_reported_by(dialect: Dialect, mut schema: Schema) -> Schema {
    let (name, version) = match dialect {
        Dialect::Sqlite => return schema,
        Dialect::Postgres => ("public", [18, 0, 0]),
        Dialect::MySql => ("shop", [9, 6, 0]),
        Dialect::MariaDb => ("shop", [10, 11, 0]),
    };
    for table in schema.tables_mut() {
        (table.schema, table.has_rowid, table.rowid_column) = (name.to_owned(), false, None);
        table.foreign_keys.iter_mut().for_each(|key| key.target.schema = name.to_owned());
    }
    let (database, search_path) = ("shop".to_owned(), vec![name.to_owned()]);
    Schema { dialect, version, database, search_path, case_sensitive_tables: true, ..schema }
}
