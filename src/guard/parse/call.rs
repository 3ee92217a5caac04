//! Calls, with the keyword forms of [`super::forms`] and the clauses of aggregates and window functions.

use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, expected};
use super::forms::{Form, Phrase, Then, form};
use super::grammar::{Grammar, Kept};
use super::operand::starts_query;
use super::operator::PREDICATE;
use super::tokens::TokenExt;
use crate::dialect::Dialect;
use crate::guard::dialect::is_reserved;
use crate::guard::fault::Fault;
use crate::guard::tree::{
    At, Call, Cast, CastStyle, Expr, Literal, Name, Operator, Order, Part, SubqueryKind, TableCall, Window,
};

const COMMA: Part = Part::Words(",");

impl Grammar {
    /// From the opening parenthesis on.
    pub fn call(&self, parser: &mut Parser, path: Vec<Name>) -> Result<Expr, Fault> {
        let name = plain_name(&path);
        if name == "cast" {
            return self.cast(parser);
        }
        let mut call = Call { path, parts: Some(self.arguments(parser, &name)?), ..Call::default() };
        self.clauses(parser, &name, &mut call)?;
        Ok(Expr::Call(Box::new(call)))
    }

    /// What follows MySQL's `MATCH`: columns, in parentheses or not, and `AGAINST (…)`.
    pub fn full_text_match(&self, parser: &mut Parser, at: At) -> Result<Expr, Fault> {
        let column = |parser: &mut Parser| Ok([COMMA, Part::Expr(Expr::Name(parser.path()?))]);
        let columns =
            if parser.eat_token(&Token::LParen) { parser.list_to_close(column)? } else { parser.list(column)? };
        parser.demand("AGAINST")?;
        let against = [Part::Words(") AGAINST (")].into_iter().chain(self.arguments(parser, "against")?);
        let parts = Some(columns.into_iter().flatten().skip(1).chain(against).collect());
        let path = vec![Name { text: "match".to_owned(), quote: None, at }];
        Ok(Expr::Call(Box::new(Call { path, parts, ..Call::default() })))
    }

    /// A function in FROM, or the functions of `ROWS FROM`.
    pub fn table_calls(&self, parser: &mut Parser) -> Result<Kept, Fault> {
        let read = |parser: &mut Parser| {
            let path = parser.path()?;
            self.table_call(parser, path)
        };
        let calls = if parser.eat("ROWS FROM") {
            parser.demand_token(&Token::LParen)?;
            let calls = parser.list(read)?;
            parser.demand_token(&Token::RParen)?;
            calls
        } else {
            vec![read(parser)?]
        };
        Ok(Kept::TableCalls(calls, parser.eat("WITH ORDINALITY")))
    }

    pub fn table_call(&self, parser: &mut Parser, path: Vec<Name>) -> Result<TableCall, Fault> {
        let name = plain_name(&path);
        if name == "cast" {
            return Err(Fault::unsupported("CAST in FROM", path[0].at.0).hint("Select it in a subquery."));
        }
        let parts = Some(self.arguments(parser, &name)?);
        let mut definitions = Vec::new();
        if self.dialect == Dialect::Postgres && parser.eat("AS") {
            parser.demand_token(&Token::LParen)?;
            definitions = parser.list_to_close(|parser| Ok((parser.name()?, self.type_name(parser)?)))?;
        }
        Ok(TableCall { call: Call { path, parts, ..Call::default() }, definitions })
    }

    fn cast(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        parser.skip(1);
        let mut operand = self.expr(parser)?;
        let at = parser.here();
        if self.dialect == Dialect::MySql
            && let Some(words) = parser.eat_any(&["AT TIME ZONE INTERVAL", "AT TIME ZONE"])
        {
            operand = Expr::binary(operand, Operator::Words(words, at), self.expr(parser)?);
        }
        parser.demand("AS")?;
        let target = self.type_name(parser)?;
        parser.demand_token(&Token::RParen)?;
        Ok(Expr::Cast(Box::new(Cast { operand, target, style: CastStyle::Standard })))
    }

    fn arguments(&self, parser: &mut Parser, name: &str) -> Result<Vec<Part>, Fault> {
        parser.demand_token(&Token::LParen)?;
        let form = form(name, self.dialect);
        let mut parts = Vec::new();
        if parser.eat_any(&["DISTINCT", "ALL"]) == Some("DISTINCT") {
            parts.push(Part::Words("DISTINCT"));
        }
        if !parser.sees(0, &Token::RParen) {
            self.first_argument(parser, name, form, &mut parts)?;
        }
        while !parser.eat_token(&Token::RParen) {
            if parser.eat_token(&Token::Comma) {
                parts.push(COMMA);
                if name == "convert" && self.dialect.is_mysql_family() {
                    parts.push(Part::Type(self.type_name(parser)?));
                } else {
                    self.argument(parser, form, &mut parts)?;
                }
            } else if parser.eat("ORDER BY") {
                parts.push(Part::OrderBy(self.order_terms(parser)?));
            } else if name.starts_with("json_") && parser.eat_token(&Token::Colon) {
                parts.push(Part::Words(":"));
                self.argument(parser, form, &mut parts)?;
            } else if !self.phrase(parser, form.phrases, form, &mut parts)? {
                return Err(expected("a comma or )", parser.ahead(0)));
            }
        }
        Ok(if matches!(name, "xmlforest" | "xmlattributes") { with_element_names(parts) } else { parts })
    }

    fn first_argument(&self, parser: &mut Parser, name: &str, form: Form, parts: &mut Vec<Part>) -> Result<(), Fault> {
        let part = match name {
            _ if !form.units.is_empty() => Part::Words(parser.demand_any("a unit such as DAY", form.units)?),
            _ if parser.eat_token(&Token::Mul) => Part::Words("*"),
            "json_array" if self.dialect == Dialect::Postgres && starts_query(parser, 0) => {
                let query = self.query(parser)?;
                if !parser.sees(0, &Token::RParen) && parser.ahead(0).one_of(&["FORMAT", "RETURNING"]).is_none() {
                    return Err(expected(") after the query", parser.ahead(0)));
                }
                Part::Expr(Expr::Subquery(SubqueryKind::Argument, Box::new(query)))
            }
            "extract" if self.dialect == Dialect::Postgres => {
                Part::Expr(Expr::Literal(Literal::Text(parser.name()?.text)))
            }
            // Here IN is no operator.
            "position" | "against" => Part::Expr(self.expr_above(parser, PREDICATE)?),
            _ => return self.argument(parser, form, parts),
        };
        parts.push(part);
        Ok(())
    }

    fn argument(&self, parser: &mut Parser, form: Form, parts: &mut Vec<Part>) -> Result<(), Fault> {
        // In `xmlelement(NAME name, name)` only the first is a keyword.
        let is_column = |(_, then): &Phrase| {
            *then != Then::Nothing && (parser.sees(1, &Token::Comma) || parser.sees(1, &Token::RParen))
                || parser.sees(1, &Token::Period)
                || (*then == Then::Label && !parts.is_empty())
        };
        // Only in `TRIM(BOTH FROM a)` does one leading keyword follow another.
        let may_lead = match parts.last() {
            Some(Part::Words("BOTH" | "LEADING" | "TRAILING")) => parser.ahead(0).is("FROM"),
            last => last.is_none_or(|part| *part == COMMA),
        };
        // As the first argument of `normalize`, NFC would be a column that the binder has not seen.
        let may_lead = may_lead && !(parts.is_empty() && form.leading.iter().any(|(_, then)| *then == Then::Nothing));
        if may_lead && !form.leading.iter().all(is_column) && self.phrase(parser, form.leading, form, parts)? {
            return Ok(());
        }
        if self.dialect == Dialect::Postgres {
            if parser.eat("VARIADIC") {
                parts.push(Part::Words("VARIADIC"));
            }
            if parser.sees(1, &Token::RArrow) || parser.sees(1, &Token::Assignment) {
                parts.extend([Part::Label(parser.name()?), Part::Words("=>")]);
                parser.skip(1);
            }
        }
        parts.push(Part::Expr(self.expr(parser)?));
        Ok(())
    }

    /// Reads one of `phrases` and what must follow it, if one comes next.
    fn phrase(
        &self,
        parser: &mut Parser,
        phrases: &[Phrase],
        form: Form,
        parts: &mut Vec<Part>,
    ) -> Result<bool, Fault> {
        let Some(&(words, then)) = phrases.iter().find(|(words, _)| parser.eat(words)) else { return Ok(false) };
        parts.push(Part::Words(words));
        match then {
            Then::Nothing => {}
            Then::Operand => self.argument(parser, form, parts)?,
            Then::Type => parts.push(Part::Type(self.type_name(parser)?)),
            Then::Label => parts.push(Part::Label(parser.name()?)),
            Then::Columns => self.column_definitions(parser, form, parts)?,
        }
        Ok(true)
    }

    /// Of `JSON_TABLE`, in parentheses, or of `XMLTABLE`, without.
    fn column_definitions(&self, parser: &mut Parser, form: Form, parts: &mut Vec<Part>) -> Result<(), Fault> {
        let is_json = form.phrases.iter().any(|(words, _)| *words == "RETURNING");
        if is_json {
            parser.demand_token(&Token::LParen)?;
            parts.push(Part::Words("("));
        }
        loop {
            let is_path = parser.ahead(1).is("PATH") || matches!(parser.ahead(1).token, Token::SingleQuotedString(_));
            if is_json && is_path && parser.eat_any(&["NESTED PATH", "NESTED"]).is_some() {
                parts.extend([Part::Words("NESTED PATH"), Part::Expr(self.expr(parser)?)]);
            } else {
                parts.push(Part::Defines(parser.name()?));
                let counts = parser.eat("FOR ORDINALITY");
                parts.push(if counts { Part::Words("FOR ORDINALITY") } else { Part::Type(self.type_name(parser)?) });
            }
            let is_nested_list = |parser: &Parser| !is_json && parser.ahead(0).is("COLUMNS");
            while !is_nested_list(parser) && self.phrase(parser, form.phrases, form, parts)? {}
            if !parser.eat_token(&Token::Comma) {
                break;
            }
            parts.push(COMMA);
        }
        if is_json {
            parser.demand_token(&Token::RParen)?;
            parts.push(Part::Words(")"));
        }
        Ok(())
    }

    fn clauses(&self, parser: &mut Parser, name: &str, call: &mut Call) -> Result<(), Fault> {
        if parser.eat("WITHIN GROUP") {
            parser.demand_token(&Token::LParen)?;
            parser.demand("ORDER BY")?;
            call.within_group = self.order_terms(parser)?;
            parser.demand_token(&Token::RParen)?;
        }
        if parser.sees(1, &Token::LParen) && parser.eat("FILTER") {
            parser.skip(1);
            parser.demand("WHERE")?;
            call.filter = Some(self.expr(parser)?);
            parser.demand_token(&Token::RParen)?;
        }
        // Anywhere else the engine would read a table of that name.
        let counts_from_an_end = name == "nth_value" && self.dialect == Dialect::MySql;
        if counts_from_an_end && parser.ahead(2).one_of(&["OVER", "RESPECT", "IGNORE"]).is_some() {
            call.modifiers.extend(parser.eat_any(&["FROM FIRST", "FROM LAST"]));
        }
        call.modifiers.extend(parser.eat_any(&["RESPECT NULLS", "IGNORE NULLS"]));
        let names_window = matches!(&parser.ahead(1).token, Token::Word(word)
            if word.quote_style.is_some() || !is_reserved(self.dialect, &word.value));
        if parser.sees(1, &Token::LParen) && parser.eat("OVER") {
            parser.skip(1);
            call.over = Some(self.lower_window(&parser.parse_window_spec()?)?);
        } else if names_window && parser.eat("OVER") {
            call.over = Some(Window { base: Some(parser.name()?), bare: true, ..Window::default() });
        }
        Ok(())
    }

    fn order_terms(&self, parser: &mut Parser) -> Result<Vec<Order>, Fault> {
        parser.list(|parser| self.lower_order(&parser.parse_order_by_expr()?))
    }
}

/// In lower case, if it is one word with no quotes; otherwise empty.
fn plain_name(path: &[Name]) -> String {
    match path {
        [Name { text, quote: None, at: _ }] => text.to_ascii_lowercase(),
        _ => String::new(),
    }
}

/// `xmlforest(a)` names its element after the column, which is printed under another name.
fn with_element_names(parts: Vec<Part>) -> Vec<Part> {
    let mut named = Vec::new();
    let mut parts = parts.into_iter().peekable();
    while let Some(part) = parts.next() {
        let label = match &part {
            Part::Expr(Expr::Name(path)) if parts.peek().is_none_or(|next| *next == COMMA) => path.last().cloned(),
            _ => None,
        };
        named.push(part);
        named.extend(label.into_iter().flat_map(|label| [Part::Words("AS"), Part::Label(label)]));
    }
    named
}
