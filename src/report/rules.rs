//! The output of `bugjury rules`.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::inert::plain;
use super::phrases::count;
use super::terminal::{BOLD, CYAN, DIM, GREEN, RED};
use crate::code::Language;
use crate::diff::ellipsis;
use crate::rules::{Gravity, Rulebook, SECRET_RULE, Structural};

/// The rules in `book` that apply to any of `files`, each with its language; with none, all of them.
pub fn list(book: &Rulebook, files: &[(&str, Option<Language>)]) -> String {
    let reviewed: Vec<_> =
        files.iter().filter(|(path, _)| book.settings.ignorer(path).is_none()).collect();
    if let Some(source) = files
        .first()
        .and_then(|(path, _)| book.settings.ignorer(path))
        .filter(|_| reviewed.is_empty())
    {
        return format!("Not reviewed: {} has it ignored.\n", plain(source));
    }
    let paths: Vec<&str> = reviewed.iter().map(|(path, _)| *path).collect();
    let (prose, mut structural): (_, Vec<&Structural>) = match files {
        [] => (
            book.prose.iter().collect(),
            book.all_structural().filter(|rule| book.is_in_force(rule)).collect(),
        ),
        _ => {
            let parsed = reviewed.iter().filter_map(|(path, language)| Some((path, (*language)?)));
            (
                book.prose_for(&paths),
                parsed.flat_map(|(path, language)| book.structural_for(path, language)).collect(),
            )
        }
    };
    let mut seen = BTreeSet::new();
    structural.retain(|rule| seen.insert((rule.id(), &rule.citation.source)));

    let mut text =
        format!("{BOLD}Rules in prose{BOLD:#}{}\n", if prose.is_empty() { ": none" } else { "" });
    for prose in prose {
        let _ = writeln!(
            text,
            "  {CYAN}{}{CYAN:#} {DIM}for {}{DIM:#}",
            plain(&prose.source),
            plain(&prose.scope())
        );
        let lines: Vec<&str> =
            prose.text.as_str().lines().filter(|line| !line.trim().is_empty()).collect();
        text.extend(
            lines.iter().take(3).map(|line| format!("    {}\n", plain(&ellipsis(line, 90)))),
        );
        if let Some(more @ 1..) = lines.len().checked_sub(3) {
            let _ = writeln!(text, "    {DIM}and {}{DIM:#}", count(more, "more line"));
        }
    }
    let _ = writeln!(text, "\n{BOLD}Structural rules{BOLD:#}");
    let rows = structural
        .iter()
        .map(|rule| (rule.id(), rule.severity().to_string(), rule.citation.source.as_str()));
    let secrets =
        book.settings.allows(SECRET_RULE).then(|| (SECRET_RULE, "critical".to_owned(), "built-in"));
    let rows: Vec<_> = rows.chain(secrets).collect();
    let width = rows.iter().map(|(id, ..)| id.len()).max().unwrap_or(0);
    for (id, severity, source) in rows {
        let _ =
            writeln!(text, "  {:width$}  {severity:8}  {DIM}{}{DIM:#}", plain(id), plain(source));
    }
    text
}

/// What came of running every rule's examples, and whether all of them held.
pub fn test(book: &Rulebook) -> (String, bool) {
    let (mut text, mut tested, mut failed, mut bare) =
        (String::new(), BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for rule in book.all_structural() {
        let name = format!("{} ({})", plain(rule.id()), plain(&rule.citation.source));
        for (example, should_match) in rule.failures() {
            let fault = if should_match { "misses this invalid" } else { "matches this valid" };
            let _ =
                writeln!(text, "{RED}failed{RED:#} {name} {fault} {} example:", rule.language());
            text.extend(example.lines().map(|line| format!("    {}\n", plain(line))));
            failed.insert(name.clone());
        }
        if rule.has_examples() { &mut tested } else { &mut bare }.insert(name);
    }
    text.extend(bare.iter().map(|name| format!("{DIM}no examples{DIM:#} {name}\n")));
    let faults = book.mistakes.iter().filter(|mistake| mistake.gravity >= Gravity::Fault);
    let (passed, failures) = (tested.len() - failed.len(), failed.len() + faults.count());
    let style = if failures == 0 { GREEN } else { RED }.bold();
    let _ = writeln!(text, "{style}{} passed, {failures} failed.{style:#}", count(passed, "rule"));
    (text, failures == 0)
}
