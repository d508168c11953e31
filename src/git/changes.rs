//! What differs between two trees. Names come from git's NUL-separated listing, never from the
//! headers of a patch, so no file name can be misread.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::command::fields;
use super::{Entry, EntryKind, ObjectId, Scratch};
use crate::diff::{FileStatus, Oversized};

/// The most files in one change; GitHub lists no more either.
pub const MAX_FILES: usize = 3_000;

/// The most diff held in memory, lock files and all.
const MAX_DIFF_BYTES: u64 = 256 << 20;

/// How a file's content changed.
#[derive(Debug)]
pub enum Delta {
    /// Not at all.
    None,
    /// Git takes it for binary, or it is over [`super::MAX_FILE_BYTES`].
    Opaque,
    /// By these hunks, in unified form.
    Hunks(Vec<u8>),
}

/// One file of a change, as git sees it.
#[derive(Debug)]
pub struct ChangedFile {
    /// Its path after the change, or before it if it was deleted.
    pub path: String,
    /// Its path before the change; the same as `path` unless it was renamed.
    pub old_path: String,
    /// What it held before.
    pub old: Option<Entry>,
    /// What it holds now.
    pub new: Option<Entry>,
    /// The difference.
    pub delta: Delta,
}

impl ChangedFile {
    /// What the change did to it.
    pub fn status(&self) -> FileStatus {
        match (&self.old, &self.new) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ if self.path != self.old_path => FileStatus::Renamed,
            _ => FileStatus::Modified,
        }
    }

    /// Its blobs before and after.
    pub fn blobs(&self) -> impl Iterator<Item = &ObjectId> {
        let entries = self.old.iter().chain(&self.new);
        entries.filter(|entry| entry.kind != EntryKind::Submodule).map(|entry| &entry.id)
    }

    /// How many lines were added or removed.
    pub fn changed_lines(&self) -> usize {
        let Delta::Hunks(hunks) = &self.delta else { return 0 };
        memchr::memchr_iter(b'\n', hunks)
            .filter(|at| matches!(hunks.get(at + 1), Some(b'+' | b'-')))
            .count()
    }
}

impl Scratch {
    /// The files that differ between `base` and `head`, or a refusal if they are too many.
    pub fn changes(&self, base: &ObjectId, head: &ObjectId) -> Result<Vec<ChangedFile>> {
        let diff = |options: &[&'static str]| {
            [&["diff-tree", "-r", "-z", "--raw"], options, &[base.as_str(), head.as_str()]].concat()
        };
        // This listing needs no blob, so it can refuse quickly and say which blobs to fetch.
        let unpaired = parse_listing(&self.git.run(&diff(&["--no-renames"]))?)?;
        let with =
            |side: fn(&ChangedFile) -> bool| unpaired.iter().filter(|file| side(file)).count();
        ensure_few(with(|file| file.old.is_some()).max(with(|file| file.new.is_some())))?;
        self.hydrate(&unpaired.iter().flat_map(ChangedFile::blobs).collect::<Vec<_>>())?;

        let output =
            self.git.stream(&diff(&["--patch", "--find-renames", "-l0"]), b"", |output| {
                let mut bytes = Vec::new();
                let size = output.take(MAX_DIFF_BYTES).read_to_end(&mut bytes)? as u64;
                let limit = MAX_DIFF_BYTES >> 20;
                ensure!(
                    size < MAX_DIFF_BYTES,
                    Oversized(format!(
                        "the diff is over the limit of {limit} MiB; review it in parts"
                    ))
                );
                Ok(bytes)
            })?;
        let split = memchr::memmem::find(&output, b"\0\0").map_or(output.len(), |at| at + 1);
        let mut files = parse_listing(&output[..split])?;
        ensure_few(files.len())?;

        let mut sections = sections(output.get(split + 1..).unwrap_or_default());
        for file in &mut files {
            // Git writes a file that became a link, or the reverse, as a deletion and a creation.
            let shape = |entry: &Entry| (entry.kind.is_file(), entry.kind == EntryKind::Symlink);
            let retyped =
                file.old.as_ref().zip(file.new.as_ref()).is_some_and(|(a, b)| shape(a) != shape(b));
            let section = sections.nth(usize::from(retyped));
            file.delta = delta(section.context("git's diff has fewer files than its listing")?);
        }
        Ok(files)
    }
}

/// Refuses a change of `count` files or more, if that is too many.
pub(super) fn ensure_few(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_FILES,
        Oversized(format!(
            "the change touches {count} files or more, over the limit of 3,000; review it in parts with --base and --head"
        ))
    );
    Ok(())
}

fn parse_listing(listing: &[u8]) -> Result<Vec<ChangedFile>> {
    let mut fields = fields(listing).map(String::from_utf8_lossy);
    let mut files = Vec::new();
    while let Some(record) = fields.next() {
        let words: Vec<&str> = record.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else {
            anyhow::bail!("git listed a change in an unknown form");
        };
        let entry = |mode: &str, id: &str| -> Result<Option<Entry>> {
            let id = ObjectId::parse(id.as_bytes())?;
            Ok(EntryKind::from_mode(mode.as_bytes()).map(|kind| Entry { kind, id }))
        };
        let mut next_path =
            || fields.next().map(String::from).context("git's listing was cut short");
        let old_path = next_path()?;
        let path = if status.starts_with('R') { next_path()? } else { old_path.clone() };
        let (old, new) = (entry(old_mode, old_id)?, entry(new_mode, new_id)?);
        files.push(ChangedFile { path, old_path, old, new, delta: Delta::None });
    }
    Ok(files)
}

/// Each file's part of a patch. A line of content has a sign before it, so cannot start a part.
fn sections(patch: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ends =
        memchr::memmem::find_iter(patch, b"\ndiff --git ").map(|at| at + 1).chain([patch.len()]);
    let mut start = 0;
    ends.map(move |end| &patch[std::mem::replace(&mut start, end)..end])
}

fn delta(section: &[u8]) -> Delta {
    match memchr::memmem::find(section, b"\n@@ ") {
        Some(at) => Delta::Hunks(section[at + 1..].to_vec()),
        None if memchr::memmem::find(section, b"\nBinary files ").is_some() => Delta::Opaque,
        None => Delta::None,
    }
}
