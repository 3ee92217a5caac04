//! `outer_join_filtered`: a later condition drops the unmatched rows that an outer join was written to keep.

use crate::analysis::finding::Findings;
use crate::analysis::joins::{Condition, Joins, Sources};
use crate::analysis::nulls::rejected_by;
use crate::guard::tree::{ColumnRef, JoinKind, Source, SourceId};

pub fn check(joins: &Joins<'_, '_>, findings: &mut Findings<'_>) {
    let subject = joins.subject;
    let is_table = |source: &&Source| subject.definitions().query(source.id).is_none();
    if joins.padded() == 0 && joins.sources.iter().all(is_table) {
        return;
    }
    // Whoever writes IS NOT NULL wants the matched rows only.
    let asks_for_match =
        |condition: &Condition<'_>| condition.expr.as_null_test().filter(|test| !test.1)?.0.as_column();
    let meant = joins.conditions.iter().filter(|condition| condition.is_where).filter_map(asks_for_match);
    let meant = meant.fold(0, |meant, column| meant | joins.bit(column.source));
    for condition in &joins.conditions {
        let padded = padded_before(joins, condition);
        let origin = |column: ColumnRef| match joins.bit(column.source) {
            bit if bit & meant != 0 => None,
            bit if bit & padded != 0 => Some(column.source),
            bit if bit & condition.filters != 0 && (condition.is_where || bit & joins.padded() == 0) => subject
                .column(column)
                .padded
                .filter(|_| !subject.definitions().is_shared(column.source) && condition.is_where),
            _ => None,
        };
        let dropped =
            rejected_by(condition.expr, &origin).into_iter().find_map(|column| Some((column, origin(column)?)));
        if let Some((column, source)) = dropped {
            findings.add("outer_join_filtered", column.at, || words(joins, condition, column, source));
        }
    }
}

/// The sources whose padded rows this condition meets, and can take out of the result.
fn padded_before(joins: &Joins<'_, '_>, condition: &Condition<'_>) -> Sources {
    let is_inner = |filters| joins.joins.iter().any(|sides| sides.padded() == 0 && sides.left | sides.right == filters);
    let is_outer = |filters| joins.joins.iter().any(|sides| sides.padded() == filters);
    if !condition.is_where && (!is_inner(condition.filters) || is_outer(condition.filters)) {
        return 0;
    }
    let inside = joins.joins.iter().filter(|sides| (sides.left | sides.right) & !condition.filters == 0);
    inside.fold(0, |padded, sides| padded | sides.padded())
}

fn words(joins: &Joins<'_, '_>, condition: &Condition<'_>, column: ColumnRef, source: SourceId) -> (String, String) {
    let (name, title) = (joins.subject.column_name(column), joins.subject.source_title(source));
    let mentioned = joins.mentioned(condition.expr);
    let outer_join = joins.joins.iter().find(|sides| sides.padded() & joins.bit(source) != 0);
    // An ON cannot name a table that is joined after it.
    let later = outer_join.and_then(|sides| joins.each(mentioned & !(sides.left | sides.right)).next());
    let fix = match (later, outer_join.map(|sides| sides.join.kind)) {
        (Some(later), _) => {
            format!("bring in {} by a LEFT JOIN too, on that condition", joins.subject.source_title(later.id))
        }
        (None, Some(JoinKind::Full)) => format!("filter {title} in a subquery before it is joined"),
        (None, _) => format!("move the condition on {name} into the ON of the join to {title}"),
    };
    (
        format!(
            "the condition on {name} drops the rows with no match in {title}, so the outer join acts as an inner one"
        ),
        format!("To keep those rows, {fix}. Otherwise write a plain JOIN."),
    )
}
