//! Hints for syntax errors that come of another dialect's habits, or of Markdown's.

use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::tokens::TokenExt;
use crate::dialect::Dialect;
use crate::guard::dialect::is_reserved;
use crate::guard::fault::Fault;

pub fn with_hint(fault: Fault, sql: &str, dialect: Dialect) -> Fault {
    if !fault.is_syntax() {
        return fault;
    }
    if sql.trim_start().starts_with("```") {
        return fault.hint("Send the SQL alone, without the ``` around it.");
    }
    let tokens = super::tokenize(sql, dialect).unwrap_or_default();
    let habit = first_hint(&tokens, dialect).map(str::to_owned);
    match habit.or_else(|| tokens.windows(2).find_map(|two| quoting_hint(two, fault.offset(), dialect))) {
        Some(hint) => fault.hint(hint),
        None => fault,
    }
}

/// For SQL that the guard passed and the engine refused.
pub fn habit_hint(sql: &str, dialect: Dialect) -> Option<&'static str> {
    first_hint(&super::tokenize(sql, dialect).ok()?, dialect)
}

fn first_hint(tokens: &[TokenWithSpan], dialect: Dialect) -> Option<&'static str> {
    tokens.windows(3).find_map(|three| hint(three, dialect))
}

fn quoting_hint(two: &[TokenWithSpan], fault_at: usize, dialect: Dialect) -> Option<String> {
    let [before, table] = two else { return None };
    let word = table.plain_word().filter(|word| table.start() == fault_at && is_reserved(dialect, word))?;
    before.one_of(&["FROM", "JOIN"])?;
    Some(format!("If it is the name of a table, quote it: {}", dialect.identifier(word)))
}

fn hint(three: &[TokenWithSpan], dialect: Dialect) -> Option<&'static str> {
    let [first, second, third] = three else { return None };
    let is_number = |token: &TokenWithSpan| matches!(token.token, Token::Number(..));
    let (postgres, mysql) = (dialect == Dialect::Postgres, dialect.is_mysql_family());
    let is_cast_to = |types| first.is("AS") && second.one_of(types).is_some() && third.token == Token::RParen;
    if first.one_of(&["SELECT", "DISTINCT"]).is_some() && second.is("TOP") && is_number(third) {
        Some("Instead of TOP, end the query with LIMIT.")
    } else if postgres && first.is("LIMIT") && is_number(second) && third.token == Token::Comma {
        Some("Write LIMIT count OFFSET skipped.")
    } else if !postgres && second.is("ILIKE") {
        Some("Only PostgreSQL has ILIKE. Write lower(a) LIKE lower(b).")
    } else if mysql && second.is("NULLS") && third.one_of(&["FIRST", "LAST"]).is_some() {
        Some("There is no NULLS FIRST or NULLS LAST here. Write ORDER BY a IS NULL, a to put NULL last.")
    } else if mysql && first.is("FILTER") && second.token == Token::LParen && third.is("WHERE") {
        Some("There is no FILTER here. Write count(CASE WHEN condition THEN 1 END).")
    } else if mysql && first.is("FULL") && second.one_of(&["OUTER", "JOIN"]).is_some() {
        Some("There is no FULL JOIN here. Write a LEFT JOIN, and add the other side's unmatched rows with UNION ALL.")
    } else if dialect == Dialect::MariaDb && first.is("FOR") && second.is("SYSTEM_TIME") {
        Some("The history of a system-versioned table cannot be read here. Leave out FOR SYSTEM_TIME.")
    } else if mysql && is_cast_to(&["TEXT", "BIGINT"]) || dialect == Dialect::MySql && is_cast_to(&["INT", "INTEGER"]) {
        Some("Cast to SIGNED for an integer, and to CHAR for text.")
    } else {
        None
    }
}
