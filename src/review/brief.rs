//! What agents are told about the change. Every line that its author wrote has a prefix, so none
//! can pass for a line of ours.

use std::fmt::Write;

use super::Review;
use crate::code::Codebase;
use crate::diff::{clip, one_line};

const MAX_INTENT_BYTES: usize = 6_000;
const MAX_LISTED_FILES: usize = 150;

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

/// `text` with each line marked as a quotation.
pub(super) fn quoted(text: &str) -> String {
    text.lines().flat_map(|line| ["> ", line, "\n"]).collect()
}
