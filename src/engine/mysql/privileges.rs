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

/// The database and name of each table on which the account may have rights to single columns only.
pub fn partly_seen(lines: &[String]) -> Vec<(String, String)> {
    let grants: Vec<_> = lines.iter().filter_map(|line| Grant::parse(line)).collect();
    let has_exceptions = lines.iter().any(|line| line.starts_with("REVOKE "));
    let whole: Vec<_> = grants.iter().filter(|grant| grant.shows_all_columns()).collect();
    if !has_exceptions && whole.iter().any(|grant| grant.is_global()) {
        return Vec::new();
    }
    let is_shown = |schema: &str, table: &str| whole.iter().any(|grant| grant.schema == schema && grant.table == table);
    // Of the grants whose patterns match a database, the server takes one alone. It may also take patterns literally.
    let is_shown_with_its_database = |schema: &str| {
        let on_databases = || grants.iter().filter(|grant| !grant.is_global() && grant.table == "*");
        on_databases().any(|grant| grant.schema.replace('\\', "") == schema)
            && on_databases().filter(|grant| grant.covers(schema, "*")).all(|grant| is_shown(&grant.schema, "*"))
    };
    let on_columns = grants.iter().filter(|grant| grant.privileges.iter().any(|held| held.contains('(')));
    on_columns
        .filter(|grant| !is_shown(&grant.schema, &grant.table) && !is_shown_with_its_database(&grant.schema))
        .map(|grant| (grant.schema.clone(), grant.table.clone()))
        .collect()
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

    fn shows_all_columns(&self) -> bool {
        self.privileges.iter().any(|held| SHOWING.contains(&held.as_str()))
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

#[cfg(test)]
mod tests {
    use super::partly_seen;

    #[test]
    fn a_wider_grant_counts_only_where_it_surely_applies() {
        for (others, is_partly_seen) in [
            ("GRANT USAGE ON *.*", true),
            ("GRANT SELECT ON *.*", false),
            ("GRANT SELECT ON *.*; REVOKE SELECT ON `my_shop`.*", true),
            ("GRANT INSERT ON `my_shop`.`users`", false),
            ("GRANT REFERENCES ON `my_shop`.*", false),
            ("GRANT SELECT ON `my\\_shop`.*; GRANT SHOW VIEW ON `my\\_shop`.*", false),
            ("GRANT SELECT ON `my%`.*", true),
            ("GRANT SELECT ON `my%`.*; GRANT SHOW VIEW ON `my_shop`.*", true),
            ("GRANT SELECT ON `my_shop`.*; GRANT SHOW VIEW ON `my\\_shop`.*", true),
        ] {
            let lines = others.split("; ").chain(["GRANT SELECT (`id`, `tail`) ON `my_shop`.`users`"]);
            let lines: Vec<_> = lines.map(|line| format!("{line} TO `ann`@`%`")).collect();
            assert_eq!(partly_seen(&lines).len(), usize::from(is_partly_seen), "{others}");
        }
    }
}
