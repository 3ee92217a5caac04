//! One pass over the tokens for the clause syntax that sqlparser lacks and has no hook for. Each such construct is
//! respelt as one that it knows, or taken out and kept in [`Notes`].

mod edits;
mod tables;

use std::ops::Range;

use foldhash::HashMap;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::screen::refuse_write;
use super::tokens::{TokenExt, word};
use crate::dialect::Dialect;
use crate::guard::fault::Fault;

const EXCLUSIONS: [&str; 4] = ["EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES", "EXCLUDE NO OTHERS"];

/// What sqlparser's tree has no place for, by the offset of a token that it keeps.
#[derive(Debug, Default)]
pub struct Notes {
    /// By SELECT: where each item stands.
    pub items: HashMap<usize, Vec<Range<usize>>>,
    /// The SELECTs with `GROUP BY DISTINCT`.
    pub group_distinct: Vec<usize>,
    /// By the name of the window that a definition builds on, which is made up and empty if it has none.
    pub exclusions: HashMap<usize, &'static str>,
    /// By a CTE's closing parenthesis: the tokens of its SEARCH and CYCLE clauses.
    pub traversals: HashMap<usize, Vec<TokenWithSpan>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Clause {
    With,
    Items,
    From,
    GroupBy,
    #[default]
    Other,
}

/// The state inside one pair of parentheses.
#[derive(Default)]
struct Level {
    clause: Clause,
    opened_at: usize,
    /// The offset of the SELECT in force.
    select: Option<usize>,
    item_start: Option<usize>,
    /// The next token starts a table.
    expects_table: bool,
    /// For each join that still lacks its ON, where its right side starts.
    open_joins: Vec<usize>,
    last_join: usize,
    /// These parentheses hold the arguments of a table function.
    is_table_function: bool,
    /// These parentheses hold the body of a CTE.
    is_cte: bool,
}

struct Pass {
    dialect: Dialect,
    tokens: Vec<TokenWithSpan>,
    level: Level,
    outer: Vec<Level>,
    /// Each goes before the token at its index.
    insertions: Vec<(usize, Token)>,
    /// Where a nested join starts. Its parenthesis goes before all other insertions there.
    join_openings: Vec<usize>,
    in_table_function_name: bool,
    notes: Notes,
}

pub fn prepare(tokens: Vec<TokenWithSpan>, dialect: Dialect) -> Result<(Vec<TokenWithSpan>, Notes), Fault> {
    let mut pass = Pass {
        dialect,
        tokens,
        level: Level::default(),
        outer: Vec::new(),
        insertions: Vec::new(),
        join_openings: Vec::new(),
        in_table_function_name: false,
        notes: Notes::default(),
    };
    let mut index = 0;
    while index < pass.tokens.len() {
        index = pass.step(index)?;
    }
    pass.end_item(index);
    Ok(pass.finish())
}

impl Pass {
    /// Returns the index of the next token to look at.
    fn step(&mut self, index: usize) -> Result<usize, Fault> {
        let starts_table = std::mem::take(&mut self.level.expects_table);
        if starts_table && let Some(next) = self.table_start(index) {
            return Ok(next);
        }
        if self.level.clause == Clause::Items && self.level.item_start.is_none() && !self.is_modifier(index) {
            self.level.item_start = Some(self.tokens[index].start());
        }
        match self.tokens[index].token {
            Token::LParen | Token::LBracket => self.open(index, starts_table)?,
            Token::RParen | Token::RBracket => return self.close(index),
            Token::Comma => self.comma(index),
            Token::Mul if self.level.clause == Clause::Items => self.whole_row_operand(index),
            Token::LBrace if starts_table => return Err(Fault::unsupported("{ OJ … }", self.tokens[index].start())),
            Token::Word(_) => return Ok(self.word(index)),
            _ => {}
        }
        Ok(index + 1)
    }

    fn is_modifier(&mut self, index: usize) -> bool {
        let mysql = self.dialect.is_mysql_family();
        if mysql && self.tokens[index].is("SQL_CACHE") {
            self.tokens[index].token = word(Keyword::SQL_NO_CACHE, "SQL_NO_CACHE");
        }
        if self.dialect == Dialect::MariaDb && self.tokens[index].is("UNIQUE") {
            self.tokens[index].token = word(Keyword::DISTINCT, "UNIQUE");
        }
        use Keyword::{SQL_BIG_RESULT, SQL_BUFFER_RESULT, SQL_CALC_FOUND_ROWS, SQL_NO_CACHE, SQL_SMALL_RESULT};
        let keyword = self.keyword(index);
        matches!(keyword, Keyword::ALL | Keyword::DISTINCT | Keyword::DISTINCTROW | Keyword::HIGH_PRIORITY)
            || matches!(keyword, Keyword::STRAIGHT_JOIN | SQL_SMALL_RESULT | SQL_BIG_RESULT | SQL_BUFFER_RESULT)
            || matches!(keyword, SQL_NO_CACHE | SQL_CALC_FOUND_ROWS)
    }

    fn open(&mut self, index: usize, starts_table: bool) -> Result<(), Fault> {
        let is_cte = self.level.clause == Clause::With
            && matches!(self.keyword(index.wrapping_sub(1)), Keyword::AS | Keyword::MATERIALIZED);
        if is_cte {
            self.tokens.get(index + 1).map_or(Ok(()), refuse_write)?;
        }
        let holds_groups = self.level.clause == Clause::GroupBy && self.tokens[index - 1].is("SETS");
        let inner = Level {
            clause: match (starts_table, holds_groups) {
                (true, _) => Clause::From,
                (_, true) => Clause::GroupBy,
                _ => Clause::Other,
            },
            opened_at: index,
            expects_table: starts_table,
            is_table_function: std::mem::take(&mut self.in_table_function_name),
            is_cte,
            ..Level::default()
        };
        self.outer.push(std::mem::replace(&mut self.level, inner));
        Ok(())
    }

    fn close(&mut self, index: usize) -> Result<usize, Fault> {
        self.end_item(index);
        let Some(outer) = self.outer.pop() else {
            return Err(Fault::syntax("a parenthesis is closed that was never opened", self.tokens[index].start()));
        };
        let closed = std::mem::replace(&mut self.level, outer);
        let mut next = index + 1;
        if closed.is_table_function {
            next += self.spells(next, "WITH ORDINALITY").unwrap_or(0);
            self.insertions.push((next, Token::RParen));
            if self.keyword(next) == Keyword::AS && self.is(next + 1, &Token::LParen) {
                self.insertions.push((next + 1, word(Keyword::NoKeyword, "")));
            }
        } else if closed.is_cte {
            next = self.take_traversals(index);
            self.tokens.get(next).map_or(Ok(()), refuse_write)?;
        } else {
            next = self.fetch_as_limit(closed.opened_at, next);
        }
        Ok(next)
    }

    fn take_traversals(&mut self, closing: usize) -> usize {
        let mut end = closing + 1;
        while let Some(clause) = self.tokens.get(end).and_then(|token| token.one_of(&["SEARCH", "CYCLE"])) {
            let last_word = if clause == "SEARCH" { "SET" } else { "USING" };
            let found = self.tokens[end..].iter().position(|token| token.is(last_word));
            end = found.map_or(usize::MAX, |length| end + length + 2).min(self.tokens.len());
        }
        if end > closing + 1 {
            self.notes.traversals.insert(self.tokens[closing].start(), self.tokens[closing + 1..end].to_vec());
            self.remove(closing + 1..end);
        }
        end
    }

    fn comma(&mut self, index: usize) {
        match self.level.clause {
            Clause::Items => self.end_item(index),
            Clause::From => {
                // To SQLite a comma is a join like any other, and MySQL allows one in parentheses.
                if self.dialect == Dialect::Sqlite || (self.dialect.is_mysql_family() && self.level.select.is_none()) {
                    self.tokens[index].token = word(Keyword::JOIN, ",");
                }
                self.level.open_joins.clear();
                self.level.expects_table = true;
            }
            Clause::With | Clause::GroupBy | Clause::Other => {}
        }
    }

    /// sqlparser takes the `t.*` of `SELECT t.* IS NULL` for the whole item.
    fn whole_row_operand(&mut self, star: usize) {
        let goes_on = self.keyword(star + 1) == Keyword::IS
            || matches!(
                self.tokens.get(star + 1).map(|next| &next.token),
                Some(Token::DoubleColon | Token::CustomBinaryOperator(_))
            );
        if goes_on
            && star >= 2
            && self.is(star - 1, &Token::Period)
            && self.level.item_start == Some(self.tokens[star - 2].start())
        {
            self.insertions.extend([(star - 2, Token::LParen), (star + 1, Token::RParen)]);
        }
    }

    /// sqlparser takes only a literal in FETCH FIRST, so `FETCH FIRST (…) ROWS ONLY` becomes `LIMIT (…)`.
    fn fetch_as_limit(&mut self, opening: usize, after: usize) -> usize {
        let is_fetch = opening >= 2 && self.keyword(opening - 2) == Keyword::FETCH;
        if !is_fetch
            || !matches!(self.keyword(after), Keyword::ROW | Keyword::ROWS)
            || self.keyword(after + 1) != Keyword::ONLY
        {
            return after;
        }
        self.tokens[opening - 2].token = word(Keyword::LIMIT, "FETCH");
        self.remove(opening - 1..opening);
        self.remove(after..after + 2);
        after + 2
    }

    fn word(&mut self, index: usize) -> usize {
        let previous = self.keyword(index.wrapping_sub(1));
        let starts_level = index == 0 || self.is(index - 1, &Token::LParen);
        // PostgreSQL takes any word as a label after AS.
        if previous == Keyword::AS && self.level.clause == Clause::Items {
            self.demote(index);
        }
        let in_index_hint = previous == Keyword::FOR;
        match self.keyword(index) {
            Keyword::WITH if starts_level => self.level.clause = Clause::With,
            Keyword::SELECT => {
                self.enter(Clause::Items, index);
                self.level.select = Some(self.tokens[index].start());
            }
            Keyword::TABLE if self.level.clause == Clause::Items => self.demote(index),
            Keyword::TABLE if self.dialect != Dialect::Sqlite => {
                self.insertions.extend([(index, word(Keyword::SELECT, "TABLE")), (index, Token::Mul)]);
                self.tokens[index].token = word(Keyword::FROM, "TABLE");
                self.enter(Clause::From, index);
            }
            Keyword::FROM if self.level.clause == Clause::Items && !self.is_operand_from(index) => {
                self.enter(Clause::From, index);
            }
            Keyword::GROUP if self.keyword(index + 1) == Keyword::BY && !in_index_hint => return self.group_by(index),
            Keyword::WINDOW if self.keyword(index + 2) != Keyword::AS || self.is(index + 1, &Token::RParen) => {
                self.demote(index)
            }
            Keyword::OFFSET if self.dialect != Dialect::Postgres && self.is_name_here(index) => self.demote(index),
            Keyword::VALUES if !self.is(index + 1, &Token::LParen) && self.keyword(index + 1) != Keyword::ROW => {
                self.demote(index);
            }
            Keyword::ORDER if in_index_hint => {}
            Keyword::WITH if self.dialect == Dialect::Sqlite => self.demote(index),
            // MariaDB sorts by the terms of GROUP BY.
            Keyword::ASC | Keyword::DESC if self.level.clause == Clause::GroupBy => self.demote(index),
            // SQLite takes the words of a join in any order.
            Keyword::NATURAL if matches!(previous, Keyword::LEFT | Keyword::RIGHT | Keyword::FULL | Keyword::INNER) => {
                self.tokens.swap(index - 1, index);
            }
            Keyword::WHERE | Keyword::HAVING | Keyword::WINDOW | Keyword::ORDER | Keyword::LIMIT | Keyword::OFFSET => {
                self.enter(Clause::Other, index);
            }
            Keyword::FETCH | Keyword::VALUES | Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT => {
                self.enter(Clause::Other, index);
            }
            Keyword::JOIN | Keyword::STRAIGHT_JOIN if self.level.clause == Clause::From && !in_index_hint => {
                self.join(index)
            }
            Keyword::ON | Keyword::USING if self.level.clause == Clause::From => self.join_condition(index),
            Keyword::ROLLUP | Keyword::CUBE | Keyword::GROUPING if self.level.clause != Clause::GroupBy => {
                self.demote(index)
            }
            Keyword::NoKeyword if self.tokens[index].is("EXCLUDE") => return self.exclusion(index),
            _ => {}
        }
        index + 1
    }

    /// `IS DISTINCT FROM`, `NTH_VALUE(…) FROM FIRST OVER`.
    fn is_operand_from(&self, index: usize) -> bool {
        let is_distinct = self.keyword(index - 1) == Keyword::DISTINCT
            && matches!(self.keyword(index.wrapping_sub(2)), Keyword::IS | Keyword::NOT);
        let is_end = matches!(self.keyword(index + 1), Keyword::FIRST | Keyword::LAST)
            && self.tokens.get(index + 2).is_some_and(|token| token.one_of(&["OVER", "RESPECT", "IGNORE"]).is_some());
        is_distinct || is_end
    }

    /// Where OFFSET is not reserved, it is a keyword only after LIMIT, or in MariaDB's `OFFSET 1 ROWS`.
    fn is_name_here(&self, index: usize) -> bool {
        self.level.clause != Clause::Other && !matches!(self.keyword(index + 2), Keyword::ROW | Keyword::ROWS)
    }

    fn group_by(&mut self, index: usize) -> usize {
        self.enter(Clause::GroupBy, index);
        let quantifier = self.keyword(index + 2);
        if self.dialect != Dialect::Postgres || !matches!(quantifier, Keyword::DISTINCT | Keyword::ALL) {
            return index + 2;
        }
        self.notes.group_distinct.extend(self.level.select.filter(|_| quantifier == Keyword::DISTINCT));
        self.remove(index + 2..index + 3);
        index + 3
    }

    fn exclusion(&mut self, index: usize) -> usize {
        let follows_frame =
            matches!(self.keyword(index.wrapping_sub(1)), Keyword::ROW | Keyword::PRECEDING | Keyword::FOLLOWING);
        let found = EXCLUSIONS.iter().find_map(|&words| Some((words, index + self.spells(index, words)?)));
        let Some((words, end)) = found.filter(|&(_, end)| follows_frame && self.is(end, &Token::RParen)) else {
            return index + 1;
        };
        let first = self.level.opened_at + 1;
        let clauses = [Keyword::PARTITION, Keyword::ORDER, Keyword::ROWS, Keyword::RANGE, Keyword::GROUPS];
        if clauses.contains(&self.keyword(first)) {
            self.insertions.push((first, word(Keyword::NoKeyword, "")));
        }
        self.notes.exclusions.insert(self.tokens[first].start(), words);
        self.remove(index..end);
        end
    }

    fn enter(&mut self, clause: Clause, index: usize) {
        self.end_item(index);
        self.level.clause = clause;
        self.level.open_joins.clear();
        self.level.expects_table = clause == Clause::From;
    }

    /// The item before the token at `index` is complete.
    fn end_item(&mut self, index: usize) {
        if let (Some(start), Some(select)) = (self.level.item_start.take(), self.level.select) {
            self.notes.items.entry(select).or_default().push(start..self.tokens[index - 1].end());
        }
    }
}
