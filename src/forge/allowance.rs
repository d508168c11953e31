//! Keeps one account within GitHub's rate limits.
//! See <https://docs.github.com/en/rest/using-the-rest-api/rate-limits-for-the-rest-api>.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant, SystemTime};

use http::HeaderMap;
use tokio::sync::Semaphore;

use crate::forge::{ForgeError, Pace, Pacer};

/// The writes that may go at once. One review takes four, and 80 a minute are allowed.
const BURST: u32 = 8;
/// GitHub allows 100 requests at once.
const CONCURRENT_REQUESTS: usize = 50;
/// What GitHub asks for when a limit names no time.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);

/// What one token or installation may still do.
pub(super) struct Allowance {
    write_interval: Duration,
    pub seats: Semaphore,
    state: Mutex<State>,
    /// What other nodes know of it, and its number there.
    shared: Option<(Arc<dyn Pacer>, u64)>,
}

struct State {
    /// When the writes so far would have ended, had each waited its interval.
    paced_until: Instant,
    /// Until when a limit is spent.
    barred_until: Instant,
    /// The requests left, and when that count starts afresh.
    remaining: Option<(u64, SystemTime)>,
}

pub(super) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

impl Allowance {
    pub fn new(write_interval: Duration, shared: Option<(Arc<dyn Pacer>, u64)>) -> Self {
        let state =
            State { paced_until: Instant::now(), barred_until: Instant::now(), remaining: None };
        Self {
            write_interval,
            seats: Semaphore::new(CONCURRENT_REQUESTS),
            state: Mutex::new(state),
            shared,
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under this lock")
    }

    /// The requests left in this hour, as GitHub last said.
    pub fn remaining(&self) -> Option<u64> {
        self.state()
            .remaining
            .filter(|(_, until)| *until > SystemTime::now())
            .map(|(count, _)| count)
    }

    /// Waits until a request may go. While a limit is spent, none does.
    pub async fn admit(&self, is_write: bool) -> Result<(), ForgeError> {
        let interval = if is_write { self.write_interval } else { Duration::ZERO };
        let shared = match &self.shared {
            Some((pacer, account)) => pacer.book(*account, interval).await,
            None => None,
        };
        let wait = {
            let (mut state, now) = (self.state(), Instant::now());
            let barred_for = shared.map_or(Duration::ZERO, |pace| pace.barred_for);
            let barred_for = barred_for.max(state.barred_until - now);
            if !barred_for.is_zero() {
                return Err(ForgeError::Limited(barred_for));
            }
            if !is_write {
                return Ok(());
            }
            state.paced_until = state.paced_until.max(now) + interval;
            let paced_for =
                shared.map_or(state.paced_until - now, |Pace { paced_for, .. }| paced_for);
            paced_for.saturating_sub(interval * BURST)
        };
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        Ok(())
    }

    /// Takes note of a response, and says how long to wait if a limit turned the request away.
    pub async fn observe(&self, status: u16, headers: &HeaderMap, body: &str) -> Option<Duration> {
        let number = |name: &str| header(headers, name)?.parse::<u32>().ok().map(u64::from);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let remaining = number("x-ratelimit-remaining");
        let reset = number("x-ratelimit-reset").filter(|_| remaining == Some(0));
        let reset = reset.map(|reset| Duration::from_secs(reset + 1).saturating_sub(now));
        let is_limit = status == 429
            || body.contains("secondary rate")
            || body.contains("submitted too quickly");
        let wait = number("retry-after")
            .map(Duration::from_secs)
            .or(reset)
            .or(is_limit.then_some(DEFAULT_WAIT));
        let wait = wait.filter(|_| matches!(status, 403 | 422 | 429));

        // GraphQL has a limit of its own.
        if header(headers, "x-ratelimit-resource") != Some("graphql") {
            let until = number("x-ratelimit-reset")
                .map(|reset| SystemTime::UNIX_EPOCH + Duration::from_secs(reset));
            if let Some(left) = remaining.zip(until) {
                self.state().remaining = Some(left);
            }
            if let Some(wait) = wait.or(reset) {
                self.bar(wait).await;
            }
        }
        wait
    }

    async fn bar(&self, wait: Duration) {
        {
            let mut state = self.state();
            state.barred_until = state.barred_until.max(Instant::now() + wait);
        }
        if let Some((pacer, account)) = &self.shared {
            pacer.bar(*account, wait).await;
        }
    }
}
