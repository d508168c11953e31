//! Turns whatever the user names into a [`Checkout`], by the git program.
//!
//! Nothing is ever checked out to disk. Each review has a scratch repository that borrows the
//! objects of the user's clone or of our mirror. Diffs and files come from there, where no user
//! setting, hook, filter or attribute applies.

mod apply;
mod cache;
mod changes;
mod command;
mod history;
mod increment;
mod local;
mod mirror;
mod objects;
mod push;
mod scratch;
mod sketch;
mod splice;
mod tree;
mod worktree;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use cache::trim_mirrors;
pub use changes::{ChangedFile, Delta, MAX_FILES};
pub use history::{Commit, Logged, Origin, is_fix};
pub use local::{Selection, check_out, whereabouts};
pub use mirror::{PullRefs, Remote, check_out_branch, check_out_past, check_out_pull, copy};
pub use objects::MAX_FILE_BYTES;
pub use scratch::Scratch;
pub use splice::Splice;
pub use tree::{Entry, EntryKind, Tree};
pub use worktree::{apply_to_work_tree, work_tree};

/// The id of a commit, a tree or a blob, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

impl ObjectId {
    /// The whole id.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id as people write it.
    pub fn short(&self) -> &str {
        &self.0[..7]
    }

    fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        String::from_utf8_lossy(bytes).trim().to_owned().try_into()
    }
}

impl TryFrom<String> for ObjectId {
    type Error = anyhow::Error;

    fn try_from(id: String) -> anyhow::Result<Self> {
        let valid = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        anyhow::ensure!(valid, "{id:?} is not a git object id");
        Ok(Self(id))
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One change, ready to review. Each id names a commit or a tree.
#[derive(Clone)]
pub struct Checkout {
    /// Where its objects are read.
    pub scratch: Arc<Scratch>,
    /// The code before the change: the merge base.
    pub base: ObjectId,
    /// The code after the change.
    pub head: ObjectId,
    /// The code whose rules and attributes apply, which the change's author cannot edit.
    pub trusted: ObjectId,
    /// What the change is, in a few words for people.
    pub label: String,
    /// What its author says that it does.
    pub intent: String,
    /// What the user should know about how it was chosen.
    pub notes: Vec<String>,
}

/// The most commit messages read for the author's intent.
const MAX_MESSAGES: &str = "--max-count=20";

/// The messages of the commits in `head` and not in `base`, oldest first.
fn messages(
    git: &command::Git,
    base: Option<&ObjectId>,
    head: &ObjectId,
) -> anyhow::Result<String> {
    let range = base.map_or(head.to_string(), |base| format!("{base}..{head}"));
    let format = ["--encoding=UTF-8", "--format=%x00%B%x00"];
    let args =
        [&["rev-list", "--no-merges", "--reverse", MAX_MESSAGES], &format[..], &[&range, "--"]];
    let text = git.text(&args.concat())?;
    Ok(text.split('\0').skip(1).step_by(2).map(str::trim).collect::<Vec<_>>().join("\n\n"))
}

/// The version of git, if it is one that we can work with.
pub fn version() -> anyhow::Result<String> {
    let version = command::Git::user(&std::env::temp_dir()).text(&["version"])?;
    let numbers = version.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
    anyhow::ensure!(numbers.ge([2, 32]), "{version} is too old; install git 2.32 or later");
    Ok(version)
}
