//! The overview's figures.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Dashboard;
use super::choice::Choice;
use super::fault::Reply;
use crate::estimate::Estimate;
use crate::store::{Filter, Tally};

/// Below this many judged findings, an interval is some 35 points wide or more.
pub(super) const ENOUGH: i64 = 30;

/// The resolution rate.
pub(super) fn rate(tally: &Tally) -> Option<Estimate> {
    Estimate::share(tally.resolved, judged(tally))
}

/// The findings that the rate is of.
pub(super) fn judged(tally: &Tally) -> i64 {
    tally.resolved + tally.unresolved
}

/// The overview's figures. A ratio is null when it has nothing to divide by, or a price is unknown.
#[derive(Debug, Serialize, JsonSchema)]
pub(super) struct Stats {
    #[serde(flatten)]
    pub tally: Tally,
    /// Resolved, over resolved and unresolved.
    pub resolution_rate: Option<f64>,
    /// The same, with its interval.
    pub interval: Option<Estimate>,
    pub reviews: i64,
    pub merged_pull_requests: i64,
    pub findings_per_review: Option<f64>,
    pub resolved_per_pull_request: Option<f64>,
    /// From an event to its result, over the latest thousand reviews.
    pub median_seconds_to_review: Option<f64>,
    /// Of all work, judging and answering included.
    pub cost_usd: Option<f64>,
    pub cost_per_review_usd: Option<f64>,
    pub cost_per_resolved_usd: Option<f64>,
}

impl Choice {
    pub fn counted(&self, tally: Tally) -> Tally {
        if self.autofix == "exclude" { tally.without_autofix() } else { tally }
    }
}

pub(super) fn sum<'a>(tallies: impl IntoIterator<Item = &'a Tally>) -> Tally {
    let mut sum = Tally::default();
    tallies.into_iter().for_each(|tally| sum += *tally);
    sum
}

impl Dashboard {
    /// The figures for `filter`, and the findings of each of its days.
    pub(super) async fn stats(
        &self,
        choice: &Choice,
        filter: &Filter,
    ) -> Reply<(Stats, BTreeMap<i64, Tally>)> {
        let store = &self.store;
        let (mut days, effort, time) = futures::try_join!(
            store.tally_by_day(filter),
            store.effort(filter),
            store.median_time(filter)
        )?;
        days.values_mut().for_each(|tally| *tally = choice.counted(*tally));
        let (tally, cost_usd) =
            (sum(days.values()), (effort.unpriced == 0).then_some(effort.cost_usd));
        let per = |amount: f64, count: i64| (count > 0).then(|| amount / count as f64);
        let stats = Stats {
            resolution_rate: rate(&tally).map(|rate| rate.value),
            interval: rate(&tally),
            reviews: effort.reviews,
            merged_pull_requests: effort.merged,
            findings_per_review: per(tally.findings as f64, effort.reviews),
            resolved_per_pull_request: per(tally.resolved as f64, effort.merged),
            median_seconds_to_review: time.map(|time| time as f64 / 1e3),
            cost_usd,
            cost_per_review_usd: cost_usd.and_then(|cost| per(cost, effort.reviews)),
            cost_per_resolved_usd: cost_usd.and_then(|cost| per(cost, tally.resolved)),
            tally,
        };
        Ok((stats, days))
    }
}
