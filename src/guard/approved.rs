//! What the guard hands to an engine.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::bind::SQLITE_ROWID;
use super::fault::Fault;
use super::govern::Governance;
use super::inert;
use super::print::{self, Names, Template};
use super::tree::{Bound, Child, Expr, Origin, SourceColumn, SourceId, Stored};
use crate::catalog::{Catalog, TableId};
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::refusal::Refusal;

/// The tables and columns that a query names, through `*` too.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reads {
    pub tables: BTreeSet<TableId>,
    /// Each with its position in the catalog's table.
    pub columns: BTreeSet<(TableId, usize)>,
}

impl Reads {
    pub(super) fn of(bound: &Bound) -> Self {
        let mut reads = Self::default();
        for source in &bound.sources {
            let Origin::Table(table) = source.origin else { continue };
            reads.tables.insert(table);
            reads.columns.extend(source.read_columns().filter_map(|column| match column.stored {
                Stored::Table { position, mask: _ } => Some((table, position)),
                _ => None,
            }));
        }
        reads
    }

    /// The engine runs a view's own text, which may read more than the binder finds.
    pub(super) fn of_view(bound: &Bound, sql: &str, catalog: &Catalog) -> Self {
        let mut reads = Self::of(bound);
        let mut words = Vec::new();
        if catalog.dialect == Dialect::Sqlite {
            // It looks for a CTE's outer columns where a subquery reads the CTE, and takes `true` for a column first.
            let mut has_subquery = false;
            Child::Query(&bound.query).walk(&mut |node| {
                has_subquery |= matches!(node, Child::Expr(Expr::Subquery(..) | Expr::InQuery { .. }));
            });
            words = super::names_in(sql, catalog.dialect).unwrap_or_default();
            words.retain(|word| (has_subquery && !bound.ctes.is_empty()) || is_among(word, &["true", "false"]));
        }
        for source in &bound.sources {
            let Origin::Table(table) = source.origin else { continue };
            let rowid = |word| catalog.table(table).rowid_column.filter(|_| is_among(word, &SQLITE_ROWID));
            let named = words.iter().filter_map(|word| catalog.column(table, word).or_else(|| rowid(word)));
            reads.columns.extend(named.map(|position| (table, position)));
            // `tableoid` and `ctid` follow from a row's partition and size.
            let is_system = |column: &SourceColumn| matches!(column.stored, Stored::System(_));
            if catalog.dialect == Dialect::Postgres && source.read_columns().any(is_system) {
                reads.columns.extend((0..catalog.table(table).columns.len()).map(|position| (table, position)));
            }
        }
        reads
    }
}

fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|own| own.eq_ignore_ascii_case(word))
}

/// How a query is printed for EXPLAIN.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ForPlan {
    AsSent,
    /// So that MySQL runs none of its CTEs and derived tables.
    InertTables,
    /// Nor any other subquery.
    Inert,
}

/// A read that passed the guard. Only the guard builds one, and engines run nothing else.
#[derive(Debug)]
pub struct ApprovedQuery {
    sql: String,
    labels: Vec<String>,
    reads: Reads,
    fingerprint: String,
    is_ordered: bool,
    governance: Governance,
    /// Only a test's unchecked query has none.
    origin: Option<Checked>,
}

#[derive(Debug)]
struct Checked {
    bound: Bound,
    names: Names,
    catalog: Arc<Catalog>,
}

impl ApprovedQuery {
    pub(super) fn new(
        bound: Bound,
        grant: &Grant,
        governance: Governance,
        fingerprint: String,
        is_ordered: bool,
    ) -> Result<Self, Fault> {
        let catalog = Arc::clone(grant.catalog());
        let names = Names::for_query(&bound, &catalog);
        let sql = print::query(&bound, &catalog, &names)?;
        Ok(Self {
            sql,
            labels: bound.results.iter().map(|output| bound.outputs[output.0].label.clone()).collect(),
            reads: Reads::of(&bound),
            fingerprint,
            is_ordered,
            governance,
            origin: Some(Checked { bound, names, catalog }),
        })
    }

    /// Skips the guard, to show that each connection holds alone.
    #[cfg(test)]
    pub fn unchecked(sql: &str, labels: &[&str]) -> Self {
        Self {
            sql: sql.to_owned(),
            labels: labels.iter().map(|&label| label.to_owned()).collect(),
            reads: Reads::default(),
            fingerprint: String::new(),
            is_ordered: false,
            governance: Governance::default(),
            origin: None,
        }
    }

    /// Stands for a fault in the printer, to show that SQLite's authorizer holds alone.
    #[cfg(test)]
    pub fn misprinted(self, sql: &str) -> Self {
        Self { sql: sql.to_owned(), ..self }
    }

    /// As [`Self::misprinted`], for the template too.
    #[cfg(test)]
    pub fn misprinted_as(self, other: Self) -> Self {
        Self { reads: self.reads, ..other }
    }

    /// One statement, printed from the bound tree, with its LIMIT.
    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// For SQLite and MySQL: [`Self::sql`] with parameters for its keys.
    pub fn template(&self) -> Option<Template> {
        let Checked { bound, names, catalog } = self.origin.as_ref()?;
        bound.with_stack(|| print::template(bound, catalog, names)).ok()
    }

    /// For EXPLAIN only. Inside its shelter, a governed table has the shelter's alias with a suffix.
    pub fn sql_for_plan(&self, manner: ForPlan) -> Result<String, Refusal> {
        let Some(Checked { bound, names, catalog }) = &self.origin else { return Ok(self.sql.clone()) };
        let printed = bound.with_stack(|| {
            let mut query = bound.query.clone();
            if manner != ForPlan::AsSent {
                inert::pad_tables(&mut query);
            }
            if manner == ForPlan::Inert {
                inert::unfix_subqueries(&mut query);
            }
            print::for_plan(&query, bound, catalog, names)
        });
        printed.map_err(|fault| fault.into_refusal(""))
    }

    /// The tree that [`Self::sql`] was printed from.
    pub fn bound(&self) -> Option<&Bound> {
        self.origin.as_ref().map(|checked| &checked.bound)
    }

    /// The catalog that [`Self::bound`] refers to.
    pub fn catalog(&self) -> Option<&Catalog> {
        self.origin.as_ref().map(|checked| &*checked.catalog)
    }

    /// The labels that the engine would give the caller's own text. Those of [`Self::sql`] mean nothing.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// Without what row filters read.
    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// Whether the SQL names this table or view, in a row filter too. SQLite's authorizer goes by it.
    pub fn may_touch(&self, table_name: &str) -> bool {
        self.origin.as_ref().is_none_or(|Checked { bound, catalog, names: _ }| {
            let filters = bound.sources.iter().filter_map(|source| source.shelter.as_ref()?.filter.as_ref());
            let mut tables = self.reads.tables.iter().chain(filters.flat_map(|filter| &filter.reads().tables));
            tables.any(|&table| catalog.same_table_name(&catalog.table(table).name, table_name))
        })
    }

    /// See [`super::fingerprint`].
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Whether the outermost query has an ORDER BY, without which pages are unstable.
    pub fn is_ordered(&self) -> bool {
        self.is_ordered
    }

    /// Whether it reads a table with hidden columns, masks or a filter. If so, the caller may see no plan or
    /// estimate, and no engine message that can quote the SQL.
    pub fn is_governed(&self) -> bool {
        self.governance.applies
    }

    /// Whether a row filter, or a governed view or foreign table, may raise an error that quotes protected data.
    pub fn can_fail_on_secrets(&self) -> bool {
        self.governance.can_fail_on_secrets
    }

    /// Whether the connection must hold the mask key, under the names in [`crate::mask`].
    pub fn uses_mask_key(&self) -> bool {
        self.governance.uses_mask_key
    }

    /// PostgreSQL settings for this query's transaction, each as `name = value`.
    pub fn planner_settings(&self) -> &[&'static str] {
        &self.governance.planner_settings
    }

    /// The source behind one of our generated aliases, as an engine's plan names it.
    pub fn source_of_alias(&self, alias: &str) -> Option<SourceId> {
        self.origin.as_ref().and_then(|checked| checked.names.source(alias, &checked.bound))
    }

    /// An engine's message, with the caller's own names in place of our generated aliases.
    pub fn restore_names(&self, message: &str) -> String {
        self.origin
            .as_ref()
            .map_or_else(|| message.to_owned(), |checked| checked.names.restore(message, &checked.bound))
    }
}
