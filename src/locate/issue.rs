//! Reads an issue: drops what its template and its reporter's machine put there, and weighs the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::terms;
use crate::code::identifiers;

/// GitHub's own limit on the body of an issue.
const MAX_BYTES: usize = 65_536;

/// What a term of the title gains. On the tuning set, anything from 3 to 8 ranks alike.
const TITLE_WEIGHT: f64 = 5.0;
/// The repeats at which a term has half of the weight that repeating can give it.
const HALF_SATURATION: f64 = 4.0;
/// A name that is also a plain word may well be meant as one.
const PLAIN_NAME_WEIGHT: f64 = 0.2;
const TITLE_NAME_FACTOR: f64 = 3.0;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed and tested")
}

/// Comments of a template, and links.
static ASIDES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->|https?://[!-~]+"));

/// A heading, a check box, or one line of a list of installed versions.
static BOILERPLATE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"#{2,} .*",
        r"\*\*[^*]*\*\*:?",
        r"[-*]? *\[[ xX]\] .*",
        r"[-*]? *[A-Za-z0-9_ .-]{1,30}(?::|==) *\[?v?(?:[0-9]+\.[0-9].*|None)",
    ];
    pattern(&format!("^(?:{})$", forms.join("|")))
});

/// An issue, with its secrets masked.
pub(super) struct Issue {
    /// Its title, and then all that says something of the fault.
    pub text: String,
}

impl Issue {
    pub fn new(masked: &str, notes: &mut Vec<String>) -> Self {
        if masked.len() > MAX_BYTES {
            notes.push(format!("Only the first {} KiB of the issue were read.", MAX_BYTES >> 10));
        }
        let text = &masked[..masked.floor_char_boundary(MAX_BYTES)];
        // A link to a file, on a forge or in a browser's stack trace, is as good as its path.
        let text = ASIDES.replace_all(text, |aside: &Captures<'_>| {
            let is_link = aside[0].starts_with("http");
            let is_file = aside[0].contains("/blob/") || aside[0].contains(".js:");
            if is_link && is_file { aside[0].to_owned() } else { String::new() }
        });
        let mut lines = text.trim().lines();
        let title = lines.next();
        let body = lines.filter(|line| !BOILERPLATE.is_match(line.trim()));
        Self { text: title.into_iter().chain(body).collect::<Vec<_>>().join("\n") }
    }

    fn title(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Its terms, each with its weight.
    pub fn terms(&self) -> BTreeMap<String, f64> {
        let mut weights = weigh(&self.text);
        for term in terms::of_text(self.title()).collect::<BTreeSet<_>>() {
            weights.entry(term).and_modify(|weight| *weight += TITLE_WEIGHT);
        }
        weights
    }

    /// The words that may be names in the code, each with how much it says.
    pub fn names(&self) -> BTreeMap<&str, f64> {
        let title: BTreeSet<&str> = identifiers(self.title()).collect();
        let mut names = BTreeMap::new();
        for word in identifiers(&self.text).filter(|word| !word.starts_with(char::is_numeric)) {
            let start = word.as_ptr().addr() - self.text.as_ptr().addr();
            let (before, after) = (&self.text[..start], &self.text[start + word.len()..]);
            let is_code = terms::parts(word).len() > 1
                || [".", "`", "::", "->", "#"].iter().any(|sign| before.ends_with(sign))
                || after.starts_with(['(', '`']);
            let says_something = || terms::of_text(word).any(|term| !terms::is_filler(&term));
            let weight = match (is_code, title.contains(word)) {
                (true, true) => TITLE_NAME_FACTOR,
                (true, false) => 1.0,
                (false, true) if says_something() => PLAIN_NAME_WEIGHT * TITLE_NAME_FACTOR,
                (false, _) => continue,
            };
            names.entry(word).and_modify(|known| *known = weight.max(*known)).or_insert(weight);
        }
        names
    }
}

/// The terms of `text`, each weighed by how often it comes.
pub(super) fn weigh(text: &str) -> BTreeMap<String, f64> {
    let mut times = BTreeMap::new();
    terms::of_text(text).for_each(|term| *times.entry(term).or_insert(0.0) += 1.0);
    let weight = |times: f64| times * (HALF_SATURATION + 1.0) / (times + HALF_SATURATION);
    let telling = times.into_iter().filter(|(term, _)| !terms::is_filler(term));
    telling.map(|(term, times)| (term, weight(times))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_template_and_the_list_of_versions_are_dropped() {
        let text = "## Totals\n<!-- Thanks!\n-->### Steps\n- [x] I searched\nSee https://example.com/docs\nnumpy: 1.2.3\nIt is off.";
        assert_eq!(Issue::new(text, &mut Vec::new()).text, "## Totals\nSee \nIt is off.");
    }

    #[test]
    fn names_are_what_looks_like_code_or_stands_in_the_title() {
        let issue =
            Issue::new("The total is off\nI call cart.add(1), then `pay`.", &mut Vec::new());
        assert_eq!(issue.names().into_keys().collect::<Vec<_>>(), ["add", "off", "pay", "total"]);
    }
}
