//! Turns bytes into choices, and remembers which bytes made which part of a query.

use std::ops::Range;

pub struct Choices {
    bytes: Vec<u8>,
    next: usize,
    /// The number of the part to write as if its bytes were zeros, and where its bytes end.
    muted: Option<(usize, usize)>,
    is_silent: bool,
    trace: Trace,
}

/// The choices that made a query.
#[derive(Default)]
pub struct Trace {
    bytes: Vec<u8>,
    /// In the order in which they start.
    parts: Vec<(&'static str, Range<usize>)>,
}

impl Choices {
    pub fn new(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), next: 0, muted: None, is_silent: false, trace: Trace::default() }
    }

    /// `count` is at least 1.
    pub fn below(&mut self, count: usize) -> usize {
        // One byte for each power of 256, so that every table of a large schema can be reached.
        let number = (0..=(count - 1).max(1).ilog(256)).fold(0, |number, _| number << 8 | usize::from(self.byte()));
        number % count
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == times - 1
    }

    /// `options` is not empty.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    pub fn pick_any<T: Clone>(&mut self, options: impl IntoIterator<Item = T>) -> Option<T> {
        let options: Vec<T> = options.into_iter().collect();
        options.get(self.below(options.len().max(1))).cloned()
    }

    fn byte(&mut self) -> u8 {
        let byte = if self.is_silent { 0 } else { self.bytes.get(self.next).copied().unwrap_or(0) };
        self.next += 1;
        self.trace.bytes.push(byte);
        byte
    }

    pub fn open(&mut self, kind: &'static str) -> usize {
        let (part, start) = (self.trace.parts.len(), self.trace.bytes.len());
        self.trace.parts.push((kind, start..start));
        self.is_silent |= self.muted.is_some_and(|(muted, _)| muted == part);
        part
    }

    pub fn close(&mut self, part: usize) {
        self.trace.parts[part].1.end = self.trace.bytes.len();
        if let Some((_, end)) = self.muted.filter(|(muted, _)| *muted == part) {
            (self.is_silent, self.next) = (false, end);
        }
    }

    pub fn into_trace(self) -> Trace {
        self.trace
    }
}

impl Trace {
    /// Choices that differ from these in one part, the boldest first. The other parts keep their bytes.
    pub fn simplifications(&self) -> impl Iterator<Item = Choices> {
        let spliced = |outer: &Range<usize>, inner: &[u8]| {
            Choices::new(&[&self.bytes[..outer.start], inner, &self.bytes[outer.end..]].concat())
        };
        let parts = self.parts.iter().enumerate().flat_map(move |(number, (kind, outer))| {
            let muted = Choices { muted: Some((number, outer.end)), ..Choices::new(&self.bytes) };
            let inside = self.parts[number + 1..].iter().take_while(move |(_, inner)| inner.start < outer.end);
            let alike = inside.filter(move |(inner_kind, _)| inner_kind == kind && *kind != "option");
            std::iter::once(muted).chain(alike.map(move |(_, inner)| spliced(outer, &self.bytes[inner.clone()])))
        });
        parts.chain((0..self.bytes.len()).map(move |place| spliced(&(place..place + 1), &[0])))
    }
}
