//! The audit log and its review, and the budgets that are kept beside it.

mod budgets;
mod history;
mod replay;
mod report;
mod review;
mod verify;
mod views;
mod writing;

use std::fs;

use serde_json::Value;
use sqlward::audit::{Log, Outcome, Request, Settings};
use sqlward::refusal::Refusal;

use crate::support::{Deployment, Output};

/// The defaults, in the deployment's folder `audit`.
fn settings(deployment: &Deployment) -> Settings {
    Settings::new(deployment.path("audit"))
}

/// Both records of an answered call.
async fn write(log: &Log, request: &Request<'_>) -> Result<(), Refusal> {
    log.outcome(log.request(request).await?, &Outcome::default()).await
}

fn at_once<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}

fn record(log: &Log, sql: &str) -> Result<(), Refusal> {
    let request = Request { principal: "ann", role: "tester", tool: "run_query", sql: Some(sql), ..Request::default() };
    at_once(write(log, &request))
}

fn record_many(settings: &Settings, calls: usize) {
    let log = Log::open(settings).unwrap();
    (0..calls).for_each(|number| record(&log, &format!("SELECT {number}")).unwrap());
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn records(deployment: &Deployment) -> Vec<Value> {
    deployment.audit_files().iter().flat_map(|path| json_lines(&fs::read_to_string(path).unwrap())).collect()
}

/// Runs `sqlward audit COMMAND audit FLAGS`, on the folder `audit`.
fn audit(deployment: &Deployment, command: &str, flags: &[&str]) -> Output {
    deployment.run(&[&["audit", command, "audit"], flags].concat())
}

/// One field of each call that `audit log` prints.
fn logged(deployment: &Deployment, field: &str, flags: &[&str]) -> Value {
    let output = audit(deployment, "log", &[&["--format", "json"], flags].concat()).expect_status(0);
    json_lines(&output.stdout).iter().map(|call| call[field].clone()).collect()
}
