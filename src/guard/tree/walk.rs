//! The children of each node, written once for shared and for mutable references.

use super::{Body, Call, ColumnRef, Expr, Join, Part, Query, Relation, Select, Source, SourceId, SourceKind, Window};

/// What an expression holds.
pub enum Child<'a> {
    Expr(&'a Expr),
    Query(&'a Query),
}

pub enum ChildMut<'a> {
    Expr(&'a mut Expr),
    Query(&'a mut Query),
}

macro_rules! children {
    ($child:ident, $children:ident, $exprs:ident, $iter:ident $(, $mutable:tt)?) => {
        impl Expr {
            /// Visits the direct children, in the order in which they are written.
            pub fn $children<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut($child<'a>)) {
                let mut expr = |child: &'a $($mutable)? Expr| visit($child::Expr(child));
                match self {
                    Self::Name(_) | Self::Star(..) | Self::Parameter(_) | Self::Literal(_) => {}
                    Self::Column(_) | Self::WholeRow(_) | Self::Alias(_) | Self::Position(_) => {}
                    Self::AllFields(inner)
                    | Self::Nested(inner)
                    | Self::Prefix(_, inner)
                    | Self::Postfix(inner, _)
                    | Self::Quantified(_, inner)
                    | Self::Collate(inner, _)
                    | Self::Interval(inner, _)
                    | Self::Field(inner, _) => expr(inner),
                    Self::Row(list, _) | Self::Array(list) | Self::And(list) | Self::Or(list) => list.$iter().for_each(expr),
                    Self::Grouping(_, list) => list.$iter().for_each(expr),
                    Self::Binary(left, _, right) | Self::Element(left, right) => {
                        expr(left);
                        expr(right);
                    }
                    Self::Between { operand, low, high, negated: _, symmetric: _ } => {
                        expr(operand);
                        expr(low);
                        expr(high);
                    }
                    Self::InList { operand, list, negated: _ } => {
                        expr(operand);
                        list.$iter().for_each(expr);
                    }
                    Self::InQuery { operand, query, negated: _ } => {
                        expr(operand);
                        visit($child::Query(query));
                    }
                    Self::Subquery(_, query) => visit($child::Query(query)),
                    Self::Case(case) => {
                        case.operand.$iter().for_each(&mut expr);
                        for (condition, result) in case.branches.$iter() {
                            expr(condition);
                            expr(result);
                        }
                        case.otherwise.$iter().for_each(expr);
                    }
                    Self::Cast(cast) => expr(&$($mutable)? cast.operand),
                    Self::Slice(operand, low, high) => {
                        expr(operand);
                        low.$iter().chain(high.$iter()).for_each(|bound| expr(bound));
                    }
                    Self::Call(call) => call.$exprs(&mut expr),
                }
            }
        }

        impl Call {
            /// Visits the arguments, and the expressions of ORDER BY, FILTER and OVER.
            pub fn $exprs<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr)) {
                for part in self.parts.$iter().flatten() {
                    match part {
                        Part::Expr(expr) => visit(expr),
                        Part::OrderBy(terms) => terms.$iter().for_each(|term| visit(&$($mutable)? term.expr)),
                        Part::Words(_) | Part::Label(_) | Part::Defines(_) | Part::Type(_) => {}
                    }
                }
                self.within_group.$iter().for_each(|term| visit(&$($mutable)? term.expr));
                self.filter.$iter().for_each(&mut *visit);
                self.over.$iter().for_each(|window| window.$exprs(visit));
            }
        }

        impl Window {
            pub fn $exprs<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr)) {
                self.partition_by.$iter().for_each(&mut *visit);
                self.order_by.$iter().for_each(|term| visit(&$($mutable)? term.expr));
                if let Some(frame) = &$($mutable)? self.frame {
                    frame.start.distance.$iter().for_each(&mut *visit);
                    frame.end.$iter().flat_map(|bound| bound.distance.$iter()).for_each(visit);
                }
            }
        }

        impl Source {
            /// Visits a derived table's query, or the arguments of functions and samples.
            pub fn $children<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut($child<'a>)) {
                let mut expr = |child: &'a $($mutable)? Expr| visit($child::Expr(child));
                match &$($mutable)? self.kind {
                    SourceKind::Named(_, options) => {
                        options.arguments.$iter().for_each(&mut expr);
                        options.sample.$iter().for_each(|sample| expr(&$($mutable)? sample.percent));
                    }
                    SourceKind::Derived { query, lateral: _ } => visit($child::Query(query)),
                    SourceKind::Functions { calls, ordinality: _ } => {
                        calls.$iter().for_each(|table_call| table_call.call.$exprs(&mut expr));
                    }
                }
            }
        }

        impl Relation {
            /// Visits the children of every source, and the ON conditions.
            pub fn $children<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut($child<'a>)) {
                match self {
                    Self::Source(source) => source.$children(visit),
                    Self::Group(inner, _) => inner.$children(visit),
                    Self::Join(join) => {
                        join.left.$children(visit);
                        join.right.$children(visit);
                        join.on.$iter().for_each(|condition| visit($child::Expr(condition)));
                    }
                }
            }
        }

        impl Select {
            pub fn $children<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut($child<'a>)) {
                self.from.$iter().for_each(|relation| relation.$children(visit));
                let mut expr = |child: &'a $($mutable)? Expr| visit($child::Expr(child));
                self.distinct_on.$iter().for_each(&mut expr);
                self.items.$iter().for_each(|item| expr(&$($mutable)? item.expr));
                self.condition.$iter().chain(self.group_by.$iter()).chain(self.having.$iter()).for_each(&mut expr);
                self.windows.$iter().for_each(|(_, window)| window.$exprs(&mut expr));
            }
        }

        impl Body {
            pub fn $children<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut($child<'a>)) {
                match self {
                    Self::Select(select) => select.$children(visit),
                    Self::Values(rows) => rows.$iter().flatten().for_each(|value| visit($child::Expr(value))),
                    Self::Nested(query) => visit($child::Query(query)),
                    Self::Set(first, rest) => {
                        first.$children(visit);
                        rest.$iter().for_each(|(_, arm)| arm.$children(visit));
                    }
                }
            }
        }

        impl Query {
            /// Visits the outermost expressions of every clause, and the queries of CTEs and derived tables.
            pub fn $children<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut($child<'a>)) {
                let ctes = self.with.$iter().flat_map(|with| with.ctes.$iter());
                ctes.for_each(|cte| visit($child::Query(&$($mutable)? cte.query)));
                self.body.$children(visit);
                self.order_by.$iter().for_each(|term| visit($child::Expr(&$($mutable)? term.expr)));
                self.limit.count.$iter().chain(self.limit.offset.$iter()).for_each(|expr| visit($child::Expr(expr)));
            }
        }
    };
}

children!(Child, children, exprs, iter);
children!(ChildMut, children_mut, exprs_mut, iter_mut, mut);

impl<'a> Child<'a> {
    /// Visits this node and all below it, parents first.
    pub fn walk(self, visit: &mut dyn FnMut(&Child<'a>)) {
        visit(&self);
        match self {
            Self::Expr(expr) => expr.children(&mut |child| child.walk(visit)),
            Self::Query(query) => query.children(&mut |child| child.walk(visit)),
        }
    }
}

impl ChildMut<'_> {
    /// Visits all below this node and then the node itself, so what a visit adds is not visited.
    pub fn walk(self, visit: &mut dyn FnMut(ChildMut<'_>)) {
        match self {
            Self::Expr(expr) => {
                expr.children_mut(&mut |child| child.walk(visit));
                visit(ChildMut::Expr(expr));
            }
            Self::Query(query) => {
                query.children_mut(&mut |child| child.walk(visit));
                visit(ChildMut::Query(query));
            }
        }
    }
}

impl Expr {
    /// Whether `test` holds for this expression or one inside it, subqueries aside.
    pub fn any(&self, test: &mut dyn FnMut(&Expr) -> bool) -> bool {
        let mut found = test(self);
        if !found {
            self.children(&mut |child| found = found || matches!(child, Child::Expr(inner) if inner.any(test)));
        }
        found
    }

    pub fn has_aggregate(&self) -> bool {
        self.any(&mut |expr| matches!(expr, Self::Call(call) if call.aggregate))
    }

    pub fn has_window(&self) -> bool {
        self.any(&mut |expr| matches!(expr, Self::Call(call) if call.over.is_some()))
    }

    pub fn has_subquery(&self) -> bool {
        self.any(&mut |expr| matches!(expr, Self::Subquery(..) | Self::InQuery { .. }))
    }
}

impl Relation {
    /// From left to right.
    pub fn sources(&self) -> Vec<&Source> {
        self.parts().filter_map(|part| if let Self::Source(source) = part { Some(&**source) } else { None }).collect()
    }

    pub fn joins(&self) -> impl Iterator<Item = &Join> {
        self.parts().filter_map(|part| if let Self::Join(join) = part { Some(&**join) } else { None })
    }

    /// Itself and all that it joins, parents first.
    fn parts(&self) -> impl Iterator<Item = &Self> {
        let (mut next, mut pending) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let relation = next.take().or_else(|| pending.pop())?;
            match relation {
                Self::Source(_) => {}
                Self::Group(inner, _) => next = Some(inner),
                Self::Join(join) => {
                    next = Some(&join.left);
                    pending.push(&join.right);
                }
            }
            Some(relation)
        })
    }

    fn each_part_mut(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        match self {
            Self::Source(_) => {}
            Self::Group(inner, _) => inner.each_part_mut(visit),
            Self::Join(join) => {
                [&mut join.left, &mut join.right].into_iter().for_each(|side| side.each_part_mut(visit))
            }
        }
    }
}

impl Select {
    /// Those of its own FROM, from left to right.
    pub fn source_ids(&self) -> impl Iterator<Item = SourceId> {
        self.from.iter().flat_map(Relation::sources).map(|source| source.id)
    }

    /// Visits the sources and joins of its own FROM.
    pub fn each_relation_mut(&mut self, visit: &mut dyn FnMut(&mut Relation)) {
        self.from.iter_mut().for_each(|relation| relation.each_part_mut(visit));
    }
}

impl Query {
    /// This query, and every one inside it.
    pub fn each_query_mut(&mut self, visit: &mut dyn FnMut(&mut Query)) {
        ChildMut::Query(self).walk(&mut |node| {
            if let ChildMut::Query(query) = node {
                visit(query);
            }
        });
    }

    pub fn each_select_mut(&mut self, visit: &mut dyn FnMut(&mut Select)) {
        self.each_query_mut(&mut |query| query.selects_mut().for_each(&mut *visit));
    }

    /// Its own arms, less those in parentheses.
    pub fn selects_mut(&mut self) -> impl Iterator<Item = &mut Select> {
        let (first, rest) = match &mut self.body {
            Body::Set(first, rest) => (&mut **first, rest.as_mut_slice()),
            only => (only, [].as_mut_slice()),
        };
        let arms = rest.iter_mut().map(|(_, arm)| arm).chain([first]);
        arms.filter_map(|arm| if let Body::Select(select) = arm { Some(&mut **select) } else { None })
    }
}

impl<'a> Child<'a> {
    /// Every mention of a column in it, in subqueries too.
    pub fn columns(self) -> Vec<&'a ColumnRef> {
        let mut columns = Vec::new();
        self.walk(&mut |node| {
            if let Child::Expr(Expr::Column(column)) = node {
                columns.push(column);
            }
        });
        columns
    }
}
