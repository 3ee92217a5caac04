//! Faults in HAVING.

use crate::grant::Grant;
use crate::guard::govern::safe::Judge;
use crate::guard::tree::{Bound, Call, Child, ChildMut, ColumnRef, Definitions, Expr, Stored, SubqueryKind};

/// Works around a false error in MySQL (seen in 9.6). In `GROUP BY t.x HAVING t.x > 1`, the column is unknown if `t` is
/// a merged derived table that computes it, as a shelter does a masked one. A fence keeps it from being merged.
pub fn fence_masked_keys(bound: &mut Bound, grant: &Grant) {
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let is_masked = |key: &ColumnRef| matches!(bound.column(*key).stored, Stored::Table { mask: Some(_), position: _ });
    let mut masked = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        let keys = query.selects().filter(|select| select.having.is_some()).flat_map(|select| &select.group_by);
        masked.extend(keys.filter_map(|term| judge.traced(term.as_column()?).ok()).filter(is_masked));
    });
    for key in masked {
        bound.sources[key.source.0].fence();
    }
}

/// Works around a wrong result in MariaDB (seen in 10.11). In `count(*) IN (SELECT …)` it looks for a stale value, if it
/// groups in a temporary table and materializes the subquery. Inside a call the aggregate is read afresh.
pub fn wrap_sought_aggregates(bound: &mut Bound) {
    ChildMut::Query(&mut bound.query).walk(&mut |node| {
        let sought = match node {
            ChildMut::Expr(Expr::InQuery { operand, .. }) => operand,
            ChildMut::Expr(Expr::Binary(left, _, right))
                if matches!(**right, Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, _)) =>
            {
                left
            }
            _ => return,
        };
        if matches!(sought.bare(), Expr::Call(call) if call.aggregate) {
            **sought = Expr::Call(Box::new(Call::builtin("coalesce", [sought.take()])));
        }
    });
}
