//! Reviews and their inline comments. Gitea has no threads: it shows the comments on one line
//! together, and a reply is one more of them.

use std::collections::HashMap;

use futures::future::try_join_all;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::diff::Side;
use crate::finding::Location;
use crate::forge::shapes::{Id, User, login};
use crate::forge::{Comment, CommentId, ForgeError, NewReview, Repository, Thread};

#[derive(Deserialize)]
struct Review {
    id: u64,
    state: String,
    body: String,
    user: Option<User>,
    comments_count: u64,
    submitted_at: Timestamp,
}

#[derive(Deserialize)]
struct Remark {
    id: u64,
    body: String,
    user: Option<User>,
    resolver: Option<User>,
    path: String,
    /// Its line in the new file, or else 0 and its line in the old.
    position: u32,
    original_position: u32,
    created_at: Timestamp,
    updated_at: Timestamp,
}

/// An inline comment, with its review and who has resolved it.
struct Inline {
    comment: Comment,
    review: u64,
    resolver: Option<String>,
}

async fn reviews(repo: &Repository<'_>, number: u64) -> Result<Vec<Review>, ForgeError> {
    repo.client.list(&repo.route(&format!("pulls/{number}/reviews?"))).await
}

/// Every inline comment that has been submitted, oldest first.
async fn inline(repo: &Repository<'_>, number: u64) -> Result<Vec<Inline>, ForgeError> {
    let mut reviews = reviews(repo, number).await?;
    reviews.retain(|review| review.comments_count > 0 && review.state != "PENDING");
    let read = async |review: &Review| {
        let route = repo.route(&format!("pulls/{number}/reviews/{}/comments", review.id));
        repo.client.get::<Vec<Remark>>(&route).await
    };
    let lists = try_join_all(reviews.iter().map(read)).await?;
    let mut remarks: Vec<_> = reviews
        .iter()
        .zip(lists)
        .flat_map(|(review, list)| list.into_iter().map(move |it| (review, it)))
        .collect();
    remarks.sort_by_key(|(_, remark)| remark.id);
    Ok(thread_up(remarks))
}

/// Gives each of `remarks` its thread. One starts a thread if it is the first on its line, or if it
/// came with a review that has words of its own, as our findings do. A reply made on the page joins
/// the review that it answers, and any other joins the last thread on its line.
fn thread_up(remarks: Vec<(&Review, Remark)>) -> Vec<Inline> {
    let mut starts: HashMap<(String, u32, u32), Vec<(u64, u64)>> = HashMap::new();
    let inline = |(review, remark): (&Review, Remark)| {
        let Remark {
            id,
            body,
            user,
            resolver,
            path,
            position,
            original_position,
            created_at,
            updated_at,
        } = remark;
        let (is_by_bot, author) = (user.as_ref().is_some_and(User::is_bot), login(user));
        let came_with_review = review.user.as_ref().is_some_and(|it| it.login == author)
            && created_at <= review.submitted_at;
        let starts = starts.entry((path.clone(), position, original_position)).or_default();
        if starts.is_empty() || (came_with_review && !review.body.is_empty()) {
            starts.push((review.id, id));
        }
        let start = starts.iter().rfind(|(of, _)| *of == review.id).or(starts.last());
        let (line, side) =
            if position > 0 { (position, Side::New) } else { (original_position, Side::Old) };
        // Nobody else saw it before its review was submitted.
        let [created_at, updated_at] =
            [created_at, updated_at].map(|at| Some(at.max(review.submitted_at)));
        let comment = Comment {
            id: CommentId::Inline(id),
            author,
            is_by_bot,
            body,
            location: Some(Location { side, ..Location::new(&path, line..=line) }),
            thread: start.map(|(_, first)| *first),
            created_at,
            updated_at,
            is_disliked: false,
        };
        Inline { comment, review: review.id, resolver: resolver.map(|user| user.login) }
    };
    remarks.into_iter().map(inline).collect()
}

/// The inline comments of the pull request `number`.
pub async fn comments(repo: &Repository<'_>, number: u64) -> Result<Vec<Comment>, ForgeError> {
    Ok(inline(repo, number).await?.into_iter().map(|it| it.comment).collect())
}

/// Its threads.
pub async fn threads(repo: &Repository<'_>, number: u64) -> Result<Vec<Thread>, ForgeError> {
    let thread = |Inline { comment, resolver, .. }| {
        let first = comment.thread.filter(|first| comment.id == CommentId::Inline(*first))?;
        Some(Thread { node: String::new(), first, resolved_by: resolver })
    };
    Ok(inline(repo, number).await?.into_iter().filter_map(thread).collect())
}

/// Posts `review`, each comment on the last of its lines.
pub async fn post(
    repo: &Repository<'_>,
    number: u64,
    review: &NewReview,
) -> Result<CommentId, ForgeError> {
    let id = submit(
        repo,
        number,
        json!({"commit_id": review.commit, "body": review.body}),
        &review.comments,
    )
    .await?;
    Ok(CommentId::Review(id))
}

/// Writes in the thread that starts with the comment `first`.
pub async fn reply(
    repo: &Repository<'_>,
    number: u64,
    first: u64,
    text: &str,
) -> Result<CommentId, ForgeError> {
    let first =
        comments(repo, number).await?.into_iter().find(|it| it.id == CommentId::Inline(first));
    let location = first.and_then(|first| first.location).ok_or(ForgeError::NotFound)?;
    submit(repo, number, json!({}), &[(location, text.to_owned())]).await.map(CommentId::Review)
}

/// Submits a review with `comments` exactly once, and returns its id.
async fn submit(
    repo: &Repository<'_>,
    number: u64,
    mut review: Value,
    comments: &[(Location, String)],
) -> Result<u64, ForgeError> {
    let comment = |(location, body): &(Location, String)| {
        let position = if location.side == Side::New { "new_position" } else { "old_position" };
        json!({"path": location.path, "body": body, position: location.end_line})
    };
    (review["event"], review["comments"]) =
        ("COMMENT".into(), comments.iter().map(comment).collect());
    let look = || async {
        discard_draft(repo, number).await?;
        let is_ours =
            |it: &Inline| comments.iter().any(|(_, text)| text.trim() == it.comment.body.trim());
        Ok(inline(repo, number).await?.into_iter().rfind(is_ours).map(|it| Id { id: it.review }))
    };
    discard_draft(repo, number).await?;
    Ok(repo.client.create(&repo.route(&format!("pulls/{number}/reviews")), &review, look).await?.id)
}

/// Gitea adds a review's comments to a draft one by one. What a failed try left there would be
/// submitted with the next.
async fn discard_draft(repo: &Repository<'_>, number: u64) -> Result<(), ForgeError> {
    let us = repo.forge().login().await?;
    for Review { id, state, user, .. } in reviews(repo, number).await? {
        if state == "PENDING" && user.is_some_and(|user| Some(&*user.login) == us) {
            repo.client.delete(&repo.route(&format!("pulls/{number}/reviews/{id}"))).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_findings_on_one_line_keep_their_own_replies() {
        let at = |second: i64| Timestamp::from_second(second).unwrap();
        let review = |id: u64, login: &str, body: &str| -> Review {
            let fields = json!({"id": id, "state": "COMMENT", "body": body, "user": {"login": login}, "comments_count": 1, "submitted_at": at(id as i64)});
            serde_json::from_value(fields).unwrap()
        };
        let reviews = [review(1, "bot", "Found"), review(2, "bot", "Found"), review(5, "dev", "")];
        let remarks = [(0, "bot"), (1, "bot"), (0, "dev"), (1, "dev"), (2, "dev")].into_iter().zip(1..).map(|((review, login), id)| {
            let fields = json!({"id": id, "body": "", "user": {"login": login}, "path": "a", "position": 7, "original_position": 0, "created_at": at(id), "updated_at": at(id)});
            (&reviews[review], serde_json::from_value(fields).unwrap())
        });
        let threads: Vec<_> =
            thread_up(remarks.collect()).iter().flat_map(|it| it.comment.thread).collect();
        assert_eq!(threads, [1, 2, 1, 2, 2]);
    }
}
