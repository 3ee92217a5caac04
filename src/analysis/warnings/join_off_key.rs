//! `join_off_key`: a foreign key links two tables, and the join compares other columns.

use crate::analysis::finding::Findings;
use crate::analysis::joins::{Islands, Joins, column_of};
use crate::analysis::keys::{Place, foreign_keys, place_name};
use crate::analysis::subject::Subject;
use crate::catalog::TableId;
use crate::guard::tree::{ColumnRef, Origin, SourceId};

pub fn check(joins: &Joins<'_, '_>, findings: &mut Findings<'_>) {
    let subject = joins.subject;
    let both = |&(left, right): &(ColumnRef, ColumnRef)| joins.bit(left.source) | joins.bit(right.source);
    let (sound, suspect): (Vec<_>, Vec<_>) =
        joins.equalities.iter().copied().partition(|&(left, right)| !is_off_key(subject, left, right));
    // Where the tables are joined well by other means, one more equality is only a filter.
    let mut islands = Islands::of(joins);
    sound.iter().for_each(|pair| islands.link(both(pair)));
    for pair @ (left, right) in suspect {
        if islands.iter().any(|island| both(&pair) & !island == 0) {
            continue;
        }
        let Some(((left_table, _), (right_table, _))) = subject.place(left).zip(subject.place(right)) else { continue };
        let Some(key) = linking_key(subject, left_table, right_table) else { continue };
        // The key serves for another use of the table, so this is a second link that was never declared.
        let is_key_used = |&(own, other): &(ColumnRef, ColumnRef)| {
            [left.source, right.source].contains(&own.source)
                && subject.place(own).zip(subject.place(other)) == Some(key[0])
        };
        if !subject.spend(joins.equalities.len()) || joins.pairs().any(|pair| is_key_used(&pair)) {
            continue;
        }
        findings.add("join_off_key", left.at, || {
            let catalog = subject.grant.catalog();
            let name = |place| place_name(subject.grant, place);
            let by_tables = || {
                key.iter().map(|&(from, to)| format!("{} = {}", name(from), name(to))).collect::<Vec<_>>().join(" AND ")
            };
            let condition = key_condition(subject, left.source, right.source).unwrap_or_else(by_tables);
            let tables = [left_table, right_table].map(|table| catalog.shown_name(table)).join(" and ");
            let (left, right) = (subject.column_name(left), subject.column_name(right));
            (format!("{left} = {right} is not the foreign key that links {tables}"), format!("Join on {condition}."))
        });
    }
}

fn is_off_key(subject: &Subject<'_>, left: ColumnRef, right: ColumnRef) -> bool {
    let Some((left_place, right_place)) = subject.place(left).zip(subject.place(right)) else { return false };
    let (left_targets, right_targets) = (subject.targets(left), subject.targets(right));
    let hold_one_thing = left_targets.contains(&right_place)
        || right_targets.contains(&left_place)
        || left_targets.iter().any(|target| right_targets.contains(target));
    if hold_one_thing || left_place.0 == right_place.0 {
        return false;
    }
    // Namesakes such as two `city` columns are compared on purpose. Two `id` columns are not.
    let table = |place: Place| subject.grant.catalog().table(place.0);
    let is_key = |column: ColumnRef| {
        let base = subject.column(column).base;
        base.and_then(|base| Some(subject.shape(base.source)?.keys.first()? == &[base.column])).unwrap_or(false)
    };
    let [left_name, right_name] = [left_place, right_place].map(|place| &table(place).columns[place.1].name);
    let are_namesakes = left_name.eq_ignore_ascii_case(right_name) && !(is_key(left) && is_key(right));
    !are_namesakes && linking_key(subject, left_place.0, right_place.0).is_some()
}

fn linking_key(subject: &Subject<'_>, left: TableId, right: TableId) -> Option<Vec<(Place, Place)>> {
    let from =
        |own, other| foreign_keys(subject.grant, own).find(|key| key.first().is_some_and(|(_, to)| to.0 == other));
    from(left, right).or_else(|| from(right, left))
}

/// The condition that joins two sources on a foreign key, in the query's own names.
pub fn key_condition(subject: &Subject<'_>, left: SourceId, right: SourceId) -> Option<String> {
    let columns =
        |source: SourceId| (0..subject.bound.source(source).columns.len()).map(move |column| column_of(source, column));
    let table = |source: SourceId| match subject.bound.source(source).origin {
        Origin::Table(table) => Some(table),
        _ => Some(columns(source).find_map(|column| subject.place(column))?.0),
    };
    let key = linking_key(subject, table(left)?, table(right)?)?;
    let (from, to) = if table(left) == Some(key[0].0.0) { (left, right) } else { (right, left) };
    let name = |source, place| {
        Some(subject.column_name(columns(source).find(|&column| subject.place(column) == Some(place))?))
    };
    let terms = key.iter().map(|pair| Some(format!("{} = {}", name(from, pair.0)?, name(to, pair.1)?)));
    Some(terms.collect::<Option<Vec<_>>>()?.join(" AND "))
}
