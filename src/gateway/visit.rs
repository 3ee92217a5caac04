//! What a tool may do during one call, once that is counted and on record.

use std::sync::Arc;
use std::time::Instant;

use futures_util::future::join;
use tokio::sync::SemaphorePermit;

use super::Principal;
use super::door::Door;
use super::edition::Edition;
use crate::analysis::plan::{Outline, Step, cost};
use crate::analysis::{self, Explanation};
use crate::audit::Outcome;
use crate::catalog::Catalog;
use crate::engine::Call;
use crate::grant::Grant;
use crate::guard::{self, ApprovedQuery, Page, Values};
use crate::limits::{Limits, Permit, Ticket};
use crate::refusal::{Code, Reason, Refusal};
use crate::reply::{Caps, Envelope, Reply, RowWriter};

/// How often a call may start over on a newer schema: that of a reload which was under way, and that of its own.
const LATER_EDITIONS: u8 = 2;

const MYSQL_SYNTAX_ERROR: &str = "(error 1064)";

pub struct Visit<'a> {
    principal: &'a Principal,
    door: Option<&'a Door>,
    ticket: Ticket,
    call: Call,
    outcome: &'a mut Outcome,
    arrived: Instant,
    grant: Option<Arc<Grant>>,
    editions_left: u8,
}

/// The right to use one of the database's connections.
pub struct Turn<'a> {
    pub permit: Permit,
    _share: Option<SemaphorePermit<'a>>,
}

/// A query, with the grant that it was approved under.
pub struct Approved {
    pub query: Arc<ApprovedQuery>,
    pub grant: Arc<Grant>,
}

impl Approved {
    pub fn under(grant: &Arc<Grant>, sql: &str, parameters: &Values, page: Page) -> Result<Self, Refusal> {
        Ok(Self { query: Arc::new(guard::approve_with(sql, parameters, grant, page)?), grant: Arc::clone(grant) })
    }
}

impl<'a> Visit<'a> {
    pub(super) fn new(
        principal: &'a Principal,
        door: Option<&'a Door>,
        ticket: Ticket,
        call: Call,
        outcome: &'a mut Outcome,
    ) -> Self {
        Self {
            principal,
            door,
            ticket,
            call,
            outcome,
            arrived: Instant::now(),
            grant: None,
            editions_left: LATER_EDITIONS,
        }
    }

    /// One page of a query's result, under every limit.
    pub async fn query(&mut self, sql: &str, parameters: &Values, wanted: Page) -> Result<Reply, Refusal> {
        loop {
            // No turn is held while the schema is read, or a few unknown names would hold up the caller's other calls.
            match self.attempt(sql, parameters, wanted).await {
                Err(refusal) if self.schema_changed(&refusal).await? => {}
                result => return result,
            }
        }
    }

    async fn attempt(&mut self, sql: &str, parameters: &Values, wanted: Page) -> Result<Reply, Refusal> {
        let turn = self.turn(wanted.rows).await?;
        let page = Page { rows: turn.permit.rows(), ..wanted };
        let caps = Caps { rows: page.rows, ..self.limits().into() };
        let approved = Approved::under(&self.grant().await?, sql, parameters, page)?;
        // In this order, so that the analysis takes place while the database works.
        let warnings = async { analysis::warnings(sql, &approved.query, &approved.grant) };
        let (rows, warnings) = join(self.run(&approved, caps, &turn), warnings).await;
        let rows = rows.map_err(|mut refusal| {
            if refusal.code == Code::DatabaseError && refusal.message.ends_with(MYSQL_SYNTAX_ERROR) {
                refusal.hint = guard::habit_hint(sql, approved.grant.dialect()).map(str::to_owned);
            }
            refusal
        });
        let reply = rows?.finish(&Envelope {
            database: self.database_label(),
            offset: page.offset,
            ordered: approved.query.is_ordered(),
            budget_is_short: turn.permit.is_short(),
            warnings: &warnings,
        })?;
        turn.permit.spend(reply.rows);
        Ok(reply)
    }

    /// What can be said of a query without running it. One on governed data does not reach the database.
    pub async fn explain(&mut self, sql: &str) -> Result<Explanation, Refusal> {
        let page = Page { offset: 0, rows: self.limits().max_rows };
        loop {
            let Approved { query, grant } = self.approve(sql, &Values::new(), page).await?;
            self.outcome.concerns(&query, &grant);
            let outline = Arc::new(Outline::new(query, grant));
            if !outline.is_open() {
                return Ok(Explanation::new(sql, &outline, None));
            }
            let _turn = self.turn(0).await?;
            match self.plan(&outline).await {
                Ok(plan) => return Ok(Explanation::new(sql, &outline, plan.as_ref())),
                Err(refusal) if self.schema_changed(&refusal).await? => {}
                Err(refusal) => return Err(refusal),
            }
        }
    }

    async fn plan(&self, outline: &Arc<Outline>) -> Result<Option<Step>, Refusal> {
        self.door()?.database.engine.plan(outline, &self.call).await
    }

    /// A turn at the database, with up to `rows` rows of the hourly budget. Drop one before asking for the next.
    pub async fn turn(&mut self, rows: u64) -> Result<Turn<'a>, Refusal> {
        let (door, deadline) = (self.door()?, self.call.deadline);
        let turn = async {
            Ok(Turn { permit: self.ticket.permit(rows, deadline).await?, _share: door.take_share(deadline).await? })
        };
        self.call.cancel.run_until_cancelled(turn).await.unwrap_or_else(|| Err(Refusal::cancelled()))
    }

    pub async fn approve(&mut self, sql: &str, parameters: &Values, page: Page) -> Result<Approved, Refusal> {
        self.with_grant(|grant| Approved::under(grant, sql, parameters, page)).await
    }

    /// Sends the query, and notes that in the audit record.
    pub async fn run(&mut self, approved: &Approved, caps: Caps, _turn: &Turn<'_>) -> Result<RowWriter, Refusal> {
        let Approved { query, grant } = approved;
        let door = self.door()?;
        if let Some(max_scan_rows) = self.limits().max_scan_rows {
            self.outcome.concerns(query, grant);
            let outline = Arc::new(Outline::new(Arc::clone(query), Arc::clone(grant)));
            match self.plan(&outline).await? {
                Some(plan) => cost::gate(&plan, &outline, max_scan_rows)?,
                None => tracing::warn!("max_scan_rows cannot judge a query: the account may not explain its view"),
            }
        }
        self.outcome.sends(query, grant);
        door.database.engine.run(query, RowWriter::new(query.labels(), caps), &self.call).await
    }

    /// Runs `work` again where it names something unknown, and the schema turns out to have changed.
    pub async fn with_grant<T>(&mut self, work: impl Fn(&Arc<Grant>) -> Result<T, Refusal>) -> Result<T, Refusal> {
        loop {
            match work(&self.grant().await?) {
                Err(refusal) if self.schema_changed(&refusal).await? => {}
                result => return result,
            }
        }
    }

    pub async fn grant(&mut self) -> Result<Arc<Grant>, Refusal> {
        if let Some(grant) = &self.grant {
            return Ok(Arc::clone(grant));
        }
        let edition = self.door()?.database.schema.current(&self.call).await?;
        self.grant_in(edition).await
    }

    async fn grant_in(&mut self, mut edition: Arc<Edition>) -> Result<Arc<Grant>, Refusal> {
        loop {
            match edition.grant(&self.door()?.grantee).await {
                Ok(grant) => return Ok(Arc::clone(self.grant.insert(grant))),
                // A rule may name what is newer than the catalog.
                Err(closed) => edition = self.edition_after(&edition.catalog).await.ok_or(closed)?,
            }
        }
    }

    /// Reloads the schema if `refusal` may come of an old one. A denied name does so too, or the time taken would tell
    /// it from a missing one.
    pub(super) async fn schema_changed(&mut self, refusal: &Refusal) -> Result<bool, Refusal> {
        let names_the_unknown = matches!(refusal.code, Code::UnknownTable | Code::UnknownColumn)
            || (refusal.code == Code::DatabaseError && matches!(refusal.reason.as_deref(), Some(Reason::Missing(_))));
        if !names_the_unknown {
            return Ok(false);
        }
        let before = self.grant().await?;
        let Some(edition) = self.edition_after(before.catalog()).await else { return Ok(false) };
        self.grant_in(edition).await.map(|_| true)
    }

    async fn edition_after(&mut self, known: &Catalog) -> Option<Arc<Edition>> {
        self.editions_left = self.editions_left.checked_sub(1)?;
        self.door?.database.schema.newer_than(known, self.arrived, &self.call).await
    }

    fn door(&self) -> Result<&'a Door, Refusal> {
        self.door.ok_or_else(|| self.principal.needs_database())
    }

    /// False where the role has several, and the call names none.
    pub fn has_database(&self) -> bool {
        self.door.is_some()
    }

    /// The database's name, where the role has several.
    pub fn database_label(&self) -> Option<&'a str> {
        let several = self.principal.identity().role.databases.len() > 1;
        self.door.filter(|_| several).map(|door| door.database.name.as_str())
    }

    pub fn principal(&self) -> &'a Principal {
        self.principal
    }

    pub fn limits(&self) -> &'a Limits {
        self.principal.limits()
    }
}
