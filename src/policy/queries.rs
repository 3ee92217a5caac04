//! Saved queries: SQL that the operator wrote, offered as a tool with typed parameters.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::file::{ParameterType, QuerySection};
use super::placeholders::placeholders;
use super::{Mistake, Policy, Role};
use crate::catalog::{Catalog, Schema};
use crate::dialect::Dialect;
use crate::grant::Grant;
use crate::guard::{self, ApprovedQuery, Page, Value};
use crate::refusal::{Code, Refusal};

const BUILT_IN_TOOLS: [&str; 6] =
    ["list_tables", "describe_table", "run_query", "explain_query", "find_joins", "profile_table"];
/// The strictest clients take no longer name.
const LONGEST_NAME: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SavedQuery {
    pub name: String,
    pub database: String,
    pub description: String,
    pub sql: String,
    pub parameters: BTreeMap<String, ParameterType>,
}

impl SavedQuery {
    pub(super) fn new(name: &str, database: &str, section: &QuerySection) -> Self {
        Self {
            name: name.to_owned(),
            database: database.to_owned(),
            description: section.description.clone(),
            sql: section.sql.clone(),
            parameters: section.parameters.clone(),
        }
    }
}

impl Policy {
    /// The role's saved queries in this database that the guard would refuse, whatever their arguments.
    pub fn refused_queries(&self, role: &Role, database: &str, grant: &Grant) -> Vec<Mistake> {
        role.queries_in(database).filter_map(|query| self.refusal_of(query, role, grant)).collect()
    }

    pub fn refusal_of(&self, query: &SavedQuery, role: &Role, grant: &Grant) -> Option<Mistake> {
        let Refusal { message, hint, .. } = approve_with_samples(&query.sql, &query.parameters, grant).err()?;
        let message = format!("the saved query {} is refused for role {}: {message}", query.name, role.name);
        Some(Mistake { hint, ..self.source.mistake(&["queries", &query.name, "sql"], message) })
    }
}

impl Role {
    pub fn queries_in<'a>(&'a self, database: &'a str) -> impl Iterator<Item = &'a SavedQuery> {
        self.queries.iter().filter(move |query| query.database == database)
    }
}

/// What is wrong with a saved query in any database: each fault with the setting that has it.
pub(super) fn faults(name: &str, query: &QuerySection) -> Vec<(&'static str, String)> {
    let mut faults = Vec::new();
    let is_tool_character = |character: char| character.is_ascii_alphanumeric() || "_-".contains(character);
    if BUILT_IN_TOOLS.contains(&name) {
        faults.push(("", "has the name of a built-in tool".to_owned()));
    } else if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_tool_character) {
        faults.push(("", format!("needs a name of at most {LONGEST_NAME} ASCII letters, digits, _ and -")));
    }
    if query.roles.is_empty() {
        faults.push(("roles", "is offered to no role".to_owned()));
    }
    for parameter in query.parameters.keys() {
        if parameter == "offset" {
            faults.push(("parameters", "cannot have a parameter offset: that argument pages its rows".to_owned()));
        } else if !placeholders(&query.sql).any(|used| used == parameter) {
            faults.push(("parameters", format!("has a parameter {parameter}, and no :{parameter} in its SQL")));
        }
    }
    faults.extend(refusal_in_every_dialect(query).map(|refusal| ("sql", format!("is refused: {}", refusal.message))));
    faults
}

/// The dialect is not known yet, since the URL may be a variable that this command does not need.
fn refusal_in_every_dialect(query: &QuerySection) -> Option<Refusal> {
    let refusal = |dialect| {
        let grant = Grant::new(Arc::new(Catalog::new(empty_schema(dialect))), [], &[]);
        let refusal = approve_with_samples(&query.sql, &query.parameters, &grant).err()?;
        matches!(refusal.code, Code::NotAQuery | Code::MultipleStatements | Code::Syntax | Code::TooLarge)
            .then_some(refusal)
    };
    Dialect::ALL.into_iter().map(refusal).collect::<Option<Vec<_>>>()?.into_iter().next()
}

fn empty_schema(dialect: Dialect) -> Schema {
    Schema {
        dialect,
        version: [u32::MAX; 3],
        database: String::new(),
        search_path: Vec::new(),
        case_sensitive_tables: false,
        tables: Vec::new(),
        routines: Vec::new(),
        types: Vec::new(),
        operators: Vec::new(),
    }
}

fn approve_with_samples(
    sql: &str,
    parameters: &BTreeMap<String, ParameterType>,
    grant: &Grant,
) -> Result<ApprovedQuery, Refusal> {
    let sample = |kind| match kind {
        ParameterType::Integer => Value::Integer(1),
        ParameterType::Number => Value::Number(1.5),
        ParameterType::Boolean => Value::Boolean(true),
        ParameterType::Text | ParameterType::Date => Value::Text("2000-01-01".to_owned()),
    };
    let values = parameters.iter().map(|(name, &kind)| (name.clone(), sample(kind))).collect();
    guard::approve_with(sql, &values, grant, Page { offset: 0, rows: 1 }).map_err(|refusal| {
        match placeholders(sql).find(|&name| !parameters.contains_key(name)) {
            Some(name) if refusal.code == Code::Unsupported => refusal.hint(format!("Add {name} to parameters.")),
            _ => refusal,
        }
    })
}
