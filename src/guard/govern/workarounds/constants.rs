//! Given `a = 0 AND cot(a) > 1`, MySQL and MariaDB compute `cot(0)` as they plan, and fail, unless a key has told them
//! that no row matches. A fence takes the keys away, so the error would come where the bare table gives an answer.

use foldhash::HashSet;

use super::after_grouping;
use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::guard::govern::copies::as_range;
use crate::guard::govern::safe::Judge;
use crate::guard::tree::{Bound, Child, ColumnRef, Definitions, Expr, Query, Relation, Select, SourceId};

type Columns = HashSet<(SourceId, usize)>;

/// Rewrites such an equality so that the planner does not put the constant in the column's place.
pub fn keep_out_of_hazards(bound: &mut Bound, catalog: &Catalog) {
    if !bound.has_fence() {
        return;
    }
    let pinned = pinned_in_hazards(bound, catalog);
    // By `a = 0` MySQL lets a grouping select `a`.
    if pinned.is_empty() || (catalog.dialect == Dialect::MySql && reads_beside_keys(&bound.query)) {
        return;
    }
    bound.query.each_select_mut(&mut |select| {
        select.condition.iter_mut().for_each(|condition| loosen(condition, &pinned));
        select.each_relation_mut(&mut |relation| {
            if let Relation::Join(join) = relation {
                join.on.iter_mut().for_each(|condition| loosen(condition, &pinned));
            }
        });
    });
}

/// The columns that are equal to a constant, and whose value may reach a fenced table and a condition that can fail.
fn pinned_in_hazards(bound: &Bound, catalog: &Catalog) -> Columns {
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog, definitions: &definitions };
    // A derived table's computed column stands for itself.
    let stored = |column: &ColumnRef| key(definitions.traced(*column).unwrap_or(*column));
    let (mut pinned, mut joined, mut computed) = (Vec::new(), Columns::default(), Columns::default());
    bound.query.for_each_select(&mut |select| {
        for term in conditions(select).flat_map(Expr::conjuncts) {
            if let Some(column) = pinned_by(term) {
                pinned.push(column);
            } else if let Some(pair) = term.equated_columns() {
                joined.extend(pair.iter().map(stored));
            } else if !judge.cannot_fail(term) {
                computed.extend(Child::Expr(term).columns().into_iter().map(stored));
            }
        }
    });
    let is_fenced = |column: &(SourceId, usize)| bound.source(column.0).is_fenced();
    let joins_carry_it = !computed.is_disjoint(&joined) && joined.iter().any(is_fenced);
    let is_at_risk =
        |column| (computed.contains(&column) && is_fenced(&column)) || (joins_carry_it && joined.contains(&column));
    pinned.into_iter().filter(|column| is_at_risk(stored(column))).map(key).collect()
}

fn conditions(select: &Select) -> impl Iterator<Item = &Expr> {
    select.from.iter().flat_map(Relation::joins).filter_map(|join| join.on.as_ref()).chain(&select.condition)
}

fn pinned_by(term: &Expr) -> Option<ColumnRef> {
    let Expr::Binary(left, operator, right) = term else { return None };
    let (column, value) = left.as_column().zip(Some(right)).or(right.as_column().zip(Some(left)))?;
    let is_constant = !value.any(&mut |expr| matches!(expr, Expr::Column(_))) && !value.has_subquery();
    (operator.text() == "=" && is_constant).then_some(column)
}

fn loosen(condition: &mut Expr, pinned: &Columns) {
    match condition {
        Expr::Nested(inner) => loosen(inner, pinned),
        Expr::And(terms) => terms.iter_mut().for_each(|term| loosen(term, pinned)),
        term => {
            if let Some(column) = pinned_by(term).filter(|&column| pinned.contains(&key(column))) {
                *term = Expr::Nested(Box::new(as_range(term.take(), column)));
            }
        }
    }
}

/// Whether a grouping reads a column of its own tables that is neither one of its keys nor under an aggregate.
fn reads_beside_keys(statement: &Query) -> bool {
    fn is_loose(expr: &Expr, is_settled: &dyn Fn(ColumnRef) -> bool) -> bool {
        let mut found = matches!(expr, Expr::Column(column) if !is_settled(*column));
        if !matches!(expr, Expr::Call(call) if call.aggregate) {
            expr.children(&mut |child| found |= !matches!(child, Child::Expr(inner) if !is_loose(inner, is_settled)));
        }
        found
    }
    let mut found = false;
    Child::Query(statement).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        for select in query.selects() {
            let terms = select.group_by.iter().map(|term| match term {
                Expr::Position(position) => &select.items[*position].expr,
                other => other,
            });
            let keys: Columns = terms.filter_map(Expr::as_column).map(key).collect();
            let groups = !select.group_by.is_empty() || after_grouping(select, query).any(Expr::has_aggregate);
            let own: HashSet<_> = select.source_ids().collect();
            let is_settled = |column: ColumnRef| keys.contains(&key(column)) || !own.contains(&column.source);
            found |= groups && after_grouping(select, query).any(|expr| is_loose(expr, &is_settled));
        }
    });
    found
}

fn key(column: ColumnRef) -> (SourceId, usize) {
    (column.source, column.column)
}
