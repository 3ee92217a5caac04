//! A private certificate authority.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SigningKey};
use x509_cert::der::asn1::BitString;
use x509_cert::der::{Decode, Encode};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// Both in PEM form.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

pub fn named(common_name: &str, hosts: &[&str]) -> CertificateParams {
    let mut request = CertificateParams::new(hosts.iter().map(|&host| host.to_owned()).collect::<Vec<_>>()).unwrap();
    request.distinguished_name.push(DnType::CommonName, common_name);
    request
}

impl Authority {
    pub fn new(name: &str) -> Self {
        Self::from(named(name, &[]))
    }

    pub fn from(mut request: CertificateParams) -> Self {
        request.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(request, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn identity(&self) -> Identity {
        Identity { certificate: self.0.pem(), key: self.0.key().serialize_pem() }
    }

    pub fn issue(&self, request: &CertificateParams) -> Identity {
        let key = KeyPair::generate().unwrap();
        Identity { certificate: request.signed_by(&key, &self.0).unwrap().pem(), key: key.serialize_pem() }
    }

    /// As `openssl x509 -req` makes it when given no extensions.
    pub fn issue_version_1(&self, common_name: &str) -> Identity {
        let Identity { certificate, key } = self.issue(&named(common_name, &[]));
        let mut certificate = x509_cert::Certificate::from_der(pem::parse(certificate).unwrap().contents()).unwrap();
        certificate.tbs_certificate.version = x509_cert::Version::V1;
        certificate.tbs_certificate.extensions = None;
        let signature = self.0.key().sign(&certificate.tbs_certificate.to_der().unwrap()).unwrap();
        certificate.signature = BitString::from_bytes(&signature).unwrap();
        Identity { certificate: pem::encode(&pem::Pem::new("CERTIFICATE", certificate.to_der().unwrap())), key }
    }
}
