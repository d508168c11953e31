//! Rules in prose: our own `BUGJURY.md`, and the Markdown that other tools read.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;
use serde::Deserialize;

use super::mistake::{self, Gravity, Mistake};
use super::scope::Scope;
use super::shelf::{File, Kind, Shelf, beside, ends_with};
use crate::code::{identifiers, is_document};
use crate::diff::Text;

/// Cursor's limit for one file, so that a team that comes from there loses nothing.
const MAX_FILE_CHARS: usize = 30_000;

/// The files that one file may bring in. More would not fit in a prompt.
const MAX_IMPORTS: usize = 20;

/// The headings under which an `AGENTS.md` speaks of review.
const REVIEW_HEADINGS: &[&str] = &["code review rules", "review guidelines"];

/// All that a file may say, besides another's name, and still be a mere pointer to it.
const POINTING: &[&str] = &[
    "agents",
    "all",
    "also",
    "and",
    "claude",
    "file",
    "follow",
    "for",
    "guidelines",
    "in",
    "instructions",
    "md",
    "please",
    "project",
    "read",
    "refer",
    "rules",
    "see",
    "the",
    "to",
];

/// Some rules in prose, and where they apply.
#[derive(Debug)]
pub struct Prose {
    /// The file that they are from.
    pub source: String,
    /// The line of that file on which `text` starts.
    pub first_line: u32,
    /// What they say.
    pub text: Text,
    scope: Scope,
}

impl Prose {
    pub(super) fn new(source: &str, first_line: u32, text: &str, scope: Scope) -> Self {
        let text = Text::new(text.trim_end().to_owned());
        Self { source: source.to_owned(), first_line, text, scope }
    }

    /// Whether they apply to the file at `path`.
    pub fn covers(&self, path: &str) -> bool {
        self.scope.covers(path)
    }

    /// The files that they apply to, in words.
    pub fn scope(&self) -> String {
        self.scope.to_string()
    }

    pub(super) fn says_the_same(&self, other: &Self) -> bool {
        self.text.as_str().split_whitespace().eq(other.text.as_str().split_whitespace())
    }
}

/// The prose on `shelf`, from the root down.
pub(super) fn read(shelf: &Shelf<'_>, mistakes: &mut Vec<Mistake>) -> Result<Vec<Prose>> {
    let mut found: Vec<(_, Prose)> = Vec::new();
    for (kind, file) in &shelf.files {
        match *kind {
            Kind::Prose(folder) => {
                // Ours come first in each folder, so that they are the last to be cut.
                let rank = (folder, !ends_with(&file.path, "bugjury.md"));
                let all = with_imports(shelf, file, &Scope::folder(&file.path[..folder]))?;
                found.extend(all.into_iter().map(|prose| (rank, prose)));
            }
            Kind::Instructions => match instructions(&file.path, &file.text) {
                Ok(prose) => found.extend(prose.map(|prose| ((usize::MAX, true), prose))),
                Err(mistake) => mistakes.push(mistake),
            },
            _ => {}
        }
    }
    found.sort_by_key(|(rank, _)| *rank);
    let mut seen = HashSet::new();
    let is_news = |prose: &Prose| {
        prose.text.line_count() > 0
            && seen.insert((prose.source.clone(), prose.first_line, prose.scope()))
    };
    Ok(found.into_iter().map(|(_, prose)| prose).filter(is_news).collect())
}

/// The prose of `file`, and then that of the files which it imports or points to.
fn with_imports(shelf: &Shelf<'_>, file: &File, scope: &Scope) -> Result<Vec<Prose>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::from([file.target.clone()]));
    let mut waiting = VecDeque::from([file.clone()]);
    while let Some(file) = waiting.pop_front() {
        let section = is_for_agents(shelf, &file).then(|| review_section(&file.text)).flatten();
        let (first, text) = section.unwrap_or((1, file.text.as_str()));
        let pointee = pointee(shelf, &file.target, &file.text);
        if pointee.is_none() {
            found.push(Prose::new(&file.target, first, text, scope.clone()));
        }
        let imports = imports(text).filter_map(|name| locate(shelf, &file.target, name));
        for path in pointee.into_iter().chain(imports) {
            if seen.len() <= MAX_IMPORTS && seen.insert(path.clone()) {
                waiting.extend(shelf.read(&[&path])?.into_iter().flatten());
            }
        }
    }
    Ok(found)
}

/// Whether `file` is an `AGENTS.md`, a link to one, or a `CLAUDE.md` that is its twin.
fn is_for_agents(shelf: &Shelf<'_>, file: &File) -> bool {
    let is_named = |file: &File| {
        [&file.path, &file.target].into_iter().any(|path| ends_with(path, "agents.md"))
    };
    let is_twin = |other: &File| is_named(other) && other.text.as_str() == file.text.as_str();
    is_named(file)
        || (ends_with(&file.path, "claude.md")
            && shelf.files.iter().any(|(_, other)| is_twin(other)))
}

/// The documents that `text` names as in `@docs/rules.md`. As for Claude, code imports nothing.
fn imports(text: &str) -> impl Iterator<Item = &str> {
    let words = unfenced(text)
        .flat_map(|(_, line)| line.split('`').step_by(2))
        .flat_map(str::split_whitespace);
    let names = words.filter_map(|word| word.trim_start_matches(['(', '*']).strip_prefix('@'));
    names
        .map(|name| name.trim_end_matches(|c: char| c.is_ascii_punctuation()))
        .filter(|name| is_document(name) || ends_with(name, ".txt"))
}

/// The lines of `text` that are outside its blocks of code, each with its number.
fn unfenced(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut is_fenced = false;
    (1..).zip(text.lines()).filter(move |(_, line)| {
        is_fenced ^= line.trim_start().starts_with("```");
        !is_fenced
    })
}

/// The other file that the one at `path` means by `name`: beside it, or else at the root.
fn locate(shelf: &Shelf<'_>, path: &str, name: &str) -> Option<String> {
    [beside(path, name), beside("", name)]
        .into_iter()
        .find(|place| place != path && shelf.tree.get(place).is_some())
}

/// The file that `text` does no more than point to, as `@AGENTS.md` does.
fn pointee(shelf: &Shelf<'_>, path: &str, text: &Text) -> Option<String> {
    let text = Some(text.as_str()).filter(|text| text.len() < 300)?;
    let mut names = text
        .split(|c: char| c.is_whitespace() || "@[]()`<>,".contains(c))
        .map(|name| name.trim_end_matches('.'));
    let target = names.find_map(|name| locate(shelf, path, name))?;
    let adds_nothing =
        |word: &str| POINTING.contains(&&*word.to_lowercase()) || target.contains(word);
    identifiers(text).all(adds_nothing).then_some(target)
}

/// The part of an `AGENTS.md` that is about review, if it has one, and its first line.
fn review_section(text: &Text) -> Option<(u32, &str)> {
    let mut headings = unfenced(text.as_str()).filter_map(|(number, line)| {
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        (level > 0 && title.starts_with(char::is_whitespace)).then(|| {
            (number, level, identifiers(title).collect::<Vec<_>>().join(" ").to_lowercase())
        })
    });
    let (first, level, _) =
        headings.find(|(_, _, title)| REVIEW_HEADINGS.contains(&title.as_str()))?;
    let last = headings.find(|next| next.1 <= level).map_or(text.line_count(), |next| next.0 - 1);
    Some((first, text.span(first..=last)))
}

/// One string, or a list of them.
#[derive(Deserialize)]
#[serde(untagged)]
enum Names {
    One(String),
    Many(Vec<String>),
}

impl Names {
    /// Each name. A comma parts two, unless it is inside a glob's braces.
    fn each(&self) -> Vec<&str> {
        let mut depth = 0;
        let parts = |c: char| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth == 0
        };
        match self {
            Self::One(list) => {
                list.split(parts).map(str::trim).filter(|name| !name.is_empty()).collect()
            }
            Self::Many(names) => names.iter().map(String::as_str).collect(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FrontMatter {
    apply_to: Option<Names>,
    exclude_agent: Option<Names>,
}

/// A file of Copilot's, which applies nowhere unless its front matter names some paths.
fn instructions(path: &str, text: &Text) -> Result<Option<Prose>, Mistake> {
    let mut filled =
        text.numbered(1..=text.line_count()).filter(|(_, line)| !line.trim().is_empty());
    let start = filled.next().filter(|(_, line)| line.trim_end() == "---");
    let Some(((start, _), (end, _))) = start.zip(filled.find(|(_, line)| line.trim_end() == "---"))
    else {
        return Ok(None);
    };
    let matter: Option<FrontMatter> =
        mistake::yaml_with_globs(path, start + 1, text.span(start + 1..=end - 1))?;
    let Some(FrontMatter { apply_to: Some(globs), exclude_agent }) = matter else {
        return Ok(None);
    };
    if exclude_agent.is_some_and(|agents| agents.each().contains(&"code-review")) {
        return Ok(None);
    }
    let scope =
        Scope::globs(&globs.each()).map_err(|error| Mistake::new(path, start + 1, error))?;
    Ok(Some(Prose::new(path, end + 1, text.span(end + 1..=text.line_count()), scope)))
}

/// Cuts each of `all` that is too long, and says so.
pub(super) fn limit(all: &mut [Prose], mistakes: &mut Vec<Mistake>) {
    for prose in all {
        let Some((end, _)) = prose.text.as_str().char_indices().nth(MAX_FILE_CHARS) else {
            continue;
        };
        let line = prose.first_line + prose.text.line_at(end) - 1;
        let message = "the rules from here on are not read: a file may have 30,000 characters";
        mistakes.push(Mistake {
            gravity: Gravity::Notice,
            ..Mistake::new(&prose.source, line, message)
        });
        prose.text = Text::new(prose.text.as_str()[..end].to_owned());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_prose_gives_only_its_own_text() {
        let sample = "---\napplyTo: '**/*.{py,js}, src/**'\nexcludeAgent: [a]\n---\n# A\n## Review guidelines\nSee @docs/a.md\n```\n# b\n```\n## B\n";
        crate::fuzz::fuzz(&[sample], |written| {
            let text = Text::new(written.into());
            let _ = instructions("a.instructions.md", &text);
            assert!(review_section(&text).is_none_or(|(_, section)| written.contains(section)));
            assert!(imports(written).all(|name| written.contains(name)));
        });
    }
}
