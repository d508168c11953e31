//! Reads a patch file as git, `diff -u` or `git format-patch` wrote it.

use anyhow::{Result, anyhow, ensure};
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};

/// The largest patch read: 100,000 changed lines with their context stay well under it.
pub const MAX_PATCH_BYTES: u64 = 64 << 20;

const REMEDY: &str = "make it again with `git diff --no-color` or `diff -u`";

/// A patch file, with its line endings made uniform.
#[derive(Debug)]
pub struct Patch {
    text: String,
}

/// What a patch does to one file.
#[derive(Debug)]
pub struct Edit<'a> {
    /// The paths that the file may have had, likeliest first; empty if the patch creates it.
    pub from: Vec<String>,
    /// Likewise after the patch; empty if the patch deletes it.
    pub to: Vec<String>,
    /// Whether the file at `from` stays, as after a copy.
    pub keeps_source: bool,
    /// The file's modes before and after, where the patch names them.
    pub modes: (Option<FileMode>, Option<FileMode>),
    /// The hunks; `None` for a binary file.
    pub hunks: Option<diffy::Patch<'a, str>>,
}

impl Patch {
    /// Takes a patch file's bytes.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        ensure!(
            bytes.len() as u64 <= MAX_PATCH_BYTES,
            "the patch is over the limit of {} MiB; review it in parts",
            MAX_PATCH_BYTES >> 20
        );
        let text = super::decode(bytes);
        ensure!(!text.trim().is_empty(), "the patch is empty; {REMEDY}");
        let lines = text.lines().flat_map(|line| [line.trim_end_matches('\r'), "\n"]);
        Ok(Self { text: lines.collect() })
    }

    /// The commit messages, if `git format-patch` wrote it.
    pub fn messages(&self) -> String {
        let mails = self.text.split("\nSubject: ").skip(1);
        let messages: Vec<&str> =
            mails.filter_map(|mail| Some(mail.split_once("\n---\n")?.0)).collect();
        messages.join("\n\n")
    }

    /// Its edits, in order. A series of commits may edit one file several times.
    pub fn edits(&self) -> Result<Vec<Edit<'_>>> {
        let starting =
            |prefix: &'static str| self.text.lines().filter(move |l| l.starts_with(prefix));
        let is_git = starting("diff --git ").next().is_some();
        let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
        let files: Vec<FilePatch<'_, str>> = PatchSet::parse(&self.text, options)
            .collect::<Result<_, _>>()
            .map_err(|error| anyhow!("the patch is broken ({error}); {REMEDY}"))?;

        // The parser passes over whatever follows a damaged hunk, which would leave it unreviewed.
        let texts = files.iter().filter_map(|file| file.patch().as_text());
        ensure!(
            texts.map(|text| text.hunks().len()).sum::<usize>() == starting("@@ -").count()
                && !self.has_stray_lines()
                && files.iter().all(|file| !is_cut_short(file)),
            "the patch is broken (a hunk is damaged or missing); {REMEDY}"
        );

        let unprefixed = files.iter().any(|file| {
            matches!(file.operation(), FileOperation::Modify { original, modified } if original == modified)
        });
        Ok(files.into_iter().map(|file| Edit::new(file, unprefixed)).collect())
    }

    /// Whether a hunk goes on after the count in its header is used up.
    fn has_stray_lines(&self) -> bool {
        let mut lines = self.text.lines().peekable();
        while let Some(line) = lines.next() {
            let Some((mut old, mut new)) = hunk_counts(line) else { continue };
            while let Some(line) = lines.next_if(|line| old + new > 0 || line.starts_with('\\')) {
                old = old.saturating_sub(usize::from(!line.starts_with(['+', '\\'])));
                new = new.saturating_sub(usize::from(!line.starts_with(['-', '\\'])));
            }
            let is_edit = |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("--");
            if lines.peek().is_some_and(is_edit) {
                return true;
            }
        }
        false
    }
}

/// The counts of old and new lines in a hunk's header.
fn hunk_counts(line: &str) -> Option<(usize, usize)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let count =
        |range: &str| range.split_once(',').map_or(Some(1), |(_, count)| count.parse().ok());
    Some((count(old)?, count(new)?))
}

/// Whether the patch names a file to edit and then gives no edit.
fn is_cut_short(file: &FilePatch<'_, str>) -> bool {
    let no_hunks = file.patch().as_text().is_some_and(|text| text.hunks().is_empty());
    no_hunks
        && file.new_mode().is_none()
        && matches!(file.operation(), FileOperation::Modify { .. })
}

impl<'a> Edit<'a> {
    fn new(file: FilePatch<'a, str>, unprefixed: bool) -> Self {
        let alone = |path: &str| {
            let parts = parts(path);
            let prefixed = !unprefixed && parts.len() > 1 && parts[0].len() == 1;
            vec![parts[usize::from(prefixed)..].join("/")]
        };
        let exact = |path: &str| vec![parts(path).join("/")];
        let hunks = file.patch().as_text().cloned();
        // `diff -N` writes a missing file as an empty one.
        let only_hunk = hunks
            .as_ref()
            .and_then(|text| text.hunks().first().filter(|_| text.hunks().len() == 1));
        let is_absent = |range: diffy::HunkRange| range.start() == 0 && range.is_empty();
        let (from, to) = match file.operation() {
            FileOperation::Create(path) => (vec![], alone(path)),
            FileOperation::Delete(path) => (alone(path), vec![]),
            FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
                (exact(from), exact(to))
            }
            FileOperation::Modify { original, modified } => {
                let paths = likely_paths(original, modified);
                match only_hunk {
                    Some(hunk) if is_absent(hunk.old_range()) => (vec![], paths),
                    Some(hunk) if is_absent(hunk.new_range()) => (paths, vec![]),
                    _ => (paths.clone(), paths),
                }
            }
        };
        let keeps_source = matches!(file.operation(), FileOperation::Copy { .. });
        Self {
            from,
            to,
            keeps_source,
            modes: (file.old_mode().copied(), file.new_mode().copied()),
            hunks,
        }
    }
}

/// The names in `path`, less those that would lead out of a repository.
fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !matches!(*part, "" | "." | "..")).collect()
}

/// What a file may be called in the repository, given its two names in a patch's header.
fn likely_paths(original: &str, modified: &str) -> Vec<String> {
    let (original, modified) = (parts(original), parts(modified));
    let shared =
        original.iter().rev().zip(modified.iter().rev()).take_while(|(a, b)| a == b).count();
    let tails =
        |parts: &[&str]| (0..parts.len()).map(|skip| parts[skip..].join("/")).collect::<Vec<_>>();
    let common = (shared > 0).then(|| modified[modified.len() - shared..].join("/"));
    common.into_iter().chain(tails(&modified)).chain(tails(&original)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const HUNK: &str = "@@ -1 +1 @@\n-a\n+b\n";

    fn first_path(text: &str) -> Result<String> {
        Ok(Patch::new(text.as_bytes())?.edits()?[0].to[0].clone())
    }

    #[test]
    fn the_path_is_found_whatever_wrote_the_header() {
        for header in [
            "--- a/src/x.py\n+++ b/src/x.py\n",
            "--- src/x.py\n+++ src/x.py\n",
            "--- src/x.py.orig\t2026-01-01\n+++ src/x.py\t2026-01-02\n",
            "--- /tmp/old/src/x.py\n+++ ../new/src/x.py\n",
            "diff --git i/src/x.py w/src/x.py\nindex 1..2 100644\n--- i/src/x.py\n+++ w/src/x.py\n",
        ] {
            assert_eq!(first_path(&format!("{header}{HUNK}")).unwrap(), "src/x.py", "{header}");
        }
    }

    #[test]
    fn a_damaged_patch_is_refused_rather_than_read_in_part() {
        for body in [
            "",
            "@@ -1,2 +1,2 @@\n-a\n+b\n",
            "@@ -1 +1 @@\n-a\n+b\n+c\n",
            "@@ -1 +1 @@\n-a\n+b\njunk\n@@ -9 +9 @@\n-c\n+d\n",
        ] {
            let error = first_path(&format!("--- a/x\n+++ b/x\n{body}")).unwrap_err();
            assert!(error.to_string().starts_with("the patch is broken"), "{body}: {error}");
        }
    }
}
