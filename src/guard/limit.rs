//! Puts the page's LIMIT and OFFSET into the tree, never above the caller's own.

use super::Page;
use super::tree::{Body, Bound, Expr, Limit, Query};
use crate::dialect::Dialect;

/// The largest LIMIT that every engine takes.
const LARGEST: u64 = i64::MAX as u64;

pub fn apply(bound: &mut Bound, page: Page, dialect: Dialect) {
    let (count, offset) = plain_numbers(&bound.query, dialect).unwrap_or_else(|| {
        let (query, mut results) = (bound.query.take(), std::mem::take(&mut bound.results));
        bound.query = bound.wrap(query, &mut results);
        bound.results = results;
        (u64::MAX, 0)
    });
    let count = count.saturating_sub(page.offset).min(page.rows.saturating_add(1)).min(LARGEST);
    let offset = offset.saturating_add(page.offset).min(LARGEST - count);
    bound.query.limit = Limit {
        count: Some(Expr::number(count)),
        offset: (offset > 0).then(|| Expr::number(offset)),
        with_ties: false,
    };
}

/// The caller's LIMIT and OFFSET, where ours can take their place.
fn plain_numbers(query: &Query, dialect: Dialect) -> Option<(u64, u64)> {
    // SQLite takes no LIMIT after VALUES, and MySQL ignores an OFFSET there.
    let ends_in_values = matches!(query.body.arms().last(), Some(Body::Values(_))) && dialect != Dialect::Postgres;
    if query.limit.with_ties || ends_in_values {
        return None;
    }
    let number = |expr: &Option<Expr>, absent| expr.as_ref().map_or(Some(absent), Expr::as_count);
    number(&query.limit.count, u64::MAX).zip(number(&query.limit.offset, 0))
}
