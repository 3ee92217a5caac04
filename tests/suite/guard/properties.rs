//! Generated queries under random policies, on the real engines. For a long run:
//!
//!     SQLWARD_TEST_ROUNDS=100000 SQLWARD_TEST_SEED=0 scripts/test guard::properties --nocapture

use serde_json::Value;
use sqlward::generate::{Generator, bytes_of};
use sqlward::grant::Grant;
use sqlward::twins::Leak;

use super::world::{Edition, World};
use crate::support::{Client, Database, Deployment, Dialect, Reply, assert_no_faults, difference, on_engines, rounds};

/// Shrinking takes hundreds of queries, and more faults than this are mostly the same ones.
const MOST_FAULTS: usize = 12;
const LIMITS: &str = "[roles.tester.limits]\nmax_rows = 100000\nmax_bytes = 50000000";

enum Verdict {
    Holds,
    /// The query is not valid, so there was nothing to compare.
    Void,
    Broken(String),
}

type Check = Box<dyn FnMut(&str) -> Verdict>;

/// Under a policy that protects nothing, a query gives what the engine gives for the caller's own text.
fn differential(dialect: Dialect) {
    explore(dialect, World::open, |world| vec![world.grant()], like_the_clean_copy);
}

/// Under any policy, a query gives what the engine gives on a copy that holds only what the role may see.
fn clean_copy(dialect: Dialect) {
    explore(dialect, World::governed, |world| vec![world.grant()], like_the_clean_copy);
}

/// Two databases that differ only in protected data give the same replies, errors included. Half of the queries name
/// protected tables and columns freely.
fn twins(dialect: Dialect) {
    let grants = |world: &World| vec![world.grant(), Grant::everything(world.catalog(), &[])];
    explore(dialect, World::governed, grants, |dialect, world| {
        let mut twins = [Edition::Poisoned, Edition::Harmless].map(|edition| Served::new(dialect, world, edition));
        Box::new(move |sql| {
            let leak = Leak::between(sql, twins.each_mut().map(|twin| twin.reply_without_its_name(sql)));
            leak.map_or(Verdict::Holds, |leak| Verdict::Broken(leak.to_string()))
        })
    });
}

on_engines!(differential, clean_copy, twins);

fn like_the_clean_copy(dialect: Dialect, world: &World) -> Check {
    let mut served = Served::new(dialect, world, Edition::Poisoned);
    let clean = Database::with(dialect, &world.script(Edition::Clean));
    Box::new(move |sql| match clean.try_answer(sql) {
        Ok(answer) => difference(dialect, sql, &served.reply(sql), &answer).map_or(Verdict::Holds, Verdict::Broken),
        Err(_) => Verdict::Void,
    })
}

fn explore(
    dialect: Dialect,
    make_world: fn(Dialect, u64) -> World,
    grants: impl Fn(&World) -> Vec<Grant>,
    make_check: impl Fn(Dialect, &World) -> Check,
) {
    let seeds: Vec<u64> = rounds(200).collect();
    let (mut checks, mut tried, mut faults) = (Vec::new(), 0, 0);
    for seeds in seeds.chunk_by(|left, right| world_of(*left) == world_of(*right)) {
        if faults >= MOST_FAULTS {
            break;
        }
        let world = make_world(dialect, world_of(seeds[0]));
        let generators: Vec<_> = grants(&world).iter().map(Generator::new).collect();
        let mut check = make_check(dialect, &world);
        for &seed in seeds {
            let (generator, bytes) = (&generators[seed as usize % generators.len()], bytes_of(seed));
            tried += 1;
            match check(&generator.query(&bytes)) {
                Verdict::Holds => checks.push(None),
                Verdict::Void => {}
                Verdict::Broken(fault) => {
                    let report = shrunk(generator, &bytes, fault, &mut check);
                    checks.push(Some(format!(
                        "seed {seed} on {dialect}: {report}\n    {}",
                        world.rules().replace('\n', "; ")
                    )));
                    faults += 1;
                    if faults >= MOST_FAULTS {
                        break;
                    }
                }
            }
        }
    }
    println!("{dialect}: compared {} of {tried} queries", checks.len());
    let compared = checks.len();
    assert_no_faults(checks);
    assert!(compared * 4 >= tried * 3, "only {compared} of {tried} generated queries were valid");
}

/// A server takes as long to create a world as to answer dozens of queries, so long runs stay longer in each.
fn world_of(seed: u64) -> u64 {
    if seed < 1000 { seed / 50 } else { 20 + seed / 250 }
}

/// The shortest query with a fault of the same kind, and that fault.
fn shrunk(generator: &Generator, bytes: &[u8], mut fault: String, check: &mut Check) -> String {
    let sql = generator.shrink(bytes, |sql| match check(sql) {
        Verdict::Broken(next) if next.split(':').next() == fault.split(':').next() => {
            fault = next;
            true
        }
        _ => false,
    });
    format!("{sql}\n    {fault}")
}

/// One edition of a world behind the real server. The fields are dropped in this order.
struct Served {
    client: Client,
    _deployment: Deployment,
    database: Database,
}

impl Served {
    fn new(dialect: Dialect, world: &World, edition: Edition) -> Self {
        let database = Database::with(dialect, &world.script(edition));
        let deployment = Deployment::on(&database, &format!("{}\n{LIMITS}", world.rules()));
        Self { client: deployment.serve(&["--attribute", "tenant=1"]), _deployment: deployment, database }
    }

    fn reply(&mut self, sql: &str) -> Reply {
        self.client.query(sql)
    }

    fn reply_without_its_name(&mut self, sql: &str) -> Value {
        serde_json::from_str(&self.reply(sql).text.replace(&self.database.name, "shop")).unwrap()
    }
}
