//! Scores bucketing on recorded passes, with no model.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::finding::Location;
use crate::review::bucket::{self, Bar, Report};

/// Bucketing compares every pair. The largest jury's passes may report 1,600 findings in all.
const MAX_FINDINGS: usize = 5_000;

/// One line of a recording: what several passes found in one change.
#[derive(Deserialize)]
struct Recorded {
    id: String,
    findings: Vec<RecordedFinding>,
}

#[derive(Deserialize)]
struct RecordedFinding {
    pass: usize,
    title: Option<String>,
    description: String,
    path: Option<String>,
    start_line: Option<u32>,
    end_line: Option<u32>,
    /// Findings with the same label are the same bug. Those with none are not scored.
    bug: Option<String>,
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
    /// Each change's buckets.
    pub changes: Vec<Bucketed>,
}

/// Buckets and scores `recording`, which has one JSON object a line.
pub fn replay(recording: &str) -> Result<Replay> {
    let (mut changes, mut joined, mut same, mut right) = (Vec::new(), 0, 0, 0);
    for (number, line) in (1..).zip(recording.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let Recorded { id, findings } = serde_json::from_str(line)
            .map_err(|error| anyhow!("line {number} is not a recorded change: {error}"))?;
        ensure!(
            findings.len() <= MAX_FINDINGS,
            "line {number} has over the limit of {MAX_FINDINGS} findings"
        );
        let buckets = bucket(&findings);
        let label = |index: &usize| findings[*index].bug.as_deref();
        same += pairs(buckets.iter().flatten().filter_map(label));
        for bucket in &buckets {
            joined += pairs(bucket.iter().filter_map(label).map(|_| ""));
            right += pairs(bucket.iter().filter_map(label));
        }
        changes.push(Bucketed { id, buckets });
    }
    ensure!(!changes.is_empty(), "the file holds no recorded change");
    let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
    Ok(Replay {
        precision: share(right, joined),
        recall: share(right, same),
        f1: share(2 * right, joined + same),
        changes,
    })
}

fn bucket(findings: &[RecordedFinding]) -> Vec<Vec<usize>> {
    let locate = |found: &RecordedFinding| {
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
    let mut buckets = bucket::buckets(&reports.collect::<Vec<_>>(), Bar::JURY);
    buckets.iter_mut().for_each(|bucket| bucket.sort_unstable());
    buckets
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
        )
    }
}
