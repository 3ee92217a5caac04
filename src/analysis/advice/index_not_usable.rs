//! `index_not_usable`: a column has an index, and the condition is written so that the index cannot serve it.

use super::Scan;
use crate::analysis::finding::Findings;
use crate::analysis::plan::{Obstacle, Test};
use crate::catalog::{Index, IndexKey, TypeKind};

pub fn check(scan: &Scan<'_>, findings: &mut Findings<'_>) {
    // An index on an expression, or one of trigrams, may be there for just this condition.
    let is_special =
        |index: &Index| index.method.is_some() || matches!(index.keys.first(), Some(IndexKey::Expression(_)));
    if scan.is_open() && scan.table.indexes.iter().any(is_special) && !scan.is_planned {
        return;
    }
    for filter in scan.usage.filters.iter().filter(|filter| !matches!(filter.test, Test::Negative | Test::Other)) {
        let Some(obstacle) = filter.obstacle.as_ref().filter(|_| scan.is_indexed(filter.position)) else { continue };
        findings.add("index_not_usable", filter.at, || {
            let (cause, hint) = words(&filter.name, scan.table.columns[filter.position].kind, obstacle);
            (format!("the index on {} cannot be used, since {cause}", filter.name), hint)
        });
    }
}

fn words(name: &str, kind: TypeKind, obstacle: &Obstacle) -> (String, String) {
    match obstacle {
        Obstacle::Computed(function) => (
            match function.as_str() {
                "" => "the column stands inside an expression".to_owned(),
                function => format!("the column stands inside {function}()"),
            },
            match kind {
                TypeKind::Date | TypeKind::Timestamp => {
                    format!("Compare the column itself with a range: {name} >= 'start' AND {name} < 'end'.")
                }
                _ => format!("Leave {name} alone on its side of the comparison, and compute on the other side."),
            },
        ),
        Obstacle::Combined => (
            "the column is computed together with another".to_owned(),
            format!("Add a condition on {name} alone, or on another indexed column."),
        ),
        Obstacle::LeadingWildcard => (
            "the pattern starts with a wildcard".to_owned(),
            format!(
                "Give the start of the text, as in {name} LIKE 'abc%', or add a condition on another indexed column."
            ),
        ),
        Obstacle::NumberForText => (
            "its text is compared with a number".to_owned(),
            format!("Put the number in quotes, as in {name} = '123'."),
        ),
    }
}
