//! `text REGEXP pattern`, as in the `sqlite3` shell: `.` matches a newline, and `\w`, `\d`, `\s` and `\b` know ASCII only.

use std::cell::RefCell;
use std::collections::VecDeque;

use regex::bytes::{Regex, RegexBuilder};
use rusqlite::{Connection, Result};

use super::{PURE, mistake, text_of};

/// These bound the memory of compiled patterns, which SQLite's own limit does not see.
const PATTERN_BYTES: usize = 8 << 10;
const COMPILED_BYTES: usize = 256 << 10;
const PATTERNS_KEPT: usize = 12;

pub fn register(handle: &Connection) -> Result<()> {
    for (name, ignores_case) in [("regexp", false), ("regexpi", true)] {
        let recent: RefCell<VecDeque<(Vec<u8>, Regex)>> = RefCell::default();
        handle.create_scalar_function(name, 2, PURE, move |context| {
            let Some((pattern, text)) = text_of(context.get_raw(0))?.zip(text_of(context.get_raw(1))?) else {
                return Ok(None);
            };
            let mut recent = recent.borrow_mut();
            if let Some((_, regex)) = recent.iter().find(|(known, _)| *known == *pattern) {
                return Ok(Some(regex.is_match(&text)));
            }
            let regex = compile(&pattern, ignores_case)?;
            let matches = regex.is_match(&text);
            recent.truncate(PATTERNS_KEPT - 1);
            recent.push_front((pattern.into_owned(), regex));
            Ok(Some(matches))
        })?;
    }
    Ok(())
}

fn compile(pattern: &[u8], ignores_case: bool) -> Result<Regex> {
    if pattern.len() > PATTERN_BYTES {
        return Err(mistake(format!("the REGEXP pattern is longer than {PATTERN_BYTES} bytes")));
    }
    let pattern = str::from_utf8(pattern).map_err(|_| mistake("the REGEXP pattern is not UTF-8".to_owned()))?;
    RegexBuilder::new(&translate(pattern))
        .dot_matches_new_line(true)
        .case_insensitive(ignores_case)
        .size_limit(COMPILED_BYTES)
        .dfa_size_limit(COMPILED_BYTES)
        .build()
        .map_err(|error| {
            let text = error.to_string();
            let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
            mistake(format!("bad REGEXP pattern: {cause}"))
        })
}

/// From SQLite's syntax to that of the `regex` crate, which also has operators inside a class.
fn translate(pattern: &str) -> String {
    let mut translated = String::with_capacity(pattern.len());
    let (mut rest, mut in_class) = (pattern, false);
    while let Some(first) = rest.chars().next() {
        let escaped = rest.strip_prefix('\\').and_then(|after| after.chars().next());
        let mut length = first.len_utf8() + escaped.map_or(0, char::len_utf8);
        let replacement = match (first, escaped) {
            (_, Some('w')) => "[[:word:]]",
            (_, Some('W')) => "[[:^word:]]",
            (_, Some('d')) => "[[:digit:]]",
            (_, Some('D')) => "[[:^digit:]]",
            (_, Some('s')) => "[[:space:]]",
            (_, Some('S')) => "[[:^space:]]",
            (_, Some('b')) => r"(?-u:\b)",
            ('{', _) if !in_class && rest.starts_with("{,") => "{0",
            ('&', _) if in_class => r"\&",
            ('~', _) if in_class => r"\~",
            ('[', _) if in_class => match rest.find(":]").filter(|_| rest.starts_with("[:")) {
                Some(end) => {
                    length = end + ":]".len();
                    &rest[..length]
                }
                None => r"\[",
            },
            ('[', _) => {
                in_class = true;
                // A bracket at the start of a class is a member of it.
                length = ["[^]", "[]"].into_iter().find(|start| rest.starts_with(start)).map_or(1, str::len);
                &rest[..length]
            }
            _ => {
                in_class &= first != ']';
                &rest[..length]
            }
        };
        translated.push_str(replacement);
        rest = &rest[length..];
    }
    translated
}
