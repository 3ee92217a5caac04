//! Rewrites `packaging/used-functions.txt`, from which `build.rs` lays out the code. It needs Valgrind,
//! all three engines, and the binary's symbols: see docs/performance.md.

mod support;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use regex::Regex;
use serde_json::json;
use support::{Caller, Database, Deployment, Dialect, store, tool_call};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/used-functions.txt");
const ENGINES: [Dialect; 3] = [Dialect::Sqlite, Dialect::Postgres, Dialect::MySql];
const REPEATS: u64 = 50;
const PROFILE: &str = "callgrind.out";

/// How a function was used. The list is in this order, so that a process touches few stretches of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    EachCall,
    Start,
    Seldom,
}

fn main() {
    let mut functions: BTreeMap<String, (Use, BTreeSet<usize>)> = BTreeMap::new();
    for (engine, dialect) in ENGINES.into_iter().enumerate() {
        let database = Database::with(dialect, &store::script());
        let common = profile(&Deployment::on(&database, store::OPEN), common_calls);
        let common =
            common.into_iter().map(|(name, calls)| (name, if calls < REPEATS { Use::Start } else { Use::EachCall }));
        let other = profile(&Deployment::on(&database, store::GOVERNED), other_calls);
        for (name, used) in common.chain(other.into_keys().map(|name| (name, Use::Seldom))) {
            let (most, engines) = functions.entry(name).or_insert((used, BTreeSet::new()));
            *most = used.min(*most);
            engines.insert(engine);
        }
    }
    let mut order: Vec<_> = functions.iter().collect();
    order.sort_by_key(|(_, (used, engines))| (*used == Use::Seldom, Reverse(engines.len()), engines, used));
    fs::write(LIST, order.iter().map(|(name, _)| format!("{name}\n")).collect::<String>()).unwrap();
    println!("{} functions are in {LIST}", order.len());
}

fn common_calls(caller: &mut Caller) {
    caller.request("tools/list", json!({}));
    let page =
        "WITH few AS (SELECT * FROM sales WHERE id BETWEEN 1 AND 1 + 9) SELECT channel, count(*) FROM few GROUP BY 1";
    for _ in 0..REPEATS {
        for sql in [store::LOOKUP, store::JOIN, page, "SELECT * FROM products"] {
            caller.query(sql);
        }
    }
}

fn other_calls(caller: &mut Caller) {
    for (tool, arguments) in [
        ("run_query", json!({"sql": store::JOIN})),
        ("run_query", json!({"sql": store::REPORT})),
        ("run_query", json!({"sql": "SELECT * FROM sales"})),
        ("explain_query", json!({"sql": "SELECT * FROM products WHERE name LIKE 'p%'"})),
        ("list_tables", json!({})),
        ("list_tables", json!({"search": "sale"})),
        ("describe_table", json!({"table_name": "sales"})),
        ("find_joins", json!({"tables": ["customers", "products"]})),
    ] {
        caller.request("tools/call", tool_call(tool, arguments));
    }
}

/// The binary's functions that ran, as patterns that outlast a change of hashes, and how often each was called.
fn profile(deployment: &Deployment, calls: fn(&mut Caller)) -> BTreeMap<String, u64> {
    let mut command = Command::new("valgrind");
    command.args(["--tool=callgrind", "--demangle=no", "--compress-strings=no", "--separate-recs=1"]);
    command.arg(format!("--callgrind-out-file={PROFILE}")).arg(env!("CARGO_BIN_EXE_sqlward"));
    command.args(["serve", "--policy", "sqlward.toml"]).current_dir(deployment.folder());
    let mut caller = Caller::of_command(deployment, command);
    calls(&mut caller);
    caller.leave();

    // `B…_` points back into the name, by an offset that depends on the length of the crates' hashes.
    let hashes = Regex::new(r"(Cs)[0-9A-Za-z]{8,11}_|(B)[0-9A-Za-z]{1,2}_|\.(llvm\.)?[0-9]+$").unwrap();
    let text = deployment.read(PROFILE);
    let (mut own, mut counts) = (BTreeSet::new(), BTreeMap::<_, u64>::new());
    let (mut object, mut callee) = ("", "");
    for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
        match key {
            "ob" => object = value,
            "fn" if object.ends_with("/sqlward") && !value.starts_with(['(', '0']) => drop(own.insert(value)),
            "cfn" => callee = value,
            "calls" => *counts.entry(callee).or_default() += value.split(' ').next().unwrap().parse::<u64>().unwrap(),
            _ => {}
        }
    }
    assert!(own.len() > 500, "the binary must have its symbols, and be built with {LIST} empty");
    let mut functions = BTreeMap::new();
    for name in own {
        *functions.entry(hashes.replace_all(name, "$1$2*").into_owned()).or_default() += counts.get(name).unwrap_or(&0);
    }
    functions
}
