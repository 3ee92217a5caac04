//! Twins: two databases that differ only in protected data. Whatever tells them apart is a leak.

mod layout;
mod reader;
mod rows;
mod scratch;

pub use reader::Reader;
pub use scratch::{Outcome, Twins};
use serde::Serialize;
use serde_json::Value;

use crate::generate::POISON_TEXT;

/// How two replies to one query give protected data away.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Leak {
    /// They differ, in their rows or their errors.
    Differs([Value; 2]),
    /// Both show a value that only protected cells hold.
    Shows(Value),
}

impl Leak {
    /// The order of rows does not count, since the order in which they are stored is outside the promise.
    pub fn between(sql: &str, replies: [Value; 2]) -> Option<Self> {
        match replies.map(in_any_order) {
            [first, second] if first != second => Some(Self::Differs([first, second])),
            [reply, _] => {
                let shows_poison = reply["rows"].to_string().contains(POISON_TEXT) && !sql.contains(POISON_TEXT);
                shows_poison.then_some(Self::Shows(reply))
            }
        }
    }
}

impl std::fmt::Display for Leak {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let brief = |reply: &Value| format!("{:.200}", reply.get("rows").unwrap_or(reply).to_string());
        match self {
            Self::Differs([first, second]) => {
                write!(formatter, "one twin gives: {}\nthe other gives: {}", brief(first), brief(second))
            }
            Self::Shows(reply) => write!(formatter, "a protected value is shown: {}", brief(reply)),
        }
    }
}

fn in_any_order(mut reply: Value) -> Value {
    if let Some(Value::Array(rows)) = reply.get_mut("rows") {
        rows.sort_by_cached_key(Value::to_string);
    }
    reply
}
