//! Step 7: says nothing twice, within this review or after an earlier one. An earlier finding that
//! still stands stays in the result, whether or not the jury met it again.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::anchor::{self, Anchor, Quote};
use super::bucket::{Bar, Report, buckets};
use super::{Review, Status};
use crate::agent::Workspace;
use crate::finding::{Category, Citation, DropReason, Finding, Location, Severity};
use crate::git::ObjectId;

/// A finding that an earlier review posted, and that is still open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    /// The commit that it was found in.
    pub head: ObjectId,
    /// Where it stood then.
    #[serde(flatten)]
    pub location: Location,
    /// The code that it was about.
    pub quote: String,
    /// Its title.
    pub title: String,
    /// Its description.
    pub description: String,
    /// Its severity.
    pub severity: Severity,
    /// Its category.
    pub category: Category,
    /// The rule that it was made under.
    pub rule: Option<Citation>,
}

/// A finding that needs a verdict.
pub(super) struct Pending {
    pub finding: Finding,
    /// Its index among the earlier findings, if the question is whether a push has fixed it.
    pub earlier: Option<usize>,
}

/// What is left for the validator. Findings that are known to be open go straight into `review`.
pub(super) async fn dedupe(
    workspace: &Arc<Workspace>,
    findings: Vec<Finding>,
    earlier: &[Earlier],
    review: &mut Review,
) -> Vec<Pending> {
    let mut by_path: BTreeMap<String, (Vec<Finding>, Vec<Relocated>)> = BTreeMap::new();
    for finding in findings {
        by_path.entry(finding.location.path.clone()).or_default().0.push(finding);
    }
    for (index, earlier) in earlier.iter().enumerate() {
        let relocated = relocate(workspace, index, earlier).await;
        by_path.entry(relocated.finding.location.path.clone()).or_default().1.push(relocated);
    }

    let mut pending = Vec::new();
    for (findings, mut known) in by_path.into_values() {
        let findings = distinct(findings, review);
        let old = known.iter().map(|known| Report::of(0, &known.finding));
        let reports: Vec<_> =
            findings.iter().map(|finding| Report::of(1, finding)).chain(old).collect();
        let mut matches: Vec<Option<usize>> = vec![None; findings.len()];
        for bucket in buckets(&reports, Bar::EARLIER) {
            let old = bucket.iter().find_map(|index| index.checked_sub(findings.len()));
            bucket
                .iter()
                .filter(|&&index| index < findings.len())
                .for_each(|&index| matches[index] = old);
        }
        // The validator rewords a match, so one is known by its rule and its line.
        for (finding, old) in
            findings.iter().zip(&mut matches).filter(|(finding, _)| finding.is_mechanical())
        {
            let id =
                |finding: &Finding| finding.rule.as_ref().map(|citation| citation.rule.clone());
            let is_same = |known: &Relocated| {
                id(&known.finding) == id(finding)
                    && known.finding.location.overlap(&finding.location) > 0.0
            };
            *old = known.iter().position(is_same).or(*old);
        }
        for (finding, old) in findings.into_iter().zip(&matches) {
            match old {
                Some(old) => review.findings.push(Finding {
                    posted: true,
                    severity: known[*old].finding.severity,
                    ..finding
                }),
                None => pending.push(Pending { finding, earlier: None }),
            }
        }
        let unmatched =
            known.drain(..).enumerate().filter(|(old, _)| !matches.contains(&Some(*old)));
        for (_, Relocated { index, finding, is_there }) in unmatched {
            match (earlier[index].head == review.head, is_there) {
                (true, _) => review.findings.push(finding),
                // A rule finds its own again for as long as they are there.
                _ if finding.is_mechanical() => review.gone.push(index),
                _ if review.status == Status::RulesOnly => review.findings.push(finding),
                (false, true) => pending.push(Pending { finding, earlier: Some(index) }),
                (false, false) => review.gone.push(index),
            }
        }
    }
    pending
}

/// An earlier finding, moved to where its code now stands.
struct Relocated {
    index: usize,
    finding: Finding,
    /// Whether its code is still there.
    is_there: bool,
}

async fn relocate(workspace: &Arc<Workspace>, index: usize, earlier: &Earlier) -> Relocated {
    let Earlier { location, quote, title, description, severity, category, rule, .. } =
        earlier.clone();
    let quote = Quote { path: location.path, line: Some(location.start_line), code: quote };
    let (anchor, is_there) = workspace
        .blocking(move |workspace| match anchor::exactly(workspace, &quote, None) {
            Some(anchor) => (anchor, true),
            None => (Anchor::unverified(workspace, &quote), false),
        })
        .await;
    Relocated {
        index,
        finding: Finding {
            posted: true,
            rule,
            ..anchor.finding(title, description, severity, category)
        },
        is_there,
    }
}

/// `findings` of one file, less those that say what a better one says of the same lines. The
/// juries of two bundles can meet one bug from either end.
fn distinct(mut findings: Vec<Finding>, review: &mut Review) -> Vec<Finding> {
    findings.sort_by_cached_key(|finding| {
        (!finding.is_certain(), finding.is_mechanical(), finding.rank())
    });
    let reports: Vec<_> = findings
        .iter()
        .map(|finding| Report::of(finding.is_mechanical().into(), finding))
        .collect();
    let mut kept = Vec::new();
    for bucket in buckets(&reports, Bar::EARLIER) {
        let best = *bucket.iter().min().expect("a bucket is never empty");
        let rule = findings[best]
            .rule
            .clone()
            .or(bucket.iter().find_map(|&index| findings[index].rule.clone()));
        kept.push(Finding { rule, ..findings[best].clone() });
        let repeats =
            bucket.into_iter().filter(|&index| index != best).map(|index| findings[index].clone());
        review.dropped.extend(
            repeats.map(|repeat| {
                repeat.dropped(DropReason::Duplicate, "Another finding says the same.")
            }),
        );
    }
    kept
}
