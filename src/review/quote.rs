//! Finds quoted code in a file. Models reflow and re-indent what they quote, leave lines out, and
//! copy the numbers and signs of the diff, so all of that is looked past.

use std::ops::RangeInclusive;

use memchr::memmem;

use crate::diff::{Side, Text};

/// A stated line this close to a match points at it.
const NEAR_LINES: u32 = 5;

/// The most lines that an ellipsis stands for.
const MAX_GAP_LINES: u32 = 80;

/// How far from the stated line a misquotation is looked for, and how alike it must be.
const FUZZY_LINES: u32 = 30;
const FUZZY_LIKENESS: f64 = 0.85;
const MAX_FUZZY_BYTES: usize = 2_000;

/// One place where a quote stands.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub lines: RangeInclusive<u32>,
    /// Whether the quote is all of those lines.
    pub is_whole: bool,
}

/// Every place where `quote` stands in `text`, which is the file on `side` of the change.
pub(super) fn find(text: &Text, quote: &str, side: Side) -> Vec<Place> {
    let haystack = Squeezed::new(text);
    let mut readings = [quote.to_owned(), without_gutter(quote, side)].into_iter();
    readings
        .find_map(|quote| Some(haystack.places(&quote)).filter(|places| !places.is_empty()))
        .unwrap_or_default()
}

/// The place that was meant: the one at the stated line, else one that `is_changed`, else the closest.
pub(super) fn nearest(
    places: Vec<Place>,
    line: Option<u32>,
    is_changed: impl Fn(&RangeInclusive<u32>) -> bool,
) -> Option<Place> {
    let distance =
        |place: &Place| line.map_or(u32::MAX, |line| line.abs_diff(*place.lines.start()));
    let (near, far): (Vec<_>, Vec<_>) =
        places.into_iter().partition(|place| distance(place) <= NEAR_LINES);
    let near = near.into_iter().min_by_key(|place| (!place.is_whole, distance(place)));
    near.or_else(|| {
        far.into_iter()
            .min_by_key(|place| (!is_changed(&place.lines), !place.is_whole, distance(place)))
    })
}

/// The lines near `line` that are most like `quote`, if they are nearly the same.
pub(super) fn resemble(text: &Text, quote: &str, line: u32) -> Option<RangeInclusive<u32>> {
    let quote = without_gutter(quote.trim_matches('\n'), Side::New);
    let length =
        quote.lines().count().checked_sub(1).filter(|_| quote.len() <= MAX_FUZZY_BYTES)? as u32;
    let starts = text.numbered(line.saturating_sub(FUZZY_LINES)..=line.saturating_add(FUZZY_LINES));
    let windows = starts.map(|(start, _)| start..=(start + length).min(text.line_count()));
    let windows = windows.filter(|lines| text.span(lines.clone()).len() <= 2 * MAX_FUZZY_BYTES);
    let scored =
        windows.map(|lines| (strsim::sorensen_dice(text.span(lines.clone()), &quote), lines));
    scored
        .filter(|(score, _)| *score >= FUZZY_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, lines)| lines)
}

/// `quote` less any fence, line numbers and signs, and less the lines that are not on `side`.
fn without_gutter(quote: &str, side: Side) -> String {
    let (ours, theirs) = if side == Side::New { ('+', '-') } else { ('-', '+') };
    let lines = quote.lines().filter(|line| !line.starts_with("```")).filter_map(|line| {
        let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
        let rest = rest.strip_prefix(['\t', ':', '|']).or(rest.strip_prefix(" |")).unwrap_or(rest);
        let rest =
            rest.strip_prefix(' ').filter(|rest| rest.starts_with(['+', '-'])).unwrap_or(rest);
        (!rest.starts_with(theirs)).then(|| rest.strip_prefix(ours).unwrap_or(rest))
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// A file with all of its white space taken out.
struct Squeezed {
    text: String,
    /// Where each line ends in `text`.
    ends: Vec<usize>,
}

impl Squeezed {
    fn new(file: &Text) -> Self {
        let mut text = String::with_capacity(file.as_str().len());
        let lines = file.numbered(1..=file.line_count());
        let ends = lines.map(|(_, line)| {
            text.extend(line.split_whitespace());
            text.len()
        });
        let ends = ends.collect();
        Self { text, ends }
    }

    fn line_at(&self, offset: usize) -> u32 {
        self.ends.partition_point(|&end| end <= offset) as u32 + 1
    }

    fn places(&self, quote: &str) -> Vec<Place> {
        let lines: Vec<&str> = quote.lines().collect();
        let is_ellipsis =
            |line: &&str| matches!(line.trim().trim_start_matches(['/', '#', ' ']), "..." | "…");
        let parts = lines
            .split(is_ellipsis)
            .map(|lines| lines.iter().flat_map(|line| line.split_whitespace()).collect());
        let parts: Vec<String> = parts.filter(|part: &String| !part.is_empty()).collect();
        let Some((first, rest)) = parts.split_first() else { return Vec::new() };
        let bytes = self.text.as_bytes();
        let is_boundary = |offset: usize| offset == 0 || self.ends.binary_search(&offset).is_ok();

        let mut places = Vec::new();
        let (finder, mut from) = (memmem::Finder::new(first), 0);
        while let Some(start) = finder.find(&bytes[from..]).map(|at| from + at) {
            let end = rest.iter().try_fold(start + first.len(), |end, part| {
                let reach = self
                    .ends
                    .get((self.line_at(end) + MAX_GAP_LINES) as usize)
                    .map_or(bytes.len(), |&at| at);
                let window = &bytes[end..(reach + part.len()).min(bytes.len())];
                memmem::find(window, part.as_bytes()).map(|at| end + at + part.len())
            });
            let line = self.line_at(start);
            places.extend(end.map(|end| Place {
                lines: line..=self.line_at(end - 1),
                is_whole: rest.is_empty() && is_boundary(start) && is_boundary(end),
            }));
            from = self.ends[line as usize - 1];
        }
        places
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str =
        "fn f() {\r\n    let a = g(1,\r\n        2);\r\n\r\n    -a\r\n}\r\nlet a = g(1,\r\n2);";

    fn at(quote: &str, line: u32) -> Option<(RangeInclusive<u32>, bool)> {
        let places = find(&Text::new(FILE.into()), quote, Side::New);
        nearest(places, Some(line), |_| false).map(|place| (place.lines, place.is_whole))
    }

    #[test]
    fn a_quote_is_found_however_it_was_copied() {
        assert_eq!(at("let a = g(1, 2);", 1), Some((2..=3, true)));
        assert_eq!(at("let a = g(1, 2);", 9), Some((7..=8, true)));
        assert_eq!(at("-a", 90), Some((5..=5, true)));
        assert_eq!(at("g(1", 2), Some((2..=2, false)));
        assert_eq!(at("2\t+    let a = g(1,\n\t-  old\n3\t+        2);", 2), Some((2..=3, true)));
        assert_eq!(at("fn f() {\n  // ...\n}", 1), Some((1..=6, false)));
        assert_eq!(at("let b = h();", 2), None);
        assert_eq!(at("...", 2), None);
    }

    #[test]
    fn a_slip_of_the_pen_is_forgiven_and_an_invention_is_not() {
        let text =
            Text::new("start()\ntotal = price * quantity - discount_for(user)\nend()\n".into());
        assert_eq!(resemble(&text, "total = price * quantity - discount_for(usr)", 1), Some(2..=2));
        assert_eq!(resemble(&text, "total = compute(cart)", 2), None);
    }

    #[test]
    fn fuzzed_quotes_and_suggestions_stay_within_the_file() {
        let source = "def é(a):\r\n\tif a: # 日本\r\n\t\treturn (a +\r\n\t\t\t1)\r\n\r\n\treturn 0";
        let text = Text::new(source.into());
        crate::fuzz::fuzz(
            &[source, "2\t+\tif a: # 日本\n\t-\treturn 0", "```py\n  return (a +\n   2)\n```"],
            |quote| {
                find(&text, quote, Side::New);
                assert!(resemble(&text, quote, 3).is_none_or(|lines| *lines.end() <= 6));
                let fix = crate::review::suggestion::repair(&text, 2..=4, quote);
                assert!(fix.is_none_or(|fix| fix.start_line >= 1 && fix.end_line <= 6));
            },
        );
    }
}
