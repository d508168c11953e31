//! How several nodes keep to one account's rate limits together.

use std::time::Duration;

use futures::future::BoxFuture;

/// How an account stands, counted from now.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    /// When the writes so far would have ended, had each waited its interval.
    pub paced_for: Duration,
    /// How long a limit stays spent.
    pub barred_for: Duration,
}

/// A record of each account that all nodes share.
pub trait Pacer: Send + Sync {
    /// Books `interval` for one more request of `account`. `None` if nothing is known of it.
    fn book(&self, account: u64, interval: Duration) -> BoxFuture<'_, Option<Pace>>;

    /// Tells every node that `account` must `wait`.
    fn bar(&self, account: u64, wait: Duration) -> BoxFuture<'_, ()>;
}
