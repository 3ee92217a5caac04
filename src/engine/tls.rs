//! TLS to a database. Files are read for each connection, so renewed certificates need no restart.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

/// libpq's `sslmode`, from the weakest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsMode {
    Disable,
    /// Only where the server insists.
    Allow,
    /// Where the server offers it.
    Prefer,
    /// Encrypted, with any certificate.
    Require,
    VerifyCa,
    VerifyFull,
}

impl TlsMode {
    /// Joins a URL's mode with its plain yes or no, such as `useSSL`. A bare yes leaves the default in force.
    pub(super) fn reconcile(mode: Option<Self>, wanted: Option<bool>) -> Result<Option<Self>, &'static str> {
        match (mode, wanted) {
            (Some(Self::Disable), Some(true))
            | (Some(Self::Require | Self::VerifyCa | Self::VerifyFull), Some(false)) => {
                Err("one of the URL's options turns TLS on, and another turns it off")
            }
            (Some(mode), Some(true)) => Ok(Some(mode.max(Self::Require))),
            (None, Some(false)) => Ok(Some(Self::Disable)),
            _ => Ok(mode),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TlsFiles {
    /// The system's, where the URL names none.
    pub authority: Option<Authority>,
    /// The client's.
    pub certificate: Option<PathBuf>,
    /// In the certificate's file, where the URL names none.
    pub key: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Authority {
    System,
    File(PathBuf),
}

impl TlsFiles {
    pub(super) fn new(
        authority: Option<Authority>,
        certificate: Option<PathBuf>,
        key: Option<PathBuf>,
    ) -> Result<Self, &'static str> {
        if key.is_some() && certificate.is_none() {
            return Err("the URL names a client key (sslkey) without its certificate (sslcert)");
        }
        Ok(Self { authority, certificate, key })
    }
}

/// What one handshake checks and presents.
#[derive(Debug, Clone, Copy)]
pub struct Tls<'a> {
    pub mode: TlsMode,
    pub files: &'a TlsFiles,
}

type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

impl Tls<'_> {
    pub fn checks_authority(&self) -> bool {
        self.mode >= TlsMode::VerifyCa
    }

    /// Anyone can get a certificate from a public authority, so its word counts only together with the name.
    pub fn checks_name(&self) -> bool {
        self.mode == TlsMode::VerifyFull
            || (self.checks_authority() && !matches!(self.files.authority, Some(Authority::File(_))))
    }

    /// The authorities to trust; none where none is checked.
    pub fn roots(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        match &self.files.authority {
            _ if !self.checks_authority() => Ok(Vec::new()),
            Some(Authority::File(path)) => read_certificates(path),
            Some(Authority::System) | None => system_roots(),
        }
    }

    /// The client's certificate chain and key.
    pub fn identity(&self) -> Result<Option<Identity>, String> {
        let Some(certificate) = &self.files.certificate else { return Ok(None) };
        let key_path = self.files.key.as_ref().unwrap_or(certificate);
        let key = read_key(key_path)?;
        Ok(Some((read_certificates(certificate)?, key)))
    }

    pub fn client_config(&self) -> Result<ClientConfig, String> {
        let provider = Arc::new(crypto_provider());
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.roots()?);
        let verifier = Verifier {
            roots: self.checks_authority().then_some(roots),
            checks_name: self.checks_name(),
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        match self.identity()? {
            Some((chain, key)) => builder
                .with_client_auth_cert(chain, key)
                .map_err(|error| format!("the client certificate and key cannot be used: {error}")),
            None => Ok(builder.with_no_client_auth()),
        }
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and builds everywhere")]
pub fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub(super) fn read_pem(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

pub fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, String> {
    PrivateKeyDer::from_pem_slice(&read_pem(path)?)
        .map_err(|_| format!("{} holds no unencrypted private key in PEM form", path.display()))
}

pub fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read_pem(path)?).collect();
    let certificates = certificates.ok().filter(|certificates| !certificates.is_empty());
    certificates.ok_or_else(|| format!("{} holds no certificate in PEM form", path.display()))
}

/// Reading these takes milliseconds, so it is done once, and only when they are needed.
fn system_roots() -> Result<Vec<CertificateDer<'static>>, String> {
    static ROOTS: OnceLock<Vec<CertificateDer<'static>>> = OnceLock::new();
    let roots = ROOTS.get_or_init(|| rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        return Err("this system trusts no certificate authority; name one with sslrootcert=FILE".into());
    }
    Ok(roots.clone())
}

/// rustls's own checks, each of which a mode may leave out.
#[derive(Debug)]
struct Verifier {
    roots: Option<RootCertStore>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(roots) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
