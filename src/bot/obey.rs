//! Carries out a command, and answers it exactly once.

use anyhow::Result;
use jiff::Timestamp;

use super::checkout::fetch;
use super::command::{Command, word};
use super::reviewing::Cause;
use super::{Bot, Case};
use crate::agent::Crew;
use crate::code::Codebase;
use crate::config::Effort;
use crate::diff::ellipsis;
use crate::docket::{Entry, State};
use crate::forge::{Comment, CommentId, ForgeError, PullState, Repository};
use crate::question::{self, Question};
use crate::report::marker::{Marker, visible};
use crate::report::replies;
use crate::review;

const MAX_REASON_BYTES: usize = 300;

/// Whether something that was `done` then may be what an event of the time `told` is about.
pub(super) fn is_about(done: Timestamp, told: Timestamp) -> bool {
    done.as_second() >= told.as_second() - 60
}

/// Reacts to the command of someone with write access.
pub(super) async fn acknowledge(bot: &Bot, repo: &Repository<'_>, comment: &Comment) -> Result<()> {
    if bot.command_in(comment).is_none() || !repo.can_write(&comment.author).await? {
        return Ok(());
    }
    match repo.acknowledge(comment.id).await {
        // The comment may be gone, or the conversation locked.
        Err(ForgeError::NotFound | ForgeError::Forbidden | ForgeError::Rejected(_)) => Ok(()),
        reacted => Ok(reacted?),
    }
}

impl Case<'_> {
    /// Carries out the commands in the inline comments that `by` submitted `at` about that time.
    pub(super) async fn obey_review(&mut self, by: &str, at: Timestamp) -> Result<()> {
        let is_fresh = |comment: &&Comment| {
            comment.thread.is_some()
                && comment.author == by
                && comment.created_at == comment.updated_at
                && comment.created_at.is_some_and(|written| is_about(written, at))
        };
        let fresh: Vec<Comment> = self.others.iter().filter(is_fresh).cloned().collect();
        let mut is_refused = false;
        for comment in fresh.iter().filter(|comment| self.bot.command_in(comment).is_some()) {
            // One refusal answers them all.
            if !std::mem::replace(&mut is_refused, !self.repo.can_write(by).await?) {
                acknowledge(self.bot, &self.repo, comment).await?;
                self.obey(comment).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn obey(&mut self, comment: &Comment) -> Result<()> {
        let answered = Marker::Answer(comment.id);
        let Some(command) = self.bot.command_in(comment).filter(|_| !self.has_posted(&answered))
        else {
            return Ok(());
        };
        // Others get one refusal each, and the help once, so that nobody can make us flood a pull request.
        let has_helped = self.posts.iter().any(|post| post.comment.body.starts_with(replies::HELP));
        if (command != Command::Help || has_helped) && !self.repo.can_write(&comment.author).await?
        {
            let refusal = Marker::Refusal(comment.author.clone());
            return if command == Command::Help {
                Ok(())
            } else {
                self.say(comment.thread, &replies::refusal(&comment.author), &refusal).await
            };
        }
        let reply = match command {
            Command::Help => replies::HELP.into(),
            Command::Question(text) => self.answer(comment, text).await?,
            Command::Remember(words) => self.remember(comment, &words).await?,
            _ if self.pull.state != PullState::Open => replies::CLOSED.into(),
            Command::Dismiss(_) | Command::Override | Command::Approve if !self.seal.signs() => {
                replies::UNSIGNED.into()
            }
            Command::Fix(words) => self.ask_for_fix(comment, &words).await?,
            Command::Prove(words) => self.ask_for_proof(comment, &words).await?,
            Command::Approve => self.approve(comment).await?,
            Command::Retry if let Some(answer) = self.redeliver(comment).await? => answer,
            Command::Review | Command::Retry => self.review_for(Cause::Asked).await?,
            Command::FullReview => self.review_for(Cause::AskedInFull).await?,
            Command::Dismiss(words) => self.dismiss(comment, &words).await?,
            Command::Override => {
                let head = self.pull.head.clone();
                let is_done =
                    self.override_check(&comment.author, &head, comment.created_at).await?;
                if is_done { replies::overridden(head.short()) } else { replies::MOVED_ON.into() }
            }
            Command::Pause => {
                self.docket.is_paused = true;
                self.announce().await?;
                replies::PAUSED.into()
            }
            Command::Resume => {
                self.docket.is_paused = false;
                format!("Resumed. {}", self.review_for(Cause::Asked).await?)
            }
        };
        self.say(comment.thread, &reply, &answered).await
    }

    async fn review_for(&mut self, cause: Cause) -> Result<String> {
        self.review_on_request(cause).await?;
        Ok(if self.pull.state == PullState::Open {
            replies::reviewed(&self.docket)
        } else {
            replies::CLOSED.into()
        })
    }

    /// Dismisses the finding of the comment's thread, or the one that `words` start with.
    async fn dismiss(&mut self, comment: &Comment, words: &str) -> Result<String> {
        let was_seen = |entry: &&Entry| {
            comment.created_at.is_none_or(|time| entry.made.end <= time.as_second())
        };
        let open: Vec<u32> =
            self.docket.open().filter(was_seen).map(|entry| entry.number).collect();
        let (first, rest) = word(words);
        let first = first.trim_matches(['#', ':', ',', '.']);
        let (numbers, why) = match (comment.thread, first.parse::<u32>()) {
            (Some(thread), _) => (self.finding_of(thread).into_iter().collect(), words),
            (None, Ok(number)) => (vec![number], rest),
            (None, _) if first.eq_ignore_ascii_case("all") => (open, rest),
            (None, _) => (if open.len() == 1 { open } else { Vec::new() }, words),
        };
        let why = ellipsis(&self.bot.settings.redactor().mask(why), MAX_REASON_BYTES);
        let mut count = 0;
        for entry in self.docket.entries.iter_mut().filter(|entry| {
            numbers.contains(&entry.number) && !matches!(entry.state, State::Fixed(_))
        }) {
            entry.state = State::Dismissed { by: comment.author.clone(), why: why.clone() };
            count += 1;
        }
        if count == 0 {
            return Ok(replies::WHICH.into());
        }
        self.settle_threads().await?;
        self.conclude().await?;
        Ok(replies::dismissed(count))
    }

    async fn answer(&mut self, comment: &Comment, text: String) -> Result<String> {
        let (bot, settings) = (self.bot, &self.bot.settings);
        let Some(models) = &bot.models else { return Ok(replies::NO_MODEL.into()) };
        let is_earlier = |other: &&Comment| match (other.id, comment.id) {
            (CommentId::Inline(theirs), CommentId::Inline(ours)) => {
                other.thread == comment.thread && theirs < ours
            }
            _ => false,
        };
        let mut thread: Vec<&Comment> = self
            .posts
            .iter()
            .map(|post| &post.comment)
            .chain(&self.others)
            .filter(is_earlier)
            .collect();
        thread.sort_by_key(|comment| comment.id);
        let mut thread: Vec<String> = thread
            .iter()
            .map(|comment| format!("{} wrote:\n{}", comment.author, visible(&comment.body)))
            .collect();
        if comment.thread.is_none() {
            thread.extend(self.summary.iter().map(|(_, body)| visible(body).to_owned()));
        }

        let code =
            Codebase::new(fetch(settings, &self.repo, &self.pull).await?, settings.redactor());
        let ((workspace, _), budget) =
            (review::open(code, &settings.rules).await?, self.budget(None).await?);
        models.prepare().await;
        let crew = Crew {
            models,
            budget: &budget,
            workspace: &workspace,
            effort: Effort::Default,
            is_hurried: false,
        };
        let answer =
            question::answer(crew, Question { location: comment.location.clone(), thread, text })
                .await;
        self.record_work("answered", &budget).await?;
        self.announce().await?;
        Ok(answer.map(|answer| replies::answer(&answer)).unwrap_or_else(|error| {
            tracing::warn!(%error, "a question went unanswered");
            replies::unanswered(budget.refused_by())
        }))
    }
}
