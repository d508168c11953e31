//! Commits of ours, and pushing them. A push is never forced.

use anyhow::Result;

use super::mirror::authenticated;
use super::{ObjectId, Remote, Scratch};

const NAME: &str = "bugjury";
const EMAIL: &str = "bugjury@users.noreply.invalid";

impl Scratch {
    /// A commit of `tree` on `parent`. The same arguments give the same commit, so a push that is
    /// repeated changes nothing.
    pub fn commit(
        &self,
        tree: &ObjectId,
        parent: &ObjectId,
        message: &str,
        second: i64,
    ) -> Result<ObjectId> {
        let date = format!("{second} +0000");
        let git = self.git.clone().with_config("user.name", NAME).with_config("user.email", EMAIL);
        let git = git.with_env("GIT_AUTHOR_DATE", &date).with_env("GIT_COMMITTER_DATE", &date);
        ObjectId::parse(
            &git.feed(&["commit-tree", tree.as_str(), "-p", parent.as_str()], message.as_bytes())?,
        )
    }

    /// Whether we made `commit`, by its own word.
    pub fn is_ours(&self, commit: &ObjectId) -> bool {
        self.git
            .text(&["log", "-1", "--format=%ce", commit.as_str()])
            .is_ok_and(|email| email == EMAIL)
    }

    /// Whether `commit` is in the history of `tip`.
    pub fn is_ancestor(&self, commit: &ObjectId, tip: &ObjectId) -> bool {
        self.git.run(&["merge-base", "--is-ancestor", commit.as_str(), tip.as_str()]).is_ok()
    }

    /// Makes `branch`, or moves it forward, to `commit`.
    pub fn push(&self, remote: &Remote, commit: &ObjectId, branch: &str) -> Result<()> {
        // A thin pack would need blobs that the mirror may lack.
        let push =
            ["push", "--quiet", "--no-thin", "origin", &format!("{commit}:refs/heads/{branch}")];
        authenticated(self.git.clone(), remote).run(&push).map(drop)
    }
}
