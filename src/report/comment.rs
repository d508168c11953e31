//! Markdown for one finding, and the report of `--format markdown`. The causes of a failure name
//! the operator's servers, so they are in neither.

use super::inert::{block, code, is_quiet, listing, muted, plain, prose};
use super::phrases::{bill, count, headline, standing, under_rule, why_dropped, why_skipped};
use crate::finding::{DropReason, Finding, Fix, Location, Proof, Severity, Suggestion};
use crate::git::ObjectId;
use crate::review::{Review, Skipped};

/// The fix of `finding`, if a forge may offer to apply it.
pub fn applicable(finding: &Finding) -> Option<&Suggestion> {
    let Some(Fix::Suggestion(fix)) = &finding.fix else { return None };
    let lines = finding.location.lines();
    let is_within = lines.contains(&fix.start_line) && lines.contains(&fix.end_line);
    Some(fix).filter(|fix| is_within && is_quiet(&fix.replacement))
}

/// The comment on the lines of `finding`, or on those of the `suggestion` that it offers.
pub fn inline(finding: &Finding, number: u32, suggestion: Option<&Suggestion>) -> String {
    let fix = match suggestion {
        // The forge gives the new lines the file's own endings.
        Some(fix) => Some(block("suggestion", &fix.replacement.replace("\r\n", "\n"))),
        None => fix_as_diff(finding),
    };
    let parts = [
        Some(format!("**{}**", prose(&finding.title))),
        Some(prose(&finding.description)),
        affects(finding),
        under_rule(finding).map(|rule| prose(&rule)),
        fix,
        finding.proof.as_ref().map(proof),
    ];
    let footer = [
        collapsed("Prompt for a coding agent", &block("text", &agent_prompt(finding))),
        format!(
            "<sub>Finding {number} · {} · {}</sub>",
            badge(finding.severity),
            prose(&standing(finding))
        ),
    ];
    paragraphs(parts.into_iter().flatten().chain(footer))
}

/// The test that shows a finding's bug, and what it printed.
pub fn proof(proof: &Proof) -> String {
    let parts = [
        format!("A model added this to {}:", code(&proof.path)),
        listing(&proof.code),
        listing(&format!("$ {}\n{}", proof.command, proof.output)),
    ];
    collapsed("Proved by a failing test", &paragraphs(parts.into_iter()))
}

/// The finding, for a person to paste into a coding agent.
fn agent_prompt(finding: &Finding) -> String {
    format!(
        "A code review reports this bug. Check that it is real, fix it with the smallest change, and add a test that fails without the fix.\n\nWhere: {}\nBug: {}\nDetail: {}",
        muted(&finding.location.to_string()),
        muted(&finding.title),
        muted(&finding.description)
    )
}

/// What stands above the inline comments of a review of `head`.
pub fn preface(head: &ObjectId, findings: usize) -> String {
    format!("**bugjury** found {} in {}.", count(findings, "new bug"), head.short())
}

/// The `text` of a finding's comment, once `head` has fixed it.
pub fn fixed(text: &str, head: &ObjectId) -> String {
    format!("✅ **Fixed** in {}.\n\n{text}", head.short())
}

/// The whole review as one page.
pub(super) fn document(review: &Review, explain: bool) -> String {
    document_as(review, &headline(review), explain)
}

/// The same page, with `headline` for its outcome.
pub(super) fn document_as(review: &Review, headline: &str, explain: bool) -> String {
    let head = [format!("## Review of {}", prose(&review.change)), headline.to_owned()];
    let notes = review.notes.iter().map(|note| prose(note));
    let mistakes = review
        .mistakes
        .iter()
        .map(|mistake| warning(&format!("{}:{}", mistake.path, mistake.line), &mistake.message));
    let dropped = |is_doubtful: bool| {
        let dropped =
            review.dropped.iter().filter(|dropped| dropped.reason.is_doubtful() == is_doubtful);
        dropped
            .map(|it| dropped_item(&it.finding.location, &it.finding.title, it.reason, &it.detail))
            .collect::<Vec<_>>()
    };
    let mut skipped: Vec<_> = review.skipped.iter().collect();
    skipped.sort_by_key(|skipped| !skipped.is_gap());
    let lists = [
        ("Minor or unconfirmed", dropped(true)),
        ("Dropped", if explain { dropped(false) } else { Vec::new() }),
        ("Not read in full", skipped.into_iter().map(skipped_item).collect()),
    ];
    let lists = lists.into_iter().filter_map(|(title, items)| list(title, items.len(), items));
    let footer = format!("<sub>{} · {}</sub>", review.head.short(), bill(review));
    let findings = review.findings.iter().map(section);
    paragraphs(
        head.into_iter().chain(findings).chain(notes).chain(mistakes).chain(lists).chain([footer]),
    ) + "\n"
}

pub(super) fn warning(place: &str, message: &str) -> String {
    format!("⚠️ {}: {}", code(place), prose(message))
}

pub(super) fn paragraphs(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join("\n\n")
}

pub(super) fn collapsed(title: &str, markdown: &str) -> String {
    format!("<details>\n<summary>{title}</summary>\n\n{markdown}\n\n</details>")
}

/// A collapsed list of `total` things, of which `items` are the first.
pub(super) fn list(title: &str, total: usize, items: Vec<String>) -> Option<String> {
    listed(&format!("{title} ({total})"), total, items)
}

/// The same, under a `title` that has its own count.
pub(super) fn listed(title: &str, total: usize, mut items: Vec<String>) -> Option<String> {
    items.extend((items.len() < total).then(|| format!("- and {} more", total - items.len())));
    (total > 0).then(|| collapsed(title, &items.join("\n")))
}

pub(super) fn dropped_item(
    location: &Location,
    title: &str,
    reason: DropReason,
    detail: &str,
) -> String {
    format!(
        "- {}: **{}** ({}) {}",
        code(&location.to_string()),
        prose(title),
        why_dropped(reason),
        prose(detail)
    )
}

pub(super) fn skipped_item(skipped: &Skipped) -> String {
    format!("- {}: {}", code(&skipped.path), why_skipped(skipped.reason))
}

pub(super) fn badge(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "🟣 critical",
        Severity::High => "🔴 high",
        Severity::Medium => "🟠 medium",
        Severity::Low => "🟡 low",
    }
}

fn place(finding: &Finding) -> String {
    code(&finding.location.to_string())
}

fn affects(finding: &Finding) -> Option<String> {
    finding.affects.as_ref().map(|location| {
        format!("This breaks {}, which the change does not touch.", code(&location.to_string()))
    })
}

fn fix_as_diff(finding: &Finding) -> Option<String> {
    let signed = |sign: char, code: &str| {
        code.lines()
            .map(|line| format!("{sign}{}", plain(&line.replace('\t', "    "))))
            .collect::<Vec<_>>()
    };
    let lines = match finding.fix.as_ref()? {
        Fix::Suggestion(fix) => {
            [signed('-', &fix.original), signed('+', &fix.replacement)].concat()
        }
        Fix::Sketch { code } => signed('+', code),
    };
    Some(format!(
        "A possible fix:\n\n{}",
        block("diff", &lines.join("\n").replace("<!-- bugjury", "<!--\u{200b} bugjury"))
    ))
}

fn section(finding: &Finding) -> String {
    let facts =
        format!("{} · {} · {}", place(finding), badge(finding.severity), prose(&standing(finding)));
    let parts = [format!("### {}", prose(&finding.title)), facts, prose(&finding.description)];
    paragraphs(
        parts
            .into_iter()
            .chain(affects(finding))
            .chain(under_rule(finding).map(|rule| prose(&rule)))
            .chain(fix_as_diff(finding))
            .chain(finding.proof.as_ref().map(proof)),
    )
}
