//! The connections to one server, and the rules that both network engines share: a cap on their number, deadlines
//! and cancellation, and one retry where a connection went stale.

use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use tokio::time::{sleep_until, timeout, timeout_at};

use super::dial::{Attempt, ConnectError, dial, unavailable};
use super::idle::Shelf;
use super::url::Server;
use super::{Call, Settings};
use crate::refusal::{Code, Refusal};

/// Drivers buffer a whole row, so this bounds the memory that a connection can take.
pub const MAX_ROW_BYTES: usize = 16 << 20;
/// How long past the deadline the server has to report its own timeout, which saves the connection.
const GRACE: Duration = Duration::from_millis(200);
/// A dead connection shows at once. One that ends later took a running query with it, perhaps on purpose.
const STALE_WITHIN: Duration = Duration::from_secs(1);
const ABORT_ALLOWANCE: Duration = Duration::from_secs(2);

pub trait Driver: Send + Sync + Sized + 'static {
    /// Dropping it closes it.
    type Connection: Send + 'static;

    /// Opens a connection and makes it ready for jobs.
    fn connect(&self, attempt: &Attempt<'_>) -> impl Future<Output = Result<Self::Connection, ConnectError>> + Send;

    /// Whether the last job left nothing running, unread or in doubt. If not, the connection is aborted.
    fn is_reusable(&self, connection: &Self::Connection) -> bool;

    /// Ends whatever the server still does for this connection, whose job may have been dropped half-way.
    fn abort(&self, connection: Self::Connection, pool: &Pool<Self>) -> impl Future<Output = ()> + Send;
}

/// Work for one connection. It may be run a second time, and is dropped at the deadline or on cancellation.
pub trait Job<Connection>: Send {
    type Output: Send;

    fn run(&mut self, connection: &mut Connection) -> impl Future<Output = Result<Self::Output, Failure>> + Send;
}

#[derive(Debug)]
pub enum Failure {
    /// The call's answer.
    Refused(Refusal),
    /// The connection was dead, for this cause. If it had been lying idle, the job runs again on a new one.
    Stale(String),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

pub fn connection_lost(cause: &str) -> Refusal {
    unavailable(format!("the connection to the database was lost: {cause}")).hint("Try again.")
}

pub fn row_too_large() -> Refusal {
    Refusal::new(Code::TooLarge, format!("a row of the result is larger than {} MiB", MAX_ROW_BYTES >> 20))
        .hint("Select fewer columns, or part of a long value with substr().")
}

pub struct Pool<D: Driver> {
    driver: D,
    server: Server,
    turns: Semaphore,
    idle: Shelf<D::Connection>,
}

impl<D: Driver> Pool<D> {
    /// Opens no connection yet.
    pub fn new(driver: D, server: &Server, settings: &Settings) -> Self {
        let password = settings.password.clone().or_else(|| server.password.clone());
        Self {
            driver,
            server: Server { password, ..server.clone() },
            turns: Semaphore::new(settings.max_connections.clamp(1, Semaphore::MAX_PERMITS)),
            idle: Shelf::new(),
        }
    }

    pub async fn run<J: Job<D::Connection>>(&self, call: &Call, job: &mut J) -> Result<J::Output, Refusal> {
        let waiting = call.cancel.run_until_cancelled(timeout_at(call.deadline.into(), self.turns.acquire()));
        let _turn = waiting.await.ok_or_else(Refusal::cancelled)?.map_err(|_| all_busy(call))?;
        if let Some(connection) = self.idle.take() {
            let started = Instant::now();
            match self.run_on(connection, call, job).await {
                Ok(output) => return Ok(output),
                Err(Failure::Refused(refusal)) => return Err(refusal),
                Err(Failure::Stale(cause)) if started.elapsed() > STALE_WITHIN => return Err(connection_lost(&cause)),
                Err(Failure::Stale(cause)) => tracing::debug!("replacing a stale connection: {cause}"),
            }
        }
        // Boxed, so that the future of every call does not carry room for a handshake.
        let connecting = call.cancel.run_until_cancelled(Box::pin(self.connect(call.deadline)));
        let connection = connecting.await.ok_or_else(Refusal::cancelled)??;
        self.run_on(connection, call, job).await.map_err(|failure| match failure {
            Failure::Refused(refusal) => refusal,
            Failure::Stale(cause) => connection_lost(&cause),
        })
    }

    /// Opens a connection that the pool neither counts nor keeps.
    pub async fn connect(&self, deadline: Instant) -> Result<D::Connection, Refusal> {
        dial(&self.driver, &self.server, deadline).await
    }

    async fn run_on<J: Job<D::Connection>>(
        &self,
        mut connection: D::Connection,
        call: &Call,
        job: &mut J,
    ) -> Result<J::Output, Failure> {
        let (outcome, finished) = tokio::select! {
            biased;
            () = call.cancel.cancelled() => (Err(Refusal::cancelled().into()), false),
            outcome = job.run(&mut connection) => (outcome, true),
            () = sleep_until((call.deadline + GRACE).into()) => {
                // The way to the server may have gone silent, and each idle connection would then cost a call.
                self.idle.clear();
                (Err(call.timed_out().into()), false)
            }
        };
        match outcome {
            Err(Failure::Stale(_)) => {}
            _ if finished && self.driver.is_reusable(&connection) => self.idle.keep(connection),
            _ => {
                if timeout(ABORT_ALLOWANCE, Box::pin(self.driver.abort(connection, self))).await.is_err() {
                    tracing::warn!("the database did not confirm that an abandoned query has ended");
                }
            }
        }
        outcome
    }
}

fn all_busy(call: &Call) -> Refusal {
    Refusal::new(Code::Timeout, format!("every connection to the database stayed busy for {:?}", call.timeout))
        .hint("Try again when other queries have ended.")
}
