//! `sqlward init`

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::{self, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;

use super::Verdict;
use super::config::shareable;
use super::report::{counted, printable_lines};
use super::schemas::{read_catalog, unreachable_database};
use super::source::{DEFAULT_POLICY, NO_DATABASE, URL_VARIABLE, lacks_database, url_in_variable};
use crate::engine::DatabaseUrl;
use crate::policy::Policy;
use crate::policy::authoring::starter::{Starter, starter};
use crate::policy::environment::may_hold_password;

#[derive(Debug, Args)]
pub struct Init {
    /// The database whose schema to read [env: SQLWARD_URL]
    #[arg(value_name = "URL")]
    bare_url: Option<String>,
    /// The same as URL
    #[arg(long, conflicts_with = "bare_url")]
    url: Option<String>,
    /// The file to write, which must not exist
    #[arg(long, value_name = "FILE", default_value = DEFAULT_POLICY)]
    out: PathBuf,
}

impl Init {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let url = self.bare_url.clone().or(self.url.clone()).or_else(url_in_variable);
        let url = url.with_context(|| format!("init needs a database's URL, as an argument or in {URL_VARIABLE}"))?;
        let name = self.out.display();
        ensure!(
            !self.out.exists(),
            "{name} exists already, and init never overwrites: move it away, or pass --out FILE"
        );
        ensure!(!lacks_database(&url), NO_DATABASE);
        let bare = Policy::of_url(&url);
        let catalog = match read_catalog(&bare, bare.role(None)?.access(None)?)? {
            Ok(catalog) => catalog,
            Err(refusal) => return unreachable_database(&refusal),
        };
        let written_url = self.url_to_write(&url)?;
        let starter = starter(&catalog, written_url.as_deref(), &self.out)?;
        let written = File::create_new(&self.out).and_then(|mut file| file.write_all(starter.text.as_bytes()));
        written.with_context(|| format!("cannot write {name}"))?;
        let summary = self.summary(&starter, catalog.tables.len(), written_url.is_none());
        io::stdout().write_all(summary.as_bytes())?;
        Ok(Verdict::Yes)
    }

    /// `None` leaves the URL to the variable, where it is there already or holds a password.
    fn url_to_write(&self, url: &str) -> anyhow::Result<Option<String>> {
        let file = path::absolute(&self.out)?;
        // A policy's relative paths start at its own folder.
        if DatabaseUrl::parse(url, &env::current_dir()?)? != DatabaseUrl::parse(url, file.parent().unwrap_or(&file))? {
            return shareable(url);
        }
        Ok(Some(url.to_owned()).filter(|url| !may_hold_password(url) && Some(url) != url_in_variable().as_ref()))
    }

    fn summary(&self, starter: &Starter, tables: usize, needs_variable: bool) -> String {
        let name = self.out.display();
        let mut lines = vec![format!(
            "Wrote {name} for {}: {} hidden and {} masked, judged by their names. Read it through.",
            counted(tables, "table"),
            counted(starter.hidden, "column"),
            starter.masked
        )];
        if tables == 0 {
            lines.push("note: no table was found. Check the database's name, and the account's rights".to_owned());
        }
        lines.extend(starter.notices.iter().map(|notice| format!("note: {notice}")));
        let condition =
            if needs_variable { format!(", with {URL_VARIABLE} set to the database's URL") } else { String::new() };
        lines.extend([String::new(), format!("Next{condition}:")]);
        lines.extend(["doctor", "config CLIENT"].map(|command| format!("  sqlward {command} --policy {name}")));
        printable_lines(lines)
    }
}
