//! `cross_join`: tables that nothing ties together, so that every row meets every row.

use crate::analysis::finding::Findings;
use crate::analysis::joins::{Islands, Joins};
use crate::analysis::keys::key_condition;
use crate::catalog::TableId;
use crate::guard::tree::{Body, Expr, JoinKind, Origin, Select, Source};

pub fn check(joins: &Joins<'_, '_>, select: &Select, findings: &mut Findings<'_>) {
    let subject = joins.subject;
    let islands = islands(joins, select);
    if islands.iter().count() < 2 {
        return;
    }
    let Some(single) = joins.given(0, []) else { return };
    let mut large =
        islands.iter().filter(|island| joins.each(island & !single.sources).any(|source| holds_data(joins, source)));
    let (Some(first), Some(second)) = (large.next(), large.next()) else { return };
    let (Some(left), Some(right)) = (joins.each(first).next(), joins.each(second).next()) else { return };
    if looked_up(joins, left).is_some_and(|table| looked_up(joins, right) == Some(table)) {
        return;
    }
    findings.add("cross_join", right.at, || {
        let mut pairs = joins.each(first).flat_map(|left| joins.each(second).map(move |right| (left.id, right.id)));
        let condition = pairs.find_map(|(left, right)| key_condition(subject, left, right));
        let (left, right) = (subject.source_title(left.id), subject.source_title(right.id));
        let fix = condition.map_or_else(
            || "Join them on a condition; find_joins gives the way through other tables.".to_owned(),
            |condition| format!("Add the condition {condition}."),
        );
        (
            format!("no condition links {right} to {left}, so every row of one is paired with every row of the other"),
            format!("{fix} If all pairs are meant, write CROSS JOIN."),
        )
    });
}

fn islands(joins: &Joins<'_, '_>, select: &Select) -> Islands {
    let mut islands = Islands::of(joins);
    if joins.sources.len() < 2 {
        return islands;
    }
    let having = select.having.iter().flat_map(Expr::conjuncts).filter(|term| !term.has_aggregate());
    for condition in joins.conditions.iter().map(|condition| condition.expr).chain(having) {
        islands.link(joins.mentioned(condition));
    }
    for source in &joins.sources {
        source.children(&mut |child| islands.link(joins.bit(source.id) | joins.mentioned_in(child)));
    }
    for sides in &joins.joins {
        // `ON true` and `ON 1 = 1` say it as clearly as CROSS JOIN does.
        let is_constant =
            sides.join.shared.is_none() && sides.join.on.as_ref().is_some_and(|on| joins.mentioned(on) == 0);
        if sides.join.kind == JoinKind::Cross || is_constant {
            let right = islands.iter().find(|island| island & sides.right.isolate_lowest_one() != 0).unwrap_or(0);
            islands.link(if right & sides.left == 0 { sides.left.isolate_lowest_one() | right } else { 0 });
        }
    }
    islands
}

/// The table in which this source looks for a value. Two lookups in one table are put side by side to compare them.
fn looked_up(joins: &Joins<'_, '_>, source: &Source) -> Option<TableId> {
    let subject = joins.subject;
    if let Origin::Table(table) = subject.bound.source(source.id).origin {
        let is_lookup = |expr: &Expr| is_equality(expr) && joins.mentioned(expr) == joins.bit(source.id);
        return joins.conditions.iter().any(|condition| is_lookup(condition.expr)).then_some(table);
    }
    let select = subject.definitions().query(source.id)?.as_select()?;
    let is_lookup = select.condition.as_ref()?.conjuncts().into_iter().any(is_equality);
    match subject.bound.source(select.from.first()?.sources().first()?.id).origin {
        Origin::Table(table) if is_lookup => Some(table),
        _ => None,
    }
}

fn is_equality(condition: &Expr) -> bool {
    matches!(condition, Expr::Binary(left, operator, right) if operator.text() == "=" && left.as_column().and(right.as_column()).is_none())
}

/// Series and lists of constants are there to be paired with everything.
fn holds_data(joins: &Joins<'_, '_>, source: &Source) -> bool {
    match joins.subject.definitions().query(source.id).map(|query| query.body.first()) {
        Some(Body::Select(select)) => !select.from.is_empty(),
        Some(_) => false,
        None => joins.subject.bound.source(source.id).origin != Origin::Function,
    }
}
