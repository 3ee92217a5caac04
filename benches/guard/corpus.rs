//! Suites of queries in a folder. `SUITE/DIALECT/queries.jsonl` has a `database` and `sql` on each line, and
//! `DATABASE.sql.gz`, beside it or in another suite, makes that database. MariaDB takes MySQL's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;
use sqlward::catalog::Catalog;
use sqlward::grant::Grant;

use super::support::{Dialect, store};
use super::{Costs, catalog, grant};

const PASSES: usize = 5;
const POLICIES: [&str; 2] = ["open", "governed"];
const LISTING: &str = "queries.jsonl";

#[derive(Deserialize)]
struct Query {
    database: String,
    sql: String,
}

pub fn measure(folder: &Path, dialect: Dialect) -> Result<()> {
    let suites = suites(folder, dialect)?;
    let mut all: [Costs; 2] = Default::default();
    for (name, path) in &suites {
        let mut costs: [Costs; 2] = Default::default();
        for (database, queries) in queries_by_database(path)? {
            let catalog = catalog(dialect, &script(&database, [path].into_iter().chain(suites.values()))?)?;
            for (rules, costs) in [store::OPEN.to_owned(), filters(&catalog)].iter().zip(&mut costs) {
                add_medians(&queries, &grant(&catalog, rules)?, costs);
            }
        }
        for ((costs, all), policy) in costs.iter().zip(&mut all).zip(POLICIES) {
            costs.print(dialect, name, policy);
            all.alone.append(&costs.alone);
            all.warned.append(&costs.warned);
        }
    }
    all.iter().zip(POLICIES).for_each(|(costs, policy)| costs.print(dialect, "all", policy));
    Ok(())
}

/// Each pass takes all the queries in turn, so that none is timed straight after itself.
fn add_medians(queries: &[String], grant: &Grant, medians: &mut Costs) {
    let mut timed: Vec<_> = queries.iter().map(|sql| (sql, Costs::default())).collect();
    for _ in 0..PASSES {
        timed.retain_mut(|(sql, costs)| {
            costs.add(sql, grant).inspect_err(|refusal| eprintln!("Refused, so not timed: {refusal}")).is_ok()
        });
    }
    for (_, costs) in timed {
        medians.alone.push(costs.alone.median());
        medians.warned.push(costs.warned.median());
    }
}

/// A row filter on every table.
fn filters(catalog: &Catalog) -> String {
    let filters = catalog.entries().map(|(id, table)| {
        let condition = format!("{} IS NOT NULL", catalog.dialect.identifier(&table.columns[0].name));
        format!("\nfilter.{} = {}", json!(catalog.shown_name(id)), json!(condition))
    });
    store::OPEN.to_owned() + &filters.collect::<String>()
}

/// Each suite's name, with its folder for this dialect.
fn suites(folder: &Path, dialect: Dialect) -> Result<BTreeMap<String, PathBuf>> {
    let dialect = format!("{:?}", if dialect.is_mysql_family() { Dialect::MySql } else { dialect }).to_lowercase();
    let mut suites = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(|| format!("{} is no engine or folder", folder.display()))? {
        let entry = entry?;
        suites.insert(entry.file_name().to_string_lossy().into_owned(), entry.path().join(&dialect));
    }
    suites.retain(|_, path| path.join(LISTING).exists());
    ensure!(!suites.is_empty(), "{} has no SUITE/{dialect}/{LISTING}", folder.display());
    Ok(suites)
}

fn queries_by_database(suite: &Path) -> Result<BTreeMap<String, Vec<String>>> {
    let (listing, mut queries) = (suite.join(LISTING), BTreeMap::<_, Vec<_>>::new());
    for query in serde_json::Deserializer::from_slice(&fs::read(&listing)?).into_iter() {
        let Query { database, sql } = query.with_context(|| listing.display().to_string())?;
        queries.entry(database).or_default().push(sql);
    }
    Ok(queries)
}

fn script<'a>(database: &str, suites: impl Iterator<Item = &'a PathBuf>) -> Result<String> {
    let name = format!("{database}.sql.gz");
    let path = suites.map(|suite| suite.join(&name)).find(|path| path.exists());
    let path = path.with_context(|| format!("no suite has {name}"))?;
    let output = Command::new("gzip").arg("-dc").arg(path).output().context("cannot run gzip")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
