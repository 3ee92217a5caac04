//! Which past calls another policy would judge differently. It asks the guard, and runs nothing.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::value::RawValue;

use super::call::{Call, is_url, values};
use super::calls::Calls;
use super::filter::Filter;
use crate::gateway::arguments::Arguments;
use crate::gateway::tools::{find_table, tables_named};
use crate::grant::Grant;
use crate::guard::{self, Page, Values};
use crate::policy::authoring::Catalogs;
use crate::policy::service::Identity;
use crate::policy::{DEFAULT_NAME, Policy, Role};
use crate::refusal::{Code, Refusal};

/// The refusals that a policy decides.
const POLICY_CODES: [&str; 4] = ["unknown_table", "unknown_column", "function_not_allowed", "policy_error"];
const TOOLS_THAT_TAKE_SQL: [&str; 2] = ["run_query", "explain_query"];
const REMEMBERED_VERDICTS: usize = 50_000;
const REMEMBERED_GRANTS: usize = 64;

pub struct Replay<'run> {
    pub policy: &'run Policy,
    /// By the name of the database, for each that the policy has.
    pub catalogs: &'run Catalogs,
    /// The holders of tokens under either policy, by name: who they are under the new one, if anyone.
    pub principals: BTreeMap<String, Option<Identity>>,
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
        _ if call.sql.is_none() && call.arguments.is_some() && call.arguments().is_none() => None,
        None => Some(true),
        Some(code) if POLICY_CODES.contains(&code) => Some(false),
        Some(_) => call.sent.is_some().then_some(true),
    }
}

/// Both maps are keyed by a hash of all that the answer depends on.
struct Judge<'run> {
    settings: &'run Replay<'run>,
    grants: HashMap<u64, Result<(Arc<Role>, Grant), Refusal>>,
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
            let verdict =
                grant.as_ref().map_err(Refusal::clone).and_then(|(role, grant)| ask(role, grant, call, &parameters));
            self.verdicts.insert(key, verdict);
        }
        self.verdicts.get(&key)
    }
}

impl Replay<'_> {
    fn grant(&self, call: &Call) -> Result<(Arc<Role>, Grant), Refusal> {
        let (name, own_attributes) = match self.principals.get(&call.principal) {
            Some(Some(identity)) => (&identity.role.name, identity.attributes.clone()),
            Some(None) => return Err(closed(format!("the policy has no principal {}", call.principal))),
            None => (&call.role, values(call.attributes.as_deref()).unwrap_or_default()),
        };
        let attributes = self.attributes.clone().into_iter().chain(own_attributes).collect();
        let name = self.role.unwrap_or(name);
        let role = by_name(name, |name| self.policy.role(name).ok())
            .ok_or_else(|| closed(format!("the policy has no role {name} (--role judges calls in another)")))?;
        let (access, catalog) = by_name(&call.database, |name| role.access(name).ok())
            .and_then(|access| Some((access, self.catalogs.get(&access.database)?)))
            .ok_or_else(|| closed(format!("role {} has no database {}", role.name, call.database)))?;
        let resolution = access.resolve(catalog, &attributes).map_err(|error| closed(error.to_string()))?;
        Ok((Arc::clone(role), resolution.grant))
    }
}

/// A bare URL's role and database have no names of their own, and stand for a policy's only ones.
fn by_name<T>(name: &str, find: impl Fn(Option<&str>) -> Option<T>) -> Option<T> {
    find(Some(name)).or_else(|| find(None).filter(|_| name == DEFAULT_NAME || is_url(name)))
}

fn ask(role: &Role, grant: &Grant, call: &Call, parameters: &Values) -> Result<(), Refusal> {
    let saved = role.queries.iter().find(|query| query.name == call.tool);
    let sql = match (saved, &call.sql) {
        (Some(saved), _) => Some(&saved.sql),
        (None, Some(_)) if !TOOLS_THAT_TAKE_SQL.contains(&call.tool.as_str()) => {
            return Err(Refusal::new(Code::InvalidArguments, format!("there is no saved query {}", call.tool)));
        }
        (None, sql) => sql.as_ref(),
    };
    if let Some(sql) = sql {
        return guard::approve_with(sql, parameters, grant, Page { offset: 0, rows: 1 }).map(drop);
    }
    let arguments = Arguments(call.arguments().unwrap_or_default());
    tables_named(&call.tool, &arguments)?.iter().try_for_each(|name| find_table(grant, name).map(drop))
}

fn closed(message: String) -> Refusal {
    Refusal::new(Code::PolicyError, message)
}
