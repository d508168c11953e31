//! Where Gitea and Forgejo depart from GitHub. All of it was seen on Gitea 1.25.

pub(super) mod actions;
pub(super) mod labels;
pub(super) mod reviews;
pub mod webhook;

use jiff::Timestamp;

use super::shapes::Writing;
use super::{Comment, CommentId, ForgeError, Repository};

/// At least the comments of one kind that were written `since`, each with its number and whether
/// that is a pull request's. There is no list of a repository's inline ones.
pub(super) async fn comments_since(
    repo: &Repository<'_>,
    is_inline: bool,
    since: Timestamp,
) -> Result<Vec<(u64, bool, Comment)>, ForgeError> {
    let mut comments = Vec::new();
    if is_inline {
        for pull in repo.pulls_since(since).await? {
            let inline = reviews::comments(repo, pull.number).await?;
            comments.extend(inline.into_iter().map(|comment| (pull.number, true, comment)));
        }
    } else {
        let writings: Vec<Writing> =
            repo.client.list(&repo.route(&format!("issues/comments?since={since}&"))).await?;
        comments.extend(writings.into_iter().filter_map(|it| it.placed(CommentId::Conversation)));
    }
    Ok(comments)
}
