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
mod news;
mod outcome;
mod plan;
mod pool;
mod prior;
#[cfg(test)]
mod properties;
mod quote;
mod recheck;
mod remarks;
mod secrets;
mod shuffle;
mod skip;
mod suggestion;
mod trace;
mod validate;
mod vote;

use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;

pub use dedupe::is_repeat;
pub use outcome::{FileSummary, Review, Status};
pub use plan::{Event, Jury, Plan};
pub use prior::{Known, Prior, Remark};
pub use skip::{SkipReason, Skipped, worth_reading};
pub use trace::{Bucket, Trace};
pub use vote::Support;

use crate::agent::Workspace;
use crate::code::Codebase;
use crate::config::RuleFile;
use crate::finding::Finding;
use news::News;
use plan::Session;

/// Our own instructions for the jury and the validator.
pub const PROMPTS: [&str; 2] = [find::PROMPT, validate::PROMPT];

/// Reads the change in `code` under its rules. The review so far only names its files.
pub async fn open(
    code: Codebase,
    organisation: &Arc<[RuleFile]>,
) -> Result<(Arc<Workspace>, Review)> {
    let organisation = organisation.clone();
    tokio::task::spawn_blocking(move || gather::gather(code, &organisation)).await?
}

/// Reviews the change in `code`, given what has gone before.
///
/// An error means that the change could not be read. A model's failures are in the review.
pub async fn review(code: Codebase, plan: &Plan<'_>, prior: &Prior) -> Result<Review> {
    let (workspace, mut review) = open(code, plan.organisation).await?;
    let news = News::of(&workspace, plan, prior, &mut review).await;
    let session = Session::start(plan, &workspace, &mut review).await?;

    let mut findings = check::check(&workspace, &mut review).await;
    if let Some(session) = &session {
        findings.extend(deliberate(&session.reading(news.as_ref()), &mut review).await?);
    }
    let findings = filter::filter(findings, &workspace.rules.settings, &mut review.dropped);
    let (mut findings, unmet) = dedupe::dedupe(&workspace, findings, prior, &mut review).await;
    // A match in a file that no push has touched since was judged by an earlier review.
    findings.retain(|finding| {
        !finding.is_mechanical() || news.as_ref().is_none_or(|news| news.touches(finding))
    });

    let is_unchanged =
        news.as_ref().is_some_and(News::is_empty) || prior.judged.as_ref() == Some(&review.head);
    let (rechecked, verdicts) = futures::join!(
        recheck::recheck(session.as_ref(), unmet, prior, is_unchanged, &review),
        validate::validate(session.as_ref(), findings, &prior.remarks),
    );
    recheck::record(rechecked, &mut review);
    validate::record(session.as_ref(), verdicts, &mut review);
    Ok(review.conclude(plan))
}

/// Steps 2 to 5: what the juries agree on.
async fn deliberate(session: &Session<'_>, review: &mut Review) -> Result<Vec<Finding>> {
    let (jury, bundles) = afford::afford(session, bundle::split(session).await?, review);
    let panels = join_all(bundles.iter().map(|bundle| find::find(session, jury, bundle))).await;
    panels.iter().for_each(|panel| review.note_panel(panel));
    let polls = pool::pool(session, &panels).await;
    let elected = vote::vote(polls, jury.quorum, &mut review.dropped);
    Ok(join_all(elected.into_iter().map(|poll| merge::reword(session, poll))).await)
}
