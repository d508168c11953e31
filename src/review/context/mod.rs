//! The code outside the diff that a pass starts with: the whole of each changed function, the
//! definitions that the new lines use, and the untouched code that uses what changed.

mod callers;
mod changed;
mod fit;
mod page;
mod used;

use std::ops::RangeInclusive;

use anyhow::Result;

use crate::agent::Workspace;
use crate::code::{Definition, Shape, Source, is_document, is_test};
use crate::diff::{FileDiff, FileStatus, Line, Side};
use page::{Page, Snippet};

/// A longer function is shown by its header and the lines around each edit.
const MAX_FUNCTION_LINES: u32 = 200;
const MAX_TYPE_LINES: u32 = 60;

/// Lines on each side of an edit where no whole definition is shown.
const MARGIN: u32 = 20;

/// The bytes of untouched files that may be parsed for each byte of context. Parsing runs at 3 to
/// 10 MB a second; files past the allowance are read as text.
const PARSED_PER_BYTE: usize = 8;

/// Some lines of one changed file, by their new numbers.
pub(super) struct Part {
    pub path: String,
    pub lines: RangeInclusive<u32>,
}

/// The changed lines of a [`Part`], and the file as it now stands.
struct Edit<'a> {
    file: &'a FileDiff,
    lines: Vec<&'a Line>,
    source: Option<Source>,
}

/// At most `budget` bytes of context for `parts`.
pub(super) fn context(workspace: &Workspace, parts: &[Part], budget: usize) -> Result<String> {
    let mut edits = edits(workspace, parts)?;
    edits.sort_by_key(|edit| is_test(&edit.file.path));
    let changed = changed::symbols(workspace, &edits);
    let (callers, used) = rayon::join(
        || callers::find(workspace, &changed, budget * PARSED_PER_BYTE),
        || used::find(workspace, &edits, budget * PARSED_PER_BYTE / 2),
    );
    let callers = callers?;

    let mut page = Page::new(budget, &edits);
    // Each kind has a share, in percent. What one leaves goes to the others, in this order.
    page.fill([
        (35, callers.at_risk),
        (35, surroundings(&edits)),
        (15, used?),
        (15, callers.others),
    ]);
    Ok(page.render(&callers.unsearched))
}

fn edits<'a>(workspace: &'a Workspace, parts: &[Part]) -> Result<Vec<Edit<'a>>> {
    let paths: Vec<&str> = parts.iter().map(|part| part.path.as_str()).collect();
    let sources = workspace.code.sources(Side::New, &paths, &mut { usize::MAX })?;
    let mut sources = sources.into_iter().peekable();
    let edit = |part: &Part| {
        let source = sources.next_if(|source| source.path == part.path);
        let file = workspace.diff.file(&part.path)?;
        let lines = file.lines().filter(|line| line.is_changed() && part.lines.contains(&line.new));
        Some(Edit { file, lines: lines.collect(), source })
    };
    Ok(parts.iter().filter_map(edit).collect())
}

fn length(definition: &Definition) -> u32 {
    definition.lines.end() - definition.lines.start() + 1
}

/// The lines of `definition` that come before its body, or the first few of them.
fn header(definition: &Definition) -> RangeInclusive<u32> {
    definition.line..=definition.header_end.min(definition.line + 8)
}

fn around(line: u32, margin: u32) -> RangeInclusive<u32> {
    line.saturating_sub(margin)..=line + margin
}

/// The definitions that hold the edits, or else the lines near them. Prose needs none.
fn surroundings(edits: &[Edit<'_>]) -> Vec<Snippet> {
    let mut snippets = Vec::new();
    let needs_them = |file: &FileDiff| file.status != FileStatus::Added && !is_document(&file.path);
    for edit in edits.iter().filter(|edit| needs_them(edit.file)) {
        let Some(source) = &edit.source else { continue };
        let mut shown_to = 0;
        for line in edit.lines.iter().map(|line| line.new.min(source.text.line_count())) {
            if line <= shown_to {
                continue;
            }
            let limit = |found: &Definition| {
                if found.shape == Shape::Function { MAX_FUNCTION_LINES } else { MAX_TYPE_LINES }
            };
            let (mut lines, last) = match source.outline.enclosing(line) {
                Some(found) if length(found) <= limit(found) => {
                    (vec![found.lines.clone()], *found.lines.end())
                }
                Some(found) if found.shape == Shape::Function => {
                    (vec![around(line, 2 * MARGIN)], line + MARGIN)
                }
                _ => (vec![around(line, MARGIN)], line + MARGIN / 2),
            };
            shown_to = last;
            if !is_in_diff(edit.file, &lines[0], source) {
                lines.extend(source.outline.around(line).map(header));
                snippets.push(Snippet {
                    source: source.clone(),
                    lines,
                    why: "around the change".into(),
                });
            }
        }
    }
    snippets
}

/// Whether one hunk of `file` already shows all of `lines` that exist.
fn is_in_diff(file: &FileDiff, lines: &RangeInclusive<u32>, source: &Source) -> bool {
    file.covers(&(1.max(*lines.start())..=source.text.line_count().min(*lines.end())))
}
