//! Reads a command out of a comment. It must start a line of the author's own prose: a quotation,
//! code or hidden HTML commands nothing.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::Bot;
use crate::forge::Comment;
use crate::report::marker;

/// What a person asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Command {
    Review,
    FullReview,
    /// With what follows it: which findings, and why.
    Dismiss(String),
    /// With what follows it: which findings, and how.
    Fix(String),
    Prove(String),
    Approve,
    Retry,
    Override,
    /// With the rule.
    Remember(String),
    Pause,
    Resume,
    Help,
    Question(String),
}

impl Bot {
    pub(super) fn command_in(&self, comment: &Comment) -> Option<Command> {
        // Under a person's token our own comments are that person's, but they have a marker.
        let is_a_persons = !comment.is_by_bot && !marker::is_marked(&comment.body);
        parse(&comment.body, self.app.as_ref().map(|app| app.slug.as_str()))
            .filter(|_| is_a_persons)
    }
}

fn parse(body: &str, slug: Option<&str>) -> Option<Command> {
    let is_handle = |word: &str| {
        let word = word.trim_end_matches([':', ',']).to_lowercase();
        let name = word.strip_prefix('@').map(|name| name.trim_end_matches("[bot]"));
        word == "/bugjury"
            || word == "/code"
            || name.is_some_and(|name| ["bugjury", "bot"].contains(&name) || Some(name) == slug)
    };
    let body = body.trim_start_matches('\u{feff}');
    let (handle, text) = line_starts(body)
        .into_iter()
        .map(|start| word(&body[start..]))
        .find(|(handle, _)| is_handle(handle))?;

    if handle.to_lowercase().starts_with("/code") {
        return Some(Command::Fix(text.to_owned()));
    }
    let line = text.lines().next().unwrap_or_default().to_lowercase();
    let words = line.split(|c: char| c.is_whitespace() || ".,!-".contains(c));
    let words: Vec<&str> = words.filter(|word| !matches!(*word, "" | "please")).collect();
    Some(match words[..] {
        [] | ["help" | "help?"] => Command::Help,
        ["retry"] => Command::Retry,
        ["approve"] => Command::Approve,
        ["fix" | "fix:", ..] if !line.ends_with('?') => Command::Fix(after(text, "fix").to_owned()),
        ["prove", ..] => Command::Prove(after(text, "prove").to_owned()),
        ["review" | "run"] | ["review", "this" | "again"] => Command::Review,
        ["full", "review"] => Command::FullReview,
        ["remember" | "remember:", ..] if !line.ends_with('?') => {
            Command::Remember(after(text, "remember").to_owned())
        }
        ["pause"] => Command::Pause,
        ["resume"] => Command::Resume,
        ["dismiss" | "dismiss:", ..] => Command::Dismiss(after(text, "dismiss").to_owned()),
        ["override" | "override:", ..] if !line.ends_with('?') => Command::Override,
        _ => Command::Question(text.to_owned()),
    })
}

/// The first word of `text`, and the rest.
pub(super) fn word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim())
}

/// What follows the word `name` in `text`.
fn after<'a>(text: &'a str, name: &str) -> &'a str {
    let start = text.to_ascii_lowercase().find(name).map_or(0, |start| start + name.len());
    text[start..].trim_start_matches([':', ',', '.', '-', ' ']).trim()
}

/// Where each line of plain prose starts in `markdown`.
fn line_starts(markdown: &str) -> Vec<usize> {
    let (mut starts, mut depth, mut is_at_start) = (Vec::new(), 0, false);
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let was_at_start = std::mem::take(&mut is_at_start);
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::HtmlBlock) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::HtmlBlock) => depth -= 1,
            Event::Start(Tag::Paragraph) | Event::SoftBreak | Event::HardBreak => {
                is_at_start = true
            }
            Event::Text(_) if was_at_start && depth == 0 => starts.push(range.start),
            _ => {}
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use super::Command::*;
    use super::*;

    #[test]
    fn a_command_starts_a_line_of_the_authors_own_prose() {
        for (body, expected) in [
            ("@bugjury review", Some(Review)),
            (
                "\u{feff}Thanks!\r\n\r\n@BugJury-Acme[bot]: Full  Review, please.\r\n",
                Some(FullReview),
            ),
            ("/bugjury pause", Some(Pause)),
            ("@bot", Some(Help)),
            ("@bugjury Dismiss: 3 it is meant", Some(Dismiss("3 it is meant".into()))),
            (
                "@bugjury review the `lock` order?",
                Some(Question("review the `lock` order?".into())),
            ),
            ("> @bugjury pause\n\n@bugjury resume", Some(Resume)),
            ("> quoted\n@bugjury review", None),
            ("```\n@bugjury review\n```", None),
            ("    @bugjury review", None),
            ("`@bugjury review`", None),
            ("<!--\n@bugjury review\n-->", None),
            ("ask @bugjury review", None),
            ("@bugjuryfan review", None),
        ] {
            assert_eq!(parse(body, Some("bugjury-acme")), expected, "{body:?}");
        }
    }

    #[test]
    fn fuzzed_comments_command_only_with_a_handle() {
        let samples = [
            "@bugjury fix this, and add a test",
            "Thanks\n\n/bugjury Remember: for src/*: no\n> @bot dismiss 3",
            "/code\n```\n@bot prove\n```",
        ];
        crate::fuzz::fuzz(&samples, |text| {
            assert!(parse(text, Some("acme")).is_none() || text.contains(['@', '/']));
        });
    }
}
