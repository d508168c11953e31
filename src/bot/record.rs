//! Writes down what was done, for the dashboard.

use anyhow::Result;

use super::Case;
use crate::budget::Budget;
use crate::docket::Entry;
use crate::forge::PullState;
use crate::review::{Review, Trace};
use crate::store::{Fate, NewReview, PullFacts, now};

impl Case<'_> {
    fn facts(&self) -> PullFacts<'_> {
        PullFacts {
            address: self.address(),
            author: &self.pull.author,
            is_shadow: self.is_shadow,
            variant: &self.docket.variant,
        }
    }

    /// Records `review`, and returns its id.
    pub(super) async fn record_review(
        &self,
        review: &Review,
        transcripts: Vec<(String, String)>,
    ) -> Result<Option<i64>> {
        let Some(store) = &self.bot.store else { return Ok(None) };
        let record = NewReview {
            head: &review.head,
            status: &review.status.to_string(),
            asked_at: self.job.map_or_else(now, |job| job.created_at),
            cost_usd: review.usage.total.cost_usd,
            trace: Some(&Trace::of(review)),
            transcripts,
        };
        store.record_review(&self.facts(), record).await.map(Some)
    }

    /// Charges the pull request for `work` that was no finished review. It counts in every cost.
    pub(super) async fn record_work(&mut self, work: &str, budget: &Budget) -> Result<()> {
        self.charge(budget);
        let total = budget.usage().total;
        if let Some(store) = self.bot.store.as_ref().filter(|_| total.calls > 0) {
            let record = NewReview {
                head: &self.pull.head,
                status: work,
                asked_at: now(),
                cost_usd: total.cost_usd,
                trace: None,
                transcripts: Vec::new(),
            };
            store.record_review(&self.facts(), record).await?;
        }
        Ok(())
    }

    /// Records each finding as it now stands.
    pub(super) async fn record_findings(&self) -> Result<()> {
        let Some(store) = self.bot.store.as_ref().filter(|_| !self.docket.entries.is_empty())
        else {
            return Ok(());
        };
        let fate = |entry: &Entry| match &entry.ruling {
            _ if !entry.counts(self.pull.merged_at) => Fate::Excluded,
            Some(ruling) => ruling.resolution.into(),
            None if self.pull.state == PullState::Closed => Fate::Closed,
            None => Fate::Pending,
        };
        let link = |entry: &Entry| {
            self.repo
                .link(self.pull.number, entry.post.or(self.summary.as_ref().map(|(id, _)| *id)))
        };
        let rows: Vec<_> =
            self.docket.entries.iter().map(|entry| (entry, fate(entry), link(entry))).collect();
        store.record_findings(&self.facts(), &rows).await
    }
}
