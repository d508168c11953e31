//! One command's result, and what it shows beside another's.

use std::collections::HashSet;

use super::report::{self, Outcome, Report};
use crate::sandbox::{End, Limit};

/// What is shown of an output. Compilers put the cause first, and test runners last.
const START_BYTES: usize = 1_500;
const END_BYTES: usize = 4_500;

/// One command that ran in the sandbox. All of its text is masked.
#[derive(Clone, Debug)]
pub struct Run {
    /// The command.
    pub command: String,
    pub(super) end: End,
    pub(super) output: String,
    pub(super) tests: Report,
}

impl Run {
    /// Whether it succeeded.
    pub fn is_ok(&self) -> bool {
        self.end == End::Exited(0)
    }

    /// Whether the shell, or Python, could not even find the program.
    pub(super) fn is_missing(&self) -> bool {
        matches!(self.end, End::Exited(126 | 127))
            || self.output.contains(": No module named pytest")
    }

    /// Both ends of its output, and how it ended if that was badly.
    pub fn excerpt(&self) -> String {
        let text = self.output.trim();
        let start = text.floor_char_boundary(START_BYTES);
        let end = text.ceil_char_boundary(text.len().saturating_sub(END_BYTES));
        let text = match end.checked_sub(start) {
            Some(cut @ 1..) => format!("{}\n[cut: {cut} bytes]\n{}", &text[..start], &text[end..]),
            _ => text.to_owned(),
        };
        if self.is_ok() { text } else { format!("{text}\n[{}]", self.end) }
    }

    pub(super) fn failures(&self) -> impl Iterator<Item = &str> {
        let failed = self.tests.iter().filter(|(_, outcome)| **outcome == Outcome::Failed);
        failed.map(|(name, _)| name.as_str())
    }

    fn failed(&self, name: &str) -> bool {
        self.tests.get(name) == Some(&Outcome::Failed)
    }

    /// The tests that fail here and did not in `other`.
    pub(super) fn failures_beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.failures().filter(|name| !other.failed(name))
    }

    /// The tests that passed in `before` and were not run here.
    pub(super) fn lost_since<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = &'a str> {
        let is_lost = |(name, outcome): &(&String, &Outcome)| {
            **outcome == Outcome::Passed
                && matches!(self.tests.get(*name), None | Some(Outcome::Skipped))
                // Node lists a file that has no tests of its own as a test.
                && !name.starts_with('/')
        };
        before.tests.iter().filter(is_lost).map(|(name, _)| name.as_str())
    }

    /// Whether it passes, or fails only in tests that failed `before` too.
    pub(super) fn is_no_worse_than(&self, before: &Self) -> bool {
        let is_explained = matches!(self.end, End::Exited(_)) && self.failures().next().is_some();
        self.is_ok() || (is_explained && self.failures_beyond(before).next().is_none())
    }

    /// Whether it failed before any test could tell anything, for a reason that `other` lacks.
    /// A test that hangs has run, since a hang may be the very bug.
    pub(super) fn is_unbuilt_unlike(&self, other: &Self) -> bool {
        let known: HashSet<&str> = report::unbuilt(&other.output).collect();
        self.is_missing()
            || matches!(self.end, End::Stopped(Limit::Disk | Limit::Output))
            || report::unbuilt(&self.output).any(|line| !known.contains(line))
    }
}
