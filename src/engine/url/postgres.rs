//! PostgreSQL URLs, as libpq reads them, with the few options that hosting providers add.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio_postgres::config::{ChannelBinding, SslNegotiation};

use super::parts::{Options, Parts};
use super::{Address, Endpoint, Server, UrlError, resolve_path};
use crate::engine::Password;
use crate::engine::tls::{Authority, TlsFiles, TlsMode};

const DEFAULT_PORT: u16 = 5432;
const SECOND: Duration = Duration::from_secs(1);
/// Where the usual builds keep their socket.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

#[derive(Debug, Clone, PartialEq)]
pub struct PostgresUrl {
    pub server: Server,
    /// Where to connect, in place of looking the host up.
    pub host_address: Option<IpAddr>,
    /// In place of `~/.pgpass`.
    pub passfile: Option<PathBuf>,
    pub application_name: Option<String>,
    /// Command-line options for the server's process: `-c search_path=shop`.
    pub options: Option<String>,
    /// A `search_path`, as Prisma and JDBC give it.
    pub schemas: Option<String>,
    pub session_kind: SessionKind,
    pub channel_binding: ChannelBinding,
    pub negotiation: SslNegotiation,
    pub keepalive: Option<Keepalive>,
}

/// libpq's `target_session_attrs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SessionKind {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

/// TCP keepalives. What is absent stays as the system has it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Keepalive {
    pub idle: Option<Duration>,
    pub interval: Option<Duration>,
    pub count: Option<u32>,
}

type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn parse(text: &str, base: &Path, variable: Variable) -> Result<PostgresUrl, UrlError> {
    let variable = &|name: &str| variable(name).filter(|value| !value.is_empty());
    let Parts { user, password, hosts, database, mut options } = Parts::parse(text)?;
    let host_address = options.text(&["hostaddr"]).map(|address| address.parse::<IpAddr>()).transpose();
    let host_address = host_address.map_err(|_| UrlError("the URL option hostaddr must be one IP address".into()))?;
    let tls = tls_files(&mut options, base, variable)?;
    let addresses = addresses(hosts, host_address, &mut options, variable)?;
    let server = Server {
        endpoints: endpoints(addresses, host_address, &tls, &mut options)?,
        user: options.text(&["user"]).or(user).or_else(|| variable("PGUSER")),
        password: options.text(&["password"]).or(password).or_else(|| variable("PGPASSWORD")).map(Password::Given),
        database: options.text(&["dbname"]).or(database).or_else(|| variable("PGDATABASE")),
        tls,
        connect_timeout: options.duration(&["connecttimeout"], SECOND)?,
    };
    let fallback_name = options.text(&["fallbackapplicationname"]);
    let url = PostgresUrl {
        server,
        host_address,
        passfile: options.path(&["passfile"], base).or_else(|| variable("PGPASSFILE").map(PathBuf::from)),
        application_name: options.text(&["applicationname"]).or(fallback_name),
        options: options.text(&["options"]),
        schemas: options.text(&["schema", "currentschema", "searchpath"]),
        session_kind: options.choice(&["targetsessionattrs"], &SESSION_KINDS)?.unwrap_or(SessionKind::Any),
        channel_binding: options.choice(&["channelbinding"], &CHANNEL_BINDINGS)?.unwrap_or(ChannelBinding::Prefer),
        negotiation: options.choice(&["sslnegotiation"], &NEGOTIATIONS)?.unwrap_or(SslNegotiation::Postgres),
        keepalive: keepalive(&mut options)?,
    };
    accept_what_holds_anyway(&mut options)?;
    options.finish()?;
    Ok(url)
}

const SESSION_KINDS: [(&str, SessionKind); 6] = [
    ("any", SessionKind::Any),
    ("read-write", SessionKind::ReadWrite),
    ("read-only", SessionKind::ReadOnly),
    ("primary", SessionKind::Primary),
    ("standby", SessionKind::Standby),
    ("prefer-standby", SessionKind::PreferStandby),
];
const CHANNEL_BINDINGS: [(&str, ChannelBinding); 3] =
    [("disable", ChannelBinding::Disable), ("prefer", ChannelBinding::Prefer), ("require", ChannelBinding::Require)];
const NEGOTIATIONS: [(&str, SslNegotiation); 2] =
    [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
const TLS_MODES: [(&str, TlsMode); 7] = [
    ("disable", TlsMode::Disable),
    ("allow", TlsMode::Allow),
    ("prefer", TlsMode::Prefer),
    ("require", TlsMode::Require),
    ("no-verify", TlsMode::Require),
    ("verify-ca", TlsMode::VerifyCa),
    ("verify-full", TlsMode::VerifyFull),
];

fn addresses(
    hosts: Vec<(String, Option<u16>)>,
    host_address: Option<IpAddr>,
    options: &mut Options,
    variable: Variable,
) -> Result<Vec<Address>, UrlError> {
    let (mut names, mut ports): (Vec<String>, Vec<Option<u16>>) = hosts.into_iter().unzip();
    let implied = || host_address.map(|address| address.to_string()).or_else(|| variable("PGHOST"));
    if let Some(list) = options.text(&["host"]).or_else(|| implied().filter(|_| names == [""])) {
        names = list.split(',').map(str::to_owned).collect();
    }
    if let Some(list) = options.text(&["port"]).or_else(|| variable("PGPORT").filter(|_| ports == [None])) {
        let parsed: Result<_, _> = list.split(',').map(|port| port.parse().map(Some)).collect();
        ports = parsed.map_err(|_| UrlError("the URL option port, or PGPORT, is not a port number".into()))?;
    }
    if (ports.len() != 1 && ports.len() != names.len()) || (host_address.is_some() && names.len() != 1) {
        return Err(UrlError("the URL's hosts do not match its ports or its hostaddr in number".into()));
    }
    let pairs = names.into_iter().zip(ports.into_iter().cycle());
    Ok(pairs.flat_map(|(name, port)| addresses_of(name, port.unwrap_or(DEFAULT_PORT))).collect())
}

fn addresses_of(host: String, port: u16) -> Vec<Address> {
    let socket = |folder: &str| Address::Socket(Path::new(folder).join(format!(".s.PGSQL.{port}")));
    match host.as_str() {
        "" if cfg!(unix) => SOCKET_FOLDERS.map(socket).into(),
        "" => vec![Address::Tcp { host: "localhost".into(), port }],
        folder if folder.starts_with('/') => vec![socket(folder)],
        _ => vec![Address::Tcp { host, port }],
    }
}

fn endpoints(
    addresses: Vec<Address>,
    host_address: Option<IpAddr>,
    files: &TlsFiles,
    options: &mut Options,
) -> Result<Vec<Endpoint>, UrlError> {
    let mode = options.choice(&["sslmode"], &TLS_MODES)?;
    let wanted = options.flag(&["ssl", "requiressl"])?;
    let chosen = TlsMode::reconcile(mode, wanted).map_err(|conflict| UrlError(conflict.into()))?;
    let leaves_machine = host_address.is_some_and(|address| !address.is_loopback());
    let chosen = chosen.or(leaves_machine.then_some(TlsMode::VerifyFull));
    let on_loopback = if wanted == Some(true) { TlsMode::Require } else { TlsMode::Prefer };
    Ok(addresses.into_iter().map(|address| Endpoint::new(address, chosen, on_loopback, files)).collect())
}

fn tls_files(options: &mut Options, base: &Path, variable: Variable) -> Result<TlsFiles, UrlError> {
    let mut file = |name, fallback| {
        options.text(&[name]).map(|path| (path, base)).or_else(|| Some((variable(fallback)?, Path::new(""))))
    };
    let resolve = |(path, base): (String, &Path)| resolve_path(&path, base);
    let authority = file("sslrootcert", "PGSSLROOTCERT").map(|given| match given.0.as_str() {
        "system" => Authority::System,
        _ => Authority::File(resolve(given)),
    });
    let certificate = file("sslcert", "PGSSLCERT").map(resolve);
    let key = file("sslkey", "PGSSLKEY").map(resolve);
    TlsFiles::new(authority, certificate, key).map_err(|cause| UrlError(cause.into()))
}

fn keepalive(options: &mut Options) -> Result<Option<Keepalive>, UrlError> {
    let keepalive = Keepalive {
        idle: options.duration(&["keepalivesidle"], SECOND)?,
        interval: options.duration(&["keepalivesinterval"], SECOND)?,
        count: options.number(&["keepalivescount"])?.filter(|&count| count > 0),
    };
    Ok(options.flag(&["keepalives", "tcpkeepalive"])?.unwrap_or(true).then_some(keepalive))
}

fn accept_what_holds_anyway(options: &mut Options) -> Result<(), UrlError> {
    options.accept(&["clientencoding"], &["UTF8", "unicode", "auto"])?;
    options.accept(&["gssencmode"], &["disable", "prefer"])?;
    options.accept(&["loadbalancehosts"], &["disable"])?;
    options.accept(&["sslminprotocolversion"], &["TLSv1", "TLSv1.1", "TLSv1.2"])?;
    options.accept(&["sslmaxprotocolversion"], &["TLSv1.3"])?;
    options.accept(&["sslcompression", "preparethreshold", "statementcachesize"], &["0"])?;
    options.accept(&["sslsni"], &["1"])?;
    // No statement is ever prepared by name, so a pooler needs no special care.
    options.accept(&["pgbouncer"], &["true", "false"])?;
    options.accept(&["uselibpqcompat", "readonly"], &["true"])?;
    // Supabase marks the URLs that it hands out with this label, which asks for nothing.
    options.text(&["supa"]);
    Ok(())
}
