//! PostgreSQL (seen in 18.6) drops an outer join's equality on a column that a filter pins to one value. If the join has
//! no other, it may then move it above a second outer join, where it repeats the rows that this left unmatched.

use crate::grant::Grant;
use crate::guard::govern::safe::Judge;
use crate::guard::tree::{Bound, ColumnRef, Definitions, Expr, Relation, SourceId};

/// A fence keeps the filter's value from the planner.
pub fn fence(bound: &mut Bound, grant: &Grant) {
    let mut conditions = Vec::new();
    bound.query.for_each_select(&mut |select| {
        let outer = select.from.iter().flat_map(Relation::joins).filter(|join| join.kind.is_outer());
        conditions.extend(outer.filter_map(|join| join.on.as_ref()));
    });
    if conditions.len() < 2 {
        return;
    }
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let pinned_source = |column: ColumnRef| {
        let stored = judge.definitions.traced(column).ok()?;
        let filter = bound.source(stored.source).shelter.as_ref()?.filter.as_ref()?;
        filter.pins(bound.table_column(stored)?.1).then_some(stored.source)
    };
    let mut sources: Vec<SourceId> = Vec::new();
    for condition in conditions {
        let pairs = condition.conjuncts().into_iter().filter_map(Expr::equated_columns);
        let pinned: Vec<_> = pairs.map(|pair| pair.map(pinned_source)).collect();
        if !pinned.contains(&[None, None]) {
            sources.extend(pinned.into_iter().flatten().flatten());
        }
    }
    sources.into_iter().for_each(|source| bound.sources[source.0].fence());
}
