//! The lines of SHOW GRANTS, which alone include the privileges of the account's roles.

use wildmatch::WildMatchPattern;

use super::names::take_qualified;

pub const ALL: &str = "ALL PRIVILEGES";
/// Each shows the account the columns that it applies to.
const SHOWING: [&str; 5] = [ALL, "SELECT", "INSERT", "UPDATE", "REFERENCES"];

pub struct Grant {
    /// Each may be followed by the start of its list of columns.
    privileges: Vec<String>,
    /// Each may be `*`.
    schema: String,
    table: String,
}

/// The database and name of each table on which the account has rights to single columns only.
pub fn partly_seen(grants: &[Grant]) -> impl Iterator<Item = (&str, &str)> {
    let has_columns = |grant: &&Grant| grant.privileges.iter().any(|held| held.contains('('));
    let shows_all = |grant: &&Grant| grant.privileges.iter().any(|held| SHOWING.contains(&held.as_str()));
    let whole: Vec<_> = grants.iter().filter(shows_all).collect();
    let tables = grants.iter().filter(has_columns).map(|grant| (grant.schema.as_str(), grant.table.as_str()));
    tables.filter(move |(schema, table)| !whole.iter().any(|grant| grant.covers(schema, table)))
}

impl Grant {
    pub fn parse(line: &str) -> Option<Self> {
        let (privileges, mut object) = line.strip_prefix("GRANT ")?.split_once(" ON ")?;
        let (schema, table) = take_qualified(&mut object);
        let privileges = privileges.split(',').map(|privilege| privilege.trim().to_owned()).collect();
        Some(Self { privileges, schema: schema?, table })
    }

    pub fn is_global(&self) -> bool {
        self.schema == "*"
    }

    pub fn has_any(&self, privileges: &[&str]) -> bool {
        self.privileges.iter().any(|held| privileges.contains(&held.split(" (").next().unwrap_or(held)))
    }

    pub fn covers(&self, schema: &str, table: &str) -> bool {
        match (self.schema.as_str(), self.table.as_str()) {
            ("*", _) => true,
            (pattern, "*") if pattern.contains('\\') => {
                WildMatchPattern::<'%', '\0'>::new(&pattern.replace('\\', "")).matches(schema)
            }
            (pattern, "*") => WildMatchPattern::<'%', '_'>::new(pattern).matches(schema),
            named => named == (schema, table),
        }
    }
}
