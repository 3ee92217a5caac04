//! What a call pays for its records and budgets, and how fast a long log is reviewed beside `jq`.
//!
//! `cargo bench --bench audit [-- CALLS]`. It needs `jq`, Linux, and about 1 GB of temporary
//! space for the default million calls. It compares processor time, which other work on the machine disturbs least.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sqlward::audit::{Log, Outcome, Request, Settings};
use sqlward::catalog::Catalog;
use sqlward::engine::{self, Call};
use sqlward::grant::Grant;
use sqlward::guard::{self, Page, Values};
use sqlward::limits::{Limiter, Limits};
use sqlward::policy::Policy;
use tokio_util::sync::CancellationToken;

const SHOP: &str = include_str!("../tests/suite/support/shop.sql");
const POLICY: &str =
    "[databases.shop]\nurl = 'shop.db'\n[roles.analyst.databases.shop]\nallow = ['*']\ndeny = ['api_keys']";
/// Each with how many calls in a hundred it makes up.
const QUERIES: [(&str, usize); 5] = [
    ("SELECT id, amount FROM orders WHERE user_id = ", 50),
    ("SELECT name, price FROM products WHERE id = ", 28),
    ("SELECT u.name, sum(o.amount) FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.name LIMIT ", 20),
    ("SELECT name, email FROM users WHERE id = ", 1),
    ("SELECT token FROM api_keys WHERE id = ", 1),
];
/// Less work than `audit log` does, since it leaves each outcome apart from its request.
const JQ_FILTER: &str = r#"select(.columns // [] | index("users.email"))"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let calls = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(1_000_000);
    let folder = tempfile::tempdir()?;
    let (policy, grant) = shop(folder.path()).await?;
    println!("Budgets: {:.1} µs a call", time_budgets(folder.path()).await?.as_secs_f64() * 1e6);
    for calls in [calls / 10, calls] {
        let log = folder.path().join(calls.to_string());
        let each = write_log(&log, calls, &policy, &grant).await?.as_secs_f64() * 1e6;
        println!(
            "\n{calls} calls, {} MB. Both records: {each:.1} µs a call",
            sqlward::audit::size_of(&log)? / 1_000_000
        );
        review(&log, &folder.path().join("output"))?;
    }
    Ok(())
}

async fn shop(folder: &Path) -> Result<(Policy, Grant)> {
    rusqlite::Connection::open(folder.join("shop.db"))?.execute_batch(SHOP)?;
    let policy = Policy::parse(POLICY, &folder.join("sqlward.toml"))?;
    let call = Call::new(Duration::from_secs(10), CancellationToken::new());
    let catalog = Arc::new(Catalog::new(engine::open(policy.schema_settings("shop")?).schema(&call).await?));
    let grant = policy.role(None)?.access(None)?.resolve(&catalog, &Values::new())?.grant;
    Ok((policy, grant))
}

async fn time_budgets(folder: &Path) -> Result<Duration> {
    const CALLS: u32 = 100_000;
    let limits = Limits { requests_per_minute: u32::MAX, rows_per_hour: u32::MAX, ..Limits::default() };
    let (limiter, started) = (Limiter::in_folder(folder), own_time()?);
    for _ in 0..CALLS {
        limiter.count("ann", &limits, 200).await?.permit(200, Instant::now() + limits.timeout).await?.spend(1);
    }
    Ok((own_time()? - started) / CALLS)
}

/// Returns the time that one call took.
async fn write_log(folder: &Path, calls: u32, policy: &Policy, grant: &Grant) -> Result<Duration> {
    let mut mix = Vec::new();
    for (start, share) in QUERIES {
        let verdict = guard::approve(&format!("{start}1"), grant, Page { offset: 0, rows: 200 });
        mix.extend(std::iter::repeat_n((start, verdict.map(Arc::new)), share));
    }
    let principals: Vec<_> = (0..20).map(|number| format!("agent-{number}")).collect();
    let (log, mut random, started) = (Log::open(&Settings::new(folder))?, fastrand::Rng::with_seed(1), own_time()?);
    for number in 0..calls {
        let (start, verdict) = &mix[random.usize(..mix.len())];
        let request = Request {
            principal: &principals[random.usize(..principals.len())],
            role: "analyst",
            client: Some("benchmark"),
            database: Some("shop"),
            tool: "run_query",
            sql: Some(&format!("{start}{number}")),
            policy: policy.hash(),
            ..Request::default()
        };
        let pending = log.request(&request).await?;
        let mut outcome = Outcome::default();
        outcome.rows = random.u64(..20);
        match verdict {
            Ok(query) => outcome.sends(query, grant),
            Err(refusal) => outcome.refused(refusal),
        }
        log.outcome(pending, &outcome).await?;
    }
    Ok((own_time()? - started) / calls)
}

fn review(log: &Path, output: &Path) -> Result<()> {
    let files = fs::read_dir(log)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let jq = measure("jq", Command::new("jq").args(["-c", JQ_FILTER]).args(files), output, None)?;
    let found_by_jq = fs::read_to_string(output)?.lines().count();
    let page = output.with_extension("html");
    for arguments in [
        &["verify"][..],
        &["summary"],
        &["report", "--out", page.to_str().context("a path that is not UTF-8")?],
        &["log", "--column", "users.email", "--format", "json"],
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sqlward"));
        measure(arguments[0], command.arg("audit").args(arguments).arg(log), output, Some(jq))?;
    }
    ensure!(fs::read_to_string(output)?.lines().count() == found_by_jq, "jq and audit log found different calls");
    println!("The report has {} kB.", fs::metadata(page)?.len() / 1000);
    Ok(())
}

fn measure(name: &str, command: &mut Command, output: &Path, jq: Option<Duration>) -> Result<Duration> {
    let started = Instant::now();
    let mut child = command.stdout(File::create(output)?).spawn().with_context(|| format!("cannot run {name}"))?;
    let (mut peak, mut time) = (0, Duration::ZERO);
    while child.try_wait()?.is_none() {
        std::thread::sleep(Duration::from_millis(5));
        peak = peak.max(peak_kib(child.id()).unwrap_or_default());
        time = time.max(processor_time(child.id()).unwrap_or_default());
    }
    let wall = started.elapsed().as_secs_f64();
    ensure!(child.wait()?.success(), "{name} failed");
    let speed = jq.unwrap_or(time).div_duration_f64(time);
    println!("{name:<8} {:>6.2} s {speed:>5.1}x {:>4} MiB ({wall:.2} s by the clock)", time.as_secs_f64(), peak / 1024);
    Ok(time)
}

fn own_time() -> Result<Duration> {
    processor_time(std::process::id()).context("this system does not report processor time")
}

/// Of the main thread, in the kernel too.
fn processor_time(process: u32) -> Option<Duration> {
    let figures = fs::read_to_string(format!("/proc/{process}/schedstat")).ok()?;
    figures.split_whitespace().next()?.parse().ok().map(Duration::from_nanos)
}

fn peak_kib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()
}
