//! What an author changed between two heads of one pull request, with whatever came from its base
//! branch left out, whether by a rebase or a merge.

use std::collections::HashSet;

use anyhow::Result;

use super::{ChangedFile, Checkout, Entry, ObjectId};

impl Checkout {
    /// This change, less the part that was already there when it ran from `base` to `head`.
    ///
    /// That earlier change is replayed on the present base, and becomes the base of the result. A
    /// file that no longer fits, or that went `unread` then, is left as the base has it, so all of
    /// its change is new again.
    pub fn since(&self, base: &ObjectId, head: &ObjectId, unread: &HashSet<&str>) -> Result<Self> {
        if *base == self.base && unread.is_empty() {
            return Ok(Self { base: head.clone(), ..self.clone() });
        }
        let (mut earlier, tree) =
            (self.scratch.changes(base, head)?, self.scratch.tree(&self.base)?);
        earlier.retain(|file| !unread.contains(file.path.as_str()));
        let moved_on = earlier.iter().filter_map(|file| tree.get(&file.old_path));
        self.scratch.hydrate(
            &moved_on
                .filter(|entry| entry.kind.is_file())
                .map(|entry| &entry.id)
                .collect::<Vec<_>>(),
        )?;

        let (mut removals, mut writes) = (Vec::new(), Vec::new());
        for file in &earlier {
            let now = tree.get(&file.old_path);
            let replayed = if now == file.old.as_ref() {
                Some(file.new.clone())
            } else {
                self.merge(file, now)?.map(Some)
            };
            if let Some(entry) = replayed {
                removals.push((file.old_path.as_str(), None));
                writes.push((file.path.as_str(), entry));
            }
        }
        let base = self.scratch.write_tree(&self.base, &[removals, writes].concat())?;
        Ok(Self { base, ..self.clone() })
    }

    /// Whether the commit `other` holds exactly the files of the head. One that is lost does not.
    pub fn has_same_tree(&self, other: &ObjectId) -> bool {
        let tree = |commit: &ObjectId| {
            self.scratch.git.text(&["rev-parse", &format!("{commit}^{{tree}}")]).ok()
        };
        *other == self.head
            || (self.scratch.hydrate(&[other]).is_ok()
                && tree(other).is_some_and(|id| Some(id) == tree(&self.head)))
    }

    /// The change to `file` made on `now`, unless they conflict.
    fn merge(&self, file: &ChangedFile, now: Option<&Entry>) -> Result<Option<Entry>> {
        let (Some(old), Some(now), Some(new)) = (&file.old, now, &file.new) else {
            return Ok(None);
        };
        if ![old, now, new].iter().all(|entry| entry.kind.is_file()) {
            return Ok(None);
        }
        let blobs = self
            .scratch
            .map_blobs(&[&old.id, &now.id, &new.id], |_, blob| blob.map(<[u8]>::to_vec))?;
        let [Some(old), Some(ours), Some(theirs)] = &blobs[..] else { return Ok(None) };
        let Ok(merged) = diffy::merge_bytes(old, ours, theirs) else { return Ok(None) };
        Ok(Some(Entry { kind: new.kind, id: self.scratch.write_blob(&merged)? }))
    }
}
