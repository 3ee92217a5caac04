//! PostgreSQL takes a FULL JOIN with no equality only where it can simplify it, by a NOT NULL column or a later
//! condition. A fence or a mask may hide those from it.

use foldhash::HashSet;

use crate::guard::tree::{Bound, Expr, Join, JoinKind, Relation, SourceId};

pub fn lend_keys(bound: &mut Bound) {
    bound.query.each_select_mut(&mut |select| {
        select.each_relation_mut(&mut |relation| {
            if let Relation::Join(join) = relation {
                join.needs_key = join.kind == JoinKind::Full && lacks_equality(join);
            }
        });
    });
}

/// A constant condition needs none.
fn lacks_equality(join: &Join) -> bool {
    let Some(on) = join.on.as_ref().filter(|on| !matches!(on.bare(), Expr::Literal(_))) else { return false };
    let right: HashSet<SourceId> = join.right.sources().into_iter().map(|source| source.id).collect();
    // Whether it reads the left side, and the right one.
    let sides = |operand: &Expr| {
        [false, true].map(|is_right| {
            operand.any(&mut |expr| matches!(expr, Expr::Column(column) if right.contains(&column.source) == is_right))
        })
    };
    !on.conjuncts().into_iter().any(|term| {
        matches!(term, Expr::Binary(one, operator, other) if operator.text() == "="
            && matches!([sides(one), sides(other)], [[true, false], [false, true]] | [[false, true], [true, false]]))
    })
}
