//! Reading words and names from sqlparser's position, whether or not they are keywords to it.

use sqlparser::ast::Ident;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::lex::offset;
use super::tokens::{TokenExt, spells};
use crate::guard::fault::Fault;
use crate::guard::tree::{At, Name};
use crate::refusal::excerpt;

pub trait Cursor {
    fn ahead(&self, distance: usize) -> &TokenWithSpan;
    fn skip(&mut self, count: usize);

    fn sees(&self, distance: usize, token: &Token) -> bool {
        self.ahead(distance).token == *token
    }

    fn here(&self) -> At {
        At(self.ahead(0).start())
    }

    /// Passes the words of `phrase` if they come next.
    fn eat(&mut self, phrase: &str) -> bool {
        let length = spells(|distance| Some(self.ahead(distance)), phrase);
        self.skip(length.unwrap_or(0));
        length.is_some()
    }

    /// Passes the first of `phrases` that comes next.
    fn eat_any(&mut self, phrases: &[&'static str]) -> Option<&'static str> {
        phrases.iter().copied().find(|phrase| self.eat(phrase))
    }

    fn demand(&mut self, phrase: &str) -> Result<(), Fault> {
        if self.eat(phrase) { Ok(()) } else { Err(expected(phrase, self.ahead(0))) }
    }

    fn demand_any(&mut self, what: &str, phrases: &[&'static str]) -> Result<&'static str, Fault> {
        self.eat_any(phrases).ok_or_else(|| expected(what, self.ahead(0)))
    }

    fn eat_token(&mut self, token: &Token) -> bool {
        let found = self.sees(0, token);
        self.skip(usize::from(found));
        found
    }

    fn demand_token(&mut self, token: &Token) -> Result<(), Fault> {
        if self.eat_token(token) { Ok(()) } else { Err(expected(&token.to_string(), self.ahead(0))) }
    }

    /// A word, a quoted name or a string.
    fn name(&mut self) -> Result<Name, Fault> {
        let (text, quote) = match &self.ahead(0).token {
            Token::Word(word) => (word.value.clone(), word.quote_style),
            Token::SingleQuotedString(text) => (text.clone(), Some('\'')),
            _ => return Err(expected("a name", self.ahead(0))),
        };
        let name = Name { text, quote, at: self.here() };
        self.skip(1);
        Ok(name)
    }

    /// Names joined by periods. It stops before `.*`.
    fn path(&mut self) -> Result<Vec<Name>, Fault> {
        let mut path = vec![self.name()?];
        while self.sees(0, &Token::Period) && !self.sees(1, &Token::Mul) {
            self.skip(1);
            path.push(self.name()?);
        }
        Ok(path)
    }

    fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let mut list = vec![read(self)?];
        while self.eat_token(&Token::Comma) {
            list.push(read(self)?);
        }
        Ok(list)
    }

    /// A list that may be empty, and the closing parenthesis after it.
    fn list_to_close<T>(&mut self, read: impl FnMut(&mut Self) -> Result<T, Fault>) -> Result<Vec<T>, Fault> {
        let list = if self.sees(0, &Token::RParen) { Vec::new() } else { self.list(read)? };
        self.demand_token(&Token::RParen)?;
        Ok(list)
    }
}

impl Cursor for Parser<'_> {
    /// There are no white-space tokens to step over.
    fn ahead(&self, distance: usize) -> &TokenWithSpan {
        self.token_at(self.index() + distance)
    }

    fn skip(&mut self, count: usize) {
        (0..count).for_each(|_| self.advance_token());
    }
}

pub fn expected(what: &str, found: &TokenWithSpan) -> Fault {
    match &found.token {
        Token::EOF => Fault::syntax(format!("expected {what}, but the SQL ends"), Fault::END),
        token => Fault::syntax(format!("expected {what}, found {}", excerpt(&token.to_string())), found.start()),
    }
}

impl From<ParserError> for Fault {
    fn from(error: ParserError) -> Self {
        let text = match error {
            ParserError::ParserError(text) | ParserError::TokenizerError(text) => text,
            // Our hooks leave sqlparser by this error, and keep the true fault aside.
            ParserError::RecursionLimitExceeded => String::new(),
        };
        let located = text.rsplit_once(" at Line: 1, Column: ");
        let at = located.and_then(|(_, column)| column.parse::<usize>().ok()?.checked_sub(1));
        let message = located.map_or(text.as_str(), |(message, _)| message);
        let message = match message.strip_prefix("Expected: ").and_then(|rest| rest.split_once(", found: ")) {
            Some((what, "EOF")) => format!("expected {what}, but the SQL ends"),
            Some((what, found)) => format!("expected {what}, found {}", excerpt(found)),
            None => excerpt(message),
        };
        Self::syntax(message, at.unwrap_or(Self::END))
    }
}

impl From<&Ident> for Name {
    fn from(ident: &Ident) -> Self {
        let Ident { value, quote_style, span } = ident;
        Self { text: value.clone(), quote: *quote_style, at: At(offset(span.start)) }
    }
}
