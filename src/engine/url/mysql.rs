//! MySQL and MariaDB URLs. There is no one standard, so the spellings of the common drivers are all read.

use std::path::Path;
use std::time::Duration;

use super::parts::{Options, Parts};
use super::{Address, Endpoint, Server, UrlError};
use crate::dialect::Dialect;
use crate::engine::Password;
use crate::engine::tls::{Authority, TlsFiles, TlsMode};

const DEFAULT_PORT: u16 = 3306;

#[derive(Debug, Clone, PartialEq)]
pub struct MySqlUrl {
    pub server: Server,
    /// As far as the scheme tells.
    pub dialect: Dialect,
    /// The server may ask for the password itself, as it does for PAM, LDAP and cloud tokens.
    pub allows_cleartext_password: bool,
}

pub(super) fn parse(text: &str, dialect: Dialect, base: &Path) -> Result<MySqlUrl, UrlError> {
    let Parts { user, password, hosts, database, mut options } = Parts::parse(text)?;
    let tls = tls_files(&mut options, base)?;
    let (chosen, on_loopback) = tls_modes(&mut options)?;
    let addresses = addresses(hosts, &mut options, base)?;
    // JDBC and Node count milliseconds, and the others seconds.
    let unit = if options.has("connectTimeout") { Duration::from_millis(1) } else { Duration::from_secs(1) };
    let server = Server {
        endpoints: addresses.into_iter().map(|address| Endpoint::new(address, chosen, on_loopback, &tls)).collect(),
        user: options.text(&["user"]).or(user),
        password: options.text(&["password"]).or(password).map(Password::Given),
        database,
        tls,
        connect_timeout: options.duration(&["connecttimeout"], unit)?,
    };
    let allows_cleartext_password = options.flag(&["enablecleartextplugin", "allowcleartextpasswords"])? == Some(true);
    accept_what_holds_anyway(&mut options)?;
    options.finish()?;
    Ok(MySqlUrl { server, dialect, allows_cleartext_password })
}

fn addresses(hosts: Vec<(String, Option<u16>)>, options: &mut Options, base: &Path) -> Result<Vec<Address>, UrlError> {
    if let Some(socket) = options.path(&["socket", "unixsocket", "socketpath", "localsocket"], base) {
        return Ok(vec![Address::Socket(socket)]);
    }
    let default_port = options.number(&["port"])?.unwrap_or(DEFAULT_PORT);
    let address = |(host, port): (String, Option<u16>)| match host.as_str() {
        path if path.starts_with('/') => Address::Socket(path.into()),
        "" => Address::Tcp { host: "localhost".into(), port: port.unwrap_or(default_port) },
        _ => Address::Tcp { host, port: port.unwrap_or(default_port) },
    };
    Ok(hosts.into_iter().map(address).collect())
}

const TLS_MODES: [(&str, TlsMode); 11] = [
    ("DISABLED", TlsMode::Disable),
    ("PREFERRED", TlsMode::Prefer),
    ("REQUIRED", TlsMode::Require),
    ("VERIFY_CA", TlsMode::VerifyCa),
    ("VERIFY_IDENTITY", TlsMode::VerifyFull),
    ("disable", TlsMode::Disable),
    ("allow", TlsMode::Allow),
    ("prefer", TlsMode::Prefer),
    ("require", TlsMode::Require),
    ("trust", TlsMode::Require),
    ("verify-full", TlsMode::VerifyFull),
];
/// The values of Go's `tls`, Node's `ssl` and Prisma's `sslaccept`.
const DRIVER_MODES: [(&str, TlsMode); 8] = [
    ("true", TlsMode::VerifyFull),
    ("false", TlsMode::Disable),
    ("preferred", TlsMode::Prefer),
    ("skip-verify", TlsMode::Require),
    ("strict", TlsMode::VerifyFull),
    ("accept_invalid_certs", TlsMode::Require),
    (r#"{"rejectUnauthorized":true}"#, TlsMode::VerifyFull),
    (r#"{"rejectUnauthorized":false}"#, TlsMode::Require),
];

/// The mode that the URL names, which is the strictest where it names several, and the default on loopback.
fn tls_modes(options: &mut Options) -> Result<(Option<TlsMode>, TlsMode), UrlError> {
    let verifying = |verifies, mode| if verifies { mode } else { TlsMode::Require };
    let wanted = options.flag(&["usessl"])?.max(options.flag(&["requiressl"])?.filter(|&required| required));
    let verifies_authority = options.flag(&["verifyservercertificate", "sslverifycert"])?;
    let modes = [
        options.choice(&["sslmode"], &TLS_MODES)?,
        options.choice(&["ssl"], &DRIVER_MODES)?,
        options.choice(&["tls"], &DRIVER_MODES)?,
        options.choice(&["sslaccept"], &DRIVER_MODES)?,
        // Beside useSSL=false, declining to verify asks for no TLS.
        verifies_authority.filter(|&on| on || wanted != Some(false)).map(|on| verifying(on, TlsMode::VerifyCa)),
        options.flag(&["sslverifyidentity", "sslverifyservercert"])?.map(|on| verifying(on, TlsMode::VerifyFull)),
    ];
    let chosen = TlsMode::reconcile(modes.into_iter().flatten().max(), wanted).map_err(|why| UrlError(why.into()))?;
    Ok((chosen, if wanted == Some(true) { TlsMode::Require } else { TlsMode::Allow }))
}

fn tls_files(options: &mut Options, base: &Path) -> Result<TlsFiles, UrlError> {
    let authority = options.path(&["sslca", "sslrootcert", "serversslcert"], base).map(Authority::File);
    TlsFiles::new(authority, options.path(&["sslcert"], base), options.path(&["sslkey"], base))
        .map_err(|cause| UrlError(cause.into()))
}

fn accept_what_holds_anyway(options: &mut Options) -> Result<(), UrlError> {
    options.accept(&["charset", "characterencoding", "encoding"], &["utf8mb4", "utf8"])?;
    options.accept(&["useunicode", "allowpublickeyretrieval", "autoreconnect", "reconnect"], &["true"])?;
    options.accept(&["allowmultiqueries", "multiplestatements", "allowloadlocalinfile"], &["false"])
}
