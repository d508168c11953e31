//! The GitHub routes that a review uses.

use std::sync::atomic::{AtomicBool, Ordering};

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::http::{Http, retrying};
use super::{ForgeError, NewReview, Post, PostId, PullAddress, PullRequest};
use crate::config::GitHubSettings;
use crate::diff::Side;
use crate::finding::Location;
use crate::git::ObjectId;

/// GitHub, or an Enterprise Server.
pub struct GitHub {
    http: Http,
    /// The token's user; `None` for an App's token, which may not ask.
    login: OnceCell<Option<String>>,
}

#[derive(Deserialize)]
struct Pull {
    title: String,
    body: Option<String>,
    head: Head,
    base: Base,
}

#[derive(Deserialize)]
struct Head {
    sha: ObjectId,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    branch: String,
    repo: Repository,
}

#[derive(Deserialize)]
struct Repository {
    clone_url: String,
    default_branch: String,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

/// A review or an inline comment.
#[derive(Deserialize)]
struct Writing {
    id: u64,
    body: Option<String>,
    user: Option<User>,
}

fn route(pull: &PullAddress, rest: &str) -> String {
    format!("/repos/{}/{}/pulls/{rest}", pull.owner, pull.repo)
}

impl GitHub {
    /// A client for the configured forge. It makes no request yet.
    pub fn new(settings: &GitHubSettings) -> anyhow::Result<Self> {
        Ok(Self { http: Http::new(settings)?, login: OnceCell::new() })
    }

    /// The pull request at `pull`.
    pub async fn pull_request(&self, pull: &PullAddress) -> Result<PullRequest, ForgeError> {
        let Pull { title, body, head, base } =
            self.http.get(&route(pull, &pull.number.to_string())).await?;
        Ok(PullRequest {
            intent: format!("{title}\n\n{}", body.unwrap_or_default()),
            head: head.sha,
            base_branch: base.branch,
            default_branch: base.repo.default_branch,
            clone_url: base.repo.clone_url,
        })
    }

    /// The reviews and then the inline comments that we wrote on `pull`, oldest first.
    pub async fn own_posts(&self, pull: &PullAddress) -> Result<Vec<Post>, ForgeError> {
        let (reviews, comments) = futures::try_join!(
            self.own(pull, "reviews", PostId::Review),
            self.own(pull, "comments", PostId::Comment)
        )?;
        Ok([reviews, comments].concat())
    }

    async fn own(
        &self,
        pull: &PullAddress,
        list: &str,
        id: fn(u64) -> PostId,
    ) -> Result<Vec<Post>, ForgeError> {
        let login = self.login.get_or_try_init(|| self.login()).await?;
        let is_us = |user: &User| {
            login.as_ref().map_or(user.login.ends_with("[bot]"), |login| *login == user.login)
        };
        let writings: Vec<Writing> =
            self.http.list(&route(pull, &format!("{}/{list}", pull.number))).await?;
        let ours = writings.into_iter().filter(|writing| writing.user.as_ref().is_some_and(is_us));
        Ok(ours
            .map(|writing| Post { id: id(writing.id), body: writing.body.unwrap_or_default() })
            .collect())
    }

    /// The token's user; `None` for an App's token.
    pub async fn login(&self) -> Result<Option<String>, ForgeError> {
        match self.http.get::<User>("/user").await {
            Err(ForgeError::Forbidden | ForgeError::NotFound) => Ok(None),
            user => Ok(Some(user?.login)),
        }
    }

    /// Posts `review` exactly once.
    pub async fn post_review(
        &self,
        pull: &PullAddress,
        review: &NewReview,
    ) -> Result<(), ForgeError> {
        let comments: Value =
            review.comments.iter().map(|(location, body)| comment(location, body)).collect();
        let body = json!({"commit_id": review.commit, "event": "COMMENT", "body": review.body, "comments": comments});
        let route = route(pull, &format!("{}/reviews", pull.number));
        // A 5xx can follow a review that was stored, so after one we look before we post again.
        let may_be_stored = AtomicBool::new(false);
        retrying(|| async {
            if may_be_stored.load(Ordering::Relaxed) {
                let reviews = self.own(pull, "reviews", PostId::Review).await?;
                if reviews.last().is_some_and(|post| post.body.trim() == review.body.trim()) {
                    return Ok(());
                }
            }
            let sent = self.http.send::<IgnoredAny>(Method::POST, &route, Some(&body)).await;
            may_be_stored
                .fetch_or(matches!(sent, Err(ForgeError::Unavailable(_))), Ordering::Relaxed);
            sent.map(drop)
        })
        .await
    }

    /// Replaces the text of one of our posts.
    pub async fn edit(&self, pull: &PullAddress, post: &Post) -> Result<(), ForgeError> {
        let (method, route) = match post.id {
            PostId::Review(id) => {
                (Method::PUT, route(pull, &format!("{}/reviews/{id}", pull.number)))
            }
            PostId::Comment(id) => (Method::PATCH, route(pull, &format!("comments/{id}"))),
        };
        let body = json!({"body": post.body});
        retrying(|| self.http.send::<IgnoredAny>(method.clone(), &route, Some(&body)))
            .await
            .map(drop)
    }
}

fn comment(location: &Location, body: &str) -> Value {
    let side = if location.side == Side::New { "RIGHT" } else { "LEFT" };
    let mut comment =
        json!({"path": location.path, "body": body, "line": location.end_line, "side": side});
    // A range must start before it ends.
    if location.start_line < location.end_line {
        comment["start_line"] = location.start_line.into();
        comment["start_side"] = side.into();
    }
    comment
}
