//! A database's catalog, read once for all who need it and kept for a short while.

use std::num::NonZeroU32;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use parking_lot::Mutex;

use super::Work;
use super::edition::Edition;
use super::offload::is_large;
use crate::catalog::{Catalog, Schema};
use crate::engine::{Call, Engine};
use crate::refusal::{Code, Refusal};

/// How long a schema change may go unseen.
const LONGEST_AGE: Duration = Duration::from_secs(30);
/// From this age a call sets off a reload without waiting for it, so that a busy server never stalls.
const REFRESH_AGE: Duration = Duration::from_secs(20);
/// A large schema is kept fresh for this long after a call, so that one which follows a pause need not wait for it.
const KEPT_FRESH: Duration = Duration::from_secs(600);
/// Unknown names set off this many reloads at once, and then one a second.
const RELOAD_BURST: NonZeroU32 = NonZeroU32::new(5).unwrap();
/// For a schema too large to be read within a call's timeout.
const SLOW_LOAD_TIMEOUT: Duration = Duration::from_secs(120);
/// A load that fails at the call's own deadline can say which step hung, so it gets a moment to do so.
const GRACE: Duration = Duration::from_millis(250);

pub struct SchemaCache {
    engine: Arc<dyn Engine>,
    work: Work,
    state: Mutex<State>,
    reloads: DefaultDirectRateLimiter,
}

#[derive(Default)]
struct State {
    loaded: Option<Loaded>,
    loading: Option<Load>,
    slow: bool,
    last_used: Option<Instant>,
}

type Load = Shared<BoxFuture<'static, Result<Arc<Edition>, Refusal>>>;

struct Loaded {
    edition: Arc<Edition>,
    /// When reading began. Every change before then is in the catalog.
    as_of: Instant,
}

impl SchemaCache {
    pub fn new(engine: Arc<dyn Engine>, work: Work) -> Arc<Self> {
        let reloads = RateLimiter::direct(Quota::per_second(NonZeroU32::MIN).allow_burst(RELOAD_BURST));
        Arc::new(Self { engine, work, state: Mutex::default(), reloads })
    }

    /// However old.
    pub fn last(&self) -> Option<Arc<Edition>> {
        self.state.lock().loaded.as_ref().map(|loaded| Arc::clone(&loaded.edition))
    }

    pub async fn current(self: &Arc<Self>, call: &Call) -> Result<Arc<Edition>, Refusal> {
        let load = {
            let mut state = self.state.lock();
            let now = *state.last_used.insert(Instant::now());
            match state.loaded.as_ref().map(|loaded| (now - loaded.as_of, Arc::clone(&loaded.edition))) {
                Some((age, edition)) if age < LONGEST_AGE => {
                    if age > REFRESH_AGE && state.loading.is_none() && self.reloads.check().is_ok() {
                        drop(self.load(&mut state, call));
                    }
                    return Ok(edition);
                }
                _ => self.load(&mut state, call),
            }
        };
        wait(load, call).await
    }

    /// An edition that differs from `known`. `None` where nothing changed before `moment`, and where reloads are
    /// throttled or fail.
    pub async fn newer_than(self: &Arc<Self>, known: &Catalog, moment: Instant, call: &Call) -> Option<Arc<Edition>> {
        loop {
            let load = {
                let mut state = self.state.lock();
                let loaded = state.loaded.as_ref()?;
                if !std::ptr::eq(&*loaded.edition.catalog, known) {
                    return Some(Arc::clone(&loaded.edition));
                }
                if loaded.as_of >= moment {
                    return None;
                }
                if state.loading.is_none() {
                    self.reloads.check().ok()?;
                }
                self.load(&mut state, call)
            };
            wait(load, call).await.ok()?;
        }
    }

    /// The load in progress, or a new one. It is a task of its own, since it outlives a caller who gives up.
    fn load(self: &Arc<Self>, state: &mut State, call: &Call) -> Load {
        if let Some(load) = &state.loading {
            return load.clone();
        }
        // Others may join it, so it gets a whole allowance, however little this caller has left.
        let timeout = if state.slow { SLOW_LOAD_TIMEOUT.max(call.timeout) } else { call.timeout };
        let call = Call::new(timeout, self.work.stop.child_token());
        let cache = Arc::clone(self);
        let load = async move {
            let as_of = Instant::now();
            let read = async { cache.engine.schema(&call).await.map(|schema| cache.edition_of(schema)) };
            let edition = AssertUnwindSafe(read).catch_unwind().await.unwrap_or_else(|_| Err(unreadable()));
            cache.finish_load(&edition, as_of);
            if edition.as_ref().is_ok_and(|edition| is_large(&edition.catalog)) {
                tokio::spawn(Self::keep_fresh(Arc::downgrade(&cache), as_of, call));
            }
            edition
        };
        let task = if state.loaded.as_ref().is_some_and(|last| is_large(&last.edition.catalog)) {
            // Building and comparing it would hold up the calls that the last one can answer meanwhile.
            self.work.tasks.spawn_blocking(|| tokio::runtime::Handle::current().block_on(load))
        } else {
            self.work.tasks.spawn(load)
        };
        state.loading.insert(task.map(|ended| ended.unwrap_or_else(|_| Err(unreadable()))).boxed().shared()).clone()
    }

    /// Follows the load that began at `as_of` with another, in time for that to end before the catalog is too old.
    async fn keep_fresh(cache: Weak<Self>, as_of: Instant, call: Call) {
        let age = LONGEST_AGE.saturating_sub(3 * as_of.elapsed()).clamp(LONGEST_AGE / 3, REFRESH_AGE);
        let due = call.cancel.run_until_cancelled(tokio::time::sleep_until((as_of + age).into())).await;
        let Some(cache) = due.and_then(|()| cache.upgrade()) else { return };
        let mut state = cache.state.lock();
        let is_latest = state.loaded.as_ref().is_some_and(|loaded| loaded.as_of == as_of);
        if is_latest && state.last_used.is_some_and(|used| used.elapsed() < KEPT_FRESH) {
            drop(cache.load(&mut state, &call));
        }
    }

    /// The last one, with its grants, if nothing has changed.
    fn edition_of(&self, mut schema: Schema) -> Arc<Edition> {
        let last = self.last();
        if let Some(last) = &last {
            schema.share_tables_with(&last.catalog);
            if **last.catalog == schema {
                return Arc::clone(last);
            }
        }
        Arc::new(Edition::new(Catalog::new(schema), last.as_deref()))
    }

    fn finish_load(&self, edition: &Result<Arc<Edition>, Refusal>, as_of: Instant) {
        let mut state = self.state.lock();
        state.loading = None;
        match edition {
            Ok(edition) => {
                let previous = state.loaded.replace(Loaded { edition: Arc::clone(edition), as_of });
                // Freeing it takes a while, for which no call should wait.
                drop(state);
                drop(previous);
            }
            Err(refusal) => state.slow = refusal.code == Code::Timeout,
        }
    }
}

async fn wait(load: Load, call: &Call) -> Result<Arc<Edition>, Refusal> {
    tokio::select! {
        biased;
        edition = load => edition,
        () = call.cancel.cancelled() => Err(Refusal::cancelled()),
        () = tokio::time::sleep_until((call.deadline + GRACE).into()) => {
            Err(Refusal::new(Code::Unavailable, "the database's schema is still being read").hint("Try again shortly."))
        }
    }
}

fn unreadable() -> Refusal {
    Refusal::new(Code::Unavailable, "the database's schema could not be read")
}
