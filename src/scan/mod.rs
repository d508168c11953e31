//! The scan: the jury over code as it stands, riskiest first, for as long as the money lasts.
//!
//! Each batch of files is reviewed whole, as a change that adds them to the rest of the code. What
//! has been covered comes in and goes out as a value, so that the next scan continues.

mod batch;
mod coverage;
mod risk;
mod tally;

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

pub use coverage::Coverage;

use crate::agent::Crew;
use crate::code::Codebase;
use crate::diff::Side;
use crate::review::{self, Jury, Plan, Prior, Review};
use crate::rules::Gravity;
use tally::Tally;

const BRIEFING: &str = include_str!("briefing.md");

/// One bad batch may be the fault of its files. Two in a row are the model's.
const MAX_FAILURES: usize = 2;

/// Which code a scan is for, and where it starts.
pub struct Assignment<'a> {
    /// A file or a folder, from the root and with no slash at its end; empty for everything.
    pub path: &'a str,
    /// What earlier scans have covered.
    pub coverage: Coverage,
    /// Whether files under `path` are read even if they are covered.
    pub is_afresh: bool,
    /// Gets the coverage after each batch, so that an interruption loses only the one under way.
    pub checkpoint: &'a (dyn Fn(&Coverage) + Sync),
}

/// What a scan found. Its JSON form is that of a review, with `coverage` for the extent.
#[derive(Debug, Serialize)]
pub struct Scanned {
    /// All batches as one review, with the findings of earlier scans in files that have not changed.
    /// It is complete only if no file remains.
    #[serde(flatten)]
    pub review: Review,
    /// How far it got.
    #[serde(rename = "coverage")]
    pub extent: Extent,
    /// What the next scan should be given.
    #[serde(skip)]
    pub coverage: Coverage,
}

/// How much of the assigned code is covered.
#[derive(Debug, Default, Serialize)]
pub struct Extent {
    /// How many files this scan covered.
    pub read: usize,
    /// How many were covered before, and have not changed.
    pub earlier: usize,
    /// How many of the findings are remembered from those.
    pub earlier_findings: usize,
    /// The files that are not covered.
    pub remaining: Vec<String>,
}

/// Scans the head of `code`, under the rules of its trusted commit and on the budget of `plan`.
///
/// An error means that the code could not be read. A model's failures are in the review.
pub async fn scan(code: Codebase, plan: &Plan<'_>, assignment: Assignment<'_>) -> Result<Scanned> {
    let Assignment { path, mut coverage, is_afresh, checkpoint } = assignment;
    let models =
        plan.models.context("a scan needs a model; set a provider's key or BUGJURY_MODEL")?;
    let (workspace, review) = review::open(code, plan.organisation).await?;
    let mut mistakes = review.mistakes.iter().filter(|_| plan.is_strict);
    if let Some(mistake) = mistakes.find(|mistake| mistake.gravity == Gravity::Fatal) {
        bail!("{mistake}");
    }
    let root = path.to_owned();
    let rank = move |workspace: &_| risk::rank(workspace, |file| is_within(file, &root));
    let mut queue = workspace.blocking(rank).await?;
    let place = if path.is_empty() { "this repository" } else { path };
    ensure!(
        !queue.is_empty() || !plan.is_strict,
        "{place} has no source file to scan, or the settings ignore them all"
    );

    coverage.prune(&*workspace.code.tree(Side::New)?);
    coverage.forget(|file| is_afresh && is_within(file, path));
    let mut tally = Tally::new(review, coverage, &mut queue);

    models.prepare().await;
    let effort = plan.effort.or(workspace.rules.settings.effort).unwrap_or_default();
    let jury = Jury::new(effort, plan.passes, plan.quorum)?;
    let crew =
        Crew { models, budget: plan.budget, workspace: &workspace, effort, is_hurried: false };
    let (plan, mut failures) = (Plan { briefing: BRIEFING, ..*plan }, 0);
    while failures < MAX_FAILURES {
        let batch = batch::take(&mut queue, crew, jury.least);
        if batch.is_empty() {
            break;
        }
        let change = batch::as_change(workspace.code.checkout(), &batch).await?;
        let code = Codebase::new(change, workspace.code.redactor().clone());
        let part = review::review(code, &plan, &Prior::default()).await?;
        failures = if tally.add(batch, part) { 0 } else { failures + 1 };
        checkpoint(&tally.coverage);
    }
    let is_broke = !queue.is_empty() && failures < MAX_FAILURES;
    Ok(tally.conclude(queue, is_broke, plan.budget))
}

fn is_within(file: &str, path: &str) -> bool {
    path.is_empty()
        || file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
