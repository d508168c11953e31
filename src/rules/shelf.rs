//! Finds the rule files of one commit, by their names in any letter case.

use std::sync::Arc;

use anyhow::Result;

use super::{Mistake, SETTINGS_FILE};
use crate::code::{Blob, Codebase};
use crate::diff::Text;
use crate::git::{Entry, EntryKind, ObjectId, Tree};

/// Files of prose that apply to the folder which holds them. The first that fits counts.
const PROSE: &[&str] = &[
    "bugjury.md",
    ".cursor/bugbot.md",
    "review.md",
    ".claude/claude.md",
    "claude.md",
    "agents.md",
    ".greptile/rules.md",
];

/// Links followed from one file.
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

pub(super) fn ends_with(path: &str, end: &str) -> bool {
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

/// `text` with each line ended by LF alone.
pub(super) fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A file that has been read.
#[derive(Clone)]
pub(super) struct File {
    /// The path that was asked for.
    pub path: String,
    /// Where its text is: `path`, unless that is a link.
    pub target: String,
    pub text: Arc<Text>,
}

/// The rule files of one commit, read.
pub(super) struct Shelf<'a> {
    code: &'a Codebase,
    pub tree: Arc<Tree>,
    pub files: Vec<(Kind, File)>,
}

impl<'a> Shelf<'a> {
    pub fn open(
        code: &'a Codebase,
        commit: &ObjectId,
        paths: Option<&[&str]>,
        mistakes: &mut Vec<Mistake>,
    ) -> Result<Self> {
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
        let files = shelf.read(&found.iter().map(|(path, _)| *path).collect::<Vec<_>>())?;
        for ((_, kind), file) in found.into_iter().zip(files) {
            match file {
                Ok(file) => shelf.files.push((kind, file)),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        Ok(shelf)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &File> {
        self.files.iter().filter(move |(its, _)| *its == kind).map(|(_, file)| file)
    }

    /// The file at each of `paths`, or why there is none, read in one batch.
    pub fn read(&self, paths: &[&str]) -> Result<Vec<Result<File, Mistake>>> {
        let blobs = paths.iter().filter_map(|path| Some((*path, &self.blob(path)?.id)));
        self.code.load(&blobs.collect::<Vec<_>>())?;
        paths.iter().map(|path| self.follow(path)).collect()
    }

    fn blob(&self, path: &str) -> Option<&Entry> {
        self.tree.get(path).filter(|entry| entry.kind != EntryKind::Submodule)
    }

    /// The file at `path`. A link is followed within the commit.
    fn follow(&self, path: &str) -> Result<Result<File, Mistake>> {
        let unread = |why: &str| Ok(Err(Mistake::new(path, 1, format!("not read: {why}"))));
        let mut target = path.to_owned();
        for _ in 0..=MAX_HOPS {
            let Some(entry) = self.blob(&target) else {
                return unread(&format!(
                    "it leads to `{target}`, which is no file of this repository"
                ));
            };
            match self.code.load(&[(&target, &entry.id)])?.remove(0) {
                Blob::Text(text) if entry.kind == EntryKind::Symlink => {
                    target = beside(&target, text.as_str())
                }
                Blob::Text(text) => {
                    let text = Arc::new(Text::new(with_line_feeds(text.as_str())));
                    return Ok(Ok(File { path: path.to_owned(), target, text }));
                }
                Blob::Binary => return unread("it is not text"),
                Blob::TooLarge => return unread("it is too large"),
            }
        }
        unread("it leads through too many links")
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
