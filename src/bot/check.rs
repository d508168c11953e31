//! Our one check on each head. It is always finished, whatever becomes of the review.

use anyhow::Result;
use jiff::Timestamp;

use super::Case;
use super::command::Command;
use super::fixing::Ask;
use crate::docket::{Outcome, Standing};
use crate::forge::CheckId;
use crate::forge::{Button, Check, CheckState, ForgeError, Happening, PullState};
use crate::git::ObjectId;
use crate::report::marker::Marker;
use crate::report::summary::{bare_check, check};
use crate::report::{fixes, replies};

impl Case<'_> {
    async fn set_check_on(&mut self, commit: &ObjectId, check: &Check) -> Result<()> {
        if self.is_shadow {
            return Ok(());
        }
        let is_head = *commit == self.pull.head;
        let is_exempt = check.state == CheckState::Neutral
            && self.docket.outcome.as_ref().is_some_and(|it| it.standing == Standing::Exempt);
        let existing = match self.check.clone().filter(|_| is_head && !is_exempt) {
            Some(known) => known,
            None => self.repo.find_check(commit).await?,
        };
        // A check belongs to a commit, which anyone can open a second, exempt pull request for.
        let must_stay = |run: &CheckId| {
            (is_exempt && run.holds_up_another(self.pull.number))
                || (check.state == CheckState::Cancelled && run.is_finished())
        };
        if existing.as_ref().is_some_and(must_stay) {
            return Ok(());
        }
        match self.repo.set_check(self.pull.number, commit, existing.as_ref(), check).await {
            Ok(id) if is_head => self.check = Some(id),
            Ok(_) => {}
            // A token may lack the permission, and a commit may be gone. The comments still serve.
            Err(
                error @ (ForgeError::Forbidden | ForgeError::NotFound | ForgeError::Rejected(_)),
            ) => {
                tracing::warn!(%error, "the check could not be set");
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Shows that the head is being reviewed.
    pub(super) async fn start_check(&mut self) -> Result<()> {
        let head = self.pull.head.clone();
        if !self.docket.running.contains(&head) {
            self.docket.running.push(head.clone());
        }
        self.save().await?;
        self.set_check_on(&head, &bare_check(CheckState::Running)).await
    }

    /// Cancels the checks that nobody is going to finish.
    pub(super) async fn cancel_stale_checks(&mut self) -> Result<()> {
        self.cancel_checks((self.pull.state == PullState::Open).then(|| self.pull.head.clone()))
            .await
    }

    /// Cancels every running check but that of `spared`.
    pub(super) async fn cancel_checks(&mut self, spared: Option<ObjectId>) -> Result<()> {
        let (kept, stale): (Vec<_>, Vec<_>) =
            self.docket.running.iter().cloned().partition(|head| Some(head) == spared.as_ref());
        for head in &stale {
            self.set_check_on(head, &bare_check(CheckState::Cancelled)).await?;
        }
        self.docket.running = kept;
        if stale.is_empty() { Ok(()) } else { self.save().await }
    }

    /// Makes the check on the head say what the docket does, if that is about this head.
    pub(super) async fn finish_check(&mut self) -> Result<()> {
        let head = self.pull.head.clone();
        if self.docket.outcome_of(&head, &self.pull.base_branch).is_some() {
            self.set_check_on(&head, &check(&self.docket, &self.repo.files_url())).await?;
            self.docket.running.retain(|running| *running != head);
            self.save().await?;
        }
        Ok(())
    }

    /// Brings the summary and the check up to date.
    pub(super) async fn conclude(&mut self) -> Result<()> {
        self.announce().await?;
        self.finish_check().await
    }

    /// Ends the work on this head with `standing`, and no review.
    pub(super) async fn stand(&mut self, standing: Standing, notes: Vec<String>) -> Result<()> {
        self.docket.outcome = Some(Outcome {
            notes,
            ..Outcome::bare(&self.pull.head, &self.pull.base_branch, standing)
        });
        self.conclude().await
    }

    /// Gives the merge queue's `commit` the verdict on the pull request that it holds.
    pub(super) async fn check_queued(&mut self, commit: &ObjectId) -> Result<()> {
        let mut docket = self.docket.clone();
        if docket.outcome_of(&self.pull.head, &self.pull.base_branch).is_none() {
            docket.block_on = self.repository_settings().await?.1;
            docket.outcome =
                Some(Outcome::bare(&self.pull.head, &self.pull.base_branch, Standing::NotAsked));
        }
        self.set_check_on(commit, &check(&docket, &self.repo.files_url())).await
    }

    /// Lets `head` be merged, if it is still the head and had been checked when `by` asked.
    pub(super) async fn override_check(
        &mut self,
        by: &str,
        head: &ObjectId,
        asked_at: Option<Timestamp>,
    ) -> Result<bool> {
        let was_seen = |outcome: &Outcome| {
            asked_at.is_none_or(|time| outcome.at.as_second() <= time.as_second())
        };
        let is_current = *head == self.pull.head
            && self.docket.outcome_of(head, &self.pull.base_branch).is_some_and(was_seen);
        if is_current {
            self.docket.overridden = Some((head.clone(), by.to_owned()));
            self.conclude().await?;
        }
        Ok(is_current)
    }

    /// Someone has pressed a button on the check of `head`.
    pub(super) async fn press(&mut self, button: Button, by: &str, head: &ObjectId) -> Result<()> {
        if self.pull.state != PullState::Open || !self.repo.can_write(by).await? {
            return Ok(());
        }
        let open: Vec<u32> = self.docket.open().map(|entry| entry.number).collect();
        match button {
            Button::Override => self.override_check(by, head, None).await.map(drop),
            Button::Fix => {
                self.fix_and_tell(Ask::of(format!("button {head}"), by, head, open)).await
            }
        }
    }

    /// Says, once for each head, that a job has been parked, and leaves no check running.
    pub(super) async fn give_up(&mut self, what: &Happening) -> Result<()> {
        self.cancel_stale_checks().await?;
        if self.pull.state != PullState::Open {
            return Ok(());
        }
        let was_tried = self
            .docket
            .outcome_of(&self.pull.head, &self.pull.base_branch)
            .is_some_and(|outcome| outcome.standing.was_tried());
        match what {
            Happening::Queued(commit) => {
                self.set_check_on(commit, &bare_check(CheckState::Failed)).await?
            }
            _ if was_tried => self.finish_check().await?,
            _ if matches!(what, Happening::Changed) || !self.docket.running.is_empty() => {
                self.stand(Standing::Parked, Vec::new()).await?
            }
            _ => {}
        }
        if let Happening::Commented(comment) = what
            && !matches!(
                self.bot.command_in(comment),
                Some(Command::Review | Command::FullReview | Command::Help)
            )
        {
            return self.say(comment.thread, fixes::GAVE_UP, &Marker::Answer(comment.id)).await;
        }
        self.say(None, replies::PARKED, &Marker::Parked(self.pull.head.clone())).await
    }
}
