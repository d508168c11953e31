//! Records uncommitted work as a tree in the scratch repository, through a copy of the index,
//! and applies a fix to it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::changes::ensure_few;
use super::command::{Git, fields};
use super::{Checkout, ObjectId, Scratch};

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

/// The top of the working tree around `dir`.
pub fn work_tree(dir: &Path) -> Result<PathBuf> {
    let top = Git::user(dir).text(&["rev-parse", "--show-toplevel"]);
    top.map(Into::into).context("run this in the working tree of a git repository")
}

/// Brings what `tree` changes in the head of `checkout` into the working tree around `dir`: all of
/// it, or none if any would overwrite what is there. The index is left alone.
pub fn apply_to_work_tree(dir: &Path, checkout: &Checkout, tree: &ObjectId) -> Result<()> {
    let diff = ["diff-tree", "-p", "--binary", checkout.head.as_str(), tree.as_str()];
    let patch = checkout.scratch.git.run(&diff)?;
    let git = without_filters(Git::user(&work_tree(dir)?));
    let apply = ["apply", "--whitespace=nowarn", "--no-ignore-whitespace"];
    git.feed(&apply, &patch).map(drop).context("your own edits are in its way")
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
