//! From a bearer token to the principal whose calls it makes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use axum::http::{HeaderMap, header};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Metrics;
use super::oauth::Issuer;
use super::rejection::Rejection;
use crate::gateway::{Gateway, Principal};
use crate::mcp::{Server, Watcher};
use crate::policy::service::{Identity, OAuth, TokenHash};

/// How many bytes of requests one principal may have waiting or running.
const QUEUE_BYTES: usize = 32 << 20;
/// What a request costs at least, which makes the queue 512 requests long.
const LEAST_REQUEST_BYTES: u32 = 64 << 10;
/// Past this many, OAuth callers with no call in progress are forgotten.
const REMEMBERED_CALLERS: usize = 256;

pub struct Callers {
    gateway: Arc<Gateway>,
    metrics: Arc<Metrics>,
    /// Whether principals compete for connections.
    several: bool,
    by_token: HashMap<TokenHash, Arc<Seat>>,
    anyone: Option<Arc<Seat>>,
    pub issuer: Option<Issuer>,
    signed_in: Mutex<HashMap<String, Arc<Seat>>>,
}

/// One principal's server and queue.
pub struct Seat {
    pub mcp: StreamableHttpService<Server, NeverSessionManager>,
    queue: Arc<Semaphore>,
}

impl Callers {
    pub fn new(
        gateway: &Arc<Gateway>,
        metrics: &Arc<Metrics>,
        principals: Vec<(TokenHash, Identity)>,
        anyone: Option<Identity>,
        oauth: Option<OAuth>,
        previous: Option<&Self>,
    ) -> Self {
        let mut callers = Self {
            gateway: Arc::clone(gateway),
            metrics: Arc::clone(metrics),
            several: principals.len() > 1 || oauth.is_some(),
            by_token: HashMap::new(),
            anyone: None,
            issuer: oauth.map(|oauth| Issuer::new(oauth, previous.and_then(|callers| callers.issuer.as_ref()))),
            signed_in: Mutex::default(),
        };
        // One principal of each role is enough to show the operator the role's mistakes.
        let mut roles = HashSet::new();
        let mut seat = |identity: Identity| {
            let first_of_role = roles.insert(identity.role.name.clone());
            callers.seat(identity, first_of_role)
        };
        let by_token = principals.into_iter().map(|(token, identity)| (token, seat(identity))).collect();
        (callers.anyone, callers.by_token) = (anyone.map(seat), by_token);
        callers
    }

    pub async fn identify(&self, headers: &HeaderMap) -> Result<Arc<Seat>, Rejection> {
        if let Some(anyone) = &self.anyone {
            return Ok(Arc::clone(anyone));
        }
        let token = bearer_token(headers).ok_or(Rejection::NoToken)?;
        // The time that this takes depends on the hash alone, which tells nothing of any token.
        if let Some(seat) = self.by_token.get(&TokenHash::of(token)) {
            return Ok(Arc::clone(seat));
        }
        let issuer = self.issuer.as_ref().ok_or(Rejection::BadToken("the token is not known"))?;
        let identity = issuer.identify(token, self.gateway.policy()).await?;
        let key = format!("{:?}", (&identity.name, &identity.role.name, &identity.attributes));
        let mut signed_in = self.signed_in.lock();
        if signed_in.len() >= REMEMBERED_CALLERS && !signed_in.contains_key(&key) {
            signed_in.retain(|_, seat| Arc::strong_count(seat) > 1);
        }
        Ok(Arc::clone(signed_in.entry(key).or_insert_with(|| self.seat(identity, false))))
    }

    fn seat(&self, identity: Identity, prepare: bool) -> Arc<Seat> {
        let principal = if self.several { Principal::among_others } else { Principal::new }(&self.gateway, identity);
        if prepare {
            principal.prepare();
        }
        let server = Server { principal, watcher: Watcher::Metrics(Arc::clone(&self.metrics)) };
        // Hosts and origins are checked before this, for every path.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_legacy_session_mode(false)
            .with_json_response(true);
        let mcp = StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config);
        Arc::new(Seat { mcp, queue: Arc::new(Semaphore::new(QUEUE_BYTES)) })
    }
}

impl Seat {
    /// A place in the queue for a request of this size.
    pub fn enqueue(&self, bytes: u32) -> Result<OwnedSemaphorePermit, Rejection> {
        Arc::clone(&self.queue).try_acquire_many_owned(bytes.max(LEAST_REQUEST_BYTES)).map_err(|_| Rejection::QueueFull)
    }
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(token.trim()).filter(|token| scheme.eq_ignore_ascii_case("bearer") && !token.is_empty())
}
