//! What the query itself says of how each source is read. SQLite's and MySQL's plans leave that out.

use std::sync::Arc;

use foldhash::HashSet;

use super::filters::{self, Filter, Test};
use crate::analysis::joins::{Joins, is_extreme};
use crate::analysis::keys::Place;
use crate::analysis::subject::{Subject, aggregates, columns_in, first_column, has_windows};
use crate::catalog::{TableId, TableKind, TypeKind};
use crate::grant::Grant;
use crate::guard::tree::{At, Body, Child, Expr, Origin, Query, Select, SourceId, SubqueryKind};
use crate::guard::{self, ApprovedQuery};

/// A query to be planned.
#[derive(Debug)]
pub struct Outline {
    pub query: Arc<ApprovedQuery>,
    pub grant: Arc<Grant>,
    /// By `SourceId`.
    uses: Vec<Use>,
    first_view: Option<SourceId>,
}

/// One source, and the SELECT that it stands in.
#[derive(Debug, Clone, Default)]
pub struct Use {
    pub at: At,
    pub filters: Vec<Filter>,
    /// The SELECT can stop after this many rows, by its own LIMIT.
    pub wanted: Option<u64>,
    /// The same, where the LIMITs of the queries around it reach it too.
    pub wanted_outside: Option<u64>,
    /// The SELECT stands in EXISTS.
    pub is_existence: bool,
    /// How many terms the SELECT groups by, where it aggregates.
    pub groups: Option<usize>,
    /// The column that the SELECT takes the MIN or the MAX of.
    pub extreme: Option<Place>,
}

impl Outline {
    pub fn new(query: Arc<ApprovedQuery>, grant: Arc<Grant>) -> Self {
        let uses = query.bound().map(|bound| bound.with_stack(|| uses(&Subject::new(bound, &grant))));
        let outline = Self { uses: uses.unwrap_or_default(), query, grant, first_view: None };
        let first_view = outline.sources().find(|&source| outline.is_view(source));
        Self { first_view, ..outline }
    }

    /// Whether the role may read all that lies behind the query, and so may see its plan and estimates.
    pub fn is_open(&self) -> bool {
        let grant = &self.grant;
        let mut pending: Vec<TableId> = self.query.reads().tables.iter().copied().collect();
        let mut seen: HashSet<TableId> = pending.iter().copied().collect();
        while let Some(id) = pending.pop() {
            let table = grant.catalog().table(id);
            if grant.table(id).is_none_or(|granted| granted.is_governed()) {
                return false;
            }
            if table.kind == TableKind::View {
                let reads = table.definition.as_ref().and_then(|sql| guard::reads_of_query(sql, grant).ok());
                let Some(reads) = reads else { return false };
                pending.extend(reads.tables.into_iter().filter(|&table| seen.insert(table)));
            }
        }
        true
    }

    /// The source behind an alias in a plan, also where it has a suffix, as a partition's or a sheltered table's has.
    pub fn source(&self, alias: &str) -> Option<SourceId> {
        self.query.source_of_alias(alias).or_else(|| self.query.source_of_alias(alias.rsplit_once('_')?.0))
    }

    /// As [`Self::source`], in a SELECT that views may be merged into. The plan names their tables by the view's own
    /// aliases, and those are taken for the query's first view.
    pub fn source_or_view(&self, alias: &str) -> Option<SourceId> {
        self.source(alias).or(self.first_view.filter(|_| !alias.starts_with(['_', '<', '('])))
    }

    pub fn is_view(&self, source: SourceId) -> bool {
        self.table(source).is_some_and(|table| self.grant.catalog().table(table).kind == TableKind::View)
    }

    pub fn table(&self, source: SourceId) -> Option<TableId> {
        match self.query.bound()?.source(source).origin {
            Origin::Table(table) => Some(table),
            Origin::Cte(_) | Origin::Derived | Origin::Function => None,
        }
    }

    pub fn usage(&self, source: SourceId) -> &Use {
        &self.uses[source.0]
    }

    pub fn sources(&self) -> impl Iterator<Item = SourceId> {
        (0..self.uses.len()).map(SourceId)
    }

    /// The share of a table's rows that its conditions keep, but for those on the columns that an index has served.
    /// Without statistics, a value or a pattern is taken to be rare, so that LIMIT does not end the search for it.
    pub fn kept(&self, source: SourceId, served: &[usize]) -> f64 {
        const RARE: f64 = 1e-12;
        const RANGE: f64 = 1.0 / 3.0;
        let Some(table) = self.table(source).map(|table| self.grant.catalog().table(table)) else { return 1.0 };
        let share = |filter: &Filter| match (&filter.test, table.columns[filter.position].kind) {
            (Test::Joined(_) | Test::Negative, _) => 1.0,
            (Test::Range { .. }, _) | (_, TypeKind::Boolean | TypeKind::Enum) => RANGE,
            (Test::Equal | Test::Pattern | Test::Other, _) => RARE,
        };
        let filters = self.usage(source).filters.iter();
        filters
            .filter(|filter| filter.obstacle.is_some() || !served.contains(&filter.position))
            .map(share)
            .fold(1.0, f64::min)
    }
}

impl Use {
    /// Whether an equality ties it to another source.
    pub fn is_joined(&self) -> bool {
        self.filters.iter().any(|filter| matches!(filter.test, Test::Joined(_)))
    }
}

fn uses(subject: &Subject<'_>) -> Vec<Use> {
    let mut uses = vec![Use::default(); subject.bound.sources.len()];
    subject.each_select(&mut |select, _| {
        for (source, filter) in Joins::of(subject, select).iter().flat_map(filters::of) {
            uses[source.0].filters.push(filter);
        }
    });
    let mut pending = vec![Demand { query: &subject.bound.query, own: None, outside: None, is_existence: false }];
    Child::Query(&subject.bound.query).walk(&mut |child| match child {
        Child::Expr(Expr::Subquery(kind, query)) => {
            let is_existence = *kind == SubqueryKind::Exists;
            let own = (is_existence || *kind == SubqueryKind::Scalar).then_some(1);
            pending.push(Demand { query, own, outside: own, is_existence });
        }
        Child::Expr(Expr::InQuery { query, .. }) => {
            pending.push(Demand { query, own: None, outside: None, is_existence: false })
        }
        _ => {}
    });
    let mut seen = HashSet::default();
    while let Some(demand) = pending.pop() {
        if seen.insert(std::ptr::from_ref(demand.query)) {
            demand.hand_down(subject, &mut uses, &mut pending);
        }
    }
    uses
}

/// How many rows of a query are needed.
#[derive(Clone, Copy)]
struct Demand<'a> {
    query: &'a Query,
    own: Option<u64>,
    outside: Option<u64>,
    is_existence: bool,
}

impl<'a> Demand<'a> {
    fn hand_down(self, subject: &Subject<'a>, uses: &mut [Use], pending: &mut Vec<Self>) {
        let Query { body, limit, order_by, with: _ } = self.query;
        let offset = limit.offset.as_ref().map_or(Some(0), Expr::as_count);
        let count = limit.count.as_ref().and_then(Expr::as_count);
        let lesser = |given: Option<u64>| Some(given.into_iter().chain(count).min()?.saturating_add(offset?));
        let drains = matches!(body, Body::Set(_, rest) if !order_by.is_empty() || rest.iter().any(|(operator, _)| !operator.all));
        let within = Self {
            own: lesser(self.own).filter(|_| !drains),
            outside: lesser(self.outside).filter(|_| !drains),
            ..self
        };
        for arm in body.arms() {
            match arm {
                Body::Select(select) => within.select(select, subject, uses, pending),
                Body::Nested(query) => pending.push(Self { query, ..within }),
                Body::Values(_) | Body::Set(..) => {}
            }
        }
    }

    fn select(self, select: &'a Select, subject: &Subject<'a>, uses: &mut [Use], pending: &mut Vec<Self>) {
        let groups = aggregates(select).then_some(select.group_by.len());
        let streams = groups.is_none() && !select.distinct && select.distinct_on.is_empty() && !has_windows(select);
        let (wanted, wanted_outside) = (self.own.filter(|_| streams), self.outside.filter(|_| streams));
        let extreme = extreme_column(subject, select);
        // A condition on what a subquery computes may turn away any number of its rows.
        let tested = select.condition.iter().flat_map(columns_in);
        let sifted: HashSet<_> =
            tested.filter(|&column| subject.column(column).base.is_none()).map(|column| column.source).collect();
        for source in select.from.iter().flat_map(|relation| relation.sources()) {
            let own = &mut uses[source.id.0];
            let (filters, is_existence) = (std::mem::take(&mut own.filters), self.is_existence && streams);
            *own = Use { at: source.at, filters, wanted, wanted_outside, is_existence, groups, extreme };
            let outside =
                wanted_outside.filter(|_| !subject.definitions().is_shared(source.id) && !sifted.contains(&source.id));
            let demand = |query| Self { query, own: None, outside, is_existence: false };
            pending.extend(subject.definitions().query(source.id).map(demand));
        }
    }
}

fn extreme_column(subject: &Subject<'_>, select: &Select) -> Option<Place> {
    let mut found = None;
    select.items.iter().any(|item| {
        item.expr.any(&mut |expr| {
            found = is_extreme(expr).then(|| subject.place(first_column(expr)?)).flatten();
            found.is_some()
        })
    });
    found
}
