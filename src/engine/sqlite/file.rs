//! The database file, which others may write, replace or remove at any time.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::refusal::{Code, Refusal};

/// Changes when the file does. SQLite itself would go on reading a file that was replaced, and would trust its cache
/// where another database with the same change counter was copied over it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    identity: (u64, u64),
    bytes: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> Result<Self, Refusal> {
        let metadata = std::fs::metadata(path).map_err(|error| cannot_open(path, &error))?;
        if !metadata.is_file() {
            return Err(cannot_open(path, &"it is not a file"));
        }
        Ok(Self { identity: identity(&metadata), bytes: metadata.len(), modified: metadata.modified().ok() })
    }
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

/// Elsewhere an open file cannot be replaced.
#[cfg(not(unix))]
fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}

pub fn cannot_open(path: &Path, cause: &dyn std::fmt::Display) -> Refusal {
    Refusal::new(Code::Unavailable, format!("cannot read the SQLite database {}: {cause}", path.display()))
}

/// Whether a write-ahead log or a rollback journal lies beside the file, or might.
pub fn has_journal(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return true };
    ["-wal", "-journal"].into_iter().any(|suffix| {
        let mut journal = path.clone().into_os_string();
        journal.push(suffix);
        PathBuf::from(journal).try_exists().unwrap_or(true)
    })
}

/// The name under which SQLite reads the file without locks, and without files of its own beside it.
pub fn unlocked_uri(path: &Path) -> Option<String> {
    let url = url::Url::from_file_path(path).ok()?;
    Some(format!("{url}?immutable=1"))
}
