//! The server's errors, as refusals.

use tokio_postgres::Error;
use tokio_postgres::error::{DbError, Severity, SqlState};

use crate::engine::dial::{root_cause, unavailable};
use crate::engine::pool::{Failure, connection_lost, row_too_large};
use crate::engine::{Call, lock_not_granted};
use crate::guard::ApprovedQuery;
use crate::refusal::{Code, Reason, Refusal};

/// A message may quote a value of any length.
const LONGEST_MESSAGE: usize = 600;

/// Why a transaction did not run to its end.
#[derive(Debug)]
pub(super) enum Fault {
    Refused { error: Error, is_overdue: bool },
    RowTooLarge,
    Lost { cause: String, had_begun: bool },
}

pub(super) fn cause(error: &Error) -> String {
    error.as_db_error().map_or_else(|| root_cause(error), |error| error.message().to_owned())
}

pub(super) fn ends_connection(error: &Error) -> bool {
    // PgBouncer reports the loss of its own connection as a plain error of this code.
    error.as_db_error().is_none_or(|error| {
        matches!(error.parsed_severity(), Some(Severity::Fatal | Severity::Panic))
            || *error.code() == SqlState::PROTOCOL_VIOLATION
    })
}

impl Fault {
    pub fn is(&self, code: &SqlState) -> bool {
        matches!(self, Self::Refused { error, .. } if error.code() == Some(code))
    }

    /// `query` is `None` for SQL of our own.
    pub fn into_failure(self, call: &Call, query: Option<&ApprovedQuery>) -> Failure {
        Failure::Refused(match self {
            Self::Lost { cause, had_begun: false } => return Failure::Stale(cause),
            // Whoever ended a running query does not want it run again.
            Self::Lost { cause, had_begun: true } => connection_lost(&cause),
            Self::RowTooLarge => row_too_large(),
            Self::Refused { error, is_overdue } => match error.as_db_error() {
                Some(error) if is_overdue && *error.code() == SqlState::QUERY_CANCELED => timed_out(call),
                Some(error) if [SqlState::UNDEFINED_COLUMN, SqlState::UNDEFINED_TABLE].contains(error.code()) => {
                    refusal(error, query).because(Reason::Missing("a table or column of the query".into()))
                }
                Some(error) => refusal(error, query),
                None => unavailable(root_cause(&error)),
            },
        })
    }
}

fn timed_out(call: &Call) -> Refusal {
    let mut refusal = call.timed_out();
    if !call.remaining().is_zero() {
        refusal.message = "the query was stopped by the database account's own statement_timeout".into();
    }
    refusal
}

fn refusal(error: &DbError, query: Option<&ApprovedQuery>) -> Refusal {
    let is_governed = query.is_some_and(ApprovedQuery::is_governed);
    let code = match *error.code() {
        SqlState::LOCK_NOT_AVAILABLE => return lock_not_granted(),
        // These name what a filter or mask reads.
        SqlState::UNDEFINED_COLUMN | SqlState::UNDEFINED_TABLE | SqlState::INSUFFICIENT_PRIVILEGE if is_governed => {
            return Refusal::new(
                Code::DatabaseError,
                "something that the query reads is gone, or closed to the account",
            )
            .hint("The schema may just have changed. Call describe_table, and try again.");
        }
        // A replica gave way to its primary's changes.
        SqlState::T_R_SERIALIZATION_FAILURE => return unavailable(error.message()).hint("Try again."),
        SqlState::PROGRAM_LIMIT_EXCEEDED | SqlState::STATEMENT_TOO_COMPLEX | SqlState::TOO_MANY_COLUMNS => {
            Code::TooLarge
        }
        _ => Code::DatabaseError,
    };
    let restore = |text: &str| {
        let start = &text[..text.floor_char_boundary(LONGEST_MESSAGE)];
        let restored = query.map_or_else(|| start.to_owned(), |query| query.restore_names(start));
        if start.len() < text.len() { restored + "…" } else { restored }
    };
    let mut refusal = Refusal::new(code, restore(error.message()));
    if let Some(detail) = error.detail().filter(|_| !is_governed) {
        refusal.message = format!("{} ({})", refusal.message, restore(detail));
    }
    // The server's guess at a mistyped column could be one that the role may not see.
    refusal.hint = error.hint().filter(|_| *error.code() != SqlState::UNDEFINED_COLUMN).map(restore);
    refusal
}
