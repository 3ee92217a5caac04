//! The policy's `[[tests]]`, judged by the guard alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::{Catalogs, accesses};
use crate::catalog::Catalog;
use crate::grant::Grant;
use crate::guard::{self, ApprovedQuery, Page, Values};
use crate::policy::file::{self, Expectation, TestSection};
use crate::policy::names::{self, Purpose};
use crate::policy::{Access, Closed, Mistake, Policy};
use crate::refusal::{Code, Refusal};

#[derive(Debug, Serialize)]
pub struct Report {
    pub file: Option<PathBuf>,
    pub passed: usize,
    pub failed: usize,
    pub tests: Vec<Outcome>,
    /// Rules that close a database and saved queries that are refused, which fail the run whatever the tests say.
    pub mistakes: Vec<Mistake>,
}

#[derive(Debug, Serialize)]
pub struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub line: Option<usize>,
    pub role: String,
    pub database: String,
    pub sql: String,
    pub expected: String,
    pub actual: String,
    pub passed: bool,
    /// The refusal's message, or what else was not as expected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

/// `attributes` serve the tests that have none of their own.
pub fn run(policy: &Policy, catalogs: &Catalogs, attributes: &Values) -> Report {
    let (mut mistakes, mut grants) = (Vec::new(), BTreeMap::new());
    for (role, access, catalog) in accesses(policy, catalogs) {
        let grant = access.resolve_for_anyone(catalog, attributes).map(|resolution| resolution.grant);
        match &grant {
            Ok(grant) => {
                mistakes.extend(policy.refused_queries(role, &access.database, grant));
                mistakes.extend(policy.unfit_principals(access, catalog));
            }
            Err(closed) => mistakes.extend(closed.detail.0.clone()),
        }
        grants.insert((&access.role, &access.database), grant);
    }
    let outcome = |(position, test): (usize, &TestSection)| {
        let access = policy.role(test.role.as_deref()).ok()?.access(test.database.as_deref()).ok()?;
        let own_grant = own_grant(test, access, catalogs.get(&access.database)?, attributes);
        let grant = own_grant.as_ref().or(grants.get(&(&access.role, &access.database)))?;
        let line = policy.source.mistake(&["tests", &position.to_string()], "").line;
        Some(judge(test, access, grant, line))
    };
    let tests: Vec<_> = policy.file.tests.iter().enumerate().filter_map(outcome).collect();
    let passed = tests.iter().filter(|test| test.passed).count();
    Report { file: policy.file().map(Path::to_owned), passed, failed: tests.len() - passed, tests, mistakes }
}

/// A test that is about attributes gets no stand-ins for them.
fn own_grant(
    test: &TestSection,
    access: &Access,
    catalog: &Arc<Catalog>,
    given: &Values,
) -> Option<Result<Grant, Closed>> {
    let attributes = match &test.attributes {
        Some(attributes) => file::values(attributes),
        None if test.expect == Expectation::PolicyError => given.clone(),
        None => return None,
    };
    Some(access.resolve(catalog, &attributes).map(|resolution| resolution.grant))
}

fn judge(test: &TestSection, access: &Access, grant: &Result<Grant, Closed>, line: Option<usize>) -> Outcome {
    let verdict = match grant {
        Ok(grant) => guard::approve(&test.sql, grant, Page { offset: 0, rows: 1 }),
        Err(closed) => Err(Refusal::new(Code::PolicyError, closed.detail.0[0].message.clone())),
    };
    let unmet = verdict.as_ref().ok().zip(grant.as_ref().ok()).and_then(|(query, grant)| unmet(test, query, grant));
    let actual = verdict.as_ref().map_or_else(|refusal| refusal.code.to_string(), |_| Expectation::Allow.to_string());
    let expected = test.expect.to_string();
    Outcome {
        name: test.name.clone(),
        line,
        role: access.role.clone(),
        database: access.database.clone(),
        sql: test.sql.clone(),
        passed: actual == expected && unmet.is_none(),
        detail: verdict.err().map(|refusal| refusal.message).or(unmet),
        expected,
        actual,
    }
}

/// The first thing that the test asks of an allowed query, and that does not hold.
fn unmet(test: &TestSection, query: &ApprovedQuery, grant: &Grant) -> Option<String> {
    if let Some(wanted) = test.columns.as_ref().filter(|wanted| query.labels() != *wanted) {
        return Some(format!("the columns are {}, not {}", query.labels().join(", "), wanted.join(", ")));
    }
    let (catalog, reads) = (grant.catalog(), query.reads());
    let is_masked = |name: &&String| {
        let mut read =
            names::columns(catalog, name).into_iter().filter(|column| reads.columns.contains(column)).peekable();
        read.peek().is_some()
            && read.all(|(id, position)| grant.table(id).is_some_and(|own| !own.shows_plainly(position)))
    };
    let is_filtered = |name: &&String| {
        let tables = names::tables(catalog, name, Purpose::Protect).into_iter();
        let mut read = tables.filter(|id| reads.tables.contains(id)).peekable();
        read.peek().is_some() && read.all(|id| grant.table(id).is_some_and(|own| own.filter.is_some()))
    };
    let unmasked = test.masked.iter().find(|name| !is_masked(name)).map(|name| (name, "mask"));
    let unfiltered = || test.filtered.iter().find(|name| !is_filtered(name)).map(|name| (name, "filter"));
    unmasked.or_else(unfiltered).map(|(name, rule)| format!("the query does not read {name} through a {rule}"))
}
