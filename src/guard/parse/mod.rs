//! SQL text to our tree.
//!
//! sqlparser reads the clauses and drives the loop over operators. [`grammar`] is the dialect that it is given, whose
//! hooks read operands and operators as each engine does. [`lower`] then accepts, node by node, what it understands.

mod call;
mod cursor;
mod fingerprint;
mod forms;
mod grammar;
mod habits;
mod lex;
mod lower;
mod lower_expr;
mod lower_from;
mod operand;
mod operator;
mod prepare;
mod quoted;
mod screen;
mod tokens;
mod types;

pub use forms::is_grammar_function;
use grammar::Grammar;
pub use habits::{habit_hint, with_hint};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use super::fault::Fault;
use super::tree::{Expr, Query};
use crate::dialect::Dialect;
use crate::refusal::Code;

/// Tokens that are known to be few and shallow enough to parse.
pub struct Screened {
    dialect: Dialect,
    tokens: Vec<TokenWithSpan>,
    notes: prepare::Notes,
    /// An upper bound on the depth of the tree.
    pub depth: usize,
    pub fingerprint: String,
}

impl Screened {
    pub fn query(sql: &str, dialect: Dialect) -> Result<Self, Fault> {
        let mut tokens = tokenize(sql, dialect)?;
        screen::single_statement(&mut tokens)?;
        screen::only_reads(&tokens, dialect)?;
        Self::new(tokens, dialect)
    }

    pub fn condition(sql: &str, dialect: Dialect) -> Result<Self, Fault> {
        Self::new(tokenize(sql, dialect)?, dialect)
    }

    fn new(tokens: Vec<TokenWithSpan>, dialect: Dialect) -> Result<Self, Fault> {
        let fingerprint = fingerprint::of(&tokens);
        let (tokens, notes) = prepare::prepare(tokens, dialect)?;
        Ok(Self { dialect, depth: screen::depth(&tokens, dialect)?, tokens, notes, fingerprint })
    }

    /// Needs the stack that [`super::with_stack`] gives for `depth`.
    pub fn parse_query(self) -> Result<Query, Fault> {
        self.parse(|grammar, parser| grammar.query(parser))
    }

    pub fn parse_condition(self) -> Result<Expr, Fault> {
        self.parse(|grammar, parser| grammar.expr(parser))
    }

    fn parse<T>(self, read: impl FnOnce(&Grammar, &mut Parser) -> Result<T, Fault>) -> Result<T, Fault> {
        let grammar = Grammar::new(self.dialect, self.notes);
        // The depth is bounded already.
        let mut parser = Parser::new(&grammar).with_recursion_limit(usize::MAX).with_tokens_with_locations(self.tokens);
        let parsed = read(&grammar, &mut parser).and_then(|tree| match parser.peek_token_ref() {
            TokenWithSpan { token: Token::EOF, span: _ } => Ok(tree),
            extra => Err(cursor::expected("the end of the query", extra)),
        });
        parsed.map_err(|fault| grammar.first_cause(fault, &parser))
    }
}

fn tokenize(sql: &str, dialect: Dialect) -> Result<Vec<TokenWithSpan>, Fault> {
    if sql.len() > screen::MAX_SQL_BYTES {
        let message = format!("the SQL has {} bytes, and the limit is {}", sql.len(), screen::MAX_SQL_BYTES);
        return Err(Fault::new(Code::TooLarge, message, 0).hint("Send a shorter query."));
    }
    lex::tokenize(sql, dialect)
}

/// Sixteen hex digits that are the same for queries that differ only in literals, case, spacing and comments.
pub fn fingerprint(sql: &str, dialect: Dialect) -> Option<String> {
    Some(fingerprint::of(&tokenize(sql, dialect).ok()?))
}

/// Every word and quoted name in `sql`, for SQL that cannot be bound. `None` where it cannot even be split into tokens.
pub fn names_in(sql: &str, dialect: Dialect) -> Option<Vec<String>> {
    words_in(sql, dialect, |_| true)
}

/// As [`names_in`], without the plain words.
pub fn quoted_names_in(sql: &str, dialect: Dialect) -> Option<Vec<String>> {
    words_in(sql, dialect, |word| word.quote_style.is_some())
}

fn words_in(sql: &str, dialect: Dialect, is_wanted: fn(&Word) -> bool) -> Option<Vec<String>> {
    let names = lex::tokenize(sql, dialect).ok()?.into_iter().filter_map(|token| match token.token {
        Token::Word(word) if is_wanted(&word) => Some(word.value),
        // SQLite takes a string where a name must be.
        Token::SingleQuotedString(text) if dialect == Dialect::Sqlite => Some(text),
        _ => None,
    });
    Some(names.collect())
}
