//! What a part of a query reads of the queries around it.

use foldhash::HashSet;

use crate::guard::tree::{Child, Expr, Query, Select, SourceId};

/// Whether it reads a column of a query around it.
pub fn is_correlated(query: &Query) -> bool {
    let (mut own, mut read) = (HashSet::default(), Vec::new());
    Child::Query(query).walk(&mut |node| match node {
        Child::Query(inner) => own.extend(inner.selects().flat_map(Select::source_ids)),
        Child::Expr(Expr::Column(column)) => read.push(column.source),
        Child::Expr(_) => {}
    });
    read.iter().any(|source| !own.contains(source))
}

/// Whether it reads an alias of a query around it, which a derived table cannot.
pub fn reads_outer_alias(node: Child) -> bool {
    let (mut own, mut read) = (HashSet::default(), Vec::new());
    node.walk(&mut |node| match node {
        Child::Query(inner) => own.extend(inner.selects().flat_map(|select| &select.items).map(|item| item.output)),
        Child::Expr(Expr::Alias(output)) => read.push(*output),
        Child::Expr(_) => {}
    });
    read.iter().any(|output| !own.contains(output))
}

pub fn own_sources(select: &Select) -> HashSet<SourceId> {
    select.source_ids().collect()
}

/// An aggregate in a subquery belongs to the query whose columns it reads, and may to one whose alias it reads.
pub fn aggregates_columns_of(expr: &Expr, sources: &HashSet<SourceId>) -> bool {
    let mut is_theirs = |inner: &Expr| match inner {
        Expr::Column(column) => sources.contains(&column.source),
        other => matches!(other, Expr::Alias(_)),
    };
    let mut found = false;
    Child::Expr(expr).walk(&mut |node| {
        if let Child::Expr(aggregate @ Expr::Call(call)) = node {
            found |= call.aggregate && aggregate.any(&mut is_theirs);
        }
    });
    found
}
