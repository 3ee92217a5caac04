//! Every tool through stdio, HTTP and the command line, on small and large inputs. Arguments pick engines and numbers
//! of tables: `cargo bench --bench interfaces -- sqlite 10`.

mod support;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use support::{
    Caller, Deployment, Dialect, Output, Picks, Reply, Service, Times, microseconds, principal, schema, store, timed,
    tool_call,
};

const SIZES: [usize; 2] = [10, 10_000];
/// The interfaces take turns, until each has had its time for a case.
const TURN: Duration = Duration::from_millis(20);
const TIME_PER_CASE: Duration = Duration::from_millis(80);
const SETTINGS: &str = "[roles.tester.limits]\nmax_bytes = 1000000\ntimeout = '60s'\n\
    [queries.sale]\ndatabase = 'shop'\nroles = ['tester']\ndescription = 'One sale'\n\
    sql = 'SELECT id, channel, amount FROM sales WHERE id = :id'\nparameters = { id = 'integer' }";

struct Case {
    name: &'static str,
    method: &'static str,
    parameters: Value,
    /// The subcommand and its SQL, where the command line can do the same.
    command: Option<(&'static str, &'static str)>,
}

/// The first is the baseline.
fn cases(size: usize) -> Vec<Case> {
    let call = |name, tool, arguments| Case {
        name,
        method: "tools/call",
        parameters: tool_call(tool, arguments),
        command: None,
    };
    let query = |name, sql| Case { command: Some(("query", sql)), ..call(name, "run_query", json!({"sql": sql})) };
    let explain =
        |name, sql| Case { command: Some(("check", sql)), ..call(name, "explain_query", json!({"sql": sql})) };
    vec![
        query("run_query, key lookup", store::LOOKUP),
        query("run_query, small join", store::JOIN),
        query("run_query, long report", store::REPORT),
        query("run_query, 200 narrow rows", "SELECT id, channel, amount FROM sales WHERE id < 200 ORDER BY id"),
        query("run_query, 200 wide rows", "SELECT * FROM documents ORDER BY id"),
        call("saved query", "sale", json!({"id": 7})),
        explain("explain_query, key lookup", store::LOOKUP),
        explain("explain_query, long report", store::REPORT),
        call("list_tables", "list_tables", json!({})),
        call("list_tables, search", "list_tables", json!({"search": "cust invoices due"})),
        call("describe_table, narrow", "describe_table", json!({"table_name": "sales"})),
        call("describe_table, wide", "describe_table", json!({"table_name": "documents"})),
        call("find_joins", "find_joins", json!({"tables": schema::distant_tables(size)})),
        call("profile_table, narrow", "profile_table", json!({"table_name": "sales"})),
        call("profile_table, wide", "profile_table", json!({"table_name": "documents"})),
        Case { name: "tools/list", method: "tools/list", parameters: json!({}), command: None },
    ]
}

enum Interface<'a> {
    Mcp(Caller),
    CommandLine(&'a Deployment),
}

fn main() {
    let picks = Picks::of_engines_and_sizes();
    println!("Median µs a call, and the ratio to the engine's first row in the same column.\n");
    println!("| engine | tables | policy | call | pipes | sockets | HTTP | command line |");
    println!("|---|--:|---|---|--:|--:|--:|--:|");
    for &dialect in &picks.engines {
        let mut baseline = None;
        for &size in picks.sizes_or(&SIZES) {
            measure(dialect, size, &mut baseline);
        }
    }
}

type Medians = [Option<Duration>; 4];

fn measure(dialect: Dialect, size: usize, baseline: &mut Option<Medians>) {
    let (url, _) = schema::filled(dialect, size);
    for (policy, rules) in store::POLICIES {
        let deployment = Deployment::at(&url, &format!("{rules}\n{SETTINGS}{}", principal("web", "tester", 1)));
        let service = Service::start(&deployment, &[]);
        let mut interfaces = [
            Some(Interface::Mcp(Caller::over_pipes(&deployment))),
            cfg_select! { unix => Some(Interface::Mcp(Caller::over_sockets(&deployment))), _ => None },
            Some(Interface::Mcp(Caller::over_http(&service.url(), Some("token-of-web")))),
            Some(Interface::CommandLine(&deployment)),
        ];
        for case in cases(size) {
            let medians = time_in_turns(&case, &mut interfaces);
            let cells = medians.into_iter().zip(*baseline.get_or_insert(medians)).map(cell).collect::<Vec<_>>();
            println!("| {dialect} | {size} | {policy} | {} | {} |", case.name, cells.join(" | "));
        }
    }
}

fn cell((time, baseline): (Option<Duration>, Option<Duration>)) -> String {
    let Some((time, baseline)) = time.zip(baseline) else { return String::new() };
    format!("{:.0} ({:.1}x)", microseconds(time), time.div_duration_f64(baseline))
}

fn time_in_turns(case: &Case, interfaces: &mut [Option<Interface>; 4]) -> Medians {
    // A server's first call may load the catalog. The command line does that every time.
    let servers = interfaces.iter_mut().flatten().filter(|interface| matches!(interface, Interface::Mcp(_)));
    let (_, expected) = servers.filter_map(|server| server.call(case)).reduce(|first, _| first).unwrap();
    assert_ne!(expected, json!([]), "{} gave no rows", case.name);

    let mut tallies: [(Times, Duration); 4] = Default::default();
    for _ in 0..TIME_PER_CASE.as_millis() / TURN.as_millis() {
        for (interface, (times, spent)) in interfaces.iter_mut().zip(&mut tallies) {
            let started = Instant::now();
            while *spent < TIME_PER_CASE
                && started.elapsed() < TURN
                && let Some((time, rows)) = interface.as_mut().and_then(|interface| interface.call(case))
            {
                assert_eq!(rows, expected, "{}", case.name);
                times.push(time);
            }
            *spent += started.elapsed();
        }
    }
    tallies.map(|(times, _)| (times.count() > 0).then(|| times.median()))
}

impl Interface<'_> {
    /// The time, and the reply's rows if it has any. Fails on a refusal.
    fn call(&mut self, case: &Case) -> Option<(Duration, Value)> {
        let (time, mut reply) = match self {
            Self::Mcp(caller) => {
                let (time, response) = caller.request(case.method, case.parameters.clone());
                (time, if case.method == "tools/call" { Reply::of(&response).body } else { response })
            }
            Self::CommandLine(deployment) => {
                let (subcommand, sql) = case.command?;
                let mut command = deployment.command(&[subcommand, "--format", "json", sql]);
                let (time, output) = timed(|| command.output().unwrap());
                (time, Output::of(output).expect_status(0).json())
            }
        };
        Some((time, reply["rows"].take()))
    }
}
