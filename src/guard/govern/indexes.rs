//! Keeps the planner off indexes on protected columns. Rows that come from one come in that column's order, which a
//! query with no ORDER BY would show.

use foldhash::HashSet;

use crate::catalog::{Index, IndexKey, Table};
use crate::dialect::Dialect;
use crate::grant::{Grant, GrantedTable};
use crate::guard::names_in;
use crate::guard::tree::{Bound, Child, Comparison, Expr, IndexHint, Origin, SourceId, SourceInfo, Stored};

const NO_INDEX_ONLY_SCANS: &str = "enable_indexonlyscan = off";
/// Bitmap scans remain, and read rows in the order in which they are stored.
const NO_INDEX_SCANS: &str = "enable_indexscan = off";

/// An index whose order follows protected data.
struct Revealing<'a> {
    index: &'a Index,
    /// A condition of this query's can lead the planner to it. Otherwise it serves only as a narrower copy of the table.
    can_be_searched: bool,
}

/// Returns the settings that PostgreSQL needs, which has no hints.
pub fn avoid_revealing(bound: &mut Bound, grant: &Grant) -> Vec<&'static str> {
    let mut settings = Vec::new();
    let mut searched = None;
    for index in 0..bound.sources.len() {
        let Origin::Table(id) = bound.sources[index].origin else { continue };
        let Some(granted) = grant.table(id).filter(|granted| grant.governs(granted)) else { continue };
        let table = grant.catalog().table(id);
        let revealing = revealing(table, granted, &bound.sources[index], grant.dialect());
        if revealing.is_empty() {
            continue;
        }
        let can_be_searched = revealing.iter().any(|found| found.can_be_searched);
        let names = || revealing.iter().map(|found| found.index.name.clone()).collect();
        match grant.dialect() {
            Dialect::Postgres => settings.push(if can_be_searched { NO_INDEX_SCANS } else { NO_INDEX_ONLY_SCANS }),
            Dialect::MySql | Dialect::MariaDb => {
                bound.sources[index].index_hint =
                    Some(IndexHint { words: "IGNORE INDEX", purpose: "", indexes: names() });
            }
            Dialect::Sqlite => match uncovering_columns(table, &revealing).filter(|_| !can_be_searched) {
                Some(touched) => bound.sources[index].shelter.get_or_insert_default().touched = touched,
                None => {
                    let searched = searched.get_or_insert_with(|| searched_columns(bound));
                    let hint =
                        sqlite_hint(table, &revealing, |position| searched.contains(&(SourceId(index), position)));
                    bound.sources[index].index_hint = Some(hint);
                }
            },
        }
    }
    settings.sort_unstable();
    settings.dedup();
    settings
}

fn revealing<'a>(
    table: &'a Table,
    granted: &GrantedTable,
    source: &SourceInfo,
    dialect: Dialect,
) -> Vec<Revealing<'a>> {
    let is_pinned = |position: usize| granted.filter.as_ref().is_some_and(|filter| filter.pins(position));
    let is_protected = |position: usize| !granted.shows_plainly(position) && !is_pinned(position);
    let in_filter = |position| {
        granted.filter.as_ref().is_some_and(|filter| filter.reads().columns.contains(&(granted.id, position)))
    };
    let in_query =
        |position| source.read_columns().any(|column| column.stored == Stored::Table { position, mask: None });
    let key_is = |key: &IndexKey, test: &dyn Fn(usize) -> bool| match key {
        IndexKey::Column(position) => test(*position),
        IndexKey::Expression(sql) => names_in(sql, dialect).filter(|names| !names.is_empty()).is_none_or(|names| {
            let is_named = |column: &str| names.iter().any(|name| dialect.same_name(name, column));
            table.columns.iter().enumerate().any(|(position, column)| is_named(&column.name) && test(position))
        }),
    };
    // Outside PostgreSQL a table's primary key is the order in which its rows are stored.
    let is_storage = |index: &Index| {
        index.primary && (dialect.is_mysql_family() || (dialect == Dialect::Sqlite && !table.has_rowid))
    };
    let ordered = table.indexes.iter().filter(|index| {
        !index.unusable
            && !is_storage(index)
            && index.method.as_deref().is_none_or(|method| dialect == Dialect::Postgres && method != "gin")
    });
    ordered
        .filter(|index| index.keys.iter().any(|key| key_is(key, &is_protected)))
        .map(|index| {
            let leads = |test: &dyn Fn(usize) -> bool| index.keys.first().is_some_and(|key| key_is(key, test));
            Revealing { index, can_be_searched: leads(&in_filter) || leads(&in_query) || index.predicate.is_some() }
        })
        .collect()
}

/// For each index, a stored column that it lacks. `None` if one of them has them all.
fn uncovering_columns(table: &Table, revealing: &[Revealing]) -> Option<Vec<usize>> {
    let mut touched = Vec::new();
    for Revealing { index, .. } in revealing {
        let is_outside = |position: &usize| {
            let is_key = if table.has_rowid {
                table.rowid_column == Some(*position)
            } else {
                table.primary_key.contains(position)
            };
            !is_key
                && table.columns[*position].generated.is_none()
                && !index.keys.contains(&IndexKey::Column(*position))
        };
        if !touched.iter().any(is_outside) {
            touched.push((0..table.columns.len()).find(is_outside)?);
        }
    }
    Some(touched)
}

/// SQLite can be told one index to use, or none. The rowid serves either way.
fn sqlite_hint(table: &Table, revealing: &[Revealing], is_searched: impl Fn(usize) -> bool) -> IndexHint {
    let is_harmless =
        |index: &&Index| index.predicate.is_none() && !revealing.iter().any(|found| found.index.name == index.name);
    let serves =
        |index: &&Index| matches!(index.keys.first(), Some(&IndexKey::Column(position)) if is_searched(position));
    let best = table.indexes.iter().filter(is_harmless).filter(serves).max_by_key(|index| index.unique);
    let storage = table.indexes.iter().find(|index| index.primary && !table.has_rowid);
    match best.filter(|_| !table.rowid_column.is_some_and(&is_searched)).or(storage) {
        Some(index) => IndexHint { words: "INDEXED BY", purpose: "", indexes: vec![index.name.clone()] },
        None => IndexHint { words: "NOT INDEXED", purpose: "", indexes: Vec::new() },
    }
}

/// The columns that a condition compares, by their positions in their tables.
fn searched_columns(bound: &Bound) -> HashSet<(SourceId, usize)> {
    let mut searched = HashSet::default();
    let mut note = |condition: &Expr| {
        for term in condition.conjuncts() {
            let operands = match term {
                Expr::Binary(left, operator, right)
                    if matches!(operator.comparison(), Some(Comparison::Equal | Comparison::Range)) =>
                {
                    vec![left, right]
                }
                Expr::Between { operand, .. } | Expr::InList { operand, .. } | Expr::InQuery { operand, .. } => {
                    vec![operand]
                }
                _ => continue,
            };
            let columns = operands.into_iter().filter_map(|operand| operand.as_column());
            searched.extend(columns.filter_map(|column| Some((column.source, bound.table_column(column)?.1))));
        }
    };
    bound.query.for_each_select(&mut |select| {
        select.condition.iter().for_each(&mut note);
        for relation in &select.from {
            relation.children(&mut |child| {
                if let Child::Expr(condition) = child {
                    note(condition)
                }
            });
        }
    });
    searched
}
