//! Talks to the forge. Its answers and its events become the plain types here at once.
//!
//! Gitea's API follows GitHub's, so each call of a [`Repository`] is written once, and hands over to
//! `gitea` where that departs. Forgejo counts as Gitea.

mod address;
mod allowance;
mod checks;
mod ci;
mod client;
mod comments;
mod error;
mod event;
pub mod gitea;
pub mod github;
mod host;
mod http;
mod issues;
mod pace;
mod poll;
mod proposing;
mod repository;
mod shapes;

pub use address::{PullAddress, RepoName};
pub use checks::CheckId;
pub use error::ForgeError;
pub use event::{Assignment, Button, Event, Happening, Urging};
pub use host::Forge;
pub use issues::Labelling;
use jiff::Timestamp;
pub use pace::{Pace, Pacer};
pub use repository::Repository;
use serde::{Deserialize, Serialize};

use crate::finding::Location;
use crate::git::ObjectId;

/// What the name of every branch of ours starts with.
pub const OWN_BRANCHES: &str = "bugjury/";

/// A pull request as it stands.
#[derive(Clone, Debug)]
pub struct PullRequest {
    /// Its number.
    pub number: u64,
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// Who opened it.
    pub author: String,
    /// Whether it is open.
    pub state: PullState,
    /// Whether it is a draft.
    pub is_draft: bool,
    /// The names of its labels.
    pub labels: Vec<String>,
    /// Its newest commit.
    pub head: ObjectId,
    /// The branch that it is from, unless that is in a fork.
    pub head_branch: Option<String>,
    /// The branch that it is to be merged into.
    pub base_branch: String,
    /// The repository's default branch.
    pub default_branch: String,
    /// Where git fetches the repository.
    pub clone_url: String,
    /// The repository's id, which outlasts its name.
    pub repository_id: Option<u64>,
    /// Whether the forge says that it has no comments on lines.
    pub lacks_inline_comments: bool,
    /// When it was merged.
    pub merged_at: Option<Timestamp>,
    /// When it was opened.
    pub created_at: Timestamp,
    /// When anything last happened on it.
    pub updated_at: Timestamp,
}

impl PullRequest {
    /// Differs whenever something has changed that can call for a review.
    pub fn fingerprint(&self) -> String {
        format!(
            "{} {} {:?} {} {:?}",
            self.head, self.base_branch, self.state, self.is_draft, self.labels
        )
    }
}

/// How far a pull request has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// Where on a pull request some text stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CommentId {
    /// In the conversation.
    Conversation(u64),
    /// On some lines.
    Inline(u64),
    /// The body of a review.
    Review(u64),
}

/// Something that was written on a pull request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comment {
    /// Where it stands.
    pub id: CommentId,
    /// Its author's login.
    pub author: String,
    /// Whether that is a bot.
    pub is_by_bot: bool,
    /// Its Markdown.
    pub body: String,
    /// The lines that it is on, if any.
    pub location: Option<Location>,
    /// The first comment of its thread, if it is on lines.
    pub thread: Option<u64>,
    /// When it was written.
    pub created_at: Option<Timestamp>,
    /// When it was last edited, or else written.
    pub updated_at: Option<Timestamp>,
    /// Whether anyone has given it a thumbs-down.
    #[serde(default)]
    pub is_disliked: bool,
}

/// A thread of inline comments.
#[derive(Clone, Debug)]
pub struct Thread {
    /// What names it when it is resolved.
    pub node: String,
    /// Its first comment.
    pub first: u64,
    /// Who resolved it, if it is resolved.
    pub resolved_by: Option<String>,
}

/// An issue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Issue {
    /// Its number.
    pub number: u64,
    /// Its title.
    pub title: String,
    /// Its text.
    pub body: String,
    /// Who reported it.
    pub author: String,
    /// Whether it is open.
    pub is_open: bool,
}

/// A repository itself.
#[derive(Clone, Debug, Deserialize)]
pub struct Origin {
    /// Its id, which outlasts its name.
    pub id: Option<u64>,
    /// Where git fetches it.
    pub clone_url: String,
    /// Its default branch.
    pub default_branch: String,
    /// Whether it is hidden from the public.
    #[serde(default)]
    pub private: bool,
}

/// A pull request to open.
#[derive(Clone, Debug, Serialize)]
pub struct NewPull {
    /// Its title.
    pub title: String,
    /// Its description.
    pub body: String,
    /// The branch that it is from.
    pub head: String,
    /// The branch that it is to be merged into.
    pub base: String,
    /// Whether it is a draft.
    pub draft: bool,
}

/// What the repository's own CI says of a commit.
#[derive(Clone, Debug)]
pub enum Ci {
    /// None has run, or some is still running.
    Undecided,
    /// All of it passed.
    Passed,
    /// These jobs failed.
    Failed(Vec<FailedJob>),
}

/// One job that failed.
#[derive(Clone, Debug)]
pub struct FailedJob {
    /// Its name.
    pub name: String,
    /// What its check says.
    pub summary: String,
    /// The id of its log, if the forge has one.
    pub log: Option<u64>,
}

/// A review to post.
#[derive(Clone, Debug)]
pub struct NewReview {
    /// The commit that it is about.
    pub commit: ObjectId,
    /// What stands above its comments.
    pub body: String,
    /// Its inline comments, each on lines within one hunk.
    pub comments: Vec<(Location, String)>,
}

/// What our check on a commit says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// Its colour.
    pub state: CheckState,
    /// One line.
    pub title: String,
    /// Markdown.
    pub summary: String,
    /// Whether it has a button that fixes the open findings.
    pub offers_fix: bool,
}

/// The colour of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckState {
    /// A review is under way.
    Running,
    /// Nothing is wrong.
    Passed,
    /// Something is wrong, or was not looked at, but it blocks no merge.
    Neutral,
    /// It blocks a merge.
    Failed,
    /// A newer commit made it moot.
    Cancelled,
}
