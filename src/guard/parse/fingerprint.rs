//! A query's shape, without its literals.

use std::fmt::Write;

use sha2::{Digest, Sha256};
use sqlparser::tokenizer::{Token, TokenWithSpan};

const BYTES: usize = 8;

pub fn of(tokens: &[TokenWithSpan]) -> String {
    let mut shape = String::with_capacity(tokens.len() * 8);
    for token in tokens {
        match &token.token {
            Token::SemiColon => continue,
            Token::Word(word) => shape.push_str(&word.value),
            Token::CustomBinaryOperator(symbol) => shape.push_str(symbol),
            Token::Number(..)
            | Token::SingleQuotedString(_)
            | Token::NationalStringLiteral(_)
            | Token::HexStringLiteral(_)
            | Token::SingleQuotedByteStringLiteral(_) => {
                // Lists of any length are one shape.
                if shape.ends_with("? , ") {
                    shape.truncate(shape.len() - "? , ".len());
                }
                shape.push('?');
            }
            punctuation => {
                let _ = write!(shape, "{punctuation}");
            }
        }
        shape.push(' ');
    }
    shape.make_ascii_lowercase();
    hex::encode(&Sha256::digest(shape)[..BYTES])
}
