//! `audit log` and `audit summary`.

use std::fs::{self, File};

use serde_json::{Value, json};
use sqlward::audit::{Log, Settings};

use super::history::{History, week};
use super::{audit, json_lines, logged, record, settings};
use crate::support::{Deployment, eventually};

fn three_days() -> History {
    let mut history = History::starting("2026-03-01T23:00:00Z");
    history.read("ann", "emails", &["users.email", "users.id"], 3).wait("24h");
    history.read("bob", "cards", &["billing.cards.id"], 4).wait("24h");
    history.refuse("bob", "hashes", "unknown_column", Some("users.password_hash"));
    history.refuse("ann", "delete", "not_a_query", None).request("ann", "killed");
    history
}

fn summary(deployment: &Deployment, flags: &[&str]) -> Value {
    audit(deployment, "summary", &[&["--format", "json"], flags].concat()).expect_status(0).json()
}

fn alerts(history: &History, flags: &[&str]) -> Value {
    let summary = summary(&history.deploy(), flags);
    summary["alerts"].as_array().unwrap().iter().map(|alert| alert["message"].clone()).collect()
}

#[test]
fn filters_pick_calls() {
    let deployment = three_days().deploy();
    audit(&deployment, "verify", &[]).expect_status(0);
    for (flags, expected) in [
        ("--principal bob", json!(["cards", "hashes"])),
        ("--since 2026-03-02 --until 2026-03-02", json!(["cards"])),
        ("--until 2026-03-02T23:00", json!(["emails"])),
        ("--since 24h", json!([])),
        ("--column USERS.email", json!(["emails"])),
        ("--column id", json!(["emails", "cards"])),
        ("--table cards", json!(["cards"])),
        ("--table users", json!(["emails"])),
        ("--table users --refused", json!(["hashes"])),
        ("--refused", json!(["hashes", "delete"])),
        ("--code not_a_query", json!(["delete"])),
        ("--code unfinished", json!(["killed"])),
        ("--by-role tester --tool run_query --principal bob", json!(["cards", "hashes"])),
        ("--by-role other", json!([])),
        ("--tool list_tables", json!([])),
        ("--database other", json!([])),
    ] {
        assert_eq!(logged(&deployment, "sql", &flags.split(' ').collect::<Vec<_>>()), expected, "{flags}");
    }
    assert!(audit(&deployment, "log", &["--code", "denied"]).expect_status(2).stderr.contains("unknown_table"));
    assert!(audit(&deployment, "log", &["--since", "lately"]).expect_status(2).stderr.contains("24h"));
    assert!(deployment.run(&["audit", "log", "nowhere"]).expect_status(2).stderr.contains("no audit log at nowhere"));
    assert!(audit(&deployment, "log", &["./audit"]).expect_status(2).stderr.contains("named twice"));
}

#[test]
fn a_summary_counts_calls_and_reads() {
    let summary = summary(&three_days().deploy(), &[]);
    let totals = ["calls", "answered", "refused", "unfinished", "rows"].map(|name| summary[name].clone());
    assert_eq!(json!(totals), json!([5, 2, 2, 1, 7]));
    assert_eq!(summary["codes"], json!({"not_a_query": 1, "unfinished": 1, "unknown_column": 1}));
    let read = &summary["reads"][1];
    assert_eq!(json!([read["principal"], read["table"], read["columns"]]), json!(["ann", "users", ["email", "id"]]));
}

#[test]
fn overlapping_calls_are_paired_and_replicas_merged_by_time() {
    let mut first = History::starting("2026-03-01T00:00:00Z");
    let slow = first.request("ann", "slow");
    first.wait("2s").read("ann", "quick", &["users.id"], 1).append("outcome", &json!({"request": slow, "rows": 9}));
    let deployment = first.deploy();
    History::starting("2026-03-01T00:00:01Z").read("bob", "elsewhere", &["users.id"], 5).save(&deployment, "second");
    assert_eq!(logged(&deployment, "rows", &["second"]), json!([9, 5, 1]));
    assert_eq!(logged(&deployment, "folder", &["second"]), json!(["audit", "second", "audit"]));
    assert_eq!(audit(&deployment, "verify", &["second"]).expect_status(0).stdout.matches("head").count(), 2);
}

#[test]
fn a_call_that_very_many_overtake_keeps_its_outcome() {
    let mut history = History::starting("2026-03-01T00:00:00Z");
    let slow = history.request("ann", "slow");
    for _ in 0..40 {
        history.refuse("bob", &"x".repeat(250_000), "syntax", None);
    }
    history.append("outcome", &json!({"request": slow, "rows": 9}));
    assert_eq!(logged(&history.deploy(), "rows", &["--principal", "ann"]), json!([9]));
}

#[test]
fn a_damaged_line_is_named_and_the_rest_is_read() {
    let deployment = three_days().deploy();
    let path = deployment.audit_files().remove(0);
    fs::write(&path, fs::read_to_string(&path).unwrap().replacen("\"sql\":\"cards\"", "\"sql\":", 1)).unwrap();
    assert!(audit(&deployment, "log", &[]).expect_status(0).stderr.contains("01.jsonl:3: this line is not a record"));
    assert_eq!(logged(&deployment, "principal", &[]), json!(["ann", "?", "bob", "ann", "ann"]));
}

#[test]
fn sql_stays_text_in_a_terminal_and_a_spreadsheet() {
    const SQL: &str = "=cmd|'x'!A1\u{1b}[2J\u{9b}\u{202e}\r\n\"a\",b";
    let mut history = History::starting("2026-03-01T00:00:00Z");
    let deployment = history.refuse("@eve\u{7}", SQL, "unknown_table", Some("\u{1b}[1m")).deploy();
    for command in ["log", "summary"] {
        let text = audit(&deployment, command, &[]).expect_status(0).stdout;
        assert!(text.contains("=cmd") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r', '\u{7}']), "{text}");
    }
    let csv = audit(&deployment, "log", &["--format", "csv"]).expect_status(0).stdout;
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0]["sql"], &*rows[0]["principal"]), (1, &format!("'{SQL}"), "'@eve\u{7}"));
}

#[test]
fn follow_prints_calls_as_they_end_across_files() {
    let deployment = Deployment::empty();
    let log = Log::open(&Settings { max_file_bytes: 600, ..settings(&deployment) }).unwrap();
    let mut command = deployment.command(&["audit", "log", "audit", "--follow", "--format", "json"]);
    let mut follower = command.stdout(File::create(deployment.path("followed")).unwrap()).spawn().unwrap();
    let followed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        for count in 1..=4 {
            record(&log, &format!("SELECT {count}")).unwrap();
            eventually("the call is printed", || (deployment.read("followed").lines().count() == count).then_some(()));
        }
    }));
    follower.kill().and_then(|()| follower.wait()).unwrap();
    followed.unwrap();
    let calls = json_lines(&deployment.read("followed"));
    assert!(calls.iter().all(|call| call["code"].is_null()) && calls[3]["sql"] == "SELECT 4", "{calls:?}");
}

#[test]
fn a_busy_week_raises_only_the_alerts_that_it_deserves() {
    let summary = summary(&week().deploy(), &[]);
    let alerts = summary["alerts"].as_array().unwrap();
    let found: Vec<_> = alerts.iter().map(|alert| json!([alert["kind"], alert["subject"], alert["calls"]])).collect();
    let expected = json!([
        ["bulk_paging", "users", 30],
        ["probing", null, 24],
        ["denied_object", "users.password_hash", 8],
        ["denied_object", "api_keys", 8],
        ["first_use", "users", 1],
    ]);
    assert_eq!(json!(found), expected);
    assert!(alerts[0]["evidence"][1]["sql"].as_str().unwrap().ends_with("OFFSET 200"));
    assert!(summary["slowest"][0]["sql"].as_str().unwrap().starts_with("SELECT p.category"));
    assert!(summary["commonest"][0]["sql"].as_str().unwrap().starts_with("SELECT name, email FROM users WHERE"));
}

#[test]
fn outages_slow_mistakes_lookups_and_repeats_raise_no_alert() {
    let mut history = History::starting("2026-03-01T00:00:00Z");
    for number in 0..30 {
        history.refuse("ann", "SELECT 1", "unavailable", None);
        history.read("ann", &format!("SELECT id FROM users WHERE id = {number}"), &["users.id"], 1);
        history.read("ann", "SELECT id FROM orders", &["orders.id"], 200);
        history.refuse("bob", "SELEC", "syntax", None).wait("2m");
    }
    assert_eq!(alerts(&history, &[]), json!([]));
}

#[test]
fn a_first_use_is_judged_against_history_outside_the_period() {
    let mut history = History::starting("2026-03-01T00:00:00Z");
    history.read("ann", "a", &["users.id"], 1).wait("240h");
    history.read("ann", "b", &["users.id", "orders.id"], 1).read("newcomer", "c", &["orders.id"], 1);
    assert_eq!(alerts(&history, &["--since", "2026-03-10"]), json!(["ann read orders for the first time"]));
}
