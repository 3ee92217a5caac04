//! Calls a second over HTTP with 64 clients, and the sizes of replies, beside any other MCP servers.
//!
//! `cargo bench --bench http [-- DATABASE_URL [ENDPOINT_URL TOOL ARGUMENT]...]`. All must serve one database, with a
//! table like that of [`NUMBERS`]. Without arguments it is a scratch SQLite file.

mod support;

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use support::{Caller, Database, Deployment, Dialect, Service, Times, principal, tool_call};

const CLIENTS: usize = 64;
/// After one that warms up.
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);
const NUMBERS: &str = "
    CREATE TABLE numbers (id integer PRIMARY KEY, bucket integer, label varchar(40), price numeric(10, 2));
    INSERT INTO numbers SELECT value, value % 100, 'row ' || value, value % 1000 / 4.0 FROM generate_series(0, 99999)";
const USAGE: &str = "expected DATABASE_URL, then ENDPOINT_URL TOOL ARGUMENT for each other server";

struct Endpoint<'a> {
    url: &'a str,
    tool: &'a str,
    argument: &'a str,
    takes_tokens: bool,
}

#[derive(Default)]
struct Tally {
    /// For each round, its length over its number of calls.
    intervals: Times,
    calls: Times,
}

fn main() {
    let arguments = support::arguments();
    let scratch = arguments.is_empty().then(|| Database::with(Dialect::Sqlite, NUMBERS));
    let database = scratch.as_ref().map_or_else(|| arguments[0].clone(), Database::url);
    let (others, []) = arguments.get(1..).unwrap_or_default().as_chunks() else { panic!("{USAGE}") };

    let principals: String = (0..CLIENTS).map(|client| principal(&format!("c{client}"), "tester", 1)).collect();
    let deployment = Deployment::at(&database, &format!("allow = ['numbers']\n{principals}"));
    let service = Service::start(&deployment, &[]);
    let url = service.url();
    let mut endpoints = vec![Endpoint { url: &url, tool: "run_query", argument: "sql", takes_tokens: true }];
    endpoints.extend(others.iter().map(|[url, tool, argument]| Endpoint { url, tool, argument, takes_tokens: false }));
    let (_, last_key) = endpoints[0].connect(0).query("SELECT max(id) FROM numbers");
    let last_key = last_key.rows()[0][0].as_u64().expect("numbers has no rows");

    let mut tallies: Vec<_> = endpoints.iter().map(|_| Tally::default()).collect();
    for round in 0..=ROUNDS {
        for (endpoint, tally) in endpoints.iter().zip(&mut tallies) {
            let (length, calls) = endpoint.round(last_key);
            if round > 0 {
                tally.intervals.push(length.div_f64(calls.count() as f64));
                tally.calls.append(&calls);
            }
        }
    }
    report(&endpoints, &tallies);
}

fn report(endpoints: &[Endpoint], tallies: &[Tally]) {
    println!(
        "| server | calls a second | slowest to fastest round | sqlward's lead | median | 99th percentile | tools | tools/list, bytes | 200 rows, bytes |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (endpoint, tally) in endpoints.iter().zip(tallies) {
        let [rate, least, most] = [50, 100, 0].map(|percent| tally.intervals.percentile(percent).as_secs_f64().recip());
        let lead = tally.intervals.median().div_duration_f64(tallies[0].intervals.median());
        let [median, slow] = [50, 99].map(|percent| tally.calls.percentile(percent));
        let mut caller = endpoint.connect(0);
        let (_, listing) = caller.request("tools/list", json!({}));
        let (tools, list_bytes) =
            (listing["result"]["tools"].as_array().unwrap().len(), listing["result"].to_string().len());
        let (_, page) = endpoint.ask(&mut caller, "SELECT * FROM numbers WHERE id BETWEEN 1000 AND 1199");
        assert!((1000..1200).all(|key| has_row(&page, key)), "{} left out rows: {page:.500}", caller.server_name);
        println!(
            "| {} | {rate:.0} | {least:.0} to {most:.0} | {lead:.1}x | {median:.1?} | {slow:.1?} | {tools} | {list_bytes} | {} |",
            caller.server_name,
            page.len()
        );
    }
}

impl Endpoint<'_> {
    fn connect(&self, client: usize) -> Caller {
        Caller::over_http(self.url, self.takes_tokens.then(|| format!("token-of-c{client}")).as_deref())
    }

    /// Its length, and its calls. Connections are new, since servers close those that idle during the others' turns.
    fn round(&self, last_key: u64) -> (Duration, Times) {
        let callers: Vec<_> = (0..CLIENTS).map(|client| self.connect(client)).collect();
        let start = &Barrier::new(CLIENTS + 1);
        thread::scope(|scope| {
            let spawn = |caller| scope.spawn(move || self.look_up(caller, start, last_key));
            let clients: Vec<_> = callers.into_iter().map(spawn).collect();
            let (mut calls, started) = (Times::default(), Instant::now());
            start.wait();
            clients.into_iter().for_each(|client| calls.append(&client.join().unwrap()));
            (started.elapsed(), calls)
        })
    }

    fn look_up(&self, mut caller: Caller, start: &Barrier, last_key: u64) -> Times {
        start.wait();
        let (mut calls, started) = (Times::default(), Instant::now());
        while started.elapsed() < ROUND {
            let key = fastrand::u64(..=last_key);
            let (time, text) = self.ask(&mut caller, &format!("SELECT * FROM numbers WHERE id = {key}"));
            assert!(has_row(&text, key), "{} answered {key} with {text:.500}", caller.server_name);
            calls.push(time);
        }
        calls
    }

    /// The reply's text blocks together, which is what a model reads.
    fn ask(&self, caller: &mut Caller, sql: &str) -> (Duration, String) {
        let (time, response) = caller.request("tools/call", tool_call(self.tool, json!({self.argument: sql})));
        let blocks = response["result"]["content"].as_array().into_iter().flatten();
        (time, blocks.filter_map(|block| block["text"].as_str()).collect())
    }
}

fn has_row(text: &str, key: u64) -> bool {
    text.contains(&format!("\"row {key}\""))
}
