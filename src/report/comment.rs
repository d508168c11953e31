//! Markdown: the comments that we post, and the report of `--format markdown`. The causes of a
//! failure name the operator's servers, so they are in neither.

use super::inert::{block, code, is_quiet, plain, prose};
use super::marker::Marker;
use super::phrases::{
    bill, count, headline, is_doubtful, standing, under_rule, why_dropped, why_skipped,
};
use crate::finding::{Dropped, Finding, Fix, Severity, Suggestion};
use crate::review::Review;
use crate::rules::Mistake;

/// GitHub takes 65,536 characters; counting bytes stays on the safe side.
const MAX_BODY_BYTES: usize = 65_000;

/// The most that one collapsed list takes of that.
const MAX_LIST_BYTES: usize = 6_000;

/// The fix of `finding`, if a forge may offer to apply it.
pub fn applicable(finding: &Finding) -> Option<&Suggestion> {
    let Some(Fix::Suggestion(fix)) = &finding.fix else { return None };
    let lines = finding.location.lines();
    let is_within = lines.contains(&fix.start_line) && lines.contains(&fix.end_line);
    Some(fix).filter(|fix| is_within && is_quiet(&fix.replacement))
}

/// The comment on the lines of `finding`, or on those of its [`applicable`] fix.
pub fn inline(finding: &Finding, review: &Review) -> String {
    let fix = match applicable(finding) {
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
    ];
    let footer = [
        format!("<sub>{} · {}</sub>", badge(finding.severity), prose(&standing(finding))),
        Marker::finding(finding, &review.head).to_string(),
    ];
    paragraphs(parts.into_iter().flatten().chain(footer))
}

/// The body of a posted review. It holds the new findings that have no inline comment, and the
/// `mistakes` that have not been told yet.
pub fn summary(review: &Review, listed: &[&Finding], mistakes: &[&Mistake]) -> String {
    let open = review.findings.iter().filter(|finding| finding.posted).count();
    let inline = review.findings.len() - open - listed.len();
    let mut head = vec![format!("**bugjury** · {}", headline(review))];
    head.extend((open > 0).then(|| format!("Still open from earlier reviews: {open}.")));
    head.extend(
        (inline > 0 && !listed.is_empty())
            .then(|| format!("Besides {}:", count(inline, "inline comment"))),
    );
    let notes = within(review.notes.iter().map(|note| prose(note)), MAX_LIST_BYTES, String::len);
    let mistakes =
        within(mistakes.iter().copied(), MAX_LIST_BYTES, |mistake| warning(mistake).len());
    let markers = mistakes.iter().map(|mistake| Marker::mistake(mistake));
    let markers =
        markers.chain([Marker::Review { head: review.head.clone(), status: review.status }]);
    let tail = paragraphs(
        (mistakes.iter().map(|mistake| warning(mistake)).chain(notes))
            .chain(appendix(review, false, MAX_LIST_BYTES))
            .chain(markers.map(|marker| marker.to_string())),
    );

    // All in full if they fit; else a line each, for as many as fit.
    let room = MAX_BODY_BYTES - tail.len() - 500;
    let entries = |write: fn(&Finding) -> String| {
        let entries = listed.iter().map(|finding| {
            (write(finding), format!("\n{}", Marker::finding(finding, &review.head)))
        });
        within(entries, room, |(text, marker)| text.len() + marker.len())
    };
    let entries = Some(entries(section))
        .filter(|entries| entries.len() == listed.len())
        .unwrap_or_else(|| entries(item));
    let left_out = listed.len() - entries.len();
    let (texts, markers): (Vec<String>, String) = entries.into_iter().unzip();
    let notice = (left_out > 0)
        .then(|| format!("{left_out} more did not fit here; the next review posts them."));
    paragraphs(head.into_iter().chain(texts).chain(notice).chain([tail])) + &markers
}

/// `body` after the finding behind its `marker_line` has gone from the change.
pub fn retired(body: &str, marker_line: &str, title: &str, review: &Review) -> String {
    let notice = format!("✅ No longer found in {}: {}", review.head.short(), prose(title));
    format!("{notice}\n\n{}", body.replace(marker_line, ""))
}

/// The whole review as one page.
pub(super) fn document(review: &Review, explain: bool) -> String {
    let head = [format!("## Review of {}", prose(&review.change)), headline(review)];
    let body =
        review.findings.iter().map(section).chain(review.notes.iter().map(|note| prose(note)));
    paragraphs(
        head.into_iter().chain(body).chain(review.mistakes.iter().map(warning)).chain(appendix(
            review,
            explain,
            usize::MAX,
        )),
    ) + "\n"
}

fn warning(Mistake { path, line, message, .. }: &Mistake) -> String {
    format!("⚠️ {}: {}", code(&format!("{path}:{line}")), prose(message))
}

fn paragraphs(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join("\n\n")
}

/// The first of `items`, as many as fit in `room` bytes.
fn within<T>(
    items: impl Iterator<Item = T>,
    mut room: usize,
    size: impl Fn(&T) -> usize,
) -> Vec<T> {
    items
        .take_while(|item| room.checked_sub(size(item) + 2).map(|left| room = left).is_some())
        .collect()
}

fn badge(severity: Severity) -> &'static str {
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
            .chain(fix_as_diff(finding)),
    )
}

fn item(finding: &Finding) -> String {
    format!("- {} · {}: {}", badge(finding.severity), place(finding), prose(&finding.title))
}

/// What was dropped and skipped, and the bill.
fn appendix(review: &Review, explain: bool, room: usize) -> Vec<String> {
    let dropped = |Dropped { finding, reason, detail }: &Dropped| {
        format!(
            "- {}: **{}** ({}) {}",
            place(finding),
            prose(&finding.title),
            why_dropped(*reason),
            prose(detail)
        )
    };
    let (doubtful, rest): (Vec<_>, Vec<_>) =
        review.dropped.iter().partition(|dropped| is_doubtful(dropped.reason));
    let mut skipped: Vec<_> = review.skipped.iter().collect();
    skipped.sort_by_key(|skipped| !skipped.is_gap());
    let skipped = skipped
        .iter()
        .map(|skipped| format!("- {}: {}", code(&skipped.path), why_skipped(skipped.reason)));
    let lists = [
        ("Minor or unconfirmed", doubtful.into_iter().map(dropped).collect::<Vec<_>>()),
        ("Dropped", rest.into_iter().filter(|_| explain).map(dropped).collect()),
        ("Not read in full", skipped.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty()).map(|(title, items)| {
        let total = items.len();
        let mut shown = within(items.into_iter(), room, String::len);
        shown.extend((shown.len() < total).then(|| format!("- and {} more", total - shown.len())));
        format!(
            "<details>\n<summary>{title} ({total})</summary>\n\n{}\n\n</details>",
            shown.join("\n")
        )
    });
    lists.chain([format!("<sub>{} · {}</sub>", review.head.short(), bill(review))]).collect()
}
