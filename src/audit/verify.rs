//! Checks that a log is the one that was written.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Key;
use super::chain::{Event, Hash, Link, Sealer, VERSION};
use super::files;
use super::reader::{Damage, Observer, Reader};

const LISTED_PROBLEMS: usize = 20;

#[derive(Debug, Default, Serialize)]
pub struct Verification {
    pub folder: String,
    pub records: u64,
    pub keyed: bool,
    /// The last record's hash.
    pub head: Option<String>,
    /// The first few, in the log's order.
    pub problems: Vec<Damage>,
    pub problem_count: u64,
    /// What is no tampering, but worth knowing.
    pub notes: Vec<String>,
    /// Those of the expected hashes that the log holds.
    #[serde(skip)]
    pub found: Vec<Hash>,
    #[serde(skip)]
    pub(super) files: Vec<FileSpan>,
}

#[derive(Debug)]
pub(super) struct FileSpan {
    pub path: PathBuf,
    pub earliest_time: String,
    /// Of any record but the one that closes the file.
    pub latest_time: String,
    pub last_seq: u64,
    pub is_closed: bool,
}

impl Verification {
    pub fn is_intact(&self) -> bool {
        self.problem_count == 0
    }

    fn problem(&mut self, damage: Damage) {
        self.problem_count += 1;
        if self.problems.len() < LISTED_PROBLEMS {
            self.problems.push(damage);
        }
    }
}

/// Reads the whole log. A keyed log without its key is an error, since nothing can be said of it.
pub fn verify(
    folder: &Path,
    key: Option<&Key>,
    expected: &[Hash],
    observer: &dyn Observer,
) -> io::Result<Verification> {
    loop {
        let mut reader = Reader::open(folder, false, observer)?;
        let verification = verify_with(&mut reader, folder, key, expected)?;
        if !reader.lost_a_file() {
            return Ok(verification);
        }
    }
}

fn verify_with(
    reader: &mut Reader<'_>,
    folder: &Path,
    key: Option<&Key>,
    expected: &[Hash],
) -> io::Result<Verification> {
    let result = Verification { folder: folder.display().to_string(), keyed: key.is_some(), ..Verification::default() };
    let mut walk = Walk { sealer: Sealer::new(key), expected, result, ..Walk::default() };
    while reader.advance()? {
        if let Some(unfinished) = walk.unfinished.take() {
            walk.result.problem(Damage { problem: "this record is cut short".into(), ..unfinished });
        }
        match Link::parse(reader.line()) {
            Some(link) if walk.result.records == 0 && link.envelope.key != walk.sealer.key_id() => {
                return walk.with_wrong_key(&link, reader);
            }
            Some(link) => walk.record(&link, reader),
            None if reader.is_finished() || !walk.goes_on_in(reader.path(), folder) => walk.not_a_record(reader),
            None => walk.unfinished = Some(reader.damage("the last record is half-written, as after a crash")),
        }
    }
    walk.finish(folder, reader)
}

#[derive(Default)]
struct Walk<'run> {
    sealer: Sealer,
    expected: &'run [Hash],
    result: Verification,
    previous: Option<(u64, Hash)>,
    /// Lines since `previous` that are no records, each of which may once have been one.
    damaged_since: u64,
    unfinished: Option<Damage>,
    /// Where the log starts, if not at record 1, with the last `seq` that is missing.
    late_start: Option<(Damage, u64)>,
    pruned_through: u64,
    recovered: u64,
}

impl Walk<'_> {
    fn record(&mut self, link: &Link<'_>, reader: &Reader<'_>) {
        let Link { envelope, hash, .. } = link;
        match self.fault(link, reader) {
            Some(problem) => self.result.problem(reader.damage(problem)),
            None if envelope.event == Event::Pruned => {
                self.pruned_through = self.pruned_through.max(envelope.through.unwrap_or_default());
                let forced = (envelope.verified == Some(false)).then_some(envelope.time);
                self.result.notes.extend(forced.map(|time| format!("the log did not verify when pruned at {time}")));
            }
            None => self.recovered += u64::from(envelope.event == Event::Recovered),
        }
        let stated = envelope.prev.and_then(|prev| Hash::parse(prev.as_bytes()));
        self.result.found.extend(self.expected.iter().filter(|&&wanted| wanted == *hash || Some(wanted) == stated));
        self.result.records += 1;
        (self.previous, self.damaged_since) = (Some((envelope.seq, *hash)), 0);
        self.extend_span(link, reader);
    }

    /// Each record is held against the stated hash of the one before, so one change shows as one problem.
    fn fault(&mut self, link: &Link<'_>, reader: &Reader<'_>) -> Option<String> {
        let Link { envelope, covered, hash } = link;
        let seq = envelope.seq;
        if envelope.v != VERSION {
            return Some(format!("record {seq} has format version {}, which this release cannot check", envelope.v));
        }
        let due = self.previous.map_or(1, |(previous, _)| previous.saturating_add(1));
        if seq > due && seq - due <= self.damaged_since {
            return None;
        }
        let follows = match self.previous {
            Some(_) if seq > due => return Some(format!("{} before record {seq}", missing(due, seq - 1))),
            Some(_) if seq < due => return Some(format!("record {seq} stands where {due} is due: repeated or moved")),
            Some((_, previous)) => previous,
            None if seq <= 1 => Hash::NONE,
            None => {
                let problem = format!("{}, and `audit prune` did not remove them", missing(1, seq - 1));
                let Some(stated) = envelope.prev.and_then(|prev| Hash::parse(prev.as_bytes())) else {
                    return Some(problem);
                };
                self.late_start = Some((reader.damage(problem), seq - 1));
                stated
            }
        };
        (self.sealer.hash(&follows, covered) != *hash).then(|| format!("record {seq} does not match its hash: changed"))
    }

    /// Only there can a crash have left half a record.
    fn goes_on_in(&self, path: &Path, folder: &Path) -> bool {
        match self.result.files.last() {
            Some(span) if !span.is_closed => span.path == path,
            last => files::path_of(folder, last.map_or(1, |span| span.last_seq.saturating_add(1))) == path,
        }
    }

    fn not_a_record(&mut self, reader: &Reader<'_>) {
        self.damaged_since += 1;
        self.result.problem(reader.damage("this line is not a record: damaged or added"));
    }

    fn extend_span(&mut self, Link { envelope, .. }: &Link<'_>, reader: &Reader<'_>) {
        let files = &mut self.result.files;
        if files.last().is_none_or(|span| span.path.as_os_str() != reader.path().as_os_str()) {
            let (path, earliest_time) = (reader.path().to_owned(), envelope.time.to_owned());
            files.push(FileSpan { path, earliest_time, latest_time: String::new(), last_seq: 0, is_closed: false });
        }
        let Some(span) = files.last_mut() else { return };
        (span.last_seq, span.is_closed) = (envelope.seq, envelope.event == Event::Closed);
        if !span.is_closed && envelope.time > span.latest_time.as_str() {
            envelope.time.clone_into(&mut span.latest_time);
        }
    }

    fn with_wrong_key(mut self, link: &Link<'_>, reader: &Reader<'_>) -> io::Result<Verification> {
        if self.sealer.key_id().is_none() {
            let message = format!("the audit log in {} is keyed, and no key was given", self.result.folder);
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let written = if link.envelope.key.is_some() { "with another key" } else { "without a key" };
        self.result.problem(reader.damage(format!("the log was written {written}: a wrong key, or a forged log")));
        Ok(self.result)
    }

    fn finish(mut self, folder: &Path, reader: &Reader<'_>) -> io::Result<Verification> {
        let result = &mut self.result;
        result.head = self.previous.map(|(_, hash)| hash.as_str().to_owned());
        match self.late_start {
            Some((_, last)) if last <= self.pruned_through => {
                result.notes.push(format!("records 1 to {last} were pruned"))
            }
            Some((damage, _)) => {
                result.problem_count += 1;
                result.problems.insert(0, damage);
            }
            None => {}
        }
        let next_file = result.files.last().filter(|span| span.is_closed).map(|span| span.last_seq.saturating_add(1));
        if let Some(next) = next_file.map(|seq| files::path_of(folder, seq)).filter(|next| !next.exists()) {
            result.problem(reader.damage(format!("the log goes on in {}, which is missing", next.display())));
        }
        if result.records == 0 && result.is_intact() && !files::path_of(folder, 1).exists() {
            result.problem(reader.damage("there is no log here: its files were removed, or it was never begun"));
        }
        if self.recovered > 0 {
            result.notes.push(format!("half-written records that were set aside after a crash: {}", self.recovered));
        }
        result.notes.extend(self.unfinished.map(|unfinished| unfinished.to_string()));
        Ok(self.result)
    }
}

fn missing(first: u64, last: u64) -> String {
    if first == last { format!("record {first} is missing") } else { format!("records {first} to {last} are missing") }
}
