//! The real binary over stdio, on schemas of 10, 1,000 and 10,000 tables. Arguments pick engines and sizes:
//! `cargo bench --bench large_schema -- postgres 10000`.

mod support;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::schema::{LOOKUP, distant_tables, filled, table};
use support::{Client, Connection, Deployment, Dialect, Picks, Reply, Times};

const SIZES: [usize; 3] = [10, 1_000, 10_000];
/// Longer than a catalog may be kept.
const PAUSE: Duration = Duration::from_secs(31);

fn main() {
    let picks = Picks::of_engines_and_sizes();
    println!(
        "| engine | tables | first answer | search | describe | find_joins | lookup | in a reload | slowest | after a pause | memory |"
    );
    for &dialect in &picks.engines {
        let runs: Vec<_> = picks.sizes_or(&SIZES).iter().map(|&size| Run::measure(dialect, size)).collect();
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
        let deployment = Deployment::at(&url, "allow = ['*']\n[roles.tester.limits]\ntimeout = '60s'");
        let started = Instant::now();
        let mut client = deployment.serve(&[]);
        look_up(&mut client);
        let first = started.elapsed();
        let mut median_of = |runs, tool, arguments: Value| {
            (0..runs).map(|_| timed(&mut client, tool, arguments.clone()).0).collect::<Times>().median()
        };
        let search = median_of(21, "list_tables", json!({"search": "cust invoices due"}));
        let describe = median_of(21, "describe_table", json!({"table_name": table(1)}));
        let joins = median_of(21, "find_joins", json!({"tables": distant_tables(size)}));
        let lookup = median_of(2_001, "run_query", json!({"sql": LOOKUP}));
        let in_reload: Times = (0..3).flat_map(|_| lookups_in_a_reload(&mut client, &mut database)).collect();
        let (slowest, in_reload) = (in_reload.percentile(100), in_reload.median());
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
    // Reloads are throttled, and a round may set off two.
    std::thread::sleep(Duration::from_secs(2));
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
    let (time, reply) = support::timed(|| client.call(tool, arguments));
    assert!(!reply.is_error, "{}", reply.text);
    (time, reply)
}

fn milliseconds(time: Duration) -> String {
    let value = time.as_secs_f64() * 1e3;
    format!("{value:.*}", if value < 10.0 { 2 } else { 0 })
}
