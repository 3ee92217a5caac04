//! Hints for syntax errors that come of another dialect's habits, or of Markdown's.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::tokens::TokenExt;
use crate::dialect::Dialect;
use crate::guard::fault::Fault;

pub fn with_hint(fault: Fault, sql: &str, dialect: Dialect) -> Fault {
    if !fault.is_syntax() {
        return fault;
    }
    if sql.trim_start().starts_with("```") {
        return fault.hint("Send the SQL alone, without the ``` around it.");
    }
    let tokens = super::tokenize(sql, dialect).unwrap_or_default();
    match tokens.windows(3).find_map(|three| hint(three, dialect)) {
        Some(hint) => fault.hint(hint),
        None => fault,
    }
}

fn hint(three: &[TokenWithSpan], dialect: Dialect) -> Option<&'static str> {
    let [first, second, third] = three else { return None };
    let is_number = |token: &TokenWithSpan| matches!(token.token, Token::Number(..));
    let postgres = dialect == Dialect::Postgres;
    if first.one_of(&["SELECT", "DISTINCT"]).is_some() && second.is("TOP") && is_number(third) {
        Some("Instead of TOP, end the query with LIMIT.")
    } else if postgres && first.is("LIMIT") && is_number(second) && third.token == Token::Comma {
        Some("Write LIMIT count OFFSET skipped.")
    } else if !postgres && second.is("ILIKE") {
        Some("Only PostgreSQL has ILIKE. Write lower(a) LIKE lower(b).")
    } else {
        None
    }
}
