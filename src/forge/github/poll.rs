//! What has happened in a repository, for a server that got no webhook about it.

use jiff::Timestamp;
use serde::Deserialize;

use super::Repository;
use super::shapes::{Pull, Writing};
use super::webhook::queued_number;
use crate::forge::{Comment, CommentId, ForgeError, PullRequest};
use crate::git::ObjectId;

/// The requests of an hour that polling leaves for reviews.
const RESERVE: u64 = 300;
/// A short first page is cheap to keep, and to fetch again when it has changed.
const GLANCE: usize = 5;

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
        let route = self.route("pulls?state=all&sort=updated&direction=desc&");
        let is_recent = |pull: &Pull| pull.updated_at >= since;
        let mut pulls: Vec<Pull> = self.client.poll(&format!("{route}per_page={GLANCE}")).await?;
        if pulls.len() >= GLANCE && pulls.iter().all(is_recent) {
            let pages = self
                .client
                .pages::<Vec<Pull>>(&route, false, |page| page.iter().all(is_recent))
                .await?;
            pulls = pages.into_iter().flatten().collect();
        }
        Ok(pulls.into_iter().filter(is_recent).map(Into::into).collect())
    }

    /// The comments written on pull requests `since`, each with its pull request's number. An
    /// edited one is left out, since its words may not be its author's.
    pub async fn comments_since(
        &self,
        since: Timestamp,
    ) -> Result<Vec<(u64, Comment)>, ForgeError> {
        let mut found = Vec::new();
        for (list, kind) in
            [("issues", CommentId::Conversation as fn(u64) -> _), ("pulls", CommentId::Inline)]
        {
            let route = self
                .route(&format!("{list}/comments?sort=created&direction=asc&since={since:.0}&"));
            for writing in self.client.list::<Writing>(&route).await? {
                let number = writing
                    .html_url
                    .as_ref()
                    .and_then(|url| url.rsplit_once("/pull/")?.1.split('#').next()?.parse().ok());
                let is_fresh =
                    writing.created_at >= Some(since) && writing.created_at == writing.updated_at;
                found.extend(
                    number.filter(|_| is_fresh).map(|number| (number, writing.into_comment(kind))),
                );
            }
        }
        Ok(found)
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
