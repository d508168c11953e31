//! Rules in prose: our own `BUGJURY.md`, and the Markdown that other tools read.

use anyhow::Result;
use serde::Deserialize;

use super::mistake::{self, Mistake};
use super::scope::Scope;
use super::shelf::{Kind, Shelf, beside};
use crate::code::identifiers;
use crate::diff::Text;

/// Cursor's limit for one file, so that a team that comes from there loses nothing.
const MAX_FILE_CHARS: usize = 30_000;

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
        let text = Text::new(text.trim_end().replace("\r\n", "\n"));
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
    let mut found = Vec::new();
    for (kind, path, text) in &shelf.files {
        match *kind {
            Kind::Prose(folder) => {
                let (path, text, scope) =
                    (path.clone(), text.clone(), Scope::folder(&path[..folder]));
                let (path, text) = match pointee(shelf, &path, &text) {
                    Some(target) => shelf
                        .read(&[&target])?
                        .remove(0)
                        .map_or((path, text), |text| (target, text)),
                    None => (path, text),
                };
                let (first, text) = review_section(&path, &text).unwrap_or((1, text.as_str()));
                found.push((folder, Prose::new(&path, first, text, scope)));
            }
            Kind::Instructions => match instructions(path, text) {
                Ok(prose) => found.extend(prose.map(|prose| (usize::MAX, prose))),
                Err(mistake) => mistakes.push(mistake),
            },
            _ => {}
        }
    }
    // Ours come first in each folder, so that they are the last to be cut.
    found.sort_by_key(|(depth, prose)| {
        (*depth, !prose.source.to_lowercase().ends_with("bugjury.md"))
    });
    Ok(found
        .into_iter()
        .map(|(_, prose)| prose)
        .filter(|prose| prose.text.line_count() > 0)
        .collect())
}

/// The file that `text` does no more than point to, as `@AGENTS.md` does.
fn pointee(shelf: &Shelf<'_>, path: &str, text: &Text) -> Option<String> {
    let text = Some(text.as_str()).filter(|text| text.len() < 300)?;
    let names = text
        .split(|c: char| c.is_whitespace() || "@[]()`<>,".contains(c))
        .map(|name| name.trim_end_matches('.'));
    let places = names.flat_map(|name| [beside(path, name), beside("", name)]);
    let target =
        places.into_iter().find(|place| place != path && shelf.tree.get(place).is_some())?;
    let adds_nothing =
        |word: &str| POINTING.contains(&&*word.to_lowercase()) || target.contains(word);
    identifiers(text).all(adds_nothing).then_some(target)
}

/// The part of an `AGENTS.md` that is about review, if it has one, and its first line.
fn review_section<'t>(path: &str, text: &'t Text) -> Option<(u32, &'t str)> {
    let mut is_fenced = false;
    let mut headings = text.numbered(1..=text.line_count()).filter_map(|(number, line)| {
        is_fenced ^= line.trim_start().starts_with("```");
        let title = line.trim_start_matches('#');
        let level = line.len() - title.len();
        (level > 0 && title.starts_with(' ') && !is_fenced)
            .then(|| (number, level, title.trim().to_lowercase()))
    });
    let (first, level, _) =
        headings.find(|(_, _, title)| REVIEW_HEADINGS.contains(&title.as_str()))?;
    let last = headings.find(|next| next.1 <= level).map_or(text.line_count(), |next| next.0 - 1);
    path.to_lowercase().ends_with("agents.md").then(|| (first, text.span(first..=last)))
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
        mistake::yaml(path, start + 1, text.span(start + 1..=end - 1))?;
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
        mistakes.push(Mistake::new(
            &prose.source,
            line,
            "the rules from here on are not read: a file may have 30,000 characters",
        ));
        prose.text = Text::new(prose.text.as_str()[..end].to_owned());
    }
}
