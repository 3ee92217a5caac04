//! `sqlward init`

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;

use super::Verdict;
use super::policy::unreachable_database;
use super::policy_reports::{count, printable_lines};
use super::source::{DEFAULT_POLICY, URL_VARIABLE, read_catalog};
use crate::policy::Policy;
use crate::policy::authoring::starter::starter;

#[derive(Debug, Args)]
pub struct Init {
    /// The database whose schema to read
    #[arg(env = URL_VARIABLE, hide_env_values = true)]
    url: String,
    /// The file to write, which must not exist
    #[arg(long, value_name = "FILE", default_value = DEFAULT_POLICY)]
    out: PathBuf,
}

impl Init {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let name = self.out.display();
        ensure!(
            !self.out.exists(),
            "{name} exists already, and init never overwrites: move it away, or pass --out FILE"
        );
        let bare = Policy::of_url(&self.url);
        let catalog = match read_catalog(&bare, bare.role(None)?.access(None)?)? {
            Ok(catalog) => catalog,
            Err(refusal) => return unreachable_database(&refusal),
        };
        let starter = starter(&catalog, &self.out)?;
        let written = File::create_new(&self.out).and_then(|mut file| file.write_all(starter.text.as_bytes()));
        written.with_context(|| format!("cannot write {name}"))?;

        let summary = format!(
            "Wrote {name} for {}: {} hidden and {} masked, judged by their names. Read it through.",
            count(catalog.tables.len(), "table"),
            count(starter.hidden, "column"),
            starter.masked
        );
        let notices = starter.notices.iter().map(|notice| format!("note: {notice}"));
        let next_steps = [
            String::new(),
            format!("With {URL_VARIABLE} set to the database's URL:"),
            format!("  sqlward policy test --policy {name}"),
            format!("  sqlward serve --policy {name}"),
            format!("  sqlward config CLIENT --policy {name}"),
        ];
        io::stdout().write_all(printable_lines([summary].into_iter().chain(notices).chain(next_steps)).as_bytes())?;
        Ok(Verdict::Yes)
    }
}
