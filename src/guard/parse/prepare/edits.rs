//! Reads and edits the tokens. Indexes stay valid until the end, when insertions and removals are carried out.

use std::ops::Range;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::{Notes, Pass};
use crate::guard::parse::lex::span;
use crate::guard::parse::tokens::{TokenExt, spells};

impl Pass {
    pub(super) fn keyword(&self, index: usize) -> Keyword {
        self.tokens.get(index).map_or(Keyword::NoKeyword, TokenExt::keyword)
    }

    pub(super) fn is(&self, index: usize, token: &Token) -> bool {
        self.tokens.get(index).is_some_and(|found| found.token == *token)
    }

    pub(super) fn spells(&self, index: usize, phrase: &str) -> Option<usize> {
        spells(|ahead| self.tokens.get(index + ahead), phrase)
    }

    pub(super) fn demote(&mut self, index: usize) {
        if let Token::Word(word) = &mut self.tokens[index].token {
            word.keyword = Keyword::NoKeyword;
        }
    }

    pub(super) fn remove(&mut self, range: Range<usize>) {
        self.tokens[range].iter_mut().for_each(|token| token.token = Token::EOF);
    }

    pub(super) fn finish(mut self) -> (Vec<TokenWithSpan>, Notes) {
        self.insertions.splice(..0, self.join_openings.iter().map(|&index| (index, Token::LParen)));
        if !self.insertions.is_empty() {
            self.insertions.sort_by_key(|(index, _)| *index);
            let end = self.tokens.last().map_or(0, TokenExt::end);
            self.tokens.push(TokenWithSpan::new(Token::EOF, span(end, end)));
            let mut insertions = self.insertions.into_iter().peekable();
            let mut merged = Vec::with_capacity(self.tokens.len() + insertions.len());
            for (index, token) in self.tokens.into_iter().enumerate() {
                while let Some((_, inserted)) = insertions.next_if(|(before, _)| *before == index) {
                    merged.push(TokenWithSpan::new(inserted, token.span));
                }
                merged.push(token);
            }
            self.tokens = merged;
        }
        self.tokens.retain(|token| !matches!(token.token, Token::EOF));
        (self.tokens, self.notes)
    }
}
