//! Finds what can fail in a query, and how early the planner may run it.
//!
//! A *region* is what the planner optimises as one: a query with its derived tables and its IN and EXISTS subqueries.
//! A scalar subquery is a region of its own. CTEs may be inlined anywhere, so all regions with one count as one.

use foldhash::HashSet;

use super::safe::Judge;
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::tree::{
    Body, Bound, Call, Child, ColumnRef, Comparison, Definitions, Expr, Origin, Part, Query, Relation, Select, Source,
    SourceId, SourceKind, SubqueryKind,
};

#[derive(Default)]
pub(super) struct Region<'a> {
    pub sources: Vec<SourceId>,
    /// What can fail, and may run on a row before its filter does.
    pub hazards: Vec<&'a Expr>,
    /// Something can fail that any row may set off, whichever tables it reads: a subquery in a condition, for one.
    pub has_roaming_hazard: bool,
    /// Something can fail that runs after plain filters, but perhaps before one that the planner has made a join.
    pub has_late_hazard: bool,
    pub has_cte: bool,
    /// A subquery in a condition reads a CTE, so whatever can fail in a CTE may run as a part of that condition.
    pub has_early_cte: bool,
}

/// When the expressions of a query run.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    /// It is its region's outermost query: its select list runs last of all.
    Outermost,
    /// A derived table: its select list runs after its own conditions.
    Inner,
    /// It is a part of a condition, or sees the rows beside it.
    Early,
}

impl Timing {
    /// Of a derived table or a CTE in such a query.
    fn inside(self) -> Self {
        if self == Self::Early { Self::Early } else { Self::Inner }
    }
}

pub(super) struct Survey<'a> {
    pub judge: Judge<'a>,
    pub regions: Vec<Region<'a>>,
    /// The planner may put, for a column that is equal to something, that something.
    pub equated: HashSet<(SourceId, usize)>,
}

/// Whether some row could make a filter fail.
pub fn can_fail(filter: &Bound, everything: &Grant) -> bool {
    let definitions = Definitions::of(filter);
    let regions = Survey::of(filter, everything, &definitions).regions;
    regions.iter().any(|region| !region.hazards.is_empty() || region.has_roaming_hazard || region.has_late_hazard)
}

impl<'a> Survey<'a> {
    pub fn of(bound: &'a Bound, grant: &'a Grant, definitions: &'a Definitions<'a>) -> Self {
        let judge = Judge { bound, catalog: grant.catalog(), definitions };
        let mut survey = Self { judge, regions: vec![Region::default()], equated: HashSet::default() };
        survey.query(&bound.query, 0, Timing::Outermost);
        survey
    }

    fn query(&mut self, query: &'a Query, region: usize, timing: Timing) {
        for cte in query.with.iter().flat_map(|with| &with.ctes) {
            self.regions[region].has_cte = true;
            self.query(&cte.query, region, timing.inside());
        }
        let drops_repeats =
            matches!(&query.body, Body::Set(_, rest) if rest.iter().any(|(set, _)| !set.all || set.word != "UNION"));
        for arm in query.body.arms() {
            match arm {
                Body::Select(select) => {
                    self.select(select, region, timing, drops_repeats || !query.order_by.is_empty())
                }
                Body::Nested(inner) if drops_repeats => self.query(inner, region, timing.inside()),
                Body::Nested(inner) => self.query(inner, region, timing),
                Body::Values(_) | Body::Set(..) => arm.children(&mut |child| self.early_child(child, region, timing)),
            }
        }
        query.order_by.iter().for_each(|term| self.value(&term.expr, region, timing, false));
        for amount in query.limit.count.iter().chain(&query.limit.offset) {
            if amount.as_count().is_none_or(|count| i64::try_from(count).is_err()) {
                self.step_can_fail(region, timing);
            }
            self.early(amount, region, timing);
        }
        // Its arms' values are converted to one type.
        if !matches!(query.body, Body::Select(_) | Body::Nested(_)) {
            self.step_can_fail(region, timing);
        }
    }

    /// Notes that a query can fail by something other than a condition.
    fn step_can_fail(&mut self, region: usize, timing: Timing) {
        self.regions[region].has_late_hazard |= timing != Timing::Outermost;
        self.regions[region].has_roaming_hazard |= timing == Timing::Early;
    }

    fn select(&mut self, select: &'a Select, region: usize, timing: Timing, is_sorted: bool) {
        select.from.iter().for_each(|relation| self.relation(relation, region, timing));
        select.condition.iter().for_each(|condition| self.early(condition, region, timing));
        for term in select.having.iter().flat_map(Expr::conjuncts) {
            if reads_only_aggregates(self.judge, term) {
                self.value(term, region, timing, false)
            } else {
                self.early(term, region, timing)
            }
        }
        // The query around this one may equate them.
        if timing != Timing::Outermost {
            select.items.iter().for_each(|item| self.equate(&item.expr));
        }
        // A select list that is sorted or grouped by may be computed for the sort.
        let is_last = select.group_by.is_empty() && !select.distinct && !is_sorted;
        select.items.iter().for_each(|item| self.value(&item.expr, region, timing, is_last));
        select.group_by.iter().chain(&select.distinct_on).for_each(|term| self.value(term, region, timing, false));
        select.windows.iter().for_each(|(_, window)| window.exprs(&mut |expr| self.value(expr, region, timing, false)));
    }

    fn relation(&mut self, relation: &'a Relation, region: usize, timing: Timing) {
        match relation {
            Relation::Group(inner, _) => self.relation(inner, region, timing),
            Relation::Join(join) => {
                self.relation(&join.left, region, timing);
                self.relation(&join.right, region, timing);
                join.on.iter().for_each(|condition| self.early(condition, region, timing));
            }
            Relation::Source(source) => self.source(source, region, timing),
        }
    }

    fn source(&mut self, source: &'a Source, region: usize, timing: Timing) {
        self.regions[region].sources.push(source.id);
        match (&source.kind, self.judge.bound.source(source.id).origin) {
            (SourceKind::Derived { query, lateral: false }, _) => return self.query(query, region, timing.inside()),
            (SourceKind::Functions { .. }, _) => self.regions[region].has_roaming_hazard = true,
            (_, Origin::Cte(_)) => {
                self.regions[region].has_cte = true;
                self.regions[region].has_early_cte |= timing == Timing::Early;
            }
            (SourceKind::Named(_, options), Origin::Table(table))
                if options.sample.is_some() || !self.judge.catalog.is_stored(table) =>
            {
                self.step_can_fail(region, timing.inside());
            }
            _ => {}
        }
        source.children(&mut |child| self.early_child(child, region, timing));
    }

    fn early_child(&mut self, child: Child<'a>, region: usize, timing: Timing) {
        match child {
            Child::Expr(expr) => self.early(expr, region, timing),
            Child::Query(query) => self.query(query, region, Timing::Early),
        }
    }

    fn early(&mut self, expr: &'a Expr, region: usize, timing: Timing) {
        for term in expr.conjuncts() {
            if !self.judge.cannot_fail(term) {
                self.regions[region].hazards.push(term);
                self.regions[region].has_roaming_hazard |= timing == Timing::Early;
            }
            self.descend(term, region, true);
        }
    }

    /// An expression that is no condition. `is_last`: nothing is sorted or grouped by it.
    fn value(&mut self, expr: &'a Expr, region: usize, timing: Timing, is_last: bool) {
        if !is_last && !matches!(expr, Expr::Position(_)) && !self.judge.can_sort(expr) {
            self.step_can_fail(region, timing);
        }
        if timing == Timing::Early && !matches!(expr, Expr::Position(_)) && !self.judge.is_plain(expr) {
            return self.early(expr, region, timing);
        }
        let is_harmless = self.judge.is_plain(expr) || matches!(expr, Expr::Position(_));
        // PostgreSQL may sort for an aggregate before a join, where workers share a scan. From 19 on it may aggregate
        // there too.
        let catalog = self.judge.catalog;
        let may_precede_join = |call: &Call| {
            let is_sorted =
                call.parts.iter().flatten().any(|part| matches!(part, Part::OrderBy(_) | Part::Words("DISTINCT")));
            catalog.dialect == Dialect::Postgres && (is_sorted || catalog.version[0] >= 19)
        };
        let mut computes_early = |inner: &Expr| match inner {
            Expr::Call(call) if call.aggregate && may_precede_join(call) => {
                let mut is_plain = true;
                call.exprs(&mut |argument| is_plain &= self.judge.can_sort(argument));
                !is_plain
            }
            _ => false,
        };
        let runs_last = is_last && timing == Timing::Outermost && !expr.has_window() && !expr.any(&mut computes_early);
        self.regions[region].has_late_hazard |= !is_harmless && !runs_last;
        self.descend(expr, region, false);
    }

    /// Finds the subqueries and the equalities.
    fn descend(&mut self, expr: &'a Expr, region: usize, is_condition: bool) {
        if is_condition && self.may_equate(expr) {
            expr.children(&mut |child| {
                if let Child::Expr(operand) = child {
                    self.equate(operand)
                }
            });
        }
        let is_scalar =
            matches!(expr, Expr::Subquery(SubqueryKind::Scalar | SubqueryKind::Array | SubqueryKind::Argument, _));
        expr.children(&mut |child| match child {
            Child::Expr(inner) => self.descend(inner, region, is_condition),
            // In a condition a scalar subquery is a hazard to the region around it already.
            Child::Query(query) if is_scalar || !is_condition => {
                self.regions.push(Region::default());
                let timing = if is_scalar { Timing::Outermost } else { Timing::Early };
                self.query(query, self.regions.len() - 1, timing);
            }
            Child::Query(query) => self.query(query, region, Timing::Early),
        });
    }

    fn equate(&mut self, operand: &'a Expr) {
        match operand.bare() {
            Expr::Column(ColumnRef { source, column, at: _ }) => drop(self.equated.insert((*source, *column))),
            Expr::Row(items, _) => items.iter().for_each(|item| self.equate(item)),
            Expr::Collate(inner, _) => self.equate(inner),
            Expr::Cast(cast) => self.equate(&cast.operand),
            // No hazard holds it, and yet it can carry one's other side to what it is equal to.
            computed @ (Expr::Call(_) | Expr::Binary(..)) if self.judge.is_plain(computed) => {
                let columns = Child::Expr(computed).columns();
                self.equated.extend(columns.into_iter().map(|column| (column.source, column.column)));
            }
            _ => {}
        }
    }

    fn may_equate(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Binary(_, operator, _) => {
                operator.comparison().is_some_and(|kind| kind != Comparison::Range) || operator.text() == "<=>"
            }
            Expr::Between { .. } => self.judge.catalog.dialect.is_mysql_family(),
            Expr::InList { .. } | Expr::InQuery { .. } | Expr::Postfix(..) => true,
            _ => false,
        }
    }
}

/// Whether no part of it can run before grouping. The planner splits and simplifies a condition, as it does
/// `a BETWEEN 0 AND count(*)`, and moves to WHERE each piece that is left with no aggregate.
pub(super) fn reads_only_aggregates(judge: Judge, expr: &Expr) -> bool {
    fn reads_a_row(judge: Judge, expr: &Expr) -> bool {
        let mut found = matches!(expr, Expr::Column(_) | Expr::WholeRow(_) | Expr::Alias(_));
        if !matches!(expr, Expr::Call(call) if judge.is_surely_aggregate(call)) {
            expr.children(&mut |child| found |= matches!(child, Child::Expr(inner) if reads_a_row(judge, inner)));
        }
        found
    }
    expr.has_aggregate() && !reads_a_row(judge, expr)
}
