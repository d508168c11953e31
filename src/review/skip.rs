//! Decides which files are not worth reading. A change cannot exempt its own code: marks count
//! only on the trusted branch, and a renamed file is judged under both of its names.

use anyhow::Result;
use serde::Serialize;

use crate::agent::Workspace;
use crate::code::{Blob, Codebase, is_source};
use crate::diff::Text;
use crate::git::{ChangedFile, Delta, Entry, EntryKind, Tree};
use crate::rules::Settings;

const LOCK_FILES: &[&str] = &[
    "bun.lock",
    "cargo.lock",
    "composer.lock",
    "deno.lock",
    "flake.lock",
    "gemfile.lock",
    "go.sum",
    "go.work.sum",
    "gradle.lockfile",
    "mix.lock",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.resolved",
    "packages.lock.json",
    "pdm.lock",
    "pipfile.lock",
    "pixi.lock",
    "pnpm-lock.yaml",
    "podfile.lock",
    "poetry.lock",
    "pubspec.lock",
    "uv.lock",
    "yarn.lock",
    ".terraform.lock.hcl",
];

const VENDORED: &str = "linguist-vendored";
const ATTRIBUTES: &[&str] = &[VENDORED, "linguist-generated", "gitlab-generated"];

/// Folders at the root that hold other people's code, by a convention of their package managers.
const VENDOR_FOLDERS: &[&str] = &["vendor/", "node_modules/", "third_party/"];

/// What minifiers write.
const MINIFIABLE: &[&str] = &[".js", ".mjs", ".cjs", ".css", ".map", ".json", ".svg"];

/// No formatter allows half of this as an average line.
const MINIFIED_LINE_BYTES: usize = 300;

/// Why a file was not read, or not in full.
#[derive(serde::Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    /// No pass finished reading it.
    NotReviewed,
    /// Fewer passes finished reading it than were planned.
    FewerPasses,
    /// It is over [`crate::git::MAX_FILE_BYTES`].
    TooLarge,
    /// It was read, but lines over [`crate::diff::MAX_LINE_BYTES`] were cut.
    LongLines,
    /// The repository's settings leave it out.
    Ignored,
    /// A package manager wrote it.
    LockFile,
    /// It is not text.
    Binary,
    /// A minifier wrote it.
    Minified,
    /// The trusted branch marks it as other people's code.
    Vendored,
    /// The trusted branch marks it as written by a program.
    Generated,
    /// It is a submodule.
    Submodule,
    /// It is empty, or only its name or mode changed.
    NoChangedLines,
}

/// A file that was not read, or not in full.
#[derive(serde::Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Skipped {
    /// The file.
    pub path: String,
    /// Why.
    pub reason: SkipReason,
}

impl Skipped {
    /// Whether code that should have been read was not, which makes a review partial.
    pub fn is_gap(&self) -> bool {
        match self.reason {
            SkipReason::NotReviewed | SkipReason::FewerPasses => true,
            SkipReason::TooLarge | SkipReason::LongLines => is_source(&self.path),
            _ => false,
        }
    }
}

/// For each of `files`, why it is skipped, if that can be told without reading it. Another
/// tool's filter is left to [`is_filtered`].
pub(super) fn by_name_or_mark(
    code: &Codebase,
    settings: &Settings,
    files: &[ChangedFile],
) -> Result<Vec<Option<SkipReason>>> {
    let checkout = code.checkout();
    let trusted = checkout.scratch.tree(&checkout.trusted)?;
    let paths: Vec<&str> =
        files.iter().flat_map(|file| [file.path.as_str(), &file.old_path]).collect();
    let attributes = checkout.scratch.attributes(&checkout.trusted, ATTRIBUTES, &paths)?;
    let by_path = |path: &str| match attributes.get(path) {
        _ if settings.ignores(path) => Some(SkipReason::Ignored),
        Some(&(VENDORED, true)) => Some(SkipReason::Vendored),
        Some((_, true)) => Some(SkipReason::Generated),
        Some((_, false)) => None,
        None => by_convention(path, &trusted),
    };
    let mut reasons: Vec<_> = files
        .iter()
        .map(|file| by_shape(file).or(by_path(&file.old_path).and(by_path(&file.path))))
        .collect();

    let undecided = files
        .iter()
        .zip(&mut reasons)
        .filter(|(file, reason)| reason.is_none() && !attributes.contains_key(&file.old_path));
    let (versions, slots): (Vec<_>, Vec<_>) = undecided
        .filter_map(|(file, reason)| {
            let entry = trusted.get(&file.old_path).filter(|entry| entry.kind.is_file())?;
            Some(((file.old_path.as_str(), &entry.id), reason))
        })
        .unzip();
    for (blob, reason) in code.load(&versions)?.iter().zip(slots) {
        *reason = matches!(blob, Blob::Text(text) if has_generated_header(text))
            .then_some(SkipReason::Generated);
    }
    Ok(reasons)
}

/// Those of `files` that a review would read, as far as their names and marks tell.
pub fn worth_reading<'a>(
    workspace: &Workspace,
    files: impl Iterator<Item = (&'a str, &'a Entry)>,
) -> Result<Vec<(&'a str, &'a Entry)>> {
    let (files, settings): (Vec<_>, _) = (files.collect(), &workspace.rules.settings);
    let added = |&(path, entry): &(&str, &Entry)| ChangedFile {
        path: path.to_owned(),
        old_path: path.to_owned(),
        old: None,
        new: Some(entry.clone()),
        delta: Delta::Opaque,
    };
    let added: Vec<_> = files.iter().map(added).collect();
    let reasons = by_name_or_mark(&workspace.code, settings, &added)?;
    let is_read = |at: &usize| reasons[*at].is_none() && !is_filtered(settings, &added[*at]);
    Ok((0..files.len()).filter(is_read).map(|at| files[at]).collect())
}

/// Whether another tool's filter leaves out `file`, which [`by_name_or_mark`] does not.
pub(super) fn is_filtered(settings: &Settings, file: &ChangedFile) -> bool {
    settings.ignorer(&file.old_path).and(settings.ignorer(&file.path)).is_some()
}

fn by_shape(file: &ChangedFile) -> Option<SkipReason> {
    if file
        .new
        .as_ref()
        .or(file.old.as_ref())
        .is_some_and(|entry| entry.kind == EntryKind::Submodule)
    {
        return Some(SkipReason::Submodule);
    }
    match file.delta {
        Delta::None => Some(SkipReason::NoChangedLines),
        Delta::Opaque if crate::code::is_asset(&file.path) => Some(SkipReason::Binary),
        _ => None,
    }
}

fn by_convention(path: &str, trusted: &Tree) -> Option<SkipReason> {
    let name = path.rsplit('/').next()?;
    if LOCK_FILES.iter().any(|lock| name.eq_ignore_ascii_case(lock)) {
        return Some(SkipReason::LockFile);
    }
    let folder = VENDOR_FOLDERS.iter().find(|folder| path.starts_with(**folder))?;
    trusted.under(folder).next().map(|_| SkipReason::Vendored)
}

/// Whether a comment at the top of `text` says that a program wrote it.
fn has_generated_header(text: &Text) -> bool {
    text.numbered(1..=10).any(|(_, line)| {
        let line = line[..line.floor_char_boundary(300)].trim_start().to_lowercase();
        let is_comment =
            ["//", "#", "/*", "*", "--", "<!--", ";"].iter().any(|start| line.starts_with(start));
        let is_tagged = line
            .split_whitespace()
            .any(|word| word == "@generated" || word.starts_with("<auto-generated"));
        is_comment && (is_tagged || (line.contains("generated") && line.contains("do not edit")))
    })
}

/// Whether `file` is a minifier's output, and was one before: a long line added to a source file
/// must not hide it.
pub(super) fn is_minified(file: &ChangedFile, old: &Text, new: &Text) -> bool {
    let looks = |path: &str, text: &Text| {
        let lines = text.line_count() as usize;
        let is_dense = text.as_str().len() > lines * MINIFIED_LINE_BYTES;
        let is_named = path.contains(".min.") || !is_source(path);
        let is_short = lines <= 5;
        MINIFIABLE.iter().any(|end| path.ends_with(end))
            && ((is_dense && (is_named || is_short)) || (path.contains(".min.") && is_short))
    };
    (file.old.is_none() || looks(&file.old_path, old))
        && (file.new.is_none() || looks(&file.path, new))
}
