//! Connections: accepting them, timing slow ones out, and closing them at the end.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Service;
use super::routes::{Ends, router};

/// More wait to be accepted. It leaves room for the databases and the audit log among the usual 1,024 open files.
const MOST_CONNECTIONS: usize = 768;
/// For a TLS handshake, for a request's headers, and between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_HEADERS: usize = 64 << 10;
/// How long calls may go on after the signal to stop. Container runtimes kill after ten seconds.
const FINISHING_TIME: Duration = Duration::from_secs(5);
const LAST_REPLIES: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub async fn serve(listener: TcpListener, service: &Arc<Service>, shutdown: impl Future<Output = ()>) {
    let (connections, closing) = (TaskTracker::new(), CancellationToken::new());
    tokio::select! {
        () = accept(listener, service, &connections, &closing) => {}
        () = shutdown => {}
    }
    tracing::info!("stopping");
    closing.cancel();
    connections.close();
    _ = timeout(FINISHING_TIME, connections.wait()).await;
    service.site.load_full().gateway.close().await;
    _ = timeout(LAST_REPLIES, connections.wait()).await;
}

async fn accept(listener: TcpListener, service: &Arc<Service>, connections: &TaskTracker, closing: &CancellationToken) {
    let router = router(Arc::clone(service));
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let (tls, router, closing) = (service.site.load().tls.clone(), router.clone(), closing.child_token());
                connections.spawn(async move {
                    if let Err(error) = connect(stream, tls, router, closing).await {
                        tracing::debug!(%error, "a connection ended badly");
                    }
                    drop(place);
                });
            }
            Err(error) => {
                tracing::debug!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

async fn connect(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    closing: CancellationToken,
) -> anyhow::Result<()> {
    let ends = Ends { peer: stream.peer_addr()?, local: stream.local_addr()? };
    stream.set_nodelay(true)?;
    // Drops a client that stops reading its responses.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(3 * HEADER_TIMEOUT))?;
    match tls {
        Some(tls) => converse(timeout(HEADER_TIMEOUT, tls.accept(stream)).await??, ends, router, closing).await,
        None => converse(stream, ends, router, closing).await,
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    ends: Ends,
    router: Router,
    closing: CancellationToken,
) -> anyhow::Result<()> {
    let router = TowerToHyperService::new(router);
    let answer = service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(ends);
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(LONGEST_HEADERS);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), answer));
    tokio::select! {
        ended = connection.as_mut() => return Ok(ended?),
        () = closing.cancelled() => connection.as_mut().graceful_shutdown(),
    }
    Ok(connection.await?)
}
