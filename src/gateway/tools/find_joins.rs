//! `find_joins`: a FROM clause for some tables, from their foreign keys.

use serde::Serialize;

use super::listing::Listing;
use super::table_name::find_table;
use super::{Action, Tool};
use crate::catalog::{Catalog, TableId};
use crate::discovery::joins::{self, Clause, Route};
use crate::discovery::keys::{Key, KeyEnd};
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter, invalid};
use crate::gateway::offload::over_schema;
use crate::grant::Grant;
use crate::refusal::{Code, Refusal};
use crate::reply::{Reply, to_json, too_large};

const MOST_NAMED: usize = 20;
/// MySQL joins no more, and SQLite hardly.
const MOST_JOINED: usize = 61;

pub fn tool() -> Tool {
    let parameters = vec![Parameter::required("tables", "array", "Name a table twice to join it twice")];
    let description = "Get the FROM clause that joins some tables by their foreign keys, through others if need be.";
    Tool::new("find_joins", description, parameters, Action::FindJoins)
}

#[derive(Serialize)]
struct Joins<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<&'a str>,
    joins: Vec<ShownJoin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sql: Option<String>,
    #[serde(skip_serializing_if = "Listing::is_empty")]
    alternatives: Listing,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    more_alternatives: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unconnected: Vec<&'a str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    note: String,
}

#[derive(Serialize)]
struct ShownJoin {
    from: String,
    to: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    on: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    nullable: bool,
}

pub async fn run(visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let names = arguments.required_texts("tables")?;
    if !(1..=MOST_NAMED).contains(&names.len()) {
        return Err(invalid(format!("tables must name from 1 to {MOST_NAMED} tables, not {}", names.len())));
    }
    let find_all = |grant: &Grant| names.iter().map(|name| Ok(find_table(grant, name)?.id)).collect();
    let named: Vec<TableId> = visit.with_grant(|grant| find_all(grant)).await?;
    let (database, max_bytes) = (visit.database_label().map(str::to_owned), visit.limits().max_bytes);
    let grant = visit.grant().await?;
    over_schema(&grant.catalog().clone(), move || answer(&grant, &named, database.as_deref(), max_bytes)).await
}

fn answer(grant: &Grant, named: &[TableId], database: Option<&str>, max_bytes: usize) -> Result<Reply, Refusal> {
    let (catalog, route) = (grant.catalog(), joins::route(grant, named));
    if route.tables.len() > MOST_JOINED {
        return Err(Refusal::new(Code::TooLarge, format!("joining these takes more than {MOST_JOINED} tables")));
    }
    let clause = Clause::new(grant, &route);
    let mut reply = Joins {
        database,
        joins: route.joins.iter().map(|join| shown(catalog, &join.key, Some(clause.condition(join)))).collect(),
        sql: (!route.joins.is_empty() || route.unconnected.is_empty()).then(|| clause.sql()),
        alternatives: Listing::default(),
        more_alternatives: true,
        unconnected: route.unconnected.iter().map(|&table| catalog.shown_name(table)).collect(),
        note: note(catalog, &route, named),
    };
    let taken = to_json(&reply).len() + r#","alternatives":[]"#.len();
    let room = max_bytes.checked_sub(taken).ok_or_else(|| too_large(max_bytes).hint("Name fewer tables."))?;
    let alternatives = route.alternatives.iter().map(|key| shown(catalog, key, clause.alternative(key)));
    reply.alternatives = Listing::within(room, alternatives);
    reply.more_alternatives = reply.alternatives.partial;
    Ok(Reply::of(&reply))
}

fn shown(catalog: &Catalog, key: &Key, on: Option<String>) -> ShownJoin {
    let columns = |end: &KeyEnd| {
        let columns = end.names(catalog).map(|name| format!("{}.{name}", catalog.shown_name(end.table)));
        columns.collect::<Vec<_>>().join(", ")
    };
    ShownJoin { from: columns(&key.from), to: columns(&key.to), on, nullable: key.is_nullable(catalog) }
}

fn note(catalog: &Catalog, route: &Route, named: &[TableId]) -> String {
    let mut sentences = Vec::new();
    if !route.unconnected.is_empty() {
        sentences.push(
            "No foreign key leads to the unconnected tables: look for matching columns with describe_table.".into(),
        );
    }
    if let Some(parent) = route.shared_parent(named) {
        let parent = catalog.shown_name(parent);
        sentences.push(format!("These tables only share {parent}, so the join pairs all rows with the same one."));
    }
    if route.alternatives.iter().any(|key| !key.is_self_referencing()) {
        sentences.push("Other keys link these tables too: see which one the question means.".into());
    }
    sentences.join(" ")
}
