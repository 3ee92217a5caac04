//! The real binary over stdio, on schemas of 10, 1,000 and 10,000 tables. Arguments pick engines and sizes:
//! `cargo bench --bench large_schema -- postgres 10000`.

mod support;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::schema::{LOOKUP, distant_tables, filled, table};
use support::{Client, Connection, Deployment, Dialect, Picks, Reply, Times};

const SIZES: [usize; 3] = [10, 1_000, 10_000];
const RELOADS: usize = 3;

fn main() {
    let picks = Picks::of_engines_and_sizes();
    println!(
        "| engine | tables | first answer | first search | search | describe | find_joins | lookup | in a reload | slowest | memory |"
    );
    println!("|---|{}", "--:|".repeat(10));
    for &dialect in &picks.engines {
        picks.sizes_or(&SIZES).iter().for_each(|&size| println!("| {dialect} | {size} | {} |", measure(dialect, size)));
    }
}

fn measure(dialect: Dialect, size: usize) -> String {
    let (url, mut database) = filled(dialect, size);
    let deployment = Deployment::at(&url, "allow = ['*']\n[roles.tester.limits]\ntimeout = '60s'");
    let started = Instant::now();
    let mut client = deployment.serve(&[]);
    look_up(&mut client);
    let first_answer = started.elapsed();
    let words = json!({"search": "cust invoices due"});
    let mut first_searches = Times::from_iter([timed(&mut client, "list_tables", words.clone()).0]);
    let mut median_of = |runs, tool, arguments: Value| {
        (0..runs).map(|_| timed(&mut client, tool, arguments.clone()).0).collect::<Times>().median()
    };
    let search = median_of(21, "list_tables", words.clone());
    let describe = median_of(21, "describe_table", json!({"table_name": table(1)}));
    let joins = median_of(21, "find_joins", json!({"tables": distant_tables(size)}));
    let lookup = median_of(2_001, "run_query", json!({"sql": LOOKUP}));
    let mut in_reload = Times::default();
    for _ in 0..RELOADS {
        in_reload.append(&lookups_in_a_reload(&mut client, &mut database));
        first_searches.push(timed(&mut client, "list_tables", words.clone()).0);
    }
    let (first_search, slowest) = (first_searches.percentile(100), in_reload.percentile(100));
    let times = [first_answer, first_search, search, describe, joins, lookup, in_reload.median(), slowest];
    format!("{} | {:.0} MiB", times.map(milliseconds).join(" | "), support::memory_mib(&client.process, "VmHWM:"))
}

/// While as many calls as may run at once wait for a table that the server does not know yet.
fn lookups_in_a_reload(client: &mut Client, database: &mut Connection) -> Times {
    // Reloads are throttled, and a round may set off two.
    std::thread::sleep(Duration::from_secs(1));
    let newcomer = format!("newcomer_{}", fastrand::u32(..));
    database.execute(&format!("CREATE TABLE {newcomer} (id integer)")).unwrap();
    let call = json!({"name": "run_query", "arguments": {"sql": format!("SELECT * FROM {newcomer}")}});
    let waiting: Vec<_> = (0..4).map(|_| client.send("tools/call", call.clone())).collect();
    let mut times = Times::from_iter([look_up(client)]);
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
