//! Keeps outside text from acting: in a terminal it moves no cursor, and in Markdown it links,
//! loads, mentions, closes and commands nothing.

/// Has no width, and breaks up whatever a forge or another bot would recognise.
const BREAK: char = '\u{200b}';

/// `text` on one line, with a visible stand-in for each character that steers a display.
pub fn plain(text: &str) -> String {
    let show = |c: char| match c {
        '\n' | '\r' | '\t' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        c if c.is_control() => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    text.chars().map(show).collect()
}

/// `text` as one paragraph of Markdown in which only code spans have any effect.
pub(super) fn prose(text: &str) -> String {
    let text = plain(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let mut markdown = String::new();
    // At the start of a line, a sign or a number could begin a list, a heading or a slash command.
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '`') {
        markdown.push(BREAK);
    }
    let mut rest = text.as_str();
    while let Some(start) = rest.find('`') {
        let fence = &rest[start..][..ticks(&rest[start..])];
        let inside = &rest[start + fence.len()..];
        match closing(inside, fence.len()) {
            Some(end) => {
                markdown += &(escape(&rest[..start]) + &code(inside[..end].trim()));
                rest = &inside[end + fence.len()..];
            }
            None => {
                markdown += &escape(&rest[..start + fence.len()]);
                rest = inside;
            }
        }
    }
    markdown + &escape(rest)
}

/// How many backticks `text` starts with.
fn ticks(text: &str) -> usize {
    text.len() - text.trim_start_matches('`').len()
}

/// Where the first run of exactly `length` backticks starts.
fn closing(text: &str, length: usize) -> Option<usize> {
    let starts = text.match_indices('`').map(|(at, _)| at).filter(|&at| !text[..at].ends_with('`'));
    starts.into_iter().find(|&at| ticks(&text[at..]) == length)
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let follows = |word: &str| {
            before
                .get(at.saturating_sub(word.len())..)
                .is_some_and(|end| end.eq_ignore_ascii_case(word))
        };
        match c {
            '<' => escaped += "&lt;",
            '&' => escaped += "&amp;",
            '_' if before.ends_with(char::is_alphanumeric)
                && after.starts_with(char::is_alphanumeric) =>
            {
                escaped.push(c)
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '|' | '$' => escaped.extend(['\\', c]),
            '@' | '#' => escaped.extend([c, BREAK]),
            // On Gitea this names a pull request, and can close it.
            '!' if after.starts_with(|next: char| next.is_ascii_digit()) => {
                escaped.extend([c, BREAK])
            }
            ':' if after.starts_with("//") => escaped.extend([c, BREAK]),
            '.' if follows("www") => escaped.extend([BREAK, c]),
            '-' if follows("gh") => escaped.extend([BREAK, c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A run of backticks that is longer than any in `text`, and at least `least` long.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// `text` as a code span.
pub(super) fn code(text: &str) -> String {
    let text = plain(text).replace("<!--", &format!("<!{BREAK}--"));
    let (fence, pad) =
        (fence(&text, 1), if text.is_empty() || text.contains('`') { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// `text` as a fenced block. Its lines are kept as they are, so give each a prefix or check them
/// with [`is_quiet`].
pub(super) fn block(kind: &str, text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}{kind}\n{text}\n{fence}")
}

/// Whether `code` can stand in a block unchanged. Bots read commands and markers from the raw
/// text of a comment, fenced or not.
pub(super) fn is_quiet(code: &str) -> bool {
    let is_command = |line: &str| {
        line.trim_start()
            .strip_prefix('/')
            .is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    };
    let is_plain = |line: &str| plain(line) == line.replace('\t', " ") && !line.contains('\r');
    !code.contains("<!-- bugjury") && code.lines().all(|line| is_plain(line) && !is_command(line))
}

/// `text` on one line, for a fenced block. Bots read mentions and markers from the raw text of a
/// comment, fenced or not.
pub(super) fn muted(text: &str) -> String {
    plain(text).replace('@', &format!("@{BREAK}")).replace("<!--", &format!("<!{BREAK}--"))
}

/// Code or a command's output as a fenced block, changed only if a bot could act on it.
pub(super) fn listing(text: &str) -> String {
    let mentions = text.split('@').skip(1).any(|rest| rest.starts_with(char::is_alphanumeric));
    if is_quiet(text) && !mentions {
        return block("text", text);
    }
    let lines = text.lines().map(|line| format!("{BREAK}{}", muted(&line.replace('\t', "    "))));
    block("text", &lines.collect::<Vec<_>>().join("\n"))
}

/// A model's Markdown, in which only paragraphs, list items and code have any effect.
pub(super) fn essay(text: &str) -> String {
    let (mut blocks, mut lines) = (Vec::new(), text.lines());
    while let Some(line) = lines.next() {
        let line = line.trim().replace("**", "");
        if line.starts_with("```") {
            let code = lines
                .by_ref()
                .take_while(|line| !line.trim_start().starts_with("```"))
                .collect::<Vec<_>>()
                .join("\n");
            let marked = || {
                code.lines()
                    .map(|line| format!("{BREAK}{}", muted(line)))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            blocks.push(block("", &if is_quiet(&code) { code.clone() } else { marked() }));
        } else if let Some(item) = line.strip_prefix("- ").or(line.strip_prefix("* ")) {
            blocks.push(format!("- {}", prose(item)));
        } else if !line.is_empty() {
            blocks.push(prose(line.trim_start_matches(['#', ' '])));
        }
    }
    blocks.join("\n\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    use super::*;

    #[test]
    fn ordinary_prose_is_left_readable() {
        let text = "When `a[i] < n` and page_size is 0, it fails (see ``x`y``).";
        assert_eq!(prose(text), text.replace("``x`y``", "`` x`y ``"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..Default::default() })]

        #[test]
        fn any_text_renders_as_words_and_code_alone(pieces in prop::collection::vec(prop::sample::select(&[
            "`", "``", "```", "\n", " ", "\\", "x", "@team", "#1", "!3", "GH-2", "/merge", "![a](b)", "<img>", "<!--", "&#64;a",
            "https://a.b", "www.a.b", "*", "_", "- ", "1. ", "> ", "===", "~~", "$", "|", "\u{1b}", "[^1]:",
        ][..]), 0..14)) {
            let markdown = prose(&pieces.concat());
            prop_assert!(!markdown.contains('\n') && !markdown.starts_with('/') && !markdown.contains("<!--"));
            let mut words = String::new();
            for event in Parser::new_ext(&markdown, Options::all()) {
                match event {
                    Event::Text(text) => words += &text,
                    Event::Code(_) | Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => words.push(' '),
                    other => prop_assert!(false, "{other:?} in {markdown}"),
                }
            }
            for live in ["@team", "@a", "#1", "!3", "GH-2", "://", "www."] {
                prop_assert!(!words.contains(live), "{live} in {markdown}");
            }
        }
    }

    #[test]
    fn fuzzed_prose_renders_no_link_picture_or_html() {
        use pulldown_cmark::{Event, Parser, Tag};
        let samples = [
            "See [this](https://example.com) and ![that](x) in `a <b>` or ``c`d``",
            "<img src=x>\n\n```js\n<a href=x>\n```\n<https://example.com>\n[a]: b",
        ];
        crate::fuzz::fuzz(&samples, |text| {
            for markdown in [prose(text), essay(text), code(text), listing(text)] {
                let is_live = |event: Event<'_>| {
                    matches!(
                        event,
                        Event::Html(_)
                            | Event::InlineHtml(_)
                            | Event::Start(Tag::Link { .. } | Tag::Image { .. })
                    )
                };
                assert!(!Parser::new(&markdown).any(is_live), "{markdown:?}");
            }
        });
    }
}
