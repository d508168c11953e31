//! From an issue to a pull request. An issue has no summary, so each of our answers carries its
//! request in its marker, and the last says where the issue stands.

use anyhow::Result;
use jiff::Timestamp;

use super::Bot;
use super::asking::key;
use super::case::{Post, sort_comments};
use super::checkout::{check_out_default, fetch};
use super::command::Command;
use super::money::Purse;
use super::workshop::{Courier, Order};
use crate::budget::{Budget, Scope};
use crate::docket::{Remedy, Stage};
use crate::fix::{Request, Subject, Verification};
use crate::forge::{
    Assignment, Comment, CommentId, Issue, OWN_BRANCHES, Origin, PullAddress, PullRequest,
    PullState, Repository, Urging,
};
use crate::git::Checkout;
use crate::report::marker::{Marker, Seal};
use crate::report::{fixes, replies};
use crate::store::{Job, NewReview, PullFacts, now};

const INSISTENCE: &str =
    "A person has read an earlier refusal, and asks for your best small change all the same.";

/// The issue that our `branch` fixes, if it fixes one.
pub(super) fn issue_of(branch: &str) -> Option<u64> {
    branch.strip_prefix(OWN_BRANCHES)?.strip_prefix("issue-")?.split('-').next()?.parse().ok()
}

/// An issue, opened for one piece of work.
pub(super) struct Ticket<'a> {
    bot: &'a Bot,
    repo: &'a Repository<'a>,
    job: Option<&'a Job>,
    origin: Origin,
    issue: Issue,
    seal: Seal,
    posts: Vec<Post>,
    others: Vec<Comment>,
}

/// A request that someone with write access has made.
struct Warrant {
    key: String,
    by: String,
    at: Timestamp,
    instructions: String,
    is_triaged: bool,
}

impl<'a> Ticket<'a> {
    pub async fn open(
        bot: &'a Bot,
        repo: &'a Repository<'a>,
        number: u64,
        job: Option<&'a Job>,
    ) -> Result<Self> {
        let (origin, issue, login, comments) = futures::try_join!(
            repo.origin(),
            repo.issue(number),
            bot.github.login(),
            repo.comments(number, CommentId::Conversation)
        )?;
        let seal = bot.seal(&PullAddress { repo: repo.name().clone(), number }, origin.id);
        let (posts, others) = sort_comments(comments, login, &seal);
        Ok(Self { bot, repo, job, origin, issue, seal, posts, others })
    }

    fn address(&self) -> PullAddress {
        PullAddress { repo: self.repo.name().clone(), number: self.issue.number }
    }

    /// Our attempts, oldest first, each with whether we signed it.
    fn attempts(&self) -> impl DoubleEndedIterator<Item = (&Remedy, bool)> {
        self.posts.iter().filter_map(|post| {
            if let Marker::Remedy(remedy) = &post.marker {
                Some((&**remedy, post.is_signed))
            } else {
                None
            }
        })
    }

    async fn say(&self, text: &str, marker: &Marker) -> Result<()> {
        if self.posts.iter().all(|post| post.marker != *marker) {
            self.bot.ensure_held(self.job).await?;
            self.repo.comment(self.issue.number, None, &self.seal.stamp(text, marker)).await?;
        }
        Ok(())
    }

    pub async fn give_up(&self, assignment: &Assignment) -> Result<()> {
        self.say(fixes::GAVE_UP, &Marker::Remedied(format!("given up {}", assignment.at))).await
    }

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

    /// Our pull request for this issue, if one is open.
    async fn open_pull(&self) -> Result<Option<PullRequest>> {
        let opened = self.attempts().rev().find_map(|(remedy, _)| {
            if let Stage::Opened(number) = remedy.stage { Some(number) } else { None }
        });
        let Some(number) = opened else { return Ok(None) };
        let is_ours = |pull: &PullRequest| {
            pull.state == PullState::Open
                && pull.head_branch.as_deref().and_then(issue_of) == Some(self.issue.number)
        };
        Ok(Some(self.repo.pull_request(number).await?).filter(is_ours))
    }

    async fn attempt(&self, warrant: Warrant, as_it_stood: Option<&Issue>) -> Result<()> {
        let (bot, settings) = (self.bot, &self.bot.settings);
        if self.attempts().any(|(remedy, _)| remedy.key == warrant.key) {
            return Ok(());
        }
        let Some(models) = bot.models.as_deref() else {
            return self.say(replies::NO_MODEL, &Marker::Remedied(warrant.key)).await;
        };
        // A later run builds on our open pull request, and so on whatever people have pushed there.
        let open = self.open_pull().await?;
        let checkout = match &open {
            Some(pull) => fetch(settings, self.repo, pull).await?,
            None => check_out_default(settings, self.repo, &self.origin).await?,
        };
        let earlier = self.attempts().filter(|(remedy, _)| remedy.verification.is_some()).count();
        let suffix = if earlier == 0 { String::new() } else { format!("-{}", earlier + 1) };
        let branch = open
            .as_ref()
            .and_then(|pull| pull.head_branch.clone())
            .unwrap_or(format!("{OWN_BRANCHES}issue-{}{suffix}", self.issue.number));
        let issue = as_it_stood.unwrap_or(&self.issue);
        let mut remedy =
            Remedy::asked(warrant.key, &warrant.by, &checkout.head, branch, &issue.title);

        let (is_a_strangers, mut shown) = (
            !self.repo.can_write(&issue.author).await?
                && bot.github.login().await? != Some(&issue.author),
            String::new(),
        );
        if as_it_stood.is_none()
            && is_a_strangers
            && self.repo.last_edit(issue.number).await? > Some(warrant.at)
        {
            remedy.stage = Stage::Skipped(fixes::CHANGED.into());
        } else {
            let subject = Subject::Issue {
                text: account(bot, self.repo, issue, &self.others, warrant.at).await?,
            };
            let request = Request {
                subject,
                instructions: warrant.instructions,
                path: None,
                may_run_code: true,
                is_triaged: warrant.is_triaged && open.is_none(),
            };
            let (budget, tries) = (
                Budget::of(Scope::Fix, settings.max_cost_per_fix),
                self.job.map(|job| format!("job {}", job.id)),
            );
            let budget = Purse {
                on: self.address(),
                budget,
                tries,
                is_a_strangers: false,
                spent_usd: Some(0.0),
                bot,
            }
            .open()
            .await?;
            let attempted = bot
                .attempt(
                    models,
                    Order { checkout: &checkout, request, budget: &budget, is_a_strangers },
                    &mut remedy,
                )
                .await;
            self.record_cost(&remedy, &budget).await?;
            shown = attempted?;
            remedy.title = issue.title.clone();
        }
        if matches!(remedy.stage, Stage::Undelivered(_)) {
            self.deliver(remedy, &shown).await
        } else {
            self.answer(remedy, &shown).await
        }
    }

    async fn record_cost(&self, remedy: &Remedy, budget: &Budget) -> Result<()> {
        let Some(store) = &self.bot.store else { return Ok(()) };
        let facts = PullFacts {
            address: self.address(),
            author: &self.issue.author,
            is_shadow: false,
            variant: "",
        };
        let cost_usd = budget.usage().total.cost_usd;
        let work = NewReview {
            head: &remedy.head,
            status: "fixed",
            asked_at: now(),
            cost_usd,
            trace: None,
            transcripts: Vec::new(),
        };
        store.record_review(&facts, work).await.map(drop)
    }

    async fn deliver(&self, mut remedy: Remedy, shown: &str) -> Result<()> {
        let (settings, Some(proposal)) = (&self.bot.settings, remedy.proposal.clone()) else {
            return self.answer(remedy, shown).await;
        };
        self.bot.ensure_held(self.job).await?;
        let open = self.repo.pull_from(&remedy.branch).await?;
        let is_failing = remedy.verification == Some(Verification::Failing);
        if open.is_some() && is_failing && remedy.sent_by.is_none() {
            let stage = Stage::Held(fixes::WOULD_BREAK.into());
            return self.answer(Remedy { stage, ..remedy }, shown).await;
        }
        let target = match &open {
            Some(pull) => fetch(settings, self.repo, pull).await?,
            None => check_out_default(settings, self.repo, &self.origin).await?,
        };
        let courier = Courier { repo: self.repo, clone_url: &self.origin.clone_url, target };
        let (title, preface) = (
            format!("Fix: {}", fixes::title(&remedy.title)),
            format!("Closes #{}.", self.issue.number),
        );
        remedy.stage = courier
            .propose(&remedy, &proposal, &self.origin.default_branch, title, &preface)
            .await?;
        match (open, &remedy.stage) {
            (Some(pull), Stage::Opened(_)) => {
                self.repo
                    .describe(pull.number, &format!("{preface}\n\n{}", proposal.account))
                    .await?
            }
            (Some(pull), Stage::Undelivered(_)) if pull.head != remedy.head => {
                remedy.stage = Stage::Skipped(fixes::MOVED.into())
            }
            _ => {}
        }
        remedy.proposal.take_if(|_| !matches!(remedy.stage, Stage::Undelivered(_)));
        self.answer(remedy, shown).await
    }

    async fn answer(&self, remedy: Remedy, shown: &str) -> Result<()> {
        if let Some(store) = &self.bot.store {
            store.record_fix(&self.address(), true, &remedy).await?;
        }
        let text = fixes::answer(&remedy, shown) + &self.bot.ci_caveat(&remedy).await?;
        self.say(&text, &Marker::Remedy(Box::new(remedy))).await
    }
}

impl Bot {
    /// The default branch, and the issue at `address` as the fixer reads it.
    pub async fn read_issue(&self, address: &PullAddress) -> Result<(Checkout, String)> {
        let repo = self.github.repository(&address.repo, None);
        let Ticket { origin, issue, others, .. } =
            Ticket::open(self, &repo, address.number, None).await?;
        futures::try_join!(
            check_out_default(&self.settings, &repo, &origin),
            account(self, &repo, &issue, &others, Timestamp::MAX)
        )
    }
}

/// `issue` with those of its `comments` that count: the reporter's, the writers' and the listed
/// bots', as far as they stood at `time`.
async fn account(
    bot: &Bot,
    repo: &Repository<'_>,
    issue: &Issue,
    comments: &[Comment],
    time: Timestamp,
) -> Result<String> {
    let (mut text, mut counts) =
        (format!("{}\n\n{}\n", issue.title, issue.body), std::collections::HashMap::new());
    for comment in comments.iter().filter(|comment| {
        comment.updated_at.is_none_or(|edited| edited <= time) && bot.command_in(comment).is_none()
    }) {
        let name = |login: &str| login.trim_end_matches("[bot]").to_lowercase();
        let is_listed = comment.is_by_bot
            && bot
                .settings
                .fixing
                .triage_bots
                .iter()
                .any(|listed| name(listed) == name(&comment.author));
        if !counts.contains_key(&comment.author) {
            let does = comment.author == issue.author
                || is_listed
                || (!comment.is_by_bot && repo.can_write(&comment.author).await?);
            counts.insert(&comment.author, does);
        }
        if counts[&comment.author] {
            text += &format!("\n{} wrote:\n{}\n", comment.author, comment.body);
        }
    }
    Ok(text)
}
