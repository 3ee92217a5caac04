//! Each engine's precedence, and its operators.
//!
//! Operators are printed in the caller's order, so the engine's reading never depends on this table. Analysis does.

use sqlparser::ast;
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::cursor::{Cursor, expected};
use super::grammar::Grammar;
use super::tokens::{TokenExt, spells};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Body, Expr, Item, Literal, Operator, Query, Relation, Select, SourceKind, TableOptions};

const OR: u8 = 1;
const XOR: u8 = 2;
pub const AND: u8 = 3;
pub const NOT: u8 = 4;
/// On SQLite also `=`, IN, LIKE and BETWEEN, and on MySQL all comparisons.
const IS: u8 = 5;
const COMPARISON: u8 = 6;
pub const PREDICATE: u8 = 7;
/// PostgreSQL's "any other operator", and the bit operators.
pub const OTHER: u8 = 8;
const BIT_AND: u8 = 9;
const SHIFT: u8 = 10;
const SUM: u8 = 11;
const PRODUCT: u8 = 12;
const POWER: u8 = 13;
const TIME_ZONE: u8 = 14;
const COLLATE: u8 = 15;
pub const SIGN: u8 = 16;
const POSTFIX: u8 = 17;

const SHARED_WORDS: &[&str] = &["IS", "IN", "NOT IN", "BETWEEN", "NOT BETWEEN", "LIKE", "NOT LIKE"];
const SQLITE_WORDS: &[&str] =
    &["GLOB", "NOT GLOB", "REGEXP", "NOT REGEXP", "MATCH", "NOT MATCH", "ISNULL", "NOTNULL", "NOT NULL"];
#[rustfmt::skip]
const POSTGRES_WORDS: &[&str] = &[
    "ILIKE", "NOT ILIKE", "SIMILAR TO", "NOT SIMILAR TO", "ISNULL", "NOTNULL", "OVERLAPS", "AT TIME ZONE", "AT LOCAL",
    "OPERATOR",
];
const MYSQL_WORDS: &[&str] = &[
    "REGEXP",
    "NOT REGEXP",
    "RLIKE",
    "NOT RLIKE",
    "SOUNDS LIKE",
    "MEMBER OF",
    "MEMBER",
    "DIV",
    "MOD",
    "XOR",
    "ASC",
    "DESC",
];

#[rustfmt::skip]
const POSTGRES_TESTS: &[&str] = &[
    "DOCUMENT", "NORMALIZED", "NFC NORMALIZED", "NFD NORMALIZED", "NFKC NORMALIZED", "NFKD NORMALIZED", "JSON VALUE",
    "JSON SCALAR", "JSON ARRAY", "JSON OBJECT", "JSON",
];
const UNIQUE_KEYS: &[&str] = &["WITH UNIQUE KEYS", "WITH UNIQUE", "WITHOUT UNIQUE KEYS", "WITHOUT UNIQUE"];

/// Whether this word deepens the tree without parentheses, in some dialect.
pub fn may_be_operator(token: &TokenWithSpan) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "NOT", "IS", "IN", "BETWEEN", "LIKE", "ILIKE", "SIMILAR", "GLOB", "REGEXP", "RLIKE", "MATCH", "ISNULL", "NOTNULL",
        "OVERLAPS", "AT", "OPERATOR", "MEMBER", "DIV", "MOD", "COLLATE", "BINARY", "INTERVAL", "ESCAPE", "ASC", "DESC",
    ];
    token.one_of(WORDS).is_some()
}

impl Grammar {
    /// Of the operator that comes next; 0 if none does.
    pub fn precedence_ahead(&self, parser: &Parser) -> u8 {
        match &parser.ahead(0).token {
            Token::CustomBinaryOperator(symbol) => self.symbol_precedence(symbol),
            Token::Mul => PRODUCT,
            Token::DoubleColon => POSTFIX,
            Token::Word(word) => match word.keyword {
                Keyword::OR => OR,
                Keyword::AND => AND,
                Keyword::COLLATE => COLLATE,
                // PostgreSQL takes it as a label without AS.
                Keyword::BETWEEN if parser.ahead(1).keyword() == Keyword::FROM || parser.sees(1, &Token::Comma) => 0,
                Keyword::NoKeyword | Keyword::NOT | Keyword::IS | Keyword::IN | Keyword::BETWEEN => {
                    self.words_ahead(parser).map_or(0, |words| self.word_precedence(words))
                }
                _ => 0,
            },
            _ => 0,
        }
    }

    fn symbol_precedence(&self, symbol: &str) -> u8 {
        let mysql = self.dialect.is_mysql_family();
        match (symbol, self.dialect) {
            ("+" | "-", _) => SUM,
            ("/" | "%", _) => PRODUCT,
            ("^", _) | ("||" | "->" | "->>", Dialect::Sqlite) => POWER,
            ("=" | "<>", Dialect::Sqlite) => IS,
            ("=" | "<>" | "<" | "<=" | ">" | ">=" | "<=>", _) if mysql => IS,
            ("=" | "<>" | "<" | "<=" | ">" | ">=", _) => COMPARISON,
            (_, Dialect::Postgres) => OTHER,
            ("~" | "!", _) => 0,
            ("->" | "->>", _) => POSTFIX,
            ("&", _) if mysql => BIT_AND,
            ("<<" | ">>", _) if mysql => SHIFT,
            _ => OTHER,
        }
    }

    fn word_precedence(&self, words: &str) -> u8 {
        match words {
            "IS" | "ISNULL" | "NOTNULL" => IS,
            "ASC" | "DESC" => OR,
            "XOR" => XOR,
            "DIV" | "MOD" => PRODUCT,
            "AT TIME ZONE" | "AT LOCAL" => TIME_ZONE,
            "OPERATOR" => OTHER,
            _ if self.dialect == Dialect::Sqlite => IS,
            _ => PREDICATE,
        }
    }

    fn words_ahead(&self, parser: &Parser) -> Option<&'static str> {
        parser.ahead(0).plain_word()?;
        let own = match self.dialect {
            Dialect::Sqlite => SQLITE_WORDS,
            Dialect::Postgres => POSTGRES_WORDS,
            Dialect::MySql | Dialect::MariaDb => MYSQL_WORDS,
        };
        let mut known = SHARED_WORDS.iter().chain(own).copied();
        known
            .find(|words| spells(|distance| Some(parser.ahead(distance)), words).is_some())
            .filter(|&words| !matches!(words, "OPERATOR" | "MEMBER") || parser.sees(1, &Token::LParen))
    }

    /// `None` leaves the operator to sqlparser: AND, OR, COLLATE and `::`.
    pub fn infix(&self, parser: &mut Parser, left: &ast::Expr, level: u8) -> Option<Result<Expr, Fault>> {
        let at = parser.here();
        if let Some(symbol) = eat_symbol(parser) {
            let join = |left| Ok(Expr::binary(left, Operator::Symbol(symbol, at), self.expr_above(parser, level)?));
            return Some(self.lower_expr(left).and_then(join));
        }
        let words = self.words_ahead(parser)?;
        parser.eat(words);
        Some(self.lower_expr(left).and_then(|left| self.after_words(parser, left, words, at, level)))
    }

    fn after_words(
        &self,
        parser: &mut Parser,
        left: Expr,
        words: &'static str,
        at: At,
        level: u8,
    ) -> Result<Expr, Fault> {
        let negated = words.starts_with("NOT ");
        let operator = match words {
            "IS" => return self.after_is(parser, left, at),
            "IN" | "NOT IN" => return self.after_in(parser, Box::new(left), negated),
            "ISNULL" | "NOTNULL" | "NOT NULL" | "AT LOCAL" | "ASC" | "DESC" => {
                return Ok(Expr::Postfix(Box::new(left), vec![words]));
            }
            "BETWEEN" | "NOT BETWEEN" => {
                let postgres = self.dialect == Dialect::Postgres;
                let symmetric = postgres && parser.eat_any(&["SYMMETRIC", "ASYMMETRIC"]) == Some("SYMMETRIC");
                let low = Box::new(self.expr_above(parser, AND)?);
                parser.demand("AND")?;
                let high = Box::new(self.expr_above(parser, level)?);
                return Ok(Expr::Between { operand: Box::new(left), negated, symmetric, low, high });
            }
            "OPERATOR" => qualified_operator(parser)?,
            _ => Operator::Words(words, at),
        };
        let mut right = self.expr_above(parser, level)?;
        let escape_at = parser.here();
        if (words.ends_with("LIKE") || words.ends_with("SIMILAR TO")) && parser.eat("ESCAPE") {
            right = Expr::binary(right, Operator::Words("ESCAPE", escape_at), self.expr_above(parser, level)?);
        }
        Ok(Expr::binary(left, operator, right))
    }

    fn after_is(&self, parser: &mut Parser, left: Expr, at: At) -> Result<Expr, Fault> {
        let negated = parser.eat("NOT");
        let is = if negated { "IS NOT" } else { "IS" };
        let sqlite = self.dialect == Dialect::Sqlite;
        let words = if parser.eat("DISTINCT FROM") {
            if negated { "IS NOT DISTINCT FROM" } else { "IS DISTINCT FROM" }
        } else if sqlite {
            is
        } else if let Some(value) = parser.eat_any(&["NULL", "TRUE", "FALSE"]) {
            return Ok(Expr::Postfix(Box::new(left), vec![is, value]));
        } else {
            let own = if self.dialect == Dialect::Postgres { parser.eat_any(POSTGRES_TESTS) } else { None };
            let test = own.map_or_else(|| parser.demand_any("NULL, TRUE, FALSE or DISTINCT FROM", &["UNKNOWN"]), Ok)?;
            let keys = test.starts_with("JSON").then(|| parser.eat_any(UNIQUE_KEYS)).flatten();
            return Ok(Expr::Postfix(Box::new(left), [is, test].into_iter().chain(keys).collect()));
        };
        let right = self.expr_above(parser, IS)?;
        // SQLite has one IS in four spellings, and makes it a test by what stands on its right.
        let value = match (&right, right.bare()) {
            (Expr::Literal(Literal::Null), _) if sqlite => "NULL",
            (_, Expr::Literal(Literal::Boolean(truth))) if sqlite => {
                if *truth {
                    "TRUE"
                } else {
                    "FALSE"
                }
            }
            _ => return Ok(Expr::binary(left, Operator::Words(words, at), right)),
        };
        let is = if matches!(words, "IS" | "IS NOT DISTINCT FROM") { "IS" } else { "IS NOT" };
        Ok(Expr::Postfix(Box::new(left), vec![is, value]))
    }

    fn after_in(&self, parser: &mut Parser, operand: Box<Expr>, negated: bool) -> Result<Expr, Fault> {
        let query = if self.dialect == Dialect::Sqlite && !parser.sees(0, &Token::LParen) {
            self.table_as_query(parser)?
        } else if let Some(query) = self.subquery(parser)? {
            query
        } else {
            parser.demand_token(&Token::LParen)?;
            if parser.sees(0, &Token::RParen) && self.dialect != Dialect::Sqlite {
                return Err(expected("a value", parser.ahead(0)));
            }
            return Ok(Expr::InList { operand, negated, list: parser.list_to_close(|parser| self.expr(parser))? });
        };
        Ok(Expr::InQuery { operand, negated, query })
    }

    /// SQLite's `a IN table`.
    fn table_as_query(&self, parser: &mut Parser) -> Result<Box<Query>, Fault> {
        let at = parser.here();
        let path = parser.path()?;
        let kind = if parser.sees(0, &Token::LParen) {
            SourceKind::Functions { calls: vec![self.table_call(parser, path)?], ordinality: false }
        } else {
            SourceKind::Named(path, TableOptions::default())
        };
        let (items, from) = (vec![Item::of(Expr::Star(Vec::new(), at))], vec![Relation::source(at, kind, None)]);
        Ok(Box::new(Query::of(Body::Select(Box::new(Select { at, items, from, ..Select::default() })))))
    }
}

/// What follows the word `OPERATOR`.
pub fn qualified_operator(parser: &mut Parser) -> Result<Operator, Fault> {
    parser.demand_token(&Token::LParen)?;
    let schema = parser.name()?;
    parser.demand_token(&Token::Period)?;
    let symbol = eat_symbol(parser).ok_or_else(|| expected("an operator", parser.ahead(0)))?;
    parser.demand_token(&Token::RParen)?;
    Ok(Operator::Qualified(schema, symbol))
}

fn eat_symbol(parser: &mut Parser) -> Option<String> {
    let symbol = match &parser.ahead(0).token {
        Token::CustomBinaryOperator(symbol) => symbol.clone(),
        Token::Mul => "*".to_owned(),
        _ => return None,
    };
    parser.skip(1);
    Some(symbol)
}
