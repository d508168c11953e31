//! From an issue to a pull request. An issue has no summary, so each of our answers carries its
//! request in its marker, and the last says where the issue stands.

mod warrant;

use anyhow::Result;
use jiff::Timestamp;

use super::Bot;
use super::case::{Post, sort_comments};
use super::checkout::{check_out_default, fetch};
use super::money::Purse;
use super::workshop::{Courier, Order};
use crate::budget::{Budget, Scope};
use crate::docket::{Remedy, Stage};
use crate::fix::{Attempt, Request, Subject, Verification};
use crate::forge::{
    Assignment, Comment, CommentId, Issue, OWN_BRANCHES, Origin, PullAddress, PullRequest,
    PullState, Repository,
};
use crate::git::Checkout;
use crate::report::marker::{Marker, Seal};
use crate::report::{fixes, replies};
use crate::store::{Job, NewReview, PullFacts, now};

/// The issue that our `branch` fixes, if it fixes one.
pub(super) fn issue_of(branch: &str) -> Option<u64> {
    branch.strip_prefix(OWN_BRANCHES)?.strip_prefix("issue-")?.split('-').next()?.parse().ok()
}

/// An issue, opened for one piece of work.
pub struct Ticket<'a> {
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
    /// Reads the issue `number` and its comments.
    pub async fn open(
        bot: &'a Bot,
        repo: &'a Repository<'a>,
        number: u64,
        job: Option<&'a Job>,
    ) -> Result<Self> {
        let (origin, issue, login, comments) = futures::try_join!(
            repo.origin(),
            repo.issue(number),
            bot.forge.login(),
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

    pub(super) async fn give_up(&self, assignment: &Assignment) -> Result<()> {
        self.say(fixes::GAVE_UP, &Marker::Remedied(format!("given up {}", assignment.at))).await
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

    /// A later run builds on our `open` pull request, and so on whatever people have pushed there.
    async fn check_out(&self, open: Option<&PullRequest>) -> Result<Checkout> {
        match open {
            Some(pull) => fetch(&self.bot.settings, self.repo, pull).await,
            None => check_out_default(&self.bot.settings, self.repo, &self.origin).await,
        }
    }

    /// The branch of our `open` pull request, or a new one.
    fn branch(&self, open: Option<&PullRequest>) -> String {
        let earlier = self.attempts().filter(|(remedy, _)| remedy.verification.is_some()).count();
        let suffix = if earlier == 0 { String::new() } else { format!("-{}", earlier + 1) };
        open.and_then(|pull| pull.head_branch.clone())
            .unwrap_or(format!("{OWN_BRANCHES}issue-{}{suffix}", self.issue.number))
    }

    async fn is_a_strangers(&self) -> Result<bool> {
        let author = &self.issue.author;
        Ok(!self.repo.can_write(author).await? && self.bot.forge.login().await? != Some(author))
    }

    /// The code to fix, and the issue as the fixer reads it now.
    pub async fn read(&self) -> Result<(Checkout, String)> {
        let open = self.open_pull().await?;
        futures::try_join!(
            self.check_out(open.as_ref()),
            account(self.bot, self.repo, &self.issue, &self.others, Timestamp::MAX)
        )
    }

    /// Sends the patch of an `attempt` at `checkout`, unless it must wait. Says where it stands.
    pub async fn post(&self, checkout: &Checkout, attempt: &Attempt) -> Result<Stage> {
        let (key, branch) =
            (format!("post {}", Timestamp::now()), self.branch(self.open_pull().await?.as_ref()));
        let mut remedy = Remedy::asked(key, "", &checkout.head, branch, "");
        self.bot.receive(attempt, checkout, self.is_a_strangers().await?, &mut remedy).await?;
        remedy.title = self.issue.title.clone();
        self.send(&mut remedy).await?;
        if matches!(remedy.stage, Stage::Opened(_)) {
            self.answer(remedy.clone(), "").await?;
        }
        Ok(remedy.stage)
    }

    async fn attempt(&self, warrant: Warrant, as_it_stood: Option<&Issue>) -> Result<()> {
        let (bot, settings) = (self.bot, &self.bot.settings);
        if self.attempts().any(|(remedy, _)| remedy.key == warrant.key) {
            return Ok(());
        }
        let Some(models) = bot.models.as_deref() else {
            return self.say(replies::NO_MODEL, &Marker::Remedied(warrant.key)).await;
        };
        let (open, issue) = (self.open_pull().await?, as_it_stood.unwrap_or(&self.issue));
        let checkout = self.check_out(open.as_ref()).await?;
        let mut remedy = Remedy::asked(
            warrant.key,
            &warrant.by,
            &checkout.head,
            self.branch(open.as_ref()),
            &issue.title,
        );

        let (is_a_strangers, mut shown) = (self.is_a_strangers().await?, String::new());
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
        self.deliver(remedy, &shown).await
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
        self.send(&mut remedy).await?;
        self.answer(remedy, shown).await
    }

    /// Pushes the patch of `remedy`, if it is ready to go, and opens or updates its pull request.
    async fn send(&self, remedy: &mut Remedy) -> Result<()> {
        let is_ready = matches!(remedy.stage, Stage::Undelivered(_)) || remedy.sent_by.is_some();
        let Some(proposal) = remedy.proposal.clone().filter(|_| is_ready) else { return Ok(()) };
        self.bot.ensure_held(self.job).await?;
        let open = self.repo.pull_from(&remedy.branch).await?;
        let is_failing = remedy.verification == Some(Verification::Failing);
        if open.is_some() && is_failing && remedy.sent_by.is_none() {
            remedy.stage = Stage::Held(fixes::WOULD_BREAK.into());
            return Ok(());
        }
        let target = self.check_out(open.as_ref()).await?;
        let courier = Courier { repo: self.repo, clone_url: &self.origin.clone_url, target };
        let (title, preface) = (
            format!("Fix: {}", fixes::title(&remedy.title)),
            format!("Closes #{}.", self.issue.number),
        );
        remedy.stage = courier
            .propose(remedy, &proposal, &self.origin.default_branch, title, &preface)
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
        Ok(())
    }

    async fn answer(&self, remedy: Remedy, shown: &str) -> Result<()> {
        if let Some(store) = &self.bot.store {
            store.record_fix(&self.address(), true, &remedy).await?;
        }
        let text = fixes::answer(&remedy, shown) + &self.bot.ci_caveat(&remedy).await?;
        self.say(&text, &Marker::Remedy(Box::new(remedy))).await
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
