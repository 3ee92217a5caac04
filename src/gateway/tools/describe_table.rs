//! `describe_table`: one table as the role sees it. A key or index appears only where all that it touches is visible.

use std::borrow::Cow;

use serde::Serialize;

use super::listing::{Continuation, Listing, comment};
use super::table_name::find_table;
use super::{Action, Tool};
use crate::catalog::{Catalog, Index, IndexKey, TableKind};
use crate::dialect::Dialect;
use crate::discovery::keys::{self, KeyEnd};
use crate::discovery::partitions;
use crate::gateway::Visit;
use crate::gateway::arguments::{Arguments, Parameter};
use crate::grant::{Grant, GrantedColumn, GrantedTable};
use crate::guard::names_in;
use crate::mask::Mask;
use crate::refusal::Refusal;
use crate::reply::Reply;

pub fn tool() -> Tool {
    let parameters = vec![
        Parameter::required("table_name", "string", "As list_tables spells it"),
        Parameter::optional("offset", "integer", "next_offset of the previous page of columns"),
    ];
    let description = "Show a table's columns, types, comments, keys and indexes.";
    Tool::new("describe_table", description, parameters, Action::DescribeTable)
}

#[derive(Serialize)]
struct Description<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<&'a str>,
    table: &'a str,
    kind: TableKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approximate_rows: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    partitions: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part_of: Option<&'a str>,
    columns: Listing,
    #[serde(skip_serializing_if = "Listing::is_empty")]
    foreign_keys: Listing,
    #[serde(skip_serializing_if = "Listing::is_empty")]
    referenced_by: Listing,
    #[serde(skip_serializing_if = "Listing::is_empty")]
    indexes: Listing,
    #[serde(flatten)]
    continuation: Option<Continuation>,
}

#[derive(Serialize)]
struct ShownColumn<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    type_name: &'a str,
    nullable: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    primary_key: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mask: Option<Mask>,
    #[serde(skip_serializing_if = "Listing::is_empty")]
    enum_values: Listing,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    more_enum_values: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    generated: bool,
    /// `*` leaves it out.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    invisible: bool,
}

/// This table's `columns`, and those of the other table that they match, whichever way the key points.
#[derive(Serialize)]
struct ShownKey<'a> {
    columns: Vec<&'a str>,
    table: &'a str,
    table_columns: Vec<&'a str>,
}

#[derive(Serialize)]
struct ShownIndex<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    columns: Vec<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unique: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    method: Option<&'a str>,
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    predicate: Option<&'a str>,
}

pub async fn run(visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
    let name = arguments.required_text("table_name")?;
    let offset = arguments.count("offset", 0)?.unwrap_or(0) as usize;
    let (database, max_bytes) = (visit.database_label(), visit.limits().max_bytes);
    visit.with_grant(|grant| describe(grant, find_table(grant, name)?, database, offset, max_bytes)).await
}

fn describe(
    grant: &Grant,
    granted: &GrantedTable,
    database: Option<&str>,
    offset: usize,
    max_bytes: usize,
) -> Result<Reply, Refusal> {
    let catalog = grant.catalog();
    let (table, size) = (catalog.table(granted.id), partitions::size(grant, granted));
    // No one part may crowd out the columns.
    let share = max_bytes / 6;
    let outgoing = keys::outgoing(grant, granted).map(|key| shown_key(catalog, &key.from, &key.to));
    let incoming = keys::incoming(grant, granted.id).map(|key| shown_key(catalog, &key.to, &key.from));
    let mut description = Description {
        database,
        table: catalog.shown_name(granted.id),
        kind: table.kind,
        comment: comment(table.comment.as_deref(), share),
        approximate_rows: size.approximate_rows,
        partitions: Some(size.partitions).filter(|&count| count > 0),
        part_of: partitions::granted_parent(grant, granted.id).map(|parent| catalog.shown_name(parent)),
        columns: Listing::default(),
        foreign_keys: Listing::within(share, outgoing),
        referenced_by: Listing::within(share, incoming),
        indexes: Listing::within(share, table.indexes.iter().filter_map(|index| shown_index(grant, granted, index))),
        continuation: None,
    };
    if [&description.foreign_keys, &description.referenced_by, &description.indexes].iter().any(|list| list.partial) {
        description.continuation = Some(Continuation::shortened("The size limit left keys or indexes out."));
    }
    let columns = granted.columns.iter().skip(offset).map(|&column| shown_column(grant, granted, column, share));
    let note = "Pass next_offset as offset for more columns.";
    let remaining = columns.len();
    let (columns, continuation) = Listing::page(columns, remaining, offset, note, &description, max_bytes)?;
    description.columns = columns;
    description.continuation = continuation.or(description.continuation);
    Ok(Reply::of(&description))
}

fn shown_column<'a>(grant: &'a Grant, granted: &GrantedTable, visible: GrantedColumn, room: usize) -> ShownColumn<'a> {
    let table = grant.catalog().table(granted.id);
    let column = &table.columns[visible.position];
    let enum_values = Listing::within(room, column.enum_values.iter().filter(|_| visible.mask.is_none()));
    ShownColumn {
        name: &column.name,
        type_name: match visible.mask {
            None => &column.type_name,
            // MySQL's name for an enum type holds its values.
            Some(Mask::Null) if column.enum_values.is_empty() => &column.type_name,
            Some(Mask::Year) => "integer",
            Some(Mask::Null | Mask::Redact | Mask::Last4 | Mask::Email | Mask::Hash) => "text",
        },
        // SQLite's dates are text, and one that is no date has no year.
        nullable: column.nullable
            || visible.mask == Some(Mask::Null)
            || (visible.mask == Some(Mask::Year) && grant.dialect() == Dialect::Sqlite),
        primary_key: table.primary_key.contains(&visible.position)
            && table.primary_key.iter().all(|&position| granted.shows_plainly(position)),
        comment: comment(column.comment.as_deref(), room),
        mask: visible.mask,
        more_enum_values: enum_values.partial,
        enum_values,
        generated: column.generated.is_some(),
        invisible: column.implicit,
    }
}

fn shown_key<'a>(catalog: &'a Catalog, here: &KeyEnd, there: &KeyEnd) -> ShownKey<'a> {
    let table = catalog.shown_name(there.table);
    ShownKey { columns: here.names(catalog).collect(), table, table_columns: there.names(catalog).collect() }
}

fn shown_index<'a>(grant: &'a Grant, granted: &GrantedTable, index: &'a Index) -> Option<ShownIndex<'a>> {
    let table = grant.catalog().table(granted.id);
    let all_plain = (0..table.columns.len()).all(|position| granted.shows_plainly(position));
    let is_protected =
        |name: &String| grant.catalog().column(granted.id, name).is_some_and(|found| !granted.shows_plainly(found));
    let shown_sql = |sql: &'a String| {
        let harmless = || names_in(sql, grant.dialect()).is_some_and(|names| !names.iter().any(is_protected));
        (!sql.is_empty() && (all_plain || harmless())).then_some(sql.as_str())
    };
    let columns = index.keys.iter().map(|key| match key {
        IndexKey::Column(position) => granted.shows_plainly(*position).then(|| table.columns[*position].name.as_str()),
        IndexKey::Expression(sql) => shown_sql(sql),
    });
    let shown = ShownIndex {
        // A generated name lists the index's included columns too.
        name: all_plain.then_some(&index.name),
        columns: columns.collect::<Option<_>>()?,
        unique: index.unique,
        method: index.method.as_deref(),
        predicate: match &index.predicate {
            // It may name a value that only filtered rows have, such as another tenant.
            Some(_) if granted.filter.is_some() => return None,
            Some(sql) => Some(shown_sql(sql)?),
            None => None,
        },
    };
    (!index.unusable).then_some(shown)
}
