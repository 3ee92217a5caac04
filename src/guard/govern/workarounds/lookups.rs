//! Where MySQL (seen in 8.0 and 8.4) answers IN by a lookup in the one table of a subquery, and has to store that
//! table's rows first, it drops the subquery's WHERE. In a row filter, that lets other rows through.

use super::put_inside_a_call;
use crate::catalog::{Catalog, TableKind};
use crate::dialect::Dialect;
use crate::guard::tree::{Body, Bound, ChildMut, Expr, Origin, Query, Select, SourceInfo, SubqueryKind};

/// The first version that was seen to be right.
const MENDED: [u32; 3] = [9, 6, 0];

/// No key is made of a call.
pub fn avoid_in_stored_rows(bound: &mut Bound, catalog: &Catalog) {
    if catalog.dialect != Dialect::MySql || catalog.version >= MENDED {
        return;
    }
    let may_be_stored = |source: &SourceInfo| match source.origin {
        Origin::Table(table) => source.is_fenced() || catalog.table(table).kind == TableKind::View,
        Origin::Cte(_) | Origin::Derived | Origin::Function => true,
    };
    let Bound { query, sources, .. } = bound;
    ChildMut::Query(query).walk(&mut |node| {
        if let ChildMut::Expr(
            Expr::InQuery { query, .. } | Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, query),
        ) = node
            && let Some(select) = only_select(query).filter(|select| select.group_by.is_empty())
            && matches!(Vec::from_iter(select.source_ids())[..], [only] if may_be_stored(&sources[only.0]))
        {
            let columns = select.items.iter_mut().map(|item| &mut item.expr).filter(|expr| expr.as_column().is_some());
            columns.for_each(put_inside_a_call);
        }
    });
}

/// HAVING finds a column only where it is selected as it is.
fn only_select(query: &mut Query) -> Option<&mut Select> {
    match &mut query.body {
        Body::Select(select) => select.having.is_none().then_some(select),
        Body::Nested(inner) => only_select(inner),
        Body::Values(_) | Body::Set(..) => None,
    }
}
