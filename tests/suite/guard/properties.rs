//! Generated queries under random policies, on the real engines. For a long run:
//!
//!     SQLWARD_TEST_ROUNDS=100000 SQLWARD_TEST_SEED=0 scripts/test guard::properties --nocapture

use std::path::{Path, PathBuf};

use sqlward::generate::{Generator, bytes_of};
use sqlward::grant::Grant;
use sqlward::twins::Leak;

use super::opinions::SecondOpinions;
use super::served::Served;
use super::world::{Edition, World};
use crate::support::{Database, Dialect, assert_no_faults, difference, on_engines, rounds};

/// Shrinking takes hundreds of queries, and more faults than this are mostly the same ones.
const MOST_FAULTS: usize = 12;

enum Verdict {
    Holds,
    /// The query is not valid, so there was nothing to compare.
    Void,
    /// The engine contradicts itself on the caller's own text, so its answer is no standard.
    Disputed(String),
    Broken(String),
}

type Check<'a> = Box<dyn FnMut(&str) -> Verdict + 'a>;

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
    explore(dialect, World::governed, grants, |world| {
        let mut twins = [Edition::Poisoned, Edition::Harmless].map(|edition| Served::new(world, edition));
        Box::new(move |sql| {
            let leak = Leak::between(sql, twins.each_mut().map(|twin| twin.reply_without_its_name(sql)));
            leak.map_or(Verdict::Holds, |leak| Verdict::Broken(leak.to_string()))
        })
    });
}

on_engines!(differential, clean_copy, twins);

fn like_the_clean_copy(world: &World) -> Check<'_> {
    let dialect = world.dialect;
    let mut served = Served::new(world, Edition::Poisoned);
    let clean = Database::with(dialect, &world.script(Edition::Clean));
    let mut witnesses = None;
    Box::new(move |sql| {
        let Ok(answer) = clean.try_answer(sql) else { return Verdict::Void };
        // An open query that comes again may be compiled, and then reused.
        let times = if world.is_governed() { 1 } else { 3 };
        let mut replies = (0..times).map(|_| served.reply(sql));
        let wrong = replies.find_map(|reply| Some((difference(dialect, sql, &reply, &answer)?, reply)));
        let Some((fault, reply)) = wrong else { return Verdict::Holds };
        if !dialect.is_mysql_family() {
            return Verdict::Broken(fault);
        }
        let (opinions, twin) = witnesses
            .get_or_insert_with(|| (SecondOpinions::new(world, &clean), Served::new(world, Edition::Harmless)));
        // No fault of the engine's excuses a leak.
        if let Some(leak) = Leak::between(sql, [&mut served, twin].map(|twin| twin.reply_without_its_name(sql))) {
            return Verdict::Broken(format!("leak: {leak}"));
        }
        // With nothing to protect the guard steers round no fault, and must follow its own engine.
        let others = || world.is_governed().then(|| SecondOpinions::of_other_engines(world, sql, &reply)).flatten();
        opinions.agreement(sql, &reply).or_else(others).map_or(Verdict::Broken(fault), Verdict::Disputed)
    })
}

fn explore(
    dialect: Dialect,
    make_world: fn(Dialect, u64) -> World,
    grants: impl Fn(&World) -> Vec<Grant>,
    make_check: impl Fn(&World) -> Check<'_>,
) {
    let seeds: Vec<u64> = rounds(200).collect();
    let (mut checks, mut tried, mut disputed, mut faults) = (Vec::new(), 0, 0, 0);
    'worlds: for seeds in seeds.chunk_by(|left, right| world_of(*left) == world_of(*right)) {
        let world = make_world(dialect, world_of(seeds[0]));
        let generators: Vec<_> = grants(&world).iter().map(Generator::new).collect();
        let mut check = make_check(&world);
        for &seed in seeds {
            let (generator, bytes) = (&generators[seed as usize % generators.len()], bytes_of(seed));
            tried += 1;
            match check(&generator.query(&bytes)) {
                Verdict::Holds => checks.push(None),
                Verdict::Void => {}
                Verdict::Disputed(contradiction) => {
                    println!("disputed: seed {seed} on {dialect}: {contradiction}");
                    disputed += 1;
                }
                Verdict::Broken(fault) => {
                    let (folder, report) = (save(&world), shrunk(generator, &bytes, fault, &mut check));
                    checks.push(Some(format!("seed {seed} on {dialect}: {report}\n    in {}", folder.display())));
                    faults += 1;
                    if faults >= MOST_FAULTS {
                        break 'worlds;
                    }
                }
            }
        }
    }
    let compared = checks.len();
    println!("{dialect}: compared {compared} of {tried} queries, and left out {disputed} as disputed");
    assert_no_faults(checks);
    assert!(compared * 4 >= tried * 3, "only {compared} of {tried} generated queries could be compared");
}

/// A server takes as long to create a world as to answer dozens of queries, so long runs stay longer in each.
fn world_of(seed: u64) -> u64 {
    if seed < 1000 { seed / 50 } else { 20 + seed / 250 }
}

/// Writes the rules and each edition's script to a folder, from which a fault can be repeated by hand.
fn save(world: &World) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{}-{}", world.dialect, world.seed));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("rules.toml"), world.rules()).unwrap();
    for edition in [Edition::Poisoned, Edition::Harmless, Edition::Clean] {
        std::fs::write(folder.join(format!("{edition:?}.sql").to_lowercase()), world.script(edition)).unwrap();
    }
    folder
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
