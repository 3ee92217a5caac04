//! Tables that share their rows: partitions, inheritance, and MySQL's MERGE tables.
//!
//! A row is stored in one table and shown by all of that table's ancestors, so the rules of each of them protect it.
//! What a table's rules demand therefore flows down to its descendants, and from those up to every table that shows
//! their rows. A wildcard grants a table only if its own rules meet all that reaches it.
//!
//! Which part of a table holds a row may follow from any of its values. So no rule is enough for a part of a table with
//! a hidden or masked column.

use foldhash::HashMap;

use super::columns::shows_no_more;
use super::marks::{Allowed, Marks};
use super::notice::Road;
use crate::catalog::{Catalog, Table, TableId, TableKind};
use crate::mask::Mask;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Demand<'a> {
    Closed,
    Hidden(SharedColumn<'a>),
    Masked(SharedColumn<'a>, Mask),
    Filtered(&'a str),
}

/// PostgreSQL's relatives share columns by name, and those of a MERGE table by position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum SharedColumn<'a> {
    Named(&'a str),
    At(usize),
}

/// For each table, what is demanded of it, and by which table's rules.
type Demands<'a> = HashMap<TableId, HashMap<Demand<'a>, TableId>>;
type Edges = HashMap<TableId, Vec<TableId>>;

pub fn withhold(catalog: &Catalog, marks: &mut [Marks<'_>]) {
    let (children, parents) = family_tree(catalog, marks);
    let members = children.keys().chain(parents.keys());
    let mut demands: Demands<'_> = members.map(|&id| (id, own_demands(catalog, id, &marks[id.0]))).collect();
    spread(&mut demands, &children);
    spread(&mut demands, &parents);
    let mut parts = Demands::default();
    for (&whole, own_parts) in children.iter().filter(|(whole, _)| marks[whole.0].protected_columns().next().is_some())
    {
        for &part in own_parts {
            let origin = parts.entry(part).or_default().entry(Demand::Closed).or_insert(whole);
            *origin = whole.min(*origin);
        }
    }
    spread(&mut parts, &children);
    for (id, demands) in demands.into_iter().chain(parts) {
        let unmet = demands.into_iter().filter(|(demand, _)| !meets(catalog.table(id), &marks[id.0], *demand));
        if let Some(relative) = unmet.map(|(_, origin)| origin).min().filter(|_| marks[id.0].is_on_trial()) {
            marks[id.0].withheld = Some(Road::SharesRows(catalog.shown_name(relative).to_owned()));
        }
    }
}

fn family_tree(catalog: &Catalog, marks: &mut [Marks<'_>]) -> (Edges, Edges) {
    let (mut children, mut parents) = (Edges::default(), Edges::default());
    let stores_rows =
        |table: &Table| matches!(table.kind, TableKind::Table | TableKind::Partition | TableKind::Foreign);
    for (id, table) in catalog.entries().filter(|(_, table)| stores_rows(table)) {
        for name in &table.parents {
            let Some(other) = catalog.find(Some(&name.schema), &name.name) else {
                if marks[id.0].is_on_trial() {
                    marks[id.0].withheld = Some(Road::SharesRows(format!("{}.{}", name.schema, name.name)));
                }
                continue;
            };
            // A MERGE table shows the rows of its members, as a parent does those of its children.
            let (parent, child) = if catalog.dialect.is_mysql_family() { (id, other) } else { (other, id) };
            children.entry(parent).or_default().push(child);
            parents.entry(child).or_default().push(parent);
        }
    }
    (children, parents)
}

fn own_demands<'a, 'rules: 'a>(
    catalog: &'a Catalog,
    id: TableId,
    marks: &Marks<'rules>,
) -> HashMap<Demand<'a>, TableId> {
    let table = catalog.table(id);
    let shared = |position: usize| match catalog.dialect.is_mysql_family() {
        true => SharedColumn::At(position),
        false => SharedColumn::Named(&table.columns[position].name),
    };
    // Whoever allows a partitioned table means its partitions, wherever they are kept.
    let follows_parent = table.kind == TableKind::Partition && marks.allowed == Allowed::No && !marks.denied;
    let closed = (!marks.is_open() && !follows_parent).then_some(Demand::Closed);
    let hidden = marks.hidden.iter().map(|&position| Demand::Hidden(shared(position)));
    let masked = marks
        .masks
        .iter()
        .flat_map(|(&position, masks)| masks.iter().map(move |(mask, _)| Demand::Masked(shared(position), *mask)));
    let filtered = marks.filters.iter().map(|filter| Demand::Filtered(filter.condition));
    closed.into_iter().chain(hidden).chain(masked).chain(filtered).map(|demand| (demand, id)).collect()
}

fn spread(demands: &mut Demands<'_>, edges: &Edges) {
    let mut pending: Vec<_> =
        demands.iter().flat_map(|(&id, own)| own.iter().map(move |(&demand, &origin)| (origin, id, demand))).collect();
    // In a fixed order, so that the same origin is named every time.
    pending.sort_unstable_by_key(|&(origin, id, _)| std::cmp::Reverse((origin, id)));
    while let Some((origin, id, demand)) = pending.pop() {
        for &next in edges.get(&id).into_iter().flatten() {
            demands.entry(next).or_default().entry(demand).or_insert_with(|| {
                pending.push((origin, next, demand));
                origin
            });
        }
    }
}

fn meets(table: &Table, marks: &Marks<'_>, demand: Demand<'_>) -> bool {
    let shown_at = |column| {
        let position = match column {
            SharedColumn::Named(name) => table.columns.iter().position(|column| column.name == name),
            SharedColumn::At(position) => Some(position),
        };
        position.filter(|position| !marks.hidden.contains(position))
    };
    match demand {
        Demand::Closed => false,
        Demand::Hidden(column) => shown_at(column).is_none(),
        Demand::Masked(column, mask) => shown_at(column).is_none_or(|position| {
            marks.masks.get(&position).into_iter().flatten().any(|(own, _)| shows_no_more(*own, mask))
        }),
        Demand::Filtered(condition) => marks.filters.iter().any(|filter| filter.condition == condition),
    }
}
