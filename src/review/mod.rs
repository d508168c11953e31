//! The review: a checkout goes in, a [`Review`] comes out. It knows of no forge and no terminal.
//! Each step has a file of its name, and records what it drops and why.

mod afford;
mod anchor;
mod brief;
pub mod bucket;
mod bundle;
mod candour;
mod check;
mod cite;
mod context;
mod dedupe;
mod filter;
mod find;
mod gather;
mod lineage;
mod merge;
mod outcome;
mod plan;
#[cfg(test)]
mod properties;
mod quote;
mod secrets;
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
    let organisation = plan.organisation.clone();
    let gathered = tokio::task::spawn_blocking(move || gather::gather(code, &organisation));
    let (workspace, mut review) = gathered.await??;
    let session = Session::start(plan, &workspace, &mut review).await?;
    let settings = &workspace.rules.settings;

    let mut findings = check::check(&workspace, &mut review).await;
    if let Some(session) = &session {
        let (jury, bundles) = afford::afford(session, bundle::split(session).await?, &mut review);
        let panels = join_all(bundles.iter().map(|bundle| find::find(session, jury, bundle))).await;
        let mut merges = Vec::new();
        for panel in &panels {
            review.note_panel(panel);
            let buckets = bucket::candidates(&panel.candidates);
            let elected = vote::vote(buckets, panel, jury.quorum, &mut review.dropped);
            merges.extend(
                elected.into_iter().map(|bucket| merge::reword(session, bucket, panel.finished)),
            );
        }
        findings.extend(join_all(merges).await);
    }
    let findings = filter::filter(findings, settings, &mut review.dropped);
    let findings = dedupe::dedupe(&workspace, findings, earlier, &mut review).await;
    validate::validate(session.as_ref(), findings, &mut review).await;

    Ok(review.conclude(plan))
}
