//! The server as MCP clients meet it.

mod databases;
mod http;
mod protocol;
mod queries;

use serde_json::Value;

use crate::support::Deployment;

const EVERYTHING: &str = "allow = ['*']";

/// Runs on every engine until it is stopped, over the shop's five users.
const ENDLESS: &str = "SELECT sum(a.id * b.id % (c.id + d.id + e.id + f.id + g.id + h.id + i.id + j.id + k.id + l.id \
    + m.id + n.id + o.id + p.id)) FROM users a, users b, users c, users d, users e, users f, users g, users h, users i, \
    users j, users k, users l, users m, users n, users o, users p";

/// The audit records of one kind, oldest first.
fn records(deployment: &Deployment, event: &str) -> Vec<Value> {
    let text: String = deployment.audit_files().iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    text.lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .filter(|record: &Value| record["event"] == event)
        .collect()
}

fn wait_for_requests(deployment: &Deployment, count: usize) {
    crate::support::eventually("the calls have begun", || {
        (records(deployment, "request").len() >= count).then_some(())
    });
}
