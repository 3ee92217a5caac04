//! What `serve --http` takes from a policy, with its variables filled in.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use url::{Host, Url};

use super::service_file::OAuthSection;
pub use super::service_file::TokenHash;
use super::settings::Filler;
use super::variables::Template;
use super::{Policy, PolicyError, Role, file};
use crate::guard::Values;

#[derive(Debug)]
pub struct Service {
    /// In lower case, with or without a port.
    pub allowed_hosts: Vec<String>,
    /// In lower case, as browsers send them.
    pub allowed_origins: Vec<String>,
    pub tls: Option<Certificate>,
    pub oauth: Option<OAuth>,
    pub principals: Vec<(TokenHash, Identity)>,
}

/// Who is calling.
#[derive(Debug, Clone)]
pub struct Identity {
    /// In the audit log.
    pub name: String,
    pub role: Arc<Role>,
    /// For row filters.
    pub attributes: Values,
}

#[derive(Debug, Clone)]
pub struct Certificate {
    pub chain: PathBuf,
    pub key: PathBuf,
}

#[derive(Debug, Clone)]
pub struct OAuth {
    pub issuer: String,
    pub audience: String,
    pub jwks_url: Url,
    pub role_claim: String,
    /// The claim for each attribute.
    pub attributes: BTreeMap<String, String>,
    pub scopes: Vec<String>,
}

impl TokenHash {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

impl Policy {
    pub fn service(&self) -> Result<Service, PolicyError> {
        let mut filler = Filler::new(self);
        let http = &self.file.http;
        let allowed_hosts = http.allowed_hosts.iter().filter_map(|host| filler.host(host)).collect();
        let allowed_origins = http.allowed_origins.iter().filter_map(|origin| filler.origin(origin)).collect();
        let tls = http.tls_cert.as_ref().zip(http.tls_key.as_ref()).and_then(|(chain, key)| {
            let (chain, key) = (filler.path(&["http", "tls_cert"], chain), filler.path(&["http", "tls_key"], key));
            Some(Certificate { chain: chain?, key: key? })
        });
        let oauth = self.file.oauth.as_ref().and_then(|section| filler.oauth(section));
        let principals = self.principals()?;
        PolicyError::unless(filler.mistakes, Service { allowed_hosts, allowed_origins, tls, oauth, principals })
    }

    pub fn principals(&self) -> Result<Vec<(TokenHash, Identity)>, PolicyError> {
        let principals = self.file.principals.iter().map(|(name, section)| {
            let role = Arc::clone(self.role(Some(&section.role))?);
            Ok((
                section.token_sha256,
                Identity { name: name.clone(), role, attributes: file::values(&section.attributes) },
            ))
        });
        principals.collect()
    }
}

impl Filler<'_> {
    fn host(&mut self, template: &Template) -> Option<String> {
        let keys = ["http", "allowed_hosts"];
        let host = self.filled(&keys, template)?.to_lowercase();
        if host.contains('/') {
            self.report(&keys, "must hold names such as \"db.example.com\", not URLs");
        }
        Some(host)
    }

    fn origin(&mut self, template: &Template) -> Option<String> {
        let keys = ["http", "allowed_origins"];
        let origin = self.filled(&keys, template)?.trim_end_matches('/').to_lowercase();
        if origin != "*" && origin.split_once("://").is_none_or(|(_, host)| host.contains('/')) {
            self.report(&keys, "must hold origins such as \"https://app.example.com\", with no path");
        }
        // Browsers leave a default port out.
        let parsed = Url::parse(&origin).map(|url| url.origin()).ok().filter(|parsed| parsed.is_tuple());
        Some(parsed.map_or(origin, |parsed| parsed.ascii_serialization()))
    }

    fn oauth(&mut self, section: &OAuthSection) -> Option<OAuth> {
        let issuer = self.filled(&["oauth", "issuer"], &section.issuer);
        let audience = self.filled(&["oauth", "audience"], &section.audience);
        let keys = ["oauth", "jwks_url"];
        let jwks_url = Url::parse(&self.filled(&keys, &section.jwks_url)?).ok().filter(is_safe_for_keys);
        if jwks_url.is_none() {
            self.report(&keys, "must be an https:// URL, or an http:// one on loopback");
        }
        Some(OAuth {
            issuer: issuer?,
            audience: audience?,
            jwks_url: jwks_url?,
            role_claim: section.role_claim.clone(),
            attributes: section.attributes.clone(),
            scopes: section.scopes.clone(),
        })
    }
}

/// Whoever can change the keys on their way can sign in as anyone.
fn is_safe_for_keys(url: &Url) -> bool {
    let loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    url.scheme() == "https" || (url.scheme() == "http" && loopback)
}
