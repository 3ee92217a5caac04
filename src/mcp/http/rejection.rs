//! Requests that are turned away before they reach a tool.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};

const LINES_A_MINUTE: NonZeroU32 = NonZeroU32::new(20).unwrap();

/// No message quotes the request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("the Host header is not allowed: the operator can list it in allowed_hosts under [http]")]
    Host,
    #[error("the Origin header is not allowed: the operator can list it in allowed_origins under [http]")]
    Origin,
    #[error("send a token in the header Authorization: Bearer TOKEN")]
    NoToken,
    #[error("{0}")]
    BadToken(&'static str),
    /// The token is good, and gives no role.
    #[error("{0}")]
    NoRole(&'static str),
    #[error("the token cannot be checked, since the issuer's keys cannot be fetched")]
    NoKeys,
    #[error("the body is larger than 1 MiB")]
    TooLarge,
    #[error("the body did not arrive in time")]
    SlowBody,
    #[error("too many of your requests are waiting")]
    QueueFull,
}

impl Rejection {
    /// The status, and the label in metrics.
    pub fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::Host => (StatusCode::FORBIDDEN, "host"),
            Self::Origin => (StatusCode::FORBIDDEN, "origin"),
            Self::NoToken => (StatusCode::UNAUTHORIZED, "no_token"),
            Self::BadToken(_) => (StatusCode::UNAUTHORIZED, "bad_token"),
            Self::NoRole(_) => (StatusCode::FORBIDDEN, "no_role"),
            Self::NoKeys => (StatusCode::SERVICE_UNAVAILABLE, "no_keys"),
            Self::TooLarge => (StatusCode::PAYLOAD_TOO_LARGE, "too_large"),
            Self::SlowBody => (StatusCode::REQUEST_TIMEOUT, "slow_body"),
            Self::QueueFull => (StatusCode::TOO_MANY_REQUESTS, "queue_full"),
        }
    }

    /// `sign_in` holds the parameters of `WWW-Authenticate` that lead an OAuth client to the issuer.
    pub fn response(&self, sign_in: Vec<(&str, String)>) -> Response {
        let mut response = (self.kind().0, format!("{self}\n")).into_response();
        let mut challenge = vec![("realm", "sqlward".to_owned())];
        match self {
            Self::NoToken => {}
            Self::BadToken(reason) => {
                challenge.extend([("error", "invalid_token".to_owned()), ("error_description", (*reason).to_owned())]);
            }
            Self::NoKeys | Self::QueueFull => {
                response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
                return response;
            }
            _ => return response,
        }
        let quoted = |(name, value): (&str, String)| format!("{name}=\"{}\"", value.replace(['"', '\\'], ""));
        let parameters: Vec<_> = challenge.into_iter().chain(sign_in).map(quoted).collect();
        let value = HeaderValue::try_from(format!("Bearer {}", parameters.join(", ")));
        response.headers_mut().insert(header::WWW_AUTHENTICATE, value.unwrap_or(HeaderValue::from_static("Bearer")));
        response
    }
}

/// Logs rejections at a bounded rate, so that a flood cannot fill the disk. Metrics count them all.
pub struct Log {
    lines: DefaultDirectRateLimiter,
    unlogged: AtomicU64,
}

impl Default for Log {
    fn default() -> Self {
        Self { lines: RateLimiter::direct(Quota::per_minute(LINES_A_MINUTE)), unlogged: AtomicU64::new(0) }
    }
}

impl Log {
    pub fn record(&self, rejection: &Rejection, peer: SocketAddr, host: &str) {
        if self.lines.check().is_err() {
            self.unlogged.fetch_add(1, Ordering::Relaxed);
            return;
        }
        let unlogged_before = Some(self.unlogged.swap(0, Ordering::Relaxed)).filter(|&count| count > 0);
        let host = crate::refusal::excerpt(host);
        tracing::warn!(%peer, host, unlogged_before, "a request was turned away: {rejection}");
    }
}
