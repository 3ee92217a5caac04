//! The server on streamable HTTP, for a team. It keeps no session, so any replica can answer any request.

mod callers;
mod listener;
mod metrics;
mod oauth;
mod origin;
mod rejection;
mod reload;
mod routes;
mod site;

use std::sync::Arc;

use arc_swap::ArcSwap;
pub(super) use metrics::Metrics;
use site::Site;
pub use site::{Guest, new_token};
use tokio::net::TcpListener;

use crate::policy::Policy;

/// A further check of a changed policy, given the one in force, which may block.
pub type Vet = fn(&Policy, &Policy) -> anyhow::Result<()>;

/// What outlives a change of policy.
struct Service {
    site: ArcSwap<Site>,
    guest: Guest,
    metrics: Arc<Metrics>,
    rejections: rejection::Log,
}

/// Returns once `shutdown` has fired, and every call has been answered or cancelled, and is on record.
pub async fn serve(
    listener: TcpListener,
    policy: Policy,
    guest: Guest,
    vet: Vet,
    shutdown: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let metrics = Arc::new(Metrics::default());
    let site = Site::open(policy, &guest, &metrics, None)?;
    let address = listener.local_addr()?;
    if site.tls.is_none() && !address.ip().is_loopback() {
        tracing::warn!("tokens and results travel unencrypted: set tls_cert and tls_key, or put a TLS proxy in front");
    }
    tracing::info!("listening on {}://{address}/mcp", if site.tls.is_some() { "https" } else { "http" });
    let service =
        Arc::new(Service { site: ArcSwap::from_pointee(site), guest, metrics, rejections: Default::default() });
    let reloading = tokio::spawn(reload::watch(Arc::clone(&service), vet));
    listener::serve(listener, &service, shutdown).await;
    reloading.abort();
    Ok(())
}
