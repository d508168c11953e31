//! The files that a sandbox works on. Once its code has run, anything in here may be a link to
//! anywhere, so we never open a path in it: we walk down one name at a time and follow no link.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, symlinkat, unlinkat};
use tempfile::TempDir;

use crate::git::{Entry, EntryKind, ObjectId, Scratch, Tree};

/// The folder of a copy that holds the repository's files.
pub(super) const CODE: &str = "repo";
const MAX_READ_BYTES: u64 = 32 << 20;

/// One tree on disk, with a home of its own for caches. No other copy shares anything with it.
pub struct WorkingCopy {
    dir: TempDir,
    /// The tree that it was last made to hold.
    tree: Option<ObjectId>,
}

pub(super) fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(PermissionsExt::from_mode(0o700)).prefix("bugjury-");
    builder.tempdir().context("could not write to the temporary folder; check TMPDIR")
}

impl WorkingCopy {
    /// A copy of nothing.
    pub fn empty() -> Result<Self> {
        let dir = private_folder()?;
        for name in [CODE, "home", "tmp"] {
            fs::create_dir(dir.path().join(name))?;
        }
        Ok(Self { dir, tree: None })
    }

    pub(super) fn root(&self) -> &Path {
        self.dir.path()
    }

    /// Makes it hold `tree`, keeps what was installed and built, and returns its files. Blocks.
    pub fn switch(&mut self, scratch: &Scratch, tree: &ObjectId) -> Result<Arc<Tree>> {
        let old = self.tree.as_ref().map(|id| scratch.tree(id)).transpose()?.unwrap_or_default();
        let new = scratch.tree(tree)?;
        for (path, _) in old.files().filter(|(path, _)| new.get(path).is_none()) {
            self.clear(path).with_context(|| format!("could not remove {path} from the copy"))?;
        }
        let is_due = |&(path, entry): &(&str, &Entry)| {
            entry.kind != EntryKind::Submodule && old.get(path) != Some(entry)
        };
        let files: Vec<_> = new.under("").filter(is_due).collect();
        let ids: Vec<_> = files.iter().map(|(_, entry)| &entry.id).collect();
        let written = scratch.map_blobs(&ids, |index, bytes| {
            let (path, entry) = files[index];
            let written = bytes.map_or(Ok(()), |bytes| self.write(path, entry.kind, bytes));
            written.with_context(|| format!("could not write {path} into the copy"))
        })?;
        self.tree = Some(tree.clone());
        written.into_iter().collect::<Result<()>>().map(|()| new)
    }

    fn write(&self, path: &str, kind: EntryKind, bytes: &[u8]) -> Result<()> {
        let (folder, name) = self.clear(path)?;
        if kind == EntryKind::Symlink {
            return Ok(symlinkat(bytes, folder, name)?);
        }
        let mode = Mode::from_raw_mode(if kind == EntryKind::Executable { 0o755 } else { 0o644 });
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(File::from(openat(folder, name, flags, mode)?).write_all(bytes)?)
    }

    /// Removes the file at `path` if there is one, and returns its folder and its name.
    fn clear<'a>(&self, path: &'a str) -> Result<(OwnedFd, &'a str)> {
        let (folder, name) = self.descend(CODE, path)?;
        match unlinkat(&folder, name, AtFlags::empty()) {
            Ok(()) | Err(rustix::io::Errno::NOENT) => Ok((folder, name)),
            Err(error) => Err(error.into()),
        }
    }

    /// The folder that holds `path` under `top`, made if need be, and the last name of `path`.
    fn descend<'a>(&self, top: &'a str, path: &'a str) -> Result<(OwnedFd, &'a str)> {
        // Git would refuse such a tree, but one can be pushed.
        ensure!(path.split('/').all(|name| !matches!(name, "" | "." | "..")), "it leads outside");
        let mut names = path.split('/');
        let last = names.next_back().unwrap_or(path);
        let mut folder = OwnedFd::from(File::open(self.root())?);
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        for name in [top].into_iter().chain(names) {
            // If this fails because something is there, the next call finds out what.
            let _ = mkdirat(&folder, name, Mode::from_raw_mode(0o755));
            folder = openat(&folder, name, flags, Mode::empty())
                .context("one of its folders has been replaced")?;
        }
        Ok((folder, last))
    }

    /// Reads and removes the files in the repository or the home whose paths are `wanted`. Folders
    /// in which dependencies are installed are left out. Blocks.
    pub fn take(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut walk = ignore::WalkBuilder::new(self.root());
        walk.standard_filters(false).hidden(true);
        walk.filter_entry(|entry| entry.file_name() != "node_modules");
        let take = |entry: ignore::DirEntry| {
            let path = entry.path().strip_prefix(self.root()).ok()?.to_str()?;
            let (top, path) = path.split_once('/').filter(|(_, path)| wanted(path))?;
            let (folder, name) = self.descend(top, path).ok()?;
            // A named pipe would keep us waiting for ever.
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let file = File::from(openat(&folder, name, flags, Mode::empty()).ok()?);
            let mut bytes = Vec::new();
            file.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok()?;
            unlinkat(folder, name, AtFlags::empty()).ok()?;
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        walk.build().flatten().filter_map(take).collect()
    }

    /// Bubblewrap makes mount points in `/tmp` before it has confined itself, so no link that an
    /// earlier command left there may remain.
    pub(super) fn clear_temporary(&self) -> Result<()> {
        let dir = self.root().join("tmp");
        remove(&dir).and_then(|()| fs::create_dir(&dir)).context("could not empty the copy's /tmp")
    }

    /// Writes a file of ours beside the folders that a sandbox can write to.
    pub(super) fn beside(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.root().join(name);
        fs::write(&path, text)?;
        Ok(path)
    }
}

impl Drop for WorkingCopy {
    fn drop(&mut self) {
        let _ = remove(self.root());
    }
}

/// Go, for one, leaves folders that even their owner cannot write to.
fn remove(dir: &Path) -> io::Result<()> {
    fs::remove_dir_all(dir).or_else(|_| {
        std::process::Command::new("chmod").args(["-R", "u+rwx"]).arg(dir).output()?;
        fs::remove_dir_all(dir)
    })
}
