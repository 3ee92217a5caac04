//! What the words of a view's definition tell, where the guard cannot bind it or need not.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::notice::Road;
use crate::catalog::{Catalog, TableId};
use crate::dialect::Dialect;
use crate::guard::{self, Reads};

pub struct Scanner<'a> {
    catalog: &'a Catalog,
    schemas: HashSet<&'a str>,
    tables_by_name: OnceCell<HashMap<String, Vec<TableId>>>,
}

impl<'a> Scanner<'a> {
    pub fn new(catalog: &'a Catalog) -> Self {
        let schemas = catalog.tables.iter().map(|table| table.schema.as_str()).collect();
        Self { catalog, schemas, tables_by_name: OnceCell::new() }
    }

    /// A quick look that never misses a system catalog, or on MySQL another database.
    pub fn may_reach_outside(&self, sql: &str) -> bool {
        let mut words = sql.split(|character: char| !character.is_alphanumeric() && character != '_');
        words.any(|word| self.is_system_name(word)) || self.other_database_in(sql).is_some()
    }

    /// Every table that the definition may be reading, or what it reaches outside the catalog.
    pub fn tables_named_in(&self, sql: &str) -> Result<Reads, Road> {
        let Some(names) = guard::names_in(sql, self.catalog.dialect) else {
            return Err(Road::NotUnderstood("it cannot be split into words".to_owned()));
        };
        if let Some(name) = names.iter().find(|name| self.is_system_name(name)) {
            return Err(Road::SystemCatalog(name.clone()));
        }
        if let Some(database) = self.other_database_in(sql) {
            return Err(Road::Reads(format!("the database {database}")));
        }
        let tables_by_name = self.tables_by_name.get_or_init(|| {
            let mut tables_by_name: HashMap<_, Vec<_>> = HashMap::default();
            for (id, table) in self.catalog.entries() {
                tables_by_name.entry(table.name.to_lowercase()).or_default().push(id);
            }
            tables_by_name
        });
        let tables = names.iter().filter_map(|name| tables_by_name.get(&name.to_lowercase())).flatten();
        Ok(Reads { tables: tables.copied().collect(), ..Reads::default() })
    }

    fn is_system_name(&self, name: &str) -> bool {
        let (prefixes, names): (&[&str], &[&str]) = match self.catalog.dialect {
            Dialect::Postgres => (&["pg_"], &["information_schema"]),
            Dialect::Sqlite => (&["sqlite_", "pragma_"], &["dbstat", "bytecode", "tables_used"]),
            Dialect::MySql | Dialect::MariaDb => (&[], &["information_schema", "mysql", "performance_schema", "sys"]),
        };
        let starts_with =
            |prefix: &&str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        let is_system =
            prefixes.iter().any(starts_with) || names.iter().any(|system| name.eq_ignore_ascii_case(system));
        is_system && guard::dialect::function(self.catalog.dialect, &name.to_lowercase()).is_none()
    }

    /// MySQL stores a definition in one form, in which each table is `database`.`table` after `from` or `join`.
    fn other_database_in<'sql>(&self, sql: &'sql str) -> Option<&'sql str> {
        if !self.catalog.dialect.is_mysql_family() {
            return None;
        }
        let after_keywords = ["from ", "join "].into_iter().flat_map(|keyword| sql.split(keyword).skip(1));
        after_keywords
            .filter_map(|rest| rest.trim_start_matches('(').strip_prefix('`')?.split_once('`'))
            .find(|(name, rest)| rest.starts_with(".`") && !self.schemas.contains(name))
            .map(|(name, _)| name)
    }
}
