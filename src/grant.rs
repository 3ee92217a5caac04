//! What one principal may read in one database. Every tool, hint and query is answered from this.

use std::sync::Arc;

use foldhash::HashMap;
use wildmatch::WildMatch;

use crate::catalog::{Catalog, TableId};
use crate::dialect::Dialect;
use crate::guard::{Reads, RowFilter};
use crate::mask::Mask;
use crate::underlying::Underlying;

#[derive(Debug)]
pub struct Grant {
    catalog: Arc<Catalog>,
    /// By `TableId`.
    tables: Vec<Option<GrantedTable>>,
    functions: Vec<WildMatch>,
    underlying: Underlying,
    /// A rule could hide or mask a column that is newer than the catalog.
    pub may_protect_new_columns: bool,
}

#[derive(Debug, Clone)]
pub struct GrantedTable {
    pub id: TableId,
    /// The visible columns, in the table's order.
    pub columns: Arc<[GrantedColumn]>,
    pub filter: Option<RowFilter>,
    /// A rule hides or masks a column, perhaps one that the account could not have read anyway.
    pub has_column_rule: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct GrantedColumn {
    /// Its position in the catalog's table.
    pub position: usize,
    pub mask: Option<Mask>,
}

impl GrantedTable {
    /// All that the database account may read of a table.
    pub fn whole(catalog: &Catalog, id: TableId) -> Self {
        let readable = catalog.table(id).columns.iter().enumerate().filter(|(_, column)| !column.unreadable);
        let columns = readable.map(|(position, _)| GrantedColumn { position, mask: None }).collect();
        Self { id, columns, filter: None, has_column_rule: false }
    }

    pub fn column(&self, position: usize) -> Option<GrantedColumn> {
        let found = self.columns.binary_search_by_key(&position, |column| column.position).ok()?;
        Some(self.columns[found])
    }

    /// Whether the policy hides, masks or filters any part of it.
    pub fn is_governed(&self) -> bool {
        self.filter.is_some() || self.has_column_rule
    }

    /// Whether the role sees this column's real values.
    pub fn shows_plainly(&self, position: usize) -> bool {
        self.column(position).is_some_and(|column| column.mask.is_none())
    }
}

impl Grant {
    /// `functions` are patterns such as `st_*`, for functions beyond the built-in allowlist.
    pub fn new(catalog: Arc<Catalog>, granted: impl IntoIterator<Item = GrantedTable>, functions: &[String]) -> Self {
        let mut tables = vec![None; catalog.tables.len()];
        // Each principal has a grant of its own, and most tables show one of a few lists of positions.
        let mut lists = HashMap::default();
        for mut table in granted {
            table.columns = Arc::clone(lists.entry(Arc::clone(&table.columns)).or_insert(table.columns));
            let slot = table.id.0;
            tables[slot] = Some(table);
        }
        let functions = functions.iter().map(|pattern| WildMatch::new_case_insensitive(pattern)).collect();
        Self { catalog, tables, functions, underlying: Underlying::default(), may_protect_new_columns: false }
    }

    /// Every table and column, for SQL that the operator or the schema wrote: row filters and view definitions.
    pub fn everything(catalog: Arc<Catalog>, functions: &[String]) -> Self {
        let tables: Vec<_> = catalog
            .entries()
            .map(|(id, table)| GrantedTable {
                id,
                columns: (0..table.columns.len()).map(|position| GrantedColumn { position, mask: None }).collect(),
                filter: None,
                has_column_rule: false,
            })
            .collect();
        Self::new(catalog, tables, functions)
    }

    /// The whole schema. Show a caller only what [`Self::table`] also has.
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.catalog
    }

    pub fn dialect(&self) -> Dialect {
        self.catalog.dialect
    }

    pub fn table(&self, id: TableId) -> Option<&GrantedTable> {
        self.tables.get(id.0)?.as_ref()
    }

    pub fn tables(&self) -> impl Iterator<Item = &GrantedTable> {
        self.tables.iter().flatten()
    }

    /// Finds a table as the engine would in a database that held only the granted ones.
    pub fn find(&self, schema: Option<&str>, name: &str) -> Option<&GrantedTable> {
        self.table(self.catalog.find_among(schema, name, |id| self.table(id).is_some())?)
    }

    /// What lies under the views and partitions among `reads`. It may not be granted, so show it to no caller.
    pub fn underlying(&self, reads: &Reads) -> Reads {
        self.underlying.of(reads, &self.catalog)
    }

    /// Whether the policy's `functions` setting names this function, operator or type.
    pub fn adds_function(&self, name: &str) -> bool {
        self.functions.iter().any(|pattern| pattern.matches(name))
    }
}
