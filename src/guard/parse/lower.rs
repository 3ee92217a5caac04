//! Lowers sqlparser's queries. Every node is taken apart in full, so a field that an upgrade adds is a compile error,
//! and no arm accepts "the rest".

use sqlparser::ast::{self, GroupByExpr, GroupByWithModifier, LimitClause, SelectItem, SetExpr, SetQuantifier};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::{Cursor, expected};
use super::grammar::Grammar;
use super::lower_expr::{lower_path, unsupported};
use super::tokens::TokenExt;
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{
    At, Body, Cte, CteId, Expr, Item, Limit, Name, Query, Select, SetOperator, Traversal, Window, With,
};
use crate::refusal::Code;

fn not_a_read(what: &str) -> Fault {
    Fault::new(Code::NotAQuery, format!("{what} is not a plain read"), 0)
}

/// Refuses the first of the clauses that is present.
pub fn refuse_present<const COUNT: usize>(clauses: [(bool, &str); COUNT], at: At) -> Result<(), Fault> {
    clauses.iter().find(|(present, _)| *present).map_or(Ok(()), |(_, what)| Err(Fault::unsupported(what, at.0)))
}

impl Grammar {
    pub fn lower_query(&self, query: &ast::Query) -> Result<Query, Fault> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        if !locks.is_empty() {
            return Err(not_a_read("a locking clause"));
        }
        let foreign =
            for_clause.is_some() || settings.is_some() || format_clause.is_some() || !pipe_operators.is_empty();
        refuse_present([(foreign, "this clause")], At::default())?;
        let order_by = match order_by {
            None => Vec::new(),
            Some(ast::OrderBy { kind: ast::OrderByKind::Expressions(terms), interpolate: None }) => {
                terms.iter().map(|term| self.lower_order(term)).collect::<Result<_, _>>()?
            }
            Some(_) => return Err(unsupported("this ORDER BY")),
        };
        Ok(self.unnest(Query {
            with: with.as_ref().map(|with| self.lower_with(with)).transpose()?,
            body: self.lower_body(body)?,
            order_by,
            limit: self.lower_limit(limit_clause.as_ref(), fetch.as_ref())?,
        }))
    }

    /// The engines read `(SELECT a FROM t) ORDER BY b` as one query, in which `b` may be any column of `t`.
    fn unnest(&self, mut outer: Query) -> Query {
        let Body::Nested(inner) = &mut outer.body else { return outer };
        let clashes = (outer.with.is_some() && inner.with.is_some())
            || (!outer.order_by.is_empty() && !inner.order_by.is_empty())
            || (outer.limit.count.is_some() && inner.limit.count.is_some())
            || (outer.limit.offset.is_some() && inner.limit.offset.is_some());
        let adds_a_clause = !outer.order_by.is_empty() || !outer.limit.is_absent();
        let follows_a_limit = adds_a_clause && !inner.limit.is_absent() && self.dialect != Dialect::Postgres;
        if clashes || follows_a_limit {
            return outer;
        }
        outer.order_by.append(&mut inner.order_by);
        Query {
            with: outer.with.or(inner.with.take()),
            order_by: outer.order_by,
            limit: Limit {
                count: outer.limit.count.or(inner.limit.count.take()),
                offset: outer.limit.offset.or(inner.limit.offset.take()),
                with_ties: outer.limit.with_ties || inner.limit.with_ties,
            },
            body: std::mem::replace(&mut inner.body, Body::Values(Vec::new())),
        }
    }

    fn lower_limit(&self, clause: Option<&LimitClause>, fetch: Option<&ast::Fetch>) -> Result<Limit, Fault> {
        let (count, offset) = match clause {
            None => (None, None),
            Some(LimitClause::OffsetCommaLimit { offset, limit }) => (Some(limit), Some(offset)),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref().map(|ast::Offset { value, rows: _ }| value))
            }
            Some(LimitClause::LimitOffset { limit: _, offset: _, limit_by: _ }) => return Err(unsupported("LIMIT BY")),
        };
        let (count, offset) = (self.lower_optional(count)?, self.lower_optional(offset)?);
        match fetch {
            None => Ok(Limit { count, offset, with_ties: false }),
            Some(ast::Fetch { with_ties, percent: false, quantity }) if count.is_none() => {
                let count = self.lower_optional(quantity.as_ref())?.unwrap_or_else(|| Expr::number(1));
                Ok(Limit { count: Some(count), offset, with_ties: *with_ties })
            }
            Some(_) => Err(Fault::syntax("a query takes either LIMIT or FETCH", Fault::END)),
        }
    }

    fn lower_with(&self, with: &ast::With) -> Result<With, Fault> {
        let ast::With { recursive, cte_tables, with_token: _ } = with;
        let ctes = cte_tables.iter().map(|cte| self.lower_cte(cte)).collect::<Result<_, _>>()?;
        Ok(With { recursive: *recursive, ctes })
    }

    fn lower_cte(&self, cte: &ast::Cte) -> Result<Cte, Fault> {
        let ast::Cte { alias, query, from, materialized, closing_paren_token } = cte;
        let (alias, definitions) = self.lower_alias(alias)?;
        refuse_present([(from.is_some() || !definitions.is_empty(), "this kind of CTE")], alias.name.at)?;
        let traversals = self.notes.traversals.get(&closing_paren_token.0.start());
        Ok(Cte {
            id: CteId::UNBOUND,
            name: alias.name,
            columns: alias.columns,
            materialized: materialized.map(|choice| choice == ast::CteAsMaterialized::Materialized),
            query: self.lower_query(query)?,
            traversals: traversals.map_or(Ok(Vec::new()), |tokens| self.traversals(tokens))?,
        })
    }

    fn traversals(&self, tokens: &[TokenWithSpan]) -> Result<Vec<Traversal>, Fault> {
        let parser = &mut Parser::new(self).with_tokens_with_locations(tokens.to_vec());
        let literal = |parser: &mut Parser| self.literal(parser).ok_or_else(|| expected("a literal", parser.ahead(0)));
        let mut traversals = Vec::new();
        while !parser.sees(0, &Token::EOF) {
            let words =
                parser.demand_any("SEARCH or CYCLE", &["SEARCH DEPTH FIRST BY", "SEARCH BREADTH FIRST BY", "CYCLE"])?;
            let columns = parser.list(Cursor::name)?;
            parser.demand("SET")?;
            let mut traversal = Traversal { words, columns, set: parser.name()?, marks: None, using: None };
            if parser.eat("TO") {
                let found = literal(parser)?;
                parser.demand("DEFAULT")?;
                traversal.marks = Some([found, literal(parser)?]);
            }
            traversal.using = parser.eat("USING").then(|| parser.name()).transpose()?;
            traversals.push(traversal);
        }
        Ok(traversals)
    }

    fn lower_body(&self, body: &SetExpr) -> Result<Body, Fault> {
        match body {
            SetExpr::Select(select) => Ok(Body::Select(self.lower_select(select)?)),
            SetExpr::Query(query) => Ok(Body::Nested(Box::new(self.lower_query(query)?))),
            SetExpr::Values(ast::Values { rows, explicit_row: _, value_keyword: _ }) => {
                Ok(Body::Values(rows.iter().map(|row| self.lower_all(&row.content)).collect::<Result<_, _>>()?))
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                let flat = |body| match body {
                    Body::Set(first, rest) => (first, rest),
                    other => (Box::new(other), Vec::new()),
                };
                let (first, mut arms) = flat(self.lower_body(left)?);
                let (next, rest) = flat(self.lower_body(right)?);
                arms.push((set_operator(*op, *set_quantifier)?, *next));
                arms.extend(rest);
                Ok(Body::Set(first, arms))
            }
            SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) => {
                Err(not_a_read("a write"))
            }
            // Where the engine has this, it is a SELECT by now.
            SetExpr::Table(_) => Err(Fault::syntax("SQLite has no TABLE statement", 0).hint("Use SELECT * FROM.")),
        }
    }

    fn lower_select(&self, select: &ast::Select) -> Result<Box<Select>, Fault> {
        #[rustfmt::skip]
        let ast::Select {
            select_token, distinct, select_modifiers, projection, into, from, selection, group_by, having, named_window,
            top, exclude, lateral_views, prewhere, connect_by, cluster_by, distribute_by, sort_by, qualify,
            value_table_mode, flavor,
            // Hints are comments, and the other two only order clauses that are refused.
            optimizer_hints: _, top_before_distinct: _, window_before_qualify: _,
        } = select;
        let at = At(select_token.0.start());
        if into.is_some() {
            return Err(not_a_read("INTO"));
        }
        let foreign =
            [top.is_some(), exclude.is_some(), prewhere.is_some(), qualify.is_some(), value_table_mode.is_some()];
        let lists = [lateral_views.len(), connect_by.len(), cluster_by.len(), distribute_by.len(), sort_by.len()];
        let is_plain = foreign == [false; 5] && lists == [0; 5] && *flavor == ast::SelectFlavor::Standard;
        refuse_present([(!is_plain, "a clause of this SELECT")], at)?;
        let (group_by, with_rollup) = match group_by {
            GroupByExpr::Expressions(terms, modifiers) if modifiers.is_empty() => (terms, false),
            GroupByExpr::Expressions(terms, modifiers) if *modifiers == [GroupByWithModifier::Rollup] => (terms, true),
            _ => return Err(Fault::unsupported("this GROUP BY", at.0).hint("List the expressions to group by.")),
        };
        let mut items: Vec<Item> = projection.iter().map(|item| self.lower_item(item)).collect::<Result<_, _>>()?;
        for (item, text) in items.iter_mut().zip(self.notes.items.get(&at.0).into_iter().flatten()) {
            item.text = text.clone();
        }
        Ok(Box::new(Select {
            at,
            distinct: matches!(distinct, Some(ast::Distinct::Distinct | ast::Distinct::On(_))),
            distinct_on: match distinct {
                Some(ast::Distinct::On(terms)) => self.lower_all(terms)?,
                None | Some(ast::Distinct::All | ast::Distinct::Distinct) => Vec::new(),
            },
            // The other modifiers tune buffers and priority, and change no result.
            straight_join: select_modifiers.as_ref().is_some_and(|modifiers| modifiers.straight_join),
            big_result: false,
            items,
            from: self.lower_from(from)?,
            condition: self.lower_optional(selection.as_ref())?,
            group_by: self.lower_all(group_by)?,
            group_distinct: self.notes.group_distinct.contains(&at.0),
            with_rollup,
            having: self.lower_optional(having.as_ref())?,
            windows: named_window
                .iter()
                .map(|definition| self.lower_named_window(definition))
                .collect::<Result<_, _>>()?,
        }))
    }

    fn lower_named_window(&self, definition: &ast::NamedWindowDefinition) -> Result<(Name, Window), Fault> {
        match definition {
            ast::NamedWindowDefinition(name, ast::NamedWindowExpr::WindowSpec(spec)) => {
                Ok((name.into(), self.lower_window(spec)?))
            }
            ast::NamedWindowDefinition(_, ast::NamedWindowExpr::NamedWindow(_)) => Err(unsupported("a window's alias")),
        }
    }

    fn lower_item(&self, item: &SelectItem) -> Result<Item, Fault> {
        use ast::SelectItemQualifiedWildcardKind as Qualifier;
        Ok(match item {
            SelectItem::UnnamedExpr(expr) => Item::of(self.lower_expr(expr)?),
            SelectItem::ExprWithAlias { expr, alias } => {
                Item { alias: Some(alias.into()), ..Item::of(self.lower_expr(expr)?) }
            }
            SelectItem::Wildcard(options) => Item::of(Expr::Star(Vec::new(), plain_star(options)?)),
            SelectItem::QualifiedWildcard(Qualifier::ObjectName(name), options) => {
                Item::of(Expr::Star(lower_path(name)?, plain_star(options)?))
            }
            SelectItem::QualifiedWildcard(Qualifier::Expr(expr), options) => {
                plain_star(options)?;
                Item::of(Expr::AllFields(Box::new(self.lower_expr(expr)?)))
            }
            SelectItem::ExprWithAliases { expr: _, aliases: _ } => return Err(unsupported("a list of aliases")),
        })
    }
}

fn plain_star(options: &ast::WildcardAdditionalOptions) -> Result<At, Fault> {
    match options {
        ast::WildcardAdditionalOptions {
            wildcard_token,
            opt_ilike: None,
            opt_exclude: None,
            opt_except: None,
            opt_replace: None,
            opt_rename: None,
            opt_alias: None,
        } => Ok(At(wildcard_token.0.start())),
        _ => Err(unsupported("an option after *")),
    }
}

fn set_operator(operator: ast::SetOperator, quantifier: SetQuantifier) -> Result<SetOperator, Fault> {
    let word = match operator {
        ast::SetOperator::Union => "UNION",
        ast::SetOperator::Intersect => "INTERSECT",
        ast::SetOperator::Except => "EXCEPT",
        ast::SetOperator::Minus => return Err(unsupported("MINUS")),
    };
    match quantifier {
        SetQuantifier::All => Ok(SetOperator { word, all: true }),
        SetQuantifier::None | SetQuantifier::Distinct => Ok(SetOperator { word, all: false }),
        SetQuantifier::ByName | SetQuantifier::AllByName | SetQuantifier::DistinctByName => Err(unsupported("BY NAME")),
    }
}
