//! The sections of the policy file that only `serve --http` uses, and their mistakes.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::Deserialize;

use super::error::Mistake;
use super::file::{Attribute, PolicyFile};
use super::source::Source;
use super::variables::Template;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct HttpSection {
    /// The names that clients reach the server by, beyond loopback and its own address, such as "db.example.com".
    pub allowed_hosts: Vec<Template>,
    /// The web pages that may call the server, such as "https://app.example.com".
    pub allowed_origins: Vec<Template>,
    /// A PEM file with the server's certificate chain. With it the server speaks HTTPS only.
    pub tls_cert: Option<Template>,
    /// A PEM file with the certificate's private key.
    pub tls_key: Option<Template>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct OAuthSection {
    /// The authorization server, exactly as its tokens' `iss` claim spells it.
    pub issuer: Template,
    /// What a token's `aud` claim must hold. Usually this server's public URL, ending in /mcp.
    pub audience: Template,
    /// Where the issuer publishes its keys.
    pub jwks_url: Template,
    /// The claim that names the caller's role. Dots lead into nested claims.
    pub role_claim: String,
    /// For an attribute of row filters, the claim that holds its value.
    #[serde(default)]
    pub attributes: BTreeMap<String, String>,
    /// The scopes that clients are told to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct PrincipalSection {
    /// The SHA-256 of the caller's bearer token, as `sqlward token` prints it.
    pub token_sha256: TokenHash,
    /// The caller's role.
    pub role: String,
    /// The values that the role's row filters use.
    #[serde(default)]
    pub attributes: BTreeMap<String, Attribute>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct TokenHash(pub [u8; 32]);

impl TryFrom<String> for TokenHash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let hash = hex::FromHex::from_hex(text);
        hash.map(Self).map_err(|_| "must be 64 hex digits, not the token itself: run `sqlward token NAME`")
    }
}

pub fn mistakes(file: &PolicyFile, source: &Source) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    let mut owners = HashMap::new();
    for (name, principal) in &file.principals {
        if !file.roles.contains_key(&principal.role) {
            let mistake = source.mistake(&["principals", name, "role"], format!("there is no role {}", principal.role));
            mistakes.push(mistake.choosing(&principal.role, file.roles.keys().map(String::as_str)));
        }
        if let Some(other) = owners.insert(principal.token_sha256, name) {
            let message = format!("principals {other} and {name} have the same token");
            mistakes.push(source.mistake(&["principals", name, "token_sha256"], message));
        }
    }
    if file.http.tls_cert.is_some() != file.http.tls_key.is_some() {
        mistakes.push(source.mistake(&["http"], "http needs both tls_cert and tls_key, or neither"));
    }
    for name in file.roles.iter().filter(|(_, role)| role.limits.shared.is_some()).map(|(name, _)| name) {
        mistakes
            .push(source.mistake(&["roles", name, "limits", "shared"], "shared belongs under [limits], for all roles"));
    }
    mistakes
}
