//! Where the columns of derived tables and CTEs come from.

use foldhash::HashMap;

use super::{Body, Bound, Child, ColumnRef, Expr, Origin, Query, Relation, Select, SourceId, SourceKind};

/// The query behind each derived table and each use of a CTE.
pub struct Definitions<'a>(HashMap<SourceId, &'a Query>);

impl<'a> Definitions<'a> {
    pub fn of(bound: &'a Bound) -> Self {
        let (mut queries, mut ctes) = (HashMap::default(), HashMap::default());
        Child::Query(&bound.query).walk(&mut |node| {
            let Child::Query(query) = node else { return };
            ctes.extend(query.with.iter().flat_map(|with| &with.ctes).map(|cte| (cte.id, &cte.query)));
            for source in query.selects().flat_map(|select| &select.from).flat_map(Relation::sources) {
                if let SourceKind::Derived { query, lateral: _ } = &source.kind {
                    queries.insert(source.id, query);
                }
            }
        });
        queries.extend(bound.sources.iter().enumerate().filter_map(|(index, source)| match source.origin {
            Origin::Cte(id) => Some((SourceId(index), *ctes.get(&id)?)),
            _ => None,
        }));
        Self(queries)
    }

    pub fn query(&self, source: SourceId) -> Option<&'a Query> {
        self.0.get(&source).copied()
    }

    /// The expression that makes a column, where one SELECT does.
    pub fn expr(&self, column: ColumnRef) -> Option<&'a Expr> {
        Some(&self.query(column.source)?.as_select()?.items.get(column.column)?.expr)
    }
}

impl Query {
    /// The arms of its own body that are a SELECT.
    pub fn selects(&self) -> impl Iterator<Item = &Select> {
        self.body.arms().filter_map(|arm| if let Body::Select(select) = arm { Some(&**select) } else { None })
    }

    /// Visits every SELECT in it, at any depth.
    pub fn for_each_select<'a>(&'a self, visit: &mut dyn FnMut(&'a Select)) {
        Child::Query(self).walk(&mut |node| {
            if let Child::Query(query) = node {
                query.selects().for_each(&mut *visit);
            }
        });
    }
}
