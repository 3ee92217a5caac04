//! PostgreSQL (seen in 18.6) drops an outer join's equality on a column that a filter pins to one value. If the join has
//! no other, it may then move it above a second outer join, where it repeats the rows that this left unmatched.

use crate::grant::Grant;
use crate::guard::govern::safe::Judge;
use crate::guard::tree::{Bound, ColumnRef, Definitions, Expr, JoinKind, Relation, SourceId};

/// A fence keeps the filter's value from the planner.
pub fn fence(bound: &mut Bound, grant: &Grant) {
    let mut conditions = Vec::new();
    bound.query.for_each_select(&mut |select| select.from.iter().for_each(|from| outer_joins(from, &mut conditions)));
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
        let pairs = condition.conjuncts().into_iter().filter_map(equated_columns);
        let pinned: Vec<_> = pairs.map(|pair| pair.map(pinned_source)).collect();
        if !pinned.contains(&[None, None]) {
            sources.extend(pinned.into_iter().flatten().flatten());
        }
    }
    sources.into_iter().for_each(|source| bound.sources[source.0].fence());
}

fn outer_joins<'a>(relation: &'a Relation, conditions: &mut Vec<&'a Expr>) {
    match relation {
        Relation::Source(_) => {}
        Relation::Group(inner, _) => outer_joins(inner, conditions),
        Relation::Join(join) => {
            let is_outer = matches!(join.kind, JoinKind::Left | JoinKind::Right | JoinKind::Full);
            conditions.extend(join.on.as_ref().filter(|_| is_outer));
            [&join.left, &join.right].into_iter().for_each(|side| outer_joins(side, conditions));
        }
    }
}

fn equated_columns(term: &Expr) -> Option<[ColumnRef; 2]> {
    match term {
        Expr::Binary(left, operator, right) if operator.text() == "=" => Some([left.as_column()?, right.as_column()?]),
        _ => None,
    }
}
