//! A change as plain data: files, hunks and numbered lines.

pub mod patch;
mod text;

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use strum::Display;

pub use text::{Text, clip, decode, ellipsis};

/// Longer lines are cut before the model sees them. Hand-written code stays far below this.
pub const MAX_LINE_BYTES: usize = 16_000;

/// A version of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    /// Before the change.
    Old,
    /// After the change.
    New,
}

/// What a change did to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum FileStatus {
    Added,
    Deleted,
    Modified,
    Renamed,
}

/// What a change did to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum LineKind {
    Added,
    Removed,
    Context,
}

/// One line of a hunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// What the change did to it.
    pub kind: LineKind,
    /// Its number before the change. For an added line, that of the next old line.
    pub old: u32,
    /// Its number after the change. For a removed line, that of the next new line.
    pub new: u32,
    /// Its text, without the line ending.
    pub text: String,
}

impl Line {
    /// Its number on `side`, if it exists there.
    pub fn number(&self, side: Side) -> Option<u32> {
        match (side, self.kind) {
            (Side::Old, LineKind::Added) | (Side::New, LineKind::Removed) => None,
            (Side::Old, _) => Some(self.old),
            (Side::New, _) => Some(self.new),
        }
    }

    /// Whether the change added or removed it.
    pub fn is_changed(&self) -> bool {
        self.kind != LineKind::Context
    }

    /// The sign that a diff gives it.
    pub fn sign(&self) -> char {
        match self.kind {
            LineKind::Added => '+',
            LineKind::Removed => '-',
            LineKind::Context => ' ',
        }
    }
}

/// As the model reads it: the new line number, if any, then the sign and the text.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(number) = self.number(Side::New) {
            write!(f, "{number}")?;
        }
        writeln!(f, "\t{}{}", self.sign(), clip(&self.text, MAX_LINE_BYTES))
    }
}

/// A run of changed lines with the untouched lines around them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// The lines, in order. Never empty.
    pub lines: Vec<Line>,
}

impl Hunk {
    /// Numbers the lines of `hunk`, and takes their text from `old` and `new`, so that what was
    /// masked in a whole file is masked in every hunk of it.
    pub fn new<T: ?Sized>(hunk: &diffy::Hunk<'_, T>, old: &Text, new: &Text) -> Self {
        // An empty range names the line before it.
        let first = |range: diffy::HunkRange| range.start() as u32 + u32::from(range.is_empty());
        let (mut next_old, mut next_new) = (first(hunk.old_range()), first(hunk.new_range()));
        let lines = hunk.lines().iter().map(|line| {
            let (kind, text) = match line {
                diffy::Line::Insert(_) => (LineKind::Added, new.line(next_new)),
                diffy::Line::Delete(_) => (LineKind::Removed, old.line(next_old)),
                diffy::Line::Context(_) => (LineKind::Context, new.line(next_new)),
            };
            let line = Line { kind, old: next_old, new: next_new, text: text.to_owned() };
            next_old += u32::from(kind != LineKind::Added);
            next_new += u32::from(kind != LineKind::Removed);
            line
        });
        Self { lines: lines.collect() }
    }

    /// Whether it adds, or on the old side removes, any of `lines`.
    pub fn changes(&self, side: Side, lines: &RangeInclusive<u32>) -> bool {
        let place = |line: &Line| if side == Side::New { line.new } else { line.old };
        let first = self.lines.partition_point(|line| place(line) < *lines.start());
        let mut among = self.lines[first..].iter().take_while(|line| place(line) <= *lines.end());
        among.any(|line| line.is_changed() && line.number(side).is_some())
    }

    /// The lines that it covers on `side`, if any.
    pub fn range(&self, side: Side) -> Option<RangeInclusive<u32>> {
        let number = |line: &Line| line.number(side);
        Some(self.lines.iter().find_map(number)?..=self.lines.iter().rev().find_map(number)?)
    }
}

/// `lines` as the model reads them, under a line that marks the start of a hunk.
pub fn render_hunk(lines: &[Line]) -> String {
    lines.iter().fold(String::from("@@\n"), |mut text, line| {
        let _ = write!(text, "{line}");
        text
    })
}

/// The change to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    /// Its path after the change, or before it if it was deleted.
    pub path: String,
    /// Its path before the change; the same as `path` unless it was renamed.
    pub old_path: String,
    /// What the change did to it.
    pub status: FileStatus,
    /// Its hunks, in order.
    pub hunks: Vec<Hunk>,
}

impl FileDiff {
    /// Every line of every hunk.
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.hunks.iter().flat_map(|hunk| &hunk.lines)
    }

    /// Whether `lines` of the new version all lie within one hunk.
    pub fn covers(&self, lines: &RangeInclusive<u32>) -> bool {
        let next = self.hunks.partition_point(|hunk| hunk.lines[0].new <= *lines.start());
        let range = next.checked_sub(1).and_then(|index| self.hunks[index].range(Side::New));
        range.is_some_and(|range| range.contains(lines.start()) && range.contains(lines.end()))
    }

    /// How many lines were added or removed.
    pub fn changed_lines(&self) -> usize {
        self.lines().filter(|line| line.is_changed()).count()
    }

    /// Those of its lines that are to be shown, as a model reads them.
    pub fn render(&self, is_shown: impl Fn(&Line) -> bool) -> String {
        let shown = |hunk: &Hunk| hunk.lines.iter().filter(|it| is_shown(it)).cloned().collect();
        let hunks = self.hunks.iter().map(shown).filter(|lines: &Vec<Line>| !lines.is_empty());
        self.header() + &hunks.map(|lines| render_hunk(&lines)).collect::<String>() + "\n"
    }

    /// The line that introduces this file to the model.
    pub fn header(&self) -> String {
        let path = one_line(&self.path);
        match self.status {
            FileStatus::Renamed => {
                format!("### {path} (renamed from {})\n", one_line(&self.old_path))
            }
            status => format!("### {path} ({status})\n"),
        }
    }
}

/// `path` with its line breaks escaped, so that a file's name cannot pass for part of a prompt.
pub fn one_line(path: &str) -> String {
    path.replace('\n', "\\n").replace('\r', "\\r")
}

/// The reviewable files of a change.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    files: Vec<FileDiff>,
}

impl Diff {
    /// A diff of `files`, which it keeps in order of path.
    pub fn new(mut files: Vec<FileDiff>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self { files }
    }

    /// The files, in order of path.
    pub fn files(&self) -> &[FileDiff] {
        &self.files
    }

    /// All of it, as a model reads it.
    pub fn render(&self) -> String {
        self.files.iter().map(|file| file.render(|_| true)).collect()
    }

    /// The change to the file at `path`.
    pub fn file(&self, path: &str) -> Option<&FileDiff> {
        let index = self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?;
        Some(&self.files[index])
    }
}

/// A change is past one of our limits, so trying again is of no use.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Oversized(pub String);
