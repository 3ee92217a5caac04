//! Joins some tables over their foreign keys, through others where need be.

mod clause;
mod paths;

pub use clause::Clause;
use paths::Graph;

use super::keys::Key;
use crate::catalog::TableId;
use crate::grant::Grant;

#[derive(Debug, Default)]
pub struct Route {
    /// In the order of the FROM clause. A table may come more than once.
    pub tables: Vec<TableId>,
    /// One for each table but the first.
    pub joins: Vec<Join>,
    /// The other keys among `tables`.
    pub alternatives: Vec<Key>,
    /// Named tables that no key leads to.
    pub unconnected: Vec<TableId>,
}

/// `from` and `to` are positions in [`Route::tables`].
#[derive(Debug)]
pub struct Join {
    pub key: Key,
    pub from: usize,
    pub to: usize,
}

/// Joins as many of `named` as can be. A table that is named twice, or alone, is joined once more on another key.
pub fn route(grant: &Grant, named: &[TableId]) -> Route {
    let graph = Graph::new(grant, named);
    let (mut distinct, mut repeated) = (Vec::new(), Vec::new());
    for &table in named {
        if distinct.contains(&table) { &mut repeated } else { &mut distinct }.push(table);
    }
    let mut route = largest_group(&graph, &distinct);
    if let [only] = *named {
        route.join_again(&graph, only);
    }
    for table in repeated {
        if !route.join_again(&graph, table) && !route.unconnected.contains(&table) {
            route.unconnected.push(table);
        }
    }
    route.alternatives = route.unused_keys(&graph).cloned().collect();
    route
}

fn largest_group(graph: &Graph<'_>, named: &[TableId]) -> Route {
    let (mut best, mut best_count, mut left) = (Route::default(), 0, named.to_vec());
    while left.len() > best_count {
        let count_before = left.len();
        let mut route = Route { tables: vec![left.remove(0)], ..Route::default() };
        while !left.is_empty()
            && let Some(path) = graph.path(&route.tables, &left)
        {
            path.into_iter().for_each(|(key, table)| route.add(key, table));
            left.retain(|table| !route.tables.contains(table));
        }
        if count_before - left.len() > best_count {
            (best, best_count) = (route, count_before - left.len());
        }
    }
    best.unconnected = named.iter().copied().filter(|table| !best.tables.contains(table)).collect();
    best
}

impl Route {
    /// A table that was not named, and that two others merely both point to.
    pub fn shared_parent(&self, named: &[TableId]) -> Option<TableId> {
        let is_shared = |place: &usize| self.joins.iter().filter(|join| join.to == *place).count() > 1;
        let mut shared = (0..self.tables.len()).filter(is_shared).map(|place| self.tables[place]);
        shared.find(|table| !named.contains(table))
    }

    /// Adds `table`, which is one end of `key`. The other end is in the route already.
    fn add(&mut self, key: &Key, table: TableId) {
        let new = self.tables.len();
        let place = |table| self.tables.iter().rposition(|&known| known == table).unwrap_or_default();
        let (from, to) = if key.to.table == table { (place(key.from.table), new) } else { (new, place(key.to.table)) };
        self.joins.push(Join { key: key.clone(), from, to });
        self.tables.push(table);
    }

    /// As for a billing and a shipping address, or an employee and a manager. False where no key serves.
    fn join_again(&mut self, graph: &Graph<'_>, table: TableId) -> bool {
        let unused = self.unused_keys(graph).filter(|key| key.to.table == table);
        let unused = unused.min_by_key(|key| (key.is_self_referencing(), graph.doubt(key)));
        let own = || graph.keys_of(table).find(|key| key.is_self_referencing() && self.tables.contains(&table));
        unused.or_else(own).map(|key| self.add(key, table)).is_some()
    }

    fn unused_keys<'a>(&self, graph: &'a Graph<'_>) -> impl Iterator<Item = &'a Key> {
        let firsts = self.tables.iter().enumerate().filter(|(place, table)| !self.tables[..*place].contains(table));
        let held = firsts.flat_map(|(_, &table)| graph.keys_of(table).filter(move |key| key.from.table == table));
        held.filter(|key| self.tables.contains(&key.to.table) && self.joins.iter().all(|join| join.key != **key))
    }
}
