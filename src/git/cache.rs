//! Keeps the mirrors within their size limit. One that is in use is never touched.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::command::Git;

/// Each review adds a few packs, and every lookup tries each pack.
const MAX_PACKS: usize = 100;

/// The lock beside the mirror at `dir`. It outlives the mirror, and its time is that of last use.
fn lock_of(dir: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(dir.with_extension("use"))
}

/// Creates the mirror's folder, for its owner's eyes only. It stays while the result is open.
pub(super) fn pin(dir: &Path) -> io::Result<File> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir.parent().unwrap_or(dir))?;
    let lock = lock_of(dir)?;
    lock.lock_shared()?;
    lock.set_modified(SystemTime::now())?;
    builder.create(dir).map(|()| lock)
}

fn children(dir: PathBuf) -> impl Iterator<Item = PathBuf> {
    dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn size(path: PathBuf) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => children(path).map(size).sum(),
        found => found.map_or(0, |found| found.len()),
    }
}

/// Removes the mirrors under `root` that were used longest ago, until the rest fit in `limit`
/// bytes, and repacks those that have grown slow.
pub fn trim_mirrors(root: &Path, limit: u64) -> Result<()> {
    let dirs = children(root.to_owned())
        .flat_map(children)
        .flat_map(children)
        .filter(|path| path.is_dir());
    let last_use = |dir: &PathBuf| {
        dir.with_extension("use").metadata().and_then(|found| found.modified()).ok()
    };
    let mut mirrors: Vec<_> = dirs.map(|dir| (last_use(&dir), size(dir.clone()), dir)).collect();
    mirrors.sort();
    let mut total: u64 = mirrors.iter().map(|(_, size, _)| size).sum();
    for (_, size, dir) in mirrors {
        let packs = children(dir.join("objects/pack"))
            .filter(|path| path.extension().is_some_and(|end| end == "pack"));
        if total <= limit && packs.count() <= MAX_PACKS {
            continue;
        }
        let lock = lock_of(&dir)?;
        if lock.try_lock().is_err() {
            continue;
        }
        if total > limit {
            // Half of a mirror must never be left under its own name.
            let doomed = tempfile::tempdir_in(dir.parent().unwrap_or(root))?;
            std::fs::rename(&dir, doomed.path().join("mirror"))?;
            doomed.close()?;
            total -= size;
        } else {
            Git::own(&dir).run(&["repack", "-a", "-d", "-q", "--no-write-bitmap-index"])?;
        }
    }
    Ok(())
}
