//! Turns a model's replacement for some lines into one that can be applied with a click. It mends
//! the usual slips, and gives up rather than break the file.

use std::ops::RangeInclusive;

use crate::diff::Text;
use crate::finding::{Fix, Suggestion};
use crate::redact::MASK;

/// More than this is a rewrite, which the author should do by hand.
const MAX_LINES: usize = 12;
const MAX_BYTES: usize = 2_000;

/// `code` as a replacement for `lines` of `text`, if it is small and fits.
pub(super) fn repair(text: &Text, lines: RangeInclusive<u32>, code: &str) -> Option<Suggestion> {
    let old: Vec<&str> = text.numbered(lines.clone()).map(|(_, line)| line).collect();
    let new = Some(unfenced(code)).filter(|_| code.len() <= MAX_BYTES)?;
    let new =
        indented(without_line_above(&new, &old, text, *lines.start()), indentation(old.first()?))?;
    let new = without_line_below(&new, &old, text, *lines.end());

    // Lines that stay the same are left out, as long as each side keeps one.
    let spare = old.len().min(new.len()).checked_sub(1)?;
    let head = old.iter().zip(new).take(spare).take_while(|(a, b)| a == b).count();
    let tail = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take(spare - head)
        .take_while(|(a, b)| a == b)
        .count();
    let (start_line, end_line) = (lines.start() + head as u32, lines.end() - tail as u32);
    let original = text.span(start_line..=end_line).to_owned();
    let replacement = new[head..new.len() - tail].join(text.ending(start_line));

    let is_garbled = |code: &str| code.contains(MASK) || code.contains(char::REPLACEMENT_CHARACTER);
    let is_small = |code: &str| code.lines().count() <= MAX_LINES && code.len() <= MAX_BYTES;
    let fits = original != replacement
        && open_brackets(&original) == open_brackets(&replacement)
        && [&original, &replacement].iter().all(|code| is_small(code) && !is_garbled(code));
    fits.then_some(Suggestion { start_line, end_line, original, replacement })
}

/// `code` as something to read and not to apply.
pub(super) fn sketch(code: &str) -> Option<Fix> {
    let code = unfenced(code).join("\n");
    (!code.is_empty() && code.len() <= MAX_BYTES).then_some(Fix::Sketch { code })
}

/// The lines of `code`, less blank ones at either end and a fence around the whole.
fn unfenced(code: &str) -> Vec<&str> {
    let lines: Vec<&str> =
        code.trim_end().lines().skip_while(|line| line.trim().is_empty()).collect();
    match &lines[..] {
        [first, inner @ .., "```"] if first.starts_with("```") => inner.to_vec(),
        _ => lines,
    }
}

/// `new` less any first lines that repeat what stands above line `start`.
fn without_line_above<'a>(
    new: &'a [&'a str],
    old: &[&str],
    text: &Text,
    start: u32,
) -> &'a [&'a str] {
    let repeats = |count: &usize| {
        let above = text
            .numbered(start.saturating_sub(*count as u32)..=start - 1)
            .map(|(_, line)| line.trim());
        above.eq(new[..*count].iter().map(|line| line.trim())) && old[0].trim() != new[0].trim()
    };
    &new[(1..new.len()).rev().find(repeats).unwrap_or(0)..]
}

/// `new` less any last lines that repeat what stands below line `end`. Here indentation counts,
/// since a new block may well end with the same `}` or `end` as the one around it.
fn without_line_below<'a>(new: &'a [String], old: &[&str], text: &Text, end: u32) -> &'a [String] {
    let repeats = |count: &usize| {
        let below = text.numbered(end + 1..=end + *count as u32).map(|(_, line)| line);
        below.eq(&new[new.len() - count..]) && old.last().copied() != new.last().map(String::as_str)
    };
    &new[..new.len() - (1..new.len()).rev().find(repeats).unwrap_or(0)]
}

/// `lines` starting at `indent`. Models strip it from every line, or from the first alone.
fn indented(lines: &[&str], indent: &str) -> Option<Vec<String>> {
    let (first, rest) = lines.split_first()?;
    let shifted = |count: usize| {
        let prefix = |index: usize, line: &str| {
            if index < count && !line.trim().is_empty() { indent } else { "" }
        };
        Some(
            lines
                .iter()
                .enumerate()
                .map(|(index, line)| format!("{}{line}", prefix(index, line)))
                .collect(),
        )
    };
    let mut filled =
        rest.iter().filter(|line| !line.trim().is_empty()).map(|line| indentation(line));
    let opens_block = first.trim_end().ends_with([':', '{', '(', '[']);
    match indentation(first) {
        own if own == indent => shifted(0),
        "" if filled.clone().any(|own| !own.starts_with(indent)) => shifted(lines.len()),
        "" => match filled.next() {
            None => shifted(1),
            Some(second) if second == indent => shifted(if opens_block { lines.len() } else { 1 }),
            Some(_) => None,
        },
        _ => None,
    }
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// How many brackets `code` leaves open, or closes without opening.
fn open_brackets(code: &str) -> isize {
    code.matches(['(', '[', '{']).count() as isize - code.matches([')', ']', '}']).count() as isize
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "def f(xs):\r\n    n = len(xs)\r\n    last = xs[n]\r\n    return last";

    fn repaired(lines: RangeInclusive<u32>, code: &str) -> Option<(RangeInclusive<u32>, String)> {
        repair(&Text::new(FILE.into()), lines, code)
            .map(|fix| (fix.start_line..=fix.end_line, fix.replacement))
    }

    #[test]
    fn the_usual_slips_are_mended() {
        for code in [
            "    last = xs[n - 1]",
            "last = xs[n - 1]\n",
            "```python\n    last = xs[n - 1]\n```",
            "    n = len(xs)\n    last = xs[n - 1]",
            "n = len(xs)\nlast = xs[n - 1]\nreturn last",
        ] {
            assert_eq!(
                repaired(3..=3, code),
                Some((3..=3, "    last = xs[n - 1]".into())),
                "{code}"
            );
        }
    }

    #[test]
    fn only_the_lines_that_differ_are_replaced_and_endings_are_kept() {
        let whole = "    n = len(xs)\n    last = xs[-1]\n    return last";
        assert_eq!(repaired(2..=4, whole), Some((3..=3, "    last = xs[-1]".into())));
        assert_eq!(
            repaired(4..=4, "if n:\n    return last"),
            Some((4..=4, "    if n:\r\n        return last".into()))
        );
        assert_eq!(
            repaired(4..=4, "log(n)\n    return last"),
            Some((4..=4, "    log(n)\r\n    return last".into()))
        );
    }

    #[test]
    fn what_might_break_the_file_is_no_suggestion() {
        let long = "    step()\n".repeat(MAX_LINES + 1);
        for code in [
            "",
            "    last = xs[n]",
            "    last = xs[n - 1",
            "\tlast = xs[0]",
            "    last = \"[MASKED]\"",
            &long,
        ] {
            assert_eq!(repaired(3..=3, code), None, "{code}");
        }
    }
}
