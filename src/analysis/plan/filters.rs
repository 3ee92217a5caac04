//! The conditions on a table, as an index sees them.

use crate::analysis::joins::Joins;
use crate::analysis::subject::{columns_in, first_column};
use crate::catalog::TypeKind;
use crate::guard::tree::{At, ColumnRef, Expr, Literal, SourceId};

#[derive(Debug, Clone)]
pub struct Filter {
    /// In the catalog's table.
    pub position: usize,
    /// As the caller would write it.
    pub name: String,
    pub at: At,
    pub test: Test,
    pub obstacle: Option<Obstacle>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    /// `=`, `IN`, `IS NULL`.
    Equal,
    /// Each bound where it is a literal.
    Range {
        low: Option<Literal>,
        high: Option<Literal>,
    },
    Pattern,
    /// Equal to a column of another source, or with `None` of an outer query.
    Joined(Option<SourceId>),
    /// True of most rows: `<>`, `NOT LIKE`, `IS NOT NULL`.
    Negative,
    Other,
}

/// Why no plain index on the column serves the condition.
#[derive(Debug, Clone, PartialEq)]
pub enum Obstacle {
    /// With the function's name, or empty for an operator or a cast.
    Computed(String),
    /// It is computed together with another column.
    Combined,
    LeadingWildcard,
    /// MySQL turns the text of each row into a number.
    NumberForText,
}

impl Filter {
    /// Whether it looks for particular values.
    pub fn is_search(&self) -> bool {
        matches!(self.test, Test::Equal | Test::Pattern)
            || (matches!(self.test, Test::Range { .. }) && self.obstacle.is_some())
    }
}

/// The conditions of one SELECT, each with the source of the table that it ends at.
pub fn of(joins: &Joins<'_, '_>) -> Vec<(SourceId, Filter)> {
    let subject = joins.subject;
    let mut filters = Vec::new();
    for condition in &joins.conditions {
        for (operand, test, obstacle) in readings(joins, condition.expr) {
            let Some(column) = first_column(operand) else { continue };
            let Some(base) = subject.column(column).base else { continue };
            let Some((table, position)) = subject.bound.table_column(base) else { continue };
            if joins.bit(column.source) & condition.filters == 0 {
                continue;
            }
            let is_text = subject.grant.catalog().table(table).columns[position].kind == TypeKind::Text;
            let obstacle = match operand.bare() {
                Expr::Column(_) => obstacle.filter(|_| is_text),
                _ if columns_in(operand).iter().any(|other| other.column != column.column) => Some(Obstacle::Combined),
                Expr::Call(call) => Some(Obstacle::Computed(call.name().to_owned())),
                _ => Some(Obstacle::Computed(String::new())),
            };
            filters.push((
                base.source,
                Filter { position, name: subject.column_name(column), at: column.at, test, obstacle },
            ));
        }
    }
    filters
}

type Reading<'e> = (&'e Expr, Test, Option<Obstacle>);

/// Each operand that the condition tests, and how.
fn readings<'e>(joins: &Joins<'_, '_>, condition: &'e Expr) -> Vec<Reading<'e>> {
    let is_constant = |expr: &Expr| joins.mentioned(expr) == 0;
    let is_single = joins.mentioned(condition).count_ones() == 1;
    let only = |operand: &'e Expr, test| if is_single { vec![(operand, test, None)] } else { Vec::new() };
    match condition {
        Expr::Binary(left, operator, right) if operator.comparison().is_some() => {
            let sides = [(&**left, &**right, false), (right, left, true)];
            sides
                .into_iter()
                .filter_map(|(own, other, is_turned)| comparison(joins, own, operator.text(), other, is_turned))
                .collect()
        }
        Expr::Binary(left, operator, right) if matches!(operator.text(), "LIKE" | "ILIKE") && is_constant(right) => {
            let is_open = matches!(literal(right), Some(Literal::Text(pattern)) if pattern.starts_with(['%', '_']));
            vec![(left, Test::Pattern, is_open.then_some(Obstacle::LeadingWildcard))]
        }
        Expr::Between { operand, negated: false, low, high, symmetric: _ } if is_constant(low) && is_constant(high) => {
            only(operand, Test::Range { low: literal(low), high: literal(high) })
        }
        Expr::InList { operand, negated: false, list: _ } | Expr::InQuery { operand, negated: false, query: _ } => {
            only(operand, Test::Equal)
        }
        Expr::InList { operand, .. } | Expr::InQuery { operand, .. } | Expr::Between { operand, .. } => {
            only(operand, Test::Negative)
        }
        Expr::Binary(left, operator, _) if operator.text().starts_with("NOT") => only(left, Test::Negative),
        Expr::Prefix(_, operand) => only(operand, Test::Negative),
        other => match other.as_null_test() {
            Some((operand, is_null)) => only(operand, if is_null { Test::Equal } else { Test::Negative }),
            None => only(other, Test::Other),
        },
    }
}

fn comparison<'e>(
    joins: &Joins<'_, '_>,
    own: &'e Expr,
    symbol: &str,
    other: &Expr,
    is_turned: bool,
) -> Option<Reading<'e>> {
    let (own_sources, other_sources) = (joins.mentioned(own), joins.mentioned(other));
    if own_sources.count_ones() != 1 || own_sources & other_sources != 0 {
        return None;
    }
    let partner = first_column(other).map(|column| (other_sources != 0).then(|| base_source(joins, column)));
    let test = match (symbol, partner) {
        ("=", Some(partner)) => Test::Joined(partner),
        (_, Some(_)) => return None,
        ("=" | "IS" | "IS NOT DISTINCT FROM", None) => Test::Equal,
        ("<" | "<=" | ">" | ">=", None) if symbol.starts_with('<') == is_turned => {
            Test::Range { low: literal(other), high: None }
        }
        ("<" | "<=" | ">" | ">=", None) => Test::Range { low: None, high: literal(other) },
        _ => Test::Negative,
    };
    let converts = joins.subject.dialect.is_mysql_family() && matches!(literal(other), Some(Literal::Number(_)));
    Some((own, test, converts.then_some(Obstacle::NumberForText)))
}

fn base_source(joins: &Joins<'_, '_>, column: ColumnRef) -> SourceId {
    joins.subject.column(column).base.unwrap_or(column).source
}

fn literal(expr: &Expr) -> Option<Literal> {
    if let Expr::Literal(literal) = expr.bare() { Some(literal.clone()) } else { None }
}
