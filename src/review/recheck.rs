//! Decides which open findings a push has fixed. One stays open until it is shown to be fixed.

use futures::future::join_all;

use super::dedupe::Relocated;
use super::plan::Session;
use super::{Prior, Review};
use crate::agent::AgentError;
use crate::finding::Finding;
use crate::resolve::{self, Resolution};

/// One open finding, and whether it is fixed.
pub(super) type Rechecked = (Finding, Result<bool, AgentError>);

/// Asks the judge about each of `unmet`, unless the code `is_unchanged` since it was last asked.
pub(super) async fn recheck(
    session: Option<&Session<'_>>,
    unmet: Vec<Relocated>,
    prior: &Prior,
    is_unchanged: bool,
    review: &Review,
) -> Vec<Rechecked> {
    let is_fixed = async |Relocated { index, finding, is_there }: &Relocated| {
        let earlier = &prior.findings[*index].finding;
        match session {
            _ if is_unchanged || earlier.head == review.head => Ok(false),
            // A rule finds its own again for as long as they are there, in any file that it reads.
            _ if finding.is_mechanical() => Ok(!is_there
                || review.skipped.iter().all(|skipped| skipped.path != finding.location.path)),
            Some(session) => {
                Ok(resolve::judge(session.crew, earlier).await?.resolution == Resolution::Resolved)
            }
            None => Ok(false),
        }
    };
    let answers = join_all(unmet.iter().map(is_fixed)).await;
    unmet.into_iter().map(|unmet| unmet.finding).zip(answers).collect()
}

pub(super) fn record(rechecked: Vec<Rechecked>, review: &mut Review) {
    for (finding, is_fixed) in rechecked {
        match is_fixed {
            Ok(true) => review.fixed.extend(finding.earlier),
            Ok(false) => review.findings.push(finding),
            Err(error) => {
                review.fall_short(error.to_string());
                review.findings.push(finding);
            }
        }
    }
}
