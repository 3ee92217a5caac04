//! What the audit commands share: which logs to read, which calls to pick, and how reading is shown.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, bail};
use clap::Args;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use jiff::Timestamp;

use super::counted;
use crate::audit::review::{Filter, UNFINISHED, parse_end_time, parse_time};
use crate::audit::{self, Damage, Key, Observer};
use crate::cli::source::{DEFAULT_POLICY, Source};
use crate::policy::{Policy, printable};
use crate::refusal::Code;

pub const KEY_VARIABLE: &str = "SQLWARD_AUDIT_KEY";
const NAMED_DAMAGE: usize = 20;
/// A smaller log is read before a progress bar could be.
const SLOW_BYTES: u64 = 16 << 20;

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
        let mut policy = self.source.load_named()?;
        let mut folders = self.folders.clone();
        if folders.is_empty() {
            if policy.is_none() && Path::new(DEFAULT_POLICY).exists() {
                policy = Some(self.source.load()?);
            }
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

#[derive(Debug, Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// From this age (24h, 7d), date or time on; times are UTC unless they have an offset
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Up to this age or time, or to the end of this date
    #[arg(long, value_name = "WHEN", value_parser = parse_end_time)]
    until: Option<Timestamp>,
    /// Calls by this principal
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Calls to this database
    #[arg(long, value_name = "NAME")]
    database: Option<String>,
    /// Calls that read this table; with --refused or --code, also those that tried to
    #[arg(long, value_name = "NAME")]
    table: Option<String>,
    /// The same for a column, as users.email or email
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// Queries with this fingerprint
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<String>,
    /// Calls refused with this code
    #[arg(long, value_parser = code)]
    code: Option<String>,
    /// Calls refused with any code
    #[arg(long)]
    refused: bool,
}

impl From<Filters> for Filter {
    fn from(filters: Filters) -> Self {
        let Filters { since, until, principal, database, table, column, fingerprint, code, refused } = filters;
        Self { since, until, principal, database, table, column, fingerprint, code, refused }
    }
}

/// A mistyped code would otherwise read as "nothing of the kind happened".
fn code(text: &str) -> Result<String, String> {
    let codes: Vec<_> = Code::ALL.iter().map(Code::to_string).chain([UNFINISHED.to_owned()]).collect();
    codes.iter().find(|code| *code == text).cloned().ok_or_else(|| format!("the codes are {}", codes.join(", ")))
}

/// Shows progress on a terminal, and names the lines that cannot be read.
pub struct Progress {
    bar: ProgressBar,
    skipped: Cell<u64>,
    named: RefCell<Vec<String>>,
}

impl Progress {
    pub fn new(folders: &[PathBuf]) -> anyhow::Result<Self> {
        let bytes = folders.iter().map(|folder| audit::size_of(folder)).sum::<io::Result<u64>>()?;
        if bytes < SLOW_BYTES {
            return Ok(Self::without_bar());
        }
        let style = ProgressStyle::with_template("Reading {wide_bar} {bytes} of {total_bytes}, {eta} left")?;
        let bar = ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { bar, ..Self::without_bar() })
    }

    pub fn without_bar() -> Self {
        Self { bar: ProgressBar::hidden(), skipped: Cell::new(0), named: RefCell::default() }
    }

    pub fn hide(&self) {
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    /// Clears the bar, and returns what was said of damaged lines.
    pub fn finish(&self) -> Vec<String> {
        self.hide();
        let unnamed = self.skipped.take().saturating_sub(NAMED_DAMAGE as u64);
        if unnamed > 0 {
            self.warn(format!("{} could not be read either", counted(unnamed, "more line")));
        }
        self.named.take()
    }

    fn warn(&self, warning: String) {
        self.bar.suspend(|| warn(&warning));
        self.named.borrow_mut().push(warning);
    }
}

impl Observer for Progress {
    fn advanced(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn skipped(&self, damage: &Damage) {
        self.skipped.update(|skipped| skipped + 1);
        if self.skipped.get() <= NAMED_DAMAGE as u64 {
            self.warn(format!("{damage}, and is skipped"));
        }
    }
}

pub fn warn(warning: &str) {
    _ = writeln!(io::stderr(), "warning: {}", printable(warning));
}
