//! Which short queries a connection keeps compiled. Compiling one takes SQLite longer than running it.

use std::hash::BuildHasher;

use rusqlite::Statement;

use crate::guard::{ApprovedQuery, Key, Template};

const SLOTS: usize = 64;

/// The hashes of the latest templates.
pub struct Reuse([Slot; SLOTS]);

#[derive(Clone, Copy, Default, PartialEq)]
struct Slot {
    hash: u64,
    /// Its plan depends on its keys, through statistics or a partial index.
    is_unfit: bool,
}

impl Reuse {
    pub fn new() -> Self {
        Self([Slot::default(); SLOTS])
    }

    /// The query with parameters for its keys, if that has come before. What fences in governed data stays as printed.
    pub fn template(&mut self, query: &ApprovedQuery) -> Option<Template> {
        let template = Some(query).filter(|query| !query.is_governed()).and_then(template)?;
        let (slot, hash) = self.slot(&template.sql);
        if slot.hash != hash {
            *slot = Slot { hash, is_unfit: false };
            return None;
        }
        (!slot.is_unfit).then_some(template)
    }

    pub fn give_up(&mut self, template: &str) {
        self.slot(template).0.is_unfit = true;
    }

    fn slot(&mut self, template: &str) -> (&mut Slot, u64) {
        let hash = foldhash::fast::FixedState::default().hash_one(template);
        (&mut self.0[hash as usize % SLOTS], hash)
    }
}

fn template(query: &ApprovedQuery) -> Option<Template> {
    let mut template = query.template()?;
    // The authorizer is asked only while compiling, so a statement serves only queries with the same permit.
    template.sql.push_str(" --");
    for table in &query.reads().tables {
        template.sql.extend([" ", (table.0).format_into(&mut std::fmt::NumBuffer::new())]);
    }
    Some(template)
}

pub fn bind(statement: &mut Statement<'_>, keys: &[Key]) -> rusqlite::Result<()> {
    keys.iter().zip(1usize..).try_for_each(|(key, position)| match key {
        Key::Integer(number) => statement.raw_bind_parameter(position, number),
        Key::Text(text) => statement.raw_bind_parameter(position, text),
    })
}
