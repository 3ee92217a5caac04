//! TLS to a database. Files are read for each connection, so renewed certificates need no restart.

mod verifier;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, InconsistentKeys};

use self::verifier::Verifier;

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
        self.mode == TlsMode::VerifyFull || (self.checks_authority() && !self.has_own_authority())
    }

    fn has_own_authority(&self) -> bool {
        matches!(self.files.authority, Some(Authority::File(_)))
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
        let verifier = Verifier::new(self, provider.signature_verification_algorithms)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some((chain, key)) = self.identity()? else { return Ok(builder.with_no_client_auth()) };
        let key = provider.key_provider.load_private_key(key);
        let identity = CertifiedKey::new(chain, key.map_err(|error| format!("the client key is not usable: {error}"))?);
        // Any other error is about a form that rustls cannot read and the server may, such as X.509 version 1.
        if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err("the client key does not belong to the client certificate".into());
        }
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
    }
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and builds everywhere")]
pub fn crypto_provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub(super) fn read_pem(path: &Path) -> Result<Vec<u8>, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(bytes.trim_prefix("\u{feff}".as_bytes()).to_vec())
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
