//! Mistakes in a policy, in words for its author.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::printable::printable;
use crate::suggest;

/// Every mistake that was found, one to a line. None quotes a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Mistake::to_string).collect::<Vec<_>>().join("\n"))]
pub struct PolicyError(pub Vec<Mistake>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Mistake {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl PolicyError {
    /// `value`, unless there are mistakes.
    pub(super) fn unless<T>(mut mistakes: Vec<Mistake>, value: T) -> Result<T, Self> {
        mistakes.sort_by_key(|mistake| mistake.line);
        mistakes.dedup();
        if mistakes.is_empty() { Ok(value) } else { Err(Self(mistakes)) }
    }
}

impl From<Mistake> for PolicyError {
    fn from(mistake: Mistake) -> Self {
        Self(vec![mistake])
    }
}

impl Mistake {
    pub fn new(message: impl Into<String>) -> Self {
        Self { file: None, line: None, message: message.into(), hint: None }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Hints at the candidate that `name` is a slip for, if there is one.
    pub fn suggesting<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match suggest::closest(name, candidates) {
            Some(closest) => self.hint(format!("Did you mean {closest}?")),
            None => self,
        }
    }

    /// As [`Self::suggesting`], and failing that lists the candidates.
    pub fn choosing<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let candidates: Vec<_> = candidates.into_iter().collect();
        let listed = if candidates.is_empty() { self } else { self.hint(format!("Use {}.", either(&candidates))) };
        if name.is_empty() { listed } else { listed.suggesting(name, candidates) }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{}:{line}: ", file.display()),
            (Some(file), None) => format!("{}: ", file.display()),
            (None, _) => String::new(),
        };
        let text = match &self.hint {
            Some(hint) => format!("{place}{}. {hint}", self.message),
            None => format!("{place}{}", self.message),
        };
        formatter.write_str(&printable(&text))
    }
}

impl std::error::Error for Mistake {}

fn either(choices: &[&str]) -> String {
    match choices {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => choices.concat(),
    }
}
