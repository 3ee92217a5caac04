//! Resolves every name against the grant, by the engine's own rules of scope and case.

mod allowlist;
mod arguments;
mod cte;
mod expr;
mod full_text;
mod join;
mod labels;
mod lookup;
mod missing;
mod query;
mod records;
mod scope;
mod select;
mod series;
mod source;

use std::cell::Cell;

use foldhash::HashSet;
pub use missing::spelt;

pub use lookup::SQLITE_ROWID;

use super::fault::Fault;
use super::tree::{Bound, CteInfo, Output, OutputId, Query, SourceId, SourceInfo};
use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::refusal::Code;

/// `*` and CTEs multiply: `SELECT *, *` doubles the columns at each step. These keep time and memory in bounds.
const MAX_COLUMNS_MADE: usize = 200_000;
const BYTES_PER_COLUMN: usize = 32;
/// Each search counts all the names in view, also where an index spares it from reading them.
const MAX_NAMES_COMPARED: usize = 20_000_000;

/// Who wrote the SQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Caller,
    /// A view's definition, which the engine has accepted already.
    Schema,
}

struct Binder<'a> {
    sql: &'a str,
    author: Author,
    grant: &'a Grant,
    catalog: &'a Catalog,
    dialect: Dialect,
    depth: usize,
    sources: Vec<SourceInfo>,
    outputs: Vec<Output>,
    ctes: Vec<CteInfo>,
    /// Innermost last.
    scopes: Vec<scope::Scope>,
    withs: Vec<cte::WithScope>,
    /// While `name AS alias` is bound: MySQL and MariaDB seek an outer query's computed results by this, not by the name.
    item_alias: Option<String>,
    citext_outputs: HashSet<OutputId>,
    /// Each with its place in the SQL.
    translated_series: Vec<(SourceId, usize)>,
    full_text: full_text::Uses,
    /// Among the sources so far.
    reads_governed: bool,
    columns_made: usize,
    names_compared: Cell<usize>,
}

pub fn bind(mut query: Query, depth: usize, sql: &str, grant: &Grant, author: Author) -> Result<Bound, Fault> {
    let mut binder = Binder {
        sql,
        author,
        grant,
        catalog: grant.catalog(),
        dialect: grant.dialect(),
        depth,
        sources: Vec::new(),
        outputs: Vec::new(),
        ctes: Vec::new(),
        scopes: Vec::new(),
        withs: Vec::new(),
        item_alias: None,
        citext_outputs: HashSet::default(),
        translated_series: Vec::new(),
        full_text: full_text::Uses::default(),
        reads_governed: false,
        columns_made: 0,
        names_compared: Cell::new(0),
    };
    let results = binder.query(&mut query, None)?;
    binder.check_series()?;
    if author == Author::Caller {
        binder.check_full_text()?;
    }
    binder.relabel_results(&query);
    let Binder { sources, outputs, ctes, .. } = binder;
    Ok(Bound { query, sources, outputs, ctes, results, depth, hint: "" })
}

impl Binder<'_> {
    fn output(&mut self, output: Output) -> OutputId {
        self.outputs.push(output);
        OutputId(self.outputs.len() - 1)
    }

    fn make_columns(&mut self, count: usize) -> Result<(), Fault> {
        self.columns_made += count;
        if self.columns_made > MAX_COLUMNS_MADE { Err(too_wide()) } else { Ok(()) }
    }

    /// Each copy of a column has its own name, and an alias may be as long as the SQL.
    fn make_named_columns(&mut self, names: usize, bytes: usize) -> Result<(), Fault> {
        self.make_columns(names + bytes / BYTES_PER_COLUMN)
    }

    fn compare_names(&self, count: usize) -> Result<(), Fault> {
        self.names_compared.set(self.names_compared.get() + count);
        if self.names_compared.get() > MAX_NAMES_COMPARED { Err(too_wide()) } else { Ok(()) }
    }
}

fn too_wide() -> Fault {
    Fault::new(Code::TooLarge, "the query has too many tables and columns in view", 0)
        .hint("Name the columns that you need in place of *, or split the query.")
}
