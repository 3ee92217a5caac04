//! What the analysis has to say of a query.

use serde::Serialize;

use crate::guard::position;
use crate::guard::tree::At;
use crate::refusal::Position;

/// A mistake that a query makes a hundred times is fixed by reading of it twice.
const MOST_OF_A_KIND: usize = 2;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub code: &'static str,
    pub message: String,
    /// How to fix this query.
    pub hint: String,
    pub at: Position,
}

pub(super) struct Findings<'a> {
    sql: &'a str,
    found: Vec<Finding>,
    /// Bounds the work of wording findings that turn out to be repeats.
    attempts: usize,
}

impl<'a> Findings<'a> {
    pub fn new(sql: &'a str) -> Self {
        Self { sql, found: Vec::new(), attempts: 0 }
    }

    /// `words` gives the message and the hint.
    pub fn add(&mut self, code: &'static str, at: At, words: impl FnOnce() -> (String, String)) {
        const MOST_ATTEMPTS: usize = 200;
        let alike = self.found.iter().filter(|found| found.code == code).count();
        if alike >= MOST_OF_A_KIND || (alike > 0 && self.attempts >= MOST_ATTEMPTS) {
            return;
        }
        self.attempts += 1;
        let (message, hint) = words();
        if !self.found.iter().any(|found| found.message == message) {
            self.found.push(Finding { code, message, hint, at: position(self.sql, at.0) });
        }
    }

    /// In the order of the SQL.
    pub fn finish(mut self) -> Vec<Finding> {
        self.found.sort_by_key(|finding| finding.at);
        self.found
    }
}
