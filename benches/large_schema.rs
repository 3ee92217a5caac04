//! The real binary over stdio, on schemas of 10, 1,000 and 10,000 tables. Arguments pick engines and sizes:
//! `cargo bench --bench large_schema -- postgres 10000`.
//!
//! It needs the throwaway servers of `scripts/servers`. Filling them is slow, so the databases stay for the next run.

#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::{Client, Connection, Deployment, Dialect, Reply, server_url};

const SIZES: [usize; 3] = [10, 1_000, 10_000];
const AREAS: [&str; 10] = ["sales", "stock", "hr", "crm", "ledger", "web", "fleet", "plant", "audit", "legal"];
const THINGS: [&str; 7] = ["orders", "invoices", "customers", "events", "shipments", "payments", "contracts"];
const LOOKUP: &str = "SELECT id, name FROM sales_orders_0 WHERE id = 1";
/// Longer than a catalog may be kept.
const PAUSE: Duration = Duration::from_secs(31);

fn main() {
    let picks: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let (sizes, engines): (Vec<_>, Vec<_>) = picks.iter().partition(|pick| pick.parse::<usize>().is_ok());
    let is_picked = |picks: &[&String], name: String| picks.is_empty() || picks.contains(&&name.to_lowercase());
    println!(
        "| engine | tables | first answer | search | describe | find_joins | lookup | in a reload | slowest | after a pause | memory |"
    );
    for dialect in Dialect::ALL.into_iter().filter(|dialect| is_picked(&engines, format!("{dialect:?}"))) {
        let sizes = SIZES.into_iter().filter(|size| is_picked(&sizes, size.to_string()));
        let runs: Vec<_> = sizes.map(|size| Run::measure(dialect, size)).collect();
        std::thread::sleep(PAUSE);
        runs.into_iter().for_each(Run::finish);
    }
}

struct Run {
    row: String,
    client: Client,
    _deployment: Deployment,
}

impl Run {
    fn measure(dialect: Dialect, size: usize) -> Self {
        let (url, mut database) = filled(dialect, size);
        let deployment = Deployment::new(&format!(
            "[audit]\npath = 'audit'\n[limits]\nrequests_per_minute = 10000000\nrows_per_hour = 1000000000\n\
             timeout = '60s'\n[databases.large]\nurl = '{url}'\n[roles.reader.databases.large]\nallow = ['*']"
        ));
        let started = Instant::now();
        let mut client = deployment.serve(&[]);
        look_up(&mut client);
        let first = started.elapsed();
        let mut median_of = |runs, tool, arguments: Value| {
            median((0..runs).map(|_| timed(&mut client, tool, arguments.clone()).0).collect())
        };
        let search = median_of(21, "list_tables", json!({"search": "cust invoices due"}));
        let describe = median_of(21, "describe_table", json!({"table_name": table(1)}));
        let joins = median_of(21, "find_joins", json!({"tables": [table(size - 1), table(size / 2 + 1)]}));
        let lookup = median_of(2_001, "run_query", json!({"sql": LOOKUP}));
        let in_reload: Vec<_> = (0..3).flat_map(|_| lookups_in_a_reload(&mut client, &mut database)).collect();
        let (slowest, in_reload) = (in_reload.iter().copied().max().unwrap(), median(in_reload));
        let times = [first, search, describe, joins, lookup, in_reload, slowest].map(milliseconds).join(" | ");
        Self { row: format!("| {dialect} | {size} | {times}"), client, _deployment: deployment }
    }

    fn finish(mut self) {
        let after_pause = milliseconds(look_up(&mut self.client));
        println!("{} | {after_pause} | {:.0} MiB |", self.row, support::memory_mib(&self.client.process, "VmHWM:"));
    }
}

/// While as many calls as may run at once wait for a table that the server does not know yet.
fn lookups_in_a_reload(client: &mut Client, database: &mut Connection) -> Vec<Duration> {
    let newcomer = format!("newcomer_{}", fastrand::u32(..));
    database.execute(&format!("CREATE TABLE {newcomer} (id integer)")).unwrap();
    let call = json!({"name": "run_query", "arguments": {"sql": format!("SELECT * FROM {newcomer}")}});
    let waiting: Vec<_> = (0..4).map(|_| client.send("tools/call", call.clone())).collect();
    let mut times = vec![look_up(client)];
    while !waiting.iter().all(|&id| client.has_answered(id)) {
        times.push(look_up(client));
    }
    for id in waiting {
        let reply = Reply::of(&client.receive(id));
        assert!(!reply.is_error, "{}", reply.text);
    }
    database.execute(&format!("DROP TABLE {newcomer}")).unwrap();
    times
}

fn look_up(client: &mut Client) -> Duration {
    let (time, reply) = timed(client, "run_query", json!({"sql": LOOKUP}));
    assert_eq!(*reply.rows(), json!([[1, "first"]]));
    time
}

fn timed(client: &mut Client, tool: &str, arguments: Value) -> (Duration, Reply) {
    let started = Instant::now();
    let reply = client.call(tool, arguments);
    assert!(!reply.is_error, "{}", reply.text);
    (started.elapsed(), reply)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

fn milliseconds(time: Duration) -> String {
    let value = time.as_secs_f64() * 1e3;
    format!("{value:.*}", if value < 10.0 { 2 } else { 0 })
}

/// The URL of a database with this many tables, and a connection to it.
fn filled(dialect: Dialect, size: usize) -> (String, Connection) {
    let name = format!("large_schema_{size}");
    let url = if dialect == Dialect::Sqlite {
        format!("{}/{name}.db", env!("CARGO_TARGET_TMPDIR"))
    } else {
        let made = Connection::open(dialect, &server_url(dialect)).execute(&format!("CREATE DATABASE {name}"));
        assert!(made.as_ref().err().is_none_or(|error| error.contains("exists")), "{made:?}");
        format!("{}/{name}", server_url(dialect))
    };
    let mut database = Connection::open(dialect, &url);
    if database.answer(LOOKUP).is_ok_and(|answer| !answer.rows.is_empty()) {
        return (url, database);
    }
    for first in (0..size).step_by(100) {
        database.execute(&(first..size.min(first + 100)).map(definition).collect::<String>()).unwrap();
    }
    database.execute("INSERT INTO sales_orders_0 (id, name) VALUES (1, 'first')").unwrap();
    (url, database)
}

/// Twelve columns, two of them with names of their own, and a foreign key, by which all tables form one tree.
fn definition(number: usize) -> String {
    format!(
        "CREATE TABLE IF NOT EXISTS {} (id integer PRIMARY KEY, parent_id integer, name varchar(80),
           status varchar(20), amount numeric(12, 2), quantity integer, due_date date, created_on date,
           created_by varchar(40), remarks text, code_{number} integer, extra_{number}_label varchar(40),
           FOREIGN KEY (parent_id) REFERENCES {} (id));",
        table(number),
        table(number / 4)
    )
}

fn table(number: usize) -> String {
    format!("{}_{}_{number}", AREAS[number % AREAS.len()], THINGS[number % THINGS.len()])
}
