//! A private certificate authority.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SigningKey};
use x509_cert::der::asn1::{Any, BitString};
use x509_cert::der::{Decode, Encode, Tagged};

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
        let mut parts = Vec::<Any>::from_der(pem::parse(certificate).unwrap().contents()).unwrap();
        let mut fields: Vec<Any> = parts[0].decode_as().unwrap();
        // Those are the version and the extensions.
        fields.retain(|field| !field.tag().is_context_specific());
        let signature = BitString::from_bytes(&self.0.key().sign(&fields.to_der().unwrap()).unwrap()).unwrap();
        (parts[0], parts[2]) = (Any::encode_from(&fields).unwrap(), Any::encode_from(&signature).unwrap());
        Identity { certificate: pem::encode(&pem::Pem::new("CERTIFICATE", parts.to_der().unwrap())), key }
    }
}
