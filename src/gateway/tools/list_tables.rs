//! `list_tables`: the granted tables, a page at a time.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::json;

use super::listing::{Continuation, Listing, comment};
use super::{Action, Tool};
use crate::catalog::TableKind;
use crate::dialect::Dialect;
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter};
use crate::grant::{Grant, GrantedTable};
use crate::refusal::Refusal;
use crate::reply::Reply;

const LONGEST_COMMENT: usize = 200;

pub fn tool() -> Tool {
    let parameters = vec![
        Parameter::optional("search", "string", "Words to find in table names, column names and comments"),
        Parameter::optional("offset", "integer", "next_offset of the previous page"),
    ];
    Tool::new("list_tables", "List the tables and views that you may read. Start here.", parameters, Action::ListTables)
}

#[derive(Serialize)]
struct Tables<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<&'a str>,
    dialect: Dialect,
    tables: Listing,
    #[serde(flatten)]
    continuation: Continuation,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    kind: TableKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<Cow<'a, str>>,
}

pub async fn run(visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let search = arguments.text("search")?.unwrap_or_default();
    let offset = arguments.count("offset", 0)?.unwrap_or(0) as usize;
    if !visit.has_database() {
        let databases = visit.principal().databases();
        let databases: Vec<_> = databases.map(|(name, dialect)| json!({ "name": name, "dialect": dialect })).collect();
        return Ok(Reply::of(&json!({ "databases": databases, "note": "Pass database to list its tables." })));
    }
    let grant = visit.grant().await?;
    let catalog = grant.catalog();
    let entries = matching(&grant, search).into_iter().map(|granted| {
        let table = catalog.table(granted.id);
        let comment = comment(table.comment.as_deref(), LONGEST_COMMENT);
        Entry { name: catalog.shown_name(granted.id), kind: table.kind, comment }
    });
    let mut reply = Tables {
        database: visit.database_label(),
        dialect: grant.dialect(),
        tables: Listing::default(),
        continuation: Continuation::default(),
    };
    let note = "Pass next_offset as offset for more, or use search.";
    let (tables, continuation) = Listing::page(entries, offset, note, &reply, visit.limits().max_bytes)?;
    reply.tables = tables;
    reply.continuation = continuation.unwrap_or_default();
    Ok(Reply::of(&reply))
}

/// The tables in which every word of `search` is found, by name.
fn matching<'a>(grant: &'a Grant, search: &str) -> Vec<&'a GrantedTable> {
    let catalog = grant.catalog();
    let search = search.to_lowercase();
    let holds = |granted: &GrantedTable, word: &str| {
        let table = catalog.table(granted.id);
        let columns = granted.columns.iter().map(|column| table.columns[column.position].name.as_str());
        let mut texts = [catalog.shown_name(granted.id)].into_iter().chain(table.comment.as_deref()).chain(columns);
        texts.any(|text| text.to_lowercase().contains(word))
    };
    let mut tables: Vec<_> = grant
        .tables()
        .filter(|granted| !is_folded(grant, granted) && search.split_whitespace().all(|word| holds(granted, word)))
        .collect();
    tables.sort_by_key(|granted| catalog.shown_name(granted.id));
    tables
}

/// Whether this is a partition or shadow table whose parent stands for it.
pub fn is_folded(grant: &Grant, granted: &GrantedTable) -> bool {
    let table = grant.catalog().table(granted.id);
    matches!(table.kind, TableKind::Partition | TableKind::Shadow)
        && table.parents.iter().any(|parent| grant.find(Some(&parent.schema), &parent.name).is_some())
}
