//! What came of a fix, for a person at a terminal. The account and the patch are kept apart, so
//! that the patch can be piped to `git apply`.

use super::View;
use super::inert::plain;
use super::terminal::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, listing, wrap};
use crate::fix::{Patch, Verification};

/// What `patch` does, and how far that was shown.
pub fn account(patch: &Patch, view: View) -> String {
    let colour = match patch.verification {
        Verification::Proved => GREEN,
        Verification::Checked | Verification::Unverified => YELLOW,
        Verification::Failing => RED,
    };
    let (label, title) = (colour.bold(), plain(&patch.title));
    let mut text = format!("{label}{}{label:#}{BOLD}: {title}{BOLD:#}\n", patch.verification);
    let prose = [&patch.cause, &patch.summary].into_iter().chain(&patch.caveats);
    let prose = prose.chain(&patch.needs_approval).filter(|words| !words.is_empty());
    text.extend(prose.map(|words| wrap(words, "  ", view)));
    if let Some(test) = &patch.test {
        text += &format!("\n  {DIM}$ {}{DIM:#}\n", plain(&test.command));
        text.extend(test.before.as_ref().map(|before| listing("Without the fix", before)));
        text += &listing("With the fix", &test.after);
    }
    text
}

/// The diff of `patch` in colour, with nothing in it that could steer a terminal.
pub fn coloured(patch: &Patch) -> String {
    let row = |line: &str| {
        let style = match line.as_bytes() {
            [b'd', ..] | [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => BOLD,
            [b'+', ..] => GREEN,
            [b'-', ..] => RED,
            [b'@', ..] => CYAN,
            _ => anstyle::Style::new(),
        };
        format!("{style}{}{style:#}\n", plain(&line.replace('\t', "    ")))
    };
    patch.text.lines().map(row).collect()
}
