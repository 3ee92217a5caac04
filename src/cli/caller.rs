//! The flags that say as whom a command acts.

use std::env;
use std::sync::Arc;

use anyhow::bail;
use clap::Args;

use crate::gateway::{Gateway, Principal};
use crate::guard::{Value, Values};
use crate::policy::service::Identity;
use crate::policy::{Access, Policy};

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

    /// The role's databases, or the one that `--database` picks.
    pub fn accesses<'a>(&self, policy: &'a Policy) -> anyhow::Result<Vec<&'a Access>> {
        match self.database {
            Some(_) => Ok(vec![self.access(policy)?]),
            None => Ok(policy.role(self.role.as_deref())?.databases.values().map(|access| &**access).collect()),
        }
    }

    /// The user who runs this process.
    pub fn identity(&self, policy: &Policy) -> anyhow::Result<Identity> {
        let user = ["USER", "USERNAME"].into_iter().find_map(|variable| env::var(variable).ok());
        let name = user.map_or_else(|| "local".to_owned(), |user| format!("local:{user}"));
        Ok(Identity { name, role: Arc::clone(policy.role(self.role.as_deref())?), attributes: self.attributes()? })
    }

    pub fn open(&self, policy: Policy) -> anyhow::Result<(Arc<Gateway>, Arc<Principal>)> {
        let identity = self.identity(&policy)?;
        let settings = policy.settings_of(self.accesses(&policy)?)?;
        let gateway = Gateway::open(policy, settings)?;
        let principal = Principal::new(&gateway, identity);
        Ok((gateway, principal))
    }
}

fn attribute(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
