//! What a review did, in a form that is kept: each bucket, its votes, and what became of it.

use serde::{Deserialize, Serialize};

use super::{Review, Skipped};
use crate::budget::Usage;
use crate::finding::{Ballot, Category, DropReason, Finding, Location, Severity};

/// The record of one review.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    /// How many files the change has.
    pub files: usize,
    /// Whether the jury read only what was new.
    pub is_increment: bool,
    /// How many passes finished.
    pub passes: usize,
    /// The findings, and then what was dropped.
    pub buckets: Vec<Bucket>,
    /// The files that were not read in full.
    pub skipped: Vec<Skipped>,
    /// Why it is not complete.
    pub problems: Vec<String>,
    /// What else to know.
    pub notes: Vec<String>,
    /// What it used.
    pub usage: Usage,
}

/// One suspected bug, with every report of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in a finding")]
pub struct Bucket {
    pub location: Location,
    pub title: String,
    pub description: String,
    pub severity: Severity,
    pub category: Category,
    pub votes: usize,
    pub passes: usize,
    pub ballots: Vec<Ballot>,
    /// The rule that it was made under, or that forbade it.
    pub rule: Option<String>,
    /// Whether an earlier review had found it.
    pub is_earlier: bool,
    /// The step that dropped it, if one did.
    pub dropped: Option<DropReason>,
    /// That step's account, or the validator's.
    pub detail: String,
}

impl Trace {
    /// The record of `review`.
    pub fn of(review: &Review) -> Self {
        let bucket = |finding: &Finding, dropped: Option<DropReason>, detail: &str| Bucket {
            location: finding.location.clone(),
            title: finding.title.clone(),
            description: finding.description.clone(),
            severity: finding.severity,
            category: finding.category,
            votes: finding.votes,
            passes: finding.passes,
            ballots: finding.ballots.clone(),
            rule: finding.rule.as_ref().map(|rule| rule.name()),
            is_earlier: finding.earlier.is_some(),
            dropped,
            detail: detail.to_owned(),
        };
        let kept = review.findings.iter().map(|finding| bucket(finding, None, &finding.evidence));
        let dropped =
            review.dropped.iter().map(|it| bucket(&it.finding, Some(it.reason), &it.detail));
        Self {
            files: review.files.len(),
            is_increment: review.since.is_some(),
            passes: review.passes,
            buckets: kept.chain(dropped).collect(),
            skipped: review.skipped.clone(),
            problems: review.problems.clone(),
            notes: review.notes.clone(),
            usage: review.usage.clone(),
        }
    }

    /// How many new findings it made.
    pub fn found(&self) -> usize {
        self.buckets.iter().filter(|bucket| bucket.dropped.is_none() && !bucket.is_earlier).count()
    }

    /// The rule and the title of each candidate that a rule forbade.
    pub fn suppressions(&self) -> impl Iterator<Item = (&str, &str)> {
        let forbidden =
            self.buckets.iter().filter(|bucket| bucket.dropped == Some(DropReason::Rule));
        forbidden.filter_map(|bucket| Some((bucket.rule.as_deref()?, bucket.title.as_str())))
    }
}
