//! Fits a patch to a tree, to get the trees before and after it. From there a patch is reviewed
//! like any other change, with the whole repository in reach of the tools.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use anyhow::{Context, Result};
use diffy::patch_set::FileMode;

use super::{EntryKind, ObjectId, Scratch, Tree};
use crate::diff::decode;
use crate::diff::patch::Edit;

/// A file's kind and text, with line feeds for endings.
#[derive(Clone)]
pub(super) struct Content {
    pub kind: EntryKind,
    pub text: String,
    /// Whether the endings were CRLF, which they are again when written.
    pub crlf: bool,
}

impl Content {
    pub fn new(mode: Option<FileMode>, text: String) -> Self {
        Self { kind: kind(mode).unwrap_or(EntryKind::File), text, crlf: false }
    }

    /// Stands for one side of a binary file, which is listed and never read.
    pub fn opaque(tag: &str) -> Self {
        Self::new(None, format!("\0{tag}"))
    }
}

pub(super) fn kind(mode: Option<FileMode>) -> Option<EntryKind> {
    mode.map(|mode| match mode {
        FileMode::Regular | FileMode::Gitlink => EntryKind::File,
        FileMode::Executable => EntryKind::Executable,
        FileMode::Symlink => EntryKind::Symlink,
    })
}

/// The files that a patch touches, on one side of it. `None` is a file that is not there.
pub(super) type Files = BTreeMap<String, Option<Content>>;

/// Both sides of a patch.
#[derive(Default)]
pub(super) struct Sides {
    pub before: Files,
    pub after: Files,
}

/// The trees before and after `edits`, if `start` is one of the two.
pub(super) fn fit(
    scratch: &Scratch,
    start: &ObjectId,
    edits: &[Edit<'_>],
) -> Result<Option<(ObjectId, ObjectId)>> {
    let existing = read_existing(scratch, &*scratch.tree(start)?, edits)?;
    // Lines added at the end of a file would fit a second time, and removed ones could be put back
    // where they still are. So try first the direction that has more lines to match.
    let hunks = edits.iter().flat_map(|edit| &edit.hunks).flat_map(|patch| patch.hunks());
    let growth: isize =
        hunks.map(|hunk| hunk.new_range().len() as isize - hunk.old_range().len() as isize).sum();
    let sides = [growth > 0, growth <= 0]
        .into_iter()
        .find_map(|backwards| run(&existing, edits, backwards));
    sides.map(|sides| sides.write(scratch, start)).transpose()
}

/// The content of each file in `tree` that `edits` may mean.
fn read_existing(
    scratch: &Scratch,
    tree: &Tree,
    edits: &[Edit<'_>],
) -> Result<HashMap<String, Content>> {
    let paths = edits.iter().flat_map(|edit| edit.from.iter().chain(&edit.to));
    let entries: BTreeMap<_, _> = paths.filter_map(|path| Some((path, tree.get(path)?))).collect();
    let (links, files): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|(_, entry)| entry.kind == EntryKind::Submodule);
    let mut existing: HashMap<String, Content> = links
        .into_iter()
        .map(|(path, entry)| {
            (path.clone(), Content::new(None, format!("Subproject commit {}\n", entry.id)))
        })
        .collect();
    let ids: Vec<_> = files.iter().map(|(_, entry)| &entry.id).collect();
    existing.extend(scratch.map_blobs(&ids, |at, blob| {
        let ((path, entry), text) = (files[at], decode(blob.unwrap_or_default()));
        let (crlf, text) = (text.contains("\r\n"), text.replace("\r\n", "\n"));
        (path.clone(), Content { kind: entry.kind, crlf, text })
    })?);
    Ok(existing)
}

/// Applies `edits` to `existing`, or undoes them. `None` if any does not fit.
fn run(existing: &HashMap<String, Content>, edits: &[Edit<'_>], backwards: bool) -> Option<Sides> {
    let mut result = Files::new();
    let mut order: Vec<&Edit<'_>> = edits.iter().collect();
    if backwards {
        order.reverse();
    }
    for edit in order {
        let current = |path: &String| result.get(path).map_or(existing.get(path), Option::as_ref);
        let (from, to, mode) = match backwards {
            false => (&edit.from, &edit.to, edit.modes.1),
            true => (&edit.to, &edit.from, edit.modes.0),
        };
        let source = from.iter().find(|path| current(path).is_some());
        let target = if from == to { source } else { to.first() };
        let occupied = target.and_then(current).is_some_and(|content| !content.text.is_empty());
        if (source.is_none() && !from.is_empty()) || (from != to && occupied && !edit.keeps_source)
        {
            return None;
        }
        let mut content =
            source.and_then(current).cloned().unwrap_or(Content::new(mode, String::new()));
        content.kind = kind(mode).unwrap_or(content.kind);
        content.text = match &edit.hunks {
            Some(patch) => {
                patched(&content.text, &if backwards { patch.reverse() } else { patch.clone() })?
            }
            None => Content::opaque("patched").text,
        };
        if let Some(source) = source.filter(|_| backwards || !edit.keeps_source) {
            result.insert(source.clone(), None);
        }
        if let Some(target) = target {
            result.insert(target.clone(), Some(content));
        }
    }
    // The starting side is written too, so that both sides were decoded alike.
    let start = result.keys().map(|path| (path.clone(), existing.get(path).cloned())).collect();
    Some(if backwards {
        Sides { before: result, after: start }
    } else {
        Sides { before: start, after: result }
    })
}

/// A hunk that starts at the top of a file holds the file's byte-order mark, which decoding drops.
fn patched(text: &str, patch: &diffy::Patch<'_, str>) -> Option<String> {
    let result =
        diffy::apply(text, patch).or_else(|_| diffy::apply(&format!("\u{feff}{text}"), patch));
    Some(result.ok()?.trim_start_matches('\u{feff}').to_owned())
}

impl Sides {
    /// Writes each side over the tree of `start`, and returns the two commits.
    pub fn write(&self, scratch: &Scratch, start: &ObjectId) -> Result<(ObjectId, ObjectId)> {
        let tree = scratch.git.text(&["rev-parse", &format!("{start}^{{tree}}")])?;
        let mut script = String::new();
        for (mark, files) in [(1, &self.before), (2, &self.after)] {
            let committer = "committer bugjury <> 0 +0000";
            writeln!(
                script,
                "commit refs/heads/{mark}\nmark :{mark}\n{committer}\ndata 0\nM 040000 {tree} \"\""
            )?;
            for (path, content) in files {
                write_file(&mut script, path, content.as_ref())?;
            }
            writeln!(script, "\nget-mark :{mark}")?;
        }
        let ids = scratch.git.feed(&["fast-import", "--quiet", "--force"], script.as_bytes());
        let ids = ids.context(
            "the patch names a file that git cannot hold; make it again with `git diff`",
        )?;
        let (before, after) = ids.split_at(ids.len() / 2);
        Ok((ObjectId::parse(before)?, ObjectId::parse(after)?))
    }
}

/// See <https://git-scm.com/docs/git-fast-import#_filemodify>.
fn write_file(script: &mut String, path: &str, content: Option<&Content>) -> std::fmt::Result {
    let path = path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    let Some(Content { kind, text, crlf }) = content else {
        return writeln!(script, "D \"{path}\"");
    };
    let submodule =
        text.strip_prefix("Subproject commit ").and_then(|id| ObjectId::parse(id.as_bytes()).ok());
    if let Some(commit) = submodule {
        return writeln!(script, "M {} {commit} \"{path}\"", EntryKind::Submodule.mode());
    }
    let text = if *crlf { &text.replace('\n', "\r\n") } else { text };
    writeln!(script, "M {} inline \"{path}\"\ndata {}\n{text}", kind.mode(), text.len())
}
