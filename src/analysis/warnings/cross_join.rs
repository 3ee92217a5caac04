//! `cross_join`: tables that nothing ties together, so that every row meets every row.

use super::join_off_key::key_condition;
use crate::analysis::finding::Findings;
use crate::analysis::joins::{Islands, Joins, Sources};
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
    findings.add("cross_join", right.at, || {
        let mut pairs = joins.each(first).flat_map(|left| joins.each(second).map(move |right| (left.id, right.id)));
        let condition = pairs.find_map(|(left, right)| key_condition(subject, left, right));
        let (left, right) = (subject.source_title(left.id), subject.source_title(right.id));
        let condition = condition.unwrap_or_else(|| "that links them (find_joins gives one)".to_owned());
        (
            format!("no condition links {right} to {left}, so every row of one is paired with every row of the other"),
            format!("Add the condition {condition}. If all pairs are meant, write CROSS JOIN."),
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
    let lowest = |sources: Sources| sources & sources.wrapping_neg();
    for sides in &joins.joins {
        // `ON true` and `ON 1 = 1` say it as clearly as CROSS JOIN does.
        let is_constant =
            sides.join.shared.is_none() && sides.join.on.as_ref().is_some_and(|on| joins.mentioned(on) == 0);
        if sides.join.kind == JoinKind::Cross || is_constant {
            let right = islands.iter().find(|island| island & lowest(sides.right) != 0).unwrap_or(0);
            islands.link(if right & sides.left == 0 { lowest(sides.left) | right } else { 0 });
        }
    }
    islands
}

/// Series and lists of constants are there to be paired with everything.
fn holds_data(joins: &Joins<'_, '_>, source: &Source) -> bool {
    match joins.subject.query_of(source.id).map(|query| query.body.first()) {
        Some(Body::Select(select)) => !select.from.is_empty(),
        Some(_) => false,
        None => joins.subject.bound.source(source.id).origin != Origin::Function,
    }
}
