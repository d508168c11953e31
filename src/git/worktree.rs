//! Records uncommitted work as a tree in the scratch repository, through a copy of the index.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

use super::changes::ensure_few;
use super::command::{Git, fields};
use super::{ObjectId, Scratch};

/// The working tree at `root` as it stands: staged, unstaged and new files, less ignored ones.
pub(super) fn snapshot(root: &Path, index: &Path, scratch: &Scratch) -> Result<ObjectId> {
    let copy = scratch.path().join("worktree.index");
    if index.exists() {
        copy_with_time(index, &copy).context("could not copy git's index")?;
    }
    let git = without_filters(Git::user(root))
        .with_env("GIT_INDEX_FILE", copy)
        .with_env("GIT_OBJECT_DIRECTORY", scratch.path().join("objects"))
        .with_config("core.splitIndex", "false")
        .with_config("core.safecrlf", "false");

    let listing = git.run(&["ls-files", "-z", "--modified", "--others", "--exclude-standard"])?;
    // A name that ends in a slash is another repository, which is no part of this one.
    let mut paths: Vec<&[u8]> = fields(&listing).filter(|path| !path.ends_with(b"/")).collect();
    paths.dedup();
    ensure_few(paths.len().div_ceil(2))?;
    if !paths.is_empty() {
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git.feed(&update, &paths.join(&0))?;
    }
    ObjectId::parse(&git.run(&["write-tree", "--missing-ok"])?)
}

/// Git trusts a file's recorded size and time only if the index is newer, so the copy must not be.
fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let modified = from.metadata()?.modified()?;
    fs::write(to, fs::read(from)?)?;
    File::options().write(true).open(to)?.set_modified(modified)
}

/// A change's `.gitattributes` can call on any filter program that the user has configured.
fn without_filters(git: Git) -> Git {
    // Git fails when no setting matches.
    let keys =
        git.text(&["config", "--name-only", "--get-regexp", r"^filter\."]).unwrap_or_default();
    keys.lines().fold(git, |git, key| git.with_config(key, ""))
}
