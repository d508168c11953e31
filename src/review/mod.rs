//! The review: a checkout goes in, a [`Review`] comes out. It knows of no forge and no terminal.
//! Each step has a file of its name, and records what it drops and why.

mod anchor;
mod brief;
pub mod bucket;
mod bundle;
mod dedupe;
mod filter;
mod find;
mod gather;
mod merge;
mod outcome;
mod plan;
#[cfg(test)]
mod properties;
mod quote;
mod shuffle;
mod skip;
mod suggestion;
mod validate;
mod vote;

use anyhow::Result;
use futures::future::join_all;

pub use dedupe::Earlier;
pub use outcome::{FileSummary, Review, Status};
pub use plan::{Event, Jury, Plan};
pub use skip::{SkipReason, Skipped};

use crate::code::Codebase;
use plan::Session;

/// Reviews the change in `code`, given the findings that `earlier` reviews of it posted.
///
/// An error means that the change could not be read. A model's failures are in the review.
pub async fn review(code: Codebase, plan: &Plan<'_>, earlier: &[Earlier]) -> Result<Review> {
    let (workspace, mut review) = tokio::task::spawn_blocking(|| gather::gather(code)).await??;
    let bundles = bundle::split(&workspace.diff);
    let session = Session::start(plan, &workspace, &review, bundles.len());

    let mut findings = Vec::new();
    for panel in join_all(bundles.iter().map(|bundle| find::find(&session, bundle))).await {
        review.note_panel(&panel);
        let buckets = bucket::candidates(&panel.candidates);
        let elected = vote::vote(buckets, &panel, plan.jury.quorum, &mut review.dropped);
        findings.extend(elected.iter().map(|bucket| merge::merge(bucket, panel.finished)));
    }
    let findings = filter::filter(findings, &mut review.dropped);
    let findings = dedupe::dedupe(&session, findings, earlier, &mut review).await;
    validate::validate(&session, findings, &mut review).await;

    Ok(review.conclude(plan.budget.usage()))
}
