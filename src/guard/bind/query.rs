//! Queries, set operations, and the terms that may name a result column.

use super::Binder;
use super::cte::Head;
use super::scope::{Aliases, ResultColumn, Scope};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{Body, Expr, Name, Order, Output, OutputId, Query, SourceId};

impl Binder<'_> {
    /// Returns the columns of the result. `head` is the CTE that the query defines.
    pub(super) fn query(&mut self, query: &mut Query, head: Option<Head>) -> Result<Vec<OutputId>, Fault> {
        let Query { with, body, order_by, limit } = query;
        with.as_mut().map_or(Ok(()), |with| self.enter_with(with))?;
        let mut arms = self.body(body, head)?;
        let outputs = arms[0].results.iter().map(|result| result.output).collect();
        if matches!(body, Body::Select(_)) {
            self.scopes.append(&mut arms);
            self.scope().aliases =
                if self.dialect == Dialect::Postgres { Aliases::Hidden } else { Aliases::AfterColumns };
            order_by.iter_mut().try_for_each(|term| self.order_term(&mut term.expr))?;
        } else {
            self.order_of_set(body, arms, order_by)?;
        }
        // LIMIT sees no column of its own query.
        *self.scope() = Scope::default();
        limit.count.iter_mut().chain(&mut limit.offset).try_for_each(|expr| self.expr(expr))?;
        self.scopes.pop();
        with.iter_mut().for_each(|with| self.leave_with(with));
        Ok(outputs)
    }

    /// Returns the scope of each arm.
    fn body(&mut self, body: &mut Body, head: Option<Head>) -> Result<Vec<Scope>, Fault> {
        let outputs = match body {
            Body::Select(select) => return Ok(vec![self.select(select)?]),
            Body::Values(rows) => self.values(rows)?,
            Body::Nested(query) => self.query(query, head)?,
            Body::Set(first, rest) => {
                let mut arms = self.body(first, None)?;
                if let Some(head) = head {
                    self.publish(head, &arms[0].results.iter().map(|result| result.output).collect::<Vec<_>>());
                }
                for (_, arm) in rest {
                    arms.append(&mut self.body(arm, None)?);
                }
                // To give INTERSECT its precedence MariaDB makes a subquery of it, whose columns may not share a name.
                for result in arms.iter().flat_map(|arm| &arm.results).filter(|_| self.dialect == Dialect::MariaDb) {
                    self.outputs[result.output.0].named = true;
                }
                return Ok(arms);
            }
        };
        let results = outputs.into_iter().map(|output| ResultColumn { output, is_aliased: true, column: None });
        Ok(vec![Scope { results: results.collect(), ..Scope::default() }])
    }

    fn values(&mut self, rows: &mut [Vec<Expr>]) -> Result<Vec<OutputId>, Fault> {
        self.scopes.push(Scope::default());
        if self.dialect == Dialect::Postgres {
            rows.iter_mut().try_for_each(|row| self.expand_in_row(row))?;
        }
        rows.iter_mut().flatten().try_for_each(|value| self.expr(value))?;
        self.scopes.pop();
        let first = rows.first().into_iter().flatten().enumerate();
        let outputs: Vec<_> = first
            .map(|(position, value)| Output {
                label: self.values_label(position, value),
                named: false,
                record: self.record_of(value),
            })
            .collect();
        Ok(outputs.into_iter().map(|output| self.output(output)).collect())
    }

    /// A term of ORDER BY or DISTINCT ON, where a result column wins over a table's.
    pub(super) fn order_term(&mut self, term: &mut Expr) -> Result<(), Fault> {
        if self.make_position(term)? { Ok(()) } else { self.expr(term) }
    }

    /// A term of GROUP BY, where a table's column wins.
    pub(super) fn group_term(&mut self, term: &mut Expr) -> Result<(), Fault> {
        match term {
            Expr::Postfix(inner, words) if matches!(words[..], ["ASC" | "DESC"]) => return self.group_term(inner),
            // MariaDB has no such syntax, and MySQL not in every place. They would call the stored function.
            Expr::Grouping(word, _)
                if self.dialect.is_mysql_family()
                    && self.catalog.routines_named(&word.to_ascii_lowercase()).next().is_some() =>
            {
                return Err(Fault::unsupported(&format!("{word}(…) beside a stored function of that name"), 0));
            }
            Expr::Grouping(_, terms) => return terms.iter_mut().try_for_each(|term| self.group_term(term)),
            Expr::Row(terms, false) if self.dialect == Dialect::Postgres => {
                return terms.iter_mut().try_for_each(|term| self.group_term(term));
            }
            _ => {}
        }
        let is_column = match self.core_of(term) {
            Expr::Name(path) if path.len() == 1 => match self.input_column(self.scopes.len() - 1, &path[0]) {
                // MySQL lets the select list settle a name that is ambiguous in FROM.
                Err(_) if self.dialect.is_mysql_family() => false,
                found => found?.is_some() && !self.is_shared_by_first_table(&path[0]),
            },
            _ => false,
        };
        if is_column { self.expr(term) } else { self.order_term(term) }
    }

    /// The GROUP BY of MySQL and MariaDB overlooks the USING of a join that opens FROM, and finds its columns ambiguous.
    fn is_shared_by_first_table(&self, name: &Name) -> bool {
        let has_it = |source: SourceId| {
            self.sources[source.0].columns.iter().any(|column| self.dialect.same_name(&column.name, &name.text))
        };
        let mut sources = self.scopes[self.scopes.len() - 1].sources();
        self.dialect.is_mysql_family() && sources.next().is_some_and(has_it) && sources.any(has_it)
    }

    /// Turns a number, or the label of a result column, into that column's position.
    fn make_position(&mut self, term: &mut Expr) -> Result<bool, Fault> {
        let core = self.core_of(term);
        let results = &self.scopes[self.scopes.len() - 1].results;
        let position = match &*core {
            Expr::Name(path) if path.len() == 1 => self.result_named(results, &path[0])?,
            other => other.as_count().and_then(|number| usize::try_from(number).ok()?.checked_sub(1)),
        };
        let Some(position) = position.filter(|&position| position < results.len()) else { return Ok(false) };
        *core = Expr::Position(position);
        Ok(true)
    }

    /// The term without what the engine looks through: parentheses, and on SQLite COLLATE.
    fn core_of<'e>(&self, term: &'e mut Expr) -> &'e mut Expr {
        if let Expr::Nested(inner) = term {
            *term = inner.take();
            return self.core_of(term);
        }
        match (self.dialect, term) {
            (Dialect::Sqlite, Expr::Collate(inner, _)) => self.core_of(inner),
            (_, other) => other,
        }
    }

    /// Leaves one scope on the stack, as binding the ORDER BY of a SELECT does.
    fn order_of_set(&mut self, body: &Body, mut arms: Vec<Scope>, order_by: &mut [Order]) -> Result<(), Fault> {
        let results = arms[0].results.iter().map(|result| ResultColumn { column: None, ..*result }).collect();
        let aliases = if self.dialect.is_mysql_family() { Aliases::AfterColumns } else { Aliases::Hidden };
        self.scopes.push(Scope { results, aliases, ..Scope::default() });
        for Order { expr, .. } in order_by {
            let is_result = self.make_position(expr)?
                || (self.dialect == Dialect::Sqlite && self.matches_an_arm(body, &mut arms, expr)?);
            if !is_result {
                self.expr(expr)
                    .map_err(|fault| fault.hint("After UNION, order by a result column's name or number."))?;
            }
        }
        Ok(())
    }

    /// SQLite also takes an alias or an expression from any arm's select list.
    fn matches_an_arm(&mut self, body: &Body, scopes: &mut [Scope], term: &mut Expr) -> Result<bool, Fault> {
        let core = self.core_of(term);
        if core.has_subquery() {
            return Ok(false);
        }
        let mut size = 0;
        core.any(&mut |_| {
            size += 1;
            false
        });
        for (arm, scope) in body.arms().zip(scopes) {
            let Body::Select(select) = arm else { continue };
            self.compare_names(size * (1 + select.items.len()))?;
            std::mem::swap(self.scope(), scope);
            let mut attempt = core.clone();
            let found = match self.order_term(&mut attempt).map(|()| attempt) {
                Ok(Expr::Position(position)) => Some(position),
                Ok(attempt) => select.items.iter().position(|item| *item.expr.bare() == attempt),
                Err(_) => None,
            };
            std::mem::swap(self.scope(), scope);
            if let Some(position) = found {
                *core = Expr::Position(position);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The last part of a name, where the expression is one.
pub fn plain_name(expr: &Expr) -> Option<&Name> {
    match expr.bare() {
        Expr::Name(path) => path.last(),
        _ => None,
    }
}
