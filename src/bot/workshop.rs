//! What every fix goes through, whether for a finding, an issue or a failed CI: the attempt, and
//! then our branch and our pull request.

use anyhow::Result;
use jiff::Timestamp;

use super::Bot;
use super::checkout::{remote, repository_settings};
use crate::budget::Budget;
use crate::code::Codebase;
use crate::docket::{Proposal, Remedy, Stage};
use crate::fix::{self, Attempt, Request, Verification};
use crate::forge::{NewPull, Repository};
use crate::git::{Checkout, ObjectId};
use crate::model::{Models, Retrievers};
use crate::report::fixes;
use crate::sandbox::Sandbox;

/// One attempt, before it is made.
pub(super) struct Order<'a> {
    /// The code to fix.
    pub checkout: &'a Checkout,
    pub request: Request,
    pub budget: &'a Budget,
    /// Whether the patch follows the words of someone without write access.
    pub is_a_strangers: bool,
}

impl Remedy {
    /// A request that has had no attempt yet.
    pub(super) fn asked(
        key: String,
        by: &str,
        head: &ObjectId,
        branch: String,
        title: &str,
    ) -> Self {
        let (by, head, title, stage) =
            (by.to_owned(), head.clone(), title.to_owned(), Stage::Failed(String::new()));
        Self {
            key,
            by,
            findings: Vec::new(),
            thread: None,
            head,
            branch,
            at: Timestamp::now(),
            title,
            verification: None,
            stage,
            proposal: None,
            sent_by: None,
        }
    }
}

impl Bot {
    /// Runs `work` with a plan for the fixer, once there is room for one more.
    pub(super) async fn with_fixer<T>(
        &self,
        models: &Models,
        budget: &Budget,
        work: impl AsyncFnOnce(&fix::Plan<'_>) -> Result<T>,
    ) -> Result<T> {
        let _room = self.fixers.acquire().await.expect("the semaphore is never closed");
        let listener = &|event: fix::Event<'_>| {
            if let fix::Event::Trouble(trouble) = event {
                tracing::warn!(trouble = trouble.lines().next(), "a fix could not run everything");
            }
        };
        let sandbox = &Sandbox::new(&self.settings.sandbox);
        work(&fix::Plan {
            models,
            retrievers: &Retrievers::new(&self.settings.retrieval)?,
            budget,
            organisation: &self.settings.rules,
            sandbox,
            check: None,
            listener,
        })
        .await
    }

    /// Makes the attempt, and brings `remedy` up to date. Returns the patch as people are shown it.
    pub(super) async fn attempt(
        &self,
        models: &Models,
        order: Order<'_>,
        remedy: &mut Remedy,
    ) -> Result<String> {
        let code = Codebase::new(order.checkout.clone(), self.settings.redactor());
        let attempt = self
            .with_fixer(models, order.budget, async |plan| {
                fix::fix(code, plan, &order.request).await
            })
            .await?;
        self.receive(&attempt, order.checkout, order.is_a_strangers, remedy).await
    }

    /// The same for an `attempt` at `checkout` that has been made.
    pub(super) async fn receive(
        &self,
        attempt: &Attempt,
        checkout: &Checkout,
        is_a_strangers: bool,
        remedy: &mut Remedy,
    ) -> Result<String> {
        remedy.at = Timestamp::now();
        let patch = match attempt {
            Attempt::Fixed(patch) => patch,
            Attempt::Skipped { reason } => {
                remedy.stage = Stage::Skipped(reason.clone());
                return Ok(String::new());
            }
            Attempt::Failed { error, capped } => {
                tracing::warn!(error, "a fix failed");
                remedy.stage = Stage::Failed(fixes::failure(*capped));
                return Ok(String::new());
            }
        };

        let (account, diff) = (fixes::account(patch), fixes::diff(patch));
        let holds_all = repository_settings(&self.settings, checkout).await?.fix.approval;
        let holds = [(is_a_strangers, fixes::FROM_A_STRANGER), (holds_all, fixes::BY_SETTING)];
        let hold = patch
            .needs_approval
            .clone()
            .or(holds.into_iter().find_map(|(holds, why)| holds.then(|| why.to_owned())));
        remedy.stage = hold.map_or(Stage::Undelivered("it has not been sent".into()), Stage::Held);
        (remedy.title, remedy.verification) = (patch.title.clone(), Some(patch.verification));
        let (checkout, tree, files) = (checkout.clone(), patch.tree.clone(), patch.files.clone());
        let splices = tokio::task::spawn_blocking(move || {
            checkout.scratch.splices(&checkout.head, &tree, &files)
        })
        .await??;
        let shown = format!("{diff}\n\n{account}");
        remedy.proposal = Some(Proposal { splices, account });
        Ok(shown)
    }

    /// Whether what we push may start no CI, as is so with a workflow's own token.
    pub(super) async fn ci_caveat(&self, remedy: &Remedy) -> Result<String> {
        let is_delivered = matches!(remedy.stage, Stage::Opened(_) | Stage::Committed(_));
        Ok(if is_delivered && self.forge.login().await?.is_none() {
            format!("\n\n{}", fixes::NO_CI)
        } else {
            String::new()
        })
    }
}

/// Takes a patch to the forge.
pub(super) struct Courier<'a> {
    pub repo: &'a Repository<'a>,
    pub clone_url: &'a str,
    /// The branch that the patch is for, as it stands now.
    pub target: Checkout,
}

impl Courier<'_> {
    /// Pushes the patch of `remedy` to `branch`, on top of the commit that it was made for.
    pub async fn push(
        &self,
        remedy: &Remedy,
        proposal: &Proposal,
        branch: &str,
    ) -> Result<ObjectId> {
        let (remote, scratch) =
            (remote(self.repo, self.clone_url).await?, self.target.scratch.clone());
        let (remedy, splices, branch) =
            (remedy.clone(), proposal.splices.clone(), branch.to_owned());
        tokio::task::spawn_blocking(move || {
            let message = format!("{}\n\nA model wrote this patch.\n", fixes::title(&remedy.title));
            let commit = scratch.commit(
                &scratch.spliced(&remedy.head, &splices)?,
                &remedy.head,
                &message,
                remedy.at.as_second(),
            )?;
            scratch.push(&remote, &commit, &branch).map(|()| commit)
        })
        .await?
    }

    /// Pushes our branch, and opens its pull request onto `base`, with `preface` above the account.
    pub async fn propose(
        &self,
        remedy: &Remedy,
        proposal: &Proposal,
        base: &str,
        title: String,
        preface: &str,
    ) -> Result<Stage> {
        let (scratch, fixed, tip) =
            (self.target.scratch.clone(), remedy.head.clone(), self.target.head.clone());
        // Our branch would bring back whatever a force-push removed.
        if !tokio::task::spawn_blocking(move || scratch.is_ancestor(&fixed, &tip)).await? {
            return Ok(Stage::Skipped(fixes::MOVED.into()));
        }
        if let Err(error) = self.push(remedy, proposal, &remedy.branch).await {
            tracing::warn!(error = format!("{error:#}"), "could not push a fix");
            return Ok(Stage::Undelivered(
                "I could not push it, which needs write access to contents".into(),
            ));
        }
        let pull = NewPull {
            title,
            body: format!("{preface}\n\n{}", proposal.account),
            head: remedy.branch.clone(),
            base: base.to_owned(),
            draft: remedy.verification == Some(Verification::Failing),
        };
        match self.repo.open_pull(&pull).await {
            Ok(number) => Ok(Stage::Opened(number)),
            Err(error) => {
                tracing::warn!(%error, "could not open a fix's pull request");
                Ok(Stage::Undelivered(format!(
                    "I could not open a pull request for `{}`, where I have pushed it",
                    remedy.branch
                )))
            }
        }
    }
}
