//! The server on standard input and output.

mod outbox;
mod transport;
mod vigil;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use tokio_util::sync::CancellationToken;

use self::outbox::{Outbox, Output};
use self::transport::{Input, Streams};
pub(super) use self::vigil::Vigil;
use super::{Server, Watcher};
use crate::gateway::Principal;

/// How long calls may go on once standard input has closed: `echo … | sqlward serve` still gets its answers.
const LAST_CALLS: Duration = Duration::from_secs(1);

/// Returns when the client has left or `shutdown` fires. The caller then closes the gateway.
pub async fn serve(principal: Arc<Principal>, shutdown: impl Future<Output = ()>) -> anyhow::Result<()> {
    let (input, output) = streams()?;
    #[cfg(target_os = "linux")]
    widen_pipe(principal.limits().max_bytes);
    let (outbox, closed) = (Outbox::new(output), CancellationToken::new());
    let conversation = async {
        let ended = converse(principal, Streams::new(input, outbox.clone(), closed.clone())).await;
        outbox.emptied().await;
        ended
    };
    let client_left = async {
        closed.cancelled().await;
        tokio::time::sleep(LAST_CALLS).await;
        outbox.emptied().await;
    };
    tokio::select! {
        ended = conversation => ended,
        () = client_left => Ok(()),
        () = shutdown => Ok(()),
    }
}

async fn converse(principal: Arc<Principal>, transport: Streams) -> anyhow::Result<()> {
    // This boxes rmcp's own part of each request's future too.
    let server = Server { principal, watcher: Watcher::Vigil(Vigil::start()) }.into_dyn();
    match server.serve(transport).await {
        Ok(service) => Ok(service.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(anyhow::Error::from(error).context("the MCP handshake failed")),
    }
}

/// Polled by the runtime itself wherever they can be, which saves two thread hand-offs a call.
fn streams() -> io::Result<(Input, Output)> {
    #[cfg(unix)]
    if let (Some(input), Some(output)) = (socket(io::stdin()), socket(io::stdout())) {
        let polled = |socket: std::os::unix::net::UnixStream| {
            socket.set_nonblocking(true)?;
            tokio::net::UnixStream::from_std(socket)
        };
        return Ok((Box::new(polled(input)?), Box::new(polled(output)?)));
    }
    let (input, output) = rmcp::transport::io::stdio_pipes();
    Ok((Box::new(input), Box::new(output)))
}

/// A reply that fits the pipe goes out at once, and not in turns with the client.
#[cfg(target_os = "linux")]
fn widen_pipe(longest_reply: usize) {
    /// The most that the kernel allows by default.
    const WIDEST: usize = 1 << 20;
    let (output, wanted) = (io::stdout(), longest_reply.min(WIDEST));
    if rustix::pipe::fcntl_getpipe_size(&output).is_ok_and(|size| size < wanted)
        && let Err(error) = rustix::pipe::fcntl_setpipe_size(&output, wanted)
    {
        tracing::debug!(%error, "cannot widen the pipe");
    }
}

/// Node gives its child processes sockets, not pipes.
#[cfg(unix)]
fn socket(stream: impl std::os::fd::AsFd) -> Option<std::os::unix::net::UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(stream.as_fd().try_clone_to_owned().ok()?);
    socket.local_addr().is_ok().then_some(socket)
}
