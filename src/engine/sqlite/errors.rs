//! SQLite's errors as refusals.

use std::ffi::c_int;
use std::path::Path;
use std::time::Instant;

use rusqlite::{Error, ErrorCode, ffi};

use super::connection::VALUE_BYTES;
use super::file;
use super::functions::bounded;
use crate::engine::{Call, lock_not_granted, schema_changed};
use crate::guard::ApprovedQuery;
use crate::refusal::{Code, Refusal};

const LONGEST_MESSAGE: usize = 400;

pub fn failure(code: c_int, message: impl Into<String>) -> Error {
    Error::SqliteFailure(ffi::Error::new(code), Some(message.into()))
}

/// Whether the error lies in the statement or in what it names, rather than in the file or in a limit.
pub fn is_of_statement(error: &Error) -> bool {
    code(error) == Some(ErrorCode::Unknown) || error.sqlite_extended_error_code() == Some(ffi::SQLITE_CORRUPT_VTAB)
}

pub fn of_query(error: &Error, query: &ApprovedQuery, path: &Path, call: &Call) -> Refusal {
    let mut refusal = refusal(error, path, call);
    if refusal.code == Code::DatabaseError {
        refusal.message = query.restore_names(&refusal.message);
    }
    if refusal.message.starts_with("no such table") || refusal.message.starts_with("no such column") {
        refusal = refusal.because(schema_changed());
    }
    // A message quotes a value only after one of these.
    if refusal.code == Code::DatabaseError
        && query.can_fail_on_secrets()
        && !matches!(error, Error::SqlInputError { .. })
    {
        refusal.message.truncate(refusal.message.find([':', '\'', '"', '\n']).unwrap_or(usize::MAX));
    }
    refusal
}

pub fn refusal(error: &Error, path: &Path, call: &Call) -> Refusal {
    if call.cancel.is_cancelled() || Instant::now() >= call.deadline {
        return if call.cancel.is_cancelled() { Refusal::cancelled() } else { call.timed_out() };
    }
    // The driver's own text for an error would quote all of our SQL.
    let message = match error {
        Error::SqlInputError { msg, .. } => msg.clone(),
        _ => error.to_string(),
    };
    // An error that passes through one of our functions keeps its text, and loses its code.
    let code = match message.as_str() {
        "out of memory" => Some(ErrorCode::OutOfMemory),
        "string or blob too big" => Some(ErrorCode::TooBig),
        _ => code(error),
    };
    match code {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed) => {
            lock_not_granted()
        }
        Some(ErrorCode::TooBig) => {
            Refusal::new(Code::TooLarge, format!("a value or row is larger than {} MiB", VALUE_BYTES >> 20))
                .hint("Leave the large column out, or build a shorter value.")
        }
        Some(ErrorCode::OutOfMemory) => Refusal::new(Code::TooLarge, "the query needs more memory than is allowed")
            .hint("Read fewer rows, or shorter values."),
        Some(ErrorCode::AuthorizationForStatementDenied) => {
            Refusal::new(Code::DatabaseError, "the connection allows only reads of the approved tables")
        }
        Some(ErrorCode::ReadOnly) => file::cannot_open(path, &"it needs recovery by a process that may write to it"),
        Some(
            ErrorCode::CannotOpen | ErrorCode::NotADatabase | ErrorCode::PermissionDenied | ErrorCode::SystemIoFailure,
        ) => file::cannot_open(path, &message),
        _ if message == "authorizer malfunction" => {
            Refusal::new(Code::DatabaseError, "the query reaches a table or column whose name is not UTF-8")
        }
        _ if is_about_size(&message) => Refusal::new(Code::TooLarge, message),
        _ => Refusal::new(Code::DatabaseError, &message[..message.floor_char_boundary(LONGEST_MESSAGE)]),
    }
}

fn is_about_size(message: &str) -> bool {
    [
        "too many terms in compound",
        "Expression tree is too large",
        "LIKE or GLOB pattern too complex",
        bounded::TOO_LONG,
    ]
    .iter()
    .any(|start| message.starts_with(start))
}

fn code(error: &Error) -> Option<ErrorCode> {
    match error {
        Error::SqlInputError { error, .. } => Some(error.code),
        _ => error.sqlite_error_code(),
    }
}

/// The guard translates a series' arguments for the bundled `generate_series`, and cannot reach into a view to do so.
pub fn doubtful_series() -> Refusal {
    let message = "a view that calls generate_series is supported only with its bounds as arguments and a constant, \
                   positive step";
    Refusal::new(Code::Unsupported, message).hint("Call generate_series(start, stop, step) in the query itself.")
}
