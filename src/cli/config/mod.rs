//! `sqlward config`: how a client starts this server from any folder, with none of this shell's variables.

mod client;

use std::env;
use std::io::{self, Write};
use std::path::{self, Path};

use anyhow::{Context, bail, ensure};
use clap::Args;
pub use client::Client;

use super::Verdict;
use super::caller::Caller;
use super::source::{Source, SourceOrUrl, URL_VARIABLE};
use crate::engine::DatabaseUrl;
use crate::policy::environment::{Environment, may_hold_password};
use crate::policy::{Policy, attribute_names};

const DEFAULT_NAME: &str = "sqlward";
const STATE_VARIABLE: &str = "XDG_STATE_HOME";

#[derive(Debug, Args)]
pub struct Config {
    /// The program that will start the server
    client: Client,
    #[command(flatten)]
    source: SourceOrUrl,
    #[command(flatten)]
    caller: Caller,
    /// What the client calls the server
    #[arg(long, default_value = DEFAULT_NAME, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
}

/// One server in a client's configuration.
pub struct Launch {
    name: String,
    program: String,
    arguments: Vec<String>,
    environment: Environment,
}

impl Config {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let launch = Launch::new(self.name, &self.source.source(), &self.caller)?;
        writeln!(io::stdout(), "{}", self.client.configuration(&launch)?)?;
        writeln!(io::stderr(), "\n{}", self.client.directions(&launch))?;
        Ok(Verdict::Yes)
    }
}

impl Launch {
    pub fn of_demo() -> anyhow::Result<Self> {
        Self::new(DEFAULT_NAME.to_owned(), &Source { policy: None, url: None, demo: true }, &Caller::default())
    }

    fn new(name: String, source: &Source, caller: &Caller) -> anyhow::Result<Self> {
        let policy = source.load()?;
        let mut environment = environment(&policy, caller)?;
        let mut arguments = vec!["serve".to_owned()];
        match (policy.file(), source.named_url()) {
            _ if source.demo => arguments.push("--demo".to_owned()),
            (Some(file), _) => arguments.extend(["--policy".to_owned(), absolute(file)?]),
            (None, url) => match shareable(&url.unwrap_or_default())? {
                Some(url) => arguments.push(url),
                None => environment.withhold(URL_VARIABLE),
            },
        }
        arguments.extend(caller.arguments()?);
        let given = caller.attributes()?;
        for name in attribute_names(caller.accesses(&policy)?).into_iter().filter(|name| !given.contains_key(*name)) {
            tracing::warn!("the role's filters will refuse every call without --attribute {name}=VALUE");
        }
        let program = absolute(&env::current_exe().context("cannot find this program's own file")?)?;
        Ok(Self { name, program, arguments, environment })
    }
}

fn environment(policy: &Policy, caller: &Caller) -> anyhow::Result<Environment> {
    let mut environment = policy.environment(caller.accesses(policy)?);
    // Or `sqlward audit` in this shell would look for the log in another folder.
    if let Ok(folder) = env::var(STATE_VARIABLE) {
        environment.pass(STATE_VARIABLE, Some(folder));
    }
    Ok(environment)
}

/// Text that means the same database in any folder. `None` where the URL holds a password.
pub fn shareable(url: &str) -> anyhow::Result<Option<String>> {
    let here = env::current_dir()?;
    match DatabaseUrl::parse(url, &here)? {
        DatabaseUrl::Sqlite(file) if file.is_file() => Ok(Some(absolute(&file)?)),
        DatabaseUrl::Sqlite(file) => bail!("there is no SQLite file {}", file.display()),
        parsed => {
            ensure!(
                parsed == DatabaseUrl::parse(url, &here.join("elsewhere"))?,
                "the URL names a file by a relative path, and clients start servers in other folders: make it absolute"
            );
            Ok(Some(url.to_owned()).filter(|url| !may_hold_password(url)))
        }
    }
}

fn absolute(file: &Path) -> anyhow::Result<String> {
    let file = path::absolute(file)?;
    let text =
        file.to_str().with_context(|| format!("{} is not UTF-8, which a configuration needs", file.display()))?;
    Ok(text.to_owned())
}
