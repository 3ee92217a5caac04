//! Who gains and who loses what between two policies.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use super::{Catalogs, accesses};
use crate::grant::{Grant, GrantedTable};
use crate::guard::Values;
use crate::limits::Limits;
use crate::mask::Mask;
use crate::policy::names::{self, Purpose};
use crate::policy::resolve::shows_no_more;
use crate::policy::{Access, Mistake, Policy};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub gains: Vec<Change>,
    pub losses: Vec<Change>,
    /// Why a role can read nothing of a database under one of the policies.
    pub closed: Vec<Mistake>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    /// Such as `role support` or `principal helpdesk`.
    pub who: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    pub what: String,
}

/// A policy with the schemas of its databases.
pub type Side<'a> = (&'a Policy, &'a Catalogs);

pub fn diff(old: Side<'_>, new: Side<'_>) -> Report {
    let mut closed = Vec::new();
    let [before, after] = [old, new].map(|side| exposures(side, &mut closed));
    // A loss is a gain on the way back.
    let changes = |from: (&Policy, &Exposures), to: (&Policy, &Exposures)| {
        let gains = [data_gains(from.1, to.1), limit_gains(from.0, to.0), caller_gains(from.0, to.0)];
        gains.into_iter().flatten().collect()
    };
    let (old, new) = ((old.0, &before), (new.0, &after));
    Report { gains: changes(old, new), losses: changes(new, old), closed }
}

/// By role and database.
type Exposures = BTreeMap<(String, String), Exposure>;

#[derive(Default)]
struct Exposure {
    tables: BTreeMap<String, ExposedTable>,
    functions: BTreeSet<String>,
    queries: BTreeSet<String>,
}

struct ExposedTable {
    columns: BTreeMap<String, Option<Mask>>,
    filters: BTreeSet<String>,
    has_hidden_columns: bool,
}

impl ExposedTable {
    /// Empty where it is open in full.
    fn restrictions(&self) -> String {
        let masked = self.columns.values().any(Option::is_some);
        let kinds =
            [(self.has_hidden_columns, "hidden columns"), (masked, "masks"), (!self.filters.is_empty(), "a filter")];
        let kinds: Vec<_> = kinds.into_iter().filter_map(|(applies, kind)| applies.then_some(kind)).collect();
        if kinds.is_empty() { String::new() } else { format!(", with {}", kinds.join(" and ")) }
    }
}

fn exposures((policy, catalogs): Side<'_>, closed: &mut Vec<Mistake>) -> Exposures {
    let mut exposures = Exposures::new();
    for (role, access, catalog) in accesses(policy, catalogs) {
        match access.resolve_for_anyone(catalog, &Values::new()) {
            Ok(resolution) => {
                let queries = role.queries.iter().filter(|query| query.database == access.database);
                let exposure = Exposure {
                    tables: exposed_tables(access, &resolution.grant),
                    functions: access.rules.functions.iter().map(|name| name.to_lowercase()).collect(),
                    queries: queries.map(|query| query.name.clone()).collect(),
                };
                exposures.insert((access.role.clone(), access.database.clone()), exposure);
            }
            Err(error) => closed.extend(error.detail.0),
        }
    }
    exposures
}

fn exposed_tables(access: &Access, grant: &Grant) -> BTreeMap<String, ExposedTable> {
    let catalog = grant.catalog();
    let mut filters = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, condition) in &access.rules.filter {
        for id in names::tables(catalog, name, Purpose::Protect) {
            filters.entry(id).or_default().insert(condition.trim().to_owned());
        }
    }
    let exposed = |table: &GrantedTable| {
        let all = &catalog.table(table.id).columns;
        let columns = table.columns.iter().map(|column| (all[column.position].name.to_string(), column.mask)).collect();
        let filters = filters.remove(&table.id).unwrap_or_default();
        (
            names::of_table(catalog, table.id),
            ExposedTable { columns, filters, has_hidden_columns: table.columns.len() < all.len() },
        )
    };
    grant.tables().map(exposed).collect()
}

fn data_gains(before: &Exposures, after: &Exposures) -> Vec<Change> {
    let (mut changes, nothing) = (Vec::new(), Exposure::default());
    for (key @ (role, database), after) in after {
        let before = before.get(key).unwrap_or(&nothing);
        let tables = after.tables.iter().flat_map(|(name, table)| match before.tables.get(name) {
            Some(earlier) => table_gains(name, earlier, table),
            None => vec![format!("the table {name}{}", table.restrictions())],
        });
        let functions = after.functions.difference(&before.functions).map(|name| format!("the function {name}"));
        let queries = after.queries.difference(&before.queries).map(|name| format!("the saved query {name}"));
        changes.extend(tables.chain(functions).chain(queries).map(|what| Change {
            who: format!("role {role}"),
            database: Some(database.clone()),
            what,
        }));
    }
    changes
}

fn table_gains(table: &str, before: &ExposedTable, after: &ExposedTable) -> Vec<String> {
    let columns = after.columns.iter().filter_map(|(name, &mask)| match (before.columns.get(name), mask) {
        (None, None) => Some(format!("the column {table}.{name}")),
        (None, Some(mask)) => Some(format!("the column {table}.{name}, under the {mask} mask")),
        (Some(Some(earlier)), None) => Some(format!("what the {earlier} mask hides of {table}.{name}")),
        (Some(&Some(earlier)), Some(mask)) if !shows_no_more(mask, earlier) => {
            Some(format!("what the {mask} mask shows of {table}.{name}, and the {earlier} mask does not"))
        }
        _ => None,
    });
    // Whether one condition implies another cannot be known, so each that is gone counts.
    let rows = before.filters.difference(&after.filters).map(|filter| format!("rows of {table} outside {filter}"));
    columns.chain(rows).collect()
}

fn limit_gains(before: &Policy, after: &Policy) -> Vec<Change> {
    let mut changes = Vec::new();
    for role in after.roles() {
        let Ok(earlier) = before.role(Some(&role.name)) else { continue };
        for ((name, lower), (_, higher)) in figures(&earlier.limits).into_iter().zip(figures(&role.limits)) {
            let what = match (lower, higher) {
                (Some(lower), Some(higher)) if lower < higher => format!("{name} between {lower} and {higher}"),
                (Some(lower), None) => format!("{name} above {lower}"),
                _ => continue,
            };
            changes.push(Change { who: format!("role {}", role.name), database: None, what });
        }
    }
    changes
}

fn caller_gains(before: &Policy, after: &Policy) -> Vec<Change> {
    let earlier = callers(before);
    let gained = callers(after).into_iter().filter(|caller| !earlier.contains(caller));
    let mut changes: Vec<_> = gained.map(|(who, what)| Change { who, database: None, what }).collect();
    if after.file.oauth.is_some() && after.file.oauth != before.file.oauth {
        let what = "the roles that their tokens name under these [oauth] settings".to_owned();
        changes.push(Change { who: "each OAuth caller".to_owned(), database: None, what });
    }
    changes
}

/// Each principal, with what it is given.
fn callers(policy: &Policy) -> BTreeSet<(String, String)> {
    let callers = policy.file.principals.iter().map(|(name, principal)| {
        let attributes = principal.attributes.iter().map(|(name, value)| format!("{name} = {}", json!(value)));
        let attributes = attributes.collect::<Vec<_>>().join(", ");
        let with = if attributes.is_empty() { "" } else { " with " };
        (format!("principal {name}"), format!("the role {}{with}{attributes}", principal.role))
    });
    callers.collect()
}

/// `None` is no limit.
fn figures(limits: &Limits) -> [(&'static str, Option<u128>); 8] {
    [
        ("max_rows", Some(limits.max_rows.into())),
        ("max_bytes", Some(limits.max_bytes as u128)),
        ("max_value_bytes", Some(limits.max_value_bytes as u128)),
        ("timeout in ms", Some(limits.timeout.as_millis())),
        ("requests_per_minute", Some(limits.requests_per_minute.into())),
        ("rows_per_hour", Some(limits.rows_per_hour.into())),
        ("max_concurrent", Some(limits.max_concurrent as u128)),
        ("max_scan_rows", limits.max_scan_rows.map(u128::from)),
    ]
}
