//! What agents are told about the change. Every line that its author wrote has a prefix, so none
//! can pass for a line of ours or for a rule.

use std::fmt::Write;

use super::Review;
pub(super) use crate::agent::quoted;
use crate::code::Codebase;
use crate::diff::{clip, one_line};
use crate::finding::Category;
use crate::rules::Rulebook;

const MAX_INTENT_BYTES: usize = 6_000;
const MAX_LISTED_FILES: usize = 150;

/// Cursor's limit for all rules together, so that a team that comes from there loses nothing.
pub(super) const MAX_RULE_CHARS: usize = 100_000;

/// The author's intent and the list of changed files.
pub(super) fn overview(code: &Codebase, review: &Review) -> String {
    let mut text = String::new();
    let intent = code.redactor().mask(code.checkout().intent.trim());
    if !intent.is_empty() {
        text += &format!(
            "# What the author says the change does\n\n{}\n",
            quoted(&clip(&intent, MAX_INTENT_BYTES))
        );
    }
    text += "# Changed files\n\n";
    for file in review.files.iter().take(MAX_LISTED_FILES) {
        let lines = if file.reviewed {
            format!("{} lines", file.changed_lines)
        } else {
            "not under review".into()
        };
        let _ = writeln!(text, "- {} ({}, {lines})", one_line(&file.path), file.status);
    }
    if let Some(more @ 1..) = review.files.len().checked_sub(MAX_LISTED_FILES) {
        let _ = writeln!(text, "- and {more} more");
    }
    text + "\n"
}

/// The rules in prose for `paths`, and the files of those that there was no room for.
pub(super) fn rules(book: &Rulebook, paths: &[&str]) -> (String, Vec<String>) {
    let (mut text, mut left_out, mut room) = (String::new(), Vec::new(), MAX_RULE_CHARS);
    for prose in book.prose_for(paths) {
        let Some(left) = room.checked_sub(prose.text.as_str().chars().count()) else {
            left_out.push(prose.source.clone());
            continue;
        };
        room = left;
        let _ =
            writeln!(text, "## From {}, for {}", one_line(&prose.source), one_line(&prose.scope()));
        text.extend(prose.text.as_str().lines().flat_map(|line| ["| ", line, "\n"]));
        text.push('\n');
    }
    for category in [Category::Style, Category::Documentation, Category::Compiler] {
        if book.settings.reports(category) {
            let _ = writeln!(text, "| Findings of the category `{category}` are wanted too.\n");
        }
    }
    (if text.is_empty() { text } else { format!("# The team's rules\n\n{text}") }, left_out)
}
