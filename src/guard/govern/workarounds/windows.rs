//! Faults where a window function reads a shelter.

use foldhash::HashSet;

use super::reach::{is_correlated, own_sources, reads_outer_alias};
use super::{after_grouping, outside_subqueries, put_inside_a_call, wrap, wrap_subqueries};
use crate::guard::tree::{
    At, Body, Bound, Child, ColumnRef, Expr, Item, Output, OutputId, Part, Query, Select, SourceId, SourceInfo,
    SubqueryKind,
};

/// Beside grouping or a subquery, MariaDB (seen in 10.11) may read a merged derived table's column from whichever row it
/// fetched last, which the filter need not have passed. Beside a second window it may lose a masked column's value. A
/// fence keeps a shelter from being merged.
pub fn fence_all(bound: &mut Bound) {
    let (mut has_window, mut follows_grouping, mut has_subquery) = (false, false, false);
    let mut windows = 0;
    Child::Query(&bound.query).walk(&mut |node| match node {
        Child::Query(query) => {
            for select in query.selects().filter(|select| after_grouping(select, query).any(Expr::has_window)) {
                has_window = true;
                follows_grouping |=
                    !select.group_by.is_empty() || after_grouping(select, query).any(Expr::has_aggregate);
            }
        }
        Child::Expr(Expr::Call(call)) => windows += usize::from(call.over.is_some()),
        Child::Expr(expr) => has_subquery |= matches!(expr, Expr::Subquery(..) | Expr::InQuery { .. }),
    });
    if follows_grouping || windows > 1 || (has_window && has_subquery) {
        bound.sources.iter_mut().for_each(SourceInfo::fence);
    }
}

/// Where a window's argument is an outer query's column from a merged table, MariaDB (seen in 10.11) keeps its first
/// value, or crashes. Inside a call it does neither.
pub fn wrap_outer_arguments(bound: &mut Bound) {
    bound.query.each_select_mut(&mut |select| {
        if !select.items.iter().any(|item| item.expr.has_window()) {
            return;
        }
        let own = own_sources(select);
        let is_outer = |argument: &Expr| argument.as_column().is_some_and(|column| !own.contains(&column.source));
        for item in &mut select.items {
            outside_subqueries(&mut item.expr, &mut |expr| {
                if let Expr::Call(call) = expr
                    && call.over.is_some()
                    && let Some([Part::Expr(argument), ..]) = call.parts.as_deref_mut()
                    && is_outer(argument)
                {
                    put_inside_a_call(argument);
                }
            });
        }
    });
}

/// MySQL (seen in 9.6) takes a window under IN only if it can materialize the subquery. It cannot where that reads a
/// variable, as the `hash` mask does, or an outer row that a fence keeps from being a constant. It takes any window in a
/// derived table.
pub fn wrap_under_in(bound: &mut Bound) {
    wrap_subqueries(bound, |expr| {
        let (Expr::InQuery { query, .. } | Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, query)) = expr else {
            return None;
        };
        query.as_select()?.items.iter().any(|item| item.expr.has_window()).then_some(query)
    });
}

/// Where a window stands beside an aggregate of no rows, MariaDB (seen in 10.11) may give 0 for NULL, or crash. It does
/// neither if a derived table computes the aggregates.
pub fn separate_from_totals(bound: &mut Bound) {
    let mut statement = bound.query.take();
    statement.each_query_mut(&mut |query| {
        let sorts_by_results = query.order_by.iter().all(|term| matches!(term.expr, Expr::Position(_)));
        // MariaDB's derived tables see no outer query.
        if sorts_by_results
            && query.selects().any(is_window_on_totals)
            && !is_correlated(query)
            && !reads_outer_alias(Child::Query(query))
        {
            query.selects_mut().filter(|select| is_window_on_totals(select)).for_each(|select| separate(select, bound));
        }
    });
    bound.query = statement;
}

/// Whether, with no GROUP BY, it has a window and reads its rows only through aggregates.
fn is_window_on_totals(select: &Select) -> bool {
    let items = || select.items.iter().map(|item| &item.expr);
    if !select.group_by.is_empty() || !items().any(Expr::has_window) || !items().any(Expr::has_aggregate) {
        return false;
    }
    let own = own_sources(select);
    let mut is_tied = select.having.is_some();
    items().for_each(|item| is_tied |= is_tied_to_rows(Child::Expr(item), &own, false));
    for (_, window) in &select.windows {
        window.exprs(&mut |expr| is_tied |= is_tied_to_rows(Child::Expr(expr), &own, false));
    }
    !is_tied
}

fn is_tied_to_rows(node: Child, own: &HashSet<SourceId>, is_in_subquery: bool) -> bool {
    let mut is_tied = false;
    match node {
        Child::Expr(Expr::Call(call)) if call.aggregate && !is_in_subquery => is_tied = reads_outer_alias(node),
        Child::Expr(Expr::Column(column)) => is_tied = own.contains(&column.source),
        Child::Expr(Expr::Alias(_)) => is_tied = true,
        Child::Expr(expr) => expr.children(&mut |child| is_tied |= is_tied_to_rows(child, own, is_in_subquery)),
        Child::Query(query) => query.children(&mut |child| is_tied |= is_tied_to_rows(child, own, true)),
    }
    is_tied
}

fn separate(select: &mut Select, bound: &mut Bound) {
    let (source, mut items) = (SourceId(bound.sources.len()), Vec::new());
    let mut take_aggregates = |expr: &mut Expr| {
        outside_subqueries(expr, &mut |expr| {
            if matches!(expr, Expr::Call(call) if call.aggregate) {
                let column = Expr::Column(ColumnRef { source, column: items.len(), at: At::default() });
                let output = OutputId(bound.outputs.len());
                bound.outputs.push(Output::default());
                items.push(Item { output, ..Item::of(std::mem::replace(expr, column)) });
            }
        });
    };
    select.items.iter_mut().for_each(|item| take_aggregates(&mut item.expr));
    select.windows.iter_mut().for_each(|(_, window)| window.exprs_mut(&mut take_aggregates));
    let (from, condition) = (std::mem::take(&mut select.from), select.condition.take());
    let mut totals = Query::of(Body::Select(Box::new(Select { items, from, condition, ..Select::default() })));
    wrap(bound, &mut totals);
    select.from = totals.selects_mut().flat_map(|outer| std::mem::take(&mut outer.from)).collect();
}
