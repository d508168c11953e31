//! What an author changed between two heads of one pull request, with whatever came from its base
//! branch left out, whether by a rebase or a merge.

use anyhow::Result;

use super::{ChangedFile, Checkout, Entry, ObjectId};

impl Checkout {
    /// This change, less the part that was already there when it ran from `base` to `head`.
    ///
    /// That earlier change is replayed on the present base, and becomes the base of the result. A
    /// file that no longer fits is left as the base has it, so all of its change is new again.
    pub fn since(&self, base: &ObjectId, head: &ObjectId) -> Result<Self> {
        // After a force-push the forge may no longer have the old head.
        self.scratch.hydrate(&[base, head])?;
        if *base == self.base {
            self.scratch.tree(head)?;
            return Ok(Self { base: head.clone(), ..self.clone() });
        }
        let (earlier, tree) = (self.scratch.changes(base, head)?, self.scratch.tree(&self.base)?);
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
