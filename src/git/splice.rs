//! A patch in a form that can wait: where lines go, and which come. It holds no old line, so no
//! secret of the repository, and fits only the commit that it was made for.

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::{Entry, EntryKind, ObjectId, Scratch};

/// The edits to one file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    path: String,
    /// For each edit: the lines before it, the lines that it removes, and what it adds, in base64.
    /// `None` removes the file.
    edits: Option<Vec<(usize, usize, String)>>,
}

impl Scratch {
    fn content(&self, entry: Option<&Entry>) -> Result<Vec<u8>> {
        let Some(entry) = entry else { return Ok(Vec::new()) };
        self.map_blobs(&[&entry.id], |_, blob| blob.map(<[u8]>::to_vec))?
            .remove(0)
            .context("a file is too large to patch")
    }

    /// What turns `head` into `tree`, which differs from it in `paths`.
    pub fn splices(
        &self,
        head: &ObjectId,
        tree: &ObjectId,
        paths: &[String],
    ) -> Result<Vec<Splice>> {
        let (before, after) = (self.tree(head)?, self.tree(tree)?);
        let splice = |path: &String| {
            let (old, new) = (self.content(before.get(path))?, self.content(after.get(path))?);
            let patch = diffy::DiffOptions::new().set_context_len(0).create_patch_bytes(&old, &new);
            let edit = |hunk: &diffy::Hunk<'_, [u8]>| {
                let added = hunk.lines().iter().filter_map(|line| {
                    if let diffy::Line::Insert(bytes) = line { Some(*bytes) } else { None }
                });
                // An empty range names the line before it.
                let range = hunk.old_range();
                (
                    range.start() - usize::from(!range.is_empty()),
                    range.len(),
                    BASE64_STANDARD.encode(added.collect::<Vec<_>>().concat()),
                )
            };
            Ok(Splice {
                path: path.clone(),
                edits: after.get(path).map(|_| patch.hunks().iter().map(edit).collect()),
            })
        };
        paths.iter().map(splice).collect()
    }

    /// The tree of `head` with `splices` made.
    pub fn spliced(&self, head: &ObjectId, splices: &[Splice]) -> Result<ObjectId> {
        let (tree, mut entries) = (self.tree(head)?, Vec::new());
        for Splice { path, edits } in splices {
            let Some(edits) = edits else {
                entries.push((path.as_str(), None));
                continue;
            };
            let old = self.content(tree.get(path))?;
            let (mut lines, mut new, mut passed) =
                (old.split_inclusive(|&byte| byte == b'\n'), Vec::new(), 0);
            for (start, removed, added) in edits {
                new.extend(lines.by_ref().take(start - passed).flatten());
                lines.by_ref().take(*removed).for_each(drop);
                new.extend(BASE64_STANDARD.decode(added)?);
                passed = start + removed;
            }
            new.extend(lines.flatten());
            let kind = tree.get(path).map_or(EntryKind::File, |entry| entry.kind);
            entries.push((path.as_str(), Some(Entry { kind, id: self.write_blob(&new)? })));
        }
        self.write_tree(head, &entries)
    }
}
