//! Works around a false error in MySQL (seen in 9.6). In `GROUP BY t.x HAVING t.x > 1`, the column is unknown if `t` is
//! a merged derived table that computes it, as a shelter does a masked one. A fence keeps it from being merged.

use super::safe::Judge;
use crate::grant::Grant;
use crate::guard::tree::{Bound, Child, ColumnRef, Definitions, Stored};

pub fn fence_masked_keys(bound: &mut Bound, grant: &Grant) {
    let definitions = Definitions::of(bound);
    let judge = Judge { bound, catalog: grant.catalog(), definitions: &definitions };
    let is_masked = |key: &ColumnRef| matches!(bound.column(*key).stored, Stored::Table { mask: Some(_), position: _ });
    let mut masked = Vec::new();
    Child::Query(&bound.query).walk(&mut |node| {
        let Child::Query(query) = node else { return };
        let keys = query.selects().filter(|select| select.having.is_some()).flat_map(|select| &select.group_by);
        masked.extend(keys.filter_map(|term| judge.traced(term.as_column()?).ok()).filter(is_masked));
    });
    for key in masked {
        bound.sources[key.source.0].shelter.iter_mut().for_each(|shelter| shelter.fenced = true);
    }
}
