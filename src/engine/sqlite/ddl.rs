//! The facts that SQLite keeps only in the text of its CREATE statements. It has parsed that text already, so splitting
//! it into tokens and groups is enough.

/// A word, a quoted name, a string, one other character, or a whole group in parentheses.
#[derive(Debug, Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    start: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct ColumnText {
    pub collation: Option<String>,
    pub generated: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct IndexText {
    pub keys: Vec<String>,
    pub predicate: Option<String>,
}

/// The module of a virtual table, with its arguments.
pub struct Module {
    /// In lower case.
    pub name: String,
    arguments: String,
}

/// Of a CREATE TABLE: one for each column, followed by one for each constraint.
pub fn columns(sql: &str) -> Vec<ColumnText> {
    let column = |definition: Vec<Token<'_>>| {
        let after = |word| definition.windows(2).skip(1).rfind(|pair| pair[0].is(word)).map(|pair| pair[1]);
        ColumnText {
            collation: after("collate").map(Token::name).filter(|name| !name.eq_ignore_ascii_case("binary")),
            generated: after("as").and_then(Token::inside).map(|expression| expression.trim().to_owned()),
        }
    };
    items(first_group(sql)).into_iter().map(column).collect()
}

pub fn is_without_rowid(sql: &str) -> bool {
    grouped(sql).skip_while(|token| token.inside().is_none()).any(|token| token.is("without"))
}

/// Whether the word may occur, which is quicker to tell than whether it does.
pub fn may_contain(sql: &str, word: &str) -> bool {
    sql.as_bytes().windows(word.len()).any(|window| window.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn index(sql: &str) -> IndexText {
    let list = first_group(sql);
    let key = |mut key: Vec<Token<'_>>| {
        key.pop_if(|last| last.is("asc") || last.is("desc"));
        span(list, &key).to_owned()
    };
    IndexText { keys: items(list).into_iter().map(key).collect(), predicate: text_after(sql, "where") }
}

/// The query of a CREATE VIEW.
pub fn view_query(sql: &str) -> Option<String> {
    text_after(sql, "as")
}

/// Every word, quoted name and string, in lower case: SQLite takes a string for a name where it expects one.
pub fn names(sql: &str) -> impl Iterator<Item = String> {
    tokens(sql).map(Token::folded_name)
}

/// Whether a view takes a `generate_series` whose bounds are not its arguments, or whose step may be negative.
pub fn has_doubtful_series(sql: &str) -> bool {
    if !may_contain(sql, "generate_series") {
        return false;
    }
    let all: Vec<_> = tokens(sql).collect();
    let compares_step = all.windows(3).any(|near| {
        let is_compared = near[0].is("=") || ["=", "in", ")"].iter().any(|word| near[2].is(word));
        near[1].folded_name() == "step" && !near[0].is("as") && is_compared
    });
    let mut is_doubtful = false;
    for series in all.iter().filter(|token| token.folded_name() == "generate_series") {
        let mut rest = grouped(&sql[series.end()..]).peekable();
        let arguments = rest.next_if(|token| token.inside().is_some()).and_then(Token::inside).map(items);
        let (next, after) = (rest.next(), rest.next());
        let begins_query = |token: Token<'_>| token.inside().is_some() || token.is("materialized") || token.is("not");
        if next.is_some_and(|next| next.is("as")) && after.is_some_and(begins_query) {
            // A CTE of that name, as people write who lack the function.
            return false;
        }
        is_doubtful |= match arguments.as_deref() {
            Some([_, _, step]) => !matches!(step[..], [number] if number.text.parse::<u64>().is_ok()),
            Some(_) => compares_step,
            None => !next.is_some_and(|next| next.is(".")),
        };
    }
    is_doubtful
}

/// The tables that a trigger inserts into, in lower case.
pub fn insert_targets(sql: &str) -> Vec<String> {
    let tokens: Vec<_> = tokens(sql).collect();
    tokens.windows(2).filter(|pair| pair[0].is("into")).map(|pair| pair[1].folded_name()).collect()
}

impl Module {
    /// `None` unless this is a CREATE VIRTUAL TABLE.
    pub fn of(sql: &str) -> Option<Self> {
        tokens(sql).nth(1).filter(|token| token.is("virtual"))?;
        let name = grouped(sql).skip_while(|token| !token.is("using")).nth(1)?.folded_name();
        Some(Self { name, arguments: first_group(sql).to_owned() })
    }

    /// The table whose text this one indexes or describes, in lower case.
    pub fn source(&self) -> Option<String> {
        let arguments = items(&self.arguments);
        let source = match self.name.as_str() {
            "fts5vocab" => arguments.iter().nth_back(1)?.first(),
            "fts4aux" => arguments.last()?.first(),
            "fts4" | "fts5" => arguments.iter().find_map(|argument| match argument.as_slice() {
                // FTS5 takes any start of an option's name, and tries `content` first among those with a `c`.
                [option, equals, table] if equals.is("=") && "content".starts_with(&option.folded_name()) => {
                    Some(table)
                }
                _ => None,
            }),
            _ => None,
        };
        source.map(|table| table.folded_name()).filter(|name| !name.is_empty())
    }

    /// Whether the table named after the virtual table, an underscore and this suffix holds its data.
    pub fn keeps(&self, suffix: &str) -> bool {
        match self.name.as_str() {
            "fts5" => ["config", "content", "data", "docsize", "idx"].contains(&suffix),
            "fts3" | "fts4" => ["content", "docsize", "segdir", "segments", "stat"].contains(&suffix),
            "rtree" | "rtree_i32" | "geopoly" => ["node", "parent", "rowid"].contains(&suffix),
            "fts5vocab" | "fts4aux" | "fts3tokenize" | "dbstat" => false,
            // An extension's suffixes are not known.
            _ => true,
        }
    }
}

fn first_group(sql: &str) -> &str {
    grouped(sql).find_map(Token::inside).unwrap_or_default()
}

fn text_after(sql: &str, word: &str) -> Option<String> {
    let rest: Vec<_> = grouped(sql).skip_while(|token| !token.is(word)).skip(1).collect();
    (!rest.is_empty()).then(|| span(sql, &rest).to_owned())
}

fn span<'a>(sql: &'a str, tokens: &[Token<'_>]) -> &'a str {
    tokens.first().zip(tokens.last()).map_or("", |(first, last)| &sql[first.start..last.end()])
}

/// The parts of a list, between its commas.
fn items(list: &str) -> Vec<Vec<Token<'_>>> {
    let tokens: Vec<_> = grouped(list).collect();
    tokens.split(|token| token.is(",")).map(<[_]>::to_vec).collect()
}

/// The tokens outside parentheses, and each outermost group as one.
fn grouped(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut tokens = tokens(sql);
    std::iter::from_fn(move || {
        let first = tokens.next()?;
        let (mut last, mut depth) = (first, i32::from(first.is("(")));
        while depth > 0 {
            last = tokens.next()?;
            depth += i32::from(last.is("(")) - i32::from(last.is(")"));
        }
        Some(Token { text: &sql[first.start..last.end()], start: first.start })
    })
}

fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (position, &sql[position..]);
            let through =
                |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
            let (length, is_token) = match rest.as_bytes() {
                [] => return None,
                [b'-', b'-', ..] => (through(2, "\n"), false),
                [b'/', b'*', ..] => (through(2, "*/"), false),
                [b'[', ..] => (through(1, "]"), true),
                [b'\'' | b'"' | b'`', ..] => {
                    let mut length = 0;
                    while rest[length..].starts_with(&rest[..1]) {
                        length = through(length + 1, &rest[..1]);
                    }
                    (length, true)
                }
                [first, ..] if is_in_word(*first) => (rest.bytes().take_while(|&byte| is_in_word(byte)).count(), true),
                [first, ..] => (1, !first.is_ascii_whitespace()),
            };
            position += length;
            if is_token {
                return Some(Token { text: &rest[..length], start });
            }
        }
    })
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<'a> Token<'a> {
    fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    fn end(self) -> usize {
        self.start + self.text.len()
    }

    fn inside(self) -> Option<&'a str> {
        self.text.strip_circumfix('(', ')')
    }

    fn name(self) -> String {
        let unquoted = [("[", "]"), ("'", "'"), ("\"", "\""), ("`", "`")]
            .into_iter()
            .find_map(|(open, close)| Some(self.text.strip_circumfix(open, close)?.replace(&close.repeat(2), close)));
        unquoted.unwrap_or_else(|| self.text.to_owned())
    }

    fn folded_name(self) -> String {
        self.name().to_ascii_lowercase()
    }
}
