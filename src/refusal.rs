//! Why a call was not answered, in words that let an assistant correct itself.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    NotAQuery,
    MultipleStatements,
    Syntax,
    Unsupported,
    UnknownTable,
    UnknownColumn,
    FunctionNotAllowed,
    TooLarge,
    TooCostly,
    RateLimited,
    Timeout,
    DatabaseError,
    Unavailable,
    InvalidArguments,
    PolicyError,
    AuditFailed,
}

impl Code {
    pub const ALL: [Self; 16] = [
        Self::NotAQuery,
        Self::MultipleStatements,
        Self::Syntax,
        Self::Unsupported,
        Self::UnknownTable,
        Self::UnknownColumn,
        Self::FunctionNotAllowed,
        Self::TooLarge,
        Self::TooCostly,
        Self::RateLimited,
        Self::Timeout,
        Self::DatabaseError,
        Self::Unavailable,
        Self::InvalidArguments,
        Self::PolicyError,
        Self::AuditFailed,
    ];
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A place in the caller's SQL. Both numbers start at 1, and columns count characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// The true reason behind a refusal. It goes to the audit log, and never to the caller.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reason {
    /// This table, `table.column` or function exists, and the role may not use it.
    Denied(String),
    /// The database has nothing of this name.
    Missing(String),
    /// The caller cancelled the call, or left.
    Cancelled,
}

/// Serializes as the `error` object of a reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{code}: {message}")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Position>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u32>,
    #[serde(skip)]
    pub reason: Option<Box<Reason>>,
}

impl Refusal {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, at: None, retry_after_seconds: None, reason: None }
    }

    pub fn cancelled() -> Self {
        Self::new(Code::Timeout, "the call was cancelled").because(Reason::Cancelled)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Sets the position, unless a more exact one is known already.
    pub fn at(mut self, position: Option<Position>) -> Self {
        self.at = self.at.or(position);
        self
    }

    pub fn because(mut self, reason: Reason) -> Self {
        self.reason = Some(Box::new(reason));
        self
    }
}

/// The start of a caller's text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 80;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
