//! `sqlward policy fuzz`

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Subject;
use crate::catalog::Catalog;
use crate::cli::report::{Report, counted, printable_lines};
use crate::cli::{Verdict, runtime};
use crate::dialect::Dialect;
use crate::engine::DatabaseUrl;
use crate::engine::url::Address;
use crate::policy::Policy;
use crate::policy::authoring::Catalogs;
use crate::policy::authoring::fuzz::{self, Search};

const STEPS: u64 = 1000;

#[derive(Debug, Args)]
pub struct Fuzz {
    #[command(flatten)]
    subject: Subject,
    /// How long to search
    #[arg(long, value_name = "N", default_value = "10", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// Repeat the search that printed this seed
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// A throwaway server on which to create the copies; once for each engine but SQLite
    #[arg(long, value_name = "URL")]
    scratch: Vec<String>,
}

impl Fuzz {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let servers = self.scratch.iter().map(|url| DatabaseUrl::parse(url, Path::new("")).context("--scratch"));
        let servers = servers.collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(servers.iter().all(|url| url.server().is_some()), "--scratch takes a server; SQLite needs none");
        self.subject.report(self.subject.source.load()?, |policy, catalogs| self.search(policy, catalogs, &servers))
    }

    fn search(&self, policy: &Policy, catalogs: &Catalogs, servers: &[DatabaseUrl]) -> anyhow::Result<fuzz::Report> {
        for (name, catalog) in catalogs.iter().filter(|(_, catalog)| catalog.dialect != Dialect::Sqlite) {
            let dialect = catalog.dialect;
            let server = server_for(catalog, servers).with_context(|| {
                format!("database {name} is {dialect}, so name a throwaway {dialect} server with --scratch URL")
            })?;
            let is_own = policy.schema_settings(name).is_ok_and(|own| is_same_database(&own.url, server));
            ensure!(!is_own, "--scratch names the policy's own database {name}; give it a throwaway server");
        }
        // Ctrl-C ends the search and not the process, so that the scratch databases are removed.
        let interruption = thread::spawn(|| runtime::block_on(runtime::interrupted()));
        let style = ProgressStyle::with_template("Searching {wide_bar} {msg}")?;
        let bar = ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear);
        let search = Search {
            time: Duration::from_secs(self.seconds.into()),
            seed: self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000)),
            attributes: &self.subject.caller.attributes()?,
            server_for: &|catalog| server_for(catalog, servers),
            goes_on: &|report, done| {
                bar.set_position((done * STEPS as f64) as u64);
                bar.set_message(format!("{} queries, {}", report.queries, counted(report.leaks.len(), "leak")));
                !interruption.is_finished()
            },
        };
        let report = fuzz::search(policy, catalogs, &search)?;
        ensure!(!interruption.is_finished() || !report.is_good(), "stopped after {} queries", report.queries);
        Ok(report)
    }
}

/// A `mysql://` server may be MariaDB.
fn server_for<'a>(catalog: &Catalog, servers: &'a [DatabaseUrl]) -> Option<&'a DatabaseUrl> {
    let is_akin = |url: &&DatabaseUrl| url.dialect().is_mysql_family() && catalog.dialect.is_mysql_family();
    servers.iter().find(|url| url.dialect() == catalog.dialect).or_else(|| servers.iter().find(is_akin))
}

fn is_same_database(left: &DatabaseUrl, right: &DatabaseUrl) -> bool {
    left.server().zip(right.server()).is_some_and(|(left, right)| {
        let is_shared = |address: &Address| right.endpoints.iter().any(|endpoint| endpoint.address == *address);
        left.database == right.database && left.endpoints.iter().map(|endpoint| &endpoint.address).any(is_shared)
    })
}

impl Report for fuzz::Report {
    fn text(&self) -> String {
        let mut lines = Vec::new();
        for fuzz::Finding { role, database, sql, through, leak } in &self.leaks {
            lines.push(format!("LEAK {role} in {database}: {sql}"));
            lines.extend(leak.to_string().lines().map(|line| format!("     {line}")));
            lines.push(match through.first() {
                Some(view) => format!(
                    "     hint: {} shows protected data. Take it out of allow, give it rules of its own, or list \"{view}.*\" under reviewed.",
                    through.join(" or ")
                ),
                None => "     hint: No view is involved, so this is a fault in sqlward. Please report it.".to_owned(),
            });
        }
        lines.extend(self.notes.iter().map(ToString::to_string));
        let Self { seed, queries, answered, refused, .. } = self;
        let leaks = counted(self.leaks.len(), "leak");
        lines.push(format!("{leaks} in {queries} queries ({answered} answered, {refused} refused), seed {seed}"));
        printable_lines(lines)
    }

    fn is_good(&self) -> bool {
        self.leaks.is_empty()
    }
}
