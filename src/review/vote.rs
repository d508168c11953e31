//! Step 4: a bucket becomes a finding if enough passes are in it.

use std::collections::HashSet;

use super::find::Candidate;
use super::merge::merge;
use super::plan::Jury;
use super::pool::Poll;
use crate::finding::{DropReason, Dropped, Finding};

/// A candidate that is less sure than this is not worth another pass.
const WORTH_A_PASS: f64 = 0.4;

/// How many different passes are in `bucket`.
pub(super) fn votes(bucket: &[&Candidate]) -> usize {
    bucket.iter().map(|candidate| (candidate.bundle, candidate.pass)).collect::<HashSet<_>>().len()
}

/// What stands behind one bucket.
#[derive(Clone, Copy, Debug)]
pub struct Support {
    /// How many passes are in it.
    pub votes: usize,
    /// How sure its surest candidate is.
    pub confidence: f64,
}

impl Support {
    /// That of `bucket`. A candidate that is not wanted gives no reason to be sure.
    pub(super) fn of(bucket: &[&Candidate], is_wanted: impl Fn(&Finding) -> bool) -> Self {
        let wanted = bucket.iter().map(|it| &it.finding).filter(|finding| is_wanted(finding));
        let confidence = wanted.map(|finding| finding.confidence).fold(0.0, f64::max);
        Self { votes: votes(bucket), confidence }
    }
}

impl Jury {
    /// Whether, after so many `seats`, a likely bug is short of the quorum and could still reach it.
    pub fn is_split(&self, seats: usize, buckets: impl IntoIterator<Item = Support>) -> bool {
        buckets.into_iter().any(|Support { votes, confidence }| {
            confidence >= WORTH_A_PASS
                && (votes + 1..=votes + self.most - seats).contains(&self.quorum)
        })
    }
}

/// The polls that reach the quorum. A pass that failed is no vote against.
pub(super) fn vote<'a>(
    polls: Vec<Poll<'a>>,
    quorum: usize,
    dropped: &mut Vec<Dropped>,
) -> Vec<Poll<'a>> {
    let (elected, defeated): (Vec<_>, Vec<_>) =
        polls.into_iter().partition(|poll| votes(&poll.candidates) >= quorum.min(poll.passes()));
    dropped.extend(defeated.iter().map(|poll| {
        let (votes, passes) = (votes(&poll.candidates), poll.passes());
        let detail =
            format!("{votes} of {passes} passes reported it, and {} must.", quorum.min(passes));
        merge(&poll.candidates, passes).dropped(DropReason::TooFewVotes, detail)
    }));
    elected
}
