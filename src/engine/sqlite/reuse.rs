//! Which short queries a connection keeps compiled. Compiling one takes SQLite longer than running it.

use std::fmt::NumBuffer;

use rusqlite::Statement;

use crate::guard::{ApprovedQuery, Key, Template};

/// What fences in governed data stays as printed.
pub fn template(query: &ApprovedQuery) -> Option<Template> {
    let mut template = Some(query).filter(|query| !query.is_governed())?.template()?;
    // The authorizer is asked only while compiling, so a statement serves only queries with the same permit.
    template.sql.push_str(" --");
    for table in &query.reads().tables {
        template.sql.extend([" ", table.0.format_into(&mut NumBuffer::new())]);
    }
    Some(template)
}

pub fn bind(statement: &mut Statement<'_>, keys: &[Key]) -> rusqlite::Result<()> {
    keys.iter().zip(1usize..).try_for_each(|(key, position)| match key {
        Key::Integer(number) => statement.raw_bind_parameter(position, number),
        Key::Text(text) => statement.raw_bind_parameter(position, text),
    })
}
