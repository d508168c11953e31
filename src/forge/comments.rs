//! Reads and writes reviews, comments and reactions.

use http::Method;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::shapes::{Id, User, Writing};
use super::{Repository, gitea};
use crate::diff::Side;
use crate::finding::Location;
use crate::forge::{Comment, CommentId, ForgeError, NewReview};

impl Repository<'_> {
    /// Everything of one `kind` on the pull request `number`, oldest first.
    pub async fn comments(
        &self,
        number: u64,
        kind: fn(u64) -> CommentId,
    ) -> Result<Vec<Comment>, ForgeError> {
        let route = match kind(0) {
            CommentId::Inline(_) if self.is_gitea() => {
                return gitea::reviews::comments(self, number).await;
            }
            CommentId::Conversation(_) => format!("issues/{number}/comments?"),
            CommentId::Inline(_) => format!("pulls/{number}/comments?"),
            CommentId::Review(_) => format!("pulls/{number}/reviews?"),
        };
        let writings: Vec<Writing> = self.client.list(&self.route(&route)).await?;
        Ok(writings.into_iter().map(|writing| writing.into_comment(kind)).collect())
    }

    /// `comment` in its thread, if it is in one. Gitea announces a reply as it would any comment.
    pub async fn place(&self, number: u64, comment: &Comment) -> Result<Comment, ForgeError> {
        let (CommentId::Conversation(id), true) = (comment.id, self.is_gitea()) else {
            return Ok(comment.clone());
        };
        let inline = self.comments(number, CommentId::Inline).await?;
        Ok(match inline.into_iter().find(|found| found.id == CommentId::Inline(id)) {
            Some(Comment { id, location, thread, .. }) => {
                Comment { id, location, thread, ..comment.clone() }
            }
            None => comment.clone(),
        })
    }

    /// Posts on `route` exactly once, given that no earlier post of ours reads the same.
    async fn post(
        &self,
        number: u64,
        kind: fn(u64) -> CommentId,
        route: &str,
        body: &Value,
    ) -> Result<CommentId, ForgeError> {
        let look = || async {
            let text = body["body"].as_str().unwrap_or_default().trim();
            let found = self
                .comments(number, kind)
                .await?
                .into_iter()
                .rfind(|comment| comment.body.trim() == text);
            Ok(found.map(|comment| Id { id: raw(comment.id) }))
        };
        Ok(kind(self.client.create(&self.route(route), body, look).await?.id))
    }

    /// Posts `review`. One comment that is off GitHub's own diff has all of it rejected.
    pub async fn post_review(
        &self,
        number: u64,
        review: &NewReview,
    ) -> Result<CommentId, ForgeError> {
        if self.is_gitea() {
            return gitea::reviews::post(self, number, review).await;
        }
        let comments: Value =
            review.comments.iter().map(|(location, body)| inline(location, body)).collect();
        let body = json!({"commit_id": review.commit, "event": "COMMENT", "body": review.body, "comments": comments});
        self.post(number, CommentId::Review, &format!("pulls/{number}/reviews"), &body).await
    }

    /// Writes in the `thread` that starts with that comment, or else in the conversation.
    pub async fn comment(
        &self,
        number: u64,
        thread: Option<u64>,
        text: &str,
    ) -> Result<CommentId, ForgeError> {
        let (kind, route): (fn(u64) -> CommentId, _) = match thread {
            Some(first) if self.is_gitea() => {
                return gitea::reviews::reply(self, number, first, text).await;
            }
            Some(first) => (CommentId::Inline, format!("pulls/{number}/comments/{first}/replies")),
            None => (CommentId::Conversation, format!("issues/{number}/comments")),
        };
        self.post(number, kind, &route, &json!({"body": text})).await
    }

    fn comment_route(&self, id: CommentId) -> String {
        let kind = if matches!(id, CommentId::Conversation(_)) || self.is_gitea() {
            "issues"
        } else {
            "pulls"
        };
        self.route(&format!("{kind}/comments/{}", raw(id)))
    }

    /// Replaces the text of one of our comments.
    pub async fn edit(&self, id: CommentId, text: &str) -> Result<(), ForgeError> {
        self.client
            .set::<IgnoredAny>(Method::PATCH, &self.comment_route(id), &json!({"body": text}))
            .await
            .map(drop)
    }

    /// Who has given a comment a thumbs-down.
    pub async fn dislikers(&self, id: CommentId) -> Result<Vec<String>, ForgeError> {
        #[derive(serde::Deserialize)]
        struct Reaction {
            user: Option<User>,
            content: String,
        }
        // Gitea's empty list is a null.
        let route = self.comment_route(id) + "/reactions?";
        let pages = self.client.pages::<Option<Vec<Reaction>>>(&route, false, |_| true).await?;
        Ok(pages
            .into_iter()
            .flatten()
            .flatten()
            .filter(|reaction| reaction.content == "-1")
            .filter_map(|reaction| Some(reaction.user?.login))
            .collect())
    }

    /// The web page of the pull request `number`, at `comment`.
    pub fn link(&self, number: u64, comment: Option<CommentId>) -> String {
        let anchor = comment.map(|comment| match comment {
            CommentId::Inline(id) if !self.is_gitea() => format!("#discussion_r{id}"),
            CommentId::Conversation(id) | CommentId::Inline(id) => format!("#issuecomment-{id}"),
            CommentId::Review(id) => format!("#pullrequestreview-{id}"),
        });
        format!(
            "{}/{}/{number}{}",
            self.url(),
            self.forge().kind.pulls(),
            anchor.unwrap_or_default()
        )
    }

    /// Shows that a comment has been seen.
    pub async fn acknowledge(&self, id: CommentId) -> Result<(), ForgeError> {
        let route = self.comment_route(id) + "/reactions";
        self.client
            .set::<IgnoredAny>(Method::POST, &route, &json!({"content": "eyes"}))
            .await
            .map(drop)
    }
}

fn raw(
    (CommentId::Conversation(id) | CommentId::Inline(id) | CommentId::Review(id)): CommentId,
) -> u64 {
    id
}

fn inline(location: &Location, body: &str) -> Value {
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
