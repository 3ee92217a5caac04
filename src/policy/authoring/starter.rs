//! A first policy for a database: every table allowed, credentials hidden and personal data masked.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::lint::{self, ColumnId};
use super::table_sql;
use crate::catalog::{Catalog, TableKind};
use crate::grant::Grant;
use crate::guard::{self, Values};
use crate::mask::Mask;
use crate::policy::variables::Template;
use crate::policy::{Notice, Policy, PolicyError, Resolution, names, resolve};

const MOST_TESTS_OF_A_KIND: usize = 3;

#[derive(Debug)]
pub struct Starter {
    pub text: String,
    pub hidden: usize,
    pub masked: usize,
    pub notices: Vec<Notice>,
}

/// `None` hides the column.
type Protections = BTreeMap<ColumnId, Option<Mask>>;

/// `file` is where the text will be written. With no `url` it refers to `SQLWARD_URL`.
pub fn starter(catalog: &Arc<Catalog>, url: Option<&str>, file: &Path) -> Result<Starter, PolicyError> {
    let mut protections = Protections::new();
    // Each round's rules may withhold views, or bare the partner of a key.
    loop {
        let rules = rules(catalog, url, &protections);
        let policy = Policy::parse(&rules, file)?;
        let Resolution { grant, notices } =
            policy.role(None)?.access(None)?.resolve(catalog, &Values::new()).map_err(|closed| closed.detail)?;
        let known = protections.len();
        protections.extend(still_open(&grant, &protections));
        if protections.len() == known {
            let hidden = protections.values().filter(|mask| mask.is_none()).count();
            let text = rules + &tests(&grant, &protections);
            return Ok(Starter { text, hidden, masked: known - hidden, notices });
        }
    }
}

/// Stored columns come first: protecting them often takes care of views and generated columns.
fn still_open(grant: &Grant, protections: &Protections) -> Vec<(ColumnId, Option<Mask>)> {
    let catalog = grant.catalog();
    let column = |(id, position): ColumnId| &catalog.table(id).columns[position];
    let partners = lint::open_partners(grant).into_iter().map(|(key, open)| {
        let mask = protections.get(&key).copied().flatten();
        (open, mask.map(|mask| if resolve::fits(mask, column(open), catalog.dialect) { mask } else { Mask::Redact }))
    });
    let (stored, derived): (Vec<_>, Vec<_>) = partners
        .chain(lint::open_sensitive(grant))
        .partition(|(found, _)| catalog.table(found.0).kind == TableKind::Table && column(*found).generated.is_none());
    if stored.is_empty() { derived } else { stored }
}

fn rules(catalog: &Catalog, url: Option<&str>, protections: &Protections) -> String {
    let (mut hide, mut mask) = (String::new(), String::new());
    for (&(id, position), protection) in protections {
        let name = names::of_column(catalog, id, position);
        match protection {
            None => hide += &format!("\n  {},", toml_text(&name)),
            Some(kind) => mask += &toml::Table::from_iter([(name, kind.to_string().into())]).to_string(),
        }
    }
    hide += if hide.is_empty() { "" } else { "\n" };
    let url = match url {
        Some(url) => format!("url = {}", toml_text(&Template::escape(url))),
        None => "url = \"${SQLWARD_URL}\"        # a variable, which keeps any password out of this file".to_owned(),
    };
    format!(include_str!("starter.toml.in"), url = url, hide = hide, mask = mask)
}

fn tests(grant: &Grant, protections: &Protections) -> String {
    let catalog = grant.catalog();
    let test = |name: &str, sql: String, expect: &str| {
        let (name, sql) = (toml_text(name), toml_text(&sql));
        format!("\n[[tests]]\nname = {name}\nrole = \"assistant\"\nsql = {sql}\nexpect = \"{expect}\"\n")
    };
    let mut text = "\n# `sqlward policy test` checks these without running their SQL.".to_owned();
    let first = grant.tables().next().map(|table| table_sql(catalog, table.id));
    let read = first.as_ref().map_or("SELECT 1".to_owned(), |table| format!("SELECT * FROM {table}"));
    text += &test("reading works", read, "allow");
    text += &test("writing does not", format!("DELETE FROM {}", first.as_deref().unwrap_or("anything")), "not_a_query");
    let first_few = |is_masked: bool| {
        let granted = protections.iter().filter(|&(&(id, position), mask)| {
            // A generated column is hidden with its input, whatever its own rule.
            grant.table(id).is_some_and(|table| table.column(position).is_some() == mask.is_some())
        });
        let columns = granted.filter(move |(_, mask)| mask.is_some() == is_masked).take(MOST_TESTS_OF_A_KIND);
        columns.map(|(&(id, position), _)| {
            let column = guard::spelt(catalog.dialect, &catalog.table(id).columns[position].name);
            (names::of_column(catalog, id, position), format!("SELECT t.{column} FROM {} AS t", table_sql(catalog, id)))
        })
    };
    for (name, sql) in first_few(false) {
        text += &test(&format!("{name} is hidden"), sql, "unknown_column");
    }
    for (name, sql) in first_few(true) {
        text += &test(&format!("{name} is masked"), sql, "allow");
        text += &format!("masked = [{}]\n", toml_text(&name));
    }
    text
}

fn toml_text(text: &str) -> String {
    toml::Value::from(text).to_string()
}
