//! One caller, and the steps of each of its calls.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use super::Gateway;
use super::arguments::{Arguments, invalid, missing};
use super::door::Door;
use super::tools::{self, Tool};
use super::visit::Visit;
use crate::audit::{self, Outcome};
use crate::dialect::Dialect;
use crate::engine::Call;
use crate::guard;
use crate::limits::{Limits, Ticket};
use crate::policy::service::Identity;
use crate::refusal::{Code, Refusal, excerpt};
use crate::reply::{Reply, refusal_text};

pub struct Principal {
    gateway: Arc<Gateway>,
    identity: Identity,
    /// Limits belong to roles, so one name has a budget in each.
    budget: String,
    doors: Vec<Door>,
    tools: Vec<Tool>,
}

pub struct ToolCall<'a> {
    pub tool: &'a str,
    pub arguments: &'a Arguments,
    /// The name that the client gave.
    pub client: Option<&'a str>,
    pub cancel: CancellationToken,
}

impl Principal {
    pub fn new(gateway: &Arc<Gateway>, identity: Identity) -> Arc<Self> {
        Self::leaving(0, gateway, identity)
    }

    /// One who never holds all of a database's connections, so that its slow queries cannot starve the others.
    pub fn among_others(gateway: &Arc<Gateway>, identity: Identity) -> Arc<Self> {
        Self::leaving(1, gateway, identity)
    }

    fn leaving(spare_connections: usize, gateway: &Arc<Gateway>, identity: Identity) -> Arc<Self> {
        let served = identity.role.databases.iter().filter_map(|(name, access)| {
            let database = Arc::clone(gateway.databases.get(name)?);
            Some(Door::new(Arc::clone(access), identity.attributes.clone(), database, spare_connections))
        });
        let doors: Vec<_> = served.collect();
        let databases: Vec<_> = doors.iter().map(|door| door.database.name.as_str()).collect();
        let tools = tools::offered(&identity.role, &databases);
        let budget = format!("{}\n{}", identity.name, identity.role.name);
        Arc::new(Self { gateway: Arc::clone(gateway), identity, budget, doors, tools })
    }

    /// Must be polled to its end, which `cancel` brings about soon.
    pub async fn call(&self, call: ToolCall<'_>) -> Result<Reply, Refusal> {
        let work = &self.gateway.work;
        let _in_progress = work.tasks.token();
        let mut answer = pin!(self.recorded(&call));
        tokio::select! {
            biased;
            () = work.stop.cancelled() => call.cancel.cancel(),
            result = &mut answer => return result,
        }
        answer.await
    }

    async fn recorded(&self, call: &ToolCall<'_>) -> Result<Reply, Refusal> {
        let Gateway { log, limiter, policy, .. } = &*self.gateway;
        let tool = self.tool(call.tool);
        let door = self.door(tool, call.arguments);
        let opened = door.as_ref().ok().copied().flatten();
        let sql = tool.and_then(|tool| tool.sql(call.arguments));
        let time = Call::new(opened.map_or(self.limits().timeout, |door| door.access.timeout), call.cancel.clone());

        // Counted first, so that the log need not keep the whole text of a flood.
        let expected_rows = tool.map_or(0, |tool| tool.expected_rows(call.arguments, self.limits()));
        let ticket = limiter.count(&self.budget, self.limits(), expected_rows).await;
        // All servers of a bare URL share one log, in which their one name would tell an auditor nothing.
        let database =
            opened.map(|door| if policy.file().is_some() { &door.database.name } else { &door.database.url });
        let parameters = tool.and_then(|tool| tool.saved_values(call.arguments));
        let request = audit::Request {
            principal: &self.identity.name,
            role: &self.identity.role.name,
            client: call.client,
            database: database.map(String::as_str),
            tool: call.tool,
            sql,
            arguments: Some(&call.arguments.0),
            parameters: parameters.as_ref(),
            attributes: Some(&self.identity.attributes),
            policy: policy.hash(),
            over_limit: ticket.is_err(),
        };
        let pending = log.request(&request).await?;

        let mut outcome = Outcome::default();
        // Even a bug leaves an outcome on record.
        let result = AssertUnwindSafe(self.answer(call, door, ticket, time, &mut outcome)).catch_unwind().await;
        let result = result.unwrap_or_else(|_| Err(Refusal::new(Code::Unsupported, "the call met a bug in sqlward")));
        match &result {
            Ok(reply) => {
                (outcome.rows, outcome.truncated) = (reply.rows, reply.truncated);
                outcome.bytes = reply.text.len() as u64;
            }
            Err(refusal) => {
                outcome.refused(refusal);
                outcome.bytes = refusal_text(refusal).len() as u64;
                if outcome.fingerprint.is_none() && refusal.code != Code::RateLimited {
                    let refused_sql = sql.zip(opened);
                    outcome.fingerprint =
                        refused_sql.and_then(|(sql, door)| guard::fingerprint(sql, door.database.dialect()));
                }
            }
        }
        log.outcome(pending, &outcome).await?;
        result
    }

    async fn answer(
        &self,
        call: &ToolCall<'_>,
        door: Result<Option<&Door>, Refusal>,
        ticket: Result<Ticket, Refusal>,
        time: Call,
        outcome: &mut Outcome,
    ) -> Result<Reply, Refusal> {
        let ticket = ticket?;
        let tool = self.tool(call.tool).ok_or_else(|| self.no_such_tool(call.tool))?;
        call.arguments.check_names(&tool.parameters)?;
        tool.run(&mut Visit::new(self, door?, ticket, time, outcome), call.arguments).await
    }

    /// With no hint, since the protocol's error for this has only a message.
    fn no_such_tool(&self, name: &str) -> Refusal {
        let names: Vec<_> = self.tools.iter().map(|tool| &*tool.name).collect();
        invalid(format!("there is no tool {}; the tools are {}", excerpt(name), names.join(", ")))
    }

    /// `None` where there are several, and the call names none.
    fn door(&self, tool: Option<&Tool>, arguments: &Arguments) -> Result<Option<&Door>, Refusal> {
        let named = match tool.and_then(Tool::saved) {
            Some(query) => Some(query.database.as_str()),
            None => arguments.text("database")?.filter(|name| !name.is_empty()),
        };
        match (named, self.doors.as_slice()) {
            (None, [only]) => Ok(Some(only)),
            (None, _) => Ok(None),
            (Some(name), doors) => match doors.iter().find(|door| door.database.name == name) {
                Some(door) => Ok(Some(door)),
                None => Err(invalid(format!("there is no database {}", excerpt(name))).hint(self.database_hint())),
            },
        }
    }

    pub(super) fn needs_database(&self) -> Refusal {
        missing("database").hint(self.database_hint())
    }

    fn database_hint(&self) -> String {
        match self.databases().map(|(name, _)| name).collect::<Vec<_>>().as_slice() {
            [_] => "There is only one: leave database out.".to_owned(),
            names => format!("Use one of: {}.", names.join(", ")),
        }
    }

    /// Reads the schemas in the background, so that the first call finds them ready and the operator hears early of
    /// what is wrong.
    pub fn prepare(self: &Arc<Self>) {
        let work = &self.gateway.work;
        for position in 0..self.doors.len() {
            let (principal, cancel) = (Arc::clone(self), work.stop.child_token());
            work.tasks.spawn(async move {
                let door = &principal.doors[position];
                let call = Call::new(door.access.timeout, cancel);
                let announces = door.database.claim_announcement();
                match door.database.schema.current(&call).await {
                    Ok(edition) => {
                        drop(edition.grant(&door.grantee).await);
                        if announces {
                            door.database.warn_if_privileged(&call).await;
                        }
                    }
                    Err(refusal) if announces && !call.cancel.is_cancelled() => {
                        tracing::warn!(database = door.database.name, "{}", refusal.message);
                    }
                    Err(_) => {}
                }
            });
        }
    }

    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    pub fn limits(&self) -> &Limits {
        &self.identity.role.limits
    }

    pub fn databases(&self) -> impl Iterator<Item = (&str, Dialect)> {
        self.doors.iter().map(|door| (door.database.name.as_str(), door.database.dialect()))
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}
