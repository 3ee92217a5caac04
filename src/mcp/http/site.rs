//! Everything that one version of the policy decides. A request sees one site from start to end.

use std::sync::Arc;

use anyhow::{Context, anyhow};
use rustls::ServerConfig;
use tokio_rustls::TlsAcceptor;

use super::Metrics;
use super::callers::Callers;
use super::origin::Allowed;
use crate::engine::tls::{crypto_provider, read_certificates, read_key};
use crate::gateway::Gateway;
use crate::policy::service::{Certificate, Identity, Service, TokenHash};
use crate::policy::{Policy, Role};

/// Who gets in until a policy names a principal or an issuer.
pub enum Guest {
    Nobody,
    /// Whoever holds this token or, with none, anyone.
    Admitted {
        token: Option<TokenHash>,
        identity: Box<IdentityUnder>,
    },
}

type IdentityUnder = dyn Fn(&Policy) -> anyhow::Result<Identity> + Send + Sync;

pub struct Site {
    pub gateway: Arc<Gateway>,
    pub callers: Callers,
    pub allowed: Allowed,
    pub certificate: Option<Certificate>,
    pub tls: Option<TlsAcceptor>,
    admits_guest: bool,
}

impl Site {
    /// Keeps the connections, the audit log and the keys of `previous` where their settings are the same.
    pub fn open(
        policy: Policy,
        guest: &Guest,
        metrics: &Arc<Metrics>,
        previous: Option<&Self>,
    ) -> anyhow::Result<Self> {
        let Service { allowed_hosts, allowed_origins, tls: certificate, oauth, mut principals } = policy.service()?;
        let tls = certificate.as_ref().map(acceptor).transpose()?;
        let mut anyone = None;
        let admits_guest = principals.is_empty() && oauth.is_none() && previous.is_none_or(|site| site.admits_guest);
        if let (Guest::Admitted { token, identity }, true) = (guest, admits_guest) {
            match token {
                Some(token) => principals.push((*token, identity(&policy)?)),
                None => anyone = Some(identity(&policy)?),
            }
        }
        let known = principals.iter().map(|(_, identity)| identity).chain(&anyone);
        let roles: Vec<&Role> = match oauth {
            Some(_) => policy.roles().map(|role| &**role).collect(),
            None => known.map(|identity| &*identity.role).collect(),
        };
        let settings = policy.settings(roles)?;
        let gateway = match previous {
            Some(previous) => previous.gateway.reopen(policy, settings)?,
            None => Gateway::open(policy, settings)?,
        };
        let callers = Callers::new(&gateway, metrics, principals, anyone, oauth, previous.map(|site| &site.callers));
        let allowed = Allowed::new(&allowed_hosts, &allowed_origins);
        Ok(Self { gateway, callers, allowed, certificate, tls, admits_guest })
    }
}

fn acceptor(certificate: &Certificate) -> anyhow::Result<TlsAcceptor> {
    let chain = read_certificates(&certificate.chain).map_err(|error| anyhow!("tls_cert: {error}"))?;
    let key = read_key(&certificate.key).map_err(|error| anyhow!("tls_key: {error}"))?;
    let builder =
        ServerConfig::builder_with_provider(crypto_provider().into()).with_safe_default_protocol_versions()?;
    let config = builder.with_no_client_auth().with_single_cert(chain, key);
    Ok(Arc::new(config.context("tls_cert and tls_key cannot be used together")?).into())
}

/// 256 random bits, which is why a plain SHA-256 is enough to store it by.
pub fn new_token() -> anyhow::Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
    Ok(format!("sqlward_{}", hex::encode(bytes)))
}
