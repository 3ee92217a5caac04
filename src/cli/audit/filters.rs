//! The flags that pick calls.

use clap::Args;
use jiff::Timestamp;

use crate::audit::review::{Filter, UNFINISHED, parse_end_time, parse_time};
use crate::refusal::Code;

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// From this age (24h, 7d), date or time on; times are UTC unless they have an offset
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Up to this age or time, or to the end of this date
    #[arg(long, value_name = "WHEN", value_parser = parse_end_time)]
    until: Option<Timestamp>,
    /// Calls by this principal; on stdio that is local:USER
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Calls under this role
    #[arg(long, value_name = "NAME")]
    by_role: Option<String>,
    /// Calls of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Calls to this database
    #[arg(long, value_name = "NAME")]
    database: Option<String>,
    /// Calls that read this table, also through a view; with --refused or --code, also those that tried to
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// The same for a column, as users.email or email
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Queries with this fingerprint
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<String>,
    /// Calls refused with this code
    #[arg(long, value_parser = code)]
    code: Option<String>,
    /// Calls refused with any code
    #[arg(long)]
    refused: bool,
}

impl From<Filters> for Filter {
    fn from(filters: Filters) -> Self {
        let Filters { since, until, principal, by_role, tool, database, table, column, fingerprint, code, refused } =
            filters;
        Self { since, until, principal, by_role, tool, database, table, column, fingerprint, code, refused }
    }
}

/// A mistyped code would otherwise read as "nothing of the kind happened".
fn code(text: &str) -> Result<String, String> {
    let codes: Vec<_> = Code::ALL.iter().map(Code::to_string).chain([UNFINISHED.to_owned()]).collect();
    codes.iter().find(|code| *code == text).cloned().ok_or_else(|| format!("the codes are {}", codes.join(", ")))
}
