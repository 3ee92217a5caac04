//! Puts TLS in front of a plain server on loopback.

use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use crate::support::Deployment;
use crate::support::certificates::{Authority, named};

/// Stops with its value.
pub struct TlsFront {
    pub address: String,
    _runtime: Runtime,
}

impl TlsFront {
    /// Its certificate is from `authority`, for `host`.
    pub fn start(target: &str, authority: &Authority, host: &str) -> Self {
        let identity = authority.issue(&named("front", &[host]));
        let certificate = CertificateDer::from_pem_slice(identity.certificate.as_bytes()).unwrap();
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
        let builder = ServerConfig::builder_with_provider(sqlward::engine::tls::crypto_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let acceptor = TlsAcceptor::from(Arc::new(builder.with_single_cert(vec![certificate], key).unwrap()));

        let (runtime, target) = (Runtime::new().unwrap(), target.to_owned());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap().to_string();
        runtime.spawn(async move {
            while let Ok((near, _)) = listener.accept().await {
                let (handshake, far) = (acceptor.accept(near), TcpStream::connect(target.clone()));
                tokio::spawn(async { tokio::io::copy_bidirectional(&mut handshake.await?, &mut far.await?).await });
            }
        });
        Self { address, _runtime: runtime }
    }
}

/// Fronts for `target`, each with whether a client that trusts `ours` may use it: a sound one, one whose certificate is
/// from another authority, and one whose certificate is for another host.
pub fn sound_and_unsound(target: &str, ours: &Authority) -> [(TlsFront, bool); 3] {
    [
        (TlsFront::start(target, ours, "127.0.0.1"), true),
        (TlsFront::start(target, &Authority::new("Another authority"), "127.0.0.1"), false),
        (TlsFront::start(target, ours, "other.example"), false),
    ]
}

/// Makes `authority` the system's only one.
pub fn trusting(deployment: Deployment, authority: &Authority) -> Deployment {
    deployment.write("authorities.pem", authority.identity().certificate);
    deployment.variable("SSL_CERT_FILE", "authorities.pem")
}
