//! A full-text index answers from all of its rows and columns. Its scores, its `column:word` syntax and its functions
//! would tell what a policy protects.

use foldhash::HashSet;

use super::Binder;
use crate::catalog::{TableId, TableKind};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Call, ColumnRef, Expr, Operator, Origin};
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
                    || self.column_of(column).mask().is_some()
                    || self.catalog.table(table).kind == TableKind::View
                    || self.grant.table(table).is_some_and(|granted| granted.filter.is_some())
            }
            Origin::Table(_) => false,
            // The engine may merge it.
            Origin::Cte(_) | Origin::Derived | Origin::Function => self.reads_governed,
        };
        call.arguments().filter_map(Expr::as_column).any(is_protected)
            || (self.reads_governed && call.arguments().any(|argument| matches!(argument.bare(), Expr::Alias(_))))
    }

    pub(super) fn check_full_text(&self) -> Result<(), Fault> {
        let Uses { search, cursor } = self.full_text;
        let is_view = |table: TableId| self.catalog.table(table).kind == TableKind::View;
        let may_read_a_cursor = cursor.is_some() || (self.sources.len() > 1 && self.tables().any(is_view));
        if self.dialect != Dialect::Sqlite || (search.is_none() && !may_read_a_cursor) {
            return Ok(());
        }
        let tables: HashSet<_> = self.tables().collect();
        let has_rules_on_index = |&table: &TableId| self.governs(table) && self.indexes_under([table]).next().is_some();
        if let Some(at) = search.filter(|_| tables.iter().any(has_rules_on_index)) {
            return Err(refusal(at));
        }
        let opens_protected = |table: &&TableId| {
            let filter = self.grant.table(**table).and_then(|granted| granted.filter.as_ref());
            let opened = filter.into_iter().flat_map(|filter| &filter.reads().tables).chain([*table]).copied();
            has_rules_on_index(table)
                || self.indexes_under(opened).any(|index| self.grant.table(index).is_none() || self.governs(index))
        };
        let protected: Vec<_> = tables.iter().filter(opens_protected).collect();
        // What a view does with its own tables is its author's to answer for.
        let endangers = |&view: &TableId| protected.iter().any(|&&other| other != view) && self.reads_a_cursor(view);
        match cursor {
            Some(at) if !protected.is_empty() => Err(refusal(at)),
            _ if tables.iter().any(endangers) => Err(refusal(At::default())),
            _ => Ok(()),
        }
    }

    fn reads_a_cursor(&self, view: TableId) -> bool {
        let views = self.with_underlying([view]).into_iter();
        let definitions = views.filter_map(|table| self.catalog.table(table).definition.as_deref());
        let mut words = definitions.flat_map(|sql| names_in(sql, self.dialect).unwrap_or_default());
        words.any(|word| READS_A_CURSOR.contains(&&*word.to_ascii_lowercase()))
    }

    /// Of the virtual tables, only those of full text have implicit columns.
    fn indexes_under(&self, tables: impl IntoIterator<Item = TableId>) -> impl Iterator<Item = TableId> {
        self.with_underlying(tables).into_iter().filter(|&id| {
            let table = self.catalog.table(id);
            table.kind == TableKind::Virtual && table.columns.iter().any(|column| column.implicit)
        })
    }

    fn tables(&self) -> impl Iterator<Item = TableId> {
        self.sources.iter().filter_map(|source| if let Origin::Table(id) = source.origin { Some(id) } else { None })
    }

    fn governs(&self, table: TableId) -> bool {
        self.grant.table(table).is_some_and(|granted| granted.is_governed())
    }

    fn with_underlying(&self, tables: impl IntoIterator<Item = TableId>) -> Vec<TableId> {
        let reads = Reads { tables: tables.into_iter().collect(), ..Reads::default() };
        self.grant.underlying(&reads).tables.into_iter().chain(reads.tables).collect()
    }
}
