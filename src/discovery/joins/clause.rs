//! A route as SQL, with quotes, schemas and aliases only where they are needed.

use super::{Join, Route};
use crate::discovery::keys::{Key, KeyEnd};
use crate::grant::Grant;
use crate::guard::spelt;

/// Leaves room for a number within PostgreSQL's 63 bytes.
const LONGEST_ALIAS_STEM: usize = 56;

pub struct Clause<'a> {
    grant: &'a Grant,
    route: &'a Route,
    /// What each of the route's tables is called in the clause.
    aliases: Vec<String>,
}

impl<'a> Clause<'a> {
    pub fn new(grant: &'a Grant, route: &'a Route) -> Self {
        let names: Vec<_> = route.tables.iter().map(|&id| &grant.catalog().table(id).name).collect();
        let mut aliases: Vec<String> = Vec::new();
        for &name in &names {
            let is_taken = |alias: &str| aliases.iter().any(|other| other.to_lowercase() == alias.to_lowercase());
            let stem = &name[..name.floor_char_boundary(LONGEST_ALIAS_STEM)];
            let mut numbered = (2..).map(|number| format!("{stem}_{number}"));
            let other = is_taken(name).then(|| numbered.find(|alias| !is_taken(alias) && !names.contains(&alias)));
            aliases.push(other.flatten().unwrap_or_else(|| name.clone()));
        }
        Self { grant, route, aliases }
    }

    /// `FROM … JOIN … ON …`
    pub fn sql(&self) -> String {
        let joins = self.route.joins.iter().zip(1..);
        let joins = joins.map(|(join, place)| format!(" JOIN {} ON {}", self.source(place), self.condition(join)));
        format!("FROM {}{}", self.source(0), joins.collect::<String>())
    }

    pub fn condition(&self, join: &Join) -> String {
        let pairs = self.columns(&join.key.from, join.from).zip(self.columns(&join.key.to, join.to));
        pairs.map(|(from, to)| format!("{from} = {to}")).collect::<Vec<_>>().join(" AND ")
    }

    /// The condition of a key that the route does not use. `None` where it needs a table twice that is there once.
    pub fn alternative(&self, key: &Key) -> Option<String> {
        let from = self.route.tables.iter().position(|&table| table == key.from.table)?;
        let to = self.route.tables.iter().rposition(|&table| table == key.to.table)?;
        (from != to).then(|| self.condition(&Join { key: key.clone(), from, to }))
    }

    fn source(&self, place: usize) -> String {
        let (id, catalog) = (self.route.tables[place], self.grant.catalog());
        let (table, alias) = (catalog.table(id), &self.aliases[place]);
        let mut source = self.spelt(&table.name);
        if catalog.shown_name(id) != table.name {
            source = format!("{}.{source}", self.spelt(&table.schema));
        }
        if *alias == table.name { source } else { format!("{source} AS {}", self.spelt(alias)) }
    }

    fn columns(&self, end: &KeyEnd, place: usize) -> impl Iterator<Item = String> {
        let table = self.spelt(&self.aliases[place]);
        end.names(self.grant.catalog()).map(move |name| format!("{table}.{}", self.spelt(name)))
    }

    fn spelt(&self, name: &str) -> String {
        spelt(self.grant.dialect(), name)
    }
}
