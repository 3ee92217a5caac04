//! Where a principal's [`Ledger`] is kept between calls and processes.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::ledger::{Change, Ledger, Verdict};
use super::shared::{SharedLedger, SharedStore};
use crate::refusal::{Code, Refusal};
use crate::shared_file;

/// How soon a file that was removed or replaced is noticed.
const REOPEN_AFTER: Duration = Duration::from_secs(1);

/// The place of every principal's ledger.
#[derive(Debug)]
pub enum Store {
    Folder(PathBuf),
    Shared(Arc<SharedStore>),
}

/// The place of one principal's ledger.
#[derive(Debug)]
pub enum Entry {
    File(LedgerFile),
    Shared(Arc<SharedLedger>),
}

impl Store {
    pub fn entry(&self, principal: &str) -> Entry {
        let name = hex::encode(&Sha256::digest(principal)[..16]);
        match self {
            Self::Folder(folder) => Entry::File(LedgerFile { path: folder.join(name), open: Mutex::default() }),
            Self::Shared(store) => Entry::Shared(store.ledger(&name)),
        }
    }
}

impl Entry {
    pub async fn apply(&self, change: Change) -> Result<Verdict, Refusal> {
        match self {
            Self::File(file) => file.apply(change),
            Self::Shared(ledger) => ledger.apply(change).await,
        }
    }

    /// For returning rows, which happens on drop. Where it fails they stay spent, which errs on the safe side.
    pub fn apply_unawaited(&self, change: Change) {
        match self {
            Self::File(file) => drop(file.apply(change)),
            Self::Shared(ledger) => ledger.give_back(change),
        }
    }
}

#[derive(Debug)]
pub struct LedgerFile {
    path: PathBuf,
    open: Mutex<Option<(File, Instant)>>,
}

impl LedgerFile {
    fn apply(&self, change: Change) -> Result<Verdict, Refusal> {
        let mut open = self.open.lock();
        let mut apply = || {
            let (file, opened) = match open.take().filter(|(_, opened)| opened.elapsed() < REOPEN_AFTER) {
                Some(recent) => recent,
                None => (open_or_create(&self.path)?, Instant::now()),
            };
            let verdict = self.update(&file, change)?;
            *open = Some((file, opened));
            Ok(verdict)
        };
        apply().map_err(|error: io::Error| {
            tracing::error!(file = %self.path.display(), %error, "cannot update a budget");
            Refusal::new(Code::AuditFailed, "the call could not be counted in the audit folder, so it is not answered")
                .hint("Tell the operator: the server's log names the cause.")
        })
    }

    fn update(&self, file: &File, change: Change) -> io::Result<Verdict> {
        let _lock = shared_file::lock(file)?;
        let mut bytes = [0; Ledger::BYTES];
        let length = read_start(file, &mut bytes)?;
        // Whoever can damage the file can also remove it, so treating damage as a spent budget would protect nothing.
        let mut ledger = Ledger::decode(&bytes[..length]).unwrap_or_else(|| {
            if length > 0 {
                tracing::warn!(file = %self.path.display(), "a budget's file was damaged, and starts afresh");
            }
            Ledger::default()
        });
        let verdict = ledger.apply(change, SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        write_start(file, &ledger.encode())?;
        Ok(verdict)
    }
}

/// Creates the budgets' own folder, but never the audit folder above it, whose loss must not be papered over.
fn open_or_create(path: &Path) -> io::Result<File> {
    let open = || shared_file::options().create(true).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            fs::metadata(folder.parent().unwrap_or(folder))?;
            shared_file::create_folder(folder)?;
            open()
        }
        (opened, _) => opened,
    }
}

#[cfg(unix)]
fn read_start(file: &File, bytes: &mut [u8]) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, bytes, 0)
}

#[cfg(unix)]
fn write_start(file: &File, bytes: &[u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, 0)
}

#[cfg(not(unix))]
fn read_start(mut file: &File, bytes: &mut [u8]) -> io::Result<usize> {
    io::Seek::rewind(&mut file)?;
    io::Read::read(&mut file, bytes)
}

#[cfg(not(unix))]
fn write_start(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    io::Seek::rewind(&mut file)?;
    io::Write::write_all(&mut file, bytes)
}
