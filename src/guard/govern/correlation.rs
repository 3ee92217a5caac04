//! Works around a wrong result in MySQL (seen in 9.6). In `count(*) / (SELECT … WHERE x = t.id)` under GROUP BY, the
//! subquery reads the last row of `t` for every group if `t` is a merged derived table, as a shelter is. A fence keeps
//! it from being merged.

use foldhash::HashSet;

use crate::guard::tree::{Bound, Child, Expr, SourceId};

pub fn fence_correlated_groups(bound: &mut Bound) {
    let mut correlated = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        for select in query.selects().filter(|select| !select.group_by.is_empty()) {
            let own: HashSet<SourceId> =
                select.from.iter().flat_map(|relation| relation.sources()).map(|source| source.id).collect();
            let items = select.items.iter().map(|item| &item.expr);
            let after_grouping = items.chain(&select.having).chain(query.order_by.iter().map(|term| &term.expr));
            for expr in after_grouping.filter(|expr| expr.has_subquery()) {
                sources_in_subqueries(expr, &mut |source| correlated.extend(own.contains(&source).then_some(source)));
            }
        }
    });
    for source in correlated {
        bound.sources[source.0].shelter.iter_mut().for_each(|shelter| shelter.fenced = true);
    }
}

fn sources_in_subqueries(expr: &Expr, visit: &mut dyn FnMut(SourceId)) {
    expr.children(&mut |child| match child {
        Child::Expr(inner) => sources_in_subqueries(inner, visit),
        subquery @ Child::Query(_) => subquery.walk(&mut |node| {
            if let Child::Expr(Expr::Column(column)) = node {
                visit(column.source);
            }
        }),
    });
}
