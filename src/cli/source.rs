//! The flags that say which policy to use, and as whom.

use std::env;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::{demo, runtime};
use crate::catalog::Catalog;
use crate::engine::{self, Call};
use crate::gateway::{Gateway, Principal};
use crate::guard::{Value, Values};
use crate::policy::service::Identity;
use crate::policy::{Access, Policy};
use crate::refusal::Refusal;

pub const DEFAULT_POLICY: &str = "sqlward.toml";
pub const URL_VARIABLE: &str = "SQLWARD_URL";
/// Far more than the guard accepts.
const LONGEST_INPUT: u64 = 16 << 20;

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

impl Source {
    /// The policy that was named, or else `./sqlward.toml`.
    pub fn load(&self) -> anyhow::Result<Policy> {
        // Whoever sets the variable for the policy that `init` wrote does not mean to go around that policy.
        let reference = format!("${{{URL_VARIABLE}}}");
        if !self.has_flag() && std::fs::read_to_string(DEFAULT_POLICY).is_ok_and(|text| text.contains(&reference)) {
            return self.load_file();
        }
        match self.load_named()? {
            Some(policy) => Ok(policy),
            None if Path::new(DEFAULT_POLICY).exists() => Ok(Policy::load(Path::new(DEFAULT_POLICY))?),
            None => bail!("there is no {DEFAULT_POLICY} here: pass --policy FILE, --url URL or --demo"),
        }
    }

    /// For a command that has no use for a bare URL.
    pub fn load_file(&self) -> anyhow::Result<Policy> {
        match self.url {
            Some(_) => bail!("this command needs a policy file, not a URL: `sqlward init URL` writes one"),
            None if self.has_flag() => self.load(),
            None => Ok(Policy::load(Path::new(DEFAULT_POLICY))?),
        }
    }

    fn has_flag(&self) -> bool {
        self.policy.is_some() || self.url.is_some() || self.demo
    }

    /// The policy that a flag or `SQLWARD_URL` names.
    pub fn load_named(&self) -> anyhow::Result<Option<Policy>> {
        let file = if self.demo { Some(demo::policy_file()?) } else { self.policy.clone() };
        if let Some(file) = file {
            return Ok(Some(Policy::load(&file)?));
        }
        Ok(self.named_url().as_deref().map(Policy::of_url))
    }

    pub fn named_url(&self) -> Option<String> {
        self.url.clone().or_else(|| env::var(URL_VARIABLE).ok().filter(|url| !url.is_empty()))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Args)]
pub struct Caller {
    /// The role to act as, where the policy has several
    #[arg(long, value_name = "NAME")]
    pub role: Option<String>,
    #[command(flatten)]
    attributes: Attributes,
    /// The database to use, where the role has several
    #[arg(long, value_name = "NAME")]
    pub database: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Args)]
pub struct Attributes {
    /// A value for the role's row filters; may be repeated
    #[arg(long = "attribute", value_name = "NAME=VALUE", value_parser = attribute)]
    attributes: Vec<(String, String)>,
}

impl Attributes {
    pub fn values(&self) -> anyhow::Result<Values> {
        let mut values = Values::new();
        for (name, value) in &self.attributes {
            if values.insert(name.clone(), Value::Untyped(value.clone())).is_some() {
                bail!("the attribute {name} is given twice");
            }
        }
        Ok(values)
    }
}

impl Caller {
    pub fn attributes(&self) -> anyhow::Result<Values> {
        self.attributes.values()
    }

    /// These flags again, for another command line.
    pub fn arguments(&self) -> anyhow::Result<Vec<String>> {
        self.attributes()?;
        let role = self.role.iter().map(|role| format!("--role={role}"));
        let database = self.database.iter().map(|database| format!("--database={database}"));
        let attributes = self.attributes.attributes.iter().map(|(name, value)| format!("--attribute={name}={value}"));
        Ok(role.chain(database).chain(attributes).collect())
    }

    /// The rules of the one role and database that the flags pick.
    pub fn access<'a>(&self, policy: &'a Policy) -> anyhow::Result<&'a Arc<Access>> {
        Ok(policy.role(self.role.as_deref())?.access(self.database.as_deref())?)
    }

    /// The user who runs this process.
    pub fn identity(&self, policy: &Policy) -> anyhow::Result<Identity> {
        let user = ["USER", "USERNAME"].into_iter().find_map(|variable| env::var(variable).ok());
        let name = user.map_or_else(|| "local".to_owned(), |user| format!("local:{user}"));
        Ok(Identity { name, role: Arc::clone(policy.role(self.role.as_deref())?), attributes: self.attributes()? })
    }

    /// A gateway to the role's databases, or to the one that `--database` picks.
    pub fn open(&self, policy: Policy) -> anyhow::Result<(Arc<Gateway>, Arc<Principal>)> {
        let identity = self.identity(&policy)?;
        let settings = match self.database {
            Some(_) => policy.settings_of([&**self.access(&policy)?])?,
            None => policy.settings([&*identity.role])?,
        };
        let gateway = Gateway::open(policy, settings)?;
        let principal = Principal::new(&gateway, identity);
        Ok((gateway, principal))
    }
}

fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// The live schema, for a command that runs no query. The inner error is the database's.
pub fn read_catalog(policy: &Policy, access: &Access) -> anyhow::Result<Result<Arc<Catalog>, Refusal>> {
    read_catalog_within(policy, access, access.timeout)
}

pub fn read_catalog_within(
    policy: &Policy,
    access: &Access,
    timeout: Duration,
) -> anyhow::Result<Result<Arc<Catalog>, Refusal>> {
    let settings = policy.schema_settings(&access.database)?;
    let schema = runtime::block_on(async {
        engine::open(settings).schema(&Call::new(timeout, CancellationToken::new())).await
    })?;
    Ok(schema.map(|schema| Arc::new(Catalog::new(schema))))
}

/// The argument itself, or standard input for `-`.
pub fn read_sql(argument: &str) -> anyhow::Result<String> {
    if argument != "-" {
        return Ok(argument.to_owned());
    }
    let sql = io::read_to_string(io::stdin().take(LONGEST_INPUT)).context("cannot read SQL from standard input")?;
    Ok(sql.trim_start_matches('\u{feff}').to_owned())
}
