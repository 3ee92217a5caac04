//! Prints a bound tree. Every name is quoted, every literal is escaped, and every column is qualified by a generated
//! alias, so that the engine cannot resolve a name differently from the binder.

mod expr;
mod keys;
mod mask;
mod names;
mod source;

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;
use keys::Keys;
pub use keys::{Key, Template};
pub use names::Names;

use super::fault::Fault;
use super::tree::{Body, Bound, Cte, Definitions, Expr, Item, Limit, Name, Order, Query, Select, SourceId, With};
use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::refusal::Code;

struct Printer<'a> {
    sql: String,
    dialect: Dialect,
    catalog: &'a Catalog,
    bound: &'a Bound,
    names: &'a Names,
    /// The governed table inside whose shelter we are.
    sheltered: Option<SourceId>,
    /// In MySQL's HAVING, outside its aggregates and subqueries: the sources of that SELECT.
    grouped: Option<Vec<SourceId>>,
    /// A node was met that the binder should have replaced.
    is_unbound: bool,
    is_for_plan: bool,
    /// The statement's hint, until it is printed.
    hint: &'static str,
    /// Only in a template.
    keys: Option<Keys<'a>>,
    definitions: OnceCell<Definitions<'a>>,
}

pub fn query(bound: &Bound, catalog: &Catalog, names: &Names) -> Result<String, Fault> {
    Printer::run(bound, catalog, names, |printer| printer.query(&bound.query))
}

/// Printed from the tree too: cutting literals out of text could turn the rest of one into SQL.
pub fn template(bound: &Bound, catalog: &Catalog, names: &Names) -> Result<Template, Fault> {
    let mut keys = None;
    let sql = Printer::run(bound, catalog, names, |printer| {
        printer.keys = Some(Keys::new(bound, catalog));
        printer.query(&bound.query);
        keys = printer.keys.take();
    })?;
    Ok(Template { sql, keys: keys.map_or_default(|keys| keys.printed) })
}

/// A variant of the bound query, in which each sheltered table has an alias of its own for the plan to name.
pub fn for_plan(query: &Query, bound: &Bound, catalog: &Catalog, names: &Names) -> Result<String, Fault> {
    Printer::run(bound, catalog, names, |printer| {
        printer.is_for_plan = true;
        printer.query(query);
    })
}

/// A row filter's condition, in which the first source is the filtered table.
pub fn condition(condition: &Expr, bound: &Bound, catalog: &Catalog, names: &Names) -> Result<String, Fault> {
    Printer::run(bound, catalog, names, |printer| {
        printer.sheltered = Some(SourceId(0));
        printer.expr(condition);
    })
}

impl<'a> Printer<'a> {
    fn run(
        bound: &'a Bound,
        catalog: &'a Catalog,
        names: &'a Names,
        print: impl FnOnce(&mut Self),
    ) -> Result<String, Fault> {
        let sql = String::with_capacity(512);
        let mut printer = Self {
            sql,
            dialect: catalog.dialect,
            catalog,
            bound,
            names,
            sheltered: None,
            grouped: None,
            is_unbound: false,
            is_for_plan: false,
            hint: bound.hint,
            keys: None,
            definitions: OnceCell::new(),
        };
        print(&mut printer);
        if printer.is_unbound {
            return Err(Fault::new(Code::Unsupported, "a part of the query could not be checked", 0));
        }
        Ok(printer.sql)
    }

    fn push(&mut self, text: &str) {
        self.sql.push_str(text);
    }

    fn identifier(&mut self, name: &str) {
        self.dialect.push_identifier(&mut self.sql, name);
    }

    fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.push(separator);
            }
            print(self, item);
        }
    }

    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, print: impl FnMut(&mut Self, T)) {
        self.separated(", ", items, print);
    }

    fn parenthesized(&mut self, print: impl FnOnce(&mut Self)) {
        self.push("(");
        print(self);
        self.push(")");
    }

    /// `keywords` and the expressions, if there are any.
    fn clause<'e>(&mut self, keywords: &str, exprs: impl IntoIterator<Item = &'e Expr>) {
        let mut exprs = exprs.into_iter().peekable();
        if exprs.peek().is_some() {
            self.push(keywords);
            self.list(exprs, Self::expr);
        }
    }

    fn query(&mut self, query: &Query) {
        self.query_with_head(query, |_| {});
    }

    /// `head` prints what stands between the CTEs and the body.
    fn query_with_head(&mut self, query: &Query, head: impl FnOnce(&mut Self)) {
        let Query { with, body, order_by, limit } = query;
        let (hint, grouped) = (std::mem::take(&mut self.hint), self.grouped.take());
        with.iter().for_each(|with| self.with(with));
        self.hint = hint;
        head(self);
        self.body(body);
        self.order_by(" ORDER BY ", order_by);
        self.limit(limit);
        self.grouped = grouped;
    }

    fn with(&mut self, with: &With) {
        self.push(if with.recursive { "WITH RECURSIVE " } else { "WITH " });
        if self.hoisted_shelters() && !with.ctes.is_empty() {
            self.push(", ");
        }
        self.list(&with.ctes, Self::cte);
        self.push(" ");
    }

    fn cte(&mut self, cte: &Cte) {
        let Some(info) = self.bound.ctes.get(cte.id.0) else { return self.is_unbound = true };
        self.names.push_cte(&mut self.sql, cte.id);
        self.output_list(&info.columns);
        self.push(match cte.materialized {
            None => " AS ",
            Some(true) => " AS MATERIALIZED ",
            Some(false) => " AS NOT MATERIALIZED ",
        });
        self.parenthesized(|printer| printer.query(&cte.query));
        let mut added = info.added.iter().copied();
        for traversal in &cte.traversals {
            self.sql.extend([" ", traversal.words, " "]);
            let outputs = &self.bound.outputs;
            let output_of = |name: &Name| info.columns.iter().find(|output| outputs[output.0].label == name.text);
            self.list(traversal.columns.iter().filter_map(output_of), |printer, &output| printer.output(output));
            self.push(" SET ");
            self.list(added.next(), Self::output);
            for (words, mark) in [" TO ", " DEFAULT "].into_iter().zip(traversal.marks.iter().flatten()) {
                self.push(words);
                self.literal(mark);
            }
            if traversal.using.is_some() {
                self.push(" USING ");
                self.list(added.next(), Self::output);
            }
        }
    }

    fn definitions(&self) -> &Definitions<'a> {
        self.definitions.get_or_init(|| Definitions::of(self.bound))
    }

    fn body(&mut self, body: &Body) {
        match body {
            Body::Select(select) => self.select(select),
            Body::Nested(query) => self.parenthesized(|printer| printer.query(query)),
            Body::Values(rows) => {
                self.push("VALUES ");
                self.list(rows, |printer, row| {
                    printer.push(if printer.dialect == Dialect::MySql { "ROW" } else { "" });
                    printer.exprs_in_parentheses(row);
                });
            }
            Body::Set(first, rest) => {
                self.body(first);
                for (operator, arm) in rest {
                    self.sql.extend([" ", operator.word, if operator.all { " ALL " } else { " " }]);
                    self.body(arm);
                }
            }
        }
    }

    fn select(&mut self, select: &Select) {
        self.sql.extend(["SELECT ", std::mem::take(&mut self.hint), if select.distinct { "DISTINCT " } else { "" }]);
        if !select.distinct_on.is_empty() {
            self.push("ON ");
            self.exprs_in_parentheses(&select.distinct_on);
            self.push(" ");
        }
        self.push(if select.straight_join { "STRAIGHT_JOIN " } else { "" });
        self.push(if select.big_result { "SQL_BIG_RESULT " } else { "" });
        let mut items = Vec::new();
        self.list(&select.items, |printer, item| {
            let text = printer.item(item);
            items.extend(select.with_rollup.then_some(text));
        });
        if !select.from.is_empty() {
            self.push(" FROM ");
            self.list(&select.from, Self::relation);
        } else if self.dialect.is_mysql_family() {
            self.push(" FROM DUAL");
        }
        if let (Some(keys), Some(condition)) = (&mut self.keys, &select.condition) {
            keys.find_in(condition);
        }
        self.clause(" WHERE ", &select.condition);
        if select.with_rollup && self.dialect == Dialect::MariaDb {
            self.group_by_positions(&select.group_by, items);
        } else {
            self.clause(if select.group_distinct { " GROUP BY DISTINCT " } else { " GROUP BY " }, &select.group_by);
        }
        self.push(if select.with_rollup { " WITH ROLLUP" } else { "" });
        self.having(select);
        self.push(if select.windows.is_empty() { "" } else { " WINDOW " });
        self.list(&select.windows, |printer, (name, window)| {
            printer.identifier(&name.text);
            printer.push(" AS ");
            printer.window(window);
        });
    }

    /// Where a derived table's column has a qualifier, MariaDB (seen in 10.11) does not see that a term is a selected
    /// expression, and leaves the last group's value in the rows that ROLLUP adds.
    fn group_by_positions(&mut self, terms: &[Expr], items: Vec<Range<usize>>) {
        let texts = items.into_iter().enumerate().rev().map(|(index, text)| (self.sql[text].to_owned(), index + 1));
        let positions: HashMap<String, usize> = texts.collect();
        self.push(" GROUP BY ");
        self.list(terms, |printer, term| {
            let (term, direction) = term.without_direction();
            let start = printer.sql.len();
            printer.expr(term.bare());
            let is_computed = !matches!(term.bare(), Expr::Position(_) | Expr::Column(_) | Expr::Literal(_));
            match positions.get(&printer.sql[start..]).filter(|_| is_computed) {
                Some(position) => printer.sql.replace_range(start.., &position.to_string()),
                None if matches!(term, Expr::Nested(_)) => {
                    printer.sql.insert(start, '(');
                    printer.push(")");
                }
                None => {}
            }
            printer.sql.extend(direction.into_iter().flat_map(|word| [" ", word]));
        });
    }

    /// Returns where its expression stands in the SQL, without parentheses around it.
    fn item(&mut self, item: &Item) -> Range<usize> {
        let start = self.sql.len();
        let is_named = self.bound.outputs.get(item.output.0).is_some_and(|output| output.named);
        // MySQL and MariaDB would seek an outer query's alias under the item's new name.
        if is_named && self.dialect.is_mysql_family() && matches!(item.expr.bare(), Expr::Alias(_)) {
            self.push("coalesce");
            self.parenthesized(|printer| printer.expr(&item.expr));
        } else {
            self.expr(&item.expr);
        }
        let (mut inner, mut parentheses) = (&item.expr, 0);
        while let Expr::Nested(next) = inner {
            (inner, parentheses) = (next, parentheses + 1);
        }
        let text = start + parentheses..self.sql.len() - parentheses;
        if is_named {
            self.push(" AS ");
            self.output(item.output);
        }
        text
    }

    fn having(&mut self, select: &Select) {
        if self.dialect.is_mysql_family() && select.having.is_some() {
            let mut own: Vec<_> = select.source_ids().collect();
            own.sort_unstable();
            self.grouped = Some(own);
        }
        self.clause(" HAVING ", &select.having);
        self.grouped = None;
    }

    fn order_by(&mut self, keywords: &str, terms: &[Order]) {
        self.push(if terms.is_empty() { "" } else { keywords });
        self.list(terms, |printer, Order { expr, descending, nulls_first }| {
            printer.expr(expr);
            printer.push(if *descending { " DESC" } else { "" });
            printer.push(nulls_first.map_or("", |first| if first { " NULLS FIRST" } else { " NULLS LAST" }));
        });
    }

    fn limit(&mut self, limit: &Limit) {
        let Limit { count, offset, with_ties } = limit;
        if *with_ties {
            self.clause(" OFFSET ", offset);
            self.push(if offset.is_some() { " ROWS" } else { "" });
            self.clause(" FETCH FIRST ", count);
            return self.push(" ROWS WITH TIES");
        }
        self.clause(" LIMIT ", count);
        if count.is_none() && offset.is_some() {
            self.push(self.no_limit());
        }
        self.clause(" OFFSET ", offset);
    }

    /// What lets an OFFSET stand without a limit.
    fn no_limit(&self) -> &'static str {
        match self.dialect {
            Dialect::Sqlite => " LIMIT -1",
            Dialect::Postgres => "",
            Dialect::MySql | Dialect::MariaDb => " LIMIT 18446744073709551615",
        }
    }
}
