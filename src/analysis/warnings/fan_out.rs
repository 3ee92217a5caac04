//! `fan_out`: SUM or AVG over rows that a join repeats.

use super::after_grouping;
use crate::analysis::finding::Findings;
use crate::analysis::joins::Joins;
use crate::analysis::repeats::{Repeat, Repeats, measures};
use crate::analysis::subject::{Subject, term};
use crate::guard::tree::{Call, ColumnRef, Expr, Order, Select};

pub fn check(joins: &Joins<'_, '_>, select: &Select, order_by: &[Order], findings: &mut Findings<'_>) {
    let groups: Vec<ColumnRef> = select.group_by.iter().filter_map(|own| term(select, own).as_column()).collect();
    let mut repeats = None;
    each_sum(select, order_by, &mut |expr, call| {
        if call.aggregate {
            check_sum(joins, repeats.get_or_insert_with(|| Repeats::new(joins, &groups)), expr, call, findings);
        }
    });
}

/// In a SELECT that does not aggregate, a window's partitions are the groups.
pub fn check_windows(joins: &Joins<'_, '_>, select: &Select, order_by: &[Order], findings: &mut Findings<'_>) {
    each_sum(select, order_by, &mut |expr, call| {
        let Some(window) = call.over.as_ref().filter(|window| window.base.is_none()) else { return };
        let groups: Vec<ColumnRef> = window.partition_by.iter().filter_map(Expr::as_column).collect();
        check_sum(joins, &mut Repeats::new(joins, &groups), expr, call, findings);
    });
}

fn each_sum(select: &Select, order_by: &[Order], visit: &mut dyn FnMut(&Expr, &Call)) {
    let adds_up = |call: &Call| matches!(call.name(), "sum" | "avg" | "total") && !call.has_words("DISTINCT");
    for expr in after_grouping(select, order_by) {
        expr.any(&mut |inner| {
            match inner {
                Expr::Call(call) if adds_up(call) => visit(inner, call),
                _ => {}
            }
            false
        });
    }
}

fn check_sum(
    joins: &Joins<'_, '_>,
    repeats: &mut Repeats<'_, '_, '_>,
    expr: &Expr,
    call: &Call,
    findings: &mut Findings<'_>,
) {
    let mut columns = Vec::new();
    call.arguments().for_each(|argument| measures(argument, &mut columns));
    // The average of one value is that value, however often it comes.
    let is_fixed = |known| columns.iter().all(|&column| joins.knows(known, column));
    if call.name() == "avg" && repeats.within_group.as_ref().is_none_or(is_fixed) {
        return;
    }
    if let Some(repeat) = repeats.of(&columns) {
        findings.add("fan_out", call.at(), || words(joins.subject, expr, repeat));
    }
}

fn words(subject: &Subject<'_>, aggregate: &Expr, Repeat { of, by, link }: Repeat) -> (String, String) {
    let (aggregate, link) = (subject.sketch(aggregate), subject.column_name(link));
    let (of, by, alias) = (subject.source_title(of), subject.source_title(by), subject.source_name(by));
    (
        format!("{aggregate} counts a row of {of} once for each row of {by} that is joined to it"),
        format!(
            "To count each once, group {alias} by {link} in a subquery and join that, \
             or use EXISTS where {alias} only filters."
        ),
    )
}
