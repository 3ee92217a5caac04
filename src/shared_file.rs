//! Private files that several processes take turns to write.

use std::fs::{DirBuilder, File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

/// Locks are held for microseconds, so a holder that takes this long has been stopped.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Creates a folder, and those above it, for this user alone.
pub fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options under which a new file is for this user alone.
pub fn options() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}

/// Whether both describe one file, and not merely one name.
pub fn is_same(left: &Metadata, right: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (left.dev(), left.ino()) == (right.dev(), right.ino())
    }
    #[cfg(not(unix))]
    {
        left.created().ok() == right.created().ok()
    }
}

/// Keeps other processes out until it is dropped, or its own process dies.
pub struct Lock<'file>(&'file File);

pub fn lock(file: &File) -> io::Result<Lock<'_>> {
    let mut waiting_since = None;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Lock(file)),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {}
        }
        // A blocking lock has no timeout, and would hang every process behind a stopped one.
        let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
        if waited > LONGEST_WAIT {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "another process does not release its lock"));
        }
        thread::sleep((waited / 8).min(Duration::from_millis(1)).max(Duration::from_micros(10)));
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.0.unlock() {
            tracing::error!(%error, "cannot unlock a file");
        }
    }
}
