//! Decides where a finding stands. The model quotes code; the lines are computed here.

use std::ops::RangeInclusive;

use super::{quote, suggestion};
use crate::agent::Workspace;
use crate::code::{declared_name, identifiers};
use crate::diff::{FileDiff, Hunk, Line, LineKind, Side, Text, clip};
use crate::finding::{Category, Finding, Fix, Location, Severity};

/// Lines shown on each side of a finding.
const EXCERPT_MARGIN: u32 = 2;
const MAX_EXCERPT_LINES: usize = 14;
const MAX_QUOTE_BYTES: usize = 2_000;

/// Code that a model quoted, and where it says that the code is.
#[derive(Clone, Debug)]
pub(super) struct Quote {
    pub path: String,
    pub line: Option<u32>,
    pub code: String,
}

/// The parts of a [`Finding`] that follow from its quote.
#[derive(Debug)]
pub(super) struct Anchor {
    pub location: Location,
    quote: String,
    pub in_diff: bool,
    affects: Option<Location>,
    fix: Option<Fix>,
    excerpt: Vec<Line>,
}

impl Anchor {
    /// A finding at this place, with no votes yet.
    pub fn finding(
        self,
        title: String,
        description: String,
        severity: Severity,
        category: Category,
    ) -> Finding {
        let Self { location, quote, in_diff, affects, fix, excerpt } = self;
        let (confidence, votes, passes) = (1.0, 0, 0);
        Finding {
            location,
            title,
            description,
            severity,
            category,
            confidence,
            votes,
            passes,
            quote,
            in_diff,
            affects,
            rule: None,
            fix,
            earlier: None,
            proof: None,
            raised_by: None,
            ballots: Vec::new(),
            evidence: String::new(),
            excerpt,
        }
    }

    /// Where the model said, for the record of a quote that is nowhere.
    pub fn unverified(workspace: &Workspace, quote: &Quote) -> Self {
        let mask =
            |text: &str| clip(&workspace.code.redactor().mask(text), MAX_QUOTE_BYTES).into_owned();
        let line = quote.line.unwrap_or(1).max(1);
        let location = Location::new(&mask(&quote.path), line..=line);
        Self {
            location,
            quote: mask(&quote.code),
            in_diff: false,
            affects: None,
            fix: None,
            excerpt: Vec::new(),
        }
    }
}

/// Where a reported finding stands, if its quote exists. One about untouched code moves to the
/// hunk that breaks that code: `cause`, or else the one that changes a definition that it uses.
pub(super) fn place(
    workspace: &Workspace,
    quote: &Quote,
    cause: Option<&Quote>,
    replacement: Option<&str>,
) -> Option<Anchor> {
    let mut anchor =
        exactly(workspace, quote, replacement).or_else(|| roughly(workspace, quote))?;
    let sketch = |code: &str| suggestion::sketch(&workspace.code.redactor().mask(code));
    if anchor.fix.is_none() {
        anchor.fix = replacement.and_then(sketch);
    }
    if anchor.in_diff {
        return Some(anchor);
    }
    let stated = cause
        .and_then(|cause| exactly(workspace, cause, None).or_else(|| roughly(workspace, cause)));
    match stated
        .filter(|cause| cause.in_diff)
        .or_else(|| changed_definition(workspace, &anchor.quote))
    {
        Some(cause) => Some(Anchor {
            affects: Some(anchor.location),
            fix: replacement.and_then(sketch),
            ..cause
        }),
        None => Some(anchor),
    }
}

/// Where `quote` stands word for word: in the new file, or among the lines that were removed.
pub(super) fn exactly(
    workspace: &Workspace,
    quote: &Quote,
    replacement: Option<&str>,
) -> Option<Anchor> {
    let path = workspace.resolve(&quote.path);
    let file = workspace.diff.file(path);
    let touches =
        |side: Side, lines: &RangeInclusive<u32>| changed_in(file, side, lines).next().is_some();
    let in_new = || {
        let text = workspace.code.read(Side::New, path).ok()?;
        let places = quote::find(&text, &quote.code, Side::New);
        let place = quote::nearest(places, quote.line, |lines| touches(Side::New, lines))?;
        let replacement =
            replacement.filter(|_| place.is_whole).map(|code| workspace.code.redactor().mask(code));
        let fix =
            replacement.and_then(|code| suggestion::repair(&text, place.lines.clone(), &code));
        Some(Anchor {
            fix: fix.map(Fix::Suggestion),
            ..on_new_lines(path, file, &text, place.lines)
        })
    };
    let in_old = || {
        let text = workspace.code.read(Side::Old, &file?.old_path).ok()?;
        let mut places = quote::find(&text, &quote.code, Side::Old);
        places.retain(|place| touches(Side::Old, &place.lines));
        on_removed_lines(file?, &text, quote::nearest(places, quote.line, |_| true)?.lines)
    };
    in_new().or_else(in_old)
}

/// Where `quote` stands but for a slip of the pen.
fn roughly(workspace: &Workspace, quote: &Quote) -> Option<Anchor> {
    let path = workspace.resolve(&quote.path);
    let text = workspace.code.read(Side::New, path).ok()?;
    let lines = quote::resemble(&text, &quote.code, quote.line?)?;
    Some(on_new_lines(path, workspace.diff.file(path), &text, lines))
}

/// The changed lines of `file` that are among `lines` on `side`, each with its hunk.
fn changed_in<'a>(
    file: Option<&'a FileDiff>,
    side: Side,
    lines: &RangeInclusive<u32>,
) -> impl Iterator<Item = (&'a Hunk, &'a Line)> {
    let hunks = file.into_iter().flat_map(|file| &file.hunks);
    let overlaps =
        move |hunk: &&Hunk| hunk.range(side).is_some_and(|range| !common(&range, lines).is_empty());
    let is_among = move |line: &Line| {
        line.is_changed() && line.number(side).is_some_and(|number| lines.contains(&number))
    };
    hunks.filter(overlaps).flat_map(move |hunk| {
        hunk.lines.iter().filter(move |line| is_among(line)).map(move |line| (hunk, line))
    })
}

fn common(a: &RangeInclusive<u32>, b: &RangeInclusive<u32>) -> RangeInclusive<u32> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}

/// `lines`, clipped to the hunk where most of them changed: a comment cannot span two.
pub(super) fn on_new_lines(
    path: &str,
    file: Option<&FileDiff>,
    text: &Text,
    lines: RangeInclusive<u32>,
) -> Anchor {
    let hunks = file.into_iter().flat_map(|file| &file.hunks);
    let clipped = hunks.filter_map(|hunk| Some((hunk, common(&hunk.range(Side::New)?, &lines))));
    let changes = |(hunk, lines): &(&Hunk, RangeInclusive<u32>)| {
        hunk.lines.iter().filter(|line| line.is_changed() && lines.contains(&line.new)).count()
    };
    let best = clipped.filter(|(_, lines)| !lines.is_empty()).rev().max_by_key(changes);
    let in_diff = best.is_some();
    let (excerpt, lines) = match best {
        Some((hunk, lines)) => (excerpt(hunk, Side::New, &lines), lines),
        None => {
            let context = |(new, text): (u32, &str)| Line {
                kind: LineKind::Context,
                old: new,
                new,
                text: text.to_owned(),
            };
            (text.numbered(widen(&lines)).map(context).take(MAX_EXCERPT_LINES).collect(), lines)
        }
    };
    let quote = first_lines(text.span(lines.clone()));
    Anchor {
        location: Location::new(path, lines),
        quote,
        in_diff,
        affects: None,
        fix: None,
        excerpt,
    }
}

/// The line that now stands where the old `lines` were; they themselves if none is left nearby.
fn on_removed_lines(file: &FileDiff, old: &Text, lines: RangeInclusive<u32>) -> Option<Anchor> {
    let (hunk, first) = changed_in(Some(file), Side::Old, &lines).next()?;
    let lines = common(&hunk.range(Side::Old)?, &lines);
    let location = match hunk.range(Side::New) {
        Some(range) => {
            let line = first.new.min(*range.end());
            Location::new(&file.path, line..=line)
        }
        None => Location { side: Side::Old, ..Location::new(&file.path, lines.clone()) },
    };
    let (excerpt, quote) = (excerpt(hunk, Side::Old, &lines), first_lines(old.span(lines)));
    Some(Anchor { location, quote, in_diff: true, affects: None, fix: None, excerpt })
}

/// The place where the change rewrites or removes the definition of a name in `code`.
fn changed_definition(workspace: &Workspace, code: &str) -> Option<Anchor> {
    let is_used = |name: &str| {
        declared_name(code) != Some(name) && identifiers(code).any(|word| word == name)
    };
    workspace.diff.files().iter().find_map(|file| {
        let mut removed = file.lines().filter(|line| line.kind == LineKind::Removed);
        let definition = removed.find(|line| declared_name(&line.text).is_some_and(is_used))?;
        let old = workspace.code.read(Side::Old, &file.old_path).ok()?;
        on_removed_lines(file, &old, definition.old..=definition.old)
    })
}

fn widen(lines: &RangeInclusive<u32>) -> RangeInclusive<u32> {
    lines.start().saturating_sub(EXCERPT_MARGIN)..=lines.end().saturating_add(EXCERPT_MARGIN)
}

/// The lines of `hunk` around `lines` of `side`, with a few of those that stood opposite them.
fn excerpt(hunk: &Hunk, side: Side, lines: &RangeInclusive<u32>) -> Vec<Line> {
    let is_among = |line: &Line| line.number(side).is_some_and(|number| lines.contains(&number));
    let first = hunk.lines.iter().position(is_among).unwrap_or(0);
    let last = hunk.lines.iter().rposition(is_among).unwrap_or(0);
    let margin = EXCERPT_MARGIN as usize;
    let around = hunk.lines.iter().take(last + margin + 1).skip(first.saturating_sub(margin + 1));
    around.take(MAX_EXCERPT_LINES).cloned().collect()
}

/// As much of `code` as is kept, with nothing added, so that it can be looked for again.
fn first_lines(code: &str) -> String {
    code[..code.floor_char_boundary(MAX_QUOTE_BYTES)].to_owned()
}
