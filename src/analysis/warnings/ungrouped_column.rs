//! `ungrouped_column`: a column beside aggregates that has several values in a group, of which the engine picks any.

use foldhash::HashSet;

use super::after_grouping;
use crate::analysis::finding::Findings;
use crate::analysis::joins::{Joins, Known, column_of, is_extreme};
use crate::analysis::subject::term;
use crate::dialect::Dialect;
use crate::guard::tree::{Child, ColumnRef, Expr, Order, Select, SourceId};

const MOST_NAMED: usize = 5;

pub fn check(joins: &Joins<'_, '_>, select: &Select, order_by: &[Order], findings: &mut Findings<'_>) {
    let subject = joins.subject;
    // PostgreSQL refuses such a query itself.
    if subject.dialect == Dialect::Postgres || (subject.dialect == Dialect::Sqlite && has_one_extreme(select, order_by))
    {
        return;
    }
    let terms: Vec<&Expr> = select.group_by.iter().flat_map(rolled_up).map(|own| grouped(select, own)).collect();
    let computed: Vec<&Expr> = terms.iter().copied().filter(|term| term.as_column().is_none()).collect();
    // The order of one row does not matter.
    let order_by = if terms.is_empty() { &[] } else { order_by };
    let mut columns = Vec::new();
    after_grouping(select, order_by).for_each(|expr| outside_aggregates(joins, expr, &computed, &mut columns));
    if columns.is_empty() {
        return;
    }
    let Some(known) = known_in_group(joins, &terms) else { return };
    columns.retain(|&column| !joins.knows(&known, column));
    let Some(&first) = columns.first() else { return };
    findings.add("ungrouped_column", first.at, || {
        let mut seen = HashSet::default();
        columns.retain(|column| seen.insert((column.source, column.column)));
        let names: Vec<_> = columns.iter().take(MOST_NAMED).map(|&column| subject.column_name(column)).collect();
        let (name, list) = (&names[0], names.join(", ") + if columns.len() > MOST_NAMED { ", …" } else { "" });
        let clause = if terms.is_empty() { format!("Add GROUP BY {list}") } else { format!("Add {list} to GROUP BY") };
        (
            format!("{name} is neither grouped nor aggregated, so its value comes from an arbitrary row of the group"),
            format!("{clause}, or aggregate {}, as in max({name}).", if names.len() == 1 { "it" } else { "each" }),
        )
    });
}

fn rolled_up(term: &Expr) -> Vec<&Expr> {
    match term {
        Expr::Grouping(_, terms) => terms.iter().flat_map(rolled_up).collect(),
        Expr::Call(call) if ["rollup", "cube"].iter().any(|name| call.name().eq_ignore_ascii_case(name)) => {
            call.arguments().collect()
        }
        other => vec![other],
    }
}

fn grouped<'a>(select: &'a Select, own: &'a Expr) -> &'a Expr {
    match term(select, own) {
        Expr::Alias(output) => {
            select.items.iter().find(|item| item.output == *output).map_or(own, |item| item.expr.bare())
        }
        other => other,
    }
}

fn known_in_group(joins: &Joins<'_, '_>, terms: &[&Expr]) -> Option<Known> {
    let mut sources = 0;
    loop {
        let known = joins.given(sources, terms.iter().filter_map(|term| term.as_column()))?;
        match joins.each(!known.sources).find(|source| may_know_key(joins, &known, source.id)) {
            Some(source) => sources |= joins.bit(source.id),
            None => return Some(known),
        }
    }
}

/// Keys are not always declared. Any column of a source with none may be one, and so may either side of a join that
/// no key explains.
fn may_know_key(joins: &Joins<'_, '_>, known: &Known, source: SourceId) -> bool {
    let subject = joins.subject;
    let count = subject.bound.source(source).columns.len();
    if !subject.spend(count + joins.equalities.len()) || subject.shape(source).is_none_or(|shape| shape.keys.is_empty())
    {
        return (0..count).any(|column| joins.knows(known, column_of(source, column)));
    }
    let is_explained = |column: ColumnRef| {
        subject.is_foreign_key(column)
            || subject.shape(column.source).is_some_and(|shape| shape.is_in_key(column.column))
    };
    joins.pairs().any(|(own, other)| {
        own.source == source && joins.knows(known, own) && !is_explained(own) && !is_explained(other)
    })
}

fn outside_aggregates(joins: &Joins<'_, '_>, expr: &Expr, grouped: &[&Expr], columns: &mut Vec<ColumnRef>) {
    match expr {
        Expr::Column(column) => columns.push(*column),
        Expr::Call(call) if call.aggregate || call.name() == "any_value" => {}
        _ if !joins.subject.spend(grouped.len()) || grouped.contains(&expr) => {}
        _ => expr.children(&mut |child| {
            if let Child::Expr(inner) = child {
                outside_aggregates(joins, inner, grouped, columns);
            }
        }),
    }
}

/// Beside exactly one MIN or MAX, SQLite takes the other columns from the row that holds it.
fn has_one_extreme(select: &Select, order_by: &[Order]) -> bool {
    let mut extremes: Vec<Expr> = Vec::new();
    for expr in after_grouping(select, order_by) {
        expr.any(&mut |inner| {
            let is_new =
                matches!(inner, Expr::Call(call) if call.aggregate) && is_extreme(inner) && !extremes.contains(inner);
            if is_new && extremes.len() < 2 {
                extremes.push(inner.clone());
            }
            false
        });
    }
    extremes.len() == 1
}
