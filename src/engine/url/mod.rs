//! Database URLs. An option is honoured or named in an error, and no message quotes any part of a password.

mod mysql;
mod parts;
mod postgres;
mod sqlite;
#[cfg(test)]
mod tests;

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use mysql::MySqlUrl;
pub use postgres::{Keepalive, PostgresUrl, SessionKind};

use super::Password;
use super::tls::{TlsFiles, TlsMode};
use crate::dialect::Dialect;

/// A parsed database URL. Neither `Debug` nor `Display` shows the password.
#[derive(Debug, Clone, PartialEq)]
pub enum DatabaseUrl {
    Sqlite(PathBuf),
    Postgres(Box<PostgresUrl>),
    MySql(Box<MySqlUrl>),
}

/// Names the cause, and quotes no part of a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UrlError(String);

/// What the URLs of both network engines say.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Server {
    /// Tried in order. Never empty.
    pub endpoints: Vec<Endpoint>,
    pub user: Option<String>,
    pub password: Option<Password>,
    pub database: Option<String>,
    pub tls: TlsFiles,
    /// For each endpoint.
    pub connect_timeout: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub address: Address,
    pub tls: TlsMode,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    Tcp {
        host: String,
        port: u16,
    },
    /// The socket itself, not its folder.
    Socket(PathBuf),
}

impl DatabaseUrl {
    /// Relative paths start at `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self, UrlError> {
        Self::parse_with(text, base, &|name| std::env::var(name).ok())
    }

    /// `variable` stands in for the environment.
    pub fn parse_with(text: &str, base: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, UrlError> {
        let text = text.trim();
        let text = text.trim_prefix("jdbc:");
        if text.contains('\0') || text.contains("%00") {
            return Err(UrlError("the URL holds a NUL character".into()));
        }
        let Some((scheme, rest)) = split_scheme(text) else { return sqlite::from_path(text, base).map(Self::Sqlite) };
        // SQLAlchemy names its driver after a plus sign.
        let scheme = scheme.split('+').next().unwrap_or(scheme).to_ascii_lowercase();
        match (scheme.as_str(), rest.strip_prefix("//")) {
            ("postgres" | "postgresql", Some(rest)) => {
                Ok(Self::Postgres(postgres::parse(rest, base, variable)?.into()))
            }
            ("mysql" | "mysql2", Some(rest)) => Ok(Self::MySql(mysql::parse(rest, Dialect::MySql, base)?.into())),
            ("mariadb", Some(rest)) => Ok(Self::MySql(mysql::parse(rest, Dialect::MariaDb, base)?.into())),
            ("sqlite" | "sqlite3" | "file", path) => sqlite::from_url(path.unwrap_or(rest), base).map(Self::Sqlite),
            (_, Some(_)) => Err(UrlError(format!("the scheme {scheme}:// is not known; {FORMS}"))),
            (_, None) => sqlite::from_path(text, base).map(Self::Sqlite),
        }
    }

    /// As far as the scheme tells: a `mysql://` server may turn out to be MariaDB.
    pub fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            Self::Postgres(_) => Dialect::Postgres,
            Self::MySql(url) => url.dialect,
        }
    }

    /// `None` for SQLite.
    pub fn server(&self) -> Option<&Server> {
        match self {
            Self::Sqlite(_) => None,
            Self::Postgres(url) => Some(&url.server),
            Self::MySql(url) => Some(&url.server),
        }
    }
}

const FORMS: &str = "use postgres://USER@HOST/DATABASE, mysql://…, mariadb://…, sqlite://PATH or a SQLite file's path";

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_scheme = |scheme: &str| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
    text.split_once(':').filter(|(scheme, _)| is_scheme(scheme))
}

/// MCP clients start servers without a shell, so nobody else expands `~`.
pub fn resolve_path(path: &str, base: &Path) -> PathBuf {
    match path.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest))) {
        Some(path) => path,
        None => base.join(path),
    }
}

impl Address {
    /// Whether traffic stays on this machine.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Socket(_) => true,
            Self::Tcp { host, .. } => {
                host.eq_ignore_ascii_case("localhost")
                    || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback())
            }
        }
    }
}

impl Endpoint {
    /// `chosen` is the mode that the URL names, and `on_loopback` the default where no network is crossed.
    fn new(address: Address, chosen: Option<TlsMode>, on_loopback: TlsMode, files: &TlsFiles) -> Self {
        let tls = match chosen {
            _ if matches!(address, Address::Socket(_)) => TlsMode::Disable,
            // As in psql and mysql, naming an authority asks for it to be checked.
            Some(TlsMode::Require) if files.authority.is_some() => TlsMode::VerifyCa,
            Some(mode) => mode,
            None if !address.is_local() => TlsMode::VerifyFull,
            None if files.authority.is_some() => TlsMode::VerifyCa,
            None if files.certificate.is_some() => TlsMode::Require,
            None => on_loopback,
        };
        Self { address, tls }
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(formatter, "sqlite://{}", path.display()),
            Self::Postgres(url) => write!(formatter, "postgres://{}", url.server),
            Self::MySql(url) if url.dialect == Dialect::MariaDb => write!(formatter, "mariadb://{}", url.server),
            Self::MySql(url) => write!(formatter, "mysql://{}", url.server),
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(user) = &self.user {
            write!(formatter, "{user}@")?;
        }
        let addresses: Vec<String> = self.endpoints.iter().map(|endpoint| endpoint.address.to_string()).collect();
        write!(formatter, "{}/{}", addresses.join(","), self.database.as_deref().unwrap_or_default())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(formatter, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(formatter, "{host}:{port}"),
            Self::Socket(path) => write!(formatter, "({})", path.display()),
        }
    }
}
