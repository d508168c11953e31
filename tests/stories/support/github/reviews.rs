//! Reviews, which are refused whole if one comment is off the diff, and their threads.

use serde_json::{Value, json};

use super::State;
use super::call::{Call, Outcome, invalid, items, keys, not_found, ok, require, unprocessable};
use super::comments::{Comment, body_of};
use super::shapes::{association, links, with};

const COMMENT_FIELDS: &[&str] = &["path", "body", "line", "side", "start_line", "start_side"];

impl State {
    fn add_review(&mut self, number: u64, login: &str, commit: &str, body: &str) -> (u64, Value) {
        let (id, pull) = (self.next_id(), self.api(&format!("pulls/{number}")));
        let review = json!({
            "id": id, "node_id": format!("PRR_{id}"), "user": self.user(login), "body": body,
            "state": "COMMENTED", "commit_id": commit, "submitted_at": self.now(),
            "html_url": self.web(&format!("pull/{number}#pullrequestreview-{id}")),
            "pull_request_url": pull, "author_association": association(login),
            "_links": links("html pull_request", &pull),
        });
        self.touch(number);
        self.pull_mut(number).reviews.push(review.clone());
        self.review_event(number, "submitted", login, &review, json!({}));
        (id, review)
    }

    /// Stores an inline comment that comes alone. GitHub wraps it in a review with no text.
    pub(super) fn post_alone(&mut self, comment: Comment) -> u64 {
        let head = self.pull_mut(comment.number).head.clone();
        let (review, _) = self.add_review(comment.number, &comment.author, &head, "");
        self.post(Comment { review, ..comment })
    }

    /// Adds to the thread of the comment `id`.
    pub(super) fn reply(&mut self, id: u64, login: &str, body: &str) -> u64 {
        let to = self.comment(id).unwrap();
        assert!(to.is_inline(), "only an inline comment has a thread");
        let (anchor, parent) = (to.anchor.clone(), Some(to.thread()));
        self.post_alone(Comment { anchor, parent, ..Comment::new(to.number, login, body) })
    }

    /// Resolves or reopens the thread of the comment `id`. No `updated_at` moves.
    pub(super) fn resolve(&mut self, id: u64, login: &str, resolved: bool) {
        let thread = self.comment(id).unwrap().thread();
        let first = self.comment_mut(thread);
        assert!(first.is_inline(), "only an inline comment has a thread");
        if first.resolver.is_some() != resolved {
            first.resolver = resolved.then(|| login.into());
            self.thread_event(thread, if resolved { "resolved" } else { "unresolved" }, login);
        }
    }

    fn draft(&self, number: u64, commit: &str, draft: &Value) -> Result<Comment, &'static str> {
        let body = body_of(draft)?;
        if !keys(draft).all(|key| COMMENT_FIELDS.contains(&key)) {
            return Err("Field is not defined on DraftPullRequestReviewComment");
        }
        let mut anchor = self.anchor(number, commit, draft).ok_or("Line could not be resolved")?;
        if self.pull(number).is_ok_and(|pull| pull.head != commit) {
            anchor = with([anchor.clone(), self.at_head(number, &anchor)]);
        }
        Ok(Comment { anchor, ..Comment::new(number, "", body) })
    }
}

pub(super) fn list(state: &mut State, call: &Call) -> Outcome {
    Ok(call.page(state.pull(call.number("number")?)?.reviews.clone()))
}

pub(super) fn create(state: &mut State, call: &Call) -> Outcome {
    let (number, login) = (call.number("number")?, call.caller.login());
    if call.body["event"] != "COMMENT" {
        let problem = "a review that is not a COMMENT is pending, or passes judgement";
        state.violations.push(problem.into());
        return Err(unprocessable(problem));
    }
    let pull = state.pull(number)?;
    let commit = call.body["commit_id"].as_str().unwrap_or(&pull.head).to_owned();
    if commit != pull.head && !pull.commits.contains(&commit) {
        return Err(unprocessable("commit_id is not part of the pull request"));
    }
    let body = body_of(&call.body).map_err(unprocessable)?;
    let drafts =
        items(&call.body["comments"]).iter().map(|draft| state.draft(number, &commit, draft));
    let comments: Vec<_> = drafts.collect::<Result<_, _>>().map_err(unprocessable)?;
    let (review, stored) = state.add_review(number, login, &commit, body);
    for comment in comments {
        state.post(Comment { review, author: login.into(), ..comment });
    }
    ok(stored)
}

pub(super) fn edit(state: &mut State, call: &Call) -> Outcome {
    let (number, id) = (call.number("number")?, call.number("id")?);
    let index = state.pull(number)?.reviews.iter().position(|review| review["id"] == id);
    let review = &mut state.pull_mut(number).reviews[index.ok_or_else(not_found)?];
    let changes = json!({"changes": {"body": {"from": review["body"]}}});
    review["body"] = body_of(&call.body).map_err(unprocessable)?.into();
    let review = review.clone();
    state.touch(number);
    state.review_event(number, "edited", call.caller.login(), &review, changes);
    ok(review)
}

pub(super) fn reply(state: &mut State, call: &Call) -> Outcome {
    let (number, id) = (call.number("number")?, call.number("id")?);
    let to = state.comments_on(number, true).find(|to| to.id == id).ok_or_else(not_found)?;
    require(to.parent.is_none(), "Replies to replies are not supported")?;
    let id = state.reply(id, call.caller.login(), body_of(&call.body).map_err(invalid)?);
    state.show_comment(201, id)
}
