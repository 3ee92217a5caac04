//! `describe_table`: one table as the role sees it. A key or index appears only where all that it touches is visible.

use std::borrow::Cow;

use serde::Serialize;

use super::list_tables::is_folded;
use super::listing::{Continuation, Listing, comment};
use super::table_name::find_table;
use super::{Action, Tool};
use crate::catalog::{ForeignKey, Index, IndexKey, TableKind};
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
    let table = grant.catalog().table(granted.id);
    // No one part may crowd out the columns.
    let share = max_bytes / 6;
    let outgoing = table.foreign_keys.iter().filter_map(|key| visible_key(grant, granted, key));
    let mut description = Description {
        database,
        table: grant.catalog().shown_name(granted.id),
        kind: table.kind,
        comment: comment(table.comment.as_deref(), share),
        // An estimate follows the protected data.
        approximate_rows: table.approximate_rows.filter(|_| !grant.governs(granted)),
        columns: Listing::default(),
        foreign_keys: Listing::within(share, outgoing.map(|link| shown_key(grant, &link.from, &link.to))),
        referenced_by: Listing::within(share, incoming_keys(grant, granted)),
        indexes: Listing::within(share, table.indexes.iter().filter_map(|index| shown_index(grant, granted, index))),
        continuation: None,
    };
    if [&description.foreign_keys, &description.referenced_by, &description.indexes].iter().any(|list| list.partial) {
        description.continuation = Some(Continuation::shortened("The size limit left keys or indexes out."));
    }
    let columns = granted.columns.iter().map(|&column| shown_column(grant, granted, column, share));
    let note = "Pass next_offset as offset for more columns.";
    let (columns, continuation) = Listing::page(columns, offset, note, &description, max_bytes)?;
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
        nullable: column.nullable || visible.mask == Some(Mask::Null),
        primary_key: table.primary_key.contains(&visible.position)
            && table.primary_key.iter().all(|&position| granted.shows_plainly(position)),
        comment: comment(column.comment.as_deref(), room),
        mask: visible.mask,
        more_enum_values: enum_values.partial,
        enum_values,
        invisible: column.implicit,
    }
}

/// One end of a foreign key.
pub struct KeyEnd<'a> {
    pub table: &'a GrantedTable,
    pub columns: Vec<GrantedColumn>,
}

/// A foreign key that the role can join on.
pub struct VisibleKey<'a> {
    pub from: KeyEnd<'a>,
    pub to: KeyEnd<'a>,
}

/// `None` unless both tables and all the columns are granted, and masks keep their values equal.
pub fn visible_key<'a>(grant: &'a Grant, table: &'a GrantedTable, key: &ForeignKey) -> Option<VisibleKey<'a>> {
    let target = grant.find(Some(&key.target.schema), &key.target.name)?;
    let target_column = |name: &String| target.column(grant.catalog().column(target.id, name)?);
    let from: Vec<_> = key.columns.iter().map(|&position| table.column(position)).collect::<Option<_>>()?;
    let to: Vec<_> = key.target_columns.iter().map(target_column).collect::<Option<_>>()?;
    let joins = |(from, to): (&GrantedColumn, &GrantedColumn)| {
        from.mask == to.mask && matches!(from.mask, None | Some(Mask::Hash))
    };
    (from.len() == to.len() && from.iter().zip(&to).all(joins))
        .then_some(VisibleKey { from: KeyEnd { table, columns: from }, to: KeyEnd { table: target, columns: to } })
}

fn incoming_keys<'a>(grant: &'a Grant, target: &'a GrantedTable) -> impl Iterator<Item = ShownKey<'a>> {
    let catalog = grant.catalog();
    let name = &catalog.table(target.id).name;
    grant.tables().filter(|source| !is_folded(grant, source)).flat_map(move |source| {
        let keys = catalog.table(source.id).foreign_keys.iter();
        keys.filter(|key| catalog.same_table_name(&key.target.name, name))
            .filter_map(|key| visible_key(grant, source, key))
            .filter(|link| link.to.table.id == target.id)
            .map(|link| shown_key(grant, &link.to, &link.from))
    })
}

fn shown_key<'a>(grant: &'a Grant, here: &KeyEnd<'_>, there: &KeyEnd<'_>) -> ShownKey<'a> {
    let names = |end: &KeyEnd<'_>| {
        let table = grant.catalog().table(end.table.id);
        end.columns.iter().map(|column| table.columns[column.position].name.as_str()).collect()
    };
    ShownKey { columns: names(here), table: grant.catalog().shown_name(there.table.id), table_columns: names(there) }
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
            Some(sql) => Some(shown_sql(sql)?),
            None => None,
        },
    };
    (!index.unusable).then_some(shown)
}
