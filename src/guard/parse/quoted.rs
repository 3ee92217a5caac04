//! Strings and quoted names, in every form that the engines have, reduced to their values.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::lex::Lexer;
use crate::dialect::Dialect;
use crate::guard::fault::Fault;

#[derive(Clone, Copy, PartialEq)]
enum Escapes {
    None,
    MySql,
    Postgres,
}

impl Lexer<'_> {
    /// The string or quoted name that starts here, if one does.
    pub(super) fn quoted(&mut self) -> Result<Option<Token>, Fault> {
        let start = self.at;
        let (mysql, postgres) = (self.dialect.is_mysql_family(), self.dialect == Dialect::Postgres);
        let plain = if mysql { Escapes::MySql } else { Escapes::None };
        let token = match self.rest() {
            [b'\'', ..] => Token::SingleQuotedString(self.string(0, plain)?),
            [b'"', ..] if mysql => Token::SingleQuotedString(self.string(0, plain)?),
            [b'`', ..] if postgres => {
                return Err(Fault::syntax("PostgreSQL has no backticks", start).hint("Quote names with \"."));
            }
            [quote @ (b'"' | b'`'), ..] => {
                let name = self.delimited(Escapes::None)?;
                self.quoted_name(name, char::from(*quote), start)?
            }
            [b'[', ..] if self.dialect == Dialect::Sqlite => {
                let Some((name, _)) = self.sql[start + 1..].split_once(']') else { return Err(not_closed(start)) };
                self.at += name.len() + 2;
                self.word(name.to_owned(), Some('['), Keyword::NoKeyword)
            }
            [b'x' | b'X', b'\'', ..] => Token::HexStringLiteral(self.digits(16)?),
            [b'b' | b'B', b'\'', ..] if mysql || postgres => Token::SingleQuotedByteStringLiteral(self.digits(2)?),
            [b'n' | b'N', b'\'', ..] if mysql || postgres => Token::NationalStringLiteral(self.string(1, plain)?),
            [b'e' | b'E', b'\'', ..] if postgres => Token::SingleQuotedString(self.string(1, Escapes::Postgres)?),
            [b'u' | b'U', b'&', quote @ (b'\'' | b'"'), ..] if postgres => {
                let text = self.string(2, Escapes::None)?;
                let text = unescape_unicode(&text, self.unicode_escape()?).ok_or_else(|| bad_escape(start))?;
                if *quote == b'"' { self.quoted_name(text, '"', start)? } else { Token::SingleQuotedString(text) }
            }
            [b'$', next, ..] if postgres && !next.is_ascii_digit() => Token::SingleQuotedString(self.dollar_quoted()?),
            _ => return Ok(None),
        };
        Ok(Some(token))
    }

    fn quoted_name(&self, name: String, quote: char, start: usize) -> Result<Token, Fault> {
        if name.is_empty() && self.dialect == Dialect::Postgres {
            return Err(Fault::syntax("a quoted name is empty", start).hint("Strings take single quotes: ''."));
        }
        Ok(self.word(name, Some(quote), Keyword::NoKeyword))
    }

    fn digits(&mut self, radix: u32) -> Result<String, Fault> {
        let start = self.at;
        let digits = self.string(1, Escapes::None)?;
        match digits.chars().find(|digit| !digit.is_digit(radix)) {
            Some(stray) => Err(Fault::syntax(format!("{stray:?} is not a digit in base {radix}"), start)),
            None => Ok(digits),
        }
    }

    /// A string after a prefix of `prefix` bytes. PostgreSQL continues one on the next line.
    fn string(&mut self, prefix: usize, escapes: Escapes) -> Result<String, Fault> {
        self.at += prefix;
        let continues = self.dialect == Dialect::Postgres && self.peek(0) == b'\'';
        let mut text = self.delimited(escapes)?;
        while continues && self.at_continuation()? {
            text.push_str(&self.delimited(escapes)?);
        }
        Ok(text)
    }

    fn at_continuation(&mut self) -> Result<bool, Fault> {
        let end = self.at;
        let found = self.skip_blanks()? && self.peek(0) == b'\'' && self.sql[end..self.at].contains(['\n', '\r']);
        if !found {
            self.at = end;
        }
        Ok(found)
    }

    /// From the quote here to its partner. A doubled quote stands for itself.
    fn delimited(&mut self, escapes: Escapes) -> Result<String, Fault> {
        let (start, quote) = (self.at, self.peek(0));
        let mut bytes = Vec::new();
        self.at += 1;
        loop {
            let run = self.rest().iter().take_while(|&&byte| byte != quote && byte != b'\\').count();
            bytes.extend_from_slice(&self.rest()[..run]);
            self.at += run;
            match (self.rest(), escapes) {
                ([], _) | ([b'\\'], _) => return Err(not_closed(start)),
                ([b'\\', escaped, ..], Escapes::MySql) => {
                    push_mysql_escape(&mut bytes, *escaped);
                    self.at += 2;
                }
                ([b'\\', ..], Escapes::Postgres) => {
                    self.postgres_escape(&mut bytes).ok_or_else(|| bad_escape(start))?
                }
                ([b'\\', ..], Escapes::None) => {
                    bytes.push(b'\\');
                    self.at += 1;
                }
                ([_, next, ..], _) if *next == quote => {
                    bytes.push(quote);
                    self.at += 2;
                }
                _ => break,
            }
        }
        self.at += 1;
        String::from_utf8(bytes).map_err(|_| bad_escape(start))
    }

    fn postgres_escape(&mut self, bytes: &mut Vec<u8>) -> Option<()> {
        let escaped = self.peek(1);
        let byte = match escaped {
            b'0'..=b'7' => self.escaped_number(1, 8, 1..=3)? as u8,
            b'x' if self.peek(2).is_ascii_hexdigit() => self.escaped_number(2, 16, 1..=2)? as u8,
            b'u' | b'U' => {
                let character = code_point(|| match self.rest() {
                    [b'\\', b'u', ..] => self.escaped_number(2, 16, 4..=4),
                    [b'\\', b'U', ..] => self.escaped_number(2, 16, 8..=8),
                    _ => None,
                })?;
                bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                return Some(());
            }
            _ => {
                self.at += 2;
                match escaped {
                    b'b' => 0x08,
                    b'f' => 0x0c,
                    b'n' => b'\n',
                    b'r' => b'\r',
                    b't' => b'\t',
                    b'v' => 0x0b,
                    other => other,
                }
            }
        };
        bytes.push(byte);
        (byte != 0).then_some(())
    }

    fn escaped_number(&mut self, prefix: usize, radix: u32, digits: std::ops::RangeInclusive<usize>) -> Option<u32> {
        self.at += prefix;
        let is_digit = |byte: &&u8| char::from(**byte).is_digit(radix);
        let length = self.rest().iter().take(*digits.end()).take_while(is_digit).count();
        let value = u32::from_str_radix(self.sql.get(self.at..self.at + length)?, radix).ok();
        self.at += length;
        value.filter(|_| digits.contains(&length))
    }

    /// The character of a following `UESCAPE '!'`, or the backslash.
    fn unicode_escape(&mut self) -> Result<char, Fault> {
        let end = self.at;
        self.skip_blanks()?;
        if !self.take_while(|byte| byte.is_ascii_alphanumeric()).eq_ignore_ascii_case("uescape") {
            self.at = end;
            return Ok('\\');
        }
        self.skip_blanks()?;
        match self.rest() {
            [b'\'', escape, b'\'', ..] if escape.is_ascii() => {
                self.at += 3;
                Ok(char::from(*escape))
            }
            _ => Err(bad_escape(end)),
        }
    }

    fn dollar_quoted(&mut self) -> Result<String, Fault> {
        let start = self.at;
        self.at += 1;
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii());
        if self.peek(0) != b'$' {
            return Err(Fault::syntax("unexpected character '$'", start));
        }
        let (tag, rest) = self.sql[start..].split_at(self.at + 1 - start);
        let Some((text, _)) = rest.split_once(tag) else { return Err(not_closed(start)) };
        self.at = start + 2 * tag.len() + text.len();
        Ok(text.to_owned())
    }
}

fn push_mysql_escape(bytes: &mut Vec<u8>, escaped: u8) {
    match escaped {
        b'0' => bytes.push(0),
        b'b' => bytes.push(0x08),
        b'n' => bytes.push(b'\n'),
        b'r' => bytes.push(b'\r'),
        b't' => bytes.push(b'\t'),
        b'Z' => bytes.push(0x1a),
        // These keep their backslash, for LIKE.
        b'%' | b'_' => bytes.extend([b'\\', escaped]),
        other => bytes.push(other),
    }
}

/// The text of `U&'…'`.
fn unescape_unicode(mut text: &str, escape: char) -> Option<String> {
    let mut result = String::new();
    while let Some(found) = text.find(escape) {
        result.push_str(&text[..found]);
        text = &text[found..];
        if text[1..].starts_with(escape) {
            result.push(escape);
            text = &text[2..];
            continue;
        }
        result.push(code_point(|| {
            let rest = text.strip_prefix(escape)?;
            let (digits, rest) = match rest.strip_prefix('+') {
                Some(long) => long.split_at_checked(6)?,
                None => rest.split_at_checked(4)?,
            };
            text = rest;
            u32::from_str_radix(digits, 16).ok()
        })?);
    }
    Some(result + text)
}

/// One character from one escape, or from two that are a surrogate pair. Never NUL.
fn code_point(mut next: impl FnMut() -> Option<u32>) -> Option<char> {
    match next()? {
        0 => None,
        high @ 0xd800..=0xdbff => char::decode_utf16([high as u16, u16::try_from(next()?).ok()?]).next()?.ok(),
        single => char::from_u32(single),
    }
}

fn not_closed(at: usize) -> Fault {
    Fault::syntax("a quote is not closed", at).hint("Write a quote inside a string as two: 'it''s'.")
}

fn bad_escape(at: usize) -> Fault {
    Fault::syntax("a string holds an invalid escape", at)
}
