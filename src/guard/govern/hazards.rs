//! Decides which filtered tables need a fence.
//!
//! A planner may run the caller's conditions before the filter, and an error on a filtered row would give that row
//! away. A fence stops that, and stops the use of indexes too. So it is left out wherever nothing that can fail may run
//! early.
//!
//! A *region* is what the planner optimises as one: a query with its derived tables and its IN and EXISTS subqueries.
//! A scalar subquery is a region of its own. CTEs may be inlined anywhere, so all regions with one count as one.

use foldhash::HashSet;

use super::safe::Judge;
use crate::grant::Grant;
use crate::guard::tree::{
    Body, Bound, Child, ColumnRef, Comparison, Definitions, Expr, Origin, Query, Relation, Select, SourceId,
    SourceKind, SubqueryKind,
};

#[derive(Default)]
struct Region<'a> {
    sources: Vec<SourceId>,
    /// What can fail, and may run on a row before its filter does.
    hazards: Vec<&'a Expr>,
    /// Something can fail that runs after plain filters, but perhaps before one that the planner has made a join.
    has_late_hazard: bool,
    has_cte: bool,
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

struct Survey<'a> {
    judge: Judge<'a>,
    regions: Vec<Region<'a>>,
    /// The planner may put, for a column that is equal to something, that something.
    equated: HashSet<(SourceId, usize)>,
}

pub fn fence(bound: &mut Bound, grant: &Grant) {
    if !bound.sources.iter().any(|source| source.shelter.as_ref().is_some_and(|shelter| shelter.filter.is_some())) {
        return;
    }
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let mut survey = Survey { judge, regions: vec![Region::default()], equated: HashSet::default() };
    survey.query(&bound.query, 0, Timing::Outermost);
    for id in survey.exposed() {
        if let Some(shelter) = &mut bound.sources[id.0].shelter {
            shelter.fenced = true;
        }
    }
}

impl<'a> Survey<'a> {
    fn query(&mut self, query: &'a Query, region: usize, timing: Timing) {
        for cte in query.with.iter().flat_map(|with| &with.ctes) {
            self.regions[region].has_cte = true;
            self.query(&cte.query, region, timing.inside());
        }
        for arm in query.body.arms() {
            match arm {
                Body::Select(select) => self.select(select, region, timing, !query.order_by.is_empty()),
                Body::Nested(inner) => self.query(inner, region, timing),
                Body::Values(_) | Body::Set(..) => arm.children(&mut |child| self.early_child(child, region)),
            }
        }
        query.order_by.iter().for_each(|term| self.value(&term.expr, region, timing, false));
        query.limit.count.iter().chain(&query.limit.offset).for_each(|expr| self.early(expr, region));
    }

    fn select(&mut self, select: &'a Select, region: usize, timing: Timing, is_sorted: bool) {
        select.from.iter().for_each(|relation| self.relation(relation, region, timing));
        select.condition.iter().for_each(|condition| self.early(condition, region));
        for term in select.having.iter().flat_map(Expr::conjuncts) {
            // The planner moves to WHERE the terms, and the branches of an OR, that have no aggregate.
            let stays = term.has_aggregate() && !matches!(term, Expr::Or(_) | Expr::Prefix(..));
            if stays { self.value(term, region, timing, false) } else { self.early(term, region) }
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
                join.on.iter().for_each(|condition| self.early(condition, region));
            }
            Relation::Source(source) => {
                self.regions[region].sources.push(source.id);
                self.regions[region].has_cte |= matches!(self.judge.bound.source(source.id).origin, Origin::Cte(_));
                match &source.kind {
                    SourceKind::Derived { query, lateral: false } => self.query(query, region, timing.inside()),
                    SourceKind::Functions { .. } => {
                        self.regions[region].hazards.push(&Expr::NULL);
                        source.children(&mut |child| self.early_child(child, region));
                    }
                    _ => source.children(&mut |child| self.early_child(child, region)),
                }
            }
        }
    }

    fn early_child(&mut self, child: Child<'a>, region: usize) {
        match child {
            Child::Expr(expr) => self.early(expr, region),
            Child::Query(query) => self.query(query, region, Timing::Early),
        }
    }

    fn early(&mut self, expr: &'a Expr, region: usize) {
        for term in expr.conjuncts() {
            if !self.judge.cannot_fail(term) {
                self.regions[region].hazards.push(term);
            }
            self.descend(term, region, true);
        }
    }

    /// An expression that is no condition. `is_last`: nothing is sorted or grouped by it.
    fn value(&mut self, expr: &'a Expr, region: usize, timing: Timing, is_last: bool) {
        if timing == Timing::Early && !matches!(expr, Expr::Position(_)) {
            return self.early(expr, region);
        }
        let is_harmless = self.judge.is_plain(expr) || matches!(expr, Expr::Position(_));
        let has_window = expr.any(&mut |inner| matches!(inner, Expr::Call(call) if call.over.is_some()));
        let runs_last = is_last && timing == Timing::Outermost && !has_window;
        self.regions[region].has_late_hazard |= !is_harmless && !runs_last;
        self.descend(expr, region, false);
    }

    /// Finds the subqueries and the equalities.
    fn descend(&mut self, expr: &'a Expr, region: usize, is_condition: bool) {
        if is_condition && may_equate(expr) {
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

    fn equate(&mut self, operand: &Expr) {
        match operand.bare() {
            Expr::Column(ColumnRef { source, column, at: _ }) => drop(self.equated.insert((*source, *column))),
            Expr::Row(items, _) => items.iter().for_each(|item| self.equate(item)),
            Expr::Collate(inner, _) => self.equate(inner),
            Expr::Cast(cast) => self.equate(&cast.operand),
            _ => {}
        }
    }

    /// The filtered sources that need a fence.
    fn exposed(mut self) -> Vec<SourceId> {
        let mut regions = vec![Region::default()];
        for region in std::mem::take(&mut self.regions) {
            if region.has_cte {
                regions[0].sources.extend(region.sources);
                regions[0].hazards.extend(region.hazards);
                regions[0].has_late_hazard |= region.has_late_hazard;
            } else {
                regions.push(region);
            }
        }
        regions.iter().flat_map(|region| self.exposed_in(region)).collect()
    }

    fn exposed_in(&self, region: &Region) -> Vec<SourceId> {
        let own: HashSet<SourceId> = region.sources.iter().copied().collect();
        let mut reached = HashSet::default();
        let reaches_all = !region.hazards.iter().all(|hazard| self.stays_with_its_tables(hazard, &own, &mut reached));
        let is_exposed = |id: &SourceId| {
            let filter = self.judge.bound.source(*id).shelter.as_ref().and_then(|shelter| shelter.filter.as_ref());
            filter.is_some_and(|filter| {
                let may_come_late = filter.has_subquery() && (region.has_late_hazard || !region.hazards.is_empty());
                reaches_all || may_come_late || reached.contains(id)
            })
        };
        region.sources.iter().copied().filter(is_exposed).collect()
    }

    /// A hazard that reads only tables' own columns and aggregates, none of which is equal to anything, runs when those tables are
    /// read. By then every other table in the join has passed its plain filter, or has not been read.
    fn stays_with_its_tables(&self, hazard: &Expr, own: &HashSet<SourceId>, reached: &mut HashSet<SourceId>) -> bool {
        let mut has_column = false;
        let may_move = hazard.any(&mut |expr| match expr {
            Expr::Column(column) => {
                has_column = true;
                reached.insert(column.source);
                let is_private =
                    own.contains(&column.source) && !self.equated.contains(&(column.source, column.column));
                let is_aggregate = self.judge.traced(*column).is_err_and(Expr::has_aggregate);
                !is_private || !(is_aggregate || self.judge.bound.table_column(*column).is_some())
            }
            _ => matches!(expr, Expr::WholeRow(_) | Expr::Alias(_) | Expr::Subquery(..) | Expr::InQuery { .. }),
        });
        has_column && !may_move
    }
}

fn may_equate(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(_, operator, _) => {
            operator.comparison().is_some_and(|kind| kind != Comparison::Range) || operator.text() == "<=>"
        }
        Expr::InList { .. } | Expr::InQuery { .. } | Expr::Postfix(..) => true,
        _ => false,
    }
}
