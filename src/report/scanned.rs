//! A scan for people and programs: a review, whose outcome speaks of coverage and not of a change.

use super::inert::{code, listing, prose};
use super::{Format, View, comment, count, terminal};
use crate::finding::Finding;
use crate::scan::{Extent, Scanned};

/// `scanned` in `format`, ending in a line break.
pub fn render(scanned: &Scanned, format: Format, view: View) -> anyhow::Result<String> {
    let review = &scanned.review;
    Ok(match format {
        Format::Text => terminal::render_as(review, &headline(scanned), view),
        Format::Markdown => comment::document_as(review, &headline(scanned), view.explain),
        Format::Json => serde_json::to_string_pretty(scanned)? + "\n",
        Format::Sarif => super::render(review, format, view)?,
    })
}

/// The text of an issue for `finding`, which `label` would hand to the fixer.
pub fn issue(finding: &Finding, label: &str) -> String {
    let place = format!("At {}:", code(&finding.location.to_string()));
    let footer = format!(
        "<sub>A model found this in a scan. Severity: {}. For a fix, add the label {}.</sub>",
        finding.severity,
        code(label)
    );
    comment::paragraphs(
        [prose(&finding.description), place, listing(&finding.quote), footer].into_iter(),
    )
}

/// The outcome in a few sentences. Only a scan that leaves no file ever reads as clean.
fn headline(Scanned { review, extent, .. }: &Scanned) -> String {
    let Extent { read, earlier, earlier_findings, remaining } = extent;
    let (covered, found) = (read + earlier, review.findings.len());
    let (bugs, files) = (count(found, "bug"), count(covered + remaining.len(), "file"));
    let mut text = match (remaining.len(), found) {
        (0, 0) => format!("No bugs found in {files}."),
        (0, _) => format!("Found {bugs} in {files}."),
        _ => format!("Partial scan: {bugs} so far, with {covered} of {files} covered."),
    };
    if *earlier > 0 {
        let (files, bugs) = (count(*earlier, "unchanged file"), count(*earlier_findings, "bug"));
        text += &format!(" Earlier scans account for {files} and {bugs}.");
    }
    if *read > 0 && !remaining.is_empty() {
        text += " Scan again to continue.";
    }
    text
}
