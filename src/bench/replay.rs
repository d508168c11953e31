//! Scores bucketing and juries on recorded passes, with no model.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::juries::{self, Labels, Trial};
use crate::finding::Location;
use crate::review::bucket::{self, Bar, Report};

/// The recording that comes with the program.
pub const BUILT_IN: &str = include_str!("../../bugbench/passes.jsonl");

/// Bucketing compares every pair. The largest jury's passes may report 1,600 findings in all.
const MAX_FINDINGS: usize = 5_000;

/// One line of a recording: what several passes found in one change.
#[derive(Deserialize)]
pub(super) struct Recorded {
    id: String,
    /// How many passes there were, those that found nothing included.
    pub passes: Option<usize>,
    pub findings: Vec<RecordedFinding>,
    /// What is known of each bug, by its label.
    #[serde(default)]
    pub bugs: HashMap<String, Labels>,
}

#[derive(Deserialize)]
pub(super) struct RecordedFinding {
    pub pass: usize,
    pub confidence: Option<f64>,
    title: Option<String>,
    description: String,
    path: Option<String>,
    start_line: Option<u32>,
    end_line: Option<u32>,
    /// Findings with the same label are the same bug. Those with none are not scored.
    pub bug: Option<String>,
}

/// The buckets of one change.
#[derive(Debug, Serialize)]
pub struct Bucketed {
    /// The change.
    pub id: String,
    /// The indexes of its findings, in buckets.
    pub buckets: Vec<Vec<usize>>,
}

/// How bucketing did, over the pairs of labelled findings within each change.
#[derive(Debug, Serialize)]
pub struct Replay {
    /// The share of pairs put together that are one bug; `None` if there are no such pairs.
    pub precision: Option<f64>,
    /// The share of pairs that are one bug and were put together.
    pub recall: Option<f64>,
    /// The harmonic mean of the two.
    pub f1: Option<f64>,
    /// What juries of each size and quorum would have said, if the bugs are labelled.
    juries: Vec<Trial>,
    /// Each change's buckets.
    pub changes: Vec<Bucketed>,
}

/// Buckets and scores `recording`, which has one JSON object a line.
pub fn replay(recording: &str) -> Result<Replay> {
    let (mut changes, mut joined, mut same, mut right) = (Vec::new(), 0, 0, 0);
    let recorded: Vec<Recorded> = super::read_lines(recording, "recorded change")?;
    for Recorded { id, findings, .. } in &recorded {
        ensure!(
            findings.len() <= MAX_FINDINGS,
            "{id} has over the limit of {MAX_FINDINGS} findings"
        );
        let mut buckets = bucket(&findings.iter().collect::<Vec<_>>());
        buckets.iter_mut().for_each(|bucket| bucket.sort_unstable());
        let label = |index: &usize| findings[*index].bug.as_deref();
        same += pairs(buckets.iter().flatten().filter_map(label));
        for bucket in &buckets {
            joined += pairs(bucket.iter().filter_map(label).map(|_| ""));
            right += pairs(bucket.iter().filter_map(label));
        }
        changes.push(Bucketed { id: id.clone(), buckets });
    }
    let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    Ok(Replay {
        precision: share(right, joined),
        recall: share(right, same),
        f1: share(2 * right, joined + same),
        juries: juries::try_all(&recorded),
        changes,
    })
}

/// The indexes of `findings` in buckets, each with its most typical first.
pub(super) fn bucket(findings: &[&RecordedFinding]) -> Vec<Vec<usize>> {
    let locate = |found: &&RecordedFinding| {
        let start = found.start_line?;
        Some(Location::new(
            found.path.as_ref()?,
            start..=found.end_line.unwrap_or(start).max(start),
        ))
    };
    let locations: Vec<_> = findings.iter().map(locate).collect();
    let reports = findings.iter().zip(&locations).map(|(found, location)| Report {
        source: found.pass,
        title: found.title.as_deref().unwrap_or_default(),
        description: &found.description,
        location: location.as_ref(),
    });
    bucket::buckets(&reports.collect::<Vec<_>>(), Bar::JURY)
}

/// How many pairs of `labels` are equal.
fn pairs<'a>(labels: impl Iterator<Item = &'a str>) -> usize {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    labels.for_each(|label| *counts.entry(label).or_default() += 1);
    counts.values().map(|count| count * (count - 1) / 2).sum()
}

impl fmt::Display for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let buckets = || self.changes.iter().flat_map(|change| &change.buckets);
        let findings: usize = buckets().map(Vec::len).sum();
        writeln!(
            f,
            "{} changes, {findings} findings, {} buckets",
            self.changes.len(),
            buckets().count()
        )?;
        let score = |score: Option<f64>| score.map_or("none".into(), |score| format!("{score:.3}"));
        writeln!(
            f,
            "Pairwise precision {}, recall {}, F1 {}",
            score(self.precision),
            score(self.recall),
            score(self.f1)
        )?;
        if self.juries.is_empty() { Ok(()) } else { write!(f, "\n{}", juries::table(&self.juries)) }
    }
}
