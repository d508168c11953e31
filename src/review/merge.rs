//! Step 5: makes one finding of a bucket. This needs no model: the most typical report stands for
//! the rest, and the validator, who checks the facts, words the comment. Where the operator names a
//! cheap model, that first writes one claim from all the reports.

use schemars::JsonSchema;
use serde::Deserialize;

use super::brief::quoted;
use super::find::{Candidate, MAX_DESCRIPTION_BYTES};
use super::plan::Session;
use super::pool::Poll;
use super::vote::votes;
use crate::agent::Answer;
use crate::budget::Role;
use crate::finding::{Ballot, Finding, Fix};
use crate::model::Prefix;

/// Give the merged description, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Merged {
    /// In two or three sentences: what triggers the bug, and what then goes wrong.
    description: String,
}

impl Answer for Merged {
    const TOOL: &str = "report_description";
    const PROMPT: &str = include_str!("prompts/merge.md");
    const ROLE: Role = Role::Merge;
    const RESEARCHES: bool = false;
}

/// The finding of `bucket`, in the cheap model's words if there is one and it answers.
pub(super) async fn reword(session: &Session<'_>, poll: Poll<'_>) -> Finding {
    let finding = merge(&poll.candidates, poll.passes());
    let reports = || poll.candidates.iter().map(|candidate| &candidate.finding.description);
    if !session.crew.models.has_cheap() || reports().all(|report| *report == finding.description) {
        return finding;
    }
    let code = Prefix::new(format!("# The code\n\n{}\n", quoted(&finding.quote)));
    let task = reports().map(|report| format!("# A report\n\n{}\n", quoted(report))).collect();
    let merged = session.crew.agent::<Merged>(0, code, task).answer().await;
    match merged.map(|merged| session.crew.tidy(&merged.description, MAX_DESCRIPTION_BYTES)) {
        Ok(description) if !description.is_empty() => Finding { description, ..finding },
        _ => finding,
    }
}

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
        ballots: bucket
            .iter()
            .map(|Candidate { pass, finding, .. }| Ballot {
                pass: *pass,
                title: finding.title.clone(),
                confidence: finding.confidence,
            })
            .collect(),
        passes,
        rule: findings().find_map(|finding| finding.rule.clone()),
        ..spokesman.clone()
    }
}
