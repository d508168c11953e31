//! Step 7: says nothing twice, within this review or after an earlier one. An earlier finding that
//! still stands stays in the result, whether or not the jury met it again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::anchor::{self, Anchor, Quote};
use super::bucket::{Bar, Report, buckets};
use super::{Known, Prior, Review};
use crate::agent::Workspace;
use crate::finding::{DropReason, Finding};
use crate::resolve::Earlier;

/// The findings that are new, and the open ones that nobody met again. Those that were met again
/// go straight into `review`.
pub(super) async fn dedupe(
    workspace: &Arc<Workspace>,
    findings: Vec<Finding>,
    prior: &Prior,
    review: &mut Review,
) -> (Vec<Finding>, Vec<Relocated>) {
    let mut by_path: BTreeMap<String, (Vec<Finding>, Vec<Relocated>)> = BTreeMap::new();
    for finding in findings {
        by_path.entry(finding.location.path.clone()).or_default().0.push(finding);
    }
    for (index, known) in prior.findings.iter().enumerate() {
        let relocated = relocate(workspace, index, &known.finding).await;
        by_path.entry(relocated.finding.location.path.clone()).or_default().1.push(relocated);
    }

    let (mut fresh, mut unmet) = (Vec::new(), Vec::new());
    for (findings, known) in by_path.into_values() {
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
            // All matches of a rule read alike, so words can tie one only to a finding of the jury.
            *old = known
                .iter()
                .position(is_same)
                .or(old.filter(|&old| !known[old].finding.is_mechanical()));
        }
        for (finding, old) in findings.into_iter().zip(&matches) {
            let Some(index) = old.map(|old| known[old].index) else {
                fresh.push(finding);
                continue;
            };
            let Known { finding: posted, is_dismissed, is_vouched } = &prior.findings[index];
            let severity =
                if *is_vouched { posted.severity } else { posted.severity.max(finding.severity) };
            match is_dismissed {
                true => review
                    .dropped
                    .push(finding.dropped(DropReason::Dismissed, "A maintainer has dismissed it.")),
                false => {
                    review.findings.push(Finding { earlier: Some(index), severity, ..finding })
                }
            }
        }
        let unmatched =
            known.into_iter().enumerate().filter(|(old, _)| !matches.contains(&Some(*old)));
        unmet.extend(
            unmatched
                .map(|(_, known)| known)
                .filter(|known| !prior.findings[known.index].is_dismissed),
        );
    }
    (fresh, unmet)
}

/// An earlier finding, moved to where its code now stands.
pub(super) struct Relocated {
    pub index: usize,
    pub finding: Finding,
    /// Whether its code is still there.
    pub is_there: bool,
}

async fn relocate(workspace: &Arc<Workspace>, index: usize, earlier: &Earlier) -> Relocated {
    let Earlier { location, quote, title, description, severity, category, rule, .. } =
        earlier.clone();
    let quote = Quote { path: location.path, line: Some(location.start_line), code: quote };
    let find = move |workspace: &Workspace| {
        // Its file may have been renamed since.
        let is_gone = workspace.diff.file(&quote.path).is_none();
        let others = workspace.diff.files().iter().filter(|_| is_gone).map(|file| &file.path);
        let at = |path: &String| {
            anchor::exactly(
                workspace,
                &Quote { path: path.clone(), line: quote.line, code: quote.code.clone() },
                None,
            )
        };
        match at(&quote.path).or_else(|| others.filter_map(at).find(|anchor| anchor.in_diff)) {
            Some(anchor) => (anchor, true),
            None => (Anchor::unverified(workspace, &quote), false),
        }
    };
    let (anchor, is_there) = workspace.blocking(find).await;
    let finding = Finding {
        earlier: Some(index),
        rule,
        ..anchor.finding(title, description, severity, category)
    };
    Relocated { index, finding, is_there }
}

/// `findings` of one file, less those that say what a better one says of the same lines. A
/// rule and the jury can both meet one bug.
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

/// Whether `finding` is `earlier` again, by its code or by its words.
pub fn is_repeat(finding: &Finding, earlier: &Finding) -> bool {
    let is_on_the_same_code = finding.quote.split_whitespace().eq(earlier.quote.split_whitespace());
    let reads_alike =
        || buckets(&[Report::of(0, earlier), Report::of(1, finding)], Bar::EARLIER).len() == 1;
    finding.location.path == earlier.location.path
        && (is_on_the_same_code && finding.category == earlier.category || reads_alike())
}
