//! The command line: one file a command, beside the flags and output that they share.

mod audit;
mod caller;
mod check;
mod config;
mod demo;
mod doctor;
mod init;
mod logging;
mod output;
mod policy;
mod query;
mod reference;
mod report;
mod runtime;
mod schemas;
mod serve;
mod source;
mod statement;
mod token;

use clap::{Parser, Subcommand};

/// Guarded, audited read access to SQLite, MySQL/MariaDB and PostgreSQL for AI assistants.
#[derive(Debug, Parser)]
#[command(version, after_help = "Exit status: 0 yes, 1 no (refused or failed), 2 bad usage or configuration.")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Logging,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// See it work on a small sample shop, with no set-up
    Demo,
    /// Run the MCP server
    Serve(serve::Serve),
    /// Print the configuration with which a client starts the server
    Config(config::Config),
    /// Run one query through the guard, the limits and the audit log
    Query(query::Query),
    /// Say whether a query is allowed, what it reads and what would be sent, without running it
    Check(check::Check),
    /// Print a new bearer token, and the policy lines that hold its hash
    Token(token::Token),
    /// Write a first policy from a database's schema
    Init(init::Init),
    /// Check the connections, the accounts' rights, the rules and the audit folder
    Doctor(doctor::Doctor),
    /// Test, lint and compare policies
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
    /// Verify and review the audit log
    #[command(subcommand)]
    Audit(Box<audit::Audit>),
    /// Print a script that completes commands in a shell
    Completions(reference::Completions),
    /// Print the manual page
    Man(reference::Man),
}

/// A command's answer. An error in its place means bad usage or configuration.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Yes,
    /// Refused, failed or tampered with.
    No,
}

impl From<bool> for Verdict {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

impl Cli {
    pub fn run(self) -> anyhow::Result<Verdict> {
        self.logging.start();
        match self.command {
            Command::Demo => demo::run(),
            Command::Serve(serve) => serve.run(),
            Command::Config(config) => config.run(),
            Command::Query(query) => query.run(),
            Command::Check(check) => check.run(),
            Command::Token(token) => token.run(),
            Command::Init(init) => init.run(),
            Command::Doctor(doctor) => doctor.run(),
            Command::Policy(policy) => policy.run(),
            Command::Audit(audit) => audit.run(),
            Command::Completions(completions) => completions.run(),
            Command::Man(man) => man.run(),
        }
    }
}
