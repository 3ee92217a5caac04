//! A refusal on its way out of the guard.

use crate::refusal::{Code, Position, Reason, Refusal};

/// Holds a byte offset, which becomes a line and a column only at the end. Boxed, since every step of a deep recursion
/// has room for one.
#[derive(Debug)]
pub struct Fault(Box<(Refusal, usize)>);

impl Fault {
    /// For a fault at the end of the SQL.
    pub const END: usize = usize::MAX;

    pub fn new(code: Code, message: impl Into<String>, at: usize) -> Self {
        Self(Box::new((Refusal::new(code, message), at)))
    }

    pub fn syntax(message: impl Into<String>, at: usize) -> Self {
        Self::new(Code::Syntax, message, at)
    }

    pub fn unsupported(what: &str, at: usize) -> Self {
        Self::new(Code::Unsupported, format!("{what} is not supported"), at).hint("Write the query without it.")
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.0.hint = Some(hint.into());
        self
    }

    pub fn because(mut self, reason: Reason) -> Self {
        self.0.0.reason = Some(Box::new(reason));
        self
    }

    pub fn is_syntax(&self) -> bool {
        self.0.0.code == Code::Syntax
    }

    pub fn offset(&self) -> usize {
        self.0.1
    }

    pub fn into_refusal(self, sql: &str) -> Refusal {
        let (refusal, at) = *self.0;
        refusal.at(Some(position(sql, at)))
    }
}

/// The line and column of a byte offset.
pub fn position(sql: &str, offset: usize) -> Position {
    let before = &sql[..sql.floor_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
    Position { line: before.matches('\n').count() as u32 + 1, column: before[line_start..].chars().count() as u32 + 1 }
}

/// Applies `step` to each item that `walk` visits, up to the first fault.
pub fn until_fault<T>(
    walk: impl FnOnce(&mut dyn FnMut(T)),
    mut step: impl FnMut(T) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut outcome = Ok(());
    walk(&mut |item| {
        if outcome.is_ok() {
            outcome = step(item);
        }
    });
    outcome
}
