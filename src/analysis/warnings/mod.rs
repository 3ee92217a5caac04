//! Queries that run, and probably answer the wrong question. One rule a file.

mod cross_join;
mod fan_out;
mod integer_division;
mod join_off_key;
mod masked_value;
mod not_in_nullable;
mod null_comparison;
mod outer_join_filtered;
mod ungrouped_column;

use super::finding::{Finding, Findings};
use super::joins::Joins;
use super::subject::{Subject, aggregates};
use crate::grant::Grant;
use crate::guard::ApprovedQuery;
use crate::guard::tree::{Child, Expr, Order, Origin, Relation, Select};

/// `sql` is the text that `query` was approved from. A lookup in one table costs two walks and no allocation.
pub fn warnings(sql: &str, query: &ApprovedQuery, grant: &Grant) -> Vec<Finding> {
    let Some(bound) = query.bound() else { return Vec::new() };
    let (subject, mut findings) = (Subject::new(bound, grant), Findings::new(sql));
    bound.with_stack(|| {
        let mut divides = false;
        Child::Query(&bound.query).walk(&mut |child| {
            if let Child::Expr(expr) = child {
                null_comparison::check(&subject, expr, &mut findings);
                not_in_nullable::check(&subject, expr, &mut findings);
                divides |= integer_division::is_division(expr);
            }
        });
        if divides {
            integer_division::check(&subject, &mut findings);
        }
        if query.is_governed() {
            masked_value::check(&subject, &mut findings);
        }
        subject.each_select(&mut |select, query| {
            let order_by = query.map_or([].as_slice(), |query| &query.order_by);
            let aggregates = aggregates(select) || order_by.iter().any(|term| term.expr.has_aggregate());
            if !aggregates && reads_one_table(&subject, select) {
                return;
            }
            let Some(joins) = Joins::of(&subject, select) else { return };
            cross_join::check(&joins, select, &mut findings);
            join_off_key::check(&joins, &mut findings);
            outer_join_filtered::check(&joins, &mut findings);
            if aggregates {
                fan_out::check(&joins, select, order_by, &mut findings);
                ungrouped_column::check(&joins, select, order_by, &mut findings);
            } else {
                fan_out::check_windows(&joins, select, order_by, &mut findings);
            }
        });
    });
    findings.finish()
}

fn reads_one_table(subject: &Subject<'_>, select: &Select) -> bool {
    match select.from.as_slice() {
        [] => true,
        [Relation::Source(source)] => matches!(subject.bound.source(source.id).origin, Origin::Table(_)),
        _ => false,
    }
}

/// The expressions that are computed for each group.
fn after_grouping<'a>(select: &'a Select, order_by: &'a [Order]) -> impl Iterator<Item = &'a Expr> {
    select.items.iter().map(|item| &item.expr).chain(&select.having).chain(order_by.iter().map(|term| &term.expr))
}
