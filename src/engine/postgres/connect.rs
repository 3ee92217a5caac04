//! Opens connections, and the side connections that cancel their queries.

use std::future::poll_fn;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
#[cfg(unix)]
use tokio::net::UnixStream;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres::{CancelToken, Config};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::either::Either;

use super::connection::Connection;
use super::errors::cause;
use super::passfile;
use super::wire::{Phase, Seen, Wire};
use crate::dialect::Dialect;
use crate::engine::dial::{Attempt, ConnectError};
use crate::engine::pool::{Driver, Pool};
use crate::engine::tls::{Tls, TlsFiles, TlsMode};
use crate::engine::url::{Address, Keepalive, PostgresUrl, Server, SessionKind};

type Transport = Either<TcpStream, UnixStream>;
/// Never opened.
#[cfg(not(unix))]
type UnixStream = TcpStream;

pub(super) type Plain = Wire<Transport>;
pub(super) type Encrypted = Wire<<MakeRustlsConnect as MakeTlsConnect<Transport>>::Stream>;

pub(super) struct Connector {
    url: PostgresUrl,
}

/// The way that a connection took, which its cancel request must take too.
#[derive(Clone)]
pub(super) struct Route {
    peer: Peer,
    handshake: Handshake,
}

#[derive(Clone)]
enum Peer {
    Tcp(SocketAddr),
    Socket(PathBuf),
}

impl Driver for Connector {
    type Connection = Connection;

    async fn connect(&self, attempt: &Attempt<'_>) -> Result<Connection, ConnectError> {
        let config = self.config(attempt)?;
        let (stream, route) = self.open(attempt).await.map_err(|error| ConnectError::new(error.to_string()))?;
        let phase = if attempt.tls.is_some() { Phase::AskingForTls } else { Phase::Messages };
        let seen = Arc::new(Mutex::new(Seen { phase, ..Seen::default() }));
        let mut login = pin!(config.connect_raw(Wire::new(stream, seen.clone()), route.handshake.clone()));
        let login = poll_fn(|context| {
            let progress = login.as_mut().poll(context);
            attempt.step(match seen.lock().phase {
                Phase::AskingForTls => "waiting for the server's first reply",
                Phase::Handshake => "setting up TLS",
                Phase::Messages => "logging in",
            });
            progress
        });
        let (client, driver) = login.await.map_err(|error| login_error(&error, attempt, &seen.lock()))?;
        attempt.step("setting up the session");
        let mut connection = Connection::new(client, driver, seen, route);
        connection.schemas = self.url.schemas.as_deref().map(schema_list);
        connection.set_up(self.wanted_kind(attempt)).await.map_err(ConnectError::new)?;
        Ok(connection)
    }

    fn is_reusable(&self, connection: &Connection) -> bool {
        connection.is_reusable()
    }

    async fn abort(&self, connection: Connection, _pool: &Pool<Self>) {
        connection.abort().await;
    }
}

impl Connector {
    pub fn new(url: &PostgresUrl) -> Self {
        Self { url: url.clone() }
    }

    /// To prefer a standby is to go through the hosts twice: for a standby, then for any.
    pub fn servers_to_try(&self) -> Server {
        let mut server = self.url.server.clone();
        if self.url.session_kind == SessionKind::PreferStandby {
            server.endpoints.extend_from_within(..);
        }
        server
    }

    fn wanted_kind(&self, attempt: &Attempt<'_>) -> SessionKind {
        let is_second_pass = attempt.position >= self.url.server.endpoints.len();
        if is_second_pass { SessionKind::Any } else { self.url.session_kind }
    }

    fn config(&self, attempt: &Attempt<'_>) -> Result<Config, ConnectError> {
        let url = &self.url;
        let user = url.server.user.clone().or_else(|| whoami::username().ok());
        let user = user.ok_or_else(|| ConnectError::new("the URL names no user"))?;
        let database = url.server.database.as_ref().unwrap_or(&user);
        let mut config = Config::new();
        config.user(&user).dbname(database).channel_binding(url.channel_binding).ssl_negotiation(url.negotiation);
        config.application_name(url.application_name.as_deref().unwrap_or(env!("CARGO_PKG_NAME")));
        config.ssl_mode(match attempt.tls {
            None => SslMode::Disable,
            Some(Tls { mode: TlsMode::Prefer, .. }) => SslMode::Prefer,
            Some(_) => SslMode::Require,
        });
        if let Some(options) = &url.options {
            config.options(options);
        }
        let stored = || passfile::find(url.passfile.as_deref(), attempt.address, database, &user);
        if let Some(password) = attempt.password.map(str::to_owned).or_else(stored) {
            config.password(password);
        }
        Ok(config)
    }

    async fn open(&self, attempt: &Attempt<'_>) -> io::Result<(Transport, Route)> {
        let (stream, peer, host) = match attempt.address {
            Address::Socket(path) => (open_socket(path).await?, Peer::Socket(path.clone()), String::new()),
            Address::Tcp { host, port } => {
                let stream = match self.url.host_address {
                    Some(address) => TcpStream::connect((address, *port)).await?,
                    None => TcpStream::connect((host.as_str(), *port)).await?,
                };
                stream.set_nodelay(true)?;
                if let Some(keepalive) = self.url.keepalive {
                    SockRef::from(&stream).set_tcp_keepalive(&tcp_keepalive(keepalive))?;
                }
                let peer = Peer::Tcp(stream.peer_addr()?);
                (Either::Left(stream), peer, host.clone())
            }
        };
        let mode = attempt.tls.map_or(TlsMode::Disable, |tls| tls.mode);
        Ok((stream, Route { peer, handshake: Handshake { host, mode, files: self.url.server.tls.clone() } }))
    }
}

fn login_error(error: &tokio_postgres::Error, attempt: &Attempt<'_>, seen: &Seen) -> ConnectError {
    // How PostgreSQL's pg_hba.conf and PgBouncer turn a transport away.
    let codes = [SqlState::INVALID_AUTHORIZATION_SPECIFICATION, SqlState::PROTOCOL_VIOLATION];
    let turned_away = error.code().is_some_and(|code| codes.contains(code));
    let took_intended_transport = seen.encrypted == attempt.tls.is_some();
    ConnectError::new(cause(error))
        .transport_matters(seen.phase == Phase::Handshake || (turned_away && took_intended_transport))
}

fn schema_list(names: &str) -> String {
    names.split(',').map(|name| Dialect::Postgres.identifier(name.trim())).collect::<Vec<_>>().join(",")
}

fn tcp_keepalive(Keepalive { idle, interval, count }: Keepalive) -> TcpKeepalive {
    let keepalive = idle.into_iter().fold(TcpKeepalive::new(), TcpKeepalive::with_time);
    let keepalive = interval.into_iter().fold(keepalive, TcpKeepalive::with_interval);
    count.into_iter().fold(keepalive, TcpKeepalive::with_retries)
}

#[cfg(unix)]
async fn open_socket(path: &std::path::Path) -> io::Result<Transport> {
    Ok(Either::Right(UnixStream::connect(path).await?))
}

#[cfg(not(unix))]
async fn open_socket(_path: &std::path::Path) -> io::Result<Transport> {
    Err(io::Error::other("this system has no unix sockets"))
}

impl Route {
    pub fn is_socket(&self) -> bool {
        matches!(self.peer, Peer::Socket(_))
    }

    pub async fn cancel(self, token: CancelToken) -> io::Result<()> {
        let stream = match &self.peer {
            Peer::Tcp(address) => Either::Left(TcpStream::connect(address).await?),
            Peer::Socket(path) => open_socket(path).await?,
        };
        let seen = Arc::new(Mutex::new(Seen { server_closes_first: true, ..Seen::default() }));
        token.cancel_query_raw(Wire::new(stream, seen), self.handshake).await.map_err(io::Error::other)
    }
}

/// Puts TLS beneath the watched wire. Certificates are read only once the server has agreed to it.
#[derive(Clone)]
struct Handshake {
    host: String,
    mode: TlsMode,
    files: TlsFiles,
}

impl TlsConnect<Plain> for Handshake {
    type Stream = Encrypted;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Encrypted>>;

    fn connect(self, wire: Plain) -> Self::Future {
        Box::pin(async move {
            let (stream, seen) = wire.into_parts();
            seen.lock().phase = Phase::Handshake;
            let mut config = Tls { mode: self.mode, files: &self.files }.client_config().map_err(io::Error::other)?;
            config.alpn_protocols = vec![b"postgresql".to_vec()];
            let mut maker = MakeRustlsConnect::new(config);
            let connector = MakeTlsConnect::<Transport>::make_tls_connect(&mut maker, &self.host);
            let stream = connector.map_err(io::Error::other)?.connect(stream).await?;
            seen.lock().phase = Phase::Messages;
            seen.lock().encrypted = true;
            Ok(Wire::new(stream, seen))
        })
    }
}
