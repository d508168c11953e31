//! The output of `find_symbol`, and a file's outline.

use std::fmt::Write;

use anyhow::Result;

use super::tools::{MAX_HIT_BYTES, MAX_HITS};
use crate::code::{Codebase, Presence, Source, declared_name, is_test, searchable};
use crate::diff::{Side, clip, one_line};

/// Files read for one name, and the bytes of them that are parsed.
const MAX_FILES: usize = 60;
const MAX_PARSED_BYTES: usize = 1 << 20;

/// Definitions that come with their code, and how much of it.
const MAX_BODIES: usize = 3;
const MAX_BODY_LINES: u32 = 50;
/// A lone definition is surely the one that was asked for, and a cut would cost another turn.
const MAX_LONE_BODY_LINES: u32 = 200;

/// References that are listed from tests.
const MAX_TEST_REFERENCES: usize = 10;

/// Where `name` is defined and used. In a parsed file, comments and strings do not count.
pub(super) fn find(code: &Codebase, name: &str) -> Result<String> {
    let tree = code.tree(Side::New)?;
    let mut files = code.survey(&searchable(&tree), &[name], true)?;
    files.sort_by_key(|(_, presences)| presences[0] != Presence::Defined);
    let paths: Vec<&str> = files.iter().take(MAX_FILES).map(|(path, _)| *path).collect();
    let sources = code.sources(Side::New, &paths, &mut { MAX_PARSED_BYTES })?;
    let mentions = sources
        .iter()
        .flat_map(|source| source.mentions(name).into_iter().map(move |mention| (source, mention)));
    let (definitions, references): (Vec<_>, Vec<_>) =
        mentions.partition(|(_, (_, is_defined))| *is_defined);

    let body_lines = if definitions.len() == 1 { MAX_LONE_BODY_LINES } else { MAX_BODY_LINES };
    let mut output = String::new();
    for (title, mentions) in [("Definitions", &definitions), ("References", &references)] {
        writeln!(output, "{title}:{}", if mentions.is_empty() { " none" } else { "" })?;
        let in_program =
            mentions.iter().rposition(|(source, _)| !is_test(&source.path)).map_or(0, |at| at + 1);
        let shown = MAX_HITS.min(in_program + MAX_TEST_REFERENCES);
        for (index, &(source, (line, is_defined))) in mentions.iter().enumerate().take(shown) {
            let (path, text) =
                (one_line(&source.path), clip(source.text.line(line).trim(), MAX_HIT_BYTES));
            let holder =
                source.outline.around(line).find(|found| !is_defined || found.name == name);
            let within =
                holder.map(|found| source.qualified(found)).filter(|holder| holder != name);
            let within = within.map(|holder| format!("  [in {holder}]")).unwrap_or_default();
            writeln!(output, "{path}:{line}: {text}{within}")?;
            let Some(found) = holder.filter(|_| is_defined && index < MAX_BODIES) else { continue };
            let last = (line + body_lines).min(*found.lines.end());
            for (number, text) in source.text.numbered(line + 1..=last) {
                writeln!(output, "{number}\t{}", clip(text, MAX_HIT_BYTES))?;
            }
            if last < *found.lines.end() {
                writeln!(output, "[cut: it goes on to line {}]", found.lines.end())?;
            }
        }
        if let Some(more @ 1..) = mentions.len().checked_sub(shown) {
            writeln!(output, "[cut: {more} more lines; search with a path]")?;
        }
    }
    if let Some(more @ 1..) = files.len().checked_sub(MAX_FILES) {
        writeln!(output, "[cut: {more} more files hold the name; search with a path]")?;
    }
    Ok(output)
}

/// A row for each definition in `source`, with the line that it starts on.
pub(super) fn outline(source: &Source) -> Vec<(u32, String)> {
    let row = |line: u32, span: String| {
        (line, format!("{span}\t{}\n", clip(source.text.line(line), MAX_HIT_BYTES)))
    };
    if source.outline.depth == 0 {
        let lines = source.text.numbered(1..=source.text.line_count());
        return lines
            .filter(|(_, text)| declared_name(text).is_some())
            .map(|(line, _)| row(line, line.to_string()))
            .collect();
    }
    let definitions = source.outline.definitions.iter();
    definitions
        .map(|found| row(found.line, format!("{}-{}", found.lines.start(), found.lines.end())))
        .collect()
}
