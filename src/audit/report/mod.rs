//! The review of a log as one HTML page, which loads nothing and is of bounded size.

mod heat_map;
mod timeline;

use std::collections::VecDeque;
use std::io;

use jiff::Timestamp;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use super::record::clip;
use super::review::{self, Call, Summary};
use super::verify::Verification;
use crate::printable::printable;
use heat_map::HeatMap;
use timeline::Timeline;

const LATEST_CALLS: usize = 2000;
/// Refusals are what a reviewer looks for, so some stay listed after the calls around them have left.
const EARLIER_REFUSALS: usize = 1000;
const LONGEST_TEXT: usize = 1000;

/// Gathers what the page shows beyond the [`Summary`].
#[derive(Default)]
pub struct Report {
    timeline: Timeline,
    latest: VecDeque<Listed>,
    earlier_refusals: VecDeque<Listed>,
}

/// The state of one folder's chain.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Chain {
    Checked(Verification),
    Unchecked { folder: String, why: String },
}

/// A call as `page.js` knows it.
#[derive(Serialize)]
struct Listed {
    time: i64,
    seq: u64,
    folder: String,
    principal: String,
    role: String,
    client: String,
    database: String,
    tool: String,
    text: String,
    sent: String,
    fingerprint: String,
    status: &'static str,
    code: String,
    reason: String,
    tables: Vec<String>,
    columns: Vec<String>,
    rows: u64,
    duration: String,
}

impl Report {
    pub fn add(&mut self, call: Call) {
        self.timeline.add(&call);
        self.latest.push_back(call.into());
        if self.latest.len() > LATEST_CALLS {
            self.earlier_refusals.extend(self.latest.pop_front().filter(|call| call.status == "refused"));
        }
        if self.earlier_refusals.len() > EARLIER_REFUSALS {
            self.earlier_refusals.pop_front();
        }
    }

    /// `scope` is the filter that chose the calls, in words, and `notes` what could not be read or worked out.
    pub fn render(&self, summary: &Summary, chains: &[Chain], scope: &str, notes: &[String]) -> io::Result<String> {
        let mut nonce = [0; 16];
        getrandom::fill(&mut nonce).map_err(|error| io::Error::other(error.to_string()))?;
        let calls: Vec<_> = self.latest.iter().rev().chain(self.earlier_refusals.iter().rev()).collect();
        let values = context! {
            summary => Serde(summary),
            chains => Serde(chains),
            scope,
            notes => Serde(notes),
            timeline => Serde(self.timeline.chart()),
            heat_map => Serde(HeatMap::new(&summary.reads)),
            listed => calls.len(),
            latest => self.latest.len(),
            // No `<` is left, so nothing in a call can end the script element that holds this.
            calls => serde_json::to_string(&calls)?.replace('<', "\\u003c"),
            now => Timestamp::now().to_string(),
            version => env!("CARGO_PKG_VERSION"),
            nonce => hex::encode(nonce),
            style => include_str!("page.css"),
            script => include_str!("page.js"),
        };
        // The name's ending turns on HTML escaping.
        environment().render_named_str("page.html", include_str!("page.html"), values).map_err(io::Error::other)
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("grouped", review::grouped);
    environment.add_filter("duration", review::duration);
    environment.add_filter("visible", visible);
    environment.add_filter("moment", |time: &str| time.get(..19).unwrap_or(time).replace('T', " "));
    environment.add_filter("in_link", |text: &str| {
        percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
    });
    environment
}

/// Keeps the layout of SQL, and spells out every other character that would not show.
fn visible(text: &str) -> String {
    text.lines().map(|line| printable(&line.replace('\t', "    "))).collect::<Vec<_>>().join("\n")
}

impl From<Call> for Listed {
    fn from(call: Call) -> Self {
        let sent = call.sent.as_ref().and_then(|sent| serde_json::from_str::<Vec<String>>(sent.get()).ok());
        let status = match (call.is_answered(), call.is_refused()) {
            (true, _) => "answered",
            (_, true) => "refused",
            _ => review::UNFINISHED,
        };
        Self {
            time: call.time.as_millisecond(),
            seq: call.seq,
            tables: call.all_tables().map(str::to_owned).collect(),
            columns: call.all_columns().map(str::to_owned).collect(),
            text: visible(&call.excerpt(LONGEST_TEXT)),
            sent: visible(&clip(&sent.unwrap_or_default().join(";\n"), LONGEST_TEXT)),
            folder: call.folder.as_deref().unwrap_or_default().to_owned(),
            principal: call.principal,
            role: call.role,
            client: printable(&call.client.unwrap_or_default()),
            database: call.database,
            tool: printable(&call.tool),
            fingerprint: call.fingerprint.unwrap_or_default(),
            status,
            code: call.code.unwrap_or_default(),
            reason: printable(&[call.reason, call.object].into_iter().flatten().collect::<Vec<_>>().join(" ")),
            rows: call.rows,
            duration: review::duration(call.duration_us),
        }
    }
}
