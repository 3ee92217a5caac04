//! Finds the table that a tool's argument names: as `list_tables` spells it, or as SQL would.

use crate::catalog::TableId;
use crate::grant::{Grant, GrantedTable};
use crate::refusal::{Code, Reason, Refusal, excerpt};
use crate::suggest::closest;

/// Longer than any engine's schema and table name together.
const LONGEST_NAME: usize = 1024;

pub fn find_table<'a>(grant: &'a Grant, name: &str) -> Result<&'a GrantedTable, Refusal> {
    let catalog = grant.catalog();
    let granted = look_up(name, |schema, name| grant.find(schema, name).map(|table| table.id));
    granted.and_then(|id| grant.table(id)).ok_or_else(|| {
        let hint = match closest(name, grant.tables().map(|table| catalog.shown_name(table.id))) {
            Some(meant) => format!("Did you mean {meant}?"),
            None => "Call list_tables to see the tables.".to_owned(),
        };
        let reason = match look_up(name, |schema, name| catalog.find(schema, name)) {
            Some(id) => Reason::Denied(catalog.shown_name(id).to_owned()),
            None => Reason::Missing(excerpt(name)),
        };
        Refusal::new(Code::UnknownTable, format!("there is no table {}", excerpt(name))).hint(hint).because(reason)
    })
}

fn look_up(name: &str, find: impl Fn(Option<&str>, &str) -> Option<TableId>) -> Option<TableId> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let spelt = |name: &str| {
        let mut splits = name.match_indices('.').map(|(dot, _)| (unquoted(&name[..dot]), unquoted(&name[dot + 1..])));
        find(None, name)
            .or_else(|| find(None, unquoted(name)))
            .or_else(|| splits.find_map(|(schema, table)| find(Some(schema), table)))
    };
    spelt(name).or_else(|| spelt(&name.to_lowercase()))
}

fn unquoted(name: &str) -> &str {
    let name = name.trim();
    let quotes = [('"', '"'), ('`', '`'), ('[', ']')];
    quotes.into_iter().find_map(|(open, close)| name.strip_circumfix(open, close)).unwrap_or(name)
}
