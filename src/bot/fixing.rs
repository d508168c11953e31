//! Fixes on a pull request: who asked for what, and where the patch goes. Each request is noted in
//! the docket before anything is pushed, and gets exactly one answer.

use anyhow::Result;

use super::Case;
use super::checkout::{fetch, repository_settings};
use super::workshop::{Courier, Order};
use crate::docket::{Remedy, Stage};
use crate::fix::{Request, Subject, Verification};
use crate::forge::{OWN_BRANCHES, PullRequest, PullState};
use crate::git::ObjectId;
use crate::report::marker::Marker;
use crate::report::{fixes, replies};
use crate::rules::Delivery;

/// One request for a fix.
pub(super) struct Ask {
    /// What asked, such as a comment.
    pub key: String,
    /// Who, or nothing if nobody did.
    pub by: String,
    pub thread: Option<u64>,
    /// The commit that they were looking at.
    pub head: ObjectId,
    pub findings: Vec<u32>,
    /// What is wrong, if it is no finding of ours.
    pub other: Option<Subject>,
    pub instructions: String,
    /// Whether `other` is the words of someone without write access.
    pub is_a_strangers: bool,
}

impl Ask {
    /// A request, with no words, to fix `findings` in `head`.
    pub fn of(key: String, by: &str, head: &ObjectId, findings: Vec<u32>) -> Self {
        Self {
            key,
            by: by.to_owned(),
            thread: None,
            head: head.clone(),
            findings,
            other: None,
            instructions: String::new(),
            is_a_strangers: false,
        }
    }
}

impl Case<'_> {
    /// Whether this pull request is a fix of ours.
    pub(super) fn is_own(&self) -> bool {
        self.is_by_us
            && self.pull.head_branch.as_ref().is_some_and(|branch| branch.starts_with(OWN_BRANCHES))
    }

    /// Carries out `ask`, and returns its answer.
    pub(super) async fn fix(&mut self, ask: Ask) -> Result<String> {
        let Some(models) = self.bot.models.as_deref() else { return Ok(replies::NO_MODEL.into()) };
        let is_the_same = |remedy: &Remedy| {
            let is_repeat = ask.instructions.is_empty()
                && (&remedy.findings, remedy.thread, &remedy.head)
                    == (&ask.findings, ask.thread, &ask.head);
            remedy.key == ask.key
                || (is_repeat
                    && matches!(remedy.stage, Stage::Undelivered(_))
                    && remedy.proposal.is_some())
        };
        if let Some(index) = self.docket.remedies.iter().rposition(is_the_same) {
            let account = self.docket.remedies[index]
                .proposal
                .as_ref()
                .map(|proposal| proposal.account.clone());
            return self.see_through(index, &account.unwrap_or_default()).await;
        }

        let chosen: Vec<_> = self
            .docket
            .entries
            .iter()
            .filter(|entry| ask.findings.contains(&entry.number))
            .collect();
        let title = chosen.first().map_or(&self.pull.title, |entry| &entry.finding.title);
        let stem = self
            .pull
            .head_branch
            .clone()
            .filter(|_| self.is_own())
            .unwrap_or(format!("{OWN_BRANCHES}fix-{}", self.pull.number));
        let branch = format!("{stem}-{}", self.docket.remedies.len() + 1);
        let mut remedy = Remedy {
            findings: ask.findings,
            thread: ask.thread,
            ..Remedy::asked(ask.key, &ask.by, &ask.head, branch, title)
        };
        let subject = Subject::Several(
            chosen
                .iter()
                .map(|entry| Subject::Finding(entry.finding.clone()))
                .chain(ask.other)
                .collect(),
        );

        let checkout = fetch(
            &self.bot.settings,
            &self.repo,
            &PullRequest { head: ask.head, ..self.pull.clone() },
        )
        .await?;
        let budget = self
            .fix_budget((ask.by.is_empty() && !self.is_own()).then_some(&self.pull.author))
            .await?;
        let may_run_code = self.pull.head_branch.is_some() || !ask.by.is_empty();
        let request = Request {
            subject,
            instructions: ask.instructions,
            path: None,
            may_run_code,
            is_triaged: false,
        };
        let order = Order {
            checkout: &checkout,
            request,
            budget: &budget,
            is_a_strangers: ask.is_a_strangers,
        };
        let shown = self.bot.attempt(models, order, &mut remedy).await;
        self.record_work("fixed", &budget).await?;
        let shown = shown?;
        if self.pull.head_branch.is_none() && remedy.proposal.take().is_some() {
            remedy.stage = Stage::Offered;
        }
        self.docket.remedies.push(remedy);
        self.save().await?;
        self.see_through(self.docket.remedies.len() - 1, &shown).await
    }

    /// Delivers the remedy `index` if it is ready to go, and says where it stands.
    pub(super) async fn see_through(&mut self, index: usize, shown: &str) -> Result<String> {
        let mut remedy = self.docket.remedies[index].clone();
        if matches!(remedy.stage, Stage::Undelivered(_)) {
            self.bot.ensure_held(self.job).await?;
            remedy.stage = self.deliver(&remedy).await?;
            remedy.proposal.take_if(|_| !matches!(remedy.stage, Stage::Undelivered(_)));
        }
        if matches!(remedy.stage, Stage::Committed(_)) {
            self.docket
                .entries
                .iter_mut()
                .filter(|entry| remedy.findings.contains(&entry.number))
                .for_each(|entry| entry.is_autofixed = true);
        }
        if let Some(store) = &self.bot.store {
            store.record_fix(&self.address(), false, &remedy).await?;
        }
        let answer = fixes::answer(&remedy, shown) + &self.bot.ci_caveat(&remedy).await?;
        self.docket.remedies[index] = remedy;
        self.announce().await.map(|()| answer)
    }

    async fn deliver(&self, remedy: &Remedy) -> Result<Stage> {
        let now = self.repo.pull_request(self.pull.number).await?;
        let (Some(proposal), Some(branch), PullState::Open) =
            (&remedy.proposal, &now.head_branch, now.state)
        else {
            return Ok(Stage::Skipped(
                "The pull request was closed while I worked, or the patch was too large to keep."
                    .into(),
            ));
        };
        let courier = Courier {
            repo: &self.repo,
            clone_url: &now.clone_url,
            target: fetch(&self.bot.settings, &self.repo, &now).await?,
        };
        let delivery = repository_settings(&self.bot.settings, &courier.target).await?.fix.delivery;
        let commits = (self.is_own() || delivery == Some(Delivery::Commit))
            && remedy.verification != Some(Verification::Failing);
        // If someone has pushed meanwhile, their work stays as it is, and ours goes beside it.
        if commits && *branch != now.default_branch && !self.repo.is_protected(branch).await? {
            let (scratch, tip, fixed) =
                (courier.target.scratch.clone(), now.head.clone(), remedy.head.clone());
            let fits = tokio::task::spawn_blocking(move || {
                tip == fixed || (scratch.is_ours(&tip) && scratch.is_ancestor(&fixed, &tip))
            })
            .await?;
            if fits && let Ok(commit) = courier.push(remedy, proposal, branch).await {
                return Ok(Stage::Committed(commit));
            }
        }
        // A pull request for the repair would fail its own CI, and be repaired in turn.
        if remedy.key.starts_with("ci ") {
            return Ok(Stage::Skipped(
                "My repair fails the checks, or could not be committed here.".into(),
            ));
        }
        let preface = format!("A fix for #{}.", self.pull.number);
        courier
            .propose(
                remedy,
                proposal,
                branch,
                format!("Fix: {}", fixes::title(&remedy.title)),
                &preface,
            )
            .await
    }

    /// Carries out an `ask` that no comment made, and answers it in the conversation.
    pub(super) async fn fix_and_tell(&mut self, ask: Ask) -> Result<()> {
        let marker = Marker::Remedied(ask.key.clone());
        if self.has_posted(&marker) {
            return Ok(());
        }
        let answer = self.fix(ask).await?;
        self.say(None, &answer, &marker).await
    }

    /// Fixes the findings that are grave enough, if the operator allows it. A finding has one such
    /// attempt, even if it comes back, as when a person reverts our fix.
    pub(super) async fn autofix(&mut self) -> Result<()> {
        let (settings, docket) = (&self.bot.settings.fixing, &self.docket);
        let is_due = !self.is_shadow
            && !self.was_superseded
            && !docket.is_paused
            && self.pull.state == PullState::Open
            && self.seal.signs();
        let (Some(least), Some(branch), true) = (settings.autofix, &self.pull.head_branch, is_due)
        else {
            return Ok(());
        };
        let key = format!("unasked {}", self.pull.head);
        let earlier = || docket.remedies.iter().filter(|remedy| remedy.key != key);
        let tried = docket
            .entries
            .iter()
            .filter(|entry| earlier().any(|remedy| remedy.findings.contains(&entry.number)));
        let tried: Vec<_> =
            tried.map(|entry| (&entry.finding.location.path, &entry.finding.quote)).collect();
        let fresh = docket.open().filter(|entry| {
            entry.finding.severity >= least
                && !tried.contains(&(&entry.finding.location.path, &entry.finding.quote))
        });
        let findings: Vec<u32> = fresh.map(|entry| entry.number).collect();
        if findings.is_empty() {
            return Ok(());
        }
        // A pull request of ours is itself a round, and its branch has a number for each before it.
        let rounds_before =
            if self.is_own() { branch.matches('-').count().saturating_sub(1) } else { 0 };
        if rounds_before + earlier().filter(|remedy| remedy.key.starts_with("unasked")).count()
            >= settings.rounds
        {
            return self.say(None, fixes::HAND_OVER, &Marker::HandOver).await;
        }
        self.fix_and_tell(Ask::of(key, "", &self.pull.head, findings)).await
    }

    /// Keeps the dashboard's record of a pull request of ours true.
    pub(super) async fn record_own_state(&self) -> Result<()> {
        let Some(store) = self.bot.store.as_ref().filter(|_| self.is_own()) else { return Ok(()) };
        let state = match self.pull.state {
            PullState::Open => "opened",
            PullState::Closed => "closed",
            PullState::Merged => "merged",
        };
        store.settle_fix(&self.address(), state).await
    }

    /// Marks the findings for which a pull request of ours was merged.
    pub(super) async fn credit_fixes(&mut self) -> Result<()> {
        for remedy in &self.docket.remedies {
            if let Stage::Opened(number) = remedy.stage
                && self.repo.pull_request(number).await?.state == PullState::Merged
            {
                self.docket
                    .entries
                    .iter_mut()
                    .filter(|entry| remedy.findings.contains(&entry.number))
                    .for_each(|entry| entry.is_autofixed = true);
            }
        }
        Ok(())
    }
}
