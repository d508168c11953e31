//! Step 6: drops the kinds of finding that the repository wants no comment for.

use crate::finding::{DropReason, Dropped, Finding};
use crate::rules::Settings;

pub(super) fn filter(
    findings: Vec<Finding>,
    settings: &Settings,
    dropped: &mut Vec<Dropped>,
) -> Vec<Finding> {
    let mut kept = Vec::new();
    for finding in findings {
        match objection(&finding, settings) {
            Some((reason, detail)) => dropped.push(finding.dropped(reason, detail)),
            None => kept.push(finding),
        }
    }
    kept
}

/// Why `settings` rule out `finding`, if they do.
pub(super) fn objection(finding: &Finding, settings: &Settings) -> Option<(DropReason, String)> {
    if !settings.reports(finding.category) {
        return Some((
            DropReason::Category,
            format!("The category {} is not reported.", finding.category),
        ));
    }
    if let Some(least) = settings.min_severity.filter(|least| finding.severity < *least) {
        return Some((
            DropReason::Severity,
            format!("Nothing below {least} severity is reported."),
        ));
    }
    let source = settings.ignorer(&finding.location.path).filter(|_| !finding.in_diff)?;
    Some((DropReason::Rule, format!("{source} has this file ignored.")))
}
