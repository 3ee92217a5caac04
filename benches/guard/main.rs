//! The guard alone, and with the warnings. No query runs.
//!
//! `cargo bench --bench guard [-- ENGINE...]` times the store's queries, then SQL of growing size.
//! `cargo bench --bench guard -- FOLDER [ENGINE...]` times the suites of queries in a folder: see [`corpus`].

mod corpus;
mod growth;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sqlward::analysis::warnings;
use sqlward::catalog::Catalog;
use sqlward::engine::{self, Call};
use sqlward::grant::Grant;
use sqlward::guard::{self, Page, Values};
use sqlward::policy::Policy;
use sqlward::refusal::Refusal;
use support::{Database, Dialect, Picks, Times, microseconds, store, timed};
use tokio_util::sync::CancellationToken;

const QUERIES: [(&str, &str); 3] =
    [("key lookup", store::LOOKUP), ("small join", store::JOIN), ("long report", store::REPORT)];
const CALLS: usize = 500;

/// Times of the guard alone, and of the guard with the warnings.
#[derive(Default)]
struct Costs {
    alone: Times,
    warned: Times,
}

fn main() -> Result<()> {
    let picks = Picks::from_arguments();
    println!("µs a query: the median, the 99th percentile and the slowest.\n");
    println!("| engine | queries | policy | timed | guard | 99th | slowest | with warnings | 99th | slowest |");
    println!("|---|---|---|--:|--:|--:|--:|--:|--:|--:|");
    for folder in &picks.others {
        picks.engines.iter().try_for_each(|&dialect| corpus::measure(Path::new(folder), dialect))?;
    }
    if picks.others.is_empty() {
        let grants = picks.engines.iter().map(|&dialect| measure_store(dialect)).collect::<Result<Vec<_>>>()?;
        growth::measure(&grants.concat())?;
    }
    Ok(())
}

/// Gives the grants that it used, by name.
fn measure_store(dialect: Dialect) -> Result<Vec<(&'static str, Arc<Grant>)>> {
    let catalog = catalog(dialect, &store::script())?;
    let mut grants = Vec::new();
    for (policy, rules) in store::POLICIES {
        let grant = grant(&catalog, rules)?;
        for (name, sql) in QUERIES {
            Costs::of(sql, &grant, CALLS)?.print(dialect, name, policy);
        }
        grants.push((policy, Arc::new(grant)));
    }
    Ok(grants)
}

impl Costs {
    fn of(sql: &str, grant: &Grant, calls: usize) -> Result<Self, Refusal> {
        let mut costs = Self::default();
        (0..calls).try_for_each(|_| costs.add(sql, grant))?;
        Ok(costs)
    }

    /// Freeing the query counts too.
    fn add(&mut self, sql: &str, grant: &Grant) -> Result<(), Refusal> {
        let (guarding, query) = timed(|| guard::approve(sql, grant, Page { offset: 0, rows: 200 }));
        let query = query?;
        let (warning, _) = timed(|| warnings(sql, &query, grant));
        let (freeing, ()) = timed(|| drop(query));
        self.alone.push(guarding + freeing);
        self.warned.push(guarding + warning + freeing);
        Ok(())
    }

    fn print(&self, dialect: Dialect, queries: &str, policy: &str) {
        if self.alone.count() == 0 {
            return;
        }
        let cells = |times: &Times| {
            [50, 99, 100].map(|percent| format!("{:.1}", microseconds(times.percentile(percent)))).join(" | ")
        };
        let (count, alone, warned) = (self.alone.count(), cells(&self.alone), cells(&self.warned));
        println!("| {dialect} | {queries} | {policy} | {count} | {alone} | {warned} |");
    }
}

/// As the engine itself reports the schema that the script makes.
fn catalog(dialect: Dialect, script: &str) -> Result<Arc<Catalog>> {
    let database = Database::with(dialect, script);
    let settings = policy(&database.url(), store::OPEN)?.schema_settings("shop")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let schema = runtime.block_on(async {
        engine::open(settings).schema(&Call::new(Duration::from_secs(60), CancellationToken::new())).await
    })?;
    Ok(Arc::new(Catalog::new(schema)))
}

fn grant(catalog: &Arc<Catalog>, rules: &str) -> Result<Grant> {
    Ok(policy("unused.db", rules)?.role(None)?.access(None)?.resolve(catalog, &Values::new())?.grant)
}

fn policy(url: &str, rules: &str) -> Result<Policy> {
    let text = format!("[databases.shop]\nurl = '{url}'\n[roles.reader.databases.shop]\n{rules}");
    Ok(Policy::parse(&text, Path::new("sqlward.toml"))?)
}
