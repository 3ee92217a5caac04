//! A fault in HAVING.

use foldhash::HashSet;

use super::merging::keep_from_merging;
use crate::grant::Grant;
use crate::guard::govern::safe::Judge;
use crate::guard::tree::{Bound, ColumnRef, Definitions, Expr, Stored};

/// Works around a false error in MySQL (seen in 9.6). In `GROUP BY t.x HAVING t.x > 1`, the column is unknown if `t` is
/// a merged derived table that computes it, as a shelter does a masked one.
pub fn materialize_computed_keys(bound: &mut Bound, grant: &Grant) {
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let is_masked = |key: ColumnRef| matches!(bound.column(key).stored, Stored::Table { mask: Some(_), position: _ });
    let mut computing = Vec::new();
    bound.query.for_each_select(&mut |select| {
        let Some(having) = &select.having else { return };
        let mut tested = HashSet::default();
        having.any(&mut |expr| {
            tested.extend(expr.as_column().map(|column| (column.source, column.column)));
            false
        });
        for key in select.group_by.iter().filter_map(Expr::as_column) {
            computing.extend(match judge.traced(key) {
                Ok(stored) => is_masked(stored).then_some(stored.source),
                Err(_) => tested.contains(&(key.source, key.column)).then_some(key.source),
            });
        }
    });
    keep_from_merging(bound, &computing);
}
