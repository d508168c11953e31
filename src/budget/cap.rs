//! The ceilings on money, and the ledger that keeps those which outlast one review.

use std::fmt;
use std::str::FromStr;

use anyhow::Context;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

/// A sum of money that a person wrote.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dollars(pub f64);

impl FromStr for Dollars {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let amount = text.trim().trim_start_matches('$').parse().ok();
        let amount = amount.filter(|amount| (0.0..1e9).contains(amount));
        amount.map(Self).context("write a sum in dollars, such as 2.50")
    }
}

impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${:.*}", if self.0 > 0.0 && self.0 < 0.01 { 4 } else { 2 }, self.0)
    }
}

/// What a cap applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// One review.
    Review,
    /// One fix.
    Fix,
    /// Everything done for one pull request.
    PullRequest,
    /// Everything done in one day.
    Day,
    /// The part of a day's money that people without write access share.
    Strangers,
}

/// One ceiling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cap {
    /// What it applies to.
    pub scope: Scope,
    /// How high it is.
    pub usd: f64,
}

impl Cap {
    /// The setting that raises it.
    pub fn setting(&self) -> &'static str {
        match self.scope {
            Scope::Review => "--max-cost or BUGJURY_MAX_COST",
            Scope::Fix => "--max-cost or BUGJURY_MAX_COST_PER_FIX",
            Scope::PullRequest => "BUGJURY_MAX_COST_PER_PULL",
            Scope::Day | Scope::Strangers => "BUGJURY_MAX_COST_PER_DAY",
        }
    }
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = match self.scope {
            Scope::Review => "a review",
            Scope::Fix => "a fix",
            Scope::PullRequest => "a pull request",
            Scope::Day => "a day",
            Scope::Strangers => "a day for people without write access",
        };
        write!(f, "cap of {} {scope}", Dollars(self.usd))
    }
}

/// Why money was not granted.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// It would break this cap.
    #[error("the {0} is reached; raise it with {setting}", setting = .0.setting())]
    Capped(Cap),
    /// It could not be written down, so it may not be spent.
    #[error("could not reserve money: {0}")]
    Unrecorded(String),
}

/// Records spending where it survives a restart. A reservation that is never settled stays spent.
pub trait Ledger: Send + Sync {
    /// Reserves `usd` under every cap that the ledger keeps.
    fn reserve(&self, usd: f64) -> BoxFuture<'_, Result<(), Refusal>>;
    /// Replaces a reservation by what was really spent.
    fn settle(&self, reserved: f64, spent: f64) -> BoxFuture<'_, ()>;
}
