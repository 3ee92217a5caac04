//! Streams the lines of an audit folder, in order and in bounded memory.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::files::{self, LONGEST_LINE};

const BUFFER: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Something wrong with one line of the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Damage {
    pub file: String,
    pub line: u64,
    pub problem: String,
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(formatter, "{}: {}", self.file, self.problem),
            line => write!(formatter, "{}:{line}: {}", self.file, self.problem),
        }
    }
}

/// Hears how reading goes.
pub trait Observer {
    fn advanced(&self, bytes: u64);

    /// A line was skipped.
    fn skipped(&self, damage: &Damage);
}

/// The bytes that reading this folder's log will come to.
pub fn size_of(folder: &Path) -> io::Result<u64> {
    Ok(list(folder)?.iter().filter_map(|path| fs::metadata(path).ok()).map(|found| found.len()).sum())
}

fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    files::list(folder).map_err(|error| cannot_read(folder, &error))
}

fn cannot_read(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot read the audit log at {}: {error}", path.display()))
}

pub struct Reader<'run> {
    folder: PathBuf,
    observer: &'run dyn Observer,
    /// The log is still growing: wait for an unfinished line, and look for new files.
    follows: bool,
    /// The files not yet opened, last first.
    ahead: Vec<PathBuf>,
    path: PathBuf,
    file: Option<BufReader<File>>,
    number: u64,
    line: Vec<u8>,
    is_finished: bool,
    unreported: u64,
    lost_a_file: bool,
}

impl<'run> Reader<'run> {
    pub fn open(folder: &Path, follows: bool, observer: &'run dyn Observer) -> io::Result<Self> {
        let mut ahead = list(folder)?;
        ahead.reverse();
        Ok(Self {
            folder: folder.to_owned(),
            observer,
            follows,
            ahead,
            path: folder.to_owned(),
            file: None,
            number: 0,
            line: Vec::new(),
            is_finished: true,
            unreported: 0,
            lost_a_file: false,
        })
    }

    /// Moves to the next line, if there is one.
    pub fn advance(&mut self) -> io::Result<bool> {
        self.next_line().map_err(|error| cannot_read(&self.path, &error))
    }

    fn next_line(&mut self) -> io::Result<bool> {
        loop {
            if self.read_line()? {
                return Ok(true);
            }
            self.observer.advanced(std::mem::take(&mut self.unreported));
            let Some(next) = self.next_file()? else { return Ok(false) };
            // This file is complete now that the next is in use, which it may not have been a moment ago.
            if self.follows && self.read_line()? {
                return Ok(true);
            }
            (self.path, self.number) = (next, 0);
            self.file = match File::open(&self.path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound && !self.path.is_symlink() => None,
                opened => Some(BufReader::with_capacity(BUFFER, opened?)),
            };
            self.lost_a_file |= self.file.is_none();
        }
    }

    fn next_file(&mut self) -> io::Result<Option<PathBuf>> {
        if !self.follows {
            return Ok(self.ahead.pop());
        }
        let is_next = |path: &PathBuf| *path > self.path && fs::metadata(path).is_ok_and(|found| found.len() > 0);
        Ok(files::list(&self.folder)?.into_iter().find(is_next))
    }

    fn read_line(&mut self) -> io::Result<bool> {
        let Some(file) = &mut self.file else { return Ok(false) };
        self.line.clear();
        let mut length = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line)?;
        self.is_finished = self.line.ends_with(b"\n");
        if !self.is_finished && length as u64 == LONGEST_LINE {
            length += file.skip_until(b'\n')?;
            self.is_finished = true;
        }
        if self.follows && !self.is_finished {
            // A seek empties the buffer, so the line is read anew when it has been completed or replaced.
            file.seek(io::SeekFrom::Current(-(length as i64)))?;
            return Ok(false);
        }
        self.unreported += length as u64;
        if self.unreported >= BUFFER as u64 {
            self.observer.advanced(std::mem::take(&mut self.unreported));
        }
        self.number += u64::from(length > 0);
        Ok(length > 0)
    }

    pub fn line(&self) -> &[u8] {
        self.line.strip_prefix(BYTE_ORDER_MARK).filter(|_| self.number == 1).unwrap_or(&self.line)
    }

    /// Whether the line has its line break.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Whether a file was removed between the listing and its turn, as `audit prune` may do.
    pub fn lost_a_file(&self) -> bool {
        self.lost_a_file
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn damage(&self, problem: impl Into<String>) -> Damage {
        Damage { file: self.path.display().to_string(), line: self.number, problem: problem.into() }
    }

    pub fn skip(&self, problem: impl Into<String>) {
        self.observer.skipped(&self.damage(problem));
    }
}
