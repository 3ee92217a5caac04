//! The tools, one file each. A new one needs an [`Action`], and a place in [`offered`].

mod describe_table;
mod explain_query;
mod find_joins;
mod list_tables;
mod listing;
mod profile_table;
mod run_query;
mod saved_query;
mod table_name;

use std::borrow::Cow;

use futures_util::FutureExt;

use super::Visit;
use super::arguments::{Arguments, Parameter};
use crate::guard::Values;
use crate::limits::Limits;
use crate::policy::{Role, SavedQuery};
use crate::refusal::Refusal;
use crate::reply::Reply;

pub use run_query::NAME as RUN_QUERY;
pub use table_name::find_table;

#[derive(Debug)]
pub struct Tool {
    pub name: Cow<'static, str>,
    /// The model pays for every word, in every conversation.
    pub description: Cow<'static, str>,
    pub parameters: Vec<Parameter>,
    action: Action,
}

#[derive(Debug)]
enum Action {
    ListTables,
    DescribeTable,
    FindJoins,
    ProfileTable,
    RunQuery,
    ExplainQuery,
    Saved(SavedQuery),
}

/// The tools of a role that is served these databases.
pub(super) fn offered(role: &Role, databases: &[&str]) -> Vec<Tool> {
    let mut tools = vec![list_tables::tool(), describe_table::tool(), run_query::tool(&role.limits)];
    tools.extend([explain_query::tool(), find_joins::tool(), profile_table::tool()]);
    if databases.len() > 1 {
        for tool in &mut tools {
            let required = !matches!(tool.action, Action::ListTables);
            let description = if required { "" } else { "Leave out to list the databases" };
            tool.parameters.push(Parameter { required, ..Parameter::optional("database", "string", description) });
        }
    }
    let saved = role.queries.iter().filter(|query| databases.contains(&query.database.as_str()));
    tools.extend(saved.map(saved_query::tool));
    tools
}

/// The tables that a call of a built-in tool names, other than in SQL.
pub fn tables_named(tool: &str, arguments: &Arguments) -> Result<Vec<String>, Refusal> {
    match tool {
        "describe_table" | "profile_table" => Ok(vec![arguments.required_text("table_name")?.to_owned()]),
        "find_joins" => arguments.required_texts("tables"),
        _ => Ok(Vec::new()),
    }
}

impl Tool {
    fn new(
        name: impl Into<Cow<'static, str>>,
        description: impl Into<Cow<'static, str>>,
        parameters: Vec<Parameter>,
        action: Action,
    ) -> Self {
        Self { name: name.into(), description: description.into(), parameters, action }
    }

    pub(super) async fn run(&self, visit: &mut Visit<'_>, arguments: &Arguments) -> Result<Reply, Refusal> {
        // Boxed, since the future of a call is moved several times, and would be as large as the largest tool's.
        let answer = match &self.action {
            Action::ListTables => list_tables::run(visit, arguments).boxed(),
            Action::DescribeTable => describe_table::run(visit, arguments).boxed(),
            Action::FindJoins => find_joins::run(visit, arguments).boxed(),
            Action::ProfileTable => profile_table::run(visit, arguments).boxed(),
            Action::RunQuery => run_query::run(visit, arguments).boxed(),
            Action::ExplainQuery => explain_query::run(visit, arguments).boxed(),
            Action::Saved(query) => saved_query::run(query, visit, arguments).boxed(),
        };
        answer.await
    }

    pub(super) fn saved(&self) -> Option<&SavedQuery> {
        if let Action::Saved(query) = &self.action { Some(query) } else { None }
    }

    /// The values that a saved query will get, for the audit log.
    pub(super) fn saved_values(&self, arguments: &Arguments) -> Option<Values> {
        saved_query::values(self.saved()?, arguments).ok()
    }

    /// The call's SQL, for the audit log.
    pub(super) fn sql<'a>(&'a self, arguments: &'a Arguments) -> Option<&'a str> {
        if let Some(query) = self.saved() {
            return Some(&query.sql);
        }
        self.parameters.iter().any(|parameter| parameter.name == "sql").then(|| arguments.get("sql")?.as_str())?
    }

    /// How many rows the call will ask of its budget.
    pub(super) fn expected_rows(&self, arguments: &Arguments, limits: &Limits) -> u64 {
        match self.action {
            Action::RunQuery => run_query::page(arguments, limits).map_or(0, |page| page.rows),
            Action::Saved(_) => limits.max_rows,
            Action::ProfileTable => profile_table::wanted_rows(limits),
            Action::ListTables | Action::DescribeTable | Action::ExplainQuery | Action::FindJoins => 0,
        }
    }
}
