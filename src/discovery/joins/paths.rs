//! The likeliest way from some tables to another, over foreign keys in either direction.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use crate::catalog::{Catalog, TableId};
use crate::discovery::keys::{self, Key};
use crate::discovery::partitions::is_folded;
use crate::discovery::search::words::{Word, split};
use crate::grant::Grant;

const STEP: u32 = 100;
/// Going up to a table and down again, as in `users → tenants ← products`, pairs rows that have nothing else in
/// common. A few more steps of another kind are likelier to be meant.
const SHARED_PARENT: u32 = 350;
/// These two only settle ties: `user_id` before `approved_by`, and then a key that every row has.
const NAMED_OTHERWISE: u32 = 2;
const NULLABLE: u32 = 1;

pub struct Graph<'a> {
    catalog: &'a Catalog,
    keys: Vec<Key>,
    /// Positions in `keys`.
    touching: HashMap<TableId, Vec<usize>>,
}

/// A table, and whether the way there ended on a key that points to it.
type Place = (TableId, bool);

impl<'a> Graph<'a> {
    /// A partition counts only where it is `named`.
    pub fn new(grant: &'a Grant, named: &[TableId]) -> Self {
        let tables = grant.tables().filter(|table| named.contains(&table.id) || !is_folded(grant, table.id));
        let mut keys: Vec<_> = tables.flat_map(|table| keys::outgoing(grant, table)).collect();
        keys.dedup();
        let mut touching: HashMap<_, Vec<_>> = HashMap::default();
        for (position, key) in keys.iter().enumerate() {
            touching.entry(key.from.table).or_default().push(position);
            if !key.is_self_referencing() {
                touching.entry(key.to.table).or_default().push(position);
            }
        }
        Self { catalog: grant.catalog(), keys, touching }
    }

    pub fn keys_of(&self, table: TableId) -> impl Iterator<Item = &Key> {
        self.touching.get(&table).into_iter().flatten().map(|&position| &self.keys[position])
    }

    /// The keys from any of `starts` to the nearest of `goals`, each with the table that it leads to.
    pub fn path(&self, starts: &[TableId], goals: &[TableId]) -> Option<Vec<(&Key, TableId)>> {
        let mut ways: HashMap<Place, (u32, &Key, Place)> = HashMap::default();
        let mut pending: BinaryHeap<_> = starts.iter().map(|&table| Reverse((0, (table, false)))).collect();
        while let Some(Reverse((cost, place @ (table, came_up)))) = pending.pop() {
            if goals.contains(&table) {
                let back = std::iter::successors(Some(place), |place| Some(ways.get(place)?.2));
                let mut path: Vec<_> = back.filter_map(|place| Some((ways.get(&place)?.1, place.0))).collect();
                path.reverse();
                return Some(path);
            }
            if ways.get(&place).is_some_and(|way| way.0 < cost) {
                continue;
            }
            for key in self.keys_of(table).filter(|key| !key.is_self_referencing()) {
                let goes_up = key.from.table == table;
                let next = (if goes_up { key.to.table } else { key.from.table }, goes_up);
                let least = cost + STEP + if came_up && !goes_up { SHARED_PARENT } else { 0 };
                let known = ways.get(&next).map_or(u32::MAX, |way| way.0);
                if least >= known || starts.contains(&next.0) {
                    continue;
                }
                let cost = least + self.doubt(key);
                if cost < known {
                    ways.insert(next, (cost, key, place));
                    pending.push(Reverse((cost, next)));
                }
            }
        }
        None
    }

    /// Lower for the key that is likelier to be meant.
    pub fn doubt(&self, key: &Key) -> u32 {
        let target = split(&self.catalog.table(key.to.table).name).last();
        let starts_as_target = |name| split(name).next().zip(target).is_some_and(is_same);
        let is_named_after_target = key.from.names(self.catalog).any(starts_as_target);
        u32::from(!is_named_after_target) * NAMED_OTHERWISE + u32::from(key.is_nullable(self.catalog)) * NULLABLE
    }
}

fn is_same((left, right): (&str, &str)) -> bool {
    let initial = |word: &str| word.chars().flat_map(char::to_lowercase).next();
    initial(left) == initial(right) && Word::new(left).is_same(&Word::new(right))
}
