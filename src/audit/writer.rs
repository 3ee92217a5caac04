//! Appends to the one chain that the processes on a folder share.
//!
//! A batch of records costs four system calls: lock the file, look it up by name, write, unlock. The look-up shows both that
//! the file is still in place and whether another process has written since. Only then is the file's end read.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::fmt::temporal::DateTimePrinter;
use serde::Serialize;

use super::Settings;
use super::chain::{Event, Hash, Link, Sealer, VERSION, push_all};
use super::files::{self, Last, Tail};
use super::record::clip;
use super::syncer::Syncer;
use crate::shared_file;

const TIME: DateTimePrinter = DateTimePrinter::new().precision(Some(6));
const LONGEST_FRAGMENT: usize = 4 << 10;

pub struct Writer {
    settings: Settings,
    sealer: Sealer,
    syncer: Syncer,
    current: Option<Current>,
    /// The last record that this process has seen.
    seq: u64,
    hash: Hash,
    /// Records for standard error, which wait until the file is unlocked: a slow reader must stall no other process.
    echo: Vec<u8>,
}

struct Current {
    path: PathBuf,
    file: Arc<File>,
    identity: Metadata,
    /// The file's length after the record `seq`, if that is the last of this file or the one before its first.
    length: Option<u64>,
}

/// Where the chain goes on.
enum Place {
    Here,
    NextFile,
    Unknown,
}

/// A record's own fields, as a JSON object.
pub struct Body(Vec<u8>);

impl Body {
    pub fn new(fields: &impl Serialize) -> io::Result<Self> {
        let mut json = Vec::with_capacity(512);
        serde_json::to_writer(&mut json, fields)?;
        Ok(Self(json))
    }

    fn fields(&self) -> &[u8] {
        &self.0[1..self.0.len() - 1]
    }
}

impl Writer {
    pub fn open(settings: Settings, syncer: Syncer) -> io::Result<Self> {
        shared_file::create_folder(&settings.path)?;
        let sealer = Sealer::new(settings.key.as_ref());
        let mut writer = Self { settings, sealer, syncer, current: None, seq: 0, hash: Hash::NONE, echo: Vec::new() };
        writer.at_end(|_, _| Ok(()))?;
        Ok(writer)
    }

    /// Returns the first record's `seq`.
    pub fn append(&mut self, records: &[(Event, Body)]) -> io::Result<u64> {
        self.at_end(|writer, current| writer.write(current, records))
    }

    /// Closes the file in use, unless it is empty, and begins the next.
    pub fn roll_over(&mut self) -> io::Result<()> {
        self.at_end(|writer, current| {
            if current.length != Some(0) {
                writer.close(current)?;
                current.length = None;
            }
            Ok(())
        })
    }

    /// Runs `action` with the chain's last file locked, and with `seq` and `hash` at the chain's end.
    fn at_end<T>(&mut self, action: impl FnOnce(&mut Self, &mut Current) -> io::Result<T>) -> io::Result<T> {
        let mut known = self.current.take();
        loop {
            let mut current = known.take().map_or_else(|| self.open_newest(), Ok)?;
            let file = Arc::clone(&current.file);
            let lock = shared_file::lock(&file)?;
            match self.find_end(&mut current)? {
                Place::Here => {
                    let result = action(self, &mut current)?;
                    drop(lock);
                    self.current = Some(current);
                    if !self.echo.is_empty() {
                        io::stderr().write_all(&std::mem::take(&mut self.echo))?;
                    }
                    return Ok(result);
                }
                Place::NextFile => known = Some(self.open_next(&current)?),
                Place::Unknown => {}
            }
        }
    }

    fn find_end(&mut self, current: &mut Current) -> io::Result<Place> {
        let length = match fs::metadata(&current.path) {
            Ok(found) if shared_file::is_same(&found, &current.identity) => found.len(),
            // Pruned while this process was idle, or removed by hand: opening the newest file tells which.
            Ok(_) => return Ok(Place::Unknown),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Place::Unknown),
            Err(error) => return Err(error),
        };
        if current.length != Some(length) && self.catch_up(current, length)? {
            return Ok(Place::NextFile);
        }
        if length >= self.settings.max_file_bytes.max(1) {
            self.close(current)?;
            return Ok(Place::NextFile);
        }
        Ok(Place::Here)
    }

    /// Reads what other processes left at the end of the file. Returns whether they closed it.
    fn catch_up(&mut self, current: &mut Current, length: u64) -> io::Result<bool> {
        let Tail { last, unfinished } = files::read_tail(&current.file, length)?;
        let is_closed = last.as_ref().is_some_and(|last| last.event == Event::Closed);
        let last = match last {
            Some(last) => Some(last),
            None => last_before(&self.settings.path, &current.path)?,
        };
        self.follow(last)?;
        current.length = Some(length);
        if !unfinished.is_empty() && !is_closed {
            self.recover(current, length, &unfinished)?;
        }
        Ok(is_closed)
    }

    fn follow(&mut self, last: Option<Last>) -> io::Result<()> {
        if last.as_ref().map_or(0, |last| last.seq) < self.seq {
            return Err(records_removed());
        }
        let Some(last) = last else { return Ok(()) };
        if last.version > VERSION {
            return Err(io::Error::other(format!("its format is version {}; upgrade sqlward", last.version)));
        }
        // Were a keyed record to follow plain ones, it would vouch for records that anyone could have written.
        if last.key_id.as_deref() != self.sealer.key_id() {
            let written = if last.key_id.is_some() { "with another key" } else { "without a key" };
            return Err(io::Error::other(format!("it was written {written}; a change of key needs a new folder")));
        }
        (self.seq, self.hash) = (last.seq, last.hash);
        Ok(())
    }

    /// No call went on from a half-written record, so it moves into a whole one and every line stays JSON.
    fn recover(&mut self, current: &mut Current, length: u64, unfinished: &[u8]) -> io::Result<()> {
        if Link::parse(unfinished).is_some() {
            (&*current.file).write_all(b"\n")?;
            current.length = Some(length + 1);
            return Ok(());
        }
        let whole = length - unfinished.len() as u64;
        shared_file::options().open(&current.path)?.set_len(whole)?;
        current.length = Some(whole);
        tracing::warn!(file = %current.path.display(), "the audit log ended in a half-written record");
        let text = String::from_utf8_lossy(unfinished);
        let fields = serde_json::json!({ "bytes": unfinished.len(), "fragment": clip(&text, LONGEST_FRAGMENT) });
        self.write(current, &[(Event::Recovered, Body::new(&fields)?)]).map(drop)
    }

    /// The next file exists before this one says so, which lets `verify` miss it when it is gone.
    fn close(&mut self, current: &mut Current) -> io::Result<()> {
        Current::open(files::path_of(&self.settings.path, self.seq.saturating_add(2)))?;
        self.write(current, &[(Event::Closed, Body(b"{}".into()))]).map(drop)
    }

    fn write(&mut self, current: &mut Current, records: &[(Event, Body)]) -> io::Result<u64> {
        let last = self.seq.checked_add(records.len() as u64);
        let last = last.ok_or_else(|| io::Error::other("its last record is damaged"))?;
        let (first, length) = (self.seq.saturating_add(1), current.length.take().unwrap_or_default());
        let mut time = String::new();
        TIME.print_timestamp(&Timestamp::now(), &mut time).map_err(io::Error::other)?;
        let mut lines = Vec::with_capacity(records.iter().map(|(_, body)| body.0.len() + 256).sum());
        let mut hash = self.hash;
        for (seq, (event, body)) in (first..=last).zip(records) {
            let start = lines.len();
            write!(lines, r#"{{"v":{VERSION},"seq":{seq},"time":"{time}","event":"#)?;
            serde_json::to_writer(&mut lines, event)?;
            if !body.fields().is_empty() {
                push_all(&mut lines, &[b",", body.fields()]);
            }
            if length == 0 && seq == first {
                // Lets this file be verified once those before it are pruned.
                push_all(&mut lines, &[br#","prev":""#, hash.as_str().as_bytes(), b"\""]);
            }
            hash = self.sealer.seal(&hash, &mut lines, start);
        }

        (&*current.file).write_all(&lines)?;
        (self.seq, self.hash, current.length) = (last, hash, Some(length + lines.len() as u64));
        self.syncer.wrote(&current.file, length == 0);
        if self.settings.stderr {
            self.echo.append(&mut lines);
        }
        Ok(first)
    }

    fn open_newest(&mut self) -> io::Result<Current> {
        let mut paths = files::list(&self.settings.path).inspect_err(|error| {
            // Calls fail until an operator puts a folder here, and then the log in it is taken as it is.
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
                (self.seq, self.hash) = (0, Hash::NONE);
            }
        })?;
        // An empty file is not in use until the one before it is closed.
        paths.retain(|path| files::first_seq(path).is_some());
        match paths.into_iter().rfind(|path| fs::metadata(path).is_ok_and(|found| found.len() > 0)) {
            Some(path) => Current::open(path),
            None if self.seq == 0 => Current::open(files::path_of(&self.settings.path, 1)),
            None => Err(records_removed()),
        }
    }

    fn open_next(&self, closed: &Current) -> io::Result<Current> {
        let path = files::path_of(&self.settings.path, self.seq.saturating_add(1));
        if path <= closed.path {
            return Err(io::Error::other(format!("{} is named after records it does not hold", closed.path.display())));
        }
        Current::open(path)
    }
}

impl Current {
    fn open(path: PathBuf) -> io::Result<Self> {
        let file = shared_file::options().append(true).create(true).open(&path)?;
        Ok(Self { path, identity: file.metadata()?, file: Arc::new(file), length: None })
    }
}

/// The last record in the files that come before `path`.
fn last_before(folder: &Path, path: &Path) -> io::Result<Option<Last>> {
    for earlier in files::list(folder)?.iter().rev().filter(|other| *other < path && files::first_seq(other).is_some())
    {
        if let Some(last) = files::last_record(earlier)? {
            return Ok(Some(last));
        }
    }
    Ok(None)
}

fn records_removed() -> io::Error {
    io::Error::other("its latest records were removed; put them back, or restart sqlward to go on without them")
}
