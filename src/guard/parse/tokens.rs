//! Which words are keywords to sqlparser, and small tests on tokens.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use super::lex::offset;
use crate::dialect::Dialect;

/// Only the words that shape a query in this dialect. sqlparser's own list also has those of every other database,
/// and would misread columns named `top`, `member`, `start` or `format`.
pub fn keyword(text: &str, dialect: Dialect) -> Keyword {
    let mut buffer = [0; 20];
    let Some(upper) = buffer.get_mut(..text.len()) else { return Keyword::NoKeyword };
    upper.copy_from_slice(text.as_bytes());
    upper.make_ascii_uppercase();
    let (sqlite, postgres) = (dialect == Dialect::Sqlite, dialect == Dialect::Postgres);
    let mysql = dialect.is_mysql_family();
    macro_rules! keywords {
        ($($applies:expr => $($word:ident)+;)+) => {
            match std::str::from_utf8(upper) {
                $($(Ok(stringify!($word)) if $applies => Keyword::$word,)+)+
                _ => Keyword::NoKeyword,
            }
        };
    }
    keywords! {
        true => SELECT FROM WHERE GROUP HAVING WINDOW ORDER BY LIMIT OFFSET WITH RECURSIVE AS VALUES TABLE INTO;
        true => UNION INTERSECT EXCEPT ALL DISTINCT ASC DESC NULLS FIRST LAST;
        true => JOIN INNER CROSS LEFT RIGHT OUTER NATURAL ON USING;
        true => AND OR NOT IS IN BETWEEN COLLATE CASE WHEN THEN ELSE END;
        true => PARTITION ROWS RANGE GROUPS ROW UNBOUNDED PRECEDING FOLLOWING CURRENT;
        !mysql => FULL MATERIALIZED;
        !sqlite => FETCH NEXT ONLY TIES FOR ROLLUP CUBE GROUPING;
        postgres || dialect == Dialect::MySql => LATERAL;
        postgres => TABLESAMPLE SYSTEM BERNOULLI REPEATABLE;
        mysql => USE IGNORE FORCE INDEX KEY STRAIGHT_JOIN DISTINCTROW HIGH_PRIORITY;
        mysql => SQL_SMALL_RESULT SQL_BIG_RESULT SQL_BUFFER_RESULT SQL_NO_CACHE SQL_CALC_FOUND_ROWS;
        sqlite => INDEXED;
    }
}

pub fn word(keyword: Keyword, text: &str) -> Token {
    Token::Word(Word { value: text.to_owned(), quote_style: None, keyword })
}

pub trait TokenExt {
    /// `NoKeyword` for anything but a keyword.
    fn keyword(&self) -> Keyword;
    /// The text of a word without quotes.
    fn plain_word(&self) -> Option<&str>;
    fn start(&self) -> usize;
    fn end(&self) -> usize;

    fn is(&self, word: &str) -> bool {
        self.plain_word().is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    /// The entry of `words` that this token spells.
    fn one_of(&self, words: &[&'static str]) -> Option<&'static str> {
        let text = self.plain_word()?;
        words.iter().copied().find(|word| text.eq_ignore_ascii_case(word))
    }
}

impl TokenExt for TokenWithSpan {
    fn keyword(&self) -> Keyword {
        if let Token::Word(word) = &self.token { word.keyword } else { Keyword::NoKeyword }
    }

    fn plain_word(&self) -> Option<&str> {
        match &self.token {
            Token::Word(Word { value, quote_style: None, keyword: _ }) => Some(value),
            _ => None,
        }
    }

    fn start(&self) -> usize {
        offset(self.span.start)
    }

    fn end(&self) -> usize {
        offset(self.span.end)
    }
}

/// How many tokens the words of `phrase` take, if the tokens that `token_at` gives spell them.
pub fn spells<'a>(token_at: impl Fn(usize) -> Option<&'a TokenWithSpan>, phrase: &str) -> Option<usize> {
    // Most tokens differ in their first letter, which is told without splitting the phrase.
    if !token_at(0)?.plain_word()?.as_bytes().first()?.eq_ignore_ascii_case(phrase.as_bytes().first()?) {
        return None;
    }
    let mut length = 0;
    for word in phrase.split(' ') {
        if !token_at(length)?.is(word) {
            return None;
        }
        length += 1;
    }
    Some(length)
}
