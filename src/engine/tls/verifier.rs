//! rustls's checks of a server's certificate, as far as the mode asks for them.
//!
//! Databases' manuals still teach forms that the web has given up, and that psql accepts. So a certificate may be its
//! own authority, may have its host in the common name alone, and where it is not checked may be of X.509 version 1.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::oid::db::rfc5280::ID_CE_SUBJECT_ALT_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::{Certificate, TbsCertificate};

use super::Tls;

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` where any certificate will do.
    roots: Option<RootCertStore>,
    /// The authorities that the URL names. Empty where the system's are used.
    own_authorities: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(tls: &Tls<'_>, algorithms: WebPkiSupportedAlgorithms) -> Result<Self, String> {
        let authorities = tls.roots()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.iter().cloned());
        Ok(Self {
            roots: tls.checks_authority().then_some(roots),
            own_authorities: if tls.has_own_authority() { authorities } else { Vec::new() },
            checks_name: tls.checks_name(),
            algorithms,
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        if self.own_authorities.contains(certificate) {
            check_dates(&contents(certificate)?, now)?;
        } else {
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
        }
        if self.checks_name && (self.own_authorities.is_empty() || !is_named_only_as(&contents(certificate)?, name)) {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = match ParsedCertificate::try_from(certificate) {
            Ok(parsed) => parsed.subject_public_key_info(),
            Err(error) => contents(certificate)?.subject_public_key_info().to_der().map_err(|_| error)?.into(),
        };
        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn contents(certificate: &CertificateDer<'_>) -> Result<TbsCertificate, CertificateError> {
    Ok(Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?.tbs_certificate().clone())
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.validity();
    match now.as_secs() {
        now if now < validity.not_before.to_unix_duration().as_secs() => Err(CertificateError::NotValidYet),
        now if now > validity.not_after.to_unix_duration().as_secs() => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// Whether it has no alternative names, and `name` as its common name.
fn is_named_only_as(certificate: &TbsCertificate, name: &ServerName<'_>) -> bool {
    let has_others =
        certificate.extensions().into_iter().flatten().any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME);
    let common_name = certificate.subject().iter().find(|part| part.oid == COMMON_NAME).map(|part| part.value.value());
    !has_others && common_name.is_some_and(|common_name| common_name.eq_ignore_ascii_case(name.to_str().as_bytes()))
}
