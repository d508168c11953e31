//! The code of a checkout as the model may see it: only committed files, with secrets masked.
//! Every line that reaches a prompt is read through here.

mod kinds;
mod search;
mod symbols;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};

pub use kinds::{is_asset, is_source, is_test};
pub use search::{Hit, Hits};
pub use symbols::{Mentions, declared_name, identifiers};

use crate::diff::{Side, Text, decode};
use crate::git::{Checkout, EntryKind, MAX_FILE_BYTES, ObjectId, Tree};
use crate::redact::Redactor;

/// Git looks this far for a NUL to tell binary from text.
const BINARY_PROBE_BYTES: usize = 8_000;

/// What a blob turned out to hold.
#[derive(Clone, Debug)]
pub enum Blob {
    /// Text, with its secrets masked.
    Text(Arc<Text>),
    /// Something other than text.
    Binary,
    /// More than [`MAX_FILE_BYTES`].
    TooLarge,
}

/// Reads the two versions of a change. All of its methods block.
pub struct Codebase {
    checkout: Checkout,
    redactor: Redactor,
    blobs: Mutex<HashMap<ObjectId, Blob>>,
}

impl Codebase {
    /// The code of `checkout`, as masked by `redactor`.
    pub fn new(checkout: Checkout, redactor: Redactor) -> Self {
        Self { checkout, redactor, blobs: Mutex::default() }
    }

    /// The change itself.
    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    /// What masks this code, for other text that goes the same way.
    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    /// The files on `side` of the change.
    pub fn tree(&self, side: Side) -> Result<Arc<Tree>> {
        self.checkout.scratch.tree(match side {
            Side::Old => &self.checkout.base,
            Side::New => &self.checkout.head,
        })
    }

    /// The text of the file at `path`. The error says why there is none, in words for the model.
    pub fn read(&self, side: Side, path: &str) -> Result<Arc<Text>> {
        let tree = self.tree(side)?;
        let entry =
            tree.get(path).with_context(|| format!("{path} is not a file of this repository"))?;
        match entry.kind {
            EntryKind::Symlink => bail!("{path} is a symbolic link, and links are not followed"),
            EntryKind::Submodule => bail!("{path} is a submodule, whose code is not available"),
            EntryKind::File | EntryKind::Executable => {}
        }
        match self.load(&[(path, &entry.id)])?.remove(0) {
            Blob::Text(text) => Ok(text),
            Blob::Binary => bail!("{path} is binary"),
            Blob::TooLarge => bail!("{path} is over {} MiB", MAX_FILE_BYTES >> 20),
        }
    }

    /// The content of each of `files`, reading in one batch those not read before.
    pub fn load(&self, files: &[(&str, &ObjectId)]) -> Result<Vec<Blob>> {
        let cache = || self.blobs.lock().expect("nothing panics under this lock");
        let unread: Vec<_> = files.iter().filter(|(_, id)| !cache().contains_key(id)).collect();
        let ids: Vec<&ObjectId> = unread.iter().map(|(_, id)| *id).collect();
        self.checkout.scratch.read_blobs(&ids, |index, bytes| {
            let blob = bytes.map_or(Blob::TooLarge, |bytes| self.blob(unread[index].0, bytes));
            cache().insert(ids[index].clone(), blob);
        })?;
        let cache = cache();
        Ok(files.iter().map(|(_, id)| cache[*id].clone()).collect())
    }

    fn blob(&self, path: &str, bytes: &[u8]) -> Blob {
        // A NUL in a comment must not hide a source file, so there it takes more than one to tell.
        let probe = decode(&bytes[..bytes.len().min(BINARY_PROBE_BYTES)]);
        let nuls = probe.matches('\0').count();
        if nuls > 0
            && !(is_source(path)
                && probe.matches(char::REPLACEMENT_CHARACTER).count() * 20 < probe.len())
        {
            return Blob::Binary;
        }
        Blob::Text(Arc::new(Text::new(self.redactor.mask(&decode(bytes)).into_owned())))
    }
}
