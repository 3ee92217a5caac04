//! Which logs an audit command reads.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, bail};
use clap::Args;

use crate::audit::Key;
use crate::cli::source::{DEFAULT_POLICY, Source};
use crate::policy::Policy;

pub const KEY_VARIABLE: &str = "SQLWARD_AUDIT_KEY";

#[derive(Debug, Args)]
pub struct Input {
    /// Audit folders, such as one for each replica [default: the policy's]
    #[arg(value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    source: Source,
}

pub struct Logs {
    pub folders: Vec<PathBuf>,
    pub policy: Option<Policy>,
}

impl Input {
    /// Folders that are named stand alone, unless a policy is named too.
    pub fn open(&self, fallback: Option<&Policy>) -> anyhow::Result<Logs> {
        let mut folders = self.folders.clone();
        let policy = if folders.is_empty() || self.source.has_flag() { self.source.load_if_any()? } else { None };
        if folders.is_empty() {
            let Some(policy) = policy.as_ref().or(fallback) else {
                let of_bare_urls = Policy::of_url("").audit_folder()?;
                bail!(
                    "there is no {DEFAULT_POLICY} here: name an audit folder, or pass --policy FILE or --demo \
                     (a server that was given only a URL writes to {})",
                    of_bare_urls.display()
                );
            };
            folders.push(policy.audit_folder()?);
        }
        let mut seen = HashSet::new();
        for folder in &folders {
            let real = fs::canonicalize(folder).with_context(|| format!("no audit log at {}", folder.display()))?;
            if !real.is_dir() {
                bail!("{} is a file: name the audit folder, or pass a policy with --policy", folder.display());
            }
            if !seen.insert(real) {
                bail!("{} is named twice", folder.display());
            }
        }
        Ok(Logs { folders, policy })
    }
}

impl Logs {
    /// A policy says whether its log is keyed. Without one, the variable does.
    pub fn key(&self) -> anyhow::Result<Option<Key>> {
        match self.policy.as_ref().filter(|policy| policy.file().is_some()) {
            Some(policy) => Ok(policy.audit_settings()?.key),
            None => Ok(env::var(KEY_VARIABLE).ok().filter(|key| !key.is_empty()).map(Key::from)),
        }
    }
}
