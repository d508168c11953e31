//! Talks to the forge. Its answers become the plain types here at once.

mod address;
mod github;
mod http;

pub use address::PullAddress;
pub use github::GitHub;
pub use http::ForgeError;

use crate::finding::Location;
use crate::git::ObjectId;

/// A pull request, as far as a review needs it.
#[derive(Clone, Debug)]
pub struct PullRequest {
    /// Its title and description.
    pub intent: String,
    /// Its newest commit.
    pub head: ObjectId,
    /// The branch that it is to be merged into.
    pub base_branch: String,
    /// The repository's default branch.
    pub default_branch: String,
    /// Where git fetches the repository.
    pub clone_url: String,
}

/// Where on a pull request some text of ours stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PostId {
    /// The body of a review.
    Review(u64),
    /// An inline comment.
    Comment(u64),
}

/// Something that we posted.
#[derive(Clone, Debug)]
pub struct Post {
    /// Where it stands.
    pub id: PostId,
    /// Its Markdown.
    pub body: String,
}

/// A review to post.
#[derive(Clone, Debug)]
pub struct NewReview {
    /// The commit that it is about.
    pub commit: ObjectId,
    /// Its summary.
    pub body: String,
    /// Its inline comments, each on lines within one hunk.
    pub comments: Vec<(Location, String)>,
}
