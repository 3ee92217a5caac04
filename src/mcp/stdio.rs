//! The server on standard input and output.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rmcp::service::{RxJsonRpcMessage, ServerInitializeError, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use super::Server;
use crate::gateway::Principal;

/// How long calls may go on once standard input has closed: `echo … | sqlward serve` still gets its answers.
const LAST_CALLS: Duration = Duration::from_secs(1);

/// Returns when the client has left or `shutdown` fires. The caller then closes the gateway.
pub async fn serve(principal: Arc<Principal>, shutdown: impl Future<Output = ()>) -> anyhow::Result<()> {
    let (input, output) = streams()?;
    let closed = CancellationToken::new();
    let transport = Watched { inner: AsyncRwTransport::new_server(input, output), closed: closed.clone() };
    let conversation = async {
        match (Server { principal, metrics: None }).serve(transport).await {
            Ok(service) => Ok(service.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(anyhow::Error::from(error).context("the MCP handshake failed")),
        }
    };
    let client_left = async {
        closed.cancelled().await;
        tokio::time::sleep(LAST_CALLS).await;
    };
    tokio::select! {
        ended = conversation => ended,
        () = client_left => Ok(()),
        () = shutdown => Ok(()),
    }
}

type Streams = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>);

/// Polled by the runtime itself wherever they can be, which saves two thread hand-offs a call.
fn streams() -> io::Result<Streams> {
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

/// Node gives its child processes sockets, not pipes.
#[cfg(unix)]
fn socket(stream: impl std::os::fd::AsFd) -> Option<std::os::unix::net::UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(stream.as_fd().try_clone_to_owned().ok()?);
    socket.local_addr().is_ok().then_some(socket)
}

/// Tells when the input ends. rmcp would let running calls go on for five seconds more.
struct Watched<T> {
    inner: T,
    closed: CancellationToken,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.inner.receive().await;
        if message.is_none() {
            self.closed.cancel();
        }
        message
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
