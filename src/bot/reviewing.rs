//! The review of one head, from the decision to run it to its finished check.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, bail};

use super::checkout::{check_out, fetch, repository_settings};
use super::triggers::{Decision, decide};
use super::{Case, Unreviewed};
use crate::code::Codebase;
use crate::diff::Oversized;
use crate::docket::Standing;
use crate::finding::Severity;
use crate::forge::PullState;
use crate::git::Checkout;
use crate::review::{self, Event, Plan, Status};
use crate::rules::Triggers;

/// How often a running review looks for a newer event about its pull request.
const GLANCE_EVERY: Duration = Duration::from_millis(250);

/// The tries of a job that start again if an outage costs a verdict. A later one posts what it has.
const PATIENT_ATTEMPTS: i64 = 3;

/// Why a review runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// The pull request changed.
    Change,
    /// A maintainer asked for what is new to be read.
    Asked,
    /// A maintainer asked for all of it to be read.
    AskedInFull,
}

impl Case<'_> {
    /// Does whatever the pull request, as it now stands, calls for.
    pub(super) async fn consider(&mut self) -> Result<()> {
        self.cancel_stale_checks().await?;
        self.record_own_state().await?;
        match self.pull.state {
            PullState::Merged => return self.judge_merge().await,
            PullState::Closed => {
                return self.propose_rules().await.and(self.record_findings().await);
            }
            // It may have been closed before.
            PullState::Open => self.record_findings().await?,
        }
        let standing = self
            .docket
            .outcome_of(&self.pull.head, &self.pull.base_branch)
            .map(|outcome| outcome.standing);
        match standing {
            None | Some(Standing::Ran(Status::Failed) | Standing::Parked) => {
                self.review(Cause::Change).await
            }
            Some(standing) if !standing.was_tried() => self.review(Cause::Change).await,
            // It has had its review, though a crash may have kept that from being said.
            Some(_) if self.docket.running.is_empty() => Ok(()),
            Some(_) => self.conclude().await,
        }
    }

    /// Someone has asked for the check to be run again.
    pub(super) async fn rerun(&mut self, by: &str) -> Result<()> {
        if self.pull.state == PullState::Open && self.repo.can_write(by).await? {
            self.review_on_request(Cause::Asked).await?;
        }
        Ok(())
    }

    /// Reviews the head, and whichever head replaces it meanwhile.
    pub(super) async fn review_on_request(&mut self, mut cause: Cause) -> Result<()> {
        loop {
            self.cancel_stale_checks().await?;
            match self.review(cause).await {
                // Whoever asked is told, and can ask again.
                Err(error) if error.is::<Unreviewed>() => return Ok(()),
                result => result?,
            }
            if !std::mem::take(&mut self.was_superseded) {
                return Ok(());
            }
            // Nobody asked about the new head, so its author pays for it.
            cause = Cause::Change;
            (self.pull, self.check) = (self.repo.pull_request(self.pull.number).await?, None);
            if self.pull.state != PullState::Open {
                return Ok(());
            }
        }
    }

    /// The default branch's triggers, and the least severity that blocks.
    pub(super) async fn repository_settings(&self) -> Result<(Triggers, Option<Severity>)> {
        self.settings_in(fetch(&self.bot.settings, &self.repo, &self.pull).await?).await
    }

    async fn settings_in(&self, checkout: Checkout) -> Result<(Triggers, Option<Severity>)> {
        let settings = repository_settings(&self.bot.settings, &checkout).await?;
        Ok((
            settings.triggers,
            settings.block_on.into_iter().chain(self.bot.settings.bot.block_on).min(),
        ))
    }

    async fn review(&mut self, cause: Cause) -> Result<()> {
        let (bot, mut seen_change) = (self.bot, None);
        let checkout = check_out(&bot.settings, &self.repo, &self.pull).await?;
        let (triggers, block_on) = self.settings_in(checkout.clone()).await?;
        self.docket.block_on = block_on;
        self.docket.see(&self.pull.head);
        if self.docket.outcome_of(&self.pull.head, &self.pull.base_branch).is_none() {
            self.docket.overridden = None;
        }
        match decide(&triggers, &self.pull, &self.docket) {
            Decision::Wait if cause == Cause::Change => return self.cancel_checks(None).await,
            Decision::Hold(Standing::Exempt)
                if cause == Cause::Change && block_on.is_none() && self.summary.is_none() =>
            {
                return self.cancel_checks(None).await;
            }
            Decision::Hold(standing) if cause == Cause::Change => {
                return self.stand(standing, Vec::new()).await;
            }
            _ => {}
        }

        self.start_check().await?;
        let budget = self
            .budget((cause == Cause::Change && !self.is_own()).then_some(&self.pull.author))
            .await?;
        let prior = self.prior(cause != Cause::AskedInFull && triggers.incremental != Some(false));
        let (arm, rules, transcripts) = (self.enrol(), self.rules().await?, Mutex::new(Vec::new()));
        let keeps_transcripts =
            bot.store.is_some() && !bot.settings.server.transcript_life.is_zero();
        let plan = Plan {
            effort: arm.and_then(|arm| arm.variant.effort),
            passes: arm.and_then(|arm| arm.variant.passes),
            quorum: arm.and_then(|arm| arm.variant.quorum),
            seed: self.docket.serial,
            listener: &|event| {
                if let (Event::Transcript { name, text }, true) = (event, keeps_transcripts) {
                    transcripts
                        .lock()
                        .expect("nothing panics under this lock")
                        .push((name.to_owned(), text()));
                }
            },
            ..Plan::new(arm.map(|arm| &arm.models).or(bot.models.as_deref()), &budget, &rules)
        };
        let reviewed = tokio::select! {
            review = review::review(Codebase::new(checkout.clone(), bot.settings.redactor()), &plan, &prior) => Some(review),
            () = self.superseded(&mut seen_change) => None,
        };
        let mut review = match reviewed {
            Some(Err(error)) if error.is::<Oversized>() => {
                return self.stand(Standing::Oversized, vec![error.to_string()]).await;
            }
            Some(review) if !self.has_moved_on(&mut seen_change).await? => review?,
            _ => {
                tracing::info!("the review was cancelled, since the pull request has moved on");
                self.record_work("cancelled", &budget).await?;
                self.was_superseded = true;
                return self.cancel_checks(None).await;
            }
        };

        let can_wait = self.job.is_some_and(|job| job.attempt <= PATIENT_ATTEMPTS);
        if review.lost_a_verdict && cause == Cause::Change && can_wait {
            self.record_work("cancelled", &budget).await?;
            bail!("the validator was out of reach: {}", review.problems.join("; "));
        }

        self.prove_fresh(&mut review, checkout, &budget).await?;
        let transcripts =
            std::mem::take(&mut *transcripts.lock().expect("nothing panics under this lock"));
        let id = self.record_review(&review, transcripts).await?;
        let published = self.publish(&review, id, &budget).await?;
        self.finish_check().await?;
        let (status, cost_usd, problems) =
            (review.status, review.usage.total.cost_usd, review.problems.join("; "));
        tracing::info!(%status, head = %review.head, found = published.inline + published.listed, cost_usd, problems, "reviewed");
        if status == Status::Failed && review.capped.is_none() {
            Err(Unreviewed(problems).into())
        } else {
            Ok(())
        }
    }

    /// Ends when the pull request is no longer the one under review.
    async fn superseded(&self, seen_change: &mut Option<(i64, i64)>) {
        loop {
            tokio::time::sleep(GLANCE_EVERY).await;
            if self.has_moved_on(seen_change).await.unwrap_or(false) {
                return;
            }
        }
    }

    /// An event may be late, repeated or about a label, so the forge has the last word.
    async fn has_moved_on(&self, seen_change: &mut Option<(i64, i64)>) -> Result<bool> {
        let Some(store) = &self.bot.store else { return Ok(false) };
        let queued = store.queued_change(&self.address().to_string()).await?;
        if queued.is_none() || queued == *seen_change {
            return Ok(false);
        }
        let now = self.repo.pull_request(self.pull.number).await?;
        *seen_change = queued;
        Ok(now.head != self.pull.head
            || now.base_branch != self.pull.base_branch
            || now.state == PullState::Closed)
    }
}
