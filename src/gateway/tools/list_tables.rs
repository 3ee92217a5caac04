//! `list_tables`: the granted tables, or those that match a search, a page at a time.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::json;

use super::listing::{Continuation, Listing, comment};
use super::{Action, Tool};
use crate::catalog::TableKind;
use crate::dialect::Dialect;
use crate::discovery::search::Search;
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter};
use crate::gateway::offload::over_schema;
use crate::grant::Grant;
use crate::refusal::Refusal;
use crate::reply::Reply;

const LONGEST_COMMENT: usize = 200;
const MATCHES_PER_PAGE: usize = 25;
const MOST_MATCHING_COLUMNS: usize = 5;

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
    /// On all pages, where there is a next one.
    #[serde(skip_serializing_if = "Option::is_none")]
    total: Option<usize>,
    #[serde(flatten)]
    continuation: Continuation,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    kind: TableKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    matching_columns: Vec<&'a str>,
}

pub async fn run(visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let search = arguments.text("search")?.unwrap_or_default();
    let offset = arguments.count("offset", 0)?.unwrap_or(0) as usize;
    if !visit.has_database() {
        let databases = visit.principal().databases();
        let databases: Vec<_> = databases.map(|(name, dialect)| json!({ "name": name, "dialect": dialect })).collect();
        return Ok(Reply::of(&json!({ "databases": databases, "note": "Pass database to list its tables." })));
    }
    let (search, database) = (search.to_owned(), visit.database_label().map(str::to_owned));
    let max_bytes = visit.limits().max_bytes;
    let grant = visit.grant().await?;
    over_schema(&grant.catalog().clone(), move || list(&grant, &search, database.as_deref(), offset, max_bytes)).await
}

fn list(
    grant: &Grant,
    search: &str,
    database: Option<&str>,
    offset: usize,
    max_bytes: usize,
) -> Result<Reply, Refusal> {
    let mut search = Search::new(grant, search)?;
    let found = search.tables();
    let (most, note) = match search.is_empty() {
        true => (usize::MAX, "Pass next_offset as offset for more, or use search."),
        false => (MATCHES_PER_PAGE, "The best matches come first. Pass next_offset as offset for more."),
    };
    let mut reply = Tables {
        database,
        dialect: grant.dialect(),
        tables: Listing::default(),
        total: Some(found.len()),
        continuation: Continuation::default(),
    };
    if found.is_empty() && !search.is_empty() {
        reply.continuation = Continuation::remark("Nothing matches. Try other words, or leave search out.");
    }
    let remaining = found.get(offset..).unwrap_or_default();
    let entries = remaining.iter().take(most).map(|&id| {
        let table = grant.catalog().table(id);
        let comment = comment(table.comment.as_deref(), LONGEST_COMMENT);
        let matching_columns = search.columns(id).into_iter().take(MOST_MATCHING_COLUMNS).collect();
        Entry { name: grant.catalog().shown_name(id), kind: table.kind, comment, matching_columns }
    });
    let (tables, continuation) = Listing::page(entries, remaining.len(), offset, note, &reply, max_bytes)?;
    reply.tables = tables;
    reply.total = reply.total.filter(|_| continuation.is_some());
    reply.continuation = continuation.unwrap_or(reply.continuation);
    Ok(Reply::of(&reply))
}
