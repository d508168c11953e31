//! Finds the rule in prose that a model means.

use std::collections::HashSet;

use super::quote;
use crate::code::identifiers;
use crate::diff::{Side, ellipsis};
use crate::finding::{Citation, RuleKind};
use crate::rules::Prose;

const MAX_RULE_BYTES: usize = 300;

/// Shorter quotations are found by chance.
const MIN_QUOTE_BYTES: usize = 8;

fn citation(prose: &Prose, lines: std::ops::RangeInclusive<u32>) -> Citation {
    let source = format!("{}:{}", prose.source, prose.first_line + lines.start() - 1);
    let words = prose.text.span(lines).trim_start_matches(['-', '*', '#', ' ']).split_whitespace();
    Citation {
        kind: RuleKind::Prose,
        source,
        rule: ellipsis(&words.collect::<Vec<_>>().join(" "), MAX_RULE_BYTES),
    }
}

/// The place among `rules` where `words` stand.
pub(super) fn quoted<'a>(
    rules: impl IntoIterator<Item = &'a Prose>,
    words: &str,
) -> Option<Citation> {
    let words: String =
        words.lines().flat_map(|line| [line.trim_start_matches(['|', ' ']), "\n"]).collect();
    let mut rules = rules.into_iter().filter(|_| words.len() > MIN_QUOTE_BYTES);
    rules.find_map(|prose| {
        Some(citation(prose, quote::find(&prose.text, &words, Side::New).into_iter().next()?.lines))
    })
}

/// The line among `rules` that has most in common with `words`, for a finding that quotes none.
pub(super) fn likeliest(rules: &[&Prose], words: &str) -> Option<Citation> {
    let terms = |text: &str| {
        identifiers(text)
            .filter(|word| word.len() > 3)
            .map(str::to_lowercase)
            .collect::<HashSet<_>>()
    };
    let wanted = terms(words);
    let lines = rules.iter().flat_map(|prose| {
        let lines = prose
            .text
            .numbered(1..=prose.text.line_count())
            .filter(|(_, line)| !line.starts_with('#'));
        lines.map(move |(number, line)| (*prose, number, line))
    });
    let scored = lines
        .map(|(prose, number, line)| (terms(line).intersection(&wanted).count(), prose, number));
    let (_, prose, number) =
        scored.filter(|(shared, ..)| *shared > 0).max_by_key(|(shared, ..)| *shared)?;
    Some(citation(prose, number..=number))
}
