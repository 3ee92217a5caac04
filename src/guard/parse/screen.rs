//! What can be told from the tokens alone: how many statements there are, what kind, and how large.
//!
//! Safety does not rest on the first two, since the tree can hold nothing but one read. They give the refusal its code.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::tokens::{TokenExt, spells};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;
use crate::refusal::{Code, excerpt};

pub const MAX_SQL_BYTES: usize = 256 * 1024;
const MAX_NESTING: usize = 100;
const MAX_CHAIN: usize = 1_000;
/// Chains inside chains add up.
const MAX_DEPTH: usize = 4 * MAX_CHAIN;

const DISCOVERY: &str = "Call list_tables or describe_table instead.";
const READ_ONLY: &str = "Only reads are allowed: send one SELECT to run_query.";

#[rustfmt::skip]
const VERBS: &[&str] = &[
    "ABORT", "ALTER", "ANALYSE", "ANALYZE", "ATTACH", "BACKUP", "BEGIN", "BINLOG", "CACHE", "CALL", "CHANGE", "CHECK",
    "CHECKPOINT", "CHECKSUM", "CLONE", "CLOSE", "CLUSTER", "COMMENT", "COMMIT", "COPY", "CREATE", "DEALLOCATE",
    "DECLARE", "DELETE", "DESC", "DESCRIBE", "DETACH", "DISCARD", "DO", "DROP", "END", "EXEC", "EXECUTE", "EXPLAIN",
    "FETCH", "FLUSH", "GET", "GRANT", "HANDLER", "HELP", "IMPORT", "INSERT", "INSTALL", "KILL", "LISTEN", "LOAD", "LOCK",
    "MERGE", "MOVE", "NOTIFY", "OPTIMIZE", "PRAGMA", "PREPARE", "PURGE", "REASSIGN", "REFRESH", "REINDEX", "RELEASE",
    "RENAME", "REPAIR", "REPLACE", "RESET", "RESIGNAL", "RESTART", "REVOKE", "ROLLBACK", "SAVEPOINT", "SECURITY", "SET",
    "SHOW", "SHUTDOWN", "SIGNAL", "START", "STOP", "TRUNCATE", "UNINSTALL", "UNLISTEN", "UNLOCK", "UPDATE", "USE",
    "VACUUM", "XA",
];

const LOCKS: [&str; 5] = ["FOR UPDATE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR KEY SHARE", "LOCK IN SHARE MODE"];

/// Drops the semicolons around the one statement.
pub fn single_statement(tokens: &mut Vec<TokenWithSpan>) -> Result<(), Fault> {
    let is_semicolon = |token: &TokenWithSpan| matches!(token.token, Token::SemiColon);
    while tokens.pop_if(|token| is_semicolon(token)).is_some() {}
    tokens.drain(..tokens.iter().take_while(|token| is_semicolon(token)).count());
    match tokens.iter().find(|token| is_semicolon(token)) {
        Some(semicolon) => {
            let fault =
                Fault::new(Code::MultipleStatements, "the SQL holds more than one statement", semicolon.start());
            Err(fault.hint("Send one SELECT in each call."))
        }
        None if tokens.is_empty() => Err(Fault::syntax("the SQL is empty", 0).hint("Send one SELECT.")),
        None => Ok(()),
    }
}

pub fn only_reads(tokens: &[TokenWithSpan], dialect: Dialect) -> Result<(), Fault> {
    if let Some(first) = tokens.iter().find(|token| token.token != Token::LParen) {
        refuse_verb(first)?;
        if !matches!(first.keyword(), Keyword::SELECT | Keyword::WITH | Keyword::VALUES | Keyword::TABLE) {
            let message = format!("a query starts with SELECT or WITH, not {}", excerpt(&first.token.to_string()));
            return Err(Fault::syntax(message, first.start()));
        }
    }
    let not_a_read = |what: &str, token: &TokenWithSpan| {
        Fault::new(Code::NotAQuery, format!("{what} is not a plain read"), token.start())
            .hint(format!("Leave out {what}."))
    };
    for (index, token) in tokens.iter().enumerate() {
        let is_alias = index > 0 && tokens[index - 1].keyword() == Keyword::AS;
        if token.keyword() == Keyword::INTO && !is_alias {
            tokens[..index].last().into_iter().try_for_each(refuse_write)?;
            return Err(not_a_read("INTO", token));
        }
        if dialect == Dialect::MariaDb && token.is("RESTRICT") && index > 0 && tokens[index - 1].token != Token::Period
        {
            return Err(Fault::unsupported("CYCLE … RESTRICT", token.start()).hint("Use UNION in place of UNION ALL."));
        }
        if matches!(token.token, Token::Assignment) && dialect.is_mysql_family() {
            return Err(not_a_read("the assignment", token));
        }
        if (token.is("FOR") || token.is("LOCK"))
            && let Some(lock) = LOCKS.iter().find(|lock| spells(|ahead| tokens.get(index + ahead), lock).is_some())
        {
            return Err(not_a_read(lock, token));
        }
    }
    match tokens.iter().find(|token| matches!(token.token, Token::Placeholder(_))) {
        Some(variable) => Err(Fault::new(Code::FunctionNotAllowed, "variables are not allowed", variable.start())
            .hint("Write the value into the SQL, or use a CTE or a window function.")),
        None => Ok(()),
    }
}

/// For the word with which a CTE's body, or the statement after the CTEs, begins.
pub fn refuse_write(token: &TokenWithSpan) -> Result<(), Fault> {
    token.one_of(&["INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE"]).map_or(Ok(()), |_| refuse_verb(token))
}

fn refuse_verb(token: &TokenWithSpan) -> Result<(), Fault> {
    let Some(verb) = token.one_of(VERBS) else { return Ok(()) };
    let hint = match verb {
        "SHOW" | "PRAGMA" | "USE" => DISCOVERY,
        "DESC" | "DESCRIBE" => "Call describe_table instead.",
        "EXPLAIN" => "Call explain_query with the SELECT alone instead.",
        _ => READ_ONLY,
    };
    Err(Fault::new(Code::NotAQuery, format!("{verb} is not a plain read"), token.start()).hint(hint))
}

/// The kinds of chain, loosest first. A link of one ends the chains of all later kinds.
#[derive(Clone, Copy)]
enum Chain {
    SetOperation,
    Join,
    Or,
    And,
    Operator,
}

#[derive(Default)]
struct Level {
    lengths: [usize; 5],
    longest: [usize; 5],
    deepest_inside: usize,
    open_betweens: usize,
    is_case: bool,
}

impl Level {
    fn depth(&self) -> usize {
        1 + self.deepest_inside + self.longest.iter().sum::<usize>()
    }
}

/// An upper bound on the depth of the tree that the tokens make. Parsing, walking and dropping a tree all recurse, so
/// this comes first.
pub fn depth(tokens: &[TokenWithSpan], dialect: Dialect) -> Result<usize, Fault> {
    let too_large = |message: String, at: usize| {
        Fault::new(Code::TooLarge, message, at).hint("Split the query, or use IN (…) in place of a long chain of OR.")
    };
    let (mut outer, mut level) = (Vec::new(), Level::default());
    let mut in_fields = false;
    let close = |outer: &mut Vec<Level>, level: &mut Level| {
        if let Some(parent) = outer.pop() {
            let depth = std::mem::replace(level, parent).depth();
            level.deepest_inside = level.deepest_inside.max(depth);
        }
    };
    for (index, token) in tokens.iter().enumerate() {
        // In `a::or` and `CASE end` the word is a name, and ends nothing.
        let is_name = || index > 0 && takes_a_name(&tokens[index - 1]);
        // `(record).a.b` is a chain, and `table.a` is not.
        let after_closing = in_fields;
        in_fields = matches!(token.token, Token::RParen | Token::RBracket)
            || (in_fields
                && token.keyword() == Keyword::NoKeyword
                && matches!(token.token, Token::Period | Token::Word(_)));
        let chain = match (&token.token, token.keyword()) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) | (_, Keyword::CASE) => {
                let is_case = token.keyword() == Keyword::CASE;
                outer.push(std::mem::replace(&mut level, Level { is_case, ..Level::default() }));
                if outer.len() > MAX_NESTING {
                    return Err(too_large(format!("the SQL is nested more than {MAX_NESTING} deep"), token.start()));
                }
                continue;
            }
            (Token::RParen | Token::RBrace, _) => {
                close(&mut outer, &mut level);
                continue;
            }
            (_, Keyword::END) if level.is_case && !is_name() => {
                close(&mut outer, &mut level);
                continue;
            }
            (Token::RBracket, _) => {
                close(&mut outer, &mut level);
                Chain::Operator
            }
            (Token::Period, _) if after_closing => Chain::Operator,
            (_, Keyword::WHEN | Keyword::THEN | Keyword::WHERE | Keyword::HAVING) if is_name() => continue,
            (Token::Comma, _) | (_, Keyword::WHEN | Keyword::THEN | Keyword::WHERE | Keyword::HAVING) => {
                level.lengths[Chain::Or as usize..].fill(0);
                continue;
            }
            (_, Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT) => Chain::SetOperation,
            (_, Keyword::JOIN | Keyword::STRAIGHT_JOIN) => Chain::Join,
            (_, Keyword::OR) => Chain::Or,
            (Token::Word(_), _) if dialect.is_mysql_family() && token.is("XOR") => Chain::Or,
            // That of BETWEEN ends no chain.
            (_, Keyword::AND) if level.open_betweens > 0 && !is_name() => {
                level.open_betweens -= 1;
                continue;
            }
            (_, Keyword::AND) => Chain::And,
            (_, Keyword::BETWEEN) => {
                level.open_betweens += 1;
                Chain::Operator
            }
            (Token::CustomBinaryOperator(_) | Token::Mul | Token::DoubleColon, _) => Chain::Operator,
            (Token::Word(_), _) if super::operator::may_be_operator(token) => Chain::Operator,
            _ => continue,
        } as usize;
        level.lengths[chain] += 1;
        if !is_name() {
            level.lengths[chain + 1..].fill(0);
        }
        level.longest[chain] = level.longest[chain].max(level.lengths[chain]);
        if level.lengths[chain] > MAX_CHAIN {
            return Err(too_large(format!("the SQL has a chain of over {MAX_CHAIN} operators"), token.start()));
        }
    }
    while !outer.is_empty() {
        close(&mut outer, &mut level);
    }
    match level.depth() {
        depth if depth > MAX_DEPTH => {
            Err(too_large(format!("the SQL's nested chains hold over {MAX_DEPTH} operators"), 0))
        }
        depth => Ok(depth),
    }
}

/// Whether the parser may read the next word as a name, be it a keyword or not.
fn takes_a_name(token: &TokenWithSpan) -> bool {
    use Keyword::{AND, CASE, ELSE, FROM, OR, THEN, WHEN};
    match token.token {
        Token::CustomBinaryOperator(_) | Token::Mul | Token::DoubleColon | Token::Colon | Token::Period => true,
        _ if token.one_of(&["ISNULL", "NOTNULL"]).is_some() => false,
        _ => {
            matches!(token.keyword(), CASE | WHEN | THEN | ELSE | AND | OR | FROM)
                || token.one_of(&["XOR", "OVER", "OF"]).is_some()
                || super::operator::may_be_operator(token)
        }
    }
}
