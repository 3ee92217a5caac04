//! The HTTP server under 200 clients, while PostgreSQL is restarted and the policy reloaded. Run it with
//! `scripts/load`. It fails on a wrong answer, a call that is missing from the audit log, or memory that grows.

mod support;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use support::{Database, Deployment, Dialect, Service, Times, principal, query_message};

const CLIENTS: u32 = 200;
const TENANTS: u32 = 20;
const ROWS: u32 = 100_000;
/// Each client's pause between calls. It bounds the audit log at about 4 MB a second.
const PAUSE: Duration = Duration::from_millis(50);
const MOST_MEMORY_MIB: f64 = 100.0;
/// From the second quarter of the run to the last.
const MOST_GROWTH_MIB: f64 = 10.0;

#[derive(Default)]
struct Tally {
    durations: Times,
    refusals: BTreeMap<String, u64>,
    wrong: Vec<String>,
}

fn main() {
    let Some(seconds) = std::env::var("SQLWARD_LOAD_SECONDS").ok().and_then(|seconds| seconds.parse().ok()) else {
        return println!("load: run scripts/load, which starts a database that may be restarted");
    };
    let length = Duration::from_secs(seconds);
    let database = Database::with(
        Dialect::Postgres,
        &format!(
            "CREATE TABLE orders (id integer PRIMARY KEY, tenant_id integer, label text);
             INSERT INTO orders SELECT n, n % {TENANTS}, 'order ' || n FROM generate_series(0, {ROWS}) n; ANALYZE"
        ),
    );
    let principals: String =
        (0..CLIENTS).map(|client| principal(&format!("c{client}"), "tester", client % TENANTS)).collect();
    let rules = format!("allow = ['orders']\nfilter = {{ orders = 'tenant_id = :tenant' }}\n{principals}");
    let deployment = Deployment::on(&database, &rules);
    let service = &Service::start(&deployment, &[]);

    let started = Instant::now();
    let (tallies, memory) = thread::scope(|scope| {
        let clients: Vec<_> =
            (0..CLIENTS).map(|client| scope.spawn(move || call(service, client, started + length))).collect();
        scope.spawn(|| disturb(&deployment, started, length));
        let memory = watch_memory(service, started + length);
        (clients.into_iter().map(|client| client.join().unwrap()).collect(), memory)
    });
    let calls = report(tallies, length);
    assert!(!service.query("token-of-c0", "SELECT 1").is_error, "the server did not recover");
    let reloads = service.metric("token-of-c0", "sqlward_policy_reloads_total{result=\"ok\"}");
    println!("policy reloads: {reloads}");
    assert!(reloads > 0.0);
    check_audit(&deployment, calls + 1);
    check_memory(service, &memory);
}

/// Half of the clients open a new connection for each call.
fn call(service: &Service, client: u32, until: Instant) -> Tally {
    let (token, tenant) = (format!("token-of-c{client}"), client % TENANTS);
    let (mut tally, mut random) = (Tally::default(), fastrand::Rng::with_seed(client.into()));
    let mut connection = service.connect();
    while Instant::now() < until {
        let first = random.u32(..ROWS - 100);
        let sql = format!("SELECT * FROM orders WHERE id BETWEEN {first} AND {} ORDER BY id", first + 99);
        let own = (first..first + 100).filter(|id| id % TENANTS == tenant);
        let expected: Value = own.map(|id| json!([id, tenant, format!("order {id}")])).collect();
        let sent = Instant::now();
        if client % 2 == 1 {
            connection = service.connect();
        }
        connection.send_message(&token, &[], &query_message(&sql));
        let reply = connection.receive().unwrap().reply();
        tally.durations.push(sent.elapsed());
        match reply.code() {
            Some(code @ ("unavailable" | "timeout")) => *tally.refusals.entry(code.to_owned()).or_default() += 1,
            None if reply.body["rows"] == expected => {}
            _ => tally.wrong.push(format!("tenant {tenant}, {sql}: {}", reply.text)),
        }
        thread::sleep(PAUSE);
    }
    tally
}

/// Restarts the database twice, and changes the policy seven times.
fn disturb(deployment: &Deployment, started: Instant, length: Duration) {
    let policy = deployment.read("sqlward.toml");
    for tenth in 1..10 {
        thread::sleep((started + length * tenth / 10).saturating_duration_since(Instant::now()));
        if tenth % 4 == 0 {
            let servers = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/servers");
            assert!(Command::new(servers).arg("restart-postgres").status().unwrap().success());
        } else {
            // A change of its settings replaces the database's pool too.
            let connections = format!("[databases.shop]\nmax_connections = {}", 8 + tenth / 3);
            deployment
                .write("sqlward.toml", format!("# {tenth}\n{}", policy.replacen("[databases.shop]", &connections, 1)));
        }
    }
}

fn watch_memory(service: &Service, until: Instant) -> Vec<f64> {
    let mut samples = Vec::new();
    while Instant::now() < until {
        samples.push(memory_mib(service, "VmRSS:"));
        thread::sleep(Duration::from_millis(250));
    }
    samples
}

fn memory_mib(service: &Service, field: &str) -> f64 {
    support::memory_mib(&service.server.lock().process, field)
}

/// The number of calls.
fn report(tallies: Vec<Tally>, length: Duration) -> usize {
    let mut all = Tally::default();
    for tally in tallies {
        all.durations.append(&tally.durations);
        all.wrong.extend(tally.wrong);
        tally.refusals.into_iter().for_each(|(code, count)| *all.refusals.entry(code).or_default() += count);
    }
    let calls = all.durations.count();
    let [median, slow] = [50, 99].map(|percent| all.durations.percentile(percent));
    let rate = calls as f64 / length.as_secs_f64();
    println!("calls: {calls} in {length:?}, {rate:.0} a second, median {median:.1?}, 99th percentile {slow:.1?}");
    println!("refused: {:?}\nwrong answers: {}", all.refusals, all.wrong.len());
    assert!(all.wrong.is_empty(), "the first: {}", all.wrong[0]);
    assert!(all.refusals.values().sum::<u64>() < calls as u64 / 2, "most calls were refused");
    calls
}

fn check_audit(deployment: &Deployment, calls: usize) {
    let files = deployment.audit_files().into_iter();
    let mut events = BTreeMap::<String, usize>::new();
    for line in files.flat_map(|file| BufReader::new(fs::File::open(file).unwrap()).lines()) {
        let record: Value = serde_json::from_str(&line.unwrap()).unwrap();
        *events.entry(record["event"].as_str().unwrap().to_owned()).or_default() += 1;
    }
    println!("audit records: {events:?}");
    assert_eq!([events["request"], events["outcome"]], [calls; 2]);
    deployment.run(&["audit", "verify"]).expect_status(0);
}

fn check_memory(service: &Service, samples: &[f64]) {
    let quarters = samples.chunks(samples.len().div_ceil(4));
    let means: Vec<_> = quarters.map(|quarter| quarter.iter().sum::<f64>() / quarter.len() as f64).collect();
    let peak = memory_mib(service, "VmHWM:");
    println!("memory: {means:.1?} MiB in the four quarters, {peak:.1} MiB at most");
    assert!(peak < MOST_MEMORY_MIB && means[means.len() - 1] - means[1] < MOST_GROWTH_MIB);
}
