//! Puts a changed policy file or a renewed certificate into effect. Polling sees every way of replacing a file,
//! Kubernetes' swapped links included.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

use super::site::Site;
use super::{Service, Vet};
use crate::policy::Policy;
use crate::printable::printable;

const INTERVAL: Duration = Duration::from_millis(500);
/// A failure is tried again, since its cause may lie in another file or in a database.
const RETRY_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, PartialEq)]
struct Files {
    policy: Result<String, String>,
    /// A hash of the certificate and its key.
    certificate: Vec<u8>,
}

pub async fn watch(service: Arc<Service>, vet: Vet) {
    let Some(file) = service.site.load().gateway.policy().file().map(Path::to_owned) else { return };
    let read = || Files::read(&file, &service.site.load());
    let mut seen = read();
    // The file may have changed since the server started.
    let is_current = |policy: Policy| policy.hash() == service.site.load().gateway.policy().hash();
    let mut in_force = seen.parse(&file).is_ok_and(is_current).then(|| seen.clone());
    let (mut failure, mut next_try) = (None, Instant::now());
    loop {
        tokio::time::sleep(INTERVAL).await;
        // Half a policy can be valid and hide less, so a file counts only once it has stopped changing.
        let before = std::mem::replace(&mut seen, read());
        if seen != before {
            next_try = Instant::now();
            continue;
        }
        if in_force.as_ref() == Some(&seen) || Instant::now() < next_try {
            continue;
        }
        let error = reload(&service, &seen, &file, vet).await.err().map(|error| format!("{error:#}"));
        if error.is_none() || error != failure {
            service.metrics.count_reload(error.is_none());
            for line in error.iter().flat_map(|error| error.lines()) {
                tracing::error!("the last good policy stays in force: {}", printable(line));
            }
        }
        in_force = error.is_none().then_some(before);
        (failure, next_try) = (error, Instant::now() + RETRY_INTERVAL);
    }
}

async fn reload(service: &Service, files: &Files, file: &Path, vet: Vet) -> anyhow::Result<()> {
    let policy = files.parse(file)?;
    let previous = service.site.load_full();
    let in_force = Arc::clone(&previous.gateway);
    let policy = tokio::task::spawn_blocking(move || vet(&policy, in_force.policy()).map(|()| policy)).await??;
    let site = Arc::new(Site::open(policy, &service.guest, &service.metrics, Some(&previous))?);
    service.site.store(Arc::clone(&site));
    tracing::info!(policy = site.gateway.policy().hash(), "the policy was reloaded");
    Ok(())
}

impl Files {
    fn read(file: &Path, site: &Site) -> Self {
        let mut hash = Sha256::new();
        for path in site.certificate.iter().flat_map(|certificate| [&certificate.chain, &certificate.key]) {
            hash.update(std::fs::read(path).unwrap_or_default());
        }
        let policy = std::fs::read_to_string(file).map_err(|error| format!("cannot read {}: {error}", file.display()));
        Self { policy, certificate: hash.finalize().to_vec() }
    }

    fn parse(&self, file: &Path) -> anyhow::Result<Policy> {
        Ok(Policy::parse(&self.policy.clone().map_err(anyhow::Error::msg)?, file)?)
    }
}
