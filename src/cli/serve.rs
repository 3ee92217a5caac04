//! `sqlward serve`

use std::io::{self, Write};

use anyhow::{Context, ensure};
use clap::Args;
use tokio::net::TcpListener;

use super::caller::Caller;
use super::schemas::check_saved_queries;
use super::source::SourceOrUrl;
use super::{Verdict, runtime};
use crate::dialect::Dialect;
use crate::mcp;
use crate::mcp::http::{Guest, new_token};
use crate::policy::Policy;
use crate::policy::service::{Identity, TokenHash};

#[derive(Debug, Args)]
pub struct Serve {
    #[command(flatten)]
    source: SourceOrUrl,
    #[command(flatten)]
    caller: Caller,
    /// Serve streamable HTTP at /mcp in place of stdio. A bare port is on loopback
    #[arg(long, value_name = "ADDR", value_parser = address, conflicts_with = "database")]
    http: Option<String>,
    /// Ask for no token. Only on loopback
    #[arg(long, requires = "http")]
    no_auth: bool,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<Verdict> {
        // Never `./sqlward.toml`: clients start servers in folders that nobody has vetted.
        let policy = self.source.source().load_named()?;
        let policy = policy.context("serve needs a URL, --policy FILE, --demo or SQLWARD_URL")?;
        match (&self.http, &self.caller.role) {
            (Some(_), None) => check_saved_queries(&policy, policy.roles(), None)?,
            (_, role) => check_saved_queries(&policy, [policy.role(role.as_deref())?], None)?,
        }
        match &self.http {
            Some(address) => runtime::block_on_pool(has_sqlite(&policy), self.on_http(address, policy))??,
            None => runtime::block_on(self.on_stdio(policy))??,
        }
        Ok(Verdict::Yes)
    }

    async fn on_stdio(&self, policy: Policy) -> anyhow::Result<()> {
        let (gateway, principal) = self.caller.open(policy)?;
        principal.prepare();
        let served = mcp::stdio::serve(principal, runtime::interrupted()).await;
        gateway.close().await;
        served
    }

    async fn on_http(&self, address: &str, policy: Policy) -> anyhow::Result<()> {
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        let on_loopback = listener.local_addr()?.ip().is_loopback();
        ensure!(on_loopback || !self.no_auth, "--no-auth is accepted on loopback only, and {address} is not");
        let guest = self.guest(&policy)?;
        let vet = |policy: &Policy, in_force: &Policy| check_saved_queries(policy, policy.roles(), Some(in_force));
        mcp::http::serve(listener, policy, guest, vet, runtime::interrupted()).await
    }

    fn guest(&self, policy: &Policy) -> anyhow::Result<Guest> {
        let service = policy.service()?;
        if !service.principals.is_empty() || service.oauth.is_some() {
            ensure!(
                !self.no_auth && self.caller == Caller::default(),
                "the policy's [principals] or [oauth] say who calls, so --no-auth, --role and --attribute do not apply"
            );
            return Ok(Guest::Nobody);
        }
        let caller = self.caller.clone();
        caller.identity(policy)?;
        let token = if self.no_auth { None } else { Some(new_token()?) };
        if let Some(token) = &token {
            // Not through the log, which may be switched off or collected.
            writeln!(
                io::stderr(),
                "The policy names no principal. Until the server stops, its bearer token is {token}"
            )?;
        }
        let name = if self.no_auth { "anonymous" } else { "token" };
        let identity = move |policy: &Policy| Ok(Identity { name: name.to_owned(), ..caller.identity(policy)? });
        Ok(Guest::Admitted { token: token.as_deref().map(TokenHash::of), identity: Box::new(identity) })
    }
}

fn has_sqlite(policy: &Policy) -> bool {
    let mut databases = policy.databases().filter_map(|name| policy.schema_settings(name).ok());
    databases.any(|database| database.url.dialect() == Dialect::Sqlite)
}

fn address(text: &str) -> Result<String, &'static str> {
    let (host, port) = text.rsplit_once(':').unwrap_or(("127.0.0.1", text));
    let is_valid = !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok();
    is_valid.then(|| format!("{host}:{port}")).ok_or("give a port, such as 8080, or HOST:PORT, such as 0.0.0.0:8080")
}
