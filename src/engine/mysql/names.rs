//! Which databases are read, and names and strings as the server prints them.

use wildmatch::WildMatch;

use super::session::Server;
use crate::dialect::Dialect;

const SYSTEM_SCHEMAS: [&str; 4] = ["information_schema", "mysql", "performance_schema", "sys"];

/// The URL's database, and those that the policy names.
pub struct Scope<'a> {
    server: &'a Server,
    patterns: &'a [String],
}

impl<'a> Scope<'a> {
    pub fn new(server: &'a Server, patterns: &'a [String]) -> Self {
        Self { server, patterns }
    }

    /// Holds for every database in scope, and maybe for more. MariaDB is quickest with one plain equality.
    pub fn condition(&self, column: &str) -> String {
        let own = format!("{column} = {}", Dialect::MySql.string(&self.server.database));
        let others = self.others().map(|pattern| {
            let like = pattern.to_lowercase().replace('*', "%").replace(['?', '\\'], "_");
            format!(" OR LOWER({column}) LIKE {}", Dialect::MySql.string(&like))
        });
        match others.collect::<String>() {
            others if others.is_empty() => own,
            others => format!("({own}{others}) AND {column} NOT IN ('{}')", SYSTEM_SCHEMAS.join("', '")),
        }
    }

    pub fn holds(&self, schema: &str) -> bool {
        let matches = |pattern: &String| WildMatch::new(&self.fold(pattern)).matches(&self.fold(schema));
        !SYSTEM_SCHEMAS.contains(&schema)
            && (self.fold(schema) == self.fold(&self.server.database) || self.others().any(matches))
    }

    /// The form in which the server compares the names of tables and databases.
    pub fn fold(&self, name: &str) -> String {
        if self.server.case_sensitive_tables { name.to_owned() } else { name.to_lowercase() }
    }

    fn others(&self) -> impl Iterator<Item = &String> {
        self.patterns.iter().filter(|pattern| **pattern != self.server.database)
    }
}

/// Takes a name, a `*` or a string off the front of `text`.
pub fn take_word(text: &mut &str) -> String {
    let Some(quote) = text.chars().next().filter(|first| "`'".contains(*first)) else {
        let (word, rest) = text.split_at(text.find(['.', ',', ')', ' ']).unwrap_or(text.len()));
        *text = rest;
        return word.to_owned();
    };
    let (mut word, mut characters) = (String::new(), text[1..].chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' if quote == '\'' => word.extend(characters.next().map(unescaped)),
            _ if character != quote => word.push(character),
            _ if characters.as_str().starts_with(quote) => word.extend(characters.next()),
            _ => break,
        }
    }
    *text = characters.as_str();
    word
}

/// Takes `name` or `schema.name` off the front of `text`.
pub fn take_qualified(text: &mut &str) -> (Option<String>, String) {
    let first = take_word(text);
    if take(text, ".") { (Some(first), take_word(text)) } else { (None, first) }
}

/// The items of a list that starts at the front of `text`, after its opening parenthesis.
pub fn list<T>(mut text: &str, take_item: impl Fn(&mut &str) -> T) -> Vec<T> {
    let mut items = vec![take_item(&mut text)];
    while take(&mut text, ",") {
        items.push(take_item(&mut text));
    }
    items
}

/// MySQL reports an expression as it would stand inside a string.
pub fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(unescaped),
        character => Some(character),
    };
    std::iter::from_fn(next).collect()
}

fn unescaped(letter: char) -> char {
    match letter {
        '0' => '\0',
        'n' => '\n',
        'r' => '\r',
        'Z' => '\x1a',
        _ => letter,
    }
}

fn take(text: &mut &str, start: &str) -> bool {
    text.strip_prefix(start).map(|rest| *text = rest).is_some()
}
