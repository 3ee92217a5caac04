//! The paths, and the checks on the way to each.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Json, Router};
use http_body_util::BodyExt;

use super::Service;
use super::oauth::METADATA_PATH;
use super::origin::share_with;
use super::rejection::Rejection;
use super::site::Site;

const LONGEST_BODY: u32 = 1 << 20;
/// So much of a body that is too long is read and dropped, since most clients read no answer until they have sent all.
const LONGEST_DRAINED: usize = 8 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// The two ends of a request's connection.
#[derive(Debug, Clone, Copy)]
pub struct Ends {
    pub peer: SocketAddr,
    pub local: SocketAddr,
}

pub fn router(service: Arc<Service>) -> Router {
    Router::new()
        .route("/mcp", any(mcp))
        .route("/mcp/", any(mcp))
        .route("/metrics", get(metrics))
        .route(METADATA_PATH, get(resource_metadata))
        .route(&format!("{METADATA_PATH}/{{*resource}}"), get(resource_metadata))
        .route_layer(middleware::from_fn_with_state(Arc::clone(&service), admit))
        // Probes come by any name, and learn nothing.
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .with_state(service)
}

/// A handler's rejection rides in its response to [`admit`], which knows how to word and record it.
impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        (self.kind().0, Extension(self)).into_response()
    }
}

async fn admit(
    State(service): State<Arc<Service>>,
    Extension(ends): Extension<Ends>,
    mut request: Request,
    next: Next,
) -> Response {
    let site = service.site.load_full();
    let host = host(request.headers()).to_owned();
    let origin = request.headers().get(header::ORIGIN).cloned();
    let reject = |rejection: Rejection| {
        service.metrics.count_rejection(rejection.kind().1);
        service.rejections.record(&rejection, ends.peer, &host);
        let issuer = site.callers.issuer.as_ref();
        rejection.response(issuer.map_or_default(|issuer| issuer.sign_in(&site.own_url(&host))))
    };
    if let Err(rejection) = site.allowed.check(&host, origin.as_ref(), ends.local.ip()) {
        return reject(rejection);
    }
    let asked_headers = request.headers().get(header::ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let mut response = if request.method() == Method::OPTIONS {
        StatusCode::NO_CONTENT.into_response()
    } else {
        request.extensions_mut().insert(Arc::clone(&site));
        next.run(request).await
    };
    if let Some(rejection) = response.extensions_mut().remove() {
        response = reject(rejection);
    }
    if let Some(origin) = origin {
        share_with(origin, asked_headers, response.headers_mut());
    }
    response
}

async fn mcp(Extension(site): Extension<Arc<Site>>, request: Request) -> Result<Response, Rejection> {
    let (mut parts, body) = request.into_parts();
    let seat = site.callers.identify(&parts.headers).await?;
    parts.headers.remove(header::AUTHORIZATION);
    let declared = body.size_hint().upper().and_then(|bytes| u32::try_from(bytes).ok());
    let _place = seat.enqueue(declared.unwrap_or(LONGEST_BODY).min(LONGEST_BODY))?;
    let body = tokio::time::timeout(BODY_TIMEOUT, read(body)).await.unwrap_or(Err(Rejection::SlowBody))?;
    Ok(seat.mcp.handle(Request::from_parts(parts, Body::from(body))).await.into_response())
}

async fn read(mut body: Body) -> Result<Vec<u8>, Rejection> {
    if body.size_hint().lower() > LONGEST_DRAINED as u64 {
        return Err(Rejection::TooLarge);
    }
    let (mut kept, mut length) = (Vec::new(), 0);
    while length <= LONGEST_DRAINED
        && let Some(frame) = body.frame().await
    {
        let data = frame.map_err(|_| Rejection::SlowBody)?.into_data().unwrap_or_default();
        length += data.len();
        if length <= LONGEST_BODY as usize {
            kept.extend_from_slice(&data);
        }
    }
    if length == kept.len() { Ok(kept) } else { Err(Rejection::TooLarge) }
}

async fn metrics(
    State(service): State<Arc<Service>>,
    Extension(site): Extension<Arc<Site>>,
    headers: HeaderMap,
) -> Result<Response, Rejection> {
    site.callers.identify(&headers).await?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], service.metrics.to_string()).into_response())
}

async fn resource_metadata(Extension(site): Extension<Arc<Site>>, headers: HeaderMap) -> Response {
    match &site.callers.issuer {
        Some(issuer) => Json(issuer.resource_metadata(&site.own_url(host(&headers)))).into_response(),
        None => StatusCode::NOT_FOUND.into_response(),
    }
}

async fn readiness(State(service): State<Arc<Service>>) -> (StatusCode, &'static str) {
    match service.site.load_full().gateway.is_ready().await {
        true => (StatusCode::OK, "ready\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
    }
}

fn host(headers: &HeaderMap) -> &str {
    headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default()
}

impl Site {
    /// The URL of `/mcp` under an allowed `Host`. OAuth needs HTTPS everywhere but on loopback, so a proxy must have it.
    fn own_url(&self, host: &str) -> String {
        let is_local = ["localhost", "127.0.0.1", "[::1]"].iter().any(|name| host.starts_with(name));
        format!("{}://{host}/mcp", if is_local && self.tls.is_none() { "http" } else { "https" })
    }
}
