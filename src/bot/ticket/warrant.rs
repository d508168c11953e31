//! Whether a label, a comment or a round warrants an attempt at an issue.

use anyhow::Result;

use super::{Ticket, Warrant};
use crate::bot::asking::key;
use crate::bot::command::Command;
use crate::bot::obey::is_about;
use crate::docket::{Remedy, Stage};
use crate::forge::{Assignment, Comment, Labelling, Urging};
use crate::report::marker::Marker;
use crate::report::{fixes, replies};

const INSISTENCE: &str =
    "A person has read an earlier refusal, and asks for your best small change all the same.";

impl Ticket<'_> {
    /// Does what `assignment` calls for, if whoever made it may.
    pub async fn take(&self, assignment: &Assignment) -> Result<()> {
        let at = assignment.at;
        let warrant = |key: String, by: &str| Warrant {
            key,
            by: by.to_owned(),
            at,
            instructions: String::new(),
            is_triaged: true,
        };
        let warrant = match &assignment.urging {
            Urging::Comment(comment) => {
                return self
                    .obey(comment, warrant(key(comment), &comment.author), assignment)
                    .await;
            }
            Urging::Order { by, insists: false } => warrant(format!("order {at}"), by),
            Urging::Order { by, insists: true } => Warrant {
                instructions: INSISTENCE.into(),
                is_triaged: false,
                ..warrant(format!("order {at}"), by)
            },
            Urging::Relabelled { .. } => {
                let name = self.bot.settings.fixing.label.clone();
                let given = self.repo.labelling(self.issue.number, &name).await?;
                let Some(Labelling { by, at, .. }) = given.filter(|given| is_about(given.at, at))
                else {
                    return Ok(());
                };
                let (urging, issue) = (Urging::Label { name, by }, assignment.issue.clone());
                return Box::pin(self.take(&Assignment { urging, at, issue })).await;
            }
            // Triage can give labels, so the label alone is no warrant.
            Urging::Label { by, .. } if !self.repo.can_write(by).await? => return Ok(()),
            Urging::Label { .. }
                if self.attempts().any(|(remedy, _)| remedy.at.as_second() >= at.as_second()) =>
            {
                return Ok(());
            }
            Urging::Label { by, .. } => warrant(format!("label {at}"), by),
            Urging::Round => match self
                .repo
                .labelling(self.issue.number, &self.bot.settings.fixing.label)
                .await?
            {
                Some(label) if self.repo.can_write(&label.by).await? => {
                    Warrant { at: label.at, ..warrant(format!("round {at}"), &label.by) }
                }
                _ => return self.pass_over().await,
            },
        };
        let is_settled = self
            .attempts()
            .next_back()
            .is_some_and(|(remedy, _)| !matches!(remedy.stage, Stage::Failed(_)));
        match assignment.urging {
            Urging::Round if is_settled => self.pass_over().await,
            _ if !self.issue.is_open => Ok(()),
            _ => self.attempt(warrant, assignment.issue.as_ref()).await,
        }
    }

    /// Keeps later rounds from coming back to an issue that is not for them.
    async fn pass_over(&self) -> Result<()> {
        let (Some(store), tip) = (&self.bot.store, "0".repeat(40).try_into()?) else {
            return Ok(());
        };
        let stage = Stage::Skipped(
            "Nobody with write access labelled it, or it has been dealt with.".into(),
        );
        let remedy = Remedy {
            stage,
            ..Remedy::asked("round".into(), "", &tip, String::new(), &self.issue.title)
        };
        store.record_fix(&self.address(), true, &remedy).await
    }

    async fn obey(
        &self,
        comment: &Comment,
        warrant: Warrant,
        assignment: &Assignment,
    ) -> Result<()> {
        let (Some(command), answered) = (self.bot.command_in(comment), Marker::Answer(comment.id))
        else {
            return Ok(());
        };
        if !self.repo.can_write(&comment.author).await? {
            return self
                .say(&replies::refusal(&comment.author), &Marker::Refusal(comment.author.clone()))
                .await;
        }
        // Only a signed patch can be approved, since others can write under our name.
        let waiting = self.attempts().next_back().filter(|(remedy, is_signed)| {
            *is_signed
                && remedy.proposal.is_some()
                && remedy.at.as_second() <= warrant.at.as_second()
        });
        let sent_by = Some(warrant.key.clone());
        let waiting =
            waiting.map(|(remedy, _)| Remedy { sent_by: sent_by.clone(), ..remedy.clone() });
        match (command, waiting) {
            _ if self.attempts().any(|(remedy, _)| remedy.sent_by == sent_by) => Ok(()),
            _ if !self.issue.is_open => self.say(replies::ISSUE_CLOSED, &answered).await,
            (Command::Approve, Some(remedy)) => self.deliver(remedy, "").await,
            (Command::Retry, Some(remedy)) if matches!(remedy.stage, Stage::Undelivered(_)) => {
                self.deliver(remedy, "").await
            }
            (Command::Approve, None) => self.say(fixes::NOTHING_HELD, &answered).await,
            (Command::Retry, _) => {
                self.attempt(
                    Warrant { instructions: INSISTENCE.into(), is_triaged: false, ..warrant },
                    assignment.issue.as_ref(),
                )
                .await
            }
            (Command::Fix(words), _) => {
                let instructions = words
                    .strip_prefix("this")
                    .unwrap_or(&words)
                    .trim_start_matches([':', ',', '.', ' '])
                    .to_owned();
                self.attempt(Warrant { instructions, ..warrant }, assignment.issue.as_ref()).await
            }
            _ => self.say(replies::ISSUE_HELP, &answered).await,
        }
    }
}
