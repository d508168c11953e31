//! Fits snippets of code into a budget, and writes them out with no line twice.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt::Write;
use std::ops::RangeInclusive;

use super::Edit;
use crate::code::Source;
use crate::diff::{LineKind, clip, one_line};

const MAX_LINE_BYTES: usize = 300;

/// A line's number and ending.
const GUTTER_BYTES: usize = 7;

/// Reasons named in one file's heading.
const MAX_REASONS: usize = 6;

/// Lines that are shown together or not at all.
pub(super) struct Snippet {
    pub source: Source,
    pub lines: Vec<RangeInclusive<u32>>,
    /// Why the model should care, for the file's heading.
    pub why: String,
}

struct File {
    source: Source,
    lines: BTreeSet<u32>,
    reasons: Vec<String>,
}

pub(super) struct Page<'a> {
    budget: usize,
    room: usize,
    files: BTreeMap<String, File>,
    /// The lines that the diff adds.
    added: HashSet<(&'a str, u32)>,
    /// How many snippets did not fit.
    left_out: usize,
}

impl<'a> Page<'a> {
    pub fn new(budget: usize, edits: &[Edit<'a>]) -> Self {
        let added = edits.iter().flat_map(|edit| {
            let lines = edit.lines.iter().filter(|line| line.kind == LineKind::Added);
            lines.map(|line| (edit.file.path.as_str(), line.new))
        });
        Self { budget, room: budget, files: BTreeMap::new(), added: added.collect(), left_out: 0 }
    }

    /// Adds each kind of snippet up to its percentage of the budget, and then whatever still fits.
    pub fn fill<const N: usize>(&mut self, mut kinds: [(usize, Vec<Snippet>); N]) {
        for (share, snippets) in &mut kinds {
            let floor = self.room.saturating_sub(self.budget * *share / 100);
            snippets.retain(|snippet| !self.add(snippet, floor));
        }
        let rest = kinds.iter().flat_map(|(_, snippets)| snippets);
        self.left_out = rest.filter(|snippet| !self.add(snippet, 0)).count();
    }

    /// Adds `snippet` if that leaves `floor` bytes of room. One that the diff shows counts as added.
    fn add(&mut self, Snippet { source, lines, why }: &Snippet, floor: usize) -> bool {
        let shown = self.files.get(&source.path);
        let lines: BTreeMap<u32, &str> =
            (lines.iter().flat_map(|lines| source.text.numbered(lines.clone())))
                .filter(|(number, _)| shown.is_none_or(|file| !file.lines.contains(number)))
                .collect();
        if lines.keys().all(|number| self.added.contains(&(source.path.as_str(), *number))) {
            return true;
        }
        let cost = lines
            .values()
            .map(|line| line.len().min(MAX_LINE_BYTES + 30) + GUTTER_BYTES)
            .sum::<usize>()
            + why.len()
            + shown.map_or(source.path.len() + GUTTER_BYTES, |_| GUTTER_BYTES);
        if self.room < floor + cost {
            return false;
        }
        self.room -= cost;
        let new = || File { source: source.clone(), lines: BTreeSet::new(), reasons: Vec::new() };
        let file = self.files.entry(source.path.clone()).or_insert_with(new);
        file.lines.extend(lines.keys());
        if file.reasons.len() < MAX_REASONS && !file.reasons.contains(why) {
            file.reasons.push(why.clone());
        }
        true
    }

    /// The section of the prompt. `unsearched` are names whose users were not all looked for.
    pub fn render(&self, unsearched: &[String]) -> String {
        if self.files.is_empty() && unsearched.is_empty() {
            return String::new();
        }
        let mut text = String::from("# Related code, as it stands after the change\n\n");
        for (path, File { source, lines, reasons }) in &self.files {
            let _ = writeln!(text, "## {} ({})", one_line(path), reasons.join("; "));
            let mut next = lines.first().copied();
            for &number in lines {
                text += if next.replace(number + 1) == Some(number) { "" } else { "...\n" };
                let _ =
                    writeln!(text, "{number}\t{}", clip(source.text.line(number), MAX_LINE_BYTES));
            }
            text.push('\n');
        }
        if self.left_out > 0 {
            let _ = writeln!(text, "{} more related places did not fit here.", self.left_out);
        }
        if !unsearched.is_empty() {
            let _ = writeln!(
                text,
                "These may have more uses, which find_symbol lists: {}.",
                unsearched.join(", ")
            );
        }
        text + "\n"
    }
}
