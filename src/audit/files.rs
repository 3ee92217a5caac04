//! The files of an audit folder, and how the end of one is read.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::chain::{Event, Hash, Link};

/// No record comes near this, so a longer line is damage.
pub const LONGEST_LINE: u64 = 16 << 20;

/// A file is named after its first record, so every process knows which comes next.
pub fn path_of(folder: &Path, first_seq: u64) -> PathBuf {
    folder.join(format!("audit-{first_seq:016}.jsonl"))
}

pub fn first_seq(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_circumfix("audit-", ".jsonl")?.parse().ok()
}

/// Every `*.jsonl` file, in order of name.
pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
    paths.sort_unstable();
    Ok(paths)
}

/// The last whole record of a file.
#[derive(Debug)]
pub struct Last {
    pub version: u32,
    pub seq: u64,
    pub hash: Hash,
    pub event: Event,
    pub key_id: Option<String>,
}

#[derive(Debug, Default)]
pub struct Tail {
    pub last: Option<Last>,
    /// What follows the last line break.
    pub unfinished: Vec<u8>,
}

pub fn last_record(path: &Path) -> io::Result<Option<Last>> {
    let file = File::open(path)?;
    Ok(read_tail(&file, file.metadata()?.len())?.last)
}

/// Reads backwards from `length`, past damaged lines, no further than it must.
pub fn read_tail(mut file: &File, length: u64) -> io::Result<Tail> {
    let mut window = 4 << 10;
    loop {
        let start = length.saturating_sub(window);
        let mut bytes = vec![0; (length - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut bytes)?;
        let unfinished_at = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        // Unless the window starts the file, it starts within a line.
        let whole_from = if start == 0 { 0 } else { memchr::memchr(b'\n', &bytes).map_or(bytes.len(), |at| at + 1) };
        let last = bytes[whole_from..].rsplit(|&byte| byte == b'\n').find_map(Link::parse).map(Last::from);
        if last.is_some() || start == 0 {
            return Ok(Tail { last, unfinished: bytes.split_off(unfinished_at) });
        }
        if window >= 2 * LONGEST_LINE {
            return Err(io::Error::other("its end holds no record"));
        }
        window *= 2;
    }
}

impl From<Link<'_>> for Last {
    fn from(Link { envelope, hash, .. }: Link<'_>) -> Self {
        Self {
            version: envelope.v,
            seq: envelope.seq,
            hash,
            event: envelope.event,
            key_id: envelope.key.map(Into::into),
        }
    }
}
