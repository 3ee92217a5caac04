//! Access tokens from an issuer that runs on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair, RsaPublicKeyComponents};
use serde_json::{Value, json};

use super::tls_front::{sound_and_unsound, trusting};
use super::{ONE, OWN_TENANT, edit_policy, team};
use crate::mcp::records;
use crate::support::certificates::Authority;
use crate::support::{Database, Deployment, Dialect, Service, eventually, message, shop};

const AUDIENCE: &str = "https://db.example/mcp";

enum Key {
    Rsa(RsaKeyPair),
    Ecdsa(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl Key {
    /// ring cannot generate one.
    fn rsa() -> Self {
        Self::Rsa(RsaKeyPair::from_pkcs8(include_bytes!("test-only-rsa-key.der")).unwrap())
    }

    fn ecdsa() -> Self {
        let (algorithm, random) = (&signature::ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
        let document = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        Self::Ecdsa(EcdsaKeyPair::from_pkcs8(algorithm, document.as_ref(), &random).unwrap())
    }

    fn ed25519() -> Self {
        Self::Ed25519(Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap())
    }

    fn public(&self, id: &str) -> Value {
        match self {
            Self::Rsa(pair) => {
                let RsaPublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
                json!({"kid": id, "kty": "RSA", "n": encoded(n), "e": encoded(e)})
            }
            Self::Ecdsa(pair) => {
                let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
                json!({"kid": id, "kty": "EC", "alg": "ES256", "crv": "P-256", "x": encoded(x), "y": encoded(y)})
            }
            Self::Ed25519(pair) => json!({"kid": id, "kty": "OKP", "crv": "Ed25519", "x": encoded(pair.public_key())}),
        }
    }

    fn token(&self, algorithm: &str, id: &str, claims: &Value) -> String {
        let message = unsigned(algorithm, id, claims);
        let signature = match self {
            Self::Rsa(pair) => {
                let padding = if algorithm == "PS256" {
                    &signature::RSA_PSS_SHA256 as &dyn signature::RsaEncoding
                } else {
                    &signature::RSA_PKCS1_SHA256
                };
                let mut bytes = vec![0; pair.public().modulus_len()];
                pair.sign(padding, &SystemRandom::new(), message.as_bytes(), &mut bytes).unwrap();
                encoded(bytes)
            }
            Self::Ecdsa(pair) => encoded(pair.sign(&SystemRandom::new(), message.as_bytes()).unwrap()),
            Self::Ed25519(pair) => encoded(pair.sign(message.as_bytes())),
        };
        format!("{message}.{signature}")
    }
}

fn unsigned(algorithm: &str, id: &str, claims: &Value) -> String {
    format!("{}.{}", encoded(json!({"alg": algorithm, "kid": id}).to_string()), encoded(claims.to_string()))
}

/// Publishes `keys`, or fails while they are null.
struct Issuer {
    url: String,
    keys: Mutex<Value>,
    fetches: AtomicUsize,
}

impl Issuer {
    fn start(keys: Value) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let issuer = Arc::new(Self { url, keys: keys.into(), fetches: AtomicUsize::new(0) });
        let served = Arc::clone(&issuer);
        std::thread::spawn(move || {
            for mut socket in listener.incoming().map(Result::unwrap) {
                BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
                served.fetches.fetch_add(1, Ordering::SeqCst);
                let keys = served.keys.lock().clone();
                let status = if keys.is_null() { "500 Broken" } else { "200 OK" };
                write!(socket, "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{}", json!({"keys": keys})).unwrap();
            }
        });
        issuer
    }

    fn deployment(&self, shop: &Database) -> Deployment {
        let url = &self.url;
        team(
            shop,
            &format!(
                "[roles.reader.databases.shop]\nallow = ['products']\n\
                 [oauth]\nissuer = '{url}'\naudience = '{AUDIENCE}'\njwks_url = '{url}/keys'\nscopes = ['sql']\n\
                 role_claim = 'realm.roles'\nattributes = {{ tenant = 'https://example.com/tenant' }}\n"
            ),
        )
    }

    fn claims(&self) -> Value {
        json!({
            "iss": self.url, "aud": ["other", AUDIENCE], "sub": "ada", "exp": now() + 600,
            "realm": {"roles": ["offline", "tester"]}, "https://example.com/tenant": 2,
        })
    }

    fn claims_with(&self, name: &str, value: Value) -> Value {
        let mut claims = self.claims();
        claims[name] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        claims
    }
}

fn now() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

#[test]
fn a_client_is_led_to_the_issuer() {
    let (shop, issuer) = (shop(Dialect::Sqlite), Issuer::start(json!([])));
    let deployment = issuer.deployment(&shop);
    let service = Service::start(&deployment, &[]);
    let path = "/.well-known/oauth-protected-resource/mcp";
    let challenge = format!(r#"Bearer realm="sqlward", resource_metadata="https://db.example{path}", scope="sql""#);
    assert_eq!(service.ping("", &[]).header("www-authenticate"), challenge);
    for path in [path, path.trim_end_matches("/mcp")] {
        let metadata = service.get(path, &[]).json();
        assert_eq!([&metadata["resource"], &metadata["authorization_servers"][0]], [AUDIENCE, &issuer.url]);
    }
    assert_eq!(service.ping(ONE, &[]).status, 200);
}

#[test]
fn claims_give_the_role_and_the_attributes() {
    let (rsa, ecdsa, ed25519) = (Key::rsa(), Key::ecdsa(), Key::ed25519());
    let issuer = Issuer::start(json!([{"kty": 5}, rsa.public("r"), ecdsa.public("c"), ed25519.public("d")]));
    let shop = shop(Dialect::Sqlite);
    let deployment = issuer.deployment(&shop);
    let service = Service::start(&deployment, &[]);
    for (key, algorithm, id) in
        [(&rsa, "RS256", "r"), (&rsa, "PS256", "r"), (&ecdsa, "ES256", "c"), (&ed25519, "EdDSA", "d")]
    {
        assert_eq!(service.query(&key.token(algorithm, id, &issuer.claims()), OWN_TENANT).rows(), &json!([[2]]));
    }
    assert_eq!(records(&deployment, "request")[0]["principal"], "oauth:ada");
    assert_eq!(issuer.fetches.load(Ordering::SeqCst), 1);

    let token = |name, value| ecdsa.token("ES256", "c", &issuer.claims_with(name, value));
    let as_tenant = |tenant| service.query(&token("https://example.com/tenant", tenant), OWN_TENANT);
    assert_eq!(as_tenant(json!("1")).rows(), &json!([[1]]));
    for unfit in [json!(null), json!("1 OR true"), json!([1, 2])] {
        assert_eq!(as_tenant(unfit).code(), Some("policy_error"));
    }
    assert_eq!(service.query(&token("realm", json!({"roles": "reader"})), OWN_TENANT).code(), Some("unknown_table"));
    for roles in [json!(null), json!(["admin"]), json!(["reader", "tester"])] {
        assert_eq!(service.ping(&token("realm", json!({"roles": roles})), &[]).status, 403);
    }
}

#[test]
fn a_token_that_is_wrong_in_any_way_is_refused() {
    let key = Key::ecdsa();
    let issuer = Issuer::start(json!([key.public("k"), {"kid": "h", "kty": "oct", "k": encoded("secret")}]));
    let shop = shop(Dialect::Sqlite);
    let deployment = issuer.deployment(&shop);
    let service = Service::start(&deployment, &[]);
    let changed = |name, value| key.token("ES256", "k", &issuer.claims_with(name, value));
    let symmetric = unsigned("HS256", "h", &issuer.claims());
    let code = ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, b"secret"), symmetric.as_bytes());
    for (token, reason) in [
        (changed("exp", json!(now() - 120)), "expired"),
        (changed("nbf", json!(now() + 600)), "not valid yet"),
        (changed("iss", json!("https://other.example")), "another issuer"),
        (changed("aud", json!("other")), "another audience"),
        (changed("exp", json!(null)), "lacks"),
        (changed("iss", json!(null)), "lacks"),
        (changed("aud", json!(null)), "lacks"),
        (changed("sub", json!(null)), "no subject"),
        (Key::ecdsa().token("ES256", "k", &issuer.claims()), "a key of the issuer"),
        (format!("{}.", unsigned("none", "k", &issuer.claims())), "not a JWT"),
        (format!("{symmetric}.{}", encoded(code)), "public key"),
    ] {
        let response = service.ping(&token, &[]);
        let challenge = response.header("www-authenticate");
        assert!(
            response.status == 401 && challenge.contains("invalid_token") && challenge.contains(reason),
            "{response:?}"
        );
    }
}

#[test]
fn keys_rotate_and_unknown_ones_cannot_flood_the_issuer() {
    let (old, new, issuer) = (Key::ecdsa(), Key::ecdsa(), Issuer::start(Value::Null));
    let shop = shop(Dialect::Sqlite);
    let deployment = issuer.deployment(&shop);
    let service = Service::start(&deployment, &[]);
    let status = |key: &Key, id: &str| service.ping(&key.token("ES256", id, &issuer.claims()), &[]).status;
    assert_eq!(status(&old, "old"), 503);
    *issuer.keys.lock() = json!([old.public("old")]);
    assert_eq!(status(&old, "old"), 200);
    *issuer.keys.lock() = json!([new.public("new")]);
    assert_eq!([status(&new, "new"), status(&old, "old")], [200, 401]);

    *issuer.keys.lock() = Value::Null;
    (0..100).for_each(|number| assert_eq!(status(&new, &format!("key {number}")), 401));
    assert!(issuer.fetches.load(Ordering::SeqCst) < 20);
    assert_eq!(status(&new, "new"), 200);
}

#[test]
fn a_caller_who_hangs_up_wastes_no_fetch() {
    let (key, shop) = (Key::ecdsa(), shop(Dialect::Sqlite));
    let issuer = Issuer::start(json!([key.public("k")]));
    let deployment = issuer.deployment(&shop);
    let service = Service::start(&deployment, &[]);
    let (delay, mut hasty) = (issuer.keys.lock(), service.connect());
    hasty.send_message(&key.token("ES256", "unknown", &json!({})), &[], &message("ping", json!({})));
    eventually("the keys are asked for", || (issuer.fetches.load(Ordering::SeqCst) == 1).then_some(()));
    hasty.stream.get_ref().shutdown(Shutdown::Write).unwrap();
    assert!(hasty.receive().is_err());
    drop(delay);
    assert_eq!(service.ping(&key.token("ES256", "k", &issuer.claims()), &[]).status, 200);
    assert_eq!(issuer.fetches.load(Ordering::SeqCst), 1);
}

#[test]
fn keys_come_over_https_only_from_a_server_that_is_verified() {
    let (key, authority, shop) = (Key::ecdsa(), Authority::new("Our authority"), shop(Dialect::Sqlite));
    let issuer = Issuer::start(json!([key.public("k")]));
    for (front, is_sound) in sound_and_unsound(&issuer.url.replace("http://", ""), &authority) {
        let deployment = trusting(issuer.deployment(&shop), &authority);
        edit_policy(&deployment, &format!("{}/keys", issuer.url), &format!("https://{}/keys", front.address));
        let service = Service::start(&deployment, &[]);
        let status = service.ping(&key.token("ES256", "k", &issuer.claims()), &[]).status;
        assert_eq!(status, if is_sound { 200 } else { 503 }, "{}", service.log());
        assert_eq!(service.log().contains("certificate"), !is_sound, "{}", service.log());
    }
}
