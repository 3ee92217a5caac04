//! `missing_index`: a large table is searched on columns that no index starts with. The SQL is for a DBA to run.

use super::Scan;
use crate::analysis::finding::Findings;
use crate::analysis::plan::{Filter, Test};
use crate::catalog::{IndexKey, TableKind, TypeKind};
use crate::dialect::Dialect;
use crate::guard::spelt;

const MOST_COLUMNS: usize = 3;
/// PostgreSQL's limit, and one under MySQL's.
const LONGEST_NAME: usize = 63;

pub fn check(scan: &Scan<'_>, findings: &mut Findings<'_>) {
    if !matches!(scan.table.kind, TableKind::Table | TableKind::Partition | TableKind::MaterializedView) {
        return;
    }
    let filters = key_filters(scan);
    let leads = |filter: &&Filter| {
        let mut indexes = scan.table.indexes.iter().filter(|index| !index.unusable && index.method.is_none());
        scan.is_indexed(filter.position)
            || indexes.any(|index| index.keys.first() == Some(&IndexKey::Column(filter.position)))
    };
    let Some(first) = filters.first().filter(|_| !filters.iter().any(leads)) else { return };
    findings.add("missing_index", first.at, || {
        let names: Vec<_> = filters.iter().map(|filter| filter.name.as_str()).collect();
        (
            format!("{} is searched on {}, and has no index for that", scan.name(), names.join(", ")),
            format!("If this query is common, a DBA could run: {}", create_index(scan, &filters)),
        )
    });
}

/// The equalities, and then one range. A join counts where few rows are looked up through it.
fn key_filters<'a>(scan: &Scan<'a>) -> Vec<&'a Filter> {
    let is_narrow = |source| scan.outline.usage(source).filters.iter().any(|filter| filter.test == Test::Equal);
    let can_index = |filter: &&Filter| {
        use TypeKind::{Array, Boolean, Json};
        filter.obstacle.is_none() && !matches!(scan.table.columns[filter.position].kind, Array | Boolean | Json)
    };
    let usable = || scan.usage.filters.iter().filter(can_index);
    let equal = usable().filter(|filter| filter.test == Test::Equal);
    let joined =
        usable().filter(|filter| matches!(filter.test, Test::Joined(partner) if partner.is_none_or(is_narrow)));
    let range = usable().find(|filter| matches!(filter.test, Test::Range { .. }));
    let mut filters: Vec<&Filter> = Vec::new();
    for filter in equal.chain(joined).chain(range) {
        if filters.len() < MOST_COLUMNS && filters.iter().all(|own| own.position != filter.position) {
            filters.push(filter);
        }
    }
    filters
}

fn create_index(scan: &Scan<'_>, filters: &[&Filter]) -> String {
    let (table, dialect) = (scan.table, scan.grant.dialect());
    let columns = || filters.iter().map(|filter| &table.columns[filter.position]);
    let mut name =
        format!("{}_by_{}", table.name, columns().map(|column| column.name.as_str()).collect::<Vec<_>>().join("_"));
    name.truncate(name.floor_char_boundary(LONGEST_NAME));
    let keys = columns().map(|column| {
        // MySQL indexes only the start of these.
        let is_long = dialect.is_mysql_family() && ["text", "blob"].iter().any(|long| column.type_name.ends_with(long));
        spelt(dialect, &column.name) + if is_long { "(191)" } else { "" }
    });
    let schema = if scan.name() == table.name { String::new() } else { spelt(dialect, &table.schema) + "." };
    let has_parts =
        || scan.grant.catalog().tables.iter().flat_map(|other| &other.parents).any(|parent| parent.name == table.name);
    let manner = if dialect == Dialect::Postgres && !has_parts() { "CONCURRENTLY " } else { "" };
    let (name, table) = (spelt(dialect, &name), spelt(dialect, &table.name));
    format!("CREATE INDEX {manner}{name} ON {schema}{table} ({})", keys.collect::<Vec<_>>().join(", "))
}
