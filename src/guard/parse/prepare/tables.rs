//! What FROM needs respelt: table functions, and joins nested without parentheses.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::Pass;
use crate::dialect::Dialect;
use crate::guard::parse::tokens::word;

impl Pass {
    /// Every table function becomes `TABLE(call)`, so that the hook for operands reads the call.
    pub(super) fn table_start(&mut self, index: usize) -> Option<usize> {
        if self.keyword(index) == Keyword::LATERAL && !self.is(index + 1, &Token::LParen) {
            // Functions are lateral without being told.
            self.remove(index..index + 1);
            self.level.expects_table = true;
            return Some(index + 1);
        }
        let opening = match self.keyword(index) {
            Keyword::SELECT | Keyword::VALUES | Keyword::WITH | Keyword::LATERAL => return None,
            Keyword::ONLY if self.dialect == Dialect::Postgres => return None,
            Keyword::ROWS if self.keyword(index + 1) == Keyword::FROM => index + 2,
            _ if !matches!(self.tokens[index].token, Token::Word(_)) => return None,
            _ if self.is(index + 1, &Token::Period) => index + 3,
            _ => index + 1,
        };
        if !self.is(opening, &Token::LParen) {
            return None;
        }
        self.insertions.extend([(index, word(Keyword::TABLE, "TABLE")), (index, Token::LParen)]);
        self.in_table_function_name = true;
        Some(opening)
    }

    pub(super) fn join(&mut self, index: usize) {
        let words = (1..=3).map(|back| self.keyword(index.wrapping_sub(back)));
        let mut kind = words.take_while(|word| {
            matches!(word, Keyword::NATURAL | Keyword::CROSS | Keyword::INNER | Keyword::OUTER)
                || matches!(word, Keyword::LEFT | Keyword::RIGHT | Keyword::FULL)
        });
        let postgres = self.dialect == Dialect::Postgres;
        if !kind.any(|word| word == Keyword::NATURAL || (postgres && word == Keyword::CROSS)) {
            self.level.open_joins.push(index + 1);
        }
        self.level.last_join = index;
        self.level.expects_table = true;
    }

    /// `a JOIN b JOIN c ON x ON y` is `a JOIN (b JOIN c ON x) ON y`.
    pub(super) fn join_condition(&mut self, index: usize) {
        if let Some(right_side) = self.level.open_joins.pop()
            && right_side < self.level.last_join
            && self.dialect != Dialect::Sqlite
        {
            self.join_openings.push(right_side);
            self.insertions.push((index, Token::RParen));
        }
    }
}
