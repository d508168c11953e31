//! A file's text, addressed by line as git counts lines.

use std::borrow::Cow;
use std::ops::RangeInclusive;

/// `bytes` as text: UTF-8, or whatever a byte-order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// At most `limit` bytes of `text`, followed by a notice if there were more.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let end = text.floor_char_boundary(limit);
    Cow::Owned(format!("{} [cut: {} more bytes]", &text[..end], text.len() - end))
}

/// At most `limit` bytes of `text`, for people: an ellipsis marks a cut.
pub fn ellipsis(text: &str, limit: usize) -> String {
    let end = text.floor_char_boundary(limit);
    text[..end].to_owned() + if end < text.len() { "…" } else { "" }
}

/// Text whose lines can be looked up by number, counted from 1.
#[derive(Debug, Default)]
pub struct Text {
    text: String,
    /// Where each line starts.
    starts: Vec<usize>,
}

impl Text {
    /// The lines within `margin` of `line`, numbered, as a model reads them.
    pub fn around(&self, line: u32, margin: u32) -> String {
        const MAX_LINE_BYTES: usize = 500;
        let lines = self.numbered(line.saturating_sub(margin)..=line.saturating_add(margin));
        lines.map(|(number, line)| format!("{number}\t{}\n", clip(line, MAX_LINE_BYTES))).collect()
    }

    /// Indexes `text`.
    pub fn new(text: String) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let starts = [0].into_iter().chain(breaks).filter(|&at| at < text.len()).collect();
        Self { text, starts }
    }

    /// The whole text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// How many lines it has.
    pub fn line_count(&self) -> u32 {
        self.starts.len() as u32
    }

    /// Line `number` without its ending; empty if there is no such line.
    pub fn line(&self, number: u32) -> &str {
        self.span(number..=number)
    }

    /// `lines` with the endings between them, and none after the last.
    pub fn span(&self, lines: RangeInclusive<u32>) -> &str {
        let start_of =
            |index: u32| self.starts.get(index as usize).copied().unwrap_or(self.text.len());
        let span = self.text.get(start_of(lines.start().saturating_sub(1))..start_of(*lines.end()));
        let span = span.unwrap_or_default();
        let span = span.strip_suffix('\n').unwrap_or(span);
        span.strip_suffix('\r').unwrap_or(span)
    }

    /// Those of `lines` that exist, each with its number.
    pub fn numbered(&self, lines: RangeInclusive<u32>) -> impl Iterator<Item = (u32, &str)> {
        let existing = (*lines.start()).max(1)..=(*lines.end()).min(self.line_count());
        existing.map(|number| (number, self.line(number)))
    }

    /// The number of the line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start <= offset) as u32
    }

    /// The line ending in use at line `number`.
    pub fn ending(&self, number: u32) -> &'static str {
        // The last line may have no ending of its own, so it takes that of the line before.
        let next = self.starts.get(number as usize).or(self.starts.last());
        if self.text[..next.copied().unwrap_or(0)].ends_with("\r\n") { "\r\n" } else { "\n" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_as_git_counts_them() {
        let text = Text::new("a\r\n\r\nb\rc\r\nlast".into());
        let lines: Vec<_> = text.numbered(0..=9).collect();
        assert_eq!(lines, [(1, "a"), (2, ""), (3, "b\rc"), (4, "last")]);
        assert_eq!(text.span(1..=3), "a\r\n\r\nb\rc");
        assert_eq!((text.line(0), text.line(5), text.ending(4)), ("", "", "\r\n"));
        assert_eq!(Text::new("a\n".into()).line_count(), 1);
    }

    #[test]
    fn a_cut_is_announced_and_splits_no_character() {
        assert_eq!(clip("aéb", 2), "a [cut: 3 more bytes]");
        assert_eq!(clip("ab", 2), "ab");
    }
}
