//! The query under analysis: a walk over its SELECTs, and the facts that rules share.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::shape::{self, ColumnShape, Shape};
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::tree::{Body, Bound, Child, ColumnRef, Definitions, Expr, Origin, Query, Select, SourceId};

/// Reasoning about keys is not linear by itself. Past this many steps it stops, and what rests on it is not reported.
const WORK: usize = 1_000_000;

pub struct Subject<'a> {
    pub bound: &'a Bound,
    pub grant: &'a Grant,
    pub dialect: Dialect,
    definitions: OnceCell<Definitions<'a>>,
    /// By `SourceId`. Most queries never ask for it.
    shapes: OnceCell<Vec<OnceCell<Rc<Shape>>>>,
    work: Cell<usize>,
}

impl<'a> Subject<'a> {
    pub fn new(bound: &'a Bound, grant: &'a Grant) -> Self {
        let (definitions, shapes) = (OnceCell::new(), OnceCell::new());
        Self { bound, grant, dialect: grant.dialect(), definitions, shapes, work: Cell::new(WORK) }
    }

    /// Visits every SELECT, with the query whose ORDER BY belongs to it alone.
    pub fn each_select(&self, visit: &mut dyn FnMut(&'a Select, Option<&'a Query>)) {
        Child::Query(&self.bound.query).walk(&mut |child| {
            let Child::Query(query) = child else { return };
            query.selects().for_each(|select| visit(select, matches!(query.body, Body::Select(_)).then_some(query)));
        });
    }

    pub fn definitions(&self) -> &Definitions<'a> {
        self.definitions.get_or_init(|| Definitions::of(self.bound))
    }

    /// `None` only while it is being worked out, as for a recursive CTE inside itself.
    pub fn shape(&self, id: SourceId) -> Option<&Shape> {
        if self.shapes.get().is_none() {
            self.work_out_shapes();
        }
        self.shapes.get()?[id.0].get().map(|shape| &**shape)
    }

    /// The binder numbers a source after all that it reads, so one pass serves, and a chain of CTEs needs no stack.
    fn work_out_shapes(&self) {
        let shapes = self.shapes.get_or_init(|| vec![OnceCell::new(); self.bound.sources.len()]);
        let mut of_ctes = vec![None; self.bound.ctes.len()];
        for (position, source) in self.bound.sources.iter().enumerate() {
            let work_out = || Rc::new(shape::of_source(self, SourceId(position)));
            let shape = match source.origin {
                Origin::Cte(cte) => Rc::clone(of_ctes[cte.0].get_or_insert_with(work_out)),
                Origin::Table(_) | Origin::Derived | Origin::Function => work_out(),
            };
            shapes[position].get_or_init(|| shape);
        }
    }

    pub fn column(&self, column: ColumnRef) -> ColumnShape {
        self.shape(column.source).and_then(|shape| shape.columns.get(column.column).copied()).unwrap_or_default()
    }

    /// False once the allowance of work is used up.
    pub fn spend(&self, steps: usize) -> bool {
        self.work.set(self.work.get().saturating_sub(steps));
        self.work.get() > 0
    }
}

/// The first column in an expression, subqueries aside.
pub fn first_column(expr: &Expr) -> Option<ColumnRef> {
    let mut found = None;
    expr.any(&mut |inner| {
        found = inner.as_column();
        found.is_some()
    });
    found
}

/// Subqueries aside.
pub fn columns_in(expr: &Expr) -> Vec<ColumnRef> {
    let mut columns = Vec::new();
    expr.any(&mut |inner| {
        columns.extend(if let Expr::Column(column) = inner { Some(*column) } else { None });
        false
    });
    columns
}

/// Whether the SELECT folds its rows into groups.
pub fn aggregates(select: &Select) -> bool {
    !select.group_by.is_empty()
        || select.items.iter().map(|item| &item.expr).chain(&select.having).any(Expr::has_aggregate)
}

pub fn has_windows(select: &Select) -> bool {
    select.items.iter().any(|item| item.expr.any(&mut |expr| matches!(expr, Expr::Call(call) if call.over.is_some())))
}

/// What a term of GROUP BY or DISTINCT ON stands for.
pub fn term<'a>(select: &'a Select, term: &'a Expr) -> &'a Expr {
    match term.without_direction().0.bare() {
        Expr::Position(position) => select.items[*position].expr.bare(),
        Expr::Collate(inner, _) => self::term(select, inner),
        other => other,
    }
}
