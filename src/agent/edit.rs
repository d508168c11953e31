//! Turns an edit of the text that a model was shown into an edit of the file's real bytes. What it
//! was shown is decoded and masked; every line that it leaves alone keeps its bytes.

use std::borrow::Cow;
use std::collections::VecDeque;

use anyhow::{Context, Result, bail, ensure};
use diffy::{DiffOptions, Line};
use encoding_rs::{Encoding, UTF_8, UTF_16LE};

use crate::diff::Text;
use crate::redact::MASK;

/// The most of a line that is compared when looking for a near miss.
const MAX_COMPARED_BYTES: usize = 200;

/// `text` with the endings that a model writes.
pub(super) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// `shown` with `replacement` at the one place where `find` stands, and that place's line.
pub(super) fn replace(shown: &Text, find: &str, replacement: &str) -> Result<(String, u32)> {
    let (text, find) = (shown.as_str(), with_line_feeds(find));
    let step = find.chars().next().context("`find` is empty")?.len_utf8();
    let Some(start) = text.find(&find) else {
        bail!("`find` is not in the file. The nearest lines are:\n{}", nearest(shown, &find));
    };
    // The second place may overlap the first.
    if let Some(next) = text[start + step..].find(&find) {
        bail!(
            "`find` is in the file more than once, at lines {} and {}; give more lines around it",
            shown.line_at(start),
            shown.line_at(start + step + next)
        );
    }
    let edited = [&text[..start], &with_line_feeds(replacement), &text[start + find.len()..]];
    Ok((edited.concat(), shown.line_at(start)))
}

fn nearest(shown: &Text, find: &str) -> String {
    let head = |line: &str| line.trim().chars().take(MAX_COMPARED_BYTES).collect::<String>();
    let lines = find.lines().map(head).zip(0..);
    let (longest, offset) = lines.max_by_key(|(line, _)| line.len()).unwrap_or_default();
    let likeness = |line: &str| (strsim::sorensen_dice(&longest, &head(line)) * 1e3) as u32;
    let best = shown.numbered(1..=shown.line_count()).max_by_key(|(_, line)| likeness(line));
    let half = (find.lines().count() as u32 / 2).min(15);
    shown.around(best.map_or(1, |(number, _)| number.saturating_sub(offset)) + half, half + 3)
}

/// The file of `bytes`, which was `shown` so, changed to read as `wanted`.
pub(super) fn rewrite(bytes: &[u8], shown: &str, wanted: &str) -> Result<Vec<u8>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (mark, body) = bytes.split_at(mark);
    if encoding == UTF_8 {
        return Ok([mark, &splice(body, shown, wanted)?].concat());
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(body);
    let text = text.context("the file is not valid UTF-16, so it cannot be edited")?;
    let edited = String::from_utf8(splice(text.as_bytes(), shown, wanted)?)?;
    let order = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    Ok(mark.iter().copied().chain(edited.encode_utf16().flat_map(order)).collect())
}

fn splice(body: &[u8], shown: &str, wanted: &str) -> Result<Vec<u8>> {
    let lines: Vec<&[u8]> = body.split_inclusive(|&byte| byte == b'\n').collect();
    ensure!(lines.len() == shown.split_inclusive('\n').count(), "the file cannot be edited");
    // With this much context, one hunk holds the whole file.
    let patch = DiffOptions::new().set_context_len(lines.len()).create_patch(shown, wanted);
    let hunk = patch.hunks().first().context("that would change nothing")?;

    let is_utf8 = str::from_utf8(body).is_ok();
    let mut is_crlf = lines.first().is_some_and(|line| line.ends_with(b"\r\n"));
    let (mut old, mut edited, mut strays) = (lines.into_iter(), Vec::new(), VecDeque::new());
    for line in hunk.lines() {
        if let Line::Insert(text) = line {
            ensure!(
                !text.contains(MASK),
                "{MASK} stands for a secret, so leave its line alone or remove it"
            );
            let text: Cow<'_, str> =
                if is_crlf { text.replace('\n', "\r\n").into() } else { (*text).into() };
            edited.extend(if is_utf8 {
                text.as_bytes().to_vec()
            } else {
                legacy(&text, &mut strays)?
            });
            continue;
        }
        let bytes = old.next().context("the file cannot be edited")?;
        is_crlf = if bytes.ends_with(b"\n") { bytes.ends_with(b"\r\n") } else { is_crlf };
        if matches!(line, Line::Context(_)) {
            edited.extend(bytes);
            strays.clear();
        } else {
            strays.extend(bytes.utf8_chunks().map(|it| it.invalid()).filter(|it| !it.is_empty()));
        }
    }
    Ok(edited)
}

/// A line for a file whose encoding we cannot know. Each character that was shown as unreadable
/// gets its bytes back from the lines that this one replaces.
fn legacy(text: &str, strays: &mut VecDeque<&[u8]>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for c in text.chars() {
        match (c, u8::try_from(c)) {
            (_, Ok(ascii @ ..0x80)) => bytes.push(ascii),
            (char::REPLACEMENT_CHARACTER, _) if !strays.is_empty() => {
                bytes.extend(strays.pop_front().unwrap_or_default());
            }
            _ => bail!("the file is not in UTF-8, so add only ASCII to it"),
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::decode;

    fn edit(bytes: &[u8], find: &str, replacement: &str) -> Result<Vec<u8>> {
        let shown = Text::new(with_line_feeds(&decode(bytes)).replace("hunter2", MASK));
        rewrite(bytes, shown.as_str(), &replace(&shown, find, replacement)?.0)
    }

    #[test]
    fn endings_encodings_and_secrets_are_kept() {
        let cases: [(&[u8], &str, &str, &[u8]); 7] = [
            (b"a\r\nb\r\nc", "a\nb", "a\nx\ny", b"a\r\nx\r\ny\r\nc"),
            (b"a\nb\r\nc\n", "b", "x", b"a\nx\r\nc\n"),
            (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
            (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
            (b"\xff\xfea\0\n\0", "a", "\u{e9}", b"\xff\xfe\xe9\0\n\0"),
            (b"\xe9\nf('\xe8', 1)\n", "1", "2", b"\xe9\nf('\xe8', 2)\n"),
            (b"k=hunter2\nb\n", "k=[MASKED]\nb", "k=[MASKED]\nc", b"k=hunter2\nc\n"),
        ];
        for (before, find, replacement, after) in cases {
            assert_eq!(edit(before, find, replacement).unwrap(), after, "{find}");
        }
    }

    #[test]
    fn an_edit_that_cannot_be_made_says_why() {
        let cases: [(&[u8], &str, &str, &str); 6] = [
            (b"aaa\n", "aa", "b", "more than once"),
            (b"one\nreturn total\n", "return totals", "b", "2\treturn total"),
            (b"k=hunter2\n", "k=hun", "b", "not in the file"),
            (b"k=hunter2\n", "k=", "j=", "stands for a secret"),
            (b"\xe9 a\n", "a", "\u{e9}", "only ASCII"),
            (b"a\n", "a", "a", "change nothing"),
        ];
        for (before, find, replacement, complaint) in cases {
            let error = edit(before, find, replacement).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
