//! Finds the rule files of one commit, by their names in any letter case.

use std::sync::Arc;

use anyhow::Result;

use super::SETTINGS_FILE;
use crate::code::{Blob, Codebase};
use crate::diff::Text;
use crate::git::{EntryKind, ObjectId, Tree};

/// Files of prose that apply to the folder which holds them.
const PROSE: &[&str] = &[
    "bugjury.md",
    ".cursor/bugbot.md",
    "review.md",
    "claude.md",
    "agents.md",
    ".greptile/rules.md",
];

/// Links and pointers followed from one file.
const MAX_HOPS: usize = 3;

/// What a file is to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Settings,
    Structural,
    /// Prose for the folder that is this many bytes of its path.
    Prose(usize),
    /// Copilot's prose, with its globs in front matter.
    Instructions,
    CodeRabbit,
    Bugbot,
    AstGrep,
}

pub(super) fn is_yaml(path: &str) -> bool {
    ends_with(path, ".yml") || ends_with(path, ".yaml")
}

fn ends_with(path: &str, end: &str) -> bool {
    path.len()
        .checked_sub(end.len())
        .is_some_and(|at| path.as_bytes()[at..].eq_ignore_ascii_case(end.as_bytes()))
}

fn kind(path: &str) -> Option<Kind> {
    if !(ends_with(path, ".md") || ends_with(path, ".toml") || is_yaml(path)) {
        return None;
    }
    let path = path.to_ascii_lowercase();
    let folder = |name: &&str| {
        path.strip_suffix(*name).filter(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    match path.as_str() {
        SETTINGS_FILE => Some(Kind::Settings),
        ".coderabbit.yaml" | ".coderabbit.yml" => Some(Kind::CodeRabbit),
        ".cursor/config/bugbot.yaml" => Some(Kind::Bugbot),
        "sgconfig.yml" | "sgconfig.yaml" => Some(Kind::AstGrep),
        ".github/copilot-instructions.md" => Some(Kind::Prose(0)),
        _ if path.starts_with(".bugjury/rules/") && is_yaml(&path) => Some(Kind::Structural),
        _ if path.starts_with(".github/instructions/") && path.ends_with(".instructions.md") => {
            Some(Kind::Instructions)
        }
        _ => PROSE.iter().find_map(folder).map(|folder| Kind::Prose(folder.len())),
    }
}

/// Whether a file at `path` holds settings or rules.
pub fn is_rule_file(path: &str) -> bool {
    kind(path).is_some()
}

/// The rule files of one commit, read.
pub(super) struct Shelf<'a> {
    code: &'a Codebase,
    pub tree: Arc<Tree>,
    pub files: Vec<(Kind, String, Arc<Text>)>,
}

impl<'a> Shelf<'a> {
    pub fn open(code: &'a Codebase, commit: &ObjectId, paths: Option<&[&str]>) -> Result<Self> {
        let tree = code.checkout().scratch.tree(commit)?;
        let matters = |(path, kind): &(&str, Kind)| match (kind, paths) {
            (Kind::Prose(folder), Some(paths)) => {
                paths.iter().any(|changed| changed.starts_with(&path[..*folder]))
            }
            _ => true,
        };
        let found: Vec<_> = tree
            .under("")
            .filter_map(|(path, _)| Some((path, kind(path)?)))
            .filter(matters)
            .collect();
        let mut shelf = Self { code, tree: tree.clone(), files: Vec::new() };
        let texts = shelf.read(&found.iter().map(|(path, _)| *path).collect::<Vec<_>>())?;
        let files = found
            .into_iter()
            .zip(texts)
            .filter_map(|((path, kind), text)| Some((kind, path.to_owned(), text?)));
        shelf.files = files.collect();
        Ok(shelf)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&str, &Text)> {
        self.files
            .iter()
            .filter(move |file| file.0 == kind)
            .map(|(_, path, text)| (path.as_str(), &**text))
    }

    /// The text at each of `paths`, read in one batch. A link is followed within the commit.
    pub fn read(&self, paths: &[&str]) -> Result<Vec<Option<Arc<Text>>>> {
        let blob =
            |path: &'_ str| self.tree.get(path).filter(|entry| entry.kind != EntryKind::Submodule);
        self.code.load(
            &paths.iter().filter_map(|path| Some((*path, &blob(path)?.id))).collect::<Vec<_>>(),
        )?;
        let follow = |path: &&str| {
            let mut path = path.to_string();
            for _ in 0..MAX_HOPS {
                let Some(entry) = blob(&path) else { break };
                match self.code.load(&[(&path, &entry.id)])?.remove(0) {
                    Blob::Text(text) if entry.kind == EntryKind::Symlink => {
                        path = beside(&path, text.as_str())
                    }
                    Blob::Text(text) => return Ok(Some(text)),
                    Blob::Binary | Blob::TooLarge => break,
                }
            }
            Ok(None)
        };
        paths.iter().map(follow).collect()
    }
}

/// Where `relative` leads from the folder of the file at `path`.
pub(super) fn beside(path: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = path.split('/').collect();
    parts.pop();
    for part in relative.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || parts.pop().is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}
