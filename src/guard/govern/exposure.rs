//! Decides which filtered tables need a fence.
//!
//! A planner may run the caller's conditions before the filter, and an error on a filtered row would give that row
//! away. A fence stops that, and stops the use of indexes too. So it is left out wherever nothing that can fail may run
//! early.

use foldhash::HashSet;

use super::hazards::{Region, Survey, reads_only_aggregates};
use crate::catalog::{IndexKey, TableId};
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::RowFilter;
use crate::guard::tree::{At, Bound, Child, ColumnRef, Definitions, Expr, Origin, SourceColumn, SourceId, Stored};

pub fn fence(bound: &mut Bound, grant: &Grant) {
    if !bound.sources.iter().any(|source| source.shelter.as_ref().is_some_and(|shelter| shelter.filter.is_some())) {
        return;
    }
    let definitions = Definitions::of(bound);
    for id in Survey::of(bound, grant, &definitions).exposed() {
        bound.sources[id.0].fence();
    }
}

impl Survey<'_> {
    /// The filtered sources that need a fence.
    fn exposed(mut self) -> Vec<SourceId> {
        let mut regions = vec![Region::default()];
        for region in std::mem::take(&mut self.regions) {
            if region.has_cte {
                regions[0].sources.extend(region.sources);
                regions[0].hazards.extend(region.hazards);
                regions[0].has_late_hazard |= region.has_late_hazard;
                regions[0].has_roaming_hazard |= region.has_roaming_hazard;
                regions[0].has_early_cte |= region.has_early_cte;
            } else {
                regions.push(region);
            }
        }
        regions.iter().flat_map(|region| self.exposed_in(region)).collect()
    }

    fn exposed_in(&self, region: &Region) -> Vec<SourceId> {
        let own: HashSet<SourceId> = region.sources.iter().copied().collect();
        let mut reached = HashSet::default();
        let has_any_hazard = region.has_late_hazard || !region.hazards.is_empty();
        let reaches_all = region.has_roaming_hazard
            || (region.has_early_cte && has_any_hazard)
            || !region.hazards.iter().all(|hazard| self.stays_with_its_tables(hazard, &own, &mut reached));
        let is_exposed = |id: &SourceId| {
            let filter = self.judge.bound.source(*id).shelter.as_ref().and_then(|shelter| shelter.filter.as_ref());
            filter.is_some_and(|filter| {
                let Origin::Table(table) = self.judge.bound.source(*id).origin else { return true };
                // A view may be a join, and its filter read another table than the caller does.
                let may_be_a_join = || !self.judge.catalog.is_stored(table) && !only_lists(self.judge.bound);
                let may_come_late = has_any_hazard && (filter.has_subquery() || may_be_a_join());
                let may_be_read_first = || !region.hazards.is_empty() && self.may_be_constant(*id, filter);
                reaches_all
                    || may_come_late
                    || reached.contains(id)
                    || may_be_read_first()
                    || self.may_feed(*id, filter)
                    || self.may_be_indexed_whole(*id, table)
            })
        };
        region.sources.iter().copied().filter(is_exposed).collect()
    }

    /// For a join SQLite may build an index of all rows, and computes for it the generated columns that are read.
    fn may_be_indexed_whole(&self, id: SourceId, table: TableId) -> bool {
        let (bound, catalog) = (self.judge.bound, self.judge.catalog);
        let is_generated = |column: &SourceColumn| match column.stored {
            Stored::Table { position, .. } => catalog.table(table).columns[position].generated.is_some(),
            _ => false,
        };
        catalog.dialect == Dialect::Sqlite
            && bound.sources.len() > 1
            && bound.source(id).read_columns().any(is_generated)
    }

    /// MariaDB puts what a column is equated with in its place, in the filter too, and tests the equality last. So the
    /// caller could choose a value with which the filter fails on one row.
    fn may_feed(&self, id: SourceId, filter: &RowFilter) -> bool {
        let is_fed = |column| {
            let stored = self.judge.bound.table_column(ColumnRef { source: id, column, at: At::default() });
            self.equated.contains(&(id, column))
                && stored.is_some_and(|stored| filter.reads().columns.contains(&stored))
        };
        self.judge.catalog.dialect == Dialect::MariaDb
            && filter.computes()
            && (0..self.judge.bound.source(id).columns.len()).any(is_fed)
    }

    /// MySQL reads the row that a unique key names while it plans, and the rows that this one leads to. It then runs
    /// their conditions, and the filter last.
    fn may_be_constant(&self, id: SourceId, filter: &RowFilter) -> bool {
        let (source, catalog) = (self.judge.bound.source(id), self.judge.catalog);
        let (Origin::Table(table), true) = (source.origin, catalog.dialect.is_mysql_family()) else { return false };
        let is_known = |key: &IndexKey| {
            let IndexKey::Column(position) = *key else { return true };
            let column =
                source.columns.iter().position(|column| column.stored == Stored::Table { position, mask: None });
            column.is_some_and(|column| self.equated.contains(&(id, column)))
                || filter.reads().columns.contains(&(table, position))
        };
        catalog.table(table).indexes.iter().any(|index| index.unique && index.keys.iter().all(is_known))
    }

    /// A hazard that reads only tables' own columns and aggregates, none of which is equal to anything, runs when those
    /// tables are read. By then every other table in the join has passed its plain filter, or has not been read.
    fn stays_with_its_tables(&self, hazard: &Expr, own: &HashSet<SourceId>, reached: &mut HashSet<SourceId>) -> bool {
        let mut has_column = false;
        let may_move = hazard.any(&mut |expr| match expr {
            Expr::Column(column) => {
                has_column = true;
                reached.insert(column.source);
                let is_private =
                    own.contains(&column.source) && !self.equated.contains(&(column.source, column.column));
                let is_aggregate =
                    self.judge.definitions.traced(*column).is_err_and(|expr| reads_only_aggregates(self.judge, expr));
                !is_private || !(is_aggregate || self.judge.bound.table_column(*column).is_some())
            }
            _ => matches!(expr, Expr::WholeRow(_) | Expr::Alias(_) | Expr::Subquery(..) | Expr::InQuery { .. }),
        });
        has_column && !may_move
    }
}

/// Whether it reads one source, and computes nothing but the number of its rows.
fn only_lists(bound: &Bound) -> bool {
    let mut is_plain = bound.sources.len() == 1;
    if is_plain {
        Child::Query(&bound.query).walk(&mut |node| {
            is_plain &= match node {
                Child::Expr(Expr::Call(call)) => call.name() == "count",
                other => matches!(
                    other,
                    Child::Query(_) | Child::Expr(Expr::Column(_) | Expr::Position(_) | Expr::Literal(_))
                ),
            };
        });
    }
    is_plain
}
