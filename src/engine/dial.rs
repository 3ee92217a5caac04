//! Opens one connection to a server: each endpoint in turn, with or without TLS as its mode says.

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use parking_lot::Mutex;

use super::Password;
use super::pool::Driver;
use super::tls::{Tls, TlsMode};
use super::url::{Address, Server};
use crate::refusal::{Code, Refusal};

/// One try at one address.
pub struct Attempt<'a> {
    pub address: &'a Address,
    /// Among the server's endpoints.
    pub position: usize,
    pub password: Option<&'a str>,
    /// `None` for a connection in the clear.
    pub tls: Option<Tls<'a>>,
    step: &'a Mutex<&'static str>,
}

impl Attempt<'_> {
    /// Names what comes next, such as "logging in", for the message in case it hangs or fails.
    pub fn step(&self, step: &'static str) {
        *self.step.lock() = step;
    }
}

#[derive(Debug)]
pub struct ConnectError {
    cause: String,
    transport_matters: bool,
}

impl ConnectError {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), transport_matters: false }
    }

    /// Says whether the server might accept us with TLS where this attempt had none, or the other way round.
    pub fn transport_matters(self, transport_matters: bool) -> Self {
        Self { transport_matters, ..self }
    }
}

/// The innermost cause, which is where drivers keep the words that help.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

pub fn unavailable(message: impl Into<String>) -> Refusal {
    Refusal::new(Code::Unavailable, message)
}

pub(super) async fn dial<D: Driver>(driver: &D, server: &Server, deadline: Instant) -> Result<D::Connection, Refusal> {
    let password = match &server.password {
        Some(Password::Given(password)) => Some(password.clone()),
        Some(Password::File(path)) => Some(read_password(path)?),
        None => None,
    };
    let mut failures = Vec::new();
    for (position, endpoint) in server.endpoints.iter().enumerate() {
        // A host that hangs must leave time for those after it.
        let share = deadline.saturating_duration_since(Instant::now()) / (server.endpoints.len() - position) as u32;
        let allowance = server.connect_timeout.map_or(share, |timeout| timeout.min(share));
        let step = Mutex::new("connecting");
        let attempts = try_transports(driver, server, position, password.as_deref(), &step);
        let failure = match tokio::time::timeout(allowance, attempts).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(failure)) => failure,
            Err(_) => format!("no answer in {:.1} s while {}", allowance.as_secs_f64(), step.lock()),
        };
        failures.push(format!("{}: {failure}", endpoint.address));
    }
    let message = format!("cannot connect to the database at {}", failures.join("; nor at "));
    Err(match tls_hint(&message) {
        Some(hint) => unavailable(message).hint(hint),
        None => unavailable(message),
    })
}

async fn try_transports<D: Driver>(
    driver: &D,
    server: &Server,
    position: usize,
    password: Option<&str>,
    step: &Mutex<&'static str>,
) -> Result<D::Connection, String> {
    let endpoint = &server.endpoints[position];
    let tls = Some(Tls { mode: endpoint.tls, files: &server.tls });
    let transports: &[_] = match endpoint.tls {
        TlsMode::Disable => &[None],
        TlsMode::Allow => &[None, tls],
        TlsMode::Prefer => &[tls, None],
        TlsMode::Require | TlsMode::VerifyCa | TlsMode::VerifyFull => &[tls],
    };
    let mut failures = Vec::new();
    for &tls in transports {
        let attempt = Attempt { address: &endpoint.address, position, password, tls, step };
        attempt.step("connecting");
        let error = match driver.connect(&attempt).await {
            Ok(connection) => return Ok(connection),
            Err(error) => error,
        };
        failures.push(format!("failed while {}: {}", step.lock(), error.cause));
        if !error.transport_matters {
            break;
        }
    }
    failures.dedup();
    Err(failures.join(if endpoint.tls == TlsMode::Allow { "; with TLS, " } else { "; without TLS, " }))
}

/// Editors add a byte order mark and a line ending, which are no part of the password.
fn read_password(path: &Path) -> Result<String, Refusal> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| unavailable(format!("cannot read the password file {}: {error}", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}

/// Both drivers pass rustls's errors on as text alone.
fn tls_hint(message: &str) -> Option<&'static str> {
    const HINTS: [(&str, &str); 5] = [
        (
            "UnsupportedCertVersion",
            "A certificate is of X.509 version 1. Issue it again with a subjectAltName, which makes it version 3.",
        ),
        ("CaUsedAsEndEntity", "The server presents an authority's own certificate. Issue it one without CA:TRUE."),
        (
            "UnknownIssuer",
            "The server's certificate is from an authority that is not trusted. Name the right one with sslrootcert=FILE.",
        ),
        (
            "not valid for name",
            "Use a name in the certificate, or check its authority alone with sslmode=verify-ca&sslrootcert=FILE.",
        ),
        (
            "does not support TLS",
            "Turn TLS on at the server or, on a network that you trust, put sslmode=disable in the URL.",
        ),
    ];
    HINTS.iter().find(|(sign, _)| message.contains(sign)).map(|(_, hint)| *hint)
}
