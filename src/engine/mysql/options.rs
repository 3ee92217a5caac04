//! One attempt to connect, in the driver's terms.

use std::time::Duration;

use mysql_async::{ClientIdentity, DriverError, Error, IoError, OptsBuilder, SslOpts};
use rustls::RootCertStore;

use super::errors;
use crate::engine::dial::{Attempt, ConnectError};
use crate::engine::pool::MAX_ROW_BYTES;
use crate::engine::tls::{Tls, read_pem};
use crate::engine::url::{Address, MySqlUrl};

const KEEPALIVE: Duration = Duration::from_secs(60);
/// The driver waives the check of the name only where the error's text has this word. rustls no longer writes it
/// there, but does quote the name that was asked for. It checks the authority first.
const ANY_NAME: &str = "NotValidForName.invalid";
/// An account with REQUIRE SSL is simply denied.
const NEEDS_TLS: [u16; 2] = [1045, 3159];

/// With no handler for it, the driver refuses LOCAL INFILE.
pub fn common(url: &MySqlUrl) -> OptsBuilder {
    OptsBuilder::default()
        .user(url.server.user.clone())
        .db_name(url.server.database.clone())
        .enable_cleartext_plugin(url.allows_cleartext_password)
        .connect_attribute("program_name", "sqlward")
        .tcp_keepalive(Some(KEEPALIVE))
        // The driver would otherwise move to whichever socket the server names.
        .prefer_socket(false)
        .max_allowed_packet(Some(MAX_ROW_BYTES))
        // Only the driver's own pool uses it, and a value saves asking the server for one.
        .wait_timeout(Some(1))
}

pub fn for_attempt(common: &OptsBuilder, attempt: &Attempt<'_>) -> Result<OptsBuilder, ConnectError> {
    let tls = attempt.tls.map(tls_options).transpose().map_err(ConnectError::new)?;
    let options = common.clone().pass(attempt.password).ssl_opts(tls);
    Ok(match attempt.address {
        Address::Tcp { host, port } => options.ip_or_hostname(host).tcp_port(*port),
        Address::Socket(path) => options.socket(Some(path.to_string_lossy())),
    })
}

fn tls_options(tls: Tls<'_>) -> Result<SslOpts, String> {
    // The driver would fail on the first of the system's certificates that it cannot parse.
    let roots = tls.roots()?.into_iter().filter(|root| RootCertStore::empty().add(root.clone()).is_ok());
    let identity = match &tls.files.certificate {
        Some(certificate) => {
            // For its messages, which name the file.
            tls.identity()?;
            let key = tls.files.key.as_ref().unwrap_or(certificate);
            Some(ClientIdentity::new(read_pem(certificate)?.into(), read_pem(key)?.into()))
        }
        None => None,
    };
    Ok(SslOpts::default()
        .with_root_certs(roots.map(|root| root.to_vec().into()).collect())
        // It needs some roots even to check nothing.
        .with_disable_built_in_roots(tls.checks_authority())
        .with_danger_accept_invalid_certs(!tls.checks_authority())
        .with_danger_skip_domain_validation(!tls.checks_name())
        .with_danger_tls_hostname_override((tls.checks_authority() && !tls.checks_name()).then_some(ANY_NAME))
        .with_client_identity(identity))
}

pub fn connect_error(error: &Error, attempt: &Attempt<'_>) -> ConnectError {
    match error {
        Error::Driver(DriverError::NoClientSslFlagFromServer) => {
            ConnectError::new("the server does not support TLS").transport_matters(true)
        }
        Error::Driver(DriverError::CleartextPluginDisabled) => ConnectError::new(
            "the server asks for the password in clear text; allow that with enableCleartextPlugin=true in the URL",
        ),
        Error::Server(refused) => ConnectError::new(errors::cause(error))
            .transport_matters(attempt.tls.is_none() && NEEDS_TLS.contains(&refused.code)),
        Error::Io(IoError::Tls(_)) => ConnectError::new(errors::cause(error)).transport_matters(true),
        // A failed handshake arrives as invalid data.
        Error::Io(IoError::Io(io)) => ConnectError::new(errors::cause(error))
            .transport_matters(attempt.tls.is_some() && io.kind() == std::io::ErrorKind::InvalidData),
        _ => ConnectError::new(errors::cause(error)),
    }
}
