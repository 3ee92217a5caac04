//! `join_off_key`: foreign keys link two tables, directly or through a third, and the join compares other columns.

use crate::analysis::finding::Findings;
use crate::analysis::joins::{Islands, Joins};
use crate::analysis::keys::{Place, foreign_keys, key_condition, linking_key, place_name};
use crate::analysis::subject::Subject;
use crate::catalog::TableId;
use crate::discovery::search::words::split;
use crate::guard::tree::ColumnRef;

const CODE: &str = "join_off_key";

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
        if let Some(key) = linking_key(subject, left_table, right_table) {
            if !is_second_link(joins, pair, key[0]) {
                findings.add(CODE, left.at, || words(subject, pair, [left_table, right_table], &key));
            }
        } else if let Some(skip) = Skip::between(subject, left, right) {
            findings.add(CODE, left.at, || skip.words(subject));
        }
    }
}

/// Whether the pair is a further link between the tables that was never declared. The declared key then serves for
/// another use of the table, or the column is named as such a link is: `from_user_id` beside `user_id`, `approved_by`.
fn is_second_link(joins: &Joins<'_, '_>, (left, right): (ColumnRef, ColumnRef), key: (Place, Place)) -> bool {
    let subject = joins.subject;
    let is_key_used = |(own, other): (ColumnRef, ColumnRef)| {
        [left.source, right.source].contains(&own.source) && subject.place(own).zip(subject.place(other)) == Some(key)
    };
    let is_named_so = |column: ColumnRef| {
        let Some(place) = subject.place(column) else { return false };
        let [own, declared] = [place, key.0].map(|place| column_name(subject, place));
        let ends_in_by = split(own).last().is_some_and(|word| word.eq_ignore_ascii_case("by"));
        ends_in_by || split(declared).all(|word| split(own).any(|other| other.eq_ignore_ascii_case(word)))
    };
    !subject.spend(joins.equalities.len())
        || joins.pairs().any(is_key_used)
        || may_refer(subject, (left, right), key).is_some_and(is_named_so)
}

/// The column that stands where the foreign key should, if it is itself no key that is known to mean something else.
fn may_refer(subject: &Subject<'_>, (left, right): (ColumnRef, ColumnRef), key: (Place, Place)) -> Option<ColumnRef> {
    let (own, _) = [(left, right), (right, left)].into_iter().find(|pair| subject.place(pair.1) == Some(key.1))?;
    (!is_own_key(subject, own) && !subject.is_foreign_key(own)).then_some(own)
}

fn words(
    subject: &Subject<'_>,
    pair @ (left, right): (ColumnRef, ColumnRef),
    tables: [TableId; 2],
    key: &[(Place, Place)],
) -> (String, String) {
    let catalog = subject.grant.catalog();
    let condition = key_condition(subject, left.source, right.source).unwrap_or_else(|| by_tables(subject, key));
    let doubt = may_refer(subject, pair, key[0]).map(|column| {
        format!(
            ", unless {} refers to {} too, with no key declared",
            subject.column_name(column),
            catalog.shown_name(key[0].1.0)
        )
    });
    let tables = tables.map(|table| catalog.shown_name(table)).join(" and ");
    let (left, right) = (subject.column_name(left), subject.column_name(right));
    (
        format!("{left} = {right} is not the foreign key that links {tables}"),
        format!("Join on {condition}{}.", doubt.unwrap_or_default()),
    )
}

/// A join that leaves out the table between its two: `tracks.album_id = artists.id`.
struct Skip {
    reference: ColumnRef,
    /// What `reference` really refers to.
    target: Place,
    compared: ColumnRef,
    /// Between the target's table and that of `compared`.
    onward_key: Vec<(Place, Place)>,
}

impl Skip {
    fn between(subject: &Subject<'_>, left: ColumnRef, right: ColumnRef) -> Option<Self> {
        [(left, right), (right, left)].into_iter().find_map(|(reference, compared)| {
            let [target] = subject.targets(reference)[..] else { return None };
            let (table, _) = subject.place(compared).filter(|_| is_own_key(subject, compared))?;
            let onward_key = linking_key(subject, target.0, table).filter(|_| table != target.0)?;
            (!subject.is_foreign_key(compared)).then_some(Self { reference, target, compared, onward_key })
        })
    }

    fn words(&self, subject: &Subject<'_>) -> (String, String) {
        let [reference, compared] = [self.reference, self.compared].map(|column| subject.column_name(column));
        let (target, between) =
            (place_name(subject.grant, self.target), subject.grant.catalog().shown_name(self.target.0));
        (
            format!("{reference} refers to {target}, and not to {compared}"),
            format!("Join through {between}, on {reference} = {target} and {}.", by_tables(subject, &self.onward_key)),
        )
    }
}

fn is_off_key(subject: &Subject<'_>, left: ColumnRef, right: ColumnRef) -> bool {
    let Some((left_place, right_place)) = subject.place(left).zip(subject.place(right)) else { return false };
    let (left_targets, right_targets) = (subject.targets(left), subject.targets(right));
    if left_place.0 == right_place.0 || left_targets.contains(&right_place) || right_targets.contains(&left_place) {
        return false;
    }
    // Both may refer to one column, also through a table that shares its key with another.
    let reached = |place: Place, targets: Vec<Place>| {
        let keys = targets.iter().flat_map(|target| foreign_keys(subject.grant, target.0)).flatten();
        let further = keys.filter(|(from, _)| targets.contains(from)).map(|(_, to)| to);
        Vec::from_iter(further.chain(targets.iter().copied()).chain([place]))
    };
    let left_reached = reached(left_place, left_targets);
    if reached(right_place, right_targets).iter().any(|place| left_reached.contains(place)) {
        return false;
    }
    // Namesakes such as two `city` columns are compared on purpose. Two `id` columns are not.
    let are_namesakes = column_name(subject, left_place).eq_ignore_ascii_case(column_name(subject, right_place))
        && !(is_own_key(subject, left) && is_own_key(subject, right));
    !are_namesakes
        && (linking_key(subject, left_place.0, right_place.0).is_some()
            || Skip::between(subject, left, right).is_some())
}

/// Whether it alone is the first key of its table.
fn is_own_key(subject: &Subject<'_>, column: ColumnRef) -> bool {
    let base = subject.column(column).base;
    base.and_then(|base| Some(subject.shape(base.source)?.keys.first()? == &[base.column])).unwrap_or(false)
}

fn column_name<'a>(subject: &Subject<'a>, (table, position): Place) -> &'a str {
    &subject.grant.catalog().table(table).columns[position].name
}

fn by_tables(subject: &Subject<'_>, key: &[(Place, Place)]) -> String {
    let name = |place| place_name(subject.grant, place);
    key.iter().map(|&(from, to)| format!("{} = {}", name(from), name(to))).collect::<Vec<_>>().join(" AND ")
}
