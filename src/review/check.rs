//! Runs the structural rules, with no model. Only what the change introduces
//! is a finding: a match that was there before may move, or be edited, in silence.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;

use super::find::{MAX_DESCRIPTION_BYTES, MAX_TITLE_BYTES};
use super::lineage::Lineage;
use super::secrets::secrets;
use super::{Review, anchor, suggestion};
use crate::agent::Workspace;
use crate::code::{Language, Outline, Shape};
use crate::diff::{FileDiff, FileStatus, LineKind, Side, Text, ellipsis};
use crate::finding::{Finding, Fix};
use crate::rules::{Match, Rulebook, SECRET_RULE, Structural};

/// More findings of one rule tell the author nothing new.
const MAX_FINDINGS_A_RULE: usize = 50;

/// The first lines of a long match stand for it.
const MAX_LINES: u32 = 8;

/// Rules look up through a node's ancestors, at a cost of depth squared. Real code stays under 200.
const MAX_DEPTH: usize = 600;

pub(super) async fn check(workspace: &Arc<Workspace>, review: &mut Review) -> Vec<Finding> {
    let (findings, notes) = workspace.blocking(findings).await;
    review.notes.extend(notes);
    findings
}

/// The findings, and notes on whatever was left out.
fn findings(workspace: &Workspace) -> (Vec<Finding>, Vec<String>) {
    let (files, rules, mut notes) = (workspace.diff.files(), &workspace.rules, Vec::new());
    let checked: Vec<_> = files.par_iter().map(|file| introduced(workspace, rules, file)).collect();
    let mut moved = Moved { workspace, rules, removed: HashMap::new() };
    let mut counts: HashMap<&str, usize> = HashMap::new();
    let mut findings = Vec::new();
    for (file, matches) in files.iter().zip(checked) {
        if matches.is_none() {
            notes.push(format!(
                "{} is too large or too deeply nested for structural rules.",
                file.path
            ));
        }
        for found in matches.into_iter().flatten() {
            let count = counts.entry(found.rule.id()).or_default();
            if *count < MAX_FINDINGS_A_RULE && moved.accounts_for(file, &found) {
                continue;
            }
            *count += 1;
            findings.extend(
                (*count <= MAX_FINDINGS_A_RULE).then(|| finding(workspace, file, &found)).flatten(),
            );
        }
    }
    let mut crowded: Vec<_> =
        counts.into_iter().filter(|(_, count)| *count > MAX_FINDINGS_A_RULE).collect();
    crowded.sort_unstable();
    notes.extend(crowded.into_iter().map(|(id, count)| {
        format!("The rule {id} matches {count} places, of which the first {MAX_FINDINGS_A_RULE} are reported.")
    }));
    if rules.settings.allows(SECRET_RULE) {
        findings.extend(secrets(workspace, &mut notes));
    }
    (findings, notes)
}

/// The matches in `file` that its old version lacks. `None` if it could not be checked.
fn introduced<'r>(
    workspace: &Workspace,
    book: &'r Rulebook,
    file: &FileDiff,
) -> Option<Vec<Match<'r>>> {
    let text = workspace.code.read(Side::New, &file.path).ok();
    let language = text.and_then(|text| Language::of_file(&file.path, text.as_str()));
    let rules =
        language.map(|language| book.structural_for(&file.path, language)).unwrap_or_default();
    if rules.is_empty() {
        return Some(Vec::new());
    }
    let (syntax, outline) = workspace
        .code
        .parse(Side::New, &file.path)
        .filter(|(_, outline)| outline.depth <= MAX_DEPTH)?;
    let reach = reach(file, &outline);
    let is_near = |lines: RangeInclusive<u32>| {
        let next = reach.partition_point(|range| range.end() < lines.start());
        reach.get(next).is_some_and(|range| range.start() <= lines.end())
    };
    let near = Structural::scan(&rules, &syntax, is_near);
    if near.is_empty() || file.status == FileStatus::Added {
        return Some(near);
    }

    let rules: Vec<_> = rules
        .into_iter()
        .filter(|rule| near.iter().any(|found| found.rule.id() == rule.id()))
        .collect();
    let mut old = matches_before(workspace, &rules, file);
    let mut new = Structural::scan(&rules, &syntax, |_| true);
    // Of two matches that read the same, the untouched one is the one that stayed.
    new.sort_by_cached_key(|found| is_changed(file, Side::New, &found.lines));
    old.sort_by_cached_key(|found| is_changed(file, Side::Old, &found.lines));
    cancel_same(&mut new, &mut old);
    new.retain(|found| is_near(found.lines.clone()));
    cancel_edited(&mut new, &old, file);
    new.sort_by_key(|found| *found.lines.start());
    Some(new)
}

/// The lines in which a hunk of `file` may have made a match: its own, and its functions'.
fn reach(file: &FileDiff, outline: &Outline) -> Vec<RangeInclusive<u32>> {
    let mut ranges: Vec<RangeInclusive<u32>> = Vec::new();
    for hunk in file.hunks.iter().filter_map(|hunk| hunk.range(Side::New)) {
        let function =
            |line: u32| outline.around(line).find(|found| found.shape == Shape::Function);
        let start = function(*hunk.start()).map_or(*hunk.start(), |found| *found.lines.start());
        let end = function(*hunk.end()).map_or(*hunk.end(), |found| *found.lines.end());
        let mut range = start..=end;
        while let Some(last) = ranges.pop_if(|last| last.end() >= range.start()) {
            range = *last.start().min(range.start())..=*last.end().max(range.end());
        }
        ranges.push(range);
    }
    ranges
}

fn matches_before<'r>(
    workspace: &Workspace,
    rules: &[&'r Structural],
    file: &FileDiff,
) -> Vec<Match<'r>> {
    let parsed = workspace
        .code
        .parse(Side::Old, &file.old_path)
        .filter(|(_, outline)| outline.depth <= MAX_DEPTH);
    let parsed =
        parsed.filter(|(syntax, _)| rules.iter().all(|rule| rule.language() == *syntax.lang()));
    parsed.map(|(syntax, _)| Structural::scan(rules, &syntax, |_| true)).unwrap_or_default()
}

/// Whether `file` changes any of `lines` on `side`.
fn is_changed(file: &FileDiff, side: Side, lines: &RangeInclusive<u32>) -> bool {
    let first = file
        .hunks
        .partition_point(|hunk| hunk.range(side).is_some_and(|range| range.end() < lines.start()));
    let mut near = file.hunks[first..]
        .iter()
        .take_while(|hunk| hunk.range(side).is_some_and(|range| range.start() <= lines.end()));
    near.any(|hunk| hunk.changes(side, lines))
}

/// Removes pairs of a `new` and an `old` match that have the same rule and the same code.
fn cancel_same(new: &mut Vec<Match<'_>>, old: &mut Vec<Match<'_>>) {
    let key = |found: &Match<'_>| (found.rule.id().to_owned(), found.code.clone());
    let mut waiting: HashMap<_, Vec<usize>> = HashMap::new();
    for (index, found) in old.iter().enumerate().rev() {
        waiting.entry(key(found)).or_default().push(index);
    }
    let mut paired = HashSet::new();
    new.retain(|found| {
        let partner = waiting.get_mut(&key(found)).and_then(Vec::pop);
        partner.map(|index| paired.insert(index)).is_none()
    });
    let mut indexes = 0..;
    old.retain(|_| !paired.contains(&indexes.next().unwrap_or_default()));
}

/// Removes each `new` match that stands where the first line of an `old` one of its rule went.
/// An old one that was mended or deleted thus excuses no other.
fn cancel_edited(new: &mut Vec<Match<'_>>, old: &[Match<'_>], file: &FileDiff) {
    let mut lineage = Lineage::new(file);
    for was in old {
        if new.is_empty() {
            return;
        }
        let Some(line) = lineage.heir(*was.lines.start()) else { continue };
        let is_it =
            |found: &Match<'_>| found.lines.contains(&line) && found.rule.id() == was.rule.id();
        if let Some(index) = new.iter().position(is_it) {
            new.remove(index);
        }
    }
}

/// Matches that the change took out of one file, which it may put into another.
struct Moved<'a> {
    workspace: &'a Workspace,
    rules: &'a Rulebook,
    /// For each file that has been looked at, those that nothing has accounted for yet.
    removed: HashMap<&'a str, Vec<Match<'a>>>,
}

impl Moved<'_> {
    fn accounts_for(&mut self, file: &FileDiff, found: &Match<'_>) -> bool {
        let Ok(text) = self.workspace.code.read(Side::New, &file.path) else { return false };
        let first = text.line(*found.lines.start()).trim();
        let lost_it = |other: &&FileDiff| {
            other.path != file.path
                && other
                    .lines()
                    .any(|line| line.kind == LineKind::Removed && line.text.trim() == first)
        };
        self.workspace.diff.files().iter().filter(lost_it).any(|other| {
            let removed = self.removed.entry(&other.path).or_insert_with(|| {
                let rules = self.rules.structural_for(&other.old_path, found.rule.language());
                let mut old = matches_before(self.workspace, &rules, other);
                old.retain(|old| is_changed(other, Side::Old, &old.lines));
                old
            });
            let same = removed
                .iter()
                .position(|old| old.rule.id() == found.rule.id() && old.code == found.code);
            same.map(|index| removed.swap_remove(index)).is_some()
        })
    }
}

fn finding(workspace: &Workspace, file: &FileDiff, found: &Match<'_>) -> Option<Finding> {
    let (rule, text) = (found.rule, workspace.code.read(Side::New, &file.path).ok()?);
    let (first, last) = found.lines.clone().into_inner();
    let anchor = anchor::on_new_lines(
        &file.path,
        Some(file),
        &text,
        first..=last.min(first + MAX_LINES - 1).min(text.line_count()),
    );
    let message = found.message.split_whitespace().collect::<Vec<_>>().join(" ");
    let title =
        if message.is_empty() { format!("This matches the rule {}", rule.id()) } else { message };
    let description = ellipsis(rule.note().unwrap_or(&title).trim(), MAX_DESCRIPTION_BYTES);
    Some(Finding {
        fix: fix(&text, found),
        rule: Some(rule.citation.clone()),
        ..anchor.finding(
            ellipsis(&title, MAX_TITLE_BYTES),
            description,
            rule.severity(),
            rule.category(),
        )
    })
}

/// The rule's fix, widened to whole lines.
fn fix(text: &Text, found: &Match<'_>) -> Option<Fix> {
    let (bytes, replacement) = found.fix.as_ref()?;
    let source = text.as_str();
    let before = source.get(..bytes.start)?.rsplit('\n').next()?;
    let after = source.get(bytes.end..)?.lines().next().unwrap_or_default();
    let lines = text.line_at(bytes.start)..=text.line_at(bytes.end);
    suggestion::repair(text, lines, &[before, replacement, after].concat()).map(Fix::Suggestion)
}
