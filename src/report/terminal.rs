//! A review for a person at a terminal. The caller strips the colours where they are not wanted.

use anstyle::{AnsiColor, Style};

use super::View;
use super::inert::plain;
use super::phrases::{bill, count, headline, standing, under_rule, why_dropped, why_skipped};
use crate::diff::{Line, LineKind, Side};
use crate::finding::{Dropped, Finding, Fix, Severity};
use crate::review::{Review, Status};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();

/// Skipped files named without `--explain`, besides those that make the review partial.
const MAX_SKIPPED: usize = 10;
const MAX_CODE_CHARS: usize = 200;

pub(super) fn render(review: &Review, view: View) -> String {
    render_as(review, &headline(review), view)
}

/// `review`, with `headline` for its outcome.
pub(super) fn render_as(review: &Review, headline: &str, view: View) -> String {
    let mut blocks: Vec<String> = review.notes.iter().map(|note| wrap(note, "", view)).collect();
    blocks.extend(review.findings.iter().map(|found| finding(found, view)));

    let (shown, hidden): (Vec<_>, Vec<_>) =
        review.dropped.iter().partition(|dropped| view.explain || dropped.reason.is_doubtful());
    if !shown.is_empty() {
        let title = if view.explain { "Dropped" } else { "Minor or unconfirmed" };
        blocks.push(format!(
            "{BOLD}{title}{BOLD:#}\n{}",
            shown.into_iter().map(|one| dropped(one, view)).collect::<String>()
        ));
    }
    if !review.skipped.is_empty() {
        blocks.push(skipped(review, view));
    }

    let colour = match review.status {
        Status::Complete if review.findings.is_empty() => GREEN,
        Status::Complete | Status::RulesOnly => Style::new(),
        Status::Partial | Status::Failed => YELLOW,
    };
    let style = colour.bold();
    let mut end = format!("{style}{headline}{style:#}\n");
    if !hidden.is_empty() {
        end += &format!(
            "{DIM}{} dropped; --explain shows why.{DIM:#}\n",
            count(hidden.len(), "candidate")
        );
    }
    if review.usage.total.calls > 0 {
        end += &format!("{DIM}{}{DIM:#}\n", bill(review));
    }
    blocks.push(end);
    blocks.join("\n")
}

pub(super) fn wrap(text: &str, indent: &str, view: View) -> String {
    let options =
        textwrap::Options::new(view.width).initial_indent(indent).subsequent_indent(indent);
    let options = options.break_words(false).word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::fill(&plain(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
        + "\n"
}

fn finding(finding: &Finding, view: View) -> String {
    let colour = match finding.severity {
        Severity::Critical => AnsiColor::Magenta.on_default(),
        Severity::High => RED,
        Severity::Medium => YELLOW,
        Severity::Low => CYAN,
    };
    let (label, location) = (colour.bold(), plain(&finding.location.to_string()));
    let mut text =
        format!("{label}{}{label:#}{BOLD}: {}{BOLD:#}\n", finding.severity, plain(&finding.title));
    text += &format!("  {CYAN}{location}{CYAN:#} {DIM}· {}{DIM:#}\n\n", plain(&standing(finding)));
    if !finding.excerpt.is_empty() {
        text += &(excerpt(finding, label) + "\n");
    }
    text += &wrap(&finding.description, "  ", view);
    if let Some(affected) = &finding.affects {
        text += &format!(
            "  It breaks {CYAN}{}{CYAN:#}, which the change does not touch.\n",
            plain(&affected.to_string())
        );
    }
    text.extend(under_rule(finding).map(|rule| wrap(&rule, "  ", view)));
    if let Some(proof) = &finding.proof {
        text += &listing(&format!("Proved by a test in {}", proof.path), &proof.code);
        text += &listing(&format!("$ {}", proof.command), &proof.output);
    }
    let (title, removed, added) = match &finding.fix {
        Some(Fix::Suggestion(fix)) => ("Fix", fix.original.as_str(), &fix.replacement),
        Some(Fix::Sketch { code }) => ("Possible fix", "", code),
        None => return text,
    };
    let margin = margin(removed.lines().chain(added.lines()));
    text += &format!("\n  {BOLD}{title}{BOLD:#}\n");
    text.extend(removed.lines().map(|line| format!("  {RED}- {}{RED:#}\n", code(line, margin))));
    text.extend(added.lines().map(|line| format!("  {GREEN}+ {}{GREEN:#}\n", code(line, margin))));
    text
}

/// Code or a command's output, under a `title`.
pub(super) fn listing(title: &str, text: &str) -> String {
    let rows = text.lines().map(|line| format!("  {DIM}│{DIM:#} {}\n", code(line, 0)));
    format!("\n  {BOLD}{}{BOLD:#}\n{}", plain(title), rows.collect::<String>())
}

fn excerpt(finding: &Finding, pointer: Style) -> String {
    let side = finding.location.side;
    let last = finding.excerpt.iter().filter_map(|line| line.number(side)).max();
    let width = last.unwrap_or(0).to_string().len();
    let margin = margin(finding.excerpt.iter().map(|line| line.text.as_str()));
    let row = |line: &Line| {
        let number = line.number(side);
        let mark = if number.is_some_and(|number| finding.location.lines().contains(&number)) {
            '>'
        } else {
            ' '
        };
        let style = match line.kind {
            LineKind::Added => GREEN,
            LineKind::Removed if side == Side::New || mark == '>' => RED,
            _ => DIM,
        };
        let number = number.map(|number| number.to_string()).unwrap_or_default();
        let source = format!("{} {}", line.sign(), code(&line.text, margin));
        format!(
            "  {pointer}{mark}{pointer:#} {DIM}{number:>width$} │{DIM:#}{style}{}{style:#}\n",
            source.trim_end()
        )
    };
    finding.excerpt.iter().map(row).collect()
}

fn expand(line: &str) -> String {
    plain(&line.replace('\t', "    "))
}

/// The indentation that all of `lines` share.
fn margin<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    let filled = lines.map(expand).filter(|line| !line.trim().is_empty());
    filled.map(|line| line.len() - line.trim_start_matches(' ').len()).min().unwrap_or(0)
}

fn code(line: &str, margin: usize) -> String {
    let line = expand(line);
    let mut chars = line.chars().skip(margin);
    let shown: String = chars.by_ref().take(MAX_CODE_CHARS).collect();
    shown + chars.next().map_or("", |_| "…")
}

fn dropped(Dropped { finding, reason, detail }: &Dropped, view: View) -> String {
    let (location, title) = (plain(&finding.location.to_string()), plain(&finding.title));
    let line =
        format!("  {CYAN}{location}{CYAN:#} {title} {DIM}({}){DIM:#}\n", why_dropped(*reason));
    if view.explain { line + &wrap(detail, "    ", view) } else { line }
}

fn skipped(review: &Review, view: View) -> String {
    let (gaps, others): (Vec<_>, Vec<_>) =
        review.skipped.iter().partition(|skipped| skipped.is_gap());
    let limit = if view.explain { usize::MAX } else { MAX_SKIPPED };
    let mut text = format!("{BOLD}Not read in full{BOLD:#}\n");
    for skipped in gaps.iter().chain(others.iter().take(limit)) {
        text +=
            &format!("  {} {DIM}({}){DIM:#}\n", plain(&skipped.path), why_skipped(skipped.reason));
    }
    if others.len() > limit {
        text +=
            &format!("  {DIM}and {} more; --explain names them all{DIM:#}\n", others.len() - limit);
    }
    text
}
