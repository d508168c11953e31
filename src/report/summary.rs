//! A docket as the one summary comment, and as the check on its head.

use std::cmp::Reverse;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::comment::{badge, dropped_item, list, listed, paragraphs, skipped_item, warning};
use super::count;
use super::inert::{code, prose};
use super::marker::MAX_MARKER_BYTES;
use crate::budget::Dollars;
use crate::diff::Side;
use crate::docket::{Docket, Entry, Shown, Standing, State};
use crate::forge::{Check, CheckState};
use crate::resolve::{Resolution, Ruling};
use crate::review::Status;

/// GitHub takes 65,536 characters; counting bytes stays on the safe side.
const MAX_TEXT_BYTES: usize = 65_000 - MAX_MARKER_BYTES;
/// The most that any list but that of the open findings takes.
const MAX_LIST_BYTES: usize = 3_000;
const URL_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Where the pull request stands, in a sentence. Only a whole review ever reads as clean.
pub fn headline(docket: &Docket) -> String {
    let open = docket.open().count();
    let Some(outcome) = &docket.outcome else {
        return format!("{} so far.", count(open, "open finding"));
    };
    let findings = match open {
        0 => String::new(),
        open => format!(" {}.", count(open, "open finding")),
    };
    let state = match outcome.standing {
        Standing::Ran(Status::Complete) if open > 0 => return findings.trim_start().into(),
        Standing::Ran(Status::Complete) if !docket.entries.is_empty() => "No open findings.".into(),
        Standing::Ran(Status::Complete) if outcome.files == 0 => "Nothing to review.".into(),
        Standing::Ran(Status::Complete) => {
            format!("No bugs found in {}.", count(outcome.files, "file"))
        }
        Standing::Ran(Status::RulesOnly) => "No model ran, only the structural rules.".into(),
        Standing::Ran(Status::Partial) => "Partial review: some of the change is unchecked.".into(),
        Standing::Ran(Status::Failed) => "Not reviewed: the model gave no usable answer.".into(),
        Standing::Capped(cap) => format!("Not reviewed in full: the {cap} is reached."),
        Standing::Oversized => "Not reviewed: the change is too large.".into(),
        Standing::Parked => "Not reviewed: the review kept failing.".into(),
        Standing::Paused => "Not reviewed: reviews are paused.".into(),
        Standing::NotAsked => {
            "Not reviewed: this repository's pushes are reviewed on request.".into()
        }
        Standing::Exempt => {
            "Not reviewed: the repository's settings exempt this pull request.".into()
        }
    };
    format!("{state}{findings}")
}

/// The summary of a pull request in the repository whose files are under `url`.
pub fn summary(docket: &Docket, url: &str) -> String {
    let synopsis = docket
        .synopsis
        .iter()
        .map(|line| format!("> {}", prose(line)))
        .collect::<Vec<_>>()
        .join("\n>\n");
    let head = [format!("**bugjury** · {}", headline(docket)), synopsis]
        .into_iter()
        .filter(|part| !part.is_empty());
    let (head, tail) = (paragraphs(head), paragraphs(appendix(docket, url).into_iter()));

    let mut open: Vec<&Entry> = docket.open().collect();
    open.sort_by_key(|entry| Reverse(entry.finding.severity));
    // All in full if they fit; else a bare line each, for as many as fit.
    let room = MAX_TEXT_BYTES.saturating_sub(head.len() + tail.len() + 100);
    let mut items = within(open.iter().map(|entry| open_item(entry, Some(url))), room);
    if items.len() < open.len() {
        items = within(open.iter().map(|entry| open_item(entry, None)), room);
        items.extend(
            (items.len() < open.len()).then(|| format!("- and {} more", open.len() - items.len())),
        );
    }
    paragraphs([head, items.join("\n"), tail].into_iter().filter(|part| !part.is_empty()))
}

/// The first of `items`, as many as fit in `room` bytes.
fn within(items: impl Iterator<Item = String>, mut room: usize) -> Vec<String> {
    items
        .take_while(|item| room.checked_sub(item.len() + 2).map(|left| room = left).is_some())
        .collect()
}

fn place(entry: &Entry, url: Option<&str>) -> String {
    let (head, location) = (&entry.finding.head, &entry.finding.location);
    let text = code(&location.to_string());
    match url.filter(|_| location.side == Side::New) {
        Some(url) => format!(
            "[{text}]({url}/{head}/{}#L{})",
            utf8_percent_encode(&location.path, URL_PATH),
            location.start_line
        ),
        None => text,
    }
}

fn open_item(entry: &Entry, url: Option<&str>) -> String {
    let (finding, place) = (&entry.finding, place(entry, url));
    let start = format!("- {} · **{}** ·", badge(finding.severity), entry.number);
    match &entry.shown {
        Shown::RaisedBy(login) => {
            format!("{start} The point that {} made about {place} holds.", code(login))
        }
        Shown::Listed if url.is_some() => {
            let rule = finding
                .rule
                .iter()
                .map(|rule| format!(" (The rule: {}, {}.)", code(&rule.source), prose(&rule.rule)));
            format!(
                "{start} {} · {place}\n  {}{}",
                prose(&finding.title),
                prose(&finding.description),
                rule.collect::<String>()
            )
        }
        Shown::Listed | Shown::Inline => format!("{start} {} · {place}", prose(&finding.title)),
    }
}

fn closed_item(entry: &Entry, url: &str) -> Option<String> {
    let (sign, how) = match &entry.state {
        State::Open => return None,
        State::Fixed(head) => ("✅", format!("fixed in {}", head.short())),
        State::Dismissed { by, .. } => ("➖", format!("dismissed by {}", code(by))),
    };
    Some(format!(
        "- {sign} **{}** · {} · {} · {how}",
        entry.number,
        prose(&entry.finding.title),
        place(entry, Some(url))
    ))
}

/// What the judge made of each finding at the merge.
fn judgements(docket: &Docket) -> Option<String> {
    let judged: Vec<_> =
        docket.entries.iter().filter_map(|entry| Some((entry, entry.ruling.as_ref()?))).collect();
    let count =
        |resolution| judged.iter().filter(|(_, ruling)| ruling.resolution == resolution).count();
    let items = judged.iter().map(|(entry, Ruling { resolution, evidence })| {
        format!(
            "- **{}** · {resolution} · {}: {}",
            entry.number,
            prose(&entry.finding.title),
            prose(evidence)
        )
    });
    let counts = [Resolution::Resolved, Resolution::Unresolved, Resolution::Unknown]
        .map(|it| (count(it), it));
    let counts =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, it)| format!("{count} {it}"));
    let title = format!("At the merge: {}", counts.collect::<Vec<_>>().join(", "));
    listed(&title, judged.len(), within(items, 2 * MAX_LIST_BYTES))
}

/// Everything below the open findings.
fn appendix(docket: &Docket, url: &str) -> Vec<String> {
    let collapse = |title: &str, total: usize, items: Vec<String>| {
        list(title, total, within(items.into_iter(), MAX_LIST_BYTES))
    };
    let mut parts = Vec::new();
    parts.extend(judgements(docket));
    for (title, is_fixed) in [("Fixed", true), ("Dismissed", false)] {
        let entries = docket
            .entries
            .iter()
            .rev()
            .filter(|entry| matches!(entry.state, State::Fixed(_)) == is_fixed);
        let items: Vec<String> = entries.filter_map(|entry| closed_item(entry, url)).collect();
        parts.extend(collapse(title, items.len(), items));
    }
    parts.extend(
        docket
            .overrider()
            .map(|login| format!("{} has overridden the check for this commit.", code(login))),
    );
    parts.extend(
        docket
            .is_paused
            .then(|| "Reviews are paused; `@bugjury resume` starts them again.".to_owned()),
    );
    let Some(outcome) = &docket.outcome else { return parts };
    parts.extend(within(
        outcome.mistakes.iter().map(|(place, message)| warning(place, message)),
        MAX_LIST_BYTES,
    ));
    parts.extend(within(outcome.notes.iter().map(|note| prose(note)), MAX_LIST_BYTES));
    let doubts = outcome
        .doubts
        .iter()
        .map(|doubt| dropped_item(&doubt.location, &doubt.title, doubt.reason, &doubt.detail));
    parts.extend(collapse("Minor or unconfirmed", outcome.doubts.len(), doubts.collect()));
    parts.extend(collapse(
        "Not read in full",
        outcome.unread.1,
        outcome.unread.0.iter().map(skipped_item).collect(),
    ));
    let cost = docket
        .usage
        .cost_usd
        .map_or("cost unknown".into(), |cost| format!("{} so far", Dollars(cost)));
    parts.push(format!(
        "<sub>{} · {cost} · `@bugjury help` lists the commands</sub>",
        outcome.head.short()
    ));
    parts
}

/// The check on the docket's last head. If findings can block a merge, so does anything unread.
pub fn check(docket: &Docket, url: &str) -> Check {
    let standing = docket.outcome.as_ref().map(|outcome| outcome.standing);
    let is_whole = standing.is_some_and(Standing::is_whole);
    let mut title = headline(docket);
    let state = match docket.overrider() {
        Some(login) => {
            title = format!("Overridden by {login}. {title}");
            CheckState::Neutral
        }
        // A job that was given up may never have read the setting.
        None if standing == Some(Standing::Parked) => CheckState::Failed,
        None if docket.blockers() > 0 || (docket.block_on.is_some() && !is_whole) => {
            CheckState::Failed
        }
        None if standing == Some(Standing::Ran(Status::Complete))
            && docket.open().next().is_none() =>
        {
            CheckState::Passed
        }
        None => CheckState::Neutral,
    };
    let mut summary = summary(docket, url);
    if state == CheckState::Failed {
        summary += "\n\nTo pass: fix or dismiss the findings, have the rest read with `@bugjury review`, or let this commit through with `@bugjury override`.";
    }
    Check { state, title, summary, offers_fix: docket.open().next().is_some() }
}

/// A check that is under way, was left, or could not be made.
pub fn bare_check(state: CheckState) -> Check {
    let title = match state {
        CheckState::Running => "Reviewing…",
        CheckState::Cancelled => "Cancelled: the pull request has moved on.",
        _ => "This commit could not be checked.",
    };
    Check { state, title: title.into(), summary: title.into(), offers_fix: false }
}
