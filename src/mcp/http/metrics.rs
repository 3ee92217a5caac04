//! Counts in Prometheus' text format. Every principal may read them, so no label names a principal or a table.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use parking_lot::Mutex;

use crate::refusal::{Code, Refusal};
use crate::reply::Reply;

/// The upper bounds of the histogram of durations, in seconds.
const BOUNDS: [f64; 10] = [0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, f64::INFINITY];

#[derive(Debug, Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Debug, Clone, Default)]
struct Counts {
    begun: u64,
    calls: BTreeMap<(String, Option<Code>), u64>,
    rows: u64,
    within_bound: [u64; BOUNDS.len()],
    seconds: f64,
    rejections: BTreeMap<&'static str, u64>,
    reloads: u64,
    failed_reloads: u64,
    policy_is_stale: bool,
}

impl Metrics {
    pub fn begin_call(&self) {
        self.0.lock().begun += 1;
    }

    /// `tool` must be a name of ours, never a caller's text.
    pub fn end_call(&self, tool: &str, result: &Result<Reply, Refusal>, duration: Duration) {
        let key = (tool.to_owned(), result.as_ref().err().map(|refusal| refusal.code));
        let mut counts = self.0.lock();
        *counts.calls.entry(key).or_default() += 1;
        counts.rows += result.as_ref().map_or(0, |reply| reply.rows);
        counts.seconds += duration.as_secs_f64();
        for (count, bound) in counts.within_bound.iter_mut().zip(BOUNDS) {
            *count += u64::from(duration.as_secs_f64() <= bound);
        }
    }

    pub(super) fn count_rejection(&self, reason: &'static str) {
        *self.0.lock().rejections.entry(reason).or_default() += 1;
    }

    pub(super) fn count_reload(&self, succeeded: bool) {
        let mut counts = self.0.lock();
        counts.reloads += u64::from(succeeded);
        counts.failed_reloads += u64::from(!succeeded);
        counts.policy_is_stale = !succeeded;
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.0.lock().clone();
        let ended: u64 = counts.calls.values().sum();
        let mut family = |name: &str, kind: &str, help: &str, samples: Vec<String>| {
            writeln!(out, "# HELP sqlward_{name} {help}\n# TYPE sqlward_{name} {kind}")?;
            samples.iter().try_for_each(|sample| writeln!(out, "sqlward_{name}{sample}"))
        };
        let single = |value: u64| vec![format!(" {value}")];

        let calls = counts.calls.iter().map(|((tool, code), count)| {
            let code = code.map_or_else(|| "ok".to_owned(), |code| code.to_string());
            format!("{{tool={tool:?},code=\"{code}\"}} {count}")
        });
        family("calls_total", "counter", "Tool calls, by how they ended.", calls.collect())?;
        family("calls_in_progress", "gauge", "Tool calls that are waiting or running.", single(counts.begun - ended))?;
        family("rows_total", "counter", "Rows returned.", single(counts.rows))?;

        let buckets = BOUNDS
            .iter()
            .zip(counts.within_bound)
            .map(|(bound, count)| format!("_bucket{{le=\"{}\"}} {count}", bound.to_string().replace("inf", "+Inf")));
        let durations = buckets.chain([format!("_sum {}", counts.seconds), format!("_count {ended}")]);
        family("call_duration_seconds", "histogram", "The time that tool calls took.", durations.collect())?;

        let rejections = counts.rejections.iter().map(|(reason, count)| format!("{{reason=\"{reason}\"}} {count}"));
        family(
            "http_rejections_total",
            "counter",
            "Requests turned away, failed logins included.",
            rejections.collect(),
        )?;

        let reloads = [("ok", counts.reloads), ("failed", counts.failed_reloads)];
        let reloads = reloads.map(|(result, count)| format!("{{result=\"{result}\"}} {count}"));
        family("policy_reloads_total", "counter", "Changes of the policy file.", reloads.into())?;
        let stale = single(counts.policy_is_stale.into());
        family("policy_stale", "gauge", "1 while the policy file is broken and an older one is in force.", stale)
    }
}
