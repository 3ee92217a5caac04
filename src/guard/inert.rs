//! MySQL's EXPLAIN runs any derived table that it expects one row of, and any subquery that it takes for a constant.
//! These changes stop that, and change the result, so the tree is then fit for EXPLAIN only.

use super::tree::{
    Body, Call, Child, ChildMut, Expr, Item, Operator, Query, Relation, Select, SetOperator, SourceId, SourceKind,
    SubqueryKind,
};

/// Gives each CTE and derived table that MySQL cannot merge a second arm, so that it expects two rows or more.
pub fn pad_tables(query: &mut Query) {
    query.each_query_mut(&mut |query| {
        query.with.iter_mut().flat_map(|with| &mut with.ctes).for_each(|cte| pad(&mut cte.query));
    });
    query.each_select_mut(&mut |select| select.each_relation_mut(&mut pad_derived));
}

/// Makes each constant subquery in an expression look as if its value could change, which also keeps indexes from
/// serving it. Where keys fix every row MySQL works out the conditions even so, and then must not get as far as the
/// subquery, nor find that no row passes, which would take the subquery out of the plan.
pub fn unfix_subqueries(query: &mut Query) {
    query.each_select_mut(&mut |select| select.condition.iter_mut().for_each(bypass));
    ChildMut::Query(query).walk(&mut unfix);
}

fn bypass(condition: &mut Expr) {
    match condition {
        Expr::And(terms) => terms.iter_mut().for_each(bypass),
        Expr::Nested(inner) => bypass(inner),
        term if term.any(&mut holds_constant_subquery) => {
            let either = Expr::Or(vec![chance("<"), Expr::Nested(Box::new(term.take()))]);
            *term = Expr::Nested(Box::new(either));
        }
        _ => {}
    }
}

fn unfix(node: ChildMut<'_>) {
    if let ChildMut::Expr(expr) = node
        && holds_constant_subquery(expr)
    {
        *expr = Expr::Call(Box::new(Call::builtin("if", [chance(">"), expr.take(), Expr::NULL])));
    }
}

/// `rand() < 2`, which is always true, or with `>` never.
fn chance(symbol: &str) -> Expr {
    Expr::binary(Expr::Call(Box::new(Call::builtin("rand", []))), Operator::symbol(symbol), Expr::number(2))
}

/// Whether this is the smallest expression with one value around a subquery that MySQL does not turn into a join. Even
/// a correlated one is a constant where a key fixes the outer row.
fn holds_constant_subquery(expr: &Expr) -> bool {
    let is_joinable = |query: &Query| query.as_select().is_some_and(is_mergeable);
    let is_no_value = |side: &Expr| match side.bare() {
        Expr::Subquery(SubqueryKind::Any | SubqueryKind::All, _) => true,
        Expr::Subquery(SubqueryKind::Scalar, query) => width(query) != 1,
        _ => false,
    };
    match expr {
        Expr::Subquery(SubqueryKind::Scalar, query) => width(query) == 1,
        Expr::Subquery(SubqueryKind::Exists, query) => !is_joinable(query) || is_uncorrelated(query),
        Expr::InQuery { operand, query, negated: _ } => {
            !is_joinable(query) || !operand.any(&mut |inner| matches!(inner, Expr::Column(_)))
        }
        Expr::Binary(left, _, right) => is_no_value(left) || is_no_value(right),
        _ => false,
    }
}

/// Sources are numbered as they are bound, so those of outer queries have lower numbers than any inside.
fn is_uncorrelated(query: &Query) -> bool {
    let (mut own, mut named) = (SourceId::UNBOUND, SourceId::UNBOUND);
    Child::Query(query).walk(&mut |child| match child {
        Child::Expr(Expr::Column(column)) => named = named.min(column.source),
        Child::Query(inner) => {
            let sources = inner.selects().flat_map(|select| &select.from).flat_map(Relation::sources);
            own = sources.fold(own, |own, source| own.min(source.id));
        }
        Child::Expr(_) => {}
    });
    own <= named
}

fn pad_derived(relation: &mut Relation) {
    if let Relation::Source(source) = relation
        && let SourceKind::Derived { query, lateral: false } = &mut source.kind
    {
        pad(query);
    }
}

fn pad(query: &mut Query) {
    if !query.as_select().is_some_and(|select| !query.limit.is_absent() || !is_mergeable(select)) {
        return;
    }
    let nulls = Select { items: vec![Item::of(Expr::NULL); width(query)], ..Select::default() };
    let arm = || (SetOperator { word: "UNION", all: true }, Body::Select(Box::new(nulls.clone())));
    let own = query.take();
    query.body = Body::Set(Box::new(Body::Nested(Box::new(own))), vec![arm(), arm()]);
}

fn is_mergeable(select: &Select) -> bool {
    let needs_table = |item: &Item| item.expr.has_subquery() || item.expr.has_aggregate() || item.expr.has_window();
    !select.distinct && select.group_by.is_empty() && select.having.is_none() && !select.items.iter().any(needs_table)
}

fn width(query: &Query) -> usize {
    if let Body::Select(select) = query.body.first() { select.items.len() } else { 0 }
}
