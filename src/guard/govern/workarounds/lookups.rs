//! Where MySQL (seen in 8.0 and 8.4) answers IN by a lookup in the one table of a subquery, and has to store that
//! table's rows first, it drops the subquery's WHERE. In a row filter, that lets other rows through.

use super::quantified;
use crate::catalog::{Catalog, TableKind};
use crate::dialect::Dialect;
use crate::guard::tree::{Body, Bound, ChildMut, Comparison, Expr, Origin, Query, Select, SourceInfo};

/// The first version that was seen to be right.
const MENDED: [u32; 3] = [9, 6, 0];

/// Beside a second table, of one row, the lookup is made in the ordinary way.
pub fn avoid_in_stored_rows(bound: &mut Bound, catalog: &Catalog) {
    if catalog.dialect != Dialect::MySql || catalog.version >= MENDED {
        return;
    }
    let may_be_stored = |source: &SourceInfo| match source.origin {
        Origin::Table(table) => source.is_fenced() || catalog.table(table).kind == TableKind::View,
        Origin::Cte(_) | Origin::Derived | Origin::Function => true,
    };
    let mut statement = bound.query.take();
    ChildMut::Query(&mut statement).walk(&mut |node| {
        if let ChildMut::Expr(expr) = node
            && let Some(select) = searched(expr).and_then(only_select)
            && matches!(Vec::from_iter(select.source_ids())[..], [only] if may_be_stored(bound.source(only)))
            && select.items.iter().any(|item| item.expr.as_column().is_some())
        {
            select.from.push(bound.one_row(Expr::number(1), false).0);
        }
    });
    bound.query = statement;
}

/// The subquery of `IN`, `= ANY` or `<> ALL`.
fn searched(expr: &mut Expr) -> Option<&mut Query> {
    match expr {
        Expr::InQuery { query, .. } => Some(query),
        _ => quantified(expr).and_then(|(comparison, query)| (comparison != Some(Comparison::Range)).then_some(query)),
    }
}

fn only_select(query: &mut Query) -> Option<&mut Select> {
    match &mut query.body {
        Body::Select(select) => select.having.is_none().then_some(select),
        Body::Nested(inner) => only_select(inner),
        Body::Values(_) | Body::Set(..) => None,
    }
}
