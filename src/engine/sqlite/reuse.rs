//! Which short queries a connection keeps compiled. Compiling one takes SQLite longer than running it.

use std::hash::BuildHasher;

use rusqlite::Statement;

use crate::guard::{ApprovedQuery, KeyValue};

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
    pub fn template(&mut self, query: &ApprovedQuery) -> Option<String> {
        let template = (!query.is_governed()).then(|| template(query))?;
        let (slot, hash) = self.slot(&template);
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

fn template(query: &ApprovedQuery) -> String {
    let (sql, mut end) = (query.sql(), 0);
    let mut template = String::with_capacity(sql.len() + 16);
    for key in query.keys() {
        template.extend([&sql[end..key.place.start], "?"]);
        end = key.place.end;
    }
    // The authorizer is asked only while compiling, so a statement serves only queries with the same permit.
    template.extend([&sql[end..], " --"]);
    for table in &query.reads().tables {
        template.extend([" ", itoa::Buffer::new().format(table.0)]);
    }
    template
}

pub fn bind_keys(statement: &mut Statement<'_>, query: &ApprovedQuery) -> rusqlite::Result<()> {
    query.keys().iter().zip(1usize..).try_for_each(|(key, position)| match &key.value {
        KeyValue::Integer(number) => statement.raw_bind_parameter(position, number),
        KeyValue::Text(text) => statement.raw_bind_parameter(position, text),
    })
}
