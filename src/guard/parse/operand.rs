//! Operands: literals, names, prefix operators, and whatever starts with a parenthesis or a keyword.

use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::cursor::{Cursor, expected};
use super::forms::{CHARACTER_SETS, INTERVAL_UNITS, niladic_functions};
use super::grammar::Grammar;
use super::operator::{AND, NOT, OTHER, SIGN, qualified_operator};
use super::tokens::TokenExt;
use crate::catalog::TypeKind;
use crate::dialect::Dialect;
use crate::guard::dialect::is_reserved;
use crate::guard::fault::Fault;
use crate::guard::tree::{Call, Cast, CastStyle, Expr, Literal, Name, Operator, Query, SubqueryKind, TypeName};

impl Grammar {
    pub fn operand(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        if let Some(literal) = self.literal(parser) {
            return Ok(Expr::Literal(literal));
        }
        let at = parser.here();
        match &parser.ahead(0).token {
            Token::Word(_) => self.after_word(parser),
            // SQLite takes a string where a name must be.
            Token::SingleQuotedString(_) => self.named(parser),
            Token::LParen => self.parenthesized(parser),
            Token::LBracket => self.array(parser),
            Token::LBrace => self.odbc_escape(parser),
            // MySQL's parser drops it.
            Token::CustomBinaryOperator(sign) if sign == "+" && self.dialect.is_mysql_family() => {
                parser.skip(1);
                self.expr_above(parser, SIGN)
            }
            Token::Colon if parser.ahead(1).start() == at.0 + 1 => {
                parser.skip(1);
                Ok(Expr::Parameter(parser.name()?))
            }
            Token::CustomBinaryOperator(symbol) => {
                let level = match (symbol.as_str(), self.dialect) {
                    ("+" | "-", _) => SIGN,
                    ("/" | "%" | "^" | "=" | "<>" | "<" | "<=" | ">" | ">=", _) => return Err(no_expression(parser)),
                    (_, Dialect::Postgres) => OTHER,
                    ("~" | "!", _) => SIGN,
                    _ => return Err(no_expression(parser)),
                };
                let operator = Operator::Symbol(symbol.clone(), at);
                parser.skip(1);
                self.prefixed(parser, operator, level)
            }
            _ => Err(no_expression(parser)),
        }
    }

    pub fn literal(&self, parser: &mut Parser) -> Option<Literal> {
        let mysql = self.dialect.is_mysql_family();
        let token = parser.ahead(0);
        let mut literal = match &token.token {
            Token::Number(digits, _) => Literal::Number(digits.clone()),
            Token::SingleQuotedString(_) if parser.sees(1, &Token::Period) => return None,
            Token::SingleQuotedString(text) => Literal::Text(text.clone()),
            Token::NationalStringLiteral(text) => Literal::Introduced("N", Box::new(Literal::Text(text.clone()))),
            Token::HexStringLiteral(digits) => Literal::Hex(digits.clone()),
            Token::SingleQuotedByteStringLiteral(digits) => Literal::Bits(digits.clone()),
            Token::Word(_) if parser.sees(1, &Token::Period) => return None,
            Token::Word(word) if mysql && word.value.starts_with('_') => {
                // MariaDB would take the one that it lacks for a column.
                let is_known = |name: &&str| self.dialect == Dialect::MySql || *name != "_gb18030";
                let character_set = token.one_of(CHARACTER_SETS).filter(is_known)?;
                if matches!(parser.ahead(1).token, Token::Word(_)) {
                    return None;
                }
                parser.skip(1);
                return Some(Literal::Introduced(character_set, Box::new(self.literal(parser)?)));
            }
            _ => match token.one_of(&["NULL", "TRUE", "FALSE"])? {
                "NULL" => Literal::Null,
                value => Literal::Boolean(value == "TRUE"),
            },
        };
        parser.skip(1);
        let text = match &mut literal {
            Literal::Introduced(_, inner) => &mut **inner,
            other => other,
        };
        while let (true, Literal::Text(text), Token::SingleQuotedString(more)) =
            (mysql, &mut *text, &parser.ahead(0).token)
        {
            text.push_str(more);
            parser.skip(1);
        }
        Some(literal)
    }

    /// MySQL's `{d '2024-01-31'}` and `{fn abs(a)}`.
    fn odbc_escape(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        parser.skip(1);
        let (word, kind) = match parser.demand_any("d, t, ts or fn", &["d", "t", "ts", "fn"])? {
            "d" => ("DATE", TypeKind::Date),
            "t" => ("TIME", TypeKind::Time),
            "ts" => ("TIMESTAMP", TypeKind::Timestamp),
            _ => ("", TypeKind::Other),
        };
        let operand = self.expr(parser)?;
        parser.demand_token(&Token::RBrace)?;
        if word.is_empty() || !matches!(operand, Expr::Literal(Literal::Text(_))) {
            return Ok(Expr::Nested(Box::new(operand)));
        }
        let target = TypeName { words: vec![word], kind, ..TypeName::default() };
        Ok(Expr::Cast(Box::new(Cast { operand, target, style: CastStyle::Literal })))
    }

    fn prefixed(&self, parser: &mut Parser, operator: Operator, level: u8) -> Result<Expr, Fault> {
        Ok(Expr::Prefix(operator, Box::new(self.expr_above(parser, level)?)))
    }

    fn after_word(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        #[rustfmt::skip]
        const WORDS: &[&str] = &[
            "NOT", "CASE", "EXISTS", "ANY", "SOME", "ALL", "ROW", "ARRAY", "INTERVAL", "BINARY", "OPERATOR", "ROLLUP",
            "CUBE", "GROUPING", "COLLATION", "MATCH",
        ];
        let at = parser.here();
        let (mysql, postgres) = (self.dialect.is_mysql_family(), self.dialect == Dialect::Postgres);
        let opens = parser.sees(1, &Token::LParen);
        let is_keyword = parser.ahead(0).keyword() != Keyword::NoKeyword;
        let word = parser.ahead(0).one_of(WORDS).filter(|_| !parser.sees(1, &Token::Period));
        let Some(word) = word else { return self.named(parser) };
        parser.skip(1);
        match word {
            "NOT" => self.prefixed(parser, Operator::Words("NOT", at), NOT),
            "BINARY" if mysql => self.prefixed(parser, Operator::Words("BINARY", at), SIGN),
            "OPERATOR" if postgres && opens => {
                let operator = qualified_operator(parser)?;
                self.prefixed(parser, operator, OTHER)
            }
            "COLLATION" if postgres && parser.eat("FOR") => {
                self.call(parser, vec![Name { text: "pg_collation_for".to_owned(), quote: None, at }])
            }
            "MATCH" if mysql => self.full_text_match(parser, at),
            "CASE" => self.lower_expr(&parser.parse_case_expr()?),
            "EXISTS" if opens => self.demand_subquery(parser, SubqueryKind::Exists),
            "ANY" | "SOME" if opens && (mysql || postgres) => self.quantified(parser, "ANY", SubqueryKind::Any),
            "ALL" if opens => self.quantified(parser, "ALL", SubqueryKind::All),
            "ROW" if opens => Ok(Expr::Row(self.parenthesized_list(parser)?, true)),
            "ARRAY" if postgres && opens => self.demand_subquery(parser, SubqueryKind::Array),
            "ARRAY" if postgres => self.array(parser),
            "INTERVAL" if mysql && !(opens && holds_comma(parser)) => {
                let amount = Box::new(self.expr_above(parser, AND)?);
                Ok(Expr::Interval(amount, parser.demand_any("a unit such as DAY", INTERVAL_UNITS)?))
            }
            "ROLLUP" | "CUBE" if is_keyword && opens => Ok(Expr::Grouping(word, self.parenthesized_list(parser)?)),
            "GROUPING" if is_keyword && parser.eat("SETS") => {
                Ok(Expr::Grouping("GROUPING SETS", self.parenthesized_list(parser)?))
            }
            _ => {
                parser.prev_token();
                self.named(parser)
            }
        }
    }

    /// A column, a call or a typed literal.
    fn named(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        if let Some(literal) = self.typed_literal(parser)? {
            return Ok(literal);
        }
        let first = parser.ahead(0);
        let stands_alone = !parser.sees(1, &Token::LParen) && !parser.sees(1, &Token::Period);
        if stands_alone && first.one_of(niladic_functions(self.dialect)).is_some() {
            return Ok(Expr::Call(Box::new(Call { path: parser.path()?, ..Call::default() })));
        }
        // `LEFT(…)` is a function, and `FROM (…)` is not.
        let may_be_name = !stands_alone
            && matches!(first.keyword(), Keyword::NoKeyword | Keyword::LEFT | Keyword::RIGHT)
            || first.keyword() == Keyword::GROUPING;
        if let Some(word) = first.plain_word().filter(|word| !may_be_name && is_reserved(self.dialect, word)) {
            let quoted = self.dialect.identifier(word);
            return Err(no_expression(parser).hint(format!("If it is the name of a column, quote it: {quoted}")));
        }
        let at = parser.here();
        let path = parser.path()?;
        if parser.sees(0, &Token::LParen) {
            self.call(parser, path)
        } else if parser.eat_token(&Token::Period) {
            parser.skip(1);
            Ok(Expr::Star(path, at))
        } else {
            Ok(Expr::Name(path))
        }
    }

    fn parenthesized(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        if let Some(query) = self.subquery(parser)? {
            return Ok(Expr::Subquery(SubqueryKind::Scalar, query));
        }
        Ok(match <[Expr; 1]>::try_from(self.parenthesized_list(parser)?) {
            Ok([inner]) => Expr::Nested(Box::new(inner)),
            Err(list) => Expr::Row(list, false),
        })
    }

    fn parenthesized_list(&self, parser: &mut Parser) -> Result<Vec<Expr>, Fault> {
        parser.demand_token(&Token::LParen)?;
        parser.list_to_close(|parser| self.expr(parser))
    }

    fn array(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        parser.demand_token(&Token::LBracket)?;
        self.lower_expr(&parser.parse_array_expr(true)?)
    }

    fn quantified(&self, parser: &mut Parser, word: &'static str, kind: SubqueryKind) -> Result<Expr, Fault> {
        if let Some(query) = self.subquery(parser)? {
            return Ok(Expr::Subquery(kind, query));
        }
        parser.demand_token(&Token::LParen)?;
        let array = self.expr(parser)?;
        parser.demand_token(&Token::RParen)?;
        Ok(Expr::Quantified(word, Box::new(array)))
    }

    fn demand_subquery(&self, parser: &mut Parser, kind: SubqueryKind) -> Result<Expr, Fault> {
        let query = self.subquery(parser)?.ok_or_else(|| expected("a subquery", parser.ahead(1)))?;
        Ok(Expr::Subquery(kind, query))
    }

    /// The query in the parentheses that come next, if they hold one.
    pub fn subquery(&self, parser: &mut Parser) -> Result<Option<Box<Query>>, Fault> {
        if !opens_query(parser) {
            return Ok(None);
        }
        parser.skip(1);
        let query = Box::new(self.query(parser)?);
        parser.demand_token(&Token::RParen)?;
        Ok(Some(query))
    }
}

fn no_expression(parser: &Parser) -> Fault {
    expected("an expression", parser.ahead(0))
}

pub fn starts_query(parser: &Parser, distance: usize) -> bool {
    matches!(parser.ahead(distance).keyword(), Keyword::SELECT | Keyword::WITH | Keyword::VALUES)
}

/// `((SELECT 1) UNION SELECT 2)` is a query, and `((SELECT 1) + 2)` is not.
fn opens_query(parser: &Parser) -> bool {
    let opening = (0..).take_while(|&distance| parser.sees(distance, &Token::LParen)).count();
    if opening == 0 || !starts_query(parser, opening) {
        return false;
    }
    let (mut depth, mut unclosed, mut distance) = (opening, opening, opening);
    while unclosed > 1 {
        distance += 1;
        match parser.ahead(distance).token {
            Token::EOF => break,
            Token::LParen => depth += 1,
            Token::RParen => depth -= 1,
            _ => {}
        }
        if depth < unclosed {
            unclosed = depth;
            use Keyword::{EXCEPT, FETCH, INTERSECT, LIMIT, OFFSET, ORDER, UNION};
            let continues = matches!(
                parser.ahead(distance + 1).keyword(),
                UNION | INTERSECT | EXCEPT | ORDER | LIMIT | OFFSET | FETCH
            );
            if !continues && !parser.sees(distance + 1, &Token::RParen) {
                return false;
            }
        }
    }
    true
}

/// Whether the parentheses that come next hold a list.
fn holds_comma(parser: &Parser) -> bool {
    let mut depth = 0;
    for distance in 0.. {
        match parser.ahead(distance).token {
            Token::Comma if depth == 1 => return true,
            Token::LParen => depth += 1,
            Token::RParen if depth > 1 => depth -= 1,
            Token::RParen | Token::EOF => break,
            _ => {}
        }
    }
    false
}
