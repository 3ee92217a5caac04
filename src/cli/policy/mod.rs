//! `sqlward policy …`

mod fuzz;
mod reports;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::ensure;
use clap::{Args, Subcommand};
use fuzz::Fuzz;
use reports::{Scripts, print_snapshot};

use super::Verdict;
use super::caller::Caller;
use super::output::Format;
use super::report::Report;
use super::schemas::{Schemas, unreachable_database};
use super::source::Source;
use crate::policy::Policy;
use crate::policy::authoring::grants::Account;
use crate::policy::authoring::snapshot::Snapshot;
use crate::policy::authoring::{Catalogs, cases, diff, grants, lint};

#[derive(Debug, Subcommand)]
pub enum PolicyCommand {
    /// Check the policy's [[tests]], without running their SQL
    Test(Subject),
    /// Name dead rules, and sensitive-looking columns that are left open
    Lint(Subject),
    /// Search for queries that get past the policy, on scratch copies of the schema with made-up rows
    Fuzz(Fuzz),
    /// Print the schemas as JSON, for --schema
    Snapshot(Subject),
    /// List who gains and loses what; exits 1 where anyone gains
    Diff(Diff),
    /// Print the SQL for a database account with no more rights than the policy needs
    Grants(Grants),
    /// Print the JSON Schema of the policy file, for editors
    JsonSchema,
}

#[derive(Debug, Args)]
#[command(
    mut_arg("role", |role| role.help("Only this role")),
    mut_arg("database", |database| database.help("Only this database")),
)]
pub struct Subject {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    caller: Caller,
    #[command(flatten)]
    schemas: Schemas,
    /// How to print the result
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Debug, Args)]
pub struct Diff {
    /// The policy file as it was
    old: PathBuf,
    /// The policy file as it will be
    new: PathBuf,
    #[command(flatten)]
    schemas: Schemas,
    /// How to print the result
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Debug, Args)]
pub struct Grants {
    #[command(flatten)]
    subject: Subject,
    /// The name of the account to create
    #[arg(long, value_name = "NAME", default_value = "sqlward")]
    account: String,
    /// MySQL and MariaDB: where the account may connect from
    #[arg(long, default_value = "%")]
    host: String,
}

impl PolicyCommand {
    pub fn run(self) -> anyhow::Result<Verdict> {
        match self {
            Self::Test(subject) => {
                let (policy, attributes) = (subject.source.load_file()?, subject.caller.attributes()?);
                subject.report(policy, |policy, catalogs| Ok(cases::run(policy, catalogs, &attributes)))
            }
            Self::Lint(subject) => {
                let (policy, attributes) = (subject.source.load()?, subject.caller.attributes()?);
                subject.report(policy, |policy, catalogs| Ok(lint::lint(policy, catalogs, &attributes)))
            }
            Self::Snapshot(subject) => subject.with_catalogs(subject.source.load()?, |_, catalogs| {
                print_snapshot(&Snapshot::of(catalogs), subject.format)
            }),
            Self::Fuzz(fuzz) => fuzz.run(),
            Self::Diff(diff) => diff.run(),
            Self::Grants(Grants { subject, account, host }) => {
                ensure!(!account.is_empty(), "--account needs a name");
                subject.report(subject.source.load()?, |policy, catalogs| {
                    Ok(Scripts {
                        databases: grants::scripts(policy, catalogs, Account { name: &account, host: &host })?,
                    })
                })
            }
            Self::JsonSchema => {
                writeln!(io::stdout(), "{:#}", Policy::json_schema())?;
                Ok(Verdict::Yes)
            }
        }
    }
}

impl Subject {
    fn report<R: Report>(
        &self,
        policy: Policy,
        work: impl FnOnce(&Policy, &Catalogs) -> anyhow::Result<R>,
    ) -> anyhow::Result<Verdict> {
        self.with_catalogs(policy, |policy, catalogs| work(policy, catalogs)?.print(self.format))
    }

    fn with_catalogs(
        &self,
        mut policy: Policy,
        work: impl FnOnce(&Policy, &Catalogs) -> anyhow::Result<Verdict>,
    ) -> anyhow::Result<Verdict> {
        if let Some(role) = &self.caller.role {
            policy.narrow_to_role(role)?;
        }
        match self.schemas.all(&policy, self.caller.database.as_deref())? {
            Ok(catalogs) => work(&policy, &catalogs),
            Err(refusal) => unreachable_database(&refusal),
        }
    }
}

impl Diff {
    fn run(self) -> anyhow::Result<Verdict> {
        let (old, new) = (Policy::load(&self.old)?, Policy::load(&self.new)?);
        // A pipe, as from `<(git show …)`, lies in no folder of the user's.
        let is_piped = !self.old.is_file() || self.old.as_os_str() == "/dev/stdin";
        let old = if is_piped { old.placed_beside(&new) } else { old };
        match (self.schemas.all(&old, None)?, self.schemas.all(&new, None)?) {
            (Ok(before), Ok(after)) => diff::diff((&old, &before), (&new, &after)).print(self.format),
            (Err(refusal), _) | (_, Err(refusal)) => unreachable_database(&refusal),
        }
    }
}
