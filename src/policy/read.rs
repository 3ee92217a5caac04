//! From TOML to a [`PolicyFile`], with all of the file's mistakes rather than the first.
//!
//! serde stops at one mistake. So the setting at fault is taken out of the tree, and the rest is read again.

use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::error::{Mistake, PolicyError};
use super::file::PolicyFile;
use super::source::Source;

const MOST_MISTAKES: usize = 50;
/// Stands among the keys for an item of a list.
const ITEM: &str = "[]";

/// What could be read of a file.
pub struct Reading {
    pub file: PolicyFile,
    pub mistakes: Vec<Mistake>,
    /// The keys that lead to each setting that was taken out.
    pub left_out: Vec<Vec<String>>,
}

pub fn read(source: &Source) -> Result<Reading, PolicyError> {
    let mut tree = parse(source)?;
    let (mut mistakes, mut left_out) = (Vec::new(), Vec::<Vec<String>>::new());
    while mistakes.len() < MOST_MISTAKES {
        let error = match PolicyFile::deserialize(Deserializer::from(tree.clone())) {
            Ok(file) => return Ok(Reading { file, mistakes, left_out }),
            Err(error) => error,
        };
        let span = error.span().unwrap_or_default();
        let Some((keys, value)) = take_from_table(tree.get_mut(), &span) else {
            mistakes.push(source.mistake_at(span.start, "this is no valid policy"));
            break;
        };
        let table = keys.trim_suffix(&[ITEM.to_owned()]);
        let follows_from_another = ["missing field", "wanted "].iter().any(|start| error.message().starts_with(start))
            && left_out.iter().any(|other| other.starts_with(table));
        if !follows_from_another {
            let Mistake { message, hint, .. } =
                reword(error.message(), &Vec::from_iter(keys.iter().map(String::as_str)), &value);
            mistakes.push(Mistake { hint, ..source.mistake_at(span.start, message) });
        }
        left_out.push(keys);
    }
    mistakes.sort_by_key(|mistake| mistake.line);
    Err(PolicyError(mistakes))
}

fn parse(source: &Source) -> Result<Spanned<DeTable<'_>>, PolicyError> {
    let (tree, errors) = DeTable::parse_recoverable(source.text());
    // The parser's own rendering quotes the line, which may hold a password.
    let describe = |error: &toml::de::Error| {
        let mistake =
            source.mistake_at(error.span().unwrap_or_default().start, format!("not valid TOML: {}", error.message()));
        let line = mistake.line.and_then(|line| source.text().lines().nth(line - 1)).unwrap_or_default();
        if line.contains(['\u{a0}', '“', '”', '‘', '’']) {
            return mistake.hint("The line has a no-break space or a curly quote, as pasted text often does.");
        }
        mistake
    };
    let mut mistakes: Vec<_> = errors.iter().take(MOST_MISTAKES).map(describe).collect();
    mistakes.sort_by_key(|mistake| mistake.line);
    mistakes.dedup_by_key(|mistake| mistake.line);
    PolicyError::unless(mistakes, tree)
}

/// Takes out the innermost setting whose key or value is at `span`.
fn take_from_table<'text>(table: &mut DeTable<'text>, span: &Range<usize>) -> Option<(Vec<String>, DeValue<'text>)> {
    for (key, value) in table.iter_mut() {
        if let Some((mut keys, taken)) = take_from(value.get_mut(), span) {
            keys.insert(0, key.get_ref().to_string());
            return Some((keys, taken));
        }
    }
    let key = table.iter().find(|(key, value)| key.span() == *span || value.span() == *span)?.0.clone();
    let taken = table.remove(&key)?.into_inner();
    Some((vec![key.into_inner().into_owned()], taken))
}

fn take_from<'text>(value: &mut DeValue<'text>, span: &Range<usize>) -> Option<(Vec<String>, DeValue<'text>)> {
    match value {
        DeValue::Table(table) => take_from_table(table, span),
        DeValue::Array(items) => items.iter_mut().find_map(|item| take_from(item.get_mut(), span)).or_else(|| {
            let taken = items.iter().find(|item| item.span() == *span)?.get_ref().clone();
            *items = items.iter().filter(|item| item.span() != *span).cloned().collect();
            Some((vec![ITEM.to_owned()], taken))
        }),
        _ => None,
    }
}

/// serde's message in a policy author's terms, and without the value that it quotes, which may be a secret.
fn reword(message: &str, keys: &[&str], value: &DeValue<'_>) -> Mistake {
    let setting = match keys {
        ["roles", _, "databases", _, rule @ ("mask" | "filter" | "only"), name, inner @ ..]
            if value.is_table() || (*rule == "mask" && !inner.is_empty()) =>
        {
            let mistake = Mistake::new(format!("{rule} has a table under {name}"));
            return mistake.hint("Put a name with a dot in quotes: \"users.email\" = ….");
        }
        ["tests", ITEM] => "a test".to_owned(),
        [list @ .., ITEM] if value.is_table() => {
            return Mistake::new(format!("{} cannot be a list of tables", list.join(".")));
        }
        [list @ .., ITEM] => format!("each item of {}", list.join(".")),
        _ => keys.join("."),
    };
    let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
    let quoted = |text| -> Vec<&str> { str::split(text, '`').skip(1).step_by(2).collect() };
    let name = quoted(found).first().copied().unwrap_or_default();
    if found.starts_with("unknown field") {
        Mistake::new(format!("{setting} is not a setting")).choosing(name, quoted(expected))
    } else if found.starts_with("missing field") {
        Mistake::new(format!("{setting} needs {name}"))
    } else if found.starts_with("unknown variant") {
        Mistake::new(format!("{setting} cannot be \"{name}\"")).choosing(name, quoted(expected))
    } else if found.starts_with("invalid ") {
        let mistake = Mistake::new(format!("{setting} must be {}", in_plain_words(expected)));
        match value {
            DeValue::String(_) if expected == "a sequence" => mistake.hint("Put it in brackets: [\"…\"]."),
            DeValue::String(_) if expected.starts_with("a nonzero") => mistake.hint("Write it without quotes."),
            DeValue::Table(_) if keys == ["tests"] => mistake.hint("Write [[tests]]."),
            DeValue::Integer(_) if keys.ends_with(&["timeout"]) => mistake.hint("Give a unit, as in \"10s\"."),
            _ => mistake,
        }
    } else if found.starts_with("wanted ") {
        Mistake::new(format!("{setting} must be text in quotes"))
    } else {
        Mistake::new(format!("{setting} {message}"))
    }
}

fn in_plain_words(expected: &str) -> &str {
    match expected {
        "a string" => "text in quotes",
        "a sequence" => "a list",
        "a map" => "a table",
        "a nonzero u32" => "a whole number from 1 to 4294967295",
        "a nonzero u64" => "a whole number above 0",
        other => other,
    }
}
