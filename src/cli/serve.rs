//! `sqlward serve`

use anyhow::Context;
use clap::Args;

use super::schemas::check_saved_queries;
use super::source::{Caller, Source};
use super::{Verdict, runtime};
use crate::mcp;
use crate::policy::Policy;

#[derive(Debug, Args)]
pub struct Serve {
    /// The same as --url
    #[arg(value_name = "URL", conflicts_with = "source")]
    bare_url: Option<String>,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    caller: Caller,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let policy = self.policy()?;
        check_saved_queries(&policy, [policy.role(self.caller.role.as_deref())?])?;
        runtime::block_on(self.on_stdio(policy))??;
        Ok(Verdict::Yes)
    }

    /// Never `./sqlward.toml`: clients start servers in folders that nobody has vetted.
    fn policy(&self) -> anyhow::Result<Policy> {
        match &self.bare_url {
            Some(url) => Ok(Policy::of_url(url)),
            None => self.source.load_named()?.context("serve needs a URL, --policy FILE, --demo or SQLWARD_URL"),
        }
    }

    async fn on_stdio(&self, policy: Policy) -> anyhow::Result<()> {
        let (gateway, principal) = self.caller.open(policy)?;
        principal.prepare();
        let served = mcp::stdio::serve(principal, runtime::interrupted()).await;
        gateway.close().await;
        served
    }
}
