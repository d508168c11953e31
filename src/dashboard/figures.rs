//! The figures, each with how sure it is. All intervals are of 95%.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Dashboard;
use super::choice::Choice;
use super::fault::Reply;
use crate::store::{Filter, Spread, Tally};

const Z: f64 = 1.96;
/// Below this many judged findings, an interval is some 35 points wide or more.
pub(super) const ENOUGH: i64 = 30;

/// A figure and its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub(super) struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// The resolution rate, with Wilson's interval.
    pub fn rate(tally: &Tally) -> Option<Self> {
        let n = Some(judged(tally) as f64).filter(|n| *n > 0.0)?;
        let (value, pull) = (tally.resolved as f64 / n, Z * Z / n);
        let (centre, half) =
            (value + pull / 2.0, Z * (value * (1.0 - value) / n + pull / (4.0 * n)).sqrt());
        Some(Self {
            value,
            low: ((centre - half) / (1.0 + pull)).max(0.0),
            high: ((centre + half) / (1.0 + pull)).min(1.0),
        })
    }

    /// The mean of a sample that is never negative, with the normal interval.
    pub fn mean(Spread { count, sum, squares }: Spread) -> Option<Self> {
        let n = Some(count as f64).filter(|n| *n > 1.0)?;
        let value = sum / n;
        let half = Z * ((squares - sum * value).max(0.0) / (n - 1.0) / n).sqrt();
        Some(Self { value, low: (value - half).max(0.0), high: value + half })
    }

    /// How much this exceeds `other`, with Newcombe's interval.
    pub fn minus(self, other: Self) -> Self {
        let value = self.value - other.value;
        Self {
            value,
            low: value - (self.value - self.low).hypot(other.high - other.value),
            high: value + (self.high - self.value).hypot(other.value - other.low),
        }
    }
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
            resolution_rate: Estimate::rate(&tally).map(|rate| rate.value),
            interval: Estimate::rate(&tally),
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

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(estimate: Estimate) -> [i64; 2] {
        [estimate.low, estimate.high].map(|end| (end * 1e4).round() as i64)
    }

    #[test]
    fn intervals_have_their_known_values() {
        let rate = |resolved, of| {
            Estimate::rate(&Tally { resolved, unresolved: of - resolved, ..Tally::default() })
        };
        assert_eq!(rounded(rate(81, 263).unwrap()), [2_553, 3_662]);
        assert_eq!(rounded(rate(0, 20).unwrap()), [0, 1_611]);
        assert_eq!(rounded(rate(56, 70).unwrap().minus(rate(48, 80).unwrap())), [524, 3_339]);
        assert_eq!(rate(0, 0), None);
    }
}
