//! Keeps the planner off indexes on protected columns. Rows that come from one come in that column's order, which a
//! query with no ORDER BY would show.

use foldhash::{HashMap, HashSet};

use crate::catalog::{Catalog, Index, IndexKey, Table, TableId};
use crate::dialect::Dialect;
use crate::grant::{Grant, GrantedTable};
use crate::guard::tree::{
    Bound, Child, Comparison, Definitions, Expr, IndexHint, Origin, SourceId, SourceInfo, Stored,
};
use crate::guard::{RowFilter, names_in};

const NO_INDEX_ONLY_SCANS: &str = "enable_indexonlyscan = off";
/// Bitmap scans remain, and read rows in the order in which they are stored.
const NO_INDEX_SCANS: &str = "enable_indexscan = off";
/// SQLite's planner looks through these functions.
const LIKELIHOODS: [&str; 3] = ["likely", "unlikely", "likelihood"];

/// An index whose order follows protected data.
pub(super) struct Revealing<'a> {
    pub index: &'a Index,
    /// A condition of this query's can lead the planner to it. Otherwise it serves only as a narrower copy of the table.
    can_be_searched: bool,
}

/// Returns the settings that PostgreSQL needs, which has no hints.
pub fn avoid_revealing(bound: &mut Bound, grant: &Grant) -> Vec<&'static str> {
    let mut settings = Vec::new();
    let mut searched = None;
    let mut equated = None;
    for index in 0..bound.sources.len() {
        let Origin::Table(id) = bound.sources[index].origin else { continue };
        let Some(granted) = grant.table(id).filter(|granted| granted.is_governed()) else { continue };
        let table = grant.catalog().table(id);
        settings.extend(granted.filter.iter().flat_map(RowFilter::planner_settings));
        let is_read =
            |position| filter_columns(granted).any(|own| own == position) || reads(&bound.sources[index], position);
        let revealing = revealing(grant.catalog(), id, &|position| is_protected(granted, position), &is_read);
        match grant.dialect() {
            _ if table.is_partly_seen => bound.sources[index].index_hint = Some(known_indexes(table, &revealing)),
            _ if revealing.is_empty() => {}
            Dialect::Postgres => settings.push(postgres_setting(&revealing)),
            Dialect::MySql | Dialect::MariaDb => bound.sources[index].index_hint = Some(mysql_hint(&revealing)),
            Dialect::Sqlite => match uncovering_columns(table, granted, &revealing) {
                Some(touched) => bound.sources[index].shelter.get_or_insert_default().touched = touched,
                None => {
                    let searched = searched.get_or_insert_with(|| searched_columns(bound));
                    let hint =
                        sqlite_hint(table, &revealing, |position| searched.contains(&(SourceId(index), position)));
                    bound.sources[index].index_hint = Some(hint);
                }
            },
        }
        if grant.dialect() == Dialect::Sqlite
            && bound.sources.len() > 1
            && reads_protected(granted, &bound.sources[index])
        {
            let equated = equated.get_or_insert_with(|| equated_columns(bound));
            let is_equated = |position| equated.contains(&(SourceId(index), position));
            avoid_automatic_index(&mut bound.sources[index], table, granted, &revealing, is_equated);
        }
    }
    settings.sort_unstable();
    settings.dedup();
    settings
}

pub(super) fn postgres_setting(revealing: &[Revealing]) -> &'static str {
    if revealing.iter().any(|found| found.can_be_searched) { NO_INDEX_SCANS } else { NO_INDEX_ONLY_SCANS }
}

pub(super) fn mysql_hint(revealing: &[Revealing]) -> IndexHint {
    let indexes = revealing.iter().map(|found| found.index.name.clone()).collect();
    IndexHint { words: "IGNORE INDEX", purpose: "", indexes }
}

/// MariaDB does not list an index that has a column which the account does not see.
pub(super) fn known_indexes(table: &Table, revealing: &[Revealing]) -> IndexHint {
    let is_harmless = |index: &&Index| {
        let is_known = index.primary || !index.keys.contains(&IndexKey::Expression(String::new()));
        is_known && !index.unusable && !revealing.iter().any(|found| found.index.name == index.name)
    };
    let indexes = table.indexes.iter().filter(is_harmless).map(|index| index.name.clone()).collect();
    IndexHint { words: "USE INDEX", purpose: "", indexes }
}

pub(super) fn reads(source: &SourceInfo, position: usize) -> bool {
    source.read_columns().any(|column| column.stored == Stored::Table { position, mask: None })
}

pub(super) fn revealing<'a>(
    catalog: &'a Catalog,
    id: TableId,
    is_protected: &dyn Fn(usize) -> bool,
    is_read: &dyn Fn(usize) -> bool,
) -> Vec<Revealing<'a>> {
    let (table, dialect) = (catalog.table(id), catalog.dialect);
    let key_is = |key: &IndexKey, test: &dyn Fn(usize) -> bool| key_reads(key, table, dialect, test);
    // Outside PostgreSQL a table's primary key is the order in which its rows are stored.
    let is_storage = |index: &Index| {
        index.primary && (dialect.is_mysql_family() || (dialect == Dialect::Sqlite && !table.has_rowid))
    };
    let ordered = catalog.usable_indexes(id).filter(|index| {
        !is_storage(index)
            && index.method.as_deref().is_none_or(|method| dialect == Dialect::Postgres && method != "gin")
    });
    ordered
        .filter(|index| index.keys.iter().any(|key| key_is(key, is_protected)))
        .map(|index| {
            // A condition on a later key will do: the engines skip over the first, or read the whole index.
            let is_read = index.keys.iter().any(|key| key_is(key, is_read));
            Revealing { index, can_be_searched: is_read || index.predicate.is_some() }
        })
        .collect()
}

fn is_protected(granted: &GrantedTable, position: usize) -> bool {
    !granted.shows_plainly(position) && !is_pinned(granted, position)
}

fn is_pinned(granted: &GrantedTable, position: usize) -> bool {
    granted.filter.as_ref().is_some_and(|filter| filter.pins(position))
}

/// The table's own columns that its filter reads.
fn filter_columns(granted: &GrantedTable) -> impl Iterator<Item = usize> {
    let columns = granted.filter.iter().flat_map(|filter| &filter.reads().columns);
    columns.filter(|(table, _)| *table == granted.id).map(|&(_, position)| position)
}

pub fn leads_an_index(table: &Table, position: usize) -> bool {
    table.primary_key.first() == Some(&position)
        || table.indexes.iter().any(|index| index.keys.first() == Some(&IndexKey::Column(position)))
}

/// Whether the SQL that we send reads a protected column of this source.
fn reads_protected(granted: &GrantedTable, source: &SourceInfo) -> bool {
    let touched = source.shelter.iter().flat_map(|shelter| shelter.touched.iter().copied());
    source.read_columns().any(|column| column.mask().is_some())
        || filter_columns(granted).chain(touched).any(|position| is_protected(granted, position))
}

/// For an equality on a column that leads no index SQLite may build one, and sorts it by every column that is read.
/// Any hint forbids that. Where no key serves the join instead, a fence has it index the visible values.
fn avoid_automatic_index(
    source: &mut SourceInfo,
    table: &Table,
    granted: &GrantedTable,
    revealing: &[Revealing],
    is_equated: impl Fn(usize) -> bool,
) {
    let any_column = |test: &dyn Fn(usize) -> bool| (0..table.columns.len()).any(test);
    let has_key = any_column(&|position| is_equated(position) && leads_an_index(table, position));
    let may_be_indexed = any_column(&|position| {
        (is_equated(position) || (!has_key && is_pinned(granted, position))) && !leads_an_index(table, position)
    });
    if !may_be_indexed || source.index_hint.is_some() {
        return;
    }
    if has_key {
        source.index_hint = Some(sqlite_hint(table, revealing, is_equated));
    } else {
        source.shelter.get_or_insert_default().fenced = true;
    }
}

/// Whether an index's key reads a column for which `test` holds. An expression that cannot be read may read any, as
/// may one that takes PostgreSQL's whole row.
pub fn key_reads(key: &IndexKey, table: &Table, dialect: Dialect, test: &dyn Fn(usize) -> bool) -> bool {
    match key {
        IndexKey::Column(position) => test(*position),
        IndexKey::Expression(sql) => {
            let names = names_in(sql, dialect)
                .filter(|names| !names.is_empty() && !sql.contains(".*)") && !sql.contains(".*,"));
            let is_named = |column: &str| {
                names.as_ref().is_none_or(|names| names.iter().any(|name| dialect.same_name(name, column)))
            };
            table.columns.iter().enumerate().any(|(position, column)| is_named(&column.name) && test(position))
        }
    }
}

/// For each index, a stored column that it lacks. `None` if one of them has them all, or can be searched.
fn uncovering_columns(table: &Table, granted: &GrantedTable, revealing: &[Revealing]) -> Option<Vec<usize>> {
    let mut touched = Vec::new();
    for Revealing { index, can_be_searched } in revealing {
        if *can_be_searched {
            return None;
        }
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
            let outside = (0..table.columns.len()).filter(is_outside);
            touched.push(outside.min_by_key(|&position| is_protected(granted, position))?);
        }
    }
    Some(touched)
}

/// SQLite can be told one index to use, or none. The rowid serves either way.
pub(super) fn sqlite_hint(table: &Table, revealing: &[Revealing], is_searched: impl Fn(usize) -> bool) -> IndexHint {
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
pub(super) fn searched_columns(bound: &Bound) -> HashSet<(SourceId, usize)> {
    let mut searched = HashSet::default();
    for_each_term(bound, |term| {
        let operands = match term {
            Expr::Binary(left, operator, right)
                if matches!(operator.comparison(), Some(Comparison::Equal | Comparison::Range)) =>
            {
                vec![left, right]
            }
            Expr::Between { operand, .. } | Expr::InList { operand, .. } | Expr::InQuery { operand, .. } => {
                vec![operand]
            }
            _ => return,
        };
        let columns = operands.into_iter().filter_map(|operand| operand.as_column());
        searched.extend(columns.filter_map(|column| Some((column.source, bound.table_column(column)?.1))));
    });
    searched
}

/// The columns that a condition may hold equal to something, also through the aliases and subqueries that pass them on.
/// SQLite finds an equality under `likely()`, COLLATE or `OR 0` too, so one at any depth counts.
fn equated_columns(bound: &Bound) -> HashSet<(SourceId, usize)> {
    let (mut pending, mut aliases) = (Vec::new(), HashMap::default());
    for_each_term(bound, |term| pending.push((term, false)));
    bound
        .query
        .for_each_select(&mut |select| aliases.extend(select.items.iter().map(|item| (item.output, &item.expr))));
    let (definitions, mut seen, mut equated) = (Definitions::of(bound), HashSet::default(), HashSet::default());
    while let Some((expr, is_operand)) = pending.pop() {
        if !seen.insert((std::ptr::from_ref(expr), is_operand)) {
            continue;
        }
        let holds_operands = match expr {
            Expr::Column(column) => {
                let stored = bound.table_column(*column).filter(|_| is_operand);
                equated.extend(stored.map(|(_, position)| (column.source, position)));
                let selects = definitions.query(column.source).into_iter().flat_map(|query| query.selects());
                pending.extend(selects.filter_map(|select| Some((&select.items.get(column.column)?.expr, is_operand))));
                continue;
            }
            Expr::Alias(output) => {
                pending.extend(aliases.get(output).map(|&item| (item, is_operand)));
                continue;
            }
            Expr::Binary(_, operator, _) => {
                matches!(operator.comparison(), Some(Comparison::Equal | Comparison::NullSafe))
            }
            Expr::InList { list, .. } => list.len() == 1,
            Expr::Call(call) => is_operand && LIKELIHOODS.iter().any(|name| call.name().eq_ignore_ascii_case(name)),
            other => is_operand && matches!(other, Expr::Nested(_) | Expr::Collate(..) | Expr::Row(..)),
        };
        expr.children(&mut |child| {
            if let Child::Expr(inner) = child {
                pending.push((inner, holds_operands));
            }
        });
    }
    equated
}

/// Visits the terms of every ON, WHERE and HAVING.
pub(super) fn for_each_term<'a>(bound: &'a Bound, mut visit: impl FnMut(&'a Expr)) {
    bound.query.for_each_select(&mut |select| {
        let mut conditions: Vec<&Expr> = select.condition.iter().chain(&select.having).collect();
        for relation in &select.from {
            relation.children(&mut |child| {
                if let Child::Expr(condition) = child {
                    conditions.push(condition)
                }
            });
        }
        conditions.into_iter().flat_map(Expr::conjuncts).for_each(&mut visit);
    });
}
