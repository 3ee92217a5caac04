//! The flags that say which policy to use.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, bail, ensure};
use clap::Args;

use super::demo;
use crate::engine::DatabaseUrl;
use crate::policy::Policy;

pub const DEFAULT_POLICY: &str = "sqlward.toml";
pub const URL_VARIABLE: &str = "SQLWARD_URL";
pub const NO_DATABASE: &str = "the URL names no database, so there is no table to read: end it in /DATABASE";

#[derive(Debug, Args)]
#[group(id = "source", multiple = false)]
pub struct Source {
    /// The policy file
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// A database to read in full, but for columns that look like credentials [env: SQLWARD_URL]
    #[arg(long)]
    pub url: Option<String>,
    /// The sample shop of `sqlward demo`
    #[arg(long)]
    pub demo: bool,
}

// For a command that has no other use for a bare argument.
#[derive(Debug, Args)]
pub struct SourceOrUrl {
    /// The same as --url
    #[arg(value_name = "URL", conflicts_with = "source")]
    bare_url: Option<String>,
    #[command(flatten)]
    source: Source,
}

impl SourceOrUrl {
    pub fn source(&self) -> Source {
        let Source { policy, url, demo } = &self.source;
        Source { policy: policy.clone(), url: url.clone().or(self.bare_url.clone()), demo: *demo }
    }
}

impl Source {
    /// The policy that was named, or else `./sqlward.toml`.
    pub fn load(&self) -> anyhow::Result<Policy> {
        let absent = || format!("there is no {DEFAULT_POLICY} here: pass --policy FILE, --url URL or --demo");
        self.load_if_any()?.with_context(absent)
    }

    pub fn load_if_any(&self) -> anyhow::Result<Option<Policy>> {
        let file = Path::new(DEFAULT_POLICY);
        // Whoever sets the variable for the policy that `init` wrote does not mean to go around that policy.
        let uses_variable = || fs::read_to_string(file).is_ok_and(|text| text.contains(&url_reference()));
        if !self.has_flag() && file.exists() && (url_in_variable().is_none() || uses_variable()) {
            return Ok(Some(Policy::load(file)?));
        }
        self.load_named()
    }

    /// For a command that has no use for a bare URL.
    pub fn load_file(&self) -> anyhow::Result<Policy> {
        match self.url {
            Some(_) => bail!("this command needs a policy file, not a URL: `sqlward init URL` writes one"),
            None if self.has_flag() => self.load(),
            None => Ok(Policy::load(Path::new(DEFAULT_POLICY))?),
        }
    }

    /// The policy that a flag or `SQLWARD_URL` names.
    pub fn load_named(&self) -> anyhow::Result<Option<Policy>> {
        let file = if self.demo { Some(demo::policy_file()?) } else { self.policy.clone() };
        if let Some(file) = file {
            return Ok(Some(Policy::load(&file)?));
        }
        let Some(url) = self.named_url() else { return Ok(None) };
        ensure!(!url.ends_with(".toml") || url.contains("://"), "a policy file is no database: name it with --policy");
        if !self.has_flag() && Path::new(DEFAULT_POLICY).exists() {
            tracing::warn!("./{DEFAULT_POLICY} is not in force, and {URL_VARIABLE} is read without it: pass --policy");
        }
        if lacks_database(&url) {
            tracing::warn!("{NO_DATABASE}");
        }
        Ok(Some(Policy::of_url(&url)))
    }

    pub fn named_url(&self) -> Option<String> {
        self.url.clone().or_else(url_in_variable)
    }

    pub fn has_flag(&self) -> bool {
        self.policy.is_some() || self.url.is_some() || self.demo
    }
}

pub fn url_in_variable() -> Option<String> {
    env::var(URL_VARIABLE).ok().filter(|url| !url.is_empty())
}

/// How a policy refers to the variable.
pub fn url_reference() -> String {
    format!("${{{URL_VARIABLE}}}")
}

/// PostgreSQL has a default database, and MySQL none.
pub fn lacks_database(url: &str) -> bool {
    matches!(DatabaseUrl::parse(url, Path::new("")), Ok(DatabaseUrl::MySql(url)) if url.server.database.is_none())
}
