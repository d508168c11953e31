//! Step 5: makes one finding of a bucket. This needs no model: the most typical report stands for
//! the rest, and the validator, who checks the facts, words the comment.

use super::find::Candidate;
use super::vote::votes;
use crate::finding::{Finding, Fix};

/// The finding of `bucket`, whose most typical candidate comes first, out of `passes` passes.
pub(super) fn merge(bucket: &[&Candidate], passes: usize) -> Finding {
    let findings = || bucket.iter().map(|candidate| &candidate.finding);
    // A report that can be commented on, and has a fix to apply, serves the author best.
    let usefulness =
        |finding: &&Finding| (finding.in_diff, matches!(finding.fix, Some(Fix::Suggestion(_))));
    let spokesman = findings().rev().max_by_key(usefulness).expect("a bucket is never empty");

    let mut severities: Vec<_> = findings().map(|finding| finding.severity).collect();
    severities.sort();
    let support = |category| findings().filter(|finding| finding.category == category).count();
    let categories = findings().rev().map(|finding| finding.category);
    let mean = findings().map(|finding| finding.confidence).sum::<f64>() / bucket.len() as f64;
    Finding {
        severity: severities[severities.len() / 2],
        category: categories
            .max_by_key(|&category| (support(category), category.is_bug()))
            .unwrap_or(spokesman.category),
        confidence: (mean * 100.0).round() / 100.0,
        votes: votes(bucket),
        passes,
        rule: findings().find_map(|finding| finding.rule.clone()),
        ..spokesman.clone()
    }
}
