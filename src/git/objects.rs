//! Reads blobs and trees in this process. That starts no program, and inflates two and a half
//! times as fast as `git cat-file` does.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use gix_object::{Exists, Find, FindExt, FindHeader};
use gix_odb::Store;
use gix_odb::store::Handle;

use super::{Entry, EntryKind, ObjectId, Tree};

/// Larger files are not read. The largest hand-written sources are under 10 MiB.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// A tree can list one subtree many times over, so its size on disk bounds nothing.
const MAX_TREE_ENTRIES: usize = 5_000_000;

/// The objects of a repository, as they stood when it was opened. Each thread needs its own clone.
#[derive(Clone)]
pub(super) struct Objects {
    handle: Handle<Arc<Store>>,
    buffer: Vec<u8>,
}

fn binary(id: &ObjectId) -> gix_hash::ObjectId {
    gix_hash::ObjectId::from_hex(id.as_str().as_bytes()).expect("an id is checked when it is made")
}

fn damaged(id: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("could not read object {id} of the repository; run `git fsck`")
}

impl Objects {
    /// Opens the `objects` folder of a repository that holds `sample`.
    pub fn open(dir: &Path, sample: &ObjectId) -> Result<Arc<Store>> {
        let (hash, options) = (binary(sample).kind(), Default::default());
        let store = Store::at_opts(dir.to_owned(), hash, &mut std::iter::empty(), options);
        Ok(Arc::new(store.context("could not open the repository's objects")?))
    }

    pub fn new(store: &Arc<Store>) -> Self {
        Self { handle: store.to_handle_arc(), buffer: Vec::new() }
    }

    /// Those of `ids` that are not here.
    pub fn missing<'a>(mut self, ids: &[&'a ObjectId]) -> Vec<&'a ObjectId> {
        // Otherwise each miss would list the packs again.
        self.handle.refresh_never();
        ids.iter().copied().filter(|id| !self.handle.exists(&binary(id))).collect()
    }

    /// The blob `id`, unless it is over [`MAX_FILE_BYTES`].
    pub fn blob(&mut self, id: &ObjectId) -> Result<Option<&[u8]>> {
        let key = binary(id);
        let header = self.handle.try_header(&key).ok().flatten().ok_or_else(|| damaged(id))?;
        if header.size > MAX_FILE_BYTES {
            return Ok(None);
        }
        let blob = self.handle.try_find(&key, &mut self.buffer).ok().flatten();
        Ok(Some(blob.ok_or_else(|| damaged(id))?.data))
    }

    /// Every file of the commit or tree `id`.
    pub fn tree(&mut self, id: &ObjectId) -> Result<Tree> {
        let object = self.handle.find(&binary(id), &mut self.buffer).map_err(|_| damaged(id))?;
        let root = match object.try_into_commit_iter() {
            Some(mut commit) => commit.tree_id().map_err(|_| damaged(id))?,
            None => binary(id),
        };
        let (mut entries, mut folders, mut seen) = (Vec::new(), vec![(String::new(), root)], 0);
        while let Some((folder, id)) = folders.pop() {
            // Git knows the empty tree by heart, and need not store it.
            if id.is_empty_tree() {
                continue;
            }
            for entry in
                self.handle.find_tree_iter(&id, &mut self.buffer).map_err(|_| damaged(id))?
            {
                let entry = entry.map_err(|_| damaged(id))?;
                let path = folder.clone() + &String::from_utf8_lossy(entry.filename);
                match EntryKind::from_mode(entry.mode.kind().as_octal_str()) {
                    _ if entry.mode.is_tree() => folders.push((path + "/", entry.oid.to_owned())),
                    Some(kind) => {
                        entries.push((path, Entry { kind, id: ObjectId(entry.oid.to_string()) }))
                    }
                    None => {}
                }
                seen += 1;
            }
            anyhow::ensure!(
                seen <= MAX_TREE_ENTRIES,
                "the repository is over the limit of 5,000,000 files"
            );
        }
        Ok(Tree::new(entries))
    }
}
