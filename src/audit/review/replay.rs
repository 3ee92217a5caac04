//! Which past calls another policy would judge differently. It asks the guard, and runs nothing.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::value::RawValue;

use super::call::{Call, values};
use super::calls::Calls;
use super::filter::Filter;
use crate::catalog::Catalog;
use crate::gateway::tools::find_table;
use crate::grant::Grant;
use crate::guard::{self, Page, Values};
use crate::policy::{Access, DEFAULT_NAME, Policy};
use crate::refusal::{Code, Refusal};

/// The refusals that a policy decides.
const POLICY_CODES: [&str; 4] = ["unknown_table", "unknown_column", "function_not_allowed", "policy_error"];
const REMEMBERED_VERDICTS: usize = 50_000;
const REMEMBERED_GRANTS: usize = 64;

pub struct Replay<'run> {
    pub policy: &'run Policy,
    /// By the name of the database, for each that the policy has.
    pub catalogs: &'run BTreeMap<String, Arc<Catalog>>,
    /// Judge every call as if made in this role.
    pub role: Option<&'run str>,
    /// Values for filters, where a call has none of that name.
    pub attributes: Values,
    /// The most calls in each list.
    pub limit: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Changes {
    pub replayed: u64,
    /// Calls on which no policy had a say (bad syntax, a rate limit), or whose text was too long to keep.
    pub skipped: u64,
    pub newly_refused_count: u64,
    pub newly_allowed_count: u64,
    pub newly_refused: Vec<Changed>,
    pub newly_allowed: Vec<Changed>,
}

#[derive(Debug, Serialize)]
pub struct Changed {
    #[serde(flatten)]
    pub call: Call,
    /// The refusal that it would get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Refusal>,
}

pub fn replay(mut calls: Calls<'_>, filter: &Filter, settings: &Replay<'_>) -> io::Result<Changes> {
    let mut judge = Judge { settings, grants: HashMap::default(), verdicts: HashMap::default() };
    let mut changes = Changes::default();
    while let Some(call) = calls.next_call()? {
        if !filter.matches(&call) {
            continue;
        }
        let Some((was_allowed, verdict)) = was_allowed(&call).and_then(|was| Some((was, judge.verdict(&call)?))) else {
            changes.skipped += 1;
            continue;
        };
        changes.replayed += 1;
        let (count, list) = match (was_allowed, verdict) {
            (true, Err(_)) => (&mut changes.newly_refused_count, &mut changes.newly_refused),
            (false, Ok(())) => (&mut changes.newly_allowed_count, &mut changes.newly_allowed),
            _ => continue,
        };
        *count += 1;
        if list.len() < settings.limit {
            list.push(Changed { call: *call, now: verdict.clone().err() });
        }
    }
    Ok(changes)
}

fn was_allowed(call: &Call) -> Option<bool> {
    match call.code.as_deref() {
        // The list of a role's databases is no one database's to refuse.
        _ if call.database.is_empty() || call.sql_cut.is_some() => None,
        None => Some(true),
        Some(code) if POLICY_CODES.contains(&code) => Some(false),
        Some(_) => call.sent.is_some().then_some(true),
    }
}

/// Both maps are keyed by a hash of all that the answer depends on.
struct Judge<'run> {
    settings: &'run Replay<'run>,
    grants: HashMap<u64, Result<Grant, Refusal>>,
    verdicts: HashMap<u64, Result<(), Refusal>>,
}

impl Judge<'_> {
    fn verdict(&mut self, call: &Call) -> Option<&Result<(), Refusal>> {
        let [attributes, arguments, parameters] =
            [&call.attributes, &call.arguments, &call.parameters].map(|raw| raw.as_deref().map(RawValue::get));
        let caller = self.grants.hasher().hash_one((&call.principal, &call.role, &call.database, attributes));
        let key = self.verdicts.hasher().hash_one((caller, &call.tool, &call.sql, arguments, parameters));
        if self.verdicts.len() >= REMEMBERED_VERDICTS {
            self.verdicts.clear();
        }
        if self.grants.len() >= REMEMBERED_GRANTS {
            self.grants.clear();
        }
        if !self.verdicts.contains_key(&key) {
            let parameters = values(call.parameters.as_deref())?;
            let grant = self.grants.entry(caller).or_insert_with(|| self.settings.grant(call));
            let verdict = grant.as_ref().map_err(Refusal::clone).and_then(|grant| ask(grant, call, &parameters));
            self.verdicts.insert(key, verdict);
        }
        self.verdicts.get(&key)
    }
}

impl Replay<'_> {
    fn grant(&self, call: &Call) -> Result<Grant, Refusal> {
        let mut attributes = self.attributes.clone();
        attributes.extend(values(call.attributes.as_deref()).unwrap_or_default());
        let access = self.access(call, self.role.unwrap_or(&call.role))?;
        let catalog = self.catalogs.get(&access.database).ok_or_else(|| closed("the schema is not known".into()))?;
        Ok(access.resolve(catalog, &attributes).map_err(|error| closed(error.to_string()))?.grant)
    }

    fn access(&self, call: &Call, role: &str) -> Result<&Arc<Access>, Refusal> {
        // A bare URL's role and database have no names of their own, and stand for a policy's only ones.
        let named = |name| Some(name).filter(|&name| name != DEFAULT_NAME);
        let policy = self.policy;
        let role = policy.role(Some(role)).ok().or_else(|| policy.role(named(role)).ok()).ok_or_else(|| {
            closed(format!("the policy has no role {role}")).hint("--role NAME judges the calls under another role.")
        })?;
        let access = role.databases.get(&call.database).or_else(|| role.access(named(&call.database)).ok());
        access.ok_or_else(|| closed(format!("role {} has no database {}", role.name, call.database)))
    }
}

fn ask(grant: &Grant, call: &Call, parameters: &Values) -> Result<(), Refusal> {
    if let Some(sql) = &call.sql {
        return guard::approve_with(sql, parameters, grant, Page { offset: 0, rows: 1 }).map(drop);
    }
    let tables = match call.argument("table_name").or_else(|| call.argument("tables")) {
        Some(serde_json::Value::Array(names)) => names,
        name => name.into_iter().collect(),
    };
    tables.iter().filter_map(serde_json::Value::as_str).try_for_each(|name| find_table(grant, name).map(drop))
}

fn closed(message: String) -> Refusal {
    Refusal::new(Code::PolicyError, message)
}
