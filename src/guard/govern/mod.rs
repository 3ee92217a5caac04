//! Applies masks and row filters at the source.
//!
//! Hidden columns need nothing here: the binder does not know them, so they are never printed. A table with a filter,
//! or with a masked column that the query reads, is put in a [`Shelter`].

mod arithmetic;
mod copies;
mod exposure;
mod filter_indexes;
mod grouping;
mod hazards;
mod indexes;
mod neighbours;
mod safe;
mod workarounds;

pub use filter_indexes::avoid_revealing_in_filter;
pub use hazards::can_fail;
pub use indexes::key_reads;
pub use workarounds::{Subqueries, avoid_in_stored_rows};

use super::RowFilter;
use super::tree::{Bound, Origin, Shelter};
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::mask::Mask;

/// What the engine must know of a governed query.
#[derive(Debug, Default)]
pub struct Governance {
    pub applies: bool,
    pub uses_mask_key: bool,
    pub can_fail_on_secrets: bool,
    pub planner_settings: Vec<&'static str>,
}

pub fn apply(bound: &mut Bound, grant: &Grant) -> Governance {
    let mut governance = Governance::default();
    for source in &mut bound.sources {
        let Origin::Table(id) = source.origin else { continue };
        let Some(granted) = grant.table(id) else { continue };
        let masks: Vec<Mask> = source.read_columns().filter_map(|column| column.mask()).collect();
        governance.applies |= granted.is_governed();
        governance.can_fail_on_secrets |= granted.is_governed() && !grant.catalog().is_stored(id);
        governance.uses_mask_key |= masks.contains(&Mask::Hash);
        // A whole row is the table's own only where the role has all its columns, under their own names.
        let columns = &grant.catalog().table(id).columns;
        let is_reshaped = source.whole_row
            && !source
                .columns
                .iter()
                .filter(|column| !column.implicit)
                .map(|column| &column.name)
                .eq(columns.iter().map(|column| &column.name));
        let may_grow = source.whole_row && grant.may_protect_new_columns;
        if granted.filter.is_some() || !masks.is_empty() || is_reshaped || may_grow {
            let has_typed_row = source.whole_row && masks.is_empty() && !is_reshaped;
            source.shelter = Some(Shelter { filter: granted.filter.clone(), has_typed_row, ..Shelter::default() });
            governance.can_fail_on_secrets |= granted.filter.as_ref().is_some_and(RowFilter::can_fail);
        }
    }
    if governance.applies {
        workarounds::prepare(bound, grant);
        exposure::fence(bound, grant);
        workarounds::apply(bound, grant);
    } else {
        workarounds::apply_to_open(bound, grant);
    }
    workarounds::finish(bound, grant.dialect());
    if governance.applies {
        neighbours::fence(bound, grant.catalog());
        governance.planner_settings = indexes::avoid_revealing(bound, grant);
        copies::repeat_inside_fences(bound, grant);
        workarounds::follow_copies(bound, grant);
    }
    if grant.dialect() == Dialect::Postgres && bound.sources.iter().any(|source| source.shelter.is_some()) {
        grouping::restore_key_grouping(bound, grant);
    }
    governance
}
