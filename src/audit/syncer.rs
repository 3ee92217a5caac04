//! Forces records to disk, off the path of the call.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

/// Leaves half of the promised second for the disk.
const DELAY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Syncer(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    backlog: Mutex<Backlog>,
    /// Held while syncing, so that a process does not exit in the middle of it.
    syncing: Mutex<()>,
}

#[derive(Default)]
struct Backlog {
    files: Vec<Arc<File>>,
    folder_changed: bool,
    has_thread: bool,
    failure: Option<io::Error>,
}

impl Syncer {
    pub fn new(folder: PathBuf) -> Self {
        Self(Arc::new(Shared { folder, backlog: Mutex::default(), syncing: Mutex::default() }))
    }

    pub fn wrote(&self, file: &Arc<File>, is_new: bool) {
        let mut backlog = self.0.backlog.lock();
        backlog.folder_changed |= is_new;
        if !backlog.files.iter().any(|known| Arc::ptr_eq(known, file)) {
            backlog.files.push(Arc::clone(file));
        }
    }

    /// Sees to it that what was written is synced soon. Fails where the last such sync did.
    pub fn sync_soon(&self) -> io::Result<()> {
        let mut backlog = self.0.backlog.lock();
        if !backlog.has_thread {
            let syncer = self.clone();
            thread::Builder::new().name("audit sync".into()).spawn(move || syncer.sync_until_idle())?;
            backlog.has_thread = true;
        }
        backlog.failure.take().map_or(Ok(()), Err)
    }

    fn sync_until_idle(&self) {
        loop {
            thread::sleep(DELAY);
            {
                let mut backlog = self.0.backlog.lock();
                if backlog.files.is_empty() {
                    backlog.has_thread = false;
                    return;
                }
            }
            if let Err(error) = self.sync_now() {
                self.0.backlog.lock().failure = Some(error);
            }
        }
    }

    pub fn sync_now(&self) -> io::Result<()> {
        let _syncing = self.0.syncing.lock();
        let (files, folder_changed) = {
            let mut backlog = self.0.backlog.lock();
            (std::mem::take(&mut backlog.files), std::mem::take(&mut backlog.folder_changed))
        };
        files.iter().try_for_each(|file| file.sync_data())?;
        if folder_changed && cfg!(unix) {
            File::open(&self.0.folder)?.sync_all()?;
        }
        Ok(())
    }
}
