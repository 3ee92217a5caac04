//! The policy's `[[tests]]`, judged by the guard alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::{Catalogs, accesses};
use crate::catalog::Catalog;
use crate::grant::Grant;
use crate::guard::{self, Page, Values};
use crate::policy::file::{self, Expectation, TestSection};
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
    /// The refusal's message, or how the columns differ.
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
    let other_columns =
        verdict.as_ref().ok().zip(test.columns.as_ref()).filter(|(query, wanted)| query.labels() != *wanted);
    let other_columns = other_columns
        .map(|(query, wanted)| format!("the columns are {}, not {}", query.labels().join(", "), wanted.join(", ")));
    let actual = verdict.as_ref().map_or_else(|refusal| refusal.code.to_string(), |_| Expectation::Allow.to_string());
    let expected = test.expect.to_string();
    Outcome {
        name: test.name.clone(),
        line,
        role: access.role.clone(),
        database: access.database.clone(),
        sql: test.sql.clone(),
        passed: actual == expected && other_columns.is_none(),
        detail: verdict.err().map(|refusal| refusal.message).or(other_columns),
        expected,
        actual,
    }
}
