//! Where the columns of derived tables and CTEs come from.

use super::{Body, Bound, Child, ColumnRef, Expr, Origin, Query, Relation, Select, Source, SourceId, SourceKind};

const MOST_STEPS_TRACED: usize = 32;

/// Where each source stands in the tree, and the query behind each derived table and each use of a CTE.
pub struct Definitions<'a> {
    bound: &'a Bound,
    /// By `SourceId`.
    sources: Vec<Option<&'a Source>>,
    /// By `CteId`, with the number of its uses.
    ctes: Vec<(Option<&'a Query>, usize)>,
}

impl<'a> Definitions<'a> {
    pub fn of(bound: &'a Bound) -> Self {
        let mut sources = vec![None; bound.sources.len()];
        let mut ctes: Vec<_> = bound.cte_uses().into_iter().map(|uses| (None, uses)).collect();
        Child::Query(&bound.query).walk(&mut |node| {
            let Child::Query(query) = node else { return };
            query.with.iter().flat_map(|with| &with.ctes).for_each(|cte| ctes[cte.id.0].0 = Some(&cte.query));
            let own = query.selects().flat_map(|select| &select.from).flat_map(Relation::sources);
            own.for_each(|source| sources[source.id.0] = Some(source));
        });
        Self { bound, sources, ctes }
    }

    pub fn source(&self, id: SourceId) -> Option<&'a Source> {
        self.sources[id.0]
    }

    pub fn query(&self, source: SourceId) -> Option<&'a Query> {
        match (self.bound.source(source).origin, self.source(source).map(|source| &source.kind)) {
            (Origin::Cte(cte), _) => self.ctes[cte.0].0,
            (_, Some(SourceKind::Derived { query, lateral: _ })) => Some(query),
            _ => None,
        }
    }

    /// Whether this is one of several uses of a CTE.
    pub fn is_shared(&self, source: SourceId) -> bool {
        matches!(self.bound.source(source).origin, Origin::Cte(cte) if self.ctes[cte.0].1 > 1)
    }

    /// The expression that makes a column, where one SELECT does.
    pub fn expr(&self, column: ColumnRef) -> Option<&'a Expr> {
        Some(&self.query(column.source)?.as_select()?.items.get(column.column)?.expr)
    }

    /// The expression behind a column, through the derived tables and CTEs that only pass it on.
    pub fn traced(&self, mut column: ColumnRef) -> Result<ColumnRef, &'a Expr> {
        for _ in 0..MOST_STEPS_TRACED {
            let Some(expr) = self.expr(column) else { break };
            column = expr.as_column().ok_or(expr)?;
        }
        Ok(column)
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
