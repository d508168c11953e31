//! Step 6: drops the kinds of finding that nobody wants a comment for.

use crate::finding::{DropReason, Dropped, Finding};

pub(super) fn filter(findings: Vec<Finding>, dropped: &mut Vec<Dropped>) -> Vec<Finding> {
    let (bugs, others): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.category.is_bug());
    dropped.extend(others.into_iter().map(|finding| {
        let detail = format!("The category {} is not reported.", finding.category);
        finding.dropped(DropReason::Category, detail)
    }));
    bugs
}
