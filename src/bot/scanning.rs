//! The standing scan of a repository's default branch, and the issues that come of it.

use anyhow::Result;
use tokio::sync::watch;

use super::Bot;
use super::checkout::check_out_default;
use super::money::Purse;
use crate::budget::Budget;
use crate::code::Codebase;
use crate::forge::{Origin, PullAddress, Repository};
use crate::report::{fixes, scanned};
use crate::review::Plan;
use crate::scan::{self, Assignment};
use crate::store::{Job, NewReview, PullFacts, Store, now};

/// The label of the issues that we file.
const LABEL: &str = "bugjury-scan";
/// A first scan can find dozens. The rest wait for the next.
const MAX_ISSUES: usize = 5;

impl Bot {
    /// Scans on from where the last scan of `repo` ended.
    pub(super) async fn scan(
        &self,
        repo: &Repository<'_>,
        on: &PullAddress,
        job: Option<&Job>,
    ) -> Result<()> {
        let (Some(store), Some(models)) = (&self.store, self.models.as_deref()) else {
            return Ok(());
        };
        let (settings, origin) = (&self.settings, repo.origin().await?);
        let checkout = check_out_default(settings, repo, &origin).await?;
        let (head, tries) = (checkout.head.clone(), job.map(|job| format!("job {}", job.id)));
        let budget = Budget::new(settings.max_cost);
        let budget = Purse {
            on: on.clone(),
            budget,
            tries,
            is_a_strangers: false,
            spent_usd: None,
            bot: self,
        }
        .open()
        .await?;

        let coverage = store.coverage(&on.repo).await?;
        let (progress, mut heard) = watch::channel(coverage.clone());
        let assignment = Assignment {
            path: "",
            coverage,
            is_afresh: false,
            checkpoint: &|coverage| _ = progress.send(coverage.clone()),
        };
        let save = async {
            loop {
                heard.changed().await?;
                let coverage = heard.borrow_and_update().clone();
                store.save_coverage(&on.repo, &coverage).await?;
            }
        };
        let plan = Plan::new(Some(models), &budget, &settings.rules);
        let scanned = tokio::select! {
            scanned = scan::scan(Codebase::new(checkout, settings.redactor()), &plan, assignment) => scanned,
            failure = save => failure,
        };

        if budget.usage().total.calls > 0 {
            let facts =
                PullFacts { address: on.clone(), author: "", is_shadow: false, variant: "" };
            let cost_usd = budget.usage().total.cost_usd;
            let work = NewReview {
                head: &head,
                status: "scanned",
                asked_at: now(),
                cost_usd,
                trace: None,
                transcripts: Vec::new(),
            };
            store.record_review(&facts, work).await?;
        }
        let scanned = scanned?;
        scanned
            .review
            .problems
            .iter()
            .for_each(|problem| tracing::warn!(problem, "a scan fell short"));
        store.record_scan(&on.repo, &head, &scanned).await?;
        self.file_issues(store, repo, job).await
    }

    async fn file_issues(
        &self,
        store: &Store,
        repo: &Repository<'_>,
        job: Option<&Job>,
    ) -> Result<()> {
        let Some(least) = self.settings.fixing.scan_issues else { return Ok(()) };
        // Asked afresh, since the repository may have become public during the scan.
        let (Origin { private, .. }, mut unfiled) =
            (repo.origin().await?, store.unfiled(repo.name()).await?);
        unfiled.retain(|(_, finding)| {
            finding.severity >= least && (private || !finding.is_sensitive())
        });
        unfiled.sort_by_cached_key(|(_, finding)| finding.rank());
        for (id, finding) in unfiled.into_iter().take(MAX_ISSUES) {
            self.ensure_held(job).await?;
            let body = scanned::issue(&finding, &self.settings.fixing.label);
            let number = repo.open_issue(&fixes::title(&finding.title), &body, LABEL).await?;
            store.record_filing(id, number).await?;
        }
        Ok(())
    }
}
