//! Step 4: a bucket becomes a finding if enough passes are in it.

use std::collections::HashSet;

use super::find::{Candidate, Panel};
use super::merge::merge;
use crate::finding::{DropReason, Dropped, Finding};

/// A candidate that is less sure than this is not worth another pass.
const WORTH_A_PASS: f64 = 0.4;

/// How many different passes are in `bucket`.
pub(super) fn votes(bucket: &[&Candidate]) -> usize {
    bucket.iter().map(|candidate| candidate.pass).collect::<HashSet<_>>().len()
}

/// Whether a likely bug is short of the quorum, and the `spare` seats could still give it one.
pub(super) fn is_split(
    buckets: &[Vec<&Candidate>],
    quorum: usize,
    spare: usize,
    is_wanted: impl Fn(&Finding) -> bool,
) -> bool {
    let is_likely = |Candidate { finding, .. }: &&Candidate| {
        finding.confidence >= WORTH_A_PASS && is_wanted(finding)
    };
    let is_within_reach = |votes: usize| votes < quorum && votes + spare >= quorum;
    buckets.iter().any(|bucket| is_within_reach(votes(bucket)) && bucket.iter().any(is_likely))
}

/// The buckets that reach the quorum. A pass that failed is no vote against.
pub(super) fn vote<'a>(
    buckets: Vec<Vec<&'a Candidate>>,
    panel: &Panel<'_>,
    quorum: usize,
    dropped: &mut Vec<Dropped>,
) -> Vec<Vec<&'a Candidate>> {
    let quorum = quorum.min(panel.finished);
    let (elected, defeated): (Vec<_>, Vec<_>) =
        buckets.into_iter().partition(|bucket| votes(bucket) >= quorum);
    dropped.extend(defeated.iter().map(|bucket| {
        let detail = format!(
            "{} of {} passes reported it, and {quorum} must.",
            votes(bucket),
            panel.finished
        );
        merge(bucket, panel.finished).dropped(DropReason::TooFewVotes, detail)
    }));
    elected
}
