//! Why a request to the forge failed.

use std::time::Duration;

/// A request that failed.
#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    /// No answer came, or a 5xx did. A write may have taken effect all the same.
    #[error("the forge is unavailable ({0}); try again later")]
    Unavailable(String),
    /// A rate limit turned it away, for this long.
    #[error("the forge's rate limit is spent; try again in {} s", .0.as_secs())]
    Limited(Duration),
    /// The token is wrong or has expired.
    #[error("the forge refused the token; check BUGJURY_GITHUB_TOKEN or BUGJURY_GITEA_TOKEN")]
    Unauthorised,
    /// The token may not do this.
    #[error(
        "the forge denied access; give BUGJURY_GITHUB_TOKEN read access to contents and write access to pull requests, or BUGJURY_GITEA_TOKEN the scopes write:repository, write:issue and read:user"
    )]
    Forbidden,
    /// It is not there, or is private.
    #[error(
        "the forge shows no such pull request, issue or repository; check its name, and for a private repository BUGJURY_GITHUB_TOKEN or BUGJURY_GITEA_TOKEN"
    )]
    NotFound,
    /// What we sent was refused, as is a comment outside the diff.
    #[error(
        "the forge rejected the request (HTTP {0}); if the pull request has just changed, run the review again"
    )]
    Rejected(u16),
    /// What came is not from the forge's API.
    #[error(
        "that answer is not from a forge's API; check BUGJURY_GITHUB_API_URL or BUGJURY_GITEA_URL"
    )]
    Garbled,
}
