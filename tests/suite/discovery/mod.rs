//! The tools with which an assistant finds its way in a schema.

mod describing;
mod joins;
mod profiles;
mod search;
mod twins;

use serde_json::Value;

use crate::support::Dialect;

const EVERYTHING: &str = "allow = ['*']";

#[track_caller]
fn names(list: &Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap().to_owned()).collect()
}

/// A FROM item with the numbers below `count`, at most 100,000, in its column `n`.
fn numbers(count: u32) -> String {
    let digits = (1..10).fold("SELECT 0 AS d".to_owned(), |sql, digit| format!("{sql} UNION ALL SELECT {digit}"));
    let places = ["a", "b", "c", "d", "e"].map(|place| format!("({digits}) {place}")).join(", ");
    let all = format!("SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d AS n FROM {places}");
    format!("(SELECT n FROM ({all}) numbers WHERE n < {count}) numbers")
}

/// A script that quotes names with `"`, in the engine's own quotes.
fn quoted(dialect: Dialect, script: &str) -> String {
    if dialect.is_mysql_family() { script.replace('"', "`") } else { script.to_owned() }
}
