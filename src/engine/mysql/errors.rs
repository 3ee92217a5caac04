//! The server's errors, and the warnings that should have been errors, as refusals.

use mysql_async::{Error, ServerError};

use crate::engine::dial::root_cause;
use crate::engine::pool::{Failure, row_too_large};
use crate::engine::{Call, lock_not_granted, schema_changed};
use crate::guard::ApprovedQuery;
use crate::refusal::{Code, Refusal};

pub const INTERRUPTED: u16 = 1317;
const UNKNOWN_THREAD: u16 = 1094;
const OPAQUE_VIEW: u16 = 1345;
const STATEMENT_TOO_LONG: u16 = 1153;
/// Of a database, a column and a table.
const NAME_IS_MISSING: [u16; 3] = [1049, 1054, 1146];
/// MariaDB's, and MySQL's.
const TIMED_OUT: [u16; 2] = [1969, 3024];
/// A shutdown, an aborted or killed connection, a cluster node that is not ready, and a session that was idle too long.
const CONNECTION_ENDED: [u16; 7] = [1047, 1053, 1152, 1184, 1927, 3169, 4031];

/// What to say where the server's own message could quote a filter, a mask or a hidden name.
const MISTAKES: [(&[u16], &str); 26] = [
    (&[1052], "a column name is ambiguous"),
    (&[1054, 1247], "a column or alias cannot be used in that clause, or no longer exists"),
    (&[1055, 1140, 1463], "a column is neither in GROUP BY nor inside an aggregate (only_full_group_by)"),
    (&[1056, 1111, 3028, 3029], "an aggregate is used where none is allowed, such as in WHERE or inside another"),
    (&[1060], "a subquery has two columns of the same name"),
    (&[1064, 1149, 1221], "the server does not accept the query's syntax"),
    (&[1044, 1142, 1143, 1227, 1370], "the database account may not read one of the tables, columns or functions"),
    (&[1139, 3685, 3686, 3687, 3688, 3689, 3690, 3691, 3692, 3693, 3696, 3697], "a regular expression is not valid"),
    (&[1146, 1356, 1449], "a table no longer exists, or a view is broken"),
    (&[1191, 1283], "MATCH needs a FULLTEXT index on exactly these columns, and may not work on a restricted table"),
    (&[1210, 1318, 1582, 1583], "a function has the wrong number or kind of arguments"),
    (&[1222, 1353], "the two sides of a set operation, or a column list and its query, differ in their columns"),
    (&[1235], "this version of the server does not support part of the query, such as LIMIT in an IN subquery"),
    (&[1241], "an operand has the wrong number of columns"),
    (&[1242], "a subquery that stands for one value gave more than one row"),
    (&[1253, 1267, 1270, 1271, 1273], "the collations of the operands do not fit together; add COLLATE"),
    (&[1292, 1366, 1411, 1525], "a value does not fit its type, such as a date that is not valid"),
    (&[1300, 3854], "a string is not valid in its character set"),
    (&[1305, 1630], "this server has no function of that name"),
    (&[1264, 1406], "a value is too long for its column; in a recursive CTE, CAST the first SELECT to a wider type"),
    (&[1365], "a division by zero"),
    (&[1426, 1427, 1690], "a number is out of range for its type"),
    (&[3065], "with DISTINCT, ORDER BY may use only what is selected"),
    (&[3140, 3141, 3143, 3144, 3146, 3149, 3156, 3158], "a JSON document, path or key is not valid"),
    (&[3573, 3574, 3575, 3576, 3577, 4005, 4008], "a recursive CTE does not have the form that the server requires"),
    (&[3579, 3584, 3586, 3587, 3593, 3594, 4009, 4014, 4015, 4016], "a window function or its frame is misused"),
];

/// `query` is `None` for our own statements.
pub fn failure(error: &Error, query: Option<&ApprovedQuery>, call: &Call) -> Failure {
    match error {
        Error::Server(error) if !CONNECTION_ENDED.contains(&error.code) => refusal(error, query, call).into(),
        // The driver does not export this error's type.
        Error::Io(_) if cause(error).contains("larger than max_allowed_packet") => row_too_large().into(),
        _ => Failure::Stale(cause(error)),
    }
}

/// A result that came with one of these warnings is cut, or holds NULL in place of a value.
pub fn of_warnings(numbers: &[u16], call: &Call) -> Option<Refusal> {
    numbers.iter().find_map(|&number| of_limit(number, call))
}

pub fn spares_connection(error: &Error) -> bool {
    matches!(error, Error::Server(error) if !CONNECTION_ENDED.contains(&error.code) && error.code != STATEMENT_TOO_LONG)
}

/// Whether the same query may still run as text, as when the server holds too many prepared statements.
pub fn is_worth_sending_as_text(error: &Error, call: &Call) -> bool {
    spares_connection(error) && matches!(error, Error::Server(error) if of_limit(error.code, call).is_none())
}

pub fn is_unknown_thread(error: &Error) -> bool {
    matches!(error, Error::Server(error) if error.code == UNKNOWN_THREAD)
}

pub fn is_opaque_view(error: &Error) -> bool {
    matches!(error, Error::Server(error) if error.code == OPAQUE_VIEW)
}

pub fn cause(error: &Error) -> String {
    match error {
        Error::Server(error) => error.message.clone(),
        _ => root_cause(error),
    }
}

fn refusal(error: &ServerError, query: Option<&ApprovedQuery>, call: &Call) -> Refusal {
    of_limit(error.code, call).unwrap_or_else(|| {
        let message = match query {
            None => error.message.clone(),
            Some(query) if query.is_governed() => mistake(error.code).to_owned(),
            Some(query) => query.restore_names(&error.message),
        };
        let refusal = Refusal::new(Code::DatabaseError, format!("{message} (error {})", error.code));
        if NAME_IS_MISSING.contains(&error.code) { refusal.because(schema_changed()) } else { refusal }
    })
}

fn mistake(number: u16) -> &'static str {
    let known = MISTAKES.iter().find(|(numbers, _)| numbers.contains(&number));
    known.map_or("the server refused the query; on a restricted table its message is withheld", |(_, words)| words)
}

fn of_limit(number: u16, call: &Call) -> Option<Refusal> {
    let too_large = |message, hint| Refusal::new(Code::TooLarge, message).hint(hint);
    Some(match number {
        _ if TIMED_OUT.contains(&number) => call.timed_out(),
        1205 | 1213 => lock_not_granted(),
        INTERRUPTED => Refusal::new(Code::DatabaseError, "the query was interrupted on the server"),
        STATEMENT_TOO_LONG => too_large("the SQL is longer than the server's max_allowed_packet", "Shorten it."),
        1256 | 1301 => too_large("a value is larger than the server's max_allowed_packet", "Build a shorter value."),
        1260 => too_large("the result of GROUP_CONCAT or a JSON aggregate is too long", "Aggregate fewer rows."),
        1931 | 3636 => too_large("the query reached the server's limit on recursion", "Add a condition that ends it."),
        1037 | 1038 | 1041 | 1114 | 4082 => {
            too_large("the query needs more memory or temporary space than the server gives it", "Read fewer rows.")
        }
        1104 => Refusal::new(Code::TooCostly, "the query would examine more rows than the server's max_join_size"),
        _ => return None,
    })
}
