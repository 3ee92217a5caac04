//! Admits calls: counts each one, makes it wait its turn, and sets aside the rows that it may return.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio_util::task::TaskTracker;

use super::Limits;
use super::advance::Advance;
use super::ledger::{Change, Verdict};
use super::shared::{SharedStore, SharedUrl};
use super::store::{Entry, Store};
use crate::refusal::{Code, Refusal};

/// Past this many, principals with no call in progress are forgotten. Their budgets stay in the store.
const REMEMBERED_PRINCIPALS: usize = 128;

/// One for the process. Limits come with each call, so it outlives a change of policy.
#[derive(Debug)]
pub struct Limiter {
    store: Store,
    accounts: Mutex<HashMap<String, Arc<Account>>>,
    advances: TaskTracker,
}

#[derive(Debug)]
struct Account {
    entry: Entry,
    advance: Advance,
    /// With the `max_concurrent` that it was made for.
    turns: Mutex<(usize, Arc<Semaphore>)>,
    /// Calls in this process that hold rows, and may yet give some back.
    holders: AtomicUsize,
    released: Notify,
}

/// A call that is within `requests_per_minute`.
#[derive(Debug)]
pub struct Ticket {
    account: Arc<Account>,
    turns: Arc<Semaphore>,
    unchanged: Change,
    ready: Option<Permit>,
}

/// A turn at the database, and rows set aside. Dropping it ends the turn, and gives back the rows not spent.
#[derive(Debug)]
pub struct Permit {
    account: Arc<Account>,
    unchanged: Change,
    wanted: u64,
    rows: u32,
    spent: u32,
    _turn: OwnedSemaphorePermit,
}

impl Limiter {
    /// Shares budgets with every process on this audit folder. Touches no file until the first call.
    pub fn in_folder(audit_folder: &Path) -> Self {
        Self::on(Store::Folder(audit_folder.join("budgets")))
    }

    /// Shares budgets with every process on this Redis or Valkey. Opens no connection until the first call.
    pub fn shared(url: SharedUrl) -> Self {
        Self::on(Store::Shared(SharedStore::new(url)))
    }

    fn on(store: Store) -> Self {
        Self { store, accounts: Mutex::default(), advances: TaskTracker::new() }
    }

    pub async fn is_up(&self) -> bool {
        match &self.store {
            Store::Folder(_) => true,
            Store::Shared(store) => store.is_up().await,
        }
    }

    /// Waits until what was set aside and not spent is back in the store. Call it before the process ends.
    pub async fn settle(&self) {
        self.advances.close();
        self.advances.wait().await;
        if let Store::Shared(store) = &self.store {
            store.settle().await;
        }
    }

    /// Counts one call of any tool, and never waits for a turn.
    ///
    /// `expected_rows` is what the call will ask of [`Ticket::permit`], or 0 if that is unknown or nothing. Where it
    /// is right and a turn is free, both steps cost one visit to the store.
    pub async fn count(&self, principal: &str, limits: &Limits, expected_rows: u64) -> Result<Ticket, Refusal> {
        let account = self.account(principal, limits);
        let turns = account.turns(limits.max_concurrent);
        let &Limits { requests_per_minute, rows_per_hour, .. } = limits;
        let unchanged = Change::under((requests_per_minute, rows_per_hour));
        let mut ticket = Ticket { account, turns, unchanged, ready: None };

        let turn = (expected_rows > 0).then(|| Arc::clone(&ticket.turns).try_acquire_owned().ok()).flatten();
        let reserve_rows = if turn.is_some() { saturate(expected_rows) } else { 0 };
        let change = Change { count_request: true, reserve_rows, ..unchanged };
        let verdict = ticket.account.apply(change).await?;
        if ticket.account.advance.is_due(change) {
            let account = Arc::clone(&ticket.account);
            self.advances.spawn(async move { account.advance.hold(&account.entry, unchanged).await });
        }
        match verdict {
            Verdict::NoRequests { wait } => {
                let refusal =
                    rate_limited(format!("the limit of {requests_per_minute} calls a minute is used up"), wait);
                return Err(refusal.hint("Wait, then try again. Refused calls count too."));
            }
            Verdict::Granted { rows } if rows < reserve_rows && ticket.account.is_held() => {
                ticket.account.give_back(Change { return_rows: rows, ..unchanged });
            }
            Verdict::Granted { rows } => ticket.ready = turn.map(|turn| ticket.hold(turn, expected_rows, rows)),
            Verdict::NoRows { .. } => {}
        }
        Ok(ticket)
    }

    fn account(&self, principal: &str, limits: &Limits) -> Arc<Account> {
        let mut accounts = self.accounts.lock();
        if let Some(account) = accounts.get(principal) {
            return Arc::clone(account);
        }
        if accounts.len() >= REMEMBERED_PRINCIPALS {
            accounts.retain(|_, account| Arc::strong_count(account) > 1);
        }
        let account = Arc::new(Account {
            entry: self.store.entry(principal),
            advance: Advance::default(),
            turns: Mutex::new(turns_for(limits.max_concurrent)),
            holders: AtomicUsize::new(0),
            released: Notify::new(),
        });
        accounts.insert(principal.to_owned(), Arc::clone(&account));
        account
    }
}

impl Account {
    async fn apply(&self, change: Change) -> Result<Verdict, Refusal> {
        if self.advance.covers(change) {
            return Ok(Verdict::Granted { rows: change.reserve_rows });
        }
        // Boxed, so that the future of every call does not carry room for a connection to the store.
        Box::pin(self.entry.apply(change)).await
    }

    fn give_back(&self, unspent: Change) {
        if unspent.return_rows > 0 && !self.advance.covers(unspent) {
            self.entry.apply_unawaited(unspent);
        }
    }

    fn is_held(&self) -> bool {
        self.holders.load(Ordering::SeqCst) > 0
    }

    fn turns(&self, max_concurrent: usize) -> Arc<Semaphore> {
        let mut turns = self.turns.lock();
        if turns.0 != max_concurrent {
            *turns = turns_for(max_concurrent);
        }
        Arc::clone(&turns.1)
    }
}

impl Ticket {
    /// Waits for a turn, and sets aside up to `rows` rows: fewer where fewer are left, and `rate_limited` where none
    /// is. Work that returns no rows asks for 0. Drop one permit before asking for the next.
    pub async fn permit(&mut self, rows: u64, deadline: Instant) -> Result<Permit, Refusal> {
        if let Some(permit) = self.ready.take().filter(|permit| permit.wanted == rows) {
            return Ok(permit);
        }
        tokio::time::timeout_at(deadline.into(), self.wait_for_permit(rows))
            .await
            .unwrap_or_else(|_| Err(out_of_turn()))
    }

    async fn wait_for_permit(&self, wanted: u64) -> Result<Permit, Refusal> {
        let turn = Arc::clone(&self.turns).acquire_owned().await.expect("the semaphore is never closed");
        if wanted == 0 {
            return Ok(self.hold(turn, 0, 0));
        }
        loop {
            let released = self.account.released.notified();
            let held_before = self.account.is_held();
            let verdict = self.account.apply(Change { reserve_rows: saturate(wanted), ..self.unchanged }).await?;
            // Rows that are only set aside are no reason to refuse, or to cut a reply.
            let may_come_back = held_before || self.account.is_held();
            match verdict {
                Verdict::Granted { rows } if rows < saturate(wanted) && may_come_back => {
                    self.account.give_back(Change { return_rows: rows, ..self.unchanged });
                    released.await;
                }
                Verdict::Granted { rows } => return Ok(self.hold(turn, wanted, rows)),
                _ if may_come_back => released.await,
                Verdict::NoRows { wait } | Verdict::NoRequests { wait } => {
                    let message = format!("the limit of {} rows an hour is used up", self.unchanged.rows_per_hour);
                    return Err(rate_limited(message, wait).hint("Wait, then aggregate or filter to fetch fewer rows."));
                }
            }
        }
    }

    fn hold(&self, turn: OwnedSemaphorePermit, wanted: u64, rows: u32) -> Permit {
        if rows > 0 {
            self.account.holders.fetch_add(1, Ordering::SeqCst);
        }
        Permit { account: Arc::clone(&self.account), unchanged: self.unchanged, wanted, rows, spent: 0, _turn: turn }
    }
}

impl Permit {
    /// The most rows that the call may return.
    pub fn rows(&self) -> u64 {
        self.rows.into()
    }

    /// Whether `rows_per_hour` left fewer rows than were asked for.
    pub fn is_short(&self) -> bool {
        self.rows() < self.wanted
    }

    /// Ends the turn, and charges the rows that the reply holds.
    pub fn spend(mut self, rows: u64) {
        self.spent = saturate(rows);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.account.give_back(Change { return_rows: self.rows.saturating_sub(self.spent), ..self.unchanged });
        if self.rows > 0 {
            self.account.holders.fetch_sub(1, Ordering::SeqCst);
            self.account.released.notify_waiters();
        }
    }
}

pub fn out_of_turn() -> Refusal {
    Refusal::new(Code::Timeout, "the time ran out while the call waited for your earlier ones")
        .hint("Send fewer queries at once.")
}

fn turns_for(max_concurrent: usize) -> (usize, Arc<Semaphore>) {
    (max_concurrent, Arc::new(Semaphore::new(max_concurrent.clamp(1, Semaphore::MAX_PERMITS))))
}

fn rate_limited(message: String, wait: Duration) -> Refusal {
    let seconds = (wait.as_secs_f64().ceil() as u32).max(1);
    Refusal { retry_after_seconds: Some(seconds), ..Refusal::new(Code::RateLimited, message) }
}

fn saturate(rows: u64) -> u32 {
    rows.try_into().unwrap_or(u32::MAX)
}
