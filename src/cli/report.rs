//! A command's result that is printed as text or as JSON, and that decides its exit status.

use std::io::{self, Write};

use serde::Serialize;

use super::Verdict;
use super::output::{Format, print_json};
use crate::audit::review::grouped;
use crate::printable::printable;

pub trait Report: Serialize {
    fn text(&self) -> String;

    fn is_good(&self) -> bool {
        true
    }

    fn print(&self, format: Format) -> anyhow::Result<Verdict> {
        match format {
            Format::Text => io::stdout().write_all(self.text().as_bytes())?,
            Format::Json => print_json(&serde_json::to_string(self)?)?,
        }
        Ok(self.is_good().into())
    }
}

pub fn printable_lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}

/// `1 call`, `1,200 calls`
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}
