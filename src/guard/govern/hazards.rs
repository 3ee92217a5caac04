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
use crate::catalog::{IndexKey, TableId};
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::RowFilter;
use crate::guard::tree::{
    At, Body, Bound, Call, Child, ColumnRef, Comparison, Definitions, Expr, Origin, Part, Query, Relation, Select,
    Source, SourceColumn, SourceId, SourceKind, Stored, SubqueryKind,
};

#[derive(Default)]
struct Region<'a> {
    sources: Vec<SourceId>,
    /// What can fail, and may run on a row before its filter does.
    hazards: Vec<&'a Expr>,
    /// Something can fail that any row may set off, whichever tables it reads: a subquery in a condition, for one.
    has_roaming_hazard: bool,
    /// Something can fail that runs after plain filters, but perhaps before one that the planner has made a join.
    has_late_hazard: bool,
    has_cte: bool,
    /// A subquery in a condition reads a CTE, so whatever can fail in a CTE may run as a part of that condition.
    has_early_cte: bool,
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
    for id in Survey::of(bound, grant, &definitions).exposed() {
        bound.sources[id.0].fence();
    }
}

/// Whether some row could make a filter fail.
pub fn can_fail(filter: &Bound, everything: &Grant) -> bool {
    let definitions = Definitions::of(filter);
    let regions = Survey::of(filter, everything, &definitions).regions;
    regions.iter().any(|region| !region.hazards.is_empty() || region.has_roaming_hazard || region.has_late_hazard)
}

impl<'a> Survey<'a> {
    fn of(bound: &'a Bound, grant: &'a Grant, definitions: &'a Definitions<'a>) -> Self {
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

    /// The filtered sources that need a fence.
    fn exposed(mut self) -> Vec<SourceId> {
        let mut regions = vec![Region::default()];
        for region in std::mem::take(&mut self.regions) {
            if region.has_cte {
                regions[0].sources.extend(region.sources);
                regions[0].hazards.extend(region.hazards);
                regions[0].has_late_hazard |= region.has_late_hazard;
                regions[0].has_roaming_hazard |= region.has_roaming_hazard;
                regions[0].has_early_cte |= region.has_early_cte;
            } else {
                regions.push(region);
            }
        }
        regions.iter().flat_map(|region| self.exposed_in(region)).collect()
    }

    fn exposed_in(&self, region: &Region) -> Vec<SourceId> {
        let own: HashSet<SourceId> = region.sources.iter().copied().collect();
        let mut reached = HashSet::default();
        let has_any_hazard = region.has_late_hazard || !region.hazards.is_empty();
        let reaches_all = region.has_roaming_hazard
            || (region.has_early_cte && has_any_hazard)
            || !region.hazards.iter().all(|hazard| self.stays_with_its_tables(hazard, &own, &mut reached));
        let is_exposed = |id: &SourceId| {
            let filter = self.judge.bound.source(*id).shelter.as_ref().and_then(|shelter| shelter.filter.as_ref());
            filter.is_some_and(|filter| {
                let Origin::Table(table) = self.judge.bound.source(*id).origin else { return true };
                // A view may be a join, and its filter read another table than the caller does.
                let may_be_a_join = || !self.judge.catalog.is_stored(table) && !only_lists(self.judge.bound);
                let may_come_late = has_any_hazard && (filter.has_subquery() || may_be_a_join());
                let may_be_read_first = || !region.hazards.is_empty() && self.may_be_constant(*id, filter);
                reaches_all
                    || may_come_late
                    || reached.contains(id)
                    || may_be_read_first()
                    || self.may_feed(*id, filter)
                    || self.may_be_indexed_whole(*id, table)
            })
        };
        region.sources.iter().copied().filter(is_exposed).collect()
    }

    /// For a join SQLite may build an index of all rows, and computes for it the generated columns that are read.
    fn may_be_indexed_whole(&self, id: SourceId, table: TableId) -> bool {
        let (bound, catalog) = (self.judge.bound, self.judge.catalog);
        let is_generated = |column: &SourceColumn| matches!(column.stored, Stored::Table { position, .. } if catalog.table(table).columns[position].generated.is_some());
        catalog.dialect == Dialect::Sqlite
            && bound.sources.len() > 1
            && bound.source(id).read_columns().any(is_generated)
    }

    /// MariaDB puts what a column is equated with in its place, in the filter too, and tests the equality last. So the
    /// caller could choose a value with which the filter fails on one row.
    fn may_feed(&self, id: SourceId, filter: &RowFilter) -> bool {
        let is_fed = |column| {
            let stored = self.judge.bound.table_column(ColumnRef { source: id, column, at: At::default() });
            self.equated.contains(&(id, column))
                && stored.is_some_and(|stored| filter.reads().columns.contains(&stored))
        };
        self.judge.catalog.dialect == Dialect::MariaDb
            && filter.computes()
            && (0..self.judge.bound.source(id).columns.len()).any(is_fed)
    }

    /// MySQL reads the row that a unique key names while it plans, and the rows that this one leads to. It then runs
    /// their conditions, and the filter last.
    fn may_be_constant(&self, id: SourceId, filter: &RowFilter) -> bool {
        let (source, catalog) = (self.judge.bound.source(id), self.judge.catalog);
        let (Origin::Table(table), true) = (source.origin, catalog.dialect.is_mysql_family()) else { return false };
        let is_known = |key: &IndexKey| {
            let IndexKey::Column(position) = *key else { return true };
            let column =
                source.columns.iter().position(|column| column.stored == Stored::Table { position, mask: None });
            column.is_some_and(|column| self.equated.contains(&(id, column)))
                || filter.reads().columns.contains(&(table, position))
        };
        catalog.table(table).indexes.iter().any(|index| index.unique && index.keys.iter().all(is_known))
    }

    /// A hazard that reads only tables' own columns and aggregates, none of which is equal to anything, runs when those
    /// tables are read. By then every other table in the join has passed its plain filter, or has not been read.
    fn stays_with_its_tables(&self, hazard: &Expr, own: &HashSet<SourceId>, reached: &mut HashSet<SourceId>) -> bool {
        let mut has_column = false;
        let may_move = hazard.any(&mut |expr| match expr {
            Expr::Column(column) => {
                has_column = true;
                reached.insert(column.source);
                let is_private =
                    own.contains(&column.source) && !self.equated.contains(&(column.source, column.column));
                let is_aggregate =
                    self.judge.definitions.traced(*column).is_err_and(|expr| reads_only_aggregates(self.judge, expr));
                !is_private || !(is_aggregate || self.judge.bound.table_column(*column).is_some())
            }
            _ => matches!(expr, Expr::WholeRow(_) | Expr::Alias(_) | Expr::Subquery(..) | Expr::InQuery { .. }),
        });
        has_column && !may_move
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

/// Whether it reads one source, and computes nothing but the number of its rows.
fn only_lists(bound: &Bound) -> bool {
    let mut is_plain = bound.sources.len() == 1;
    if is_plain {
        Child::Query(&bound.query).walk(&mut |node| {
            is_plain &= match node {
                Child::Expr(Expr::Call(call)) => call.name() == "count",
                other => matches!(
                    other,
                    Child::Query(_) | Child::Expr(Expr::Column(_) | Expr::Position(_) | Expr::Literal(_))
                ),
            };
        });
    }
    is_plain
}

/// Whether no part of it can run before grouping. The planner splits and simplifies a condition, as it does
/// `a BETWEEN 0 AND count(*)`, and moves to WHERE each piece that is left with no aggregate.
fn reads_only_aggregates(judge: Judge, expr: &Expr) -> bool {
    fn reads_a_row(judge: Judge, expr: &Expr) -> bool {
        let mut found = matches!(expr, Expr::Column(_) | Expr::WholeRow(_) | Expr::Alias(_));
        if !matches!(expr, Expr::Call(call) if judge.is_surely_aggregate(call)) {
            expr.children(&mut |child| found |= matches!(child, Child::Expr(inner) if reads_a_row(judge, inner)));
        }
        found
    }
    expr.has_aggregate() && !reads_a_row(judge, expr)
}
