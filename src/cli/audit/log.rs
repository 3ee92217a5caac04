//! `sqlward audit log`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::thread;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::value::RawValue;

use super::filters::Filters;
use super::input::Input;
use super::progress::Progress;
use super::{counted, moment};
use crate::audit::review::{self, Call, Calls, Filter};
use crate::cli::Verdict;
use crate::cli::output::csv_field;
use crate::printable::printable;

const POLL: Duration = Duration::from_millis(200);
const CSV_HEADER: &str = "time,seq,folder,principal,role,client,database,tool,code,reason,object,rows,bytes,\
                          duration_us,tables,columns,fingerprint,sql,arguments";

#[derive(Debug, Args)]
pub struct Log {
    #[command(flatten)]
    input: Input,
    /// How to print each call
    #[arg(long, default_value = "text")]
    format: Format,
    /// Go on to print calls as they end
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    /// One object a line, with all that is on record
    Json,
    /// With ' before text that a spreadsheet would run
    Csv,
}

impl Log {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let (logs, filter) = (self.input.open(None)?, Filter::from(self.filters));
        let for_terminal = io::stdout().is_terminal();
        let progress = if self.follow { Progress::without_bar() } else { Progress::new(&logs.folders)? };
        let mut calls = Calls::open(&logs.folders, self.follow, &progress)?;
        let mut out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        if self.format == Format::Csv {
            writeln!(out, "{CSV_HEADER}")?;
        }
        let (mut read, mut printed) = (0, 0);
        loop {
            match calls.next_call()? {
                Some(call) if filter.matches(&call) => {
                    // Lines on a terminal are progress enough, and a bar would garble them.
                    if for_terminal && printed == 0 {
                        progress.hide();
                    }
                    match self.format {
                        Format::Text => write_text(&mut out, &call)?,
                        Format::Json => super::write_json(&mut out, &call, for_terminal)?,
                        Format::Csv => write_csv(&mut out, &call, for_terminal)?,
                    }
                    if for_terminal {
                        out.flush()?;
                    }
                    printed += 1;
                }
                Some(_) => read += 1,
                None if self.follow => {
                    out.flush()?;
                    thread::sleep(POLL);
                }
                None => break,
            }
        }
        out.flush()?;
        progress.finish();
        if printed == 0 {
            writeln!(io::stderr(), "No call matches, of {} on record.", counted(read, "call"))?;
        }
        Ok(Verdict::Yes)
    }
}

fn write_text(mut out: impl Write, call: &Call) -> io::Result<()> {
    let outcome = match (&call.code, &call.reason) {
        (None, _) => counted(call.rows, "row"),
        (Some(code), None) => code.clone(),
        (Some(code), Some(reason)) => {
            format!("{code} ({reason}{})", call.object.as_ref().map_or_default(|object| format!(" {object}")))
        }
    };
    let duration = review::duration(call.duration_us);
    let line = format!("{:<14} {:<8} {duration:>8}  {outcome:<12} {}", call.principal, call.database, call.text());
    writeln!(out, "{}  {}", moment(call.time), printable(&line))
}

fn write_csv(mut out: impl Write, call: &Call, for_terminal: bool) -> anyhow::Result<()> {
    let fields = [
        &*format!("{:.6}", call.time),
        &call.seq.to_string(),
        call.folder.as_deref().unwrap_or_default(),
        &call.principal,
        &call.role,
        call.client.as_deref().unwrap_or_default(),
        &call.database,
        &call.tool,
        call.code.as_deref().unwrap_or_default(),
        call.reason.as_deref().unwrap_or_default(),
        call.object.as_deref().unwrap_or_default(),
        &call.rows.to_string(),
        &call.bytes.to_string(),
        &call.duration_us.to_string(),
        &Vec::from_iter(call.all_tables()).join(" "),
        &Vec::from_iter(call.all_columns()).join(" "),
        call.fingerprint.as_deref().unwrap_or_default(),
        call.sql.as_deref().unwrap_or_default(),
        call.arguments.as_deref().map_or("", RawValue::get),
    ];
    // In memory, since a CSV writer flushes what it writes to.
    let mut line = csv::WriterBuilder::new().buffer_capacity(1 << 10).from_writer(Vec::new());
    line.write_record(fields.map(|field| csv_field(field, for_terminal)))?;
    Ok(out.write_all(&line.into_inner()?)?)
}
