//! Which queries have come to a connection before, and so are worth keeping compiled.

use std::hash::BuildHasher;

const SLOTS: usize = 64;

/// The hashes of the latest [templates](crate::guard::Template). Boxed, since a connection is moved for each call.
pub struct Repeats(Box<[Slot; SLOTS]>);

#[derive(Clone, Copy, Default)]
struct Slot {
    hash: u64,
    is_given_up: bool,
}

impl Repeats {
    pub fn new() -> Self {
        Self(Box::new([Slot::default(); SLOTS]))
    }

    /// Notes the template. Returns whether it has come before, and was not given up.
    pub fn is_repeat(&mut self, template: &str) -> bool {
        let (slot, hash) = self.slot(template);
        if slot.hash != hash {
            *slot = Slot { hash, is_given_up: false };
            return false;
        }
        !slot.is_given_up
    }

    pub fn give_up(&mut self, template: &str) {
        self.slot(template).0.is_given_up = true;
    }

    fn slot(&mut self, template: &str) -> (&mut Slot, u64) {
        let hash = foldhash::fast::FixedState::default().hash_one(template);
        (&mut self.0[hash as usize % SLOTS], hash)
    }
}
