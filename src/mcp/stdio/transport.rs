//! rmcp's transport over two streams, but it reads tool calls and starts replies sooner, and tells when input ends.

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequest, ClientRequest, Extensions, GetExtensions, GetMeta, JsonRpcMessage, JsonRpcRequest,
    RequestMetaObject,
};
use rmcp::service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncRead;
use tokio_util::sync::CancellationToken;

use super::outbox::Outbox;

pub type Input = Box<dyn AsyncRead + Send + Unpin>;

pub struct Streams {
    inner: AsyncRwTransport<CallsFirst, Input, Outbox>,
    outbox: Outbox,
    closed: CancellationToken,
}

impl Streams {
    /// `closed` fires when the input ends. rmcp would let running calls go on for five seconds more.
    pub fn new(input: Input, outbox: Outbox, closed: CancellationToken) -> Self {
        Self { inner: AsyncRwTransport::new(input, outbox.clone()), outbox, closed }
    }
}

impl Transport<RoleServer> for Streams {
    type Error = std::io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        std::future::ready(self.outbox.send(&message))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        while let Some(message) = self.inner.receive().await {
            match message {
                JsonRpcMessage::Request(JsonRpcRequest { id, request, jsonrpc: _ }) => {
                    return Some(JsonRpcMessage::request(request.0, id));
                }
                JsonRpcMessage::Notification(notification) => return Some(JsonRpcMessage::Notification(notification)),
                // The server asks nothing, and before the handshake a stray answer would end it.
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
            }
        }
        self.closed.cancel();
        None
    }

    fn close(&mut self) -> impl Future<Output = Result<(), Self::Error>> + Send {
        self.inner.close()
    }
}

/// The server's role, but for how a request is read. rmcp tries thirteen other kinds before a tool call, and makes an
/// error message for each, which is a tenth of the work of a lookup.
#[derive(Debug, Clone, Copy)]
struct CallsFirst;

impl ServiceRole for CallsFirst {
    type Req = <RoleServer as ServiceRole>::Req;
    type Resp = <RoleServer as ServiceRole>::Resp;
    type Not = <RoleServer as ServiceRole>::Not;
    type PeerReq = Request;
    type PeerResp = <RoleServer as ServiceRole>::PeerResp;
    type PeerNot = <RoleServer as ServiceRole>::PeerNot;
    type InitializeError = <RoleServer as ServiceRole>::InitializeError;
    type Info = <RoleServer as ServiceRole>::Info;
    type PeerInfo = <RoleServer as ServiceRole>::PeerInfo;
    const IS_CLIENT: bool = false;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(from = "Reading")]
struct Request(ClientRequest);

#[derive(Deserialize)]
#[serde(untagged)]
enum Reading {
    Call(Box<CallToolRequest>),
    Other(Box<ClientRequest>),
}

impl From<Reading> for Request {
    fn from(reading: Reading) -> Self {
        Self(match reading {
            Reading::Call(call) => (*call).into(),
            Reading::Other(other) => *other,
        })
    }
}

impl GetMeta for Request {
    type Metadata = RequestMetaObject;

    fn get_meta_mut(&mut self) -> &mut RequestMetaObject {
        self.0.get_meta_mut()
    }

    fn get_meta(&self) -> &RequestMetaObject {
        self.0.get_meta()
    }
}

impl GetExtensions for Request {
    fn extensions(&self) -> &Extensions {
        self.0.extensions()
    }

    fn extensions_mut(&mut self) -> &mut Extensions {
        self.0.extensions_mut()
    }
}
