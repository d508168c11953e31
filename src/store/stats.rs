//! The sums behind the dashboard. Each query reads one index in its own order, and never a row.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::FromRow;

use super::{Fate, Filter, Store};
use crate::estimate::Spread;

/// Findings, counted by their fate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Tally {
    /// All that count in any way.
    pub findings: i64,
    /// Fixed by the time of the merge.
    pub resolved: i64,
    /// Those of the resolved that our own fixes resolved.
    pub resolved_by_autofix: i64,
    /// Merged unfixed, or dismissed.
    pub unresolved: i64,
    /// The judge could not tell.
    pub unknown: i64,
    /// On pull requests that are open, or not judged yet.
    pub pending: i64,
    /// On pull requests that were closed unmerged.
    pub closed: i64,
}

impl Tally {
    fn of(fate: &str, by_autofix: i64, count: i64) -> Self {
        let some = Self { findings: count, ..Self::default() };
        match fate.parse() {
            Ok(Fate::Resolved) => {
                Self { resolved: count, resolved_by_autofix: count * by_autofix, ..some }
            }
            Ok(Fate::Unresolved) => Self { unresolved: count, ..some },
            Ok(Fate::Unknown) => Self { unknown: count, ..some },
            Ok(Fate::Pending) => Self { pending: count, ..some },
            Ok(Fate::Closed) => Self { closed: count, ..some },
            Ok(Fate::Excluded) | Err(_) => Self::default(),
        }
    }

    /// This tally as if the findings that our own fixes resolved had never been made.
    pub fn without_autofix(self) -> Self {
        let ours = self.resolved_by_autofix;
        Self {
            findings: self.findings - ours,
            resolved: self.resolved - ours,
            resolved_by_autofix: 0,
            ..self
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.findings += other.findings;
        self.resolved += other.resolved;
        self.resolved_by_autofix += other.resolved_by_autofix;
        self.unresolved += other.unresolved;
        self.unknown += other.unknown;
        self.pending += other.pending;
        self.closed += other.closed;
    }
}

/// What was done for some pull requests.
#[derive(Clone, Copy, Debug, Default, FromRow)]
pub struct Effort {
    /// How many reviews ran.
    pub reviews: i64,
    /// How many of the pull requests were merged.
    pub merged: i64,
    /// What all work cost, judging and answering included, as far as is known.
    pub cost_usd: f64,
    /// How many pieces of work have no known cost.
    pub unpriced: i64,
}

fn gather<K: Ord>(rows: impl IntoIterator<Item = (K, String, i64, i64)>) -> BTreeMap<K, Tally> {
    let mut tallies: BTreeMap<K, Tally> = BTreeMap::new();
    for (key, fate, by_autofix, count) in rows {
        *tallies.entry(key).or_default() += Tally::of(&fate, by_autofix, count);
    }
    tallies
}

fn grouped(columns: &str, condition: &str) -> String {
    format!(
        "SELECT {columns}, outcome, by_autofix, COUNT(*) FROM findings WHERE {condition} GROUP BY {columns}, outcome, by_autofix"
    )
}

impl Store {
    /// The findings of each day.
    pub async fn tally_by_day(&self, filter: &Filter) -> Result<BTreeMap<i64, Tally>> {
        Ok(gather(self.select(|values| grouped("day", &filter.on_findings("", values))).await?))
    }

    /// Those of each category and severity.
    pub async fn tally_by_kind(
        &self,
        filter: &Filter,
    ) -> Result<BTreeMap<(String, String), Tally>> {
        let write = |values: &mut _| {
            grouped(
                "category, severity",
                &filter.on_findings("", values).replacen("day >=", "day + 0 >=", 1),
            )
        };
        let rows: Vec<(String, String, String, i64, i64)> = self.select(write).await?;
        Ok(gather(rows.into_iter().map(|(category, severity, fate, ours, count)| {
            ((category, severity), fate, ours, count)
        })))
    }

    /// Those of each repository.
    pub async fn tally_by_repo(&self, filter: &Filter) -> Result<BTreeMap<String, Tally>> {
        Ok(gather(
            self.select(|values| grouped("repo", &filter.on_findings(" + 0", values))).await?,
        ))
    }

    /// Those of each rule.
    pub async fn tally_by_rule(&self, filter: &Filter) -> Result<BTreeMap<String, Tally>> {
        Ok(gather(
            self.select(|values| {
                grouped("rule", &format!("rule <> '' AND {}", filter.on_findings(" + 0", values)))
            })
            .await?,
        ))
    }

    /// Those of each variant.
    pub async fn tally_by_variant(&self, filter: &Filter) -> Result<BTreeMap<String, Tally>> {
        Ok(gather(
            self.select(|values| {
                grouped(
                    "variant",
                    &format!("variant <> '' AND {}", filter.on_findings(" + 0", values)),
                )
            })
            .await?,
        ))
    }

    /// What was done in all.
    pub async fn effort(&self, filter: &Filter) -> Result<Effort> {
        let sql = "SELECT COUNT(*) FILTER (WHERE kind = 'review') AS reviews, CAST(COALESCE(SUM(merges), 0) AS BIGINT) AS merged,
            CAST(COALESCE(SUM(cost), 0) AS DOUBLE PRECISION) / 1000000 AS cost_usd, COUNT(*) - COUNT(cost) AS unpriced FROM reviews";
        Ok(self
            .select(|values| format!("{sql} WHERE {}", filter.on_reviews("", values)))
            .await?
            .pop()
            .unwrap_or_default())
    }

    /// The median time of the latest thousand reviews, in milliseconds.
    pub async fn median_time(&self, filter: &Filter) -> Result<Option<i64>> {
        let sql = "SELECT milliseconds FROM reviews WHERE kind = 'review'";
        let mut times: Vec<(i64,)> = self
            .select(|values| {
                format!("{sql} AND {} ORDER BY day DESC LIMIT 1000", filter.on_reviews("", values))
            })
            .await?;
        times.sort_unstable();
        Ok(times.get(times.len() / 2).map(|(time,)| *time))
    }

    /// For each variant, the findings and the dollars of its reviews.
    pub async fn spread_by_variant(
        &self,
        filter: &Filter,
    ) -> Result<BTreeMap<String, [Spread; 2]>> {
        let spread = |x: &str| {
            let sum = |term: String| format!("CAST(COALESCE(SUM({term}), 0) AS DOUBLE PRECISION)");
            format!("COUNT({x}), {}, {}", sum(x.into()), sum(format!("{x} * {x}")))
        };
        let sql = format!(
            "SELECT variant, {}, {} FROM reviews WHERE variant <> '' AND kind = 'review'",
            spread("found"),
            spread("cost")
        );
        type Row = (String, i64, f64, f64, i64, f64, f64);
        let rows: Vec<Row> = self
            .select(|values| {
                format!("{sql} AND {} GROUP BY variant", filter.on_reviews(" + 0", values))
            })
            .await?;
        let spreads = |(variant, count, sum, squares, priced, cost, cost_squares): Row| {
            (
                variant,
                [
                    Spread { count, sum, squares },
                    Spread { count: priced, sum: cost / 1e6, squares: cost_squares / 1e12 },
                ],
            )
        };
        Ok(rows.into_iter().map(spreads).collect())
    }
}
