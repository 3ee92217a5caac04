//! Row filters: an operator's condition, checked and printed once.

use std::sync::Arc;

use super::bind::{self, Author};
use super::fault::Fault;
use super::govern::{self, Subqueries};
use super::parse::Screened;
use super::print::{self, Names};
use super::tree::{
    At, Body, Bound, Child, Comparison, Expr, Name, Operator, Query, Relation, Select, SourceId, SourceKind,
    TableOptions,
};
use super::values::{self, Fit, Values};
use super::{Reads, with_stack};
use crate::catalog::TableId;
use crate::grant::Grant;
use crate::refusal::Refusal;

/// A table's row filter, checked and with its attributes filled in.
#[derive(Debug, Clone)]
pub struct RowFilter(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    sql: String,
    reads: Reads,
    has_subquery: bool,
    computes: bool,
    can_fail: bool,
    planner_settings: Vec<&'static str>,
    subqueries: Subqueries,
    pinned: Vec<usize>,
}

impl RowFilter {
    /// `everything` is a [`Grant::everything`]: filters see real rows, hidden columns and tables that are not granted.
    /// `is_protected` tells whether a rule hides or masks a table's column.
    pub fn compile(
        condition: &str,
        table: TableId,
        everything: &Grant,
        attributes: &Values,
        is_protected: &dyn Fn(TableId, usize) -> bool,
    ) -> Result<Self, Refusal> {
        let compile = || {
            let screened = Screened::condition(condition, everything.dialect())?;
            let depth = screened.depth;
            with_stack(depth, || {
                let query = query_of(screened.parse_condition()?, table, everything);
                let mut bound = bind::bind(query, depth, condition, everything, Author::Caller)?;
                values::fill(&mut bound, everything.catalog(), attributes, Fit::Exact)?;
                let settings = govern::avoid_revealing_in_filter(&mut bound, everything.catalog(), is_protected);
                govern::avoid_in_stored_rows(&mut bound, everything.catalog());
                Compiled::of(&bound, everything, settings)
            })
        };
        compile().map(|compiled| Self(Arc::new(compiled))).map_err(|fault| fault.into_refusal(condition))
    }

    /// What the condition reads, in its own table and in others.
    pub fn reads(&self) -> &Reads {
        &self.0.reads
    }

    /// The table goes by [`Names::SHELTERED`] in it.
    pub(super) fn sql(&self) -> &str {
        &self.0.sql
    }

    /// The planner may make a subquery a join, and apply it later than a plain condition.
    pub fn has_subquery(&self) -> bool {
        self.0.has_subquery
    }

    /// Whether it does more with a column than compare it.
    pub(super) fn computes(&self) -> bool {
        self.0.computes
    }

    pub(super) fn can_fail(&self) -> bool {
        self.0.can_fail
    }

    pub(super) fn planner_settings(&self) -> &[&'static str] {
        &self.0.planner_settings
    }

    pub(super) fn subqueries(&self) -> Subqueries {
        self.0.subqueries
    }

    /// Whether all rows that pass have one value in this column.
    pub(super) fn pins(&self, position: usize) -> bool {
        self.0.pinned.contains(&position)
    }
}

fn query_of(condition: Expr, table: TableId, everything: &Grant) -> Query {
    let table = everything.catalog().table(table);
    let path = [&table.schema, &table.name].map(|text| Name { text: text.clone(), ..Name::default() });
    let from = vec![Relation::source(At::default(), SourceKind::Named(path.into(), TableOptions::default()), None)];
    // The AND tells `:attribute` alone that it must be a boolean.
    Query::of(Body::Select(Box::new(Select { from, condition: Some(Expr::And(vec![condition])), ..Select::default() })))
}

impl Compiled {
    fn of(bound: &Bound, everything: &Grant, planner_settings: Vec<&'static str>) -> Result<Self, Fault> {
        let catalog = everything.catalog();
        let condition = bound.query.as_select().and_then(|select| select.condition.as_ref()).unwrap_or(&Expr::NULL);
        let pinned_by = |term: &Expr| {
            let Expr::Binary(left, operator, right) = term else { return None };
            let column = match (left.bare(), right.bare()) {
                (Expr::Column(column), Expr::Literal(_)) | (Expr::Literal(_), Expr::Column(column)) => *column,
                _ => return None,
            };
            let is_own = column.source == SourceId(0) && operator.comparison() == Some(Comparison::Equal);
            bound.table_column(column).filter(|_| is_own).map(|(_, position)| position)
        };
        Ok(Self {
            sql: print::condition(condition, bound, catalog, &Names::for_filter(bound, catalog))?,
            reads: Reads::of(bound),
            has_subquery: condition.has_subquery(),
            computes: computes(condition),
            can_fail: govern::can_fail(bound, everything),
            planner_settings,
            subqueries: Subqueries::of(&bound.query),
            pinned: condition.conjuncts().into_iter().filter_map(pinned_by).collect(),
        })
    }
}

fn computes(condition: &Expr) -> bool {
    let mut found = false;
    Child::Expr(condition).walk(&mut |node| {
        let Child::Expr(expr) = node else { return };
        let is_computation = match expr {
            Expr::Binary(_, operator @ Operator::Symbol(..), _) => operator.comparison().is_none(),
            Expr::Binary(_, Operator::Words(words, _), _) => !words.ends_with("LIKE"),
            _ => matches!(expr, Expr::Prefix(Operator::Symbol(..), _) | Expr::Call(_) | Expr::Cast(_)),
        };
        found |= is_computation && expr.any(&mut |inner| matches!(inner, Expr::Column(_)));
    });
    found
}
