//! The dialect that sqlparser is given.
//!
//! What the hooks read often has no place in sqlparser's tree. So they build our node at once, keep it here, and hand
//! sqlparser a ticket for it, which lowering redeems.

use std::cell::{Cell, RefCell};

use sqlparser::ast::{self, DataType, Ident, ObjectName, Value};
use sqlparser::dialect::Dialect as SqlparserDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Span, Token};

use super::cursor::{Cursor, expected};
use super::lex::{offset, span};
use super::prepare::Notes;
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::guard::tree::{Expr, Query, TableCall, TypeName};

#[derive(Debug)]
pub enum Kept {
    Expr(Expr),
    Type(TypeName),
    /// With `WITH ORDINALITY`, or without.
    TableCalls(Vec<TableCall>, bool),
}

#[derive(Debug)]
pub struct Grammar {
    pub dialect: Dialect,
    pub notes: Notes,
    kept: RefCell<Vec<Option<Kept>>>,
    fault: RefCell<Option<Fault>>,
    /// The index of the furthest token that an expression has reached.
    furthest: Cell<usize>,
}

impl Grammar {
    pub fn new(dialect: Dialect, notes: Notes) -> Self {
        Self { dialect, notes, kept: RefCell::default(), fault: RefCell::default(), furthest: Cell::new(0) }
    }

    pub fn query(&self, parser: &mut Parser) -> Result<Query, Fault> {
        self.lower_query(&*parser.parse_query()?)
    }

    pub fn expr(&self, parser: &mut Parser) -> Result<Expr, Fault> {
        self.expr_above(parser, 0)
    }

    /// An expression of operators that bind tighter than `precedence`.
    pub fn expr_above(&self, parser: &mut Parser, precedence: u8) -> Result<Expr, Fault> {
        self.lower_expr(&parser.parse_subexpr(precedence)?)
    }

    /// The fault to report. sqlparser tries a parenthesis in FROM first as a subquery and then as a join, and reports
    /// only the second failure.
    pub fn first_cause(&self, fault: Fault, parser: &Parser) -> Fault {
        let furthest = expected("the rest of the subquery", parser.token_at(self.furthest.get()));
        let was_masked =
            fault.is_syntax() && fault.offset() < furthest.offset() && parser.index() < self.furthest.get();
        self.fault.take().unwrap_or(if was_masked { furthest } else { fault })
    }

    pub fn redeem(&self, ticket: Span) -> Option<Kept> {
        self.kept.borrow_mut().get_mut(offset(ticket.start))?.take()
    }

    fn keep(&self, read: Result<Kept, Fault>) -> Result<Span, ParserError> {
        match read {
            Ok(node) => {
                let mut kept = self.kept.borrow_mut();
                kept.push(Some(node));
                Ok(span(kept.len() - 1, kept.len()))
            }
            Err(fault) => {
                self.fault.borrow_mut().get_or_insert(fault);
                // The one error after which sqlparser tries no other reading.
                Err(ParserError::RecursionLimitExceeded)
            }
        }
    }

    fn keep_as_expr(&self, read: Result<Kept, Fault>) -> Result<ast::Expr, ParserError> {
        Ok(ast::Expr::Value(Value::Placeholder(String::new()).with_span(self.keep(read)?)))
    }
}

impl SqlparserDialect for Grammar {
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<ast::Expr, ParserError>> {
        let is_table_function = parser.index().checked_sub(2).is_some_and(
            |index| matches!(&parser.token_at(index).token, Token::Word(word) if word.keyword == Keyword::TABLE),
        );
        let read = if is_table_function { self.table_calls(parser) } else { self.operand(parser).map(Kept::Expr) };
        Some(self.keep_as_expr(read))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        self.furthest.set(self.furthest.get().max(parser.index()));
        Some(Ok(self.precedence_ahead(parser)))
    }

    fn parse_infix(&self, parser: &mut Parser, left: &ast::Expr, level: u8) -> Option<Result<ast::Expr, ParserError>> {
        let read = self.infix(parser, left, level)?;
        Some(self.keep_as_expr(read.map(Kept::Expr)))
    }

    fn parse_data_type(&self, parser: &mut Parser) -> Option<Result<DataType, ParserError>> {
        // sqlparser asks after every name in a list of column aliases.
        if !matches!(parser.ahead(0).token, Token::Word(_)) {
            return Some(parser.expected_ref("a type", parser.ahead(0)));
        }
        let ticket = self.keep(self.type_name(parser).map(Kept::Type));
        Some(ticket.map(|ticket| DataType::Custom(ObjectName::from(vec![Ident::with_span(ticket, "")]), Vec::new())))
    }

    fn is_column_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        use Keyword::{EXCEPT, FETCH, FOR, FROM, GROUP, HAVING, INTERSECT, LIMIT, OFFSET, ORDER, SELECT, UNION, WHERE};
        !matches!(keyword, SELECT | FROM | WHERE | GROUP | HAVING | Keyword::WINDOW | ORDER | LIMIT | OFFSET | FETCH)
            && !matches!(keyword, UNION | INTERSECT | EXCEPT | FOR | Keyword::WITH | Keyword::NOT)
    }

    fn is_table_alias(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        use Keyword::{CROSS, FORCE, FULL, IGNORE, INDEXED, INNER, JOIN, LEFT, NATURAL, ON, OUTER, RIGHT, USE, USING};
        self.is_column_alias(keyword, parser)
            && !matches!(keyword, JOIN | INNER | CROSS | LEFT | RIGHT | FULL | OUTER | NATURAL | ON | USING)
            && !matches!(keyword, USE | IGNORE | FORCE | INDEXED | Keyword::STRAIGHT_JOIN | Keyword::TABLESAMPLE)
    }

    fn is_table_factor(&self, keyword: &Keyword, parser: &mut Parser) -> bool {
        self.is_column_alias(keyword, parser) && !matches!(keyword, Keyword::ON | Keyword::JOIN)
    }

    /// The tokens come from our own lexer.
    fn is_identifier_start(&self, _: char) -> bool {
        false
    }

    fn is_identifier_part(&self, _: char) -> bool {
        false
    }

    fn supports_string_literal_column_alias(&self, _explicit: bool) -> bool {
        self.dialect != Dialect::Postgres
    }

    fn supports_string_literal_table_alias(&self, _explicit: bool) -> bool {
        self.dialect == Dialect::Sqlite
    }

    fn supports_cte_materialization(&self) -> bool {
        true
    }

    fn supports_parens_around_table_factor(&self) -> bool {
        true
    }

    fn supports_cross_join_constraint(&self) -> bool {
        self.dialect != Dialect::Postgres
    }

    fn supports_limit_comma(&self) -> bool {
        self.dialect != Dialect::Postgres
    }

    fn supports_empty_projections(&self) -> bool {
        self.dialect == Dialect::Postgres
    }

    fn supports_select_expr_star(&self) -> bool {
        self.dialect == Dialect::Postgres
    }

    fn supports_order_by_using_operator(&self) -> bool {
        self.dialect == Dialect::Postgres
    }

    fn supports_table_inheritance_markers(&self) -> bool {
        self.dialect == Dialect::Postgres
    }

    fn supports_select_modifiers(&self) -> bool {
        self.dialect.is_mysql_family()
    }

    fn supports_group_by_with_modifier(&self) -> bool {
        self.dialect.is_mysql_family()
    }

    fn supports_table_hints(&self) -> bool {
        self.dialect.is_mysql_family()
    }

    fn supports_table_partitions(&self) -> bool {
        self.dialect.is_mysql_family()
    }

    fn supports_indexed_by(&self) -> bool {
        self.dialect == Dialect::Sqlite
    }
}
