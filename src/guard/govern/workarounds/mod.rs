//! Steers round faults of the servers' planners that our SQL would set off, or that would show a filtered row. Each
//! is described where it is avoided.

mod constants;
mod correlation;
mod full_joins;
mod having;
mod lookups;
mod merging;
mod namesakes;
mod null_safe;
mod pinned_joins;
mod reach;
mod rollups;
mod semijoins;
mod shared_sets;
mod sought;
mod variables;
mod windows;
mod zero_dates;

pub use lookups::avoid_in_stored_rows;
pub use semijoins::Subqueries;

use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::tree::{Body, Bound, Call, Child, ChildMut, Comparison, Expr, Query, Select, SubqueryKind};

/// Those that change on which rows an expression runs, and so must come before the search for hazards.
pub fn prepare(bound: &mut Bound, grant: &Grant) {
    if grant.dialect() == Dialect::MySql {
        variables::lift_out_of_windows(bound);
    }
}

pub fn apply(bound: &mut Bound, grant: &Grant) {
    match grant.dialect() {
        Dialect::MySql => {
            correlation::materialize_correlated_groups(bound, grant.catalog());
            correlation::group_by_sorting(bound);
            correlation::fence_outer_laterals(bound);
            having::materialize_computed_keys(bound, grant);
            semijoins::avoid_under_outer_joins(bound);
            sought::wrap_subquery_values(bound);
            sought::lend_tables(bound, grant.catalog());
            shared_sets::wrap_in_derived_tables(bound);
            windows::wrap_under_in(bound);
            variables::wrap_compared_sets(bound);
            having::wrap_selected_keys(bound, grant, |_| true);
            zero_dates::fence(bound, grant.catalog());
            null_safe::keep_out_of_keys(bound);
            merging::wrap_json_documents(bound);
        }
        Dialect::MariaDb => {
            correlation::materialize_correlated_groups(bound, grant.catalog());
            correlation::keep_tableless_subqueries(bound);
            having::wrap_selected_keys(bound, grant, |_| true);
            sought::wrap_aggregates_and_keys(bound);
            sought::wrap_subquery_values(bound);
            merging::fence_distinct_with_offset(bound);
            windows::fence_all(bound);
            windows::separate_from_totals(bound);
            windows::wrap_outer_arguments(bound);
            variables::hoist_out_of_subqueries(bound);
        }
        Dialect::Postgres => {
            full_joins::lend_keys(bound);
            pinned_joins::fence(bound, grant);
        }
        Dialect::Sqlite => {}
    }
}

/// In the place of [`apply`], for a query that reads no governed table.
pub fn apply_to_open(bound: &mut Bound, grant: &Grant) {
    if grant.dialect() == Dialect::MySql {
        having::keep_generated_names(bound, grant);
    }
}

/// Those that a query needs with or without a shelter.
pub fn finish(bound: &mut Bound, dialect: Dialect) {
    if dialect.is_mysql_family() {
        namesakes::name_apart(bound);
    }
    match dialect {
        Dialect::MySql => rollups::wrap_totals(bound),
        Dialect::MariaDb => rollups::materialize_inputs(bound),
        Dialect::Postgres | Dialect::Sqlite => {}
    }
}

/// Those that hide columns from the planner, and so must come after the fences and what is copied into them.
pub fn follow_copies(bound: &mut Bound, grant: &Grant) {
    if grant.dialect().is_mysql_family() {
        constants::keep_out_of_hazards(bound, grant.catalog());
        lookups::avoid_in_stored_rows(bound, grant.catalog());
    }
}

/// Makes a derived table of each subquery that `choose` finds in an expression.
fn wrap_subqueries(bound: &mut Bound, choose: fn(&mut Expr) -> Option<&mut Query>) {
    let mut statement = bound.query.take();
    ChildMut::Query(&mut statement).walk(&mut |node| {
        if let ChildMut::Expr(expr) = node
            && let Some(query) = choose(expr)
            && !reach::reads_outer_alias(Child::Query(query))
        {
            wrap(bound, query);
        }
    });
    bound.query = statement;
}

/// Has the query select its rows from a derived table.
fn wrap(bound: &mut Bound, query: &mut Query) {
    if let Body::Select(select) = query.body.first() {
        let mut results: Vec<_> = select.items.iter().map(|item| item.output).collect();
        *query = bound.wrap(query.take(), &mut results);
    }
}

fn put_inside_a_call(expr: &mut Expr) {
    *expr = Expr::Call(Box::new(Call::builtin("coalesce", [expr.take()])));
}

fn outside_subqueries(expr: &mut Expr, visit: &mut dyn FnMut(&mut Expr)) {
    visit(expr);
    expr.children_mut(&mut |child| {
        if let ChildMut::Expr(inner) = child {
            outside_subqueries(inner, visit);
        }
    });
}

/// The subquery of `x > ALL (…)` and its like.
fn ranked_against(expr: &mut Expr) -> Option<&mut Query> {
    quantified(expr).and_then(|(comparison, query)| (comparison == Some(Comparison::Range)).then_some(query))
}

/// The two parts of a comparison with `ANY (…)` or `ALL (…)`.
fn quantified(expr: &mut Expr) -> Option<(Option<Comparison>, &mut Query)> {
    let Expr::Binary(_, operator, right) = expr else { return None };
    let Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, query) = &mut **right else { return None };
    Some((operator.comparison(), query))
}

fn after_grouping<'a>(select: &'a Select, query: &'a Query) -> impl Iterator<Item = &'a Expr> {
    // The ORDER BY of a set operation sees no arm's tables.
    let order_by = if query.as_select().is_some() { query.order_by.as_slice() } else { &[] };
    let items = select.items.iter().map(|item| &item.expr);
    let windows = select
        .windows
        .iter()
        .flat_map(|(_, window)| window.partition_by.iter().chain(window.order_by.iter().map(|term| &term.expr)));
    items.chain(&select.having).chain(windows).chain(order_by.iter().map(|term| &term.expr))
}
