//! `sqlward doctor`

use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use super::output::Format;
use super::report::{Report, counted, printable_lines};
use super::source::SourceOrUrl;
use super::{Verdict, runtime};
use crate::audit;
use crate::catalog::Catalog;
use crate::dialect::Dialect;
use crate::engine::{self, Account, Call};
use crate::guard::Values;
use crate::policy::{Access, Notice, Policy, PolicyError, Resolution};
use crate::refusal::Refusal;

#[derive(Debug, Args)]
#[command(
    mut_arg("role", |role| role.help("Only this role")),
    mut_arg("database", |database| database.help("Only this database")),
)]
pub struct Doctor {
    #[command(flatten)]
    source: SourceOrUrl,
    #[command(flatten)]
    caller: Caller,
    /// How to print the result
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Debug, Default, Serialize)]
struct Examination {
    checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
struct Check {
    status: Status,
    subject: String,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    /// It works, and is less safe or less complete than it could be.
    Warning,
    Failed,
}

impl Doctor {
    pub fn run(self) -> anyhow::Result<Verdict> {
        let (mut policy, attributes) = (self.source.source().load()?, self.caller.attributes()?);
        if let Some(role) = &self.caller.role {
            policy.narrow_to_role(role)?;
        }
        let mut examination = Examination::default();
        for access in policy.one_access_to_each(self.caller.database.as_deref())? {
            if let Some(catalog) = runtime::block_on(examination.database(&policy, access))? {
                examination.roles(&policy, &access.database, &catalog, &attributes);
            }
        }
        examination.audit_log(&policy);
        examination.print(self.format)
    }
}

impl Examination {
    async fn database(&mut self, policy: &Policy, access: &Access) -> Option<Arc<Catalog>> {
        let subject = &format!("database {}", access.database);
        let settings = policy.schema_settings(&access.database).map_err(|error| self.mistakes(subject, error)).ok()?;
        let url = settings.url.to_string();
        let engine = engine::open(settings);
        let call = || Call::new(access.timeout, CancellationToken::new());
        let schema = engine.schema(&call()).await.map_err(|refusal| self.refused(subject, &refusal)).ok()?;
        let [major, minor, patch] = schema.version;
        let version = match schema.dialect {
            Dialect::Postgres => format!("{major}.{minor}"),
            Dialect::Sqlite | Dialect::MySql | Dialect::MariaDb => format!("{major}.{minor}.{patch}"),
        };
        let tables = counted(schema.tables.len(), "table");
        self.add(Status::Ok, subject, format!("{} {version} at {url}, with {tables}", schema.dialect));
        match engine.account(&call()).await {
            Ok(account) => self.account(subject, &account),
            Err(refusal) => self.refused(subject, &refusal),
        }
        Some(Arc::new(Catalog::new(schema)))
    }

    fn account(&mut self, subject: &str, account: &Account) {
        match account.encrypted {
            Some(true) => self.add(Status::Ok, subject, "the connection is encrypted with TLS"),
            Some(false) => {
                self.add(Status::Warning, subject, "the connection has no TLS, which is safe only within one machine")
            }
            None => self.add(Status::Ok, subject, "no network is crossed, so no TLS is needed"),
        }
        let Some(who) = account.user.as_ref().map(|user| format!("the account {user}")) else {
            return self.add(Status::Ok, subject, "the file is opened read-only");
        };
        let writes = (account.writable_tables > 0)
            .then(|| format!("can write to {}", counted(account.writable_tables, "table")));
        let excess: Vec<_> = account.powers.iter().cloned().chain(writes).collect();
        if excess.is_empty() {
            self.add(Status::Ok, subject, format!("{who} can only read"));
        } else {
            let remedy = "sqlward only reads; `sqlward policy grants` shows how to have the database see to that too";
            self.add(Status::Warning, subject, format!("{who} {}. {remedy}", excess.join(", ")));
        }
        if let Some(tables) = &account.tables_with_row_security {
            self.add(Status::Warning, subject, format!("row-level security may keep rows from {who} in {tables}"));
        }
    }

    fn roles(&mut self, policy: &Policy, database: &str, catalog: &Arc<Catalog>, attributes: &Values) {
        for (role, access) in policy.roles().filter_map(|role| Some((role, role.databases.get(database)?))) {
            let subject = &format!("role {}", role.name);
            if let Err(error) = policy.mask_key(access) {
                self.mistakes(subject, error);
            }
            let Resolution { grant, notices } = match access.resolve_for_anyone(catalog, attributes) {
                Ok(resolution) => resolution,
                Err(closed) => {
                    self.mistakes(subject, closed.detail);
                    continue;
                }
            };
            let (granted, governed) =
                (grant.tables().count(), grant.tables().filter(|table| table.is_governed()).count());
            let status = if granted == 0 { Status::Warning } else { Status::Ok };
            let in_part = if governed == 0 { String::new() } else { format!(", {governed} only in part") };
            self.add(status, subject, format!("reads {} in {database}{in_part}", counted(granted, "table")));
            for notice in notices {
                let is_amiss = matches!(notice, Notice::Unmatched(_) | Notice::Unreadable(_));
                self.add(if is_amiss { Status::Warning } else { Status::Ok }, subject, notice.to_string());
            }
            self.mistakes(subject, PolicyError(policy.unfit_principals(access, catalog)));
            self.mistakes(subject, PolicyError(policy.refused_queries(role, database, &grant)));
        }
    }

    fn audit_log(&mut self, policy: &Policy) {
        let subject = "audit log";
        let settings = match policy.audit_settings() {
            Ok(settings) => settings,
            Err(error) => return self.mistakes(subject, error),
        };
        let is_writable = audit::Log::open(&settings).and_then(|_| tempfile::tempfile_in(&settings.path));
        let folder = settings.path.display();
        match is_writable {
            Ok(_) => self.add(Status::Ok, subject, format!("{folder} can be written")),
            Err(error) => self.add(Status::Failed, subject, format!("{folder} cannot be used: {error}")),
        }
        if settings.key.is_none() {
            self.add(
                Status::Warning,
                subject,
                "with no key under [audit], whoever can change the log can forge its hashes",
            );
        }
    }

    fn refused(&mut self, subject: &str, refusal: &Refusal) {
        let hint = refusal.hint.as_ref().map_or_default(|hint| format!(". {hint}"));
        self.add(Status::Failed, subject, format!("{}{hint}", refusal.message));
    }

    fn mistakes(&mut self, subject: &str, PolicyError(mistakes): PolicyError) {
        mistakes.iter().for_each(|mistake| self.add(Status::Failed, subject, mistake.to_string()));
    }

    fn add(&mut self, status: Status, subject: &str, message: impl Into<String>) {
        self.checks.push(Check { status, subject: subject.to_owned(), message: message.into() });
    }
}

impl Report for Examination {
    fn text(&self) -> String {
        printable_lines(self.checks.iter().map(|Check { status, subject, message }| {
            let status = match status {
                Status::Ok => "ok  ",
                Status::Warning => "warn",
                Status::Failed => "FAIL",
            };
            format!("{status} {subject}: {message}")
        }))
    }

    fn is_good(&self) -> bool {
        self.checks.iter().all(|check| check.status != Status::Failed)
    }
}
