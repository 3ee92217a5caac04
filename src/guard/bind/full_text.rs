//! A full-text index answers from all of its rows and columns. Its scores, its `column:word` syntax and its functions
//! would tell what a policy protects.

use foldhash::HashSet;

use super::Binder;
use crate::catalog::{TableId, TableKind};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Call, ColumnRef, Expr, Operator, Origin, Stored};
use crate::guard::{Reads, names_in};

/// FTS5 takes their first argument for the number of a cursor, and reads whichever table that is open on.
const READS_A_CURSOR: [&str; 4] = ["bm25", "fts5_get_locale", "highlight", "snippet"];

/// Where a query on SQLite first uses an index. The engine finds the table through subqueries and views too, so these
/// are judged when all sources are known.
#[derive(Default)]
pub struct Uses {
    search: Option<At>,
    cursor: Option<At>,
}

pub fn refusal(at: At) -> Fault {
    Fault::unsupported("full-text search of a table with access rules", at.0).hint("Use LIKE.")
}

impl Binder<'_> {
    pub(super) fn note_full_text(&mut self, expr: &Expr) -> Result<(), Fault> {
        let (first_use, at) = match expr {
            Expr::Call(call) if self.dialect.is_mysql_family() && call.name() == "match" => {
                return if self.may_match_protected(call) { Err(refusal(call.at())) } else { Ok(()) };
            }
            _ if self.dialect != Dialect::Sqlite => return Ok(()),
            Expr::Call(call) if READS_A_CURSOR.contains(&call.name()) => (&mut self.full_text.cursor, call.at()),
            Expr::Call(call) if call.name() == "match" => (&mut self.full_text.search, call.at()),
            Expr::Binary(_, Operator::Words("MATCH" | "NOT MATCH", at), _) => (&mut self.full_text.search, *at),
            _ => return Ok(()),
        };
        first_use.get_or_insert(at);
        Ok(())
    }

    /// MySQL picks the index by the number of columns, so one that is named twice stands in for a hidden one.
    fn may_match_protected(&self, call: &Call) -> bool {
        let mut named = HashSet::default();
        let is_protected = |column: ColumnRef| match self.sources[column.source.0].origin {
            Origin::Table(table) if self.governs(table) => {
                !named.insert((column.source, column.column))
                    || matches!(self.column_of(column).stored, Stored::Table { mask: Some(_), .. })
                    || self.catalog.table(table).kind == TableKind::View
                    || self.grant.table(table).is_some_and(|granted| granted.filter.is_some())
            }
            Origin::Table(_) => false,
            // The engine may merge it.
            Origin::Cte(_) | Origin::Derived | Origin::Function => self.tables().any(|table| self.governs(table)),
        };
        let is_odd = call.arguments().any(|argument| matches!(argument.bare(), Expr::Alias(_)));
        call.arguments().filter_map(Expr::as_column).any(is_protected)
            || (is_odd && self.tables().any(|table| self.governs(table)))
    }

    pub(super) fn check_full_text(&self) -> Result<(), Fault> {
        let is_virtual = |table: &TableId| self.catalog.table(*table).kind == TableKind::Virtual;
        if let Some(at) = self.full_text.search
            && self.with_underlying(self.tables().filter(|&table| self.governs(table))).iter().any(is_virtual)
        {
            return Err(refusal(at));
        }
        let is_view = |table: TableId| self.catalog.table(table).kind == TableKind::View;
        if self.dialect != Dialect::Sqlite || (self.full_text.cursor.is_none() && !self.tables().any(is_view)) {
            return Ok(());
        }
        // Alone, a view is its author's to answer for.
        if self.full_text.cursor.is_none() && self.sources.len() == 1 {
            return Ok(());
        }
        let filters = self.tables().filter_map(|table| self.grant.table(table)?.filter.as_ref());
        let in_filters = filters.flat_map(|filter| filter.reads().tables.iter().copied());
        let opened = self.with_underlying(self.tables().chain(in_filters));
        let is_protected = |table: &TableId| self.grant.table(*table).is_none() || self.governs(*table);
        let under_rules = self.with_underlying(self.tables().filter(|&table| self.governs(table)));
        if !opened.iter().filter(|table| is_protected(table)).chain(&under_rules).any(is_virtual) {
            return Ok(());
        }
        let definitions = opened.iter().filter_map(|&table| self.catalog.table(table).definition.as_deref());
        let mut words = definitions.flat_map(|sql| names_in(sql, self.dialect).unwrap_or_default());
        let in_a_view = || words.any(|word| READS_A_CURSOR.contains(&&*word.to_ascii_lowercase())).then(At::default);
        self.full_text.cursor.or_else(in_a_view).map_or(Ok(()), |at| Err(refusal(at)))
    }

    fn tables(&self) -> impl Iterator<Item = TableId> {
        self.sources.iter().filter_map(|source| if let Origin::Table(id) = source.origin { Some(id) } else { None })
    }

    fn governs(&self, table: TableId) -> bool {
        self.grant.table(table).is_some_and(|granted| self.grant.governs(granted))
    }

    fn with_underlying(&self, tables: impl Iterator<Item = TableId>) -> Vec<TableId> {
        let reads = Reads { tables: tables.collect(), ..Reads::default() };
        self.grant.underlying(&reads).tables.into_iter().chain(reads.tables).collect()
    }
}
