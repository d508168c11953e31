//! What `fix`, `approve`, `retry` and `prove` mean where they are said. Each goes by the text and
//! the commit as they stood at that moment.

use anyhow::Result;

use super::Case;
use super::checkout::fetch;
use super::command::word;
use super::fixing::Ask;
use crate::budget::Budget;
use crate::code::Codebase;
use crate::docket::{Remedy, Stage};
use crate::fix::{self, Proving, Subject};
use crate::forge::{Comment, CommentId, PullRequest};
use crate::git::{Checkout, ObjectId};
use crate::report::{fixes, replies};
use crate::resolve::Earlier;
use crate::review::Review;

/// Each proof is an agent and several runs.
const MAX_PROOFS: usize = 10;

/// The request that `comment` makes, by name.
pub(super) fn key(comment: &Comment) -> String {
    serde_json::json!(comment.id).to_string()
}

impl Case<'_> {
    /// The head that the author of `comment` saw. Only on a fork can a stranger have pushed since.
    fn head_for(&self, comment: &Comment) -> Option<ObjectId> {
        match (&self.pull.head_branch, comment.created_at) {
            (None, Some(time)) => self.docket.head_at(time).cloned(),
            _ => Some(self.pull.head.clone()),
        }
    }

    /// The open findings that `words` mean in `comment`, and the rest of the words.
    fn meant<'w>(&self, comment: &Comment, words: &'w str) -> (Vec<u32>, &'w str) {
        let (open, (first, rest)) = (self.docket.open().map(|entry| entry.number), word(words));
        let first = first.trim_matches(['#', ':', ',', '.', '!']).to_lowercase();
        let rest =
            if matches!(&*first, "this" | "it" | "that" | "all") || first.parse::<u32>().is_ok() {
                rest
            } else {
                words
            };
        let numbers = match (comment.thread, first.parse::<u32>()) {
            _ if first == "all" => open.collect(),
            (_, Ok(number)) => open.filter(|open| *open == number).collect(),
            (Some(thread), _) => {
                open.filter(|open| Some(*open) == self.finding_of(thread)).collect()
            }
            (None, _) => open.collect(),
        };
        (numbers, rest.trim_start_matches([':', ',', '-', ' ']))
    }

    pub(super) async fn ask_for_fix(&mut self, comment: &Comment, words: &str) -> Result<String> {
        let Some(head) = self.head_for(comment) else { return self.look_afresh().await };
        let (findings, instructions) = self.meant(comment, words);
        let mut ask = Ask {
            thread: comment.thread,
            instructions: instructions.to_owned(),
            ..Ask::of(key(comment), &comment.author, &head, findings)
        };
        if ask.findings.is_empty() {
            let first = comment.thread.map(CommentId::Inline).filter(|first| *first != comment.id);
            let remark = match first.map(|first| self.others.iter().find(|other| other.id == first))
            {
                Some(Some(remark))
                    if remark.updated_at > comment.created_at && comment.created_at.is_some() =>
                {
                    return Ok(fixes::CHANGED.into());
                }
                Some(Some(remark)) => remark,
                None if !instructions.is_empty() => comment,
                _ => return Ok(fixes::WHICH.into()),
            };
            ask.is_a_strangers =
                remark.author != comment.author && !self.repo.can_write(&remark.author).await?;
            ask.other = Some(Subject::Remark {
                text: remark.body.clone(),
                location: remark.location.clone(),
            });
        }
        self.fix(ask).await
    }

    /// Notes the head, so that asking again works, and says that it is not what was asked about.
    async fn look_afresh(&mut self) -> Result<String> {
        self.docket.see(&self.pull.head);
        self.announce().await.map(|()| fixes::CHANGED.into())
    }

    /// The last patch that `comment` can mean whose stage `is_wanted`.
    fn waiting(&self, comment: &Comment, is_wanted: fn(&Stage) -> bool) -> Option<usize> {
        self.docket.remedies.iter().rposition(|remedy: &Remedy| {
            let was_seen =
                comment.created_at.is_none_or(|time| remedy.at.as_second() <= time.as_second());
            is_wanted(&remedy.stage)
                && was_seen
                && comment.thread.is_none_or(|thread| remedy.thread == Some(thread))
        })
    }

    pub(super) async fn approve(&mut self, comment: &Comment) -> Result<String> {
        let answer =
            self.send(comment, |stage| matches!(stage, Stage::Held(_) | Stage::Undelivered(_)));
        Ok(answer.await?.unwrap_or(fixes::NOTHING_HELD.into()))
    }

    /// Sends again a patch whose delivery failed, if there is one.
    pub(super) async fn redeliver(&mut self, comment: &Comment) -> Result<Option<String>> {
        self.send(comment, |stage| matches!(stage, Stage::Undelivered(_))).await
    }

    /// Sends the patch that `comment` means. However often its job runs, that is one patch.
    async fn send(
        &mut self,
        comment: &Comment,
        is_wanted: fn(&Stage) -> bool,
    ) -> Result<Option<String>> {
        let sent_by = Some(key(comment));
        if let Some(index) =
            self.docket.remedies.iter().position(|remedy| remedy.sent_by == sent_by)
        {
            return self.see_through(index, "").await.map(Some);
        }
        let Some(index) = self.waiting(comment, is_wanted) else { return Ok(None) };
        let remedy = &mut self.docket.remedies[index];
        (remedy.stage, remedy.sent_by) =
            (Stage::Undelivered("it has not been sent".into()), sent_by);
        self.save().await?;
        self.see_through(index, "").await.map(Some)
    }

    pub(super) async fn ask_for_proof(&mut self, comment: &Comment, words: &str) -> Result<String> {
        let Some(head) = self.head_for(comment) else { return self.look_afresh().await };
        let numbers = self.meant(comment, words).0;
        let chosen =
            self.docket.open().filter(|entry| numbers.contains(&entry.number)).take(MAX_PROOFS);
        let (numbers, findings): (Vec<u32>, Vec<Earlier>) =
            chosen.map(|entry| (entry.number, entry.finding.clone())).unzip();
        if findings.is_empty() || self.bot.models.is_none() {
            return Ok(if findings.is_empty() { fixes::WHICH } else { replies::NO_MODEL }.into());
        }
        let (checkout, budget) = (
            fetch(&self.bot.settings, &self.repo, &PullRequest { head, ..self.pull.clone() })
                .await?,
            self.fix_budget(None).await?,
        );
        let results = self.prove(checkout, &findings, &budget).await;
        self.record_work("proved", &budget).await?;
        self.announce().await?;
        Ok(fixes::proofs(&numbers.into_iter().zip(results?).collect::<Vec<_>>()))
    }

    async fn prove(
        &self,
        checkout: Checkout,
        findings: &[Earlier],
        budget: &Budget,
    ) -> Result<Vec<Proving>> {
        let Some(models) = self.bot.models.as_deref() else { return Ok(Vec::new()) };
        let code = Codebase::new(checkout, self.bot.settings.redactor());
        self.bot
            .with_fixer(models, budget, async |plan| fix::prove(code, plan, findings).await)
            .await
    }

    /// Proves the new findings of `review`, if the operator wants that. A fork's code never runs unasked.
    pub(super) async fn prove_fresh(
        &self,
        review: &mut Review,
        checkout: Checkout,
        budget: &Budget,
    ) -> Result<()> {
        if !self.bot.settings.fixing.proves || self.pull.head_branch.is_none() {
            return Ok(());
        }
        let fresh = review
            .findings
            .iter_mut()
            .filter(|finding| finding.earlier.is_none() && !finding.is_certain());
        let fresh: Vec<_> = fresh.take(MAX_PROOFS).collect();
        let claims: Vec<Earlier> =
            fresh.iter().map(|finding| Earlier::of(finding, &review.head)).collect();
        for (finding, result) in fresh.into_iter().zip(self.prove(checkout, &claims, budget).await?)
        {
            if let Proving::Proved(proof) = result {
                finding.proof = Some(proof);
            }
        }
        review.usage = budget.usage();
        Ok(())
    }
}
