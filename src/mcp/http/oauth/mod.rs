//! The server as an OAuth resource server: it checks access tokens that are JWTs, and tells clients where to get one.

mod keys;
mod signatures;

use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Validation};
use keys::Keys;
use serde_json::{Map, Value, json};
use url::Url;

use super::rejection::Rejection;
use crate::guard;
use crate::policy::service::{Identity, OAuth};
use crate::policy::{Policy, Role};

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";
/// How far the issuer's clock may be from ours.
const LEEWAY_SECONDS: u64 = 30;
const MALFORMED: Rejection = Rejection::BadToken("the token is not known, and is not a JWT that can be checked");

type Claims = Map<String, Value>;

pub struct Issuer {
    settings: OAuth,
    keys: Arc<Keys>,
}

impl Issuer {
    pub fn new(settings: OAuth, previous: Option<&Self>) -> Self {
        signatures::install();
        let kept = previous.filter(|previous| previous.settings.jwks_url == settings.jwks_url);
        let keys = kept.map_or_else(|| Arc::new(Keys::new(settings.jwks_url.clone())), |kept| Arc::clone(&kept.keys));
        Self { settings, keys }
    }

    pub async fn identify(&self, token: &str, policy: &Policy) -> Result<Identity, Rejection> {
        let claims = self.verify(token).await?;
        let subject = claims.get("sub").and_then(Value::as_str).filter(|subject| !subject.is_empty());
        let name = format!("oauth:{}", subject.ok_or(Rejection::BadToken("the token has no subject"))?);
        let role = role_named(claim(&claims, &self.settings.role_claim), policy)?;
        // An attribute that is left out closes the databases whose filters need it.
        let attributes = self.settings.attributes.iter();
        let attributes = attributes.filter_map(|(name, path)| Some((name.clone(), attribute(claim(&claims, path)?)?)));
        Ok(Identity { name, role, attributes: attributes.collect() })
    }

    async fn verify(&self, token: &str) -> Result<Claims, Rejection> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| MALFORMED)?;
        // With HMAC, the issuer's public key would pass as the secret.
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Rejection::BadToken("the token is not signed with a public key"));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&[&self.settings.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        (validation.validate_nbf, validation.leeway) = (true, LEEWAY_SECONDS);
        for key in self.keys.for_token(&header).await? {
            let reason = match jsonwebtoken::decode(token, &key, &validation).map_err(|error| error.into_kind()) {
                Ok(verified) => return Ok(verified.claims),
                Err(ErrorKind::InvalidSignature) => continue,
                Err(ErrorKind::ExpiredSignature) => "the token has expired",
                Err(ErrorKind::ImmatureSignature) => "the token is not valid yet",
                Err(ErrorKind::InvalidIssuer) => "the token is from another issuer",
                Err(ErrorKind::InvalidAudience) => "the token is for another audience",
                Err(ErrorKind::MissingRequiredClaim(_)) => "the token lacks exp, iss or aud",
                Err(_) => return Err(MALFORMED),
            };
            return Err(Rejection::BadToken(reason));
        }
        Err(Rejection::BadToken("the token is not signed with a key of the issuer"))
    }

    /// The document of RFC 9728.
    pub fn resource_metadata(&self, own_url: &str) -> Value {
        let mut metadata = json!({
            "resource": self.resource(own_url),
            "authorization_servers": [self.settings.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.settings.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.settings.scopes);
        }
        metadata
    }

    /// The parameters of `WWW-Authenticate` that lead a client to that document.
    pub fn sign_in(&self, own_url: &str) -> Vec<(&'static str, String)> {
        let metadata = Url::parse(self.resource(own_url)).map(|mut url| {
            url.set_path(&format!("{METADATA_PATH}{}", url.path().trim_end_matches('/')));
            ("resource_metadata", url.into())
        });
        let scopes = Some(self.settings.scopes.join(" ")).filter(|scopes| !scopes.is_empty());
        metadata.into_iter().chain(scopes.map(|scopes| ("scope", scopes))).collect()
    }

    /// Clients compare this with the URL that they called. Some issuers' audiences are no such URL.
    fn resource<'a>(&'a self, own_url: &'a str) -> &'a str {
        let audience = &self.settings.audience;
        if audience.starts_with("https://") || audience.starts_with("http://") { audience } else { own_url }
    }
}

/// A claim by its whole name, which may be a URL with dots, or else by a dotted path.
fn claim<'a>(claims: &'a Claims, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| {
        path.match_indices('.').find_map(|(dot, _)| claim(claims.get(&path[..dot])?.as_object()?, &path[dot + 1..]))
    })
}

/// The one role of the policy among the claim's names, which come as a list or with spaces between them.
fn role_named(claim: Option<&Value>, policy: &Policy) -> Result<Arc<Role>, Rejection> {
    let names: Vec<&str> = match claim {
        Some(Value::String(text)) => text.split(' ').chain([text.as_str()]).collect(),
        Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    match policy.roles().filter(|role| names.contains(&role.name.as_str())).collect::<Vec<_>>().as_slice() {
        [role] => Ok(Arc::clone(role)),
        [] => Err(Rejection::NoRole("the token's role_claim names no role of the policy")),
        _ => Err(Rejection::NoRole("the token's role_claim names several roles of the policy, and must name one")),
    }
}

/// Issuers often send numbers as text. A number too large for `i64` has lost digits, and could be another's.
fn attribute(claim: &Value) -> Option<guard::Value> {
    match claim {
        Value::String(text) => Some(guard::Value::Untyped(text.clone())),
        Value::Bool(boolean) => Some(guard::Value::Boolean(*boolean)),
        Value::Number(number) => number.as_i64().map(guard::Value::Integer),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
