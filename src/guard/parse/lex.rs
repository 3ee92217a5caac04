//! SQL text to sqlparser's tokens, by each engine's own lexical rules.
//!
//! sqlparser's tokenizer reads some text differently from the engines (`a>-1`, `0x10`, `'\f'`, `U&"…"`, `/*M! */`),
//! and we would then print a query other than the caller's.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Word};

use super::tokens::{keyword, word};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::refusal::{Code, excerpt};

/// PostgreSQL cuts longer names.
const POSTGRES_NAME_BYTES: usize = 63;

pub fn tokenize(sql: &str, dialect: Dialect) -> Result<Vec<TokenWithSpan>, Fault> {
    if let Some(at) = sql.find('\0') {
        return Err(Fault::syntax("the SQL holds a NUL character", at));
    }
    let mut lexer = Lexer { sql, at: 0, dialect };
    if sql.starts_with('\u{feff}') {
        lexer.at = '\u{feff}'.len_utf8();
    }
    let mut tokens: Vec<TokenWithSpan> = Vec::with_capacity(sql.len() / 4 + 4);
    while lexer.skip_blanks()? {
        let start = lexer.at;
        let token = lexer.token(tokens.last())?;
        tokens.push(TokenWithSpan::new(token, span(start, lexer.at)));
    }
    Ok(tokens)
}

/// sqlparser is told that the SQL is one line of bytes.
pub fn span(start: usize, end: usize) -> Span {
    Span::new(Location::new(1, start as u64 + 1), Location::new(1, end as u64 + 1))
}

pub fn offset(location: Location) -> usize {
    (location.column as usize).saturating_sub(1)
}

pub(super) struct Lexer<'a> {
    pub sql: &'a str,
    pub at: usize,
    pub dialect: Dialect,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

impl<'a> Lexer<'a> {
    pub fn rest(&self) -> &'a [u8] {
        &self.sql.as_bytes()[self.at..]
    }

    /// Zero at the end, which the SQL itself cannot hold.
    pub fn peek(&self, ahead: usize) -> u8 {
        self.rest().get(ahead).copied().unwrap_or(0)
    }

    pub fn take_while(&mut self, test: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| test(byte)).count();
        &self.sql[start..self.at]
    }

    /// Passes white space and comments. False at the end of the text.
    pub fn skip_blanks(&mut self) -> Result<bool, Fault> {
        let mysql = self.dialect.is_mysql_family();
        loop {
            match self.rest() {
                [] => return Ok(false),
                [b' ' | b'\t'..=b'\r', ..] => self.at += 1,
                [b'-', b'-', ..] if !mysql || self.peek(2) <= b' ' => self.skip_line(),
                [b'#', ..] if mysql => self.skip_line(),
                [b'/', b'*', b'!', ..] | [b'/', b'*', b'M', b'!', ..] if mysql => {
                    let fault = Fault::new(Code::Unsupported, "executable comments are not supported", self.at);
                    return Err(fault.hint("Write the SQL without /*! */."));
                }
                [b'/', b'*', ..] => self.skip_block_comment()?,
                _ => return Ok(true),
            }
        }
    }

    fn skip_line(&mut self) {
        let postgres = self.dialect == Dialect::Postgres;
        self.take_while(|byte| byte != b'\n' && !(postgres && byte == b'\r'));
    }

    fn skip_block_comment(&mut self) -> Result<(), Fault> {
        let start = self.at;
        self.at += 2;
        let mut depth = 1;
        while depth > 0 {
            let (change, length) = match self.rest() {
                [] if self.dialect == Dialect::Sqlite => return Ok(()),
                [] => return Err(Fault::syntax("a comment is not closed", start)),
                [b'*', b'/', ..] => (-1, 2),
                [b'/', b'*', ..] if self.dialect == Dialect::Postgres => (1, 2),
                _ => (0, 1),
            };
            depth += change;
            self.at += length;
        }
        Ok(())
    }

    fn token(&mut self, previous: Option<&TokenWithSpan>) -> Result<Token, Fault> {
        let mysql = self.dialect.is_mysql_family();
        let after_period = previous.is_some_and(|token| token.token == Token::Period);
        let touches_name =
            previous.is_some_and(|token| matches!(token.token, Token::Word(_)) && offset(token.span.end) == self.at);
        if let Some(token) = self.quoted()? {
            return Ok(token);
        }
        match self.peek(0) {
            b'0'..=b'9' if mysql && after_period => Ok(self.name(after_period)),
            b'0'..=b'9' => self.number(),
            b'.' if self.peek(1).is_ascii_digit() && !(mysql && touches_name) => self.number(),
            b'$' if !mysql => Err(self.placeholder()),
            b'?' if self.dialect != Dialect::Postgres => Err(self.placeholder()),
            b'@' if self.dialect == Dialect::Sqlite => Err(self.placeholder()),
            b'@' if mysql => {
                self.take_while(|byte| byte == b'@');
                Ok(Token::Placeholder(self.take_while(|byte| is_name_byte(byte) || byte == b'.').to_owned()))
            }
            byte if is_name_byte(byte) => Ok(self.name(after_period)),
            _ => self.punctuation(),
        }
    }

    fn placeholder(&self) -> Fault {
        Fault::new(Code::Unsupported, "placeholders are not supported", self.at).hint("Write the value into the SQL.")
    }

    fn name(&mut self, after_period: bool) -> Token {
        let text = self.take_while(is_name_byte);
        let qualifies = self.peek(0) == b'.' && !self.peek(1).is_ascii_digit();
        let keyword = if after_period || qualifies { Keyword::NoKeyword } else { keyword(text, self.dialect) };
        let mut value = text.to_owned();
        if self.dialect == Dialect::Postgres {
            value.make_ascii_lowercase();
        }
        self.word(value, None, keyword)
    }

    pub fn word(&self, mut value: String, quote_style: Option<char>, keyword: Keyword) -> Token {
        if self.dialect == Dialect::Postgres {
            value.truncate(value.floor_char_boundary(POSTGRES_NAME_BYTES));
        }
        Token::Word(Word { value, quote_style, keyword })
    }

    fn number(&mut self) -> Result<Token, Fault> {
        let start = self.at;
        let mysql = self.dialect.is_mysql_family();
        let radix = match (self.rest(), self.dialect) {
            ([b'0', b'x', ..], _) | ([b'0', b'X', ..], Dialect::Sqlite | Dialect::Postgres) => 16,
            ([b'0', b'o' | b'O', ..], Dialect::Postgres) => 8,
            ([b'0', b'b' | b'B', ..], Dialect::Postgres) | ([b'0', b'b', ..], Dialect::MySql | Dialect::MariaDb) => 2,
            _ => 10,
        };
        let is_digit = move |byte: u8| char::from(byte).is_digit(radix) || (byte == b'_' && !mysql);
        let mut whole = true;
        if radix != 10 && is_digit(self.peek(2)) {
            self.at += 2;
            self.take_while(is_digit);
        } else {
            self.take_while(is_digit);
            if self.peek(0) == b'.' {
                whole = false;
                self.at += 1;
                self.take_while(is_digit);
            }
            let sign = usize::from(matches!(self.peek(1), b'+' | b'-'));
            if matches!(self.peek(0), b'e' | b'E') && self.peek(1 + sign).is_ascii_digit() {
                whole = false;
                self.at += 1 + sign;
                self.take_while(is_digit);
            }
        }
        match (is_name_byte(self.peek(0)), mysql) {
            // MySQL's names may start with digits.
            (true, true) if whole => {
                self.at = start;
                Ok(self.name(true))
            }
            (true, false) => {
                self.take_while(is_name_byte);
                Err(Fault::syntax(format!("{} is not a number", excerpt(&self.sql[start..self.at])), start))
            }
            _ => Ok(Token::Number(self.sql[start..self.at].to_owned(), false)),
        }
    }

    fn punctuation(&mut self) -> Result<Token, Fault> {
        let (mysql, postgres) = (self.dialect.is_mysql_family(), self.dialect == Dialect::Postgres);
        let (token, length) = match self.rest() {
            [b'(', ..] => (Token::LParen, 1),
            [b')', ..] => (Token::RParen, 1),
            [b',', ..] => (Token::Comma, 1),
            [b'.', ..] => (Token::Period, 1),
            [b';', ..] => (Token::SemiColon, 1),
            [b'[', ..] if postgres => (Token::LBracket, 1),
            [b']', ..] if postgres => (Token::RBracket, 1),
            [b'{', ..] if mysql => (Token::LBrace, 1),
            [b'}', ..] if mysql => (Token::RBrace, 1),
            // MySQL reads it neither as two negations nor as an error.
            [b'!', b'!', ..] if self.dialect == Dialect::MySql => {
                return Err(Fault::unsupported("!!", self.at).hint("Write NOT NOT."));
            }
            [b':', b':', ..] if self.dialect != Dialect::Postgres => {
                let message = format!("{} has no :: operator", self.dialect);
                return Err(Fault::syntax(message, self.at).hint("Write CAST(value AS type)."));
            }
            [b':', b':', ..] => (Token::DoubleColon, 2),
            [b':', b'=', ..] => (Token::Assignment, 2),
            [b':', ..] => (Token::Colon, 1),
            _ => return self.operator(),
        };
        self.at += length;
        Ok(token)
    }

    fn operator(&mut self) -> Result<Token, Fault> {
        let length = if self.dialect == Dialect::Postgres { self.postgres_operator() } else { self.fixed_operator() };
        let symbol = &self.sql[self.at..self.at + length];
        let mysql = self.dialect.is_mysql_family();
        let token = match symbol {
            "" => return Err(self.stray_character()),
            "*" => Token::Mul,
            "=>" => Token::RArrow,
            "||" if mysql => word(Keyword::OR, "OR"),
            "&&" if mysql => word(Keyword::AND, "AND"),
            "!=" => Token::CustomBinaryOperator("<>".to_owned()),
            "==" if self.dialect == Dialect::Sqlite => Token::CustomBinaryOperator("=".to_owned()),
            _ => Token::CustomBinaryOperator(symbol.to_owned()),
        };
        self.at += length;
        Ok(token)
    }

    fn stray_character(&self) -> Fault {
        let fault = Fault::syntax(format!("unexpected character {:?}", char::from(self.peek(0))), self.at);
        match self.peek(0) {
            b'[' if self.dialect.is_mysql_family() => fault.hint("Quote names with backticks."),
            _ => fault,
        }
    }

    fn fixed_operator(&self) -> usize {
        const SHARED: [&str; 19] =
            ["->>", "->", "<<", ">>", "<=", ">=", "<>", "!=", "||", "<", ">", "=", "+", "-", "*", "/", "%", "&", "|"];
        let own: &[&str] = if self.dialect == Dialect::Sqlite { &["==", "~"] } else { &["<=>", "&&", "~", "^", "!"] };
        let known = SHARED.iter().chain(own).filter(|symbol| self.rest().starts_with(symbol.as_bytes()));
        known.map(|symbol| symbol.len()).max().unwrap_or(0)
    }

    /// "Lexical Structure: Operators" in PostgreSQL's manual.
    fn postgres_operator(&self) -> usize {
        const RARE: &[u8] = b"~!@#%^&|`?";
        let rest = self.rest();
        let in_operator = |&at: &usize| {
            (b"+-*/<>=".contains(&rest[at]) || RARE.contains(&rest[at]))
                && !matches!(rest[at..], [b'-', b'-', ..] | [b'/', b'*', ..])
        };
        let mut length = (0..rest.len().min(POSTGRES_NAME_BYTES)).take_while(in_operator).count();
        if !rest[..length].iter().any(|byte| RARE.contains(byte)) {
            while length > 1 && matches!(rest[length - 1], b'+' | b'-') {
                length -= 1;
            }
        }
        length
    }
}
