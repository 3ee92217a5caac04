//! The issuer's public keys, fetched when first needed and again when they grow old or a token names a new one.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use arc_swap::ArcSwapOption;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use serde::Deserialize;
use tokio::sync::{Mutex, OwnedMutexGuard};
use url::Url;

use crate::engine::tls::{Tls, TlsFiles, TlsMode};
use crate::mcp::http::rejection::Rejection;

/// A key that the issuer withdraws is refused after about this long.
const REFRESH_AGE: Duration = Duration::from_secs(5 * 60);
/// While the issuer cannot be reached, its last keys serve for this long.
const LONGEST_AGE: Duration = Duration::from_secs(60 * 60);
const FETCHES_A_MINUTE: NonZeroU32 = NonZeroU32::new(6).unwrap();
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_DOCUMENT: usize = 1 << 20;

pub struct Keys {
    url: Url,
    set: ArcSwapOption<KeySet>,
    fetching: Arc<Mutex<()>>,
    /// Anyone can send a token that names an unknown key.
    fetches: DefaultDirectRateLimiter,
}

struct KeySet {
    keys: Vec<(Jwk, DecodingKey)>,
    fetched: Instant,
}

impl Keys {
    pub fn new(url: Url) -> Self {
        let fetches = RateLimiter::direct(Quota::per_minute(FETCHES_A_MINUTE));
        Self { url, set: ArcSwapOption::empty(), fetching: Arc::default(), fetches }
    }

    /// The keys that may have signed a token with this header.
    pub async fn for_token(self: &Arc<Self>, header: &Header) -> Result<Vec<DecodingKey>, Rejection> {
        let asked = Instant::now();
        let known = self.usable().filter(|set| !set.matching(header).is_empty());
        let turn = match known {
            None => Some(Arc::clone(&self.fetching).lock_owned().await),
            // One caller refreshes, and the others need not wait for it.
            Some(set) if set.fetched.elapsed() > REFRESH_AGE => Arc::clone(&self.fetching).try_lock_owned().ok(),
            Some(_) => None,
        };
        if turn.is_some() && self.usable().is_none_or(|set| set.fetched < asked) && self.fetches.check().is_ok() {
            // A task, or callers that hang up could waste every fetch.
            _ = tokio::spawn(Arc::clone(self).refresh(turn)).await;
        }
        Ok(self.usable().ok_or(Rejection::NoKeys)?.matching(header))
    }

    async fn refresh(self: Arc<Self>, _turn: Option<OwnedMutexGuard<()>>) {
        match self.fetch().await {
            Ok(set) => self.set.store(Some(Arc::new(set))),
            Err(error) => tracing::error!(error = format!("{error:#}"), "cannot fetch the keys at oauth.jwks_url"),
        }
    }

    fn usable(&self) -> Option<Arc<KeySet>> {
        self.set.load_full().filter(|set| set.fetched.elapsed() < LONGEST_AGE)
    }

    async fn fetch(&self) -> anyhow::Result<KeySet> {
        let mut response = self.client()?.get(self.url.clone()).send().await?.error_for_status()?;
        let mut document = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            document.extend_from_slice(&chunk);
            ensure!(document.len() <= LONGEST_DOCUMENT, "the document is larger than 1 MiB");
        }
        KeySet::parse(&document)
    }

    fn client(&self) -> anyhow::Result<reqwest::Client> {
        let secure = self.url.scheme() == "https";
        let tls =
            Tls { mode: if secure { TlsMode::VerifyFull } else { TlsMode::Disable }, files: &TlsFiles::default() };
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls.client_config().map_err(anyhow::Error::msg)?)
            .user_agent(env!("CARGO_PKG_NAME"))
            .timeout(FETCH_TIMEOUT);
        // Plain HTTP is for loopback, and must not be led away from there.
        let builder = if secure {
            builder.https_only(true)
        } else {
            builder.no_proxy().redirect(reqwest::redirect::Policy::none())
        };
        Ok(builder.build()?)
    }
}

impl KeySet {
    /// Passes over keys of kinds that are not understood, so that one such does not lock everyone out.
    fn parse(document: &[u8]) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Document {
            keys: Vec<serde_json::Value>,
        }
        let keys = serde_json::from_slice::<Document>(document)?.keys.into_iter().filter_map(|key| {
            let description: Jwk = serde_json::from_value(key).ok()?;
            let signs = matches!(description.common.public_key_use, None | Some(PublicKeyUse::Signature));
            let key = DecodingKey::from_jwk(&description).ok().filter(|_| signs)?;
            Some((description, key))
        });
        Ok(Self { keys: keys.collect(), fetched: Instant::now() })
    }

    fn matching(&self, header: &Header) -> Vec<DecodingKey> {
        let fits = |(Jwk { common, .. }, key): &&(Jwk, DecodingKey)| {
            (header.kid.is_none() || header.kid == common.key_id)
                && key.family() == header.alg.family()
                && common.key_algorithm.is_none_or(|algorithm| algorithm.to_string().parse().ok() == Some(header.alg))
        };
        self.keys.iter().filter(fits).map(|(_, key)| key.clone()).collect()
    }
}
