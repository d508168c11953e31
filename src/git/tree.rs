//! The files of one commit, by path.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::ObjectId;

/// What a path holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum EntryKind {
    File,
    Executable,
    Symlink,
    Submodule,
}

impl EntryKind {
    /// The kind that git writes as `mode`; `None` for the zeros of a missing file.
    pub(super) fn from_mode(mode: &[u8]) -> Option<Self> {
        match mode {
            b"000000" => None,
            b"100755" => Some(Self::Executable),
            b"120000" => Some(Self::Symlink),
            b"160000" => Some(Self::Submodule),
            _ => Some(Self::File),
        }
    }

    pub(super) fn mode(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
        }
    }

    /// Whether it holds a file's own content.
    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

/// One path of a [`Tree`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// What it holds.
    pub kind: EntryKind,
    /// Its content.
    pub id: ObjectId,
}

/// Every path of a commit. A path that is not here cannot be read, which is all that confines the
/// model's tools: `..`, `.git`, ignored files and the targets of links are in no tree.
#[derive(Debug, Default)]
pub struct Tree {
    entries: BTreeMap<String, Entry>,
}

impl Tree {
    /// The tree of `entries`.
    pub fn new(entries: Vec<(String, Entry)>) -> Self {
        Self { entries: entries.into_iter().collect() }
    }

    /// What `path` holds.
    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.get(path)
    }

    /// Every path that starts with `prefix`, in order.
    pub fn under<'a>(&'a self, prefix: &str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
        self.entries
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded))
            .map(|(path, entry)| (path.as_str(), entry))
            .take_while(move |(path, _)| path.starts_with(prefix))
    }

    /// Every path that holds a file, in order.
    pub fn files(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.under("").filter(|(_, entry)| entry.kind.is_file())
    }
}
