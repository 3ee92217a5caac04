//! Pairs requests with outcomes, and merges the logs of replicas, oldest call first.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::call::{Call, UNFINISHED};
use crate::audit::chain::{Event, Link, VERSION};
use crate::audit::reader::{Observer, Reader};

/// How much of the log is held back, in all, so that calls keep their order behind one that is still running.
const WINDOW_BYTES: usize = 8 << 20;
/// A call with no outcome after this long is taken to have none.
const LONGEST_CALL: SignedDuration = SignedDuration::from_hours(1);

pub struct Calls<'run> {
    logs: Vec<(Pairing<'run>, Option<Box<Call>>)>,
}

impl<'run> Calls<'run> {
    /// With `follows`, the end is only the end so far: ask again later for more.
    pub fn open(folders: &[PathBuf], follows: bool, observer: &'run dyn Observer) -> io::Result<Self> {
        let open = |folder: &PathBuf| {
            let pairing = Pairing {
                reader: Reader::open(folder, follows, observer)?,
                follows,
                folder: (folders.len() > 1).then(|| folder.display().to_string().into()),
                window: WINDOW_BYTES / folders.len(),
                queue: VecDeque::new(),
                queued_bytes: 0,
                overtaken: BTreeMap::new(),
                now: Timestamp::MIN,
            };
            Ok((pairing, None))
        };
        Ok(Self { logs: folders.iter().map(open).collect::<io::Result<_>>()? })
    }

    pub fn next_call(&mut self) -> io::Result<Option<Box<Call>>> {
        for (log, next) in self.logs.iter_mut().filter(|(_, next)| next.is_none()) {
            *next = log.next_call()?;
        }
        let waiting = self.logs.iter_mut().map(|(_, next)| next).filter(|next| next.is_some());
        Ok(waiting.min_by_key(|next| next.as_ref().map(|call| call.time)).and_then(Option::take))
    }
}

struct Pairing<'run> {
    reader: Reader<'run>,
    follows: bool,
    folder: Option<Arc<str>>,
    window: usize,
    /// In order of `seq`, each with the size of its records.
    queue: VecDeque<(Box<Call>, usize)>,
    queued_bytes: usize,
    /// By `seq`: running calls that the queue could wait for no longer.
    overtaken: BTreeMap<u64, Box<Call>>,
    /// The time of the last record read.
    now: Timestamp,
}

impl Pairing<'_> {
    fn next_call(&mut self) -> io::Result<Option<Box<Call>>> {
        loop {
            if let Some(call) = self.take_due(self.window) {
                return Ok(Some(call));
            }
            if !self.reader.advance()? {
                return Ok(self.take_at_end());
            }
            if let Some(call) = self.read_record().and_then(|record| self.pair(record)) {
                return Ok(Some(call));
            }
        }
    }

    fn take_due(&mut self, window: usize) -> Option<Box<Call>> {
        let now = self.now;
        let is_given_up = |call: &Call| now.duration_since(call.time) > LONGEST_CALL;
        if let Some(oldest) = self.overtaken.first_entry().filter(|oldest| is_given_up(oldest.get())) {
            return Some(oldest.remove());
        }
        loop {
            let (oldest, _) = self.queue.front()?;
            if oldest.code.as_deref() != Some(UNFINISHED) || is_given_up(oldest) {
                return self.pop();
            }
            if self.queued_bytes <= window {
                return None;
            }
            let running = self.pop()?;
            self.overtaken.insert(running.seq, running);
        }
    }

    fn take_at_end(&mut self) -> Option<Box<Call>> {
        if self.follows {
            self.now = Timestamp::now();
            return self.take_due(0);
        }
        self.overtaken.pop_first().map(|(_, call)| call).or_else(|| self.pop())
    }

    fn pop(&mut self) -> Option<Box<Call>> {
        let (call, size) = self.queue.pop_front()?;
        self.queued_bytes -= size;
        Some(call)
    }

    fn read_record(&self) -> Option<Box<Call>> {
        let parsed =
            str::from_utf8(self.reader.line()).ok().and_then(|line| serde_json::from_str::<Box<Call>>(line).ok());
        // `verify` takes any other last line for the trace of a crash, and does not vouch for it.
        let is_whole = self.reader.is_finished() || Link::parse(self.reader.line()).is_some();
        let problem = match parsed.filter(|_| is_whole) {
            Some(record) if record.v > VERSION => format!("format version {} needs a later release", record.v),
            Some(record) if record.event.is_some() => return Some(record),
            _ if self.reader.is_finished() => "this line is not a record".to_owned(),
            _ => "this record is half-written, as after a crash".to_owned(),
        };
        self.reader.skip(problem);
        None
    }

    /// Returns a call that is complete, and has no place in the queue.
    fn pair(&mut self, mut record: Box<Call>) -> Option<Box<Call>> {
        let size = self.reader.line().len().max(size_of::<Call>());
        self.now = record.time;
        record.folder.clone_from(&self.folder);
        match record.event? {
            Event::Request => {
                record.code = Some(UNFINISHED.to_owned());
                self.queue.push_back((record, size));
                self.queued_bytes += size;
                None
            }
            Event::Outcome => self.finish(record, size),
            Event::Closed | Event::Recovered | Event::Pruned | Event::Other => None,
        }
    }

    fn finish(&mut self, mut outcome: Box<Call>, size: usize) -> Option<Box<Call>> {
        if let Ok(place) = self.queue.binary_search_by_key(&outcome.request, |(call, _)| call.seq) {
            let (call, queued_size) = &mut self.queue[place];
            call.finish(*outcome);
            *queued_size += size;
            self.queued_bytes += size;
            return None;
        }
        if let Some(mut call) = self.overtaken.remove(&outcome.request) {
            call.finish(*outcome);
            return Some(call);
        }
        // The request was pruned or damaged, but what was read is still worth knowing.
        (outcome.seq, outcome.principal, outcome.tool) = (outcome.request, "?".into(), "?".into());
        Some(outcome)
    }
}
