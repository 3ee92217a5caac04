//! SQLite's `generate_series` also takes its bounds from conditions on its hidden columns. The bundled one counts rightly
//! only when the printer has translated them, which it can do for arguments alone.

use super::{Author, Binder};
use crate::dialect::Dialect;
use crate::guard::dialect::SQLITE_SERIES_FUNCTION;
use crate::guard::fault::Fault;
use crate::guard::tree::{Expr, Literal, Source, SourceKind};

impl Binder<'_> {
    /// Remembers a series whose hidden columns could differ from the caller's arguments.
    pub(super) fn note_series(&mut self, source: &Source) -> Result<(), Fault> {
        let (Dialect::Sqlite, Author::Caller, SourceKind::Functions { calls, ordinality: _ }) =
            (self.dialect, self.author, &source.kind)
        else {
            return Ok(());
        };
        let call = &calls[0].call;
        if !call.name().eq_ignore_ascii_case("generate_series") {
            return Ok(());
        }
        if call.arguments().next().is_none() {
            return Err(needs_arguments(call.at().0));
        }
        let is_kept = match call.arguments().nth(2) {
            Some(Expr::Literal(Literal::Number(_))) => true,
            // Our own translation, so that what is printed is accepted again.
            Some(Expr::Call(step)) => step.name() == SQLITE_SERIES_FUNCTION,
            _ => false,
        };
        if !is_kept {
            self.translated_series.push((source.id, call.at().0));
        }
        Ok(())
    }

    /// For when every name is bound.
    pub(super) fn check_series(&self) -> Result<(), Fault> {
        for &(id, at) in &self.translated_series {
            if self.sources[id.0].columns.iter().any(|column| column.implicit && column.used) {
                return Err(needs_arguments(at));
            }
        }
        Ok(())
    }
}

fn needs_arguments(at: usize) -> Fault {
    Fault::unsupported("generate_series with its bounds as columns", at)
        .hint("Write generate_series(start, stop, step), and use only its column value.")
}
