//! The server's errors, as refusals.

use tokio_postgres::Error;
use tokio_postgres::error::{DbError, ErrorPosition, Severity, SqlState};

use crate::engine::dial::{root_cause, unavailable};
use crate::engine::pool::{Failure, connection_lost, row_too_large};
use crate::engine::{Call, lock_not_granted, schema_changed};
use crate::guard::ApprovedQuery;
use crate::refusal::{Code, Refusal};

/// A message may quote a value of any length.
const LONGEST_MESSAGE: usize = 600;

/// What to say where the server's own message could quote a row, by the start of the error's code.
const MISTAKES: [(&[&str], &str); 8] = [
    (&["21"], "a subquery that stands for one value gave more than one row"),
    (&["22003"], "a number is out of range for its type"),
    (&["22007", "22008", "22009", "22015"], "a date, time or interval is not valid"),
    (&["22012"], "division by zero"),
    (&["2201B"], "a regular expression is not valid"),
    (&["22P02"], "a value is not valid for the type that it is cast to"),
    (&["2203"], "a JSON document or path is not valid, or does not have the shape that is asked for"),
    (&["22"], "a function or operator met a value that it does not take"),
];
/// The classes of errors that tell of the statement or the server, and never of a row.
const WITHOUT_VALUES: [&str; 7] = ["0A", "25", "40", "53", "54", "55", "57"];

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
                    refusal(error, query).because(schema_changed())
                }
                Some(error) if error.routine() == Some("coerce_record_to_complex") => {
                    refusal(error, query).because(schema_changed())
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
        SqlState::UNDEFINED_COLUMN if is_governed && error.routine() == Some("unknown_attribute") => {
            return Refusal::new(Code::Unsupported, "a field of a computed row of a table with access rules")
                .hint("Take the column first, as in (array_agg(t.name))[1], or use to_jsonb(t).");
        }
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
    if query.is_some_and(ApprovedQuery::can_fail_on_secrets) && may_quote_a_row(error) {
        return Refusal::new(code, mistake(error.code().code()));
    }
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

/// An error that points into the statement was found before any row was read.
fn may_quote_a_row(error: &DbError) -> bool {
    !matches!(error.position(), Some(ErrorPosition::Original(_)))
        && !WITHOUT_VALUES.iter().any(|class| error.code().code().starts_with(class))
}

fn mistake(code: &str) -> String {
    let known = MISTAKES.iter().find(|(starts, _)| starts.iter().any(|start| code.starts_with(start)));
    let words =
        known.map_or("the query failed; on a restricted table the server's message is withheld", |known| known.1);
    format!("{words} (error {code})")
}
