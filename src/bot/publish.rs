//! The one publisher. It posts what is new in a review, and keeps the summary true.

use anyhow::Result;
use jiff::Timestamp;

use super::Case;
use crate::budget::Budget;
use crate::docket::{Entry, Shown};
use crate::finding::{Finding, Location};
use crate::forge::{CommentId, ForgeError, NewReview};
use crate::report::marker::{Marker, visible};
use crate::report::{comment, summary};
use crate::review::Review;

/// More inline comments than this bury the ones that matter.
const MAX_INLINE: usize = 10;
/// Enough of a quote to find it again, and of a description to recognise it reworded.
const MARKED_BYTES: usize = 400;

/// The new findings of a review, by where they went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Published {
    /// How many have a comment on their lines.
    pub inline: usize,
    /// How many are in the summary alone.
    pub listed: usize,
}

impl Case<'_> {
    /// Posts whatever `review`, which was told of [`Self::prior`] paid from `budget` and
    /// recorded under `id`, adds.
    pub async fn publish(
        &mut self,
        review: &Review,
        id: Option<i64>,
        budget: &Budget,
    ) -> Result<Published> {
        let fresh: Vec<&Finding> =
            review.findings.iter().filter(|finding| finding.earlier.is_none()).collect();
        let mut entries = self.seat(review, id, &fresh);
        self.bot.ensure_held(self.job).await?;
        match self.post_inline(review, &fresh, &entries).await {
            // One line that is not in GitHub's own diff fails them all, and it does not say which.
            Err(ForgeError::Rejected(_)) => {
                let inline = entries.iter_mut().filter(|entry| entry.shown == Shown::Inline);
                inline.for_each(|entry| entry.shown = Shown::Listed);
            }
            posted => {
                let post = posted?;
                entries
                    .iter_mut()
                    .filter(|entry| entry.shown == Shown::Inline)
                    .for_each(|entry| entry.post = post);
            }
        }
        let inline = entries.iter().filter(|entry| entry.shown == Shown::Inline).count();
        let published = Published { inline, listed: entries.len() - inline };

        self.docket.absorb(review, &self.pull.base_branch, entries);
        self.charge(budget);
        self.settle_threads().await?;
        self.announce().await?;
        Ok(published)
    }

    /// Numbers `fresh`, which come most severe first, and decides where each is said.
    fn seat(&self, review: &Review, id: Option<i64>, fresh: &[&Finding]) -> Vec<Entry> {
        let mut room = MAX_INLINE;
        let entry = |(finding, number): (&&Finding, u32)| {
            let shown = match &finding.raised_by {
                Some(login) => Shown::RaisedBy(login.clone()),
                None if finding.in_diff && room > 0 => Shown::Inline,
                None => Shown::Listed,
            };
            room -= usize::from(shown == Shown::Inline);
            let made = self.opened_at.as_second()..Timestamp::now().as_second();
            Entry { review: id, made, ..Entry::new(number, finding, &review.head, shown) }
        };
        fresh.iter().zip(self.docket.next_number()..=u32::MAX).map(entry).collect()
    }

    async fn post_inline(
        &self,
        review: &Review,
        fresh: &[&Finding],
        entries: &[Entry],
    ) -> Result<Option<CommentId>, ForgeError> {
        let inline = fresh.iter().zip(entries).filter(|(_, entry)| entry.shown == Shown::Inline);
        let comment = |(finding, entry): (&&Finding, &Entry)| {
            // A suggestion replaces every line that its comment is on.
            let suggestion =
                comment::applicable(finding).filter(|_| self.repo.applies_suggestions());
            let fixed = suggestion
                .map(|fix| Location::new(&finding.location.path, fix.start_line..=fix.end_line));
            let mut marked = Box::new(entry.clone());
            marked.shorten(MARKED_BYTES);
            (
                fixed.unwrap_or(finding.location.clone()),
                self.seal.stamp(
                    &comment::inline(finding, entry.number, suggestion),
                    &Marker::Finding(marked),
                ),
            )
        };
        let comments: Vec<_> = inline.map(comment).collect();
        if comments.is_empty() || self.is_shadow {
            return Ok(None);
        }
        let body = self.seal.stamp(
            &comment::preface(&review.head, entries.len()),
            &Marker::Review(entries[0].number),
        );
        self.repo
            .post_review(
                self.pull.number,
                &NewReview { commit: review.head.clone(), body, comments },
            )
            .await
            .map(Some)
    }

    /// Saves the docket, and writes it into the summary and the dashboard's records.
    pub(super) async fn announce(&mut self) -> Result<()> {
        self.save().await?;
        self.write_summary().await?;
        self.record_findings().await?;
        self.propose_rules().await
    }

    /// A pull request that we have left alone gets no summary.
    async fn write_summary(&mut self) -> Result<()> {
        let has_news = !self.docket.remedies.is_empty()
            || self.docket.is_paused
            || self.docket.outcome.as_ref().is_some_and(|outcome| outcome.standing.was_tried());
        if self.is_shadow || (self.summary.is_none() && !has_news) {
            return Ok(());
        }
        let text = summary::summary(&self.docket, &self.repo.files_url());
        let body = self.seal.stamp(&text, &Marker::Summary(Box::new(self.docket.clone())));
        let edited = match &self.summary {
            // With a database, the marker alone is not worth a write.
            Some((id, old)) if self.bot.store.is_some() && visible(old) == text => Ok(*id),
            Some((id, _)) => self.repo.edit(*id, &body).await.map(|()| *id),
            None => Err(ForgeError::NotFound),
        };
        let id = match edited {
            Err(ForgeError::NotFound) => self.repo.comment(self.pull.number, None, &body).await?,
            id => id?,
        };
        self.summary = Some((id, body));
        Ok(())
    }

    /// Writes in `thread`, or else in the conversation, unless `marker` shows that we have.
    pub(super) async fn say(&self, thread: Option<u64>, text: &str, marker: &Marker) -> Result<()> {
        if !self.has_posted(marker) {
            self.bot.ensure_held(self.job).await?;
            match self.repo.comment(self.pull.number, thread, &self.seal.stamp(text, marker)).await
            {
                // Whoever deletes their thread wants no answer in it.
                Err(ForgeError::NotFound | ForgeError::Rejected(_)) if thread.is_some() => {}
                said => drop(said?),
            }
        }
        Ok(())
    }
}
