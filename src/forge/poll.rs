//! What has happened in a repository, for a server that got no webhook about it.

use jiff::Timestamp;
use serde::Deserialize;

use super::github::webhook::queued_number;
use super::shapes::{Pull, Writing};
use super::{Repository, gitea};
use crate::forge::{Comment, CommentId, ForgeError, PullRequest};
use crate::git::ObjectId;

/// The requests of an hour that polling leaves for reviews.
const RESERVE: u64 = 300;

impl Repository<'_> {
    /// Whether enough of the rate limit is left for polling.
    pub fn can_poll(&self) -> bool {
        self.client.allowance.remaining().is_none_or(|remaining| remaining > RESERVE)
    }

    /// Every open pull request.
    pub async fn open_pulls(&self) -> Result<Vec<PullRequest>, ForgeError> {
        Ok(self
            .client
            .list::<Pull>(&self.route("pulls?state=open&"))
            .await?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    /// The pull requests on which anything has happened `since`.
    pub async fn pulls_since(&self, since: Timestamp) -> Result<Vec<PullRequest>, ForgeError> {
        let order = if self.is_gitea() { "recentupdate" } else { "updated&direction=desc" };
        let route = self.route(&format!("pulls?state=all&sort={order}&"));
        Ok(self
            .client
            .recent(&route, |pull: &Pull| pull.updated_at >= since)
            .await?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    /// The comments of one `kind` that were written `since`, each with its number and whether that
    /// is a pull request's. An edited one is left out, since its words may not be its author's.
    pub async fn comments_since(
        &self,
        kind: fn(u64) -> CommentId,
        since: Timestamp,
    ) -> Result<Vec<(u64, bool, Comment)>, ForgeError> {
        let is_inline = matches!(kind(0), CommentId::Inline(_));
        let mut comments = if self.is_gitea() {
            gitea::comments_since(self, is_inline, since).await?
        } else {
            let list = if is_inline { "pulls" } else { "issues" };
            let route = self.route(&format!("{list}/comments?sort=created&direction=desc&"));
            let writings =
                self.client.recent(&route, |it: &Writing| it.created_at >= Some(since)).await?;
            writings.into_iter().rev().filter_map(|writing| writing.placed(kind)).collect()
        };
        comments.retain(|(.., it)| it.created_at >= Some(since) && it.created_at == it.updated_at);
        Ok(comments)
    }

    /// The commits in the merge queue, each with its pull request's number.
    pub async fn queued(&self) -> Result<Vec<(u64, ObjectId)>, ForgeError> {
        #[derive(Deserialize)]
        struct Ref {
            #[serde(rename = "ref")]
            name: String,
            object: Object,
        }
        #[derive(Deserialize)]
        struct Object {
            sha: ObjectId,
        }
        if self.is_gitea() {
            return Ok(Vec::new());
        }
        match self
            .client
            .poll::<Vec<Ref>>(&self.route("git/matching-refs/heads/gh-readonly-queue/"))
            .await
        {
            // An empty repository answers 409.
            Err(ForgeError::NotFound | ForgeError::Rejected(_)) => Ok(Vec::new()),
            refs => Ok(refs?
                .into_iter()
                .filter_map(|found| Some((queued_number(&found.name)?, found.object.sha)))
                .collect()),
        }
    }
}
