//! What resolution did beyond the letter of the rules.

use std::collections::BTreeMap;
use std::fmt;

use super::marks::Marks;
use crate::catalog::{Catalog, TableKind};
use crate::policy::Mistake;
use crate::printable::printable;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// These columns are hidden because there is no policy file, and their names look like credentials.
    Credentials(Vec<String>),
    /// These generated columns are hidden with their inputs.
    Generated(Vec<String>),
    /// A wildcard matches these tables, and does not grant them.
    Withheld(Vec<String>, Road),
    /// The rules grant these tables and columns, and the account does not.
    Unreadable(Vec<String>),
    /// A name under `allow`, or a column under `only`, matches nothing. That opens nothing, so the rest still holds.
    Unmatched(Mistake),
}

/// How a table could lead around the rules.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Road {
    Foreign,
    Extension,
    SystemCatalog(String),
    Reads(String),
    /// By this index.
    Ordered(String),
    SharesRows(String),
    NoDefinition,
    NotUnderstood(String),
}

/// One notice for each reason, so that 500 partitions take one line.
pub fn of_withheld(catalog: &Catalog, marks: &[Marks<'_>]) -> Vec<Notice> {
    let mut tables_by_road: BTreeMap<&Road, Vec<String>> = BTreeMap::new();
    for ((id, _), marks) in catalog.entries().zip(marks).filter(|(_, marks)| !marks.denied) {
        if let Some(road) = &marks.withheld {
            tables_by_road.entry(road).or_default().push(catalog.shown_name(id).to_owned());
        }
    }
    tables_by_road.into_iter().map(|(road, tables)| Notice::Withheld(tables, road.clone())).collect()
}

pub fn of_unreadable(catalog: &Catalog, marks: &[Marks<'_>]) -> Option<Notice> {
    let mut names = Vec::new();
    for ((id, table), marks) in catalog.entries().zip(marks).filter(|(_, marks)| marks.is_open()) {
        let columns = table.columns.iter().enumerate().filter(|(position, _)| !marks.hidden.contains(position));
        let unreadable: Vec<_> = columns.filter(|(_, column)| column.unreadable).collect();
        if unreadable.is_empty() || table.kind == TableKind::Partition {
            continue;
        }
        let name = catalog.shown_name(id);
        if table.columns.iter().all(|column| column.unreadable) {
            names.push(name.to_owned());
        } else {
            names.extend(unreadable.into_iter().map(|(_, column)| format!("{name}.{}", column.name)));
        }
    }
    (!names.is_empty()).then_some(Notice::Unreadable(names))
}

fn first_few(names: &[String]) -> String {
    const MOST_NAMES: usize = 20;
    let (named, others) = names.split_at(names.len().min(MOST_NAMES));
    named.join(", ") + &if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) }
}

impl fmt::Display for Notice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&printable(&match self {
            Self::Credentials(columns) => {
                format!("hidden because they look like credentials: {}", columns.join(", "))
            }
            Self::Generated(columns) => {
                format!("hidden because they are computed from a hidden or masked column: {}", columns.join(", "))
            }
            Self::Withheld(tables, road) => {
                format!("not granted by a wildcard: {} ({road}). Name in allow what is safe to read", first_few(tables))
            }
            Self::Unreadable(names) => format!(
                "allowed, but the account may not read: {}. To open these, run `sqlward policy grants` as one that may",
                first_few(names)
            ),
            Self::Unmatched(mistake) => mistake.to_string(),
        }))
    }
}

impl fmt::Display for Road {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Foreign => write!(formatter, "a foreign table"),
            Self::Extension => write!(formatter, "part of an extension"),
            Self::SystemCatalog(name) => write!(formatter, "reaches the system's {name}"),
            Self::Reads(input) => write!(formatter, "reads {input}, which the role may not read in full"),
            Self::Ordered(index) => write!(formatter, "may show the order of {index}, an index on a protected column"),
            Self::SharesRows(table) => {
                write!(formatter, "shares rows with {table}, which the role may not read in full")
            }
            Self::NoDefinition => write!(formatter, "the account may not read the definition"),
            Self::NotUnderstood(why) => write!(formatter, "the definition cannot be vouched for: {why}"),
        }
    }
}
