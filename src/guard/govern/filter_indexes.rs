//! Keeps a filter's subqueries off [indexes](super::indexes) on protected columns, where they may lead the join and so
//! give the rows their order.

use foldhash::HashSet;

use super::indexes::{
    for_each_term, known_indexes, mysql_hint, postgres_setting, reads, revealing, searched_columns, sqlite_hint,
};
use crate::catalog::{Catalog, TableId};
use crate::dialect::Dialect;
use crate::guard::tree::{Bound, Child, Expr, Origin, SourceId, SubqueryKind};

/// Returns the settings that PostgreSQL needs. The columns that the filter reads are the operator's choice, and their
/// indexes stay.
pub fn avoid_revealing_in_filter(
    filter: &mut Bound,
    catalog: &Catalog,
    is_protected: &dyn Fn(TableId, usize) -> bool,
) -> Vec<&'static str> {
    let (mut settings, links) = (Vec::new(), linking_columns(filter));
    for SourceId(index) in sources_that_may_lead(filter) {
        let source = &filter.sources[index];
        let Origin::Table(id) = source.origin else { continue };
        let is_read = |position| reads(source, position);
        let is_secret = |position| is_protected(id, position) && !is_read(position);
        let mut revealing = revealing(catalog, id, &is_secret, &is_read);
        // Where all that it is joined on comes first in an index, the later keys order nothing.
        revealing.retain(|found| {
            let first = found.index.keys.iter().map_while(|key| key.column().filter(|&position| !is_secret(position)));
            let first: Vec<_> = first.collect();
            links.iter().any(|(own, position)| own.0 == index && !first.contains(position))
        });
        match catalog.dialect {
            _ if catalog.table(id).is_partly_seen => {
                filter.sources[index].index_hint = Some(known_indexes(catalog.table(id), &revealing));
            }
            _ if revealing.is_empty() => {}
            Dialect::Postgres => settings.push(postgres_setting(&revealing)),
            Dialect::MySql | Dialect::MariaDb => filter.sources[index].index_hint = Some(mysql_hint(&revealing)),
            Dialect::Sqlite => {
                let searched = searched_columns(filter);
                let is_searched = |position| searched.contains(&(SourceId(index), position));
                filter.sources[index].index_hint = Some(sqlite_hint(catalog.table(id), &revealing, is_searched));
            }
        }
    }
    settings
}

/// Those under an IN or EXISTS that must hold.
fn sources_that_may_lead(filter: &Bound) -> Vec<SourceId> {
    let mut sources = Vec::new();
    for term in filter.query.selects().flat_map(|select| &select.condition).flat_map(Expr::conjuncts) {
        let joined = if let Expr::Binary(_, _, right) = term { right } else { term };
        if let Expr::InQuery { query, negated: false, .. }
        | Expr::Subquery(SubqueryKind::Exists | SubqueryKind::Any, query) = joined
        {
            query.for_each_select(&mut |select| sources.extend(select.source_ids()));
        }
    }
    sources
}

/// The columns that are read other than by a condition on their own row.
fn linking_columns(filter: &Bound) -> Vec<(SourceId, usize)> {
    let mut local = HashSet::default();
    for_each_term(filter, |term| {
        let columns = Child::Expr(term).columns();
        if !term.has_subquery() && columns.iter().all(|column| column.source == columns[0].source) {
            local.extend(columns.into_iter().map(std::ptr::from_ref));
        }
    });
    let others = Child::Query(&filter.query)
        .columns()
        .into_iter()
        .filter(|&column| !local.contains(&std::ptr::from_ref(column)));
    others.filter_map(|column| Some((column.source, filter.table_column(*column)?.1))).collect()
}
