//! Results and refusals for people. No text from a database or a caller can steer the terminal or a spreadsheet.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

use comfy_table::{Cell, CellAlignment, Table, presets};
use serde::Deserialize;
use serde_json::value::RawValue;
use unicode_width::UnicodeWidthStr;

use super::report::counted;
use crate::printable::printable;
use crate::refusal::{Position, Refusal};

/// How many characters of a long line of SQL are shown on each side of a mistake.
const CONTEXT: usize = 50;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// The reply to a query, read back. Numbers keep their own text.
#[derive(Debug, Deserialize)]
pub struct Rows<'a> {
    columns: Vec<String>,
    #[serde(borrow)]
    rows: Vec<Vec<&'a RawValue>>,
    note: Option<String>,
    #[serde(default)]
    cut: Vec<&'a RawValue>,
    #[serde(default)]
    warnings: Vec<Remark>,
}

#[derive(Debug, Deserialize)]
struct Remark {
    code: String,
    message: String,
    hint: Option<String>,
}

impl<'a> Rows<'a> {
    pub fn of(reply: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(reply)
    }

    pub fn table(&self) -> String {
        let cell = |value: &&RawValue| {
            let text = text_of(value).map_or_else(|| "NULL".to_owned(), |text| printable(&text));
            let alignment = if is_number(&text) { CellAlignment::Right } else { CellAlignment::Left };
            Cell::new(text).set_alignment(alignment)
        };
        let mut table = table(&self.columns);
        table.add_rows(self.rows.iter().map(|row| row.iter().map(cell)));
        format!("{table}\n{}", counted(self.rows.len(), "row"))
    }

    pub fn csv(&self, for_terminal: bool) -> anyhow::Result<Vec<u8>> {
        let field = |text: &str| csv_field(text, for_terminal);
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(self.columns.iter().map(|label| field(label)))?;
        for row in &self.rows {
            csv.write_record(row.iter().map(|value| field(&text_of(value).unwrap_or_default())))?;
        }
        Ok(csv.into_inner()?)
    }

    /// What the rows alone do not show: that some are missing, cut or suspect.
    pub fn write_remarks(&self, mut out: impl Write) -> io::Result<()> {
        if let Some(note) = &self.note {
            writeln!(out, "note: {}", note.replace("offset=", "--offset "))?;
        }
        if !self.cut.is_empty() {
            writeln!(out, "note: Values cut short: {}. --format json lists them.", self.cut.len())?;
        }
        for Remark { code, message, hint } in &self.warnings {
            write_diagnostic(&mut out, &format!("warning[{code}]: {message}"), None, hint.as_deref())?;
        }
        Ok(())
    }
}

/// With `'` before text that a spreadsheet would run.
pub fn csv_field(text: &str, for_terminal: bool) -> String {
    let runs = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let prefix = if runs && !is_number(text) { "'" } else { "" };
    [prefix, &if for_terminal { printable(text) } else { text.to_owned() }].concat()
}

/// An empty table in the style of all commands. Pass its cells through [`printable`].
pub fn table(header: impl IntoIterator<Item = impl AsRef<str>>) -> Table {
    let mut table = Table::new();
    table
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_header(header.into_iter().map(|label| printable(label.as_ref())));
    table
}

/// Compact JSON leaves some control characters as they are, which a terminal must not get.
pub fn json_for_terminal(json: &str) -> String {
    let escape = |character: char| match character.is_control() {
        true => format!("\\u{:04x}", u32::from(character)),
        false => character.to_string(),
    };
    json.chars().map(escape).collect()
}

/// Prints one line of compact JSON.
pub fn print_json(json: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() { writeln!(stdout, "{}", json_for_terminal(json)) } else { writeln!(stdout, "{json}") }
}

/// `None` for NULL.
fn text_of(value: &RawValue) -> Option<Cow<'_, str>> {
    match value.get() {
        "null" => None,
        json => Some(serde_json::from_str::<String>(json).map_or(Cow::Borrowed(json), Cow::Owned)),
    }
}

/// Decimals and large integers come as text.
fn is_number(text: &str) -> bool {
    text.trim_prefix('-').starts_with(|first: char| first.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

pub fn write_refusal(out: impl Write, refusal: &Refusal, sql: &str) -> io::Result<()> {
    let retry = refusal.retry_after_seconds.map_or_default(|seconds| format!(" (try again in {seconds} s)"));
    let headline = format!("refused[{}]: {}{retry}", refusal.code, refusal.message);
    write_diagnostic(out, &headline, refusal.at.map(|at| (sql, at)), refusal.hint.as_deref())
}

/// As a compiler would: the headline, the line of SQL with a caret under the place, and the hint.
pub fn write_diagnostic(
    mut out: impl Write,
    headline: &str,
    place: Option<(&str, Position)>,
    hint: Option<&str>,
) -> io::Result<()> {
    writeln!(out, "{}", printable(headline))?;
    if let Some((sql, at)) = place
        && let Some(line) = sql.lines().nth((at.line as usize).saturating_sub(1))
    {
        let column = (at.column as usize).saturating_sub(1);
        let start = column.saturating_sub(CONTEXT);
        let part =
            |skipped, taken| printable(&line.chars().skip(skipped).take(taken).collect::<String>().replace('\t', " "));
        let before = format!("{:>3} | {}", at.line, part(start, column - start));
        writeln!(out, "{before}{}\n{}^", part(column, 2 * CONTEXT), " ".repeat(before.width()))?;
    }
    match hint {
        Some(hint) => writeln!(out, "  hint: {}", printable(hint)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::refusal::Code;

    #[test]
    fn csv_keeps_text_as_text_and_numbers_as_numbers() {
        let reply =
            r#"{"columns":["=a"],"rows":[["=1+1"],[" @x"],["-2+3"],["+15550100"],["-5.20"],[-1e-7],["a,\"b"]]}"#;
        let csv = String::from_utf8(Rows::of(reply).unwrap().csv(false).unwrap()).unwrap();
        assert_eq!(csv, "'=a\n'=1+1\n' @x\n'-2+3\n'+15550100\n-5.20\n-1e-7\n\"a,\"\"b\"\n");
    }

    #[test]
    fn a_table_passes_no_control_character() {
        let reply = r#"{"columns":["\u001b[2J"],"rows":[["a\u009b\r\nb"],[null],[0.30000000000000004]]}"#;
        let table = Rows::of(reply).unwrap().table();
        assert!(!table.contains(['\u{1b}', '\u{9b}', '\r']), "{table}");
        assert!(table.contains("NULL") && table.contains("0.30000000000000004") && table.ends_with("3 rows"));
    }

    #[test]
    fn the_caret_stands_under_the_mistake() {
        let refusal =
            Refusal::new(Code::UnknownColumn, "no x").at(Some(Position { line: 2, column: 7 })).hint("Try y.");
        let mut text = Vec::new();
        write_refusal(&mut text, &refusal, "SELECT\r\n\t'山', x").unwrap();
        let expected = "refused[unknown_column]: no x\n  2 |  '山', x\n             ^\n  hint: Try y.\n";
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }
}
