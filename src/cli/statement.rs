//! The arguments of the commands that take one query.

use std::io::{self, Read};

use anyhow::Context;
use clap::Args;

use super::caller::Caller;
use super::source::Source;

/// Far more than the guard accepts.
const LONGEST_INPUT: u64 = 16 << 20;

#[derive(Debug, Args)]
pub struct Statement {
    /// The query, or - to read it from standard input
    #[arg(allow_hyphen_values = true, value_parser = not_an_option)]
    sql: String,
    // Without it, clap would blame the value after a mistyped option before it looks at the option.
    #[arg(hide = true, value_name = "WORD", value_parser = surplus)]
    _surplus: Option<!>,
    #[command(flatten)]
    pub source: Source,
    #[command(flatten)]
    pub caller: Caller,
}

impl Statement {
    pub fn read_sql(&self) -> anyhow::Result<String> {
        if self.sql != "-" {
            return Ok(self.sql.clone());
        }
        let sql = io::read_to_string(io::stdin().take(LONGEST_INPUT)).context("cannot read SQL from standard input")?;
        Ok(sql.trim_start_matches('\u{feff}').to_owned())
    }
}

/// SQL may begin with a `--` comment, so clap would take a mistyped option for the query.
fn not_an_option(text: &str) -> Result<String, &'static str> {
    let is_option = text.len() > 1 && text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_option { Err("there is no such option") } else { Ok(text.to_owned()) }
}

fn surplus(_: &str) -> Result<!, &'static str> {
    Err("the query is one argument, in quotes, and a database is named with --url or --policy")
}
