//! An index of vectors gives only so many neighbours, from all rows. The filtered ones among them would leave a gap that
//! shows where they lie. GiST is exact, but computes their distances, which can fail. A fence keeps ORDER BY from both.

use std::cell::LazyCell;

use super::indexes::{key_reads, reads};
use crate::catalog::{Catalog, Index};
use crate::dialect::Dialect;
use crate::guard::tree::{Bound, Child, Expr, Origin};

pub fn fence(bound: &mut Bound, catalog: &Catalog) {
    let has_distance = LazyCell::new(|| has_a_distance(Child::Query(&bound.query)));
    let finds_neighbours = |index: &&Index| match index.method.as_deref() {
        None | Some("bloom" | "brin" | "fulltext" | "gin" | "hash" | "rtree" | "spatial") => false,
        // MariaDB's distances are calls.
        Some(_) => catalog.dialect != Dialect::Postgres || *has_distance,
    };
    for source in &mut bound.sources {
        let Origin::Table(id) = source.origin else { continue };
        let is_filtered = source.shelter.as_ref().is_some_and(|shelter| shelter.filter.is_some());
        let is_read = |key| key_reads(key, catalog.table(id), catalog.dialect, &|position| reads(source, position));
        if is_filtered && catalog.usable_indexes(id).filter(finds_neighbours).flat_map(|index| &index.keys).any(is_read)
        {
            source.fence();
        }
    }
}

/// `<->` and its like.
fn has_a_distance(query: Child) -> bool {
    let mut found = false;
    query.walk(&mut |node| {
        if let Child::Expr(Expr::Binary(_, operator, _)) = node {
            let symbol = operator.text();
            found |= symbol.len() > 2 && symbol.starts_with(['<', '|']) && symbol.ends_with(['>', '|']);
        }
    });
    found
}
