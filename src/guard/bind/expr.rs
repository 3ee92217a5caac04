//! Expressions.

use super::scope::Aliases;
use super::{Author, Binder, arguments};
use crate::catalog::TypeKind;
use crate::dialect::Dialect;
use crate::guard::fault::{Fault, until_fault};
use crate::guard::tree::{Call, Cast, CastStyle, ChildMut, Expr, Literal, Operator, Part, TypeName, Window};

impl Binder<'_> {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> Result<(), Fault> {
        match expr {
            Expr::Name(path) => {
                *expr = match (self.resolve(path), path.as_slice()) {
                    // SQLite's reading of a quoted name that is no column. A view's author has lived with it.
                    (Err(_), [name])
                        if self.author == Author::Schema
                            && self.dialect == Dialect::Sqlite
                            && name.quote == Some('"') =>
                    {
                        Expr::Literal(Literal::Text(name.text.clone()))
                    }
                    (resolved, _) => resolved?,
                };
                return Ok(());
            }
            Expr::Star(qualifier, _) if self.dialect == Dialect::Postgres && !qualifier.is_empty() => {
                *expr = self.whole_row(qualifier)?;
                return Ok(());
            }
            Expr::Star(_, at) => return Err(Fault::syntax("* can stand only in a select list and in count(*)", at.0)),
            Expr::AllFields(_) => return Err(Fault::unsupported(".* outside a select list", 0)),
            Expr::Call(call) if call.parts.is_none() && !self.is_grammar(&call.name().to_ascii_lowercase()) => {
                *expr = self.resolve(&call.path)?;
                return Ok(());
            }
            Expr::Call(call) => {
                self.allow_call(call)?;
                self.call_children(call)?;
                self.note_full_text(expr)?;
                type_as_text(expr);
                return Ok(());
            }
            // Anywhere but as a whole term, PostgreSQL would call a function of that name.
            Expr::Grouping(words, _) => return Err(Fault::unsupported(&format!("{words} inside an expression"), 0)),
            Expr::Field(..) => return self.field(expr),
            Expr::Row(items, _) if self.dialect == Dialect::Postgres => self.expand_in_row(items)?,
            Expr::Prefix(operator, _) => self.allow_operator(operator)?,
            Expr::Cast(cast) => self.allow_type(&mut cast.target)?,
            _ => {}
        }
        until_fault(
            |visit| expr.children_mut(visit),
            |child| match child {
                ChildMut::Expr(child) => self.expr(child),
                ChildMut::Query(query) => self.query(query, None).map(drop),
            },
        )?;
        if let Expr::Binary(left, operator, right) = expr
            && !matches!(operator, Operator::Symbol(symbol, _) if self.compares_without_case(left, symbol, right))
        {
            self.allow_operator(operator)?;
        }
        pin_reading(expr);
        self.note_full_text(expr)
    }

    /// `ROW(t.*, 1)` has all the columns of `t`, and one more.
    pub(super) fn expand_in_row(&mut self, items: &mut Vec<Expr>) -> Result<(), Fault> {
        for item in std::mem::take(items) {
            match item {
                Expr::Star(qualifier, at) => {
                    items.extend(self.star(&qualifier, at)?.into_iter().map(|(_, column)| column))
                }
                other => items.push(other),
            }
        }
        Ok(())
    }

    pub(super) fn call_children(&mut self, call: &mut Call) -> Result<(), Fault> {
        for part in call.parts.iter_mut().flatten() {
            if let Part::Type(type_name) = part {
                self.allow_type(type_name)?;
            }
        }
        let outside = self.scope().aliases;
        if call.aggregate && outside == Aliases::BeforeColumns {
            self.scope().aliases = Aliases::AfterColumns;
        }
        let was_in_aggregate = self.scope().is_in_aggregate;
        self.scope().is_in_aggregate |= call.aggregate;
        let mut over = call.over.take();
        until_fault(|visit| call.exprs_mut(visit), |expr| self.expr(expr))?;
        over.as_mut().map_or(Ok(()), |window| self.window(window))?;
        call.over = over;
        self.scope().is_in_aggregate = was_in_aggregate;
        self.scope().aliases = outside;
        arguments::make_safe(call)
    }

    pub(super) fn window(&mut self, window: &mut Window) -> Result<(), Fault> {
        let outside = self.scope().aliases;
        if self.dialect.is_mysql_family() {
            self.scope().aliases = Aliases::AfterColumns;
        }
        // To MariaDB a result column wins over a table's, as in the query's own ORDER BY.
        let prefers_results = self.dialect == Dialect::MariaDb;
        for term in window.order_by.iter_mut().filter(|_| prefers_results) {
            if let Expr::Name(path) = term.expr.bare()
                && let [name] = path.as_slice()
                && let Some(alias) = self.alias(self.scopes.len() - 1, name)?
            {
                term.expr = alias;
            }
        }
        until_fault(|visit| window.exprs_mut(visit), |expr| self.expr(expr))?;
        self.scope().aliases = outside;
        Ok(())
    }
}

/// `OPERATOR(s.+)` has a precedence of its own, so where the binder has put it in, parentheses keep the reading.
fn pin_reading(expr: &mut Expr) {
    let wrap = |expr: &mut Expr| *expr = Expr::Nested(Box::new(expr.take()));
    match expr {
        Expr::Prefix(Operator::Qualified(..), operand) => wrap(operand),
        Expr::Binary(left, Operator::Qualified(..), right) => {
            wrap(left);
            if !matches!(**right, Expr::Quantified(..) | Expr::Subquery(..)) {
                wrap(right);
            }
        }
        _ => return,
    }
    wrap(expr);
}

/// A `regtype` would look up any name that it is compared with, a denied table's too.
fn type_as_text(expr: &mut Expr) {
    if matches!(expr, Expr::Call(call) if call.name() == "pg_typeof") {
        let target = TypeName { words: vec!["TEXT"], kind: TypeKind::Text, ..TypeName::default() };
        *expr = Expr::Cast(Box::new(Cast { operand: expr.take(), target, style: CastStyle::Standard }));
    }
}
