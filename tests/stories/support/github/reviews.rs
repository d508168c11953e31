//! Reviews, which are refused whole if one comment is off the diff.

use std::ops::Range;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::rest::error;
use super::{LOGIN, Mishap, Shared};

const COMMENT_FIELDS: &[&str] = &["path", "body", "line", "side", "start_line", "start_side"];

fn unprocessable(problem: &str) -> Response {
    let body = json!({"message": "Unprocessable Entity", "errors": [problem]});
    (StatusCode::UNPROCESSABLE_ENTITY, Json(body)).into_response()
}

fn check_body(post: &Value) -> Result<(), &'static str> {
    match post["body"].as_str().map_or(0, |body| body.chars().count()) {
        0 => Err("Body can't be blank"),
        65_537.. => Err("Body is too long (maximum is 65536 characters)"),
        _ => Ok(()),
    }
}

/// The lines of each hunk in `diff`, on the side that `sign` names.
fn hunks(diff: &str, sign: char) -> impl Iterator<Item = Range<u64>> {
    diff.lines().filter(|line| line.starts_with("@@ -")).map(move |header| {
        let range = header.split(' ').find_map(|word| word.strip_prefix(sign)).unwrap();
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        let start: u64 = start.parse().unwrap();
        start..start + count.parse::<u64>().unwrap()
    })
}

impl super::State {
    fn check_review(&self, number: usize, review: &Value) -> Result<(), &'static str> {
        let (base, head) = (&self.pulls[number - 1].base, format!("refs/pull/{number}/head"));
        let commit = review["commit_id"].as_str().unwrap_or(&head);
        if commit != head && !self.git(&["rev-list", &format!("{base}..{head}")]).contains(commit) {
            return Err("commit_id is not part of the pull request");
        }
        assert_eq!(review["event"], "COMMENT", "any other review is pending, or passes judgement");
        check_body(review)?;
        for comment in review["comments"].as_array().into_iter().flatten() {
            check_body(comment)?;
            if !comment.as_object().unwrap().keys().all(|key| COMMENT_FIELDS.contains(&&**key)) {
                return Err("Field is not defined on DraftPullRequestReviewComment");
            }
            let path = format!(":(literal){}", comment["path"].as_str().unwrap());
            let diff = self.git(&["diff", &format!("{base}...{commit}"), "--", &path]);
            let (line, start) = (comment["line"].as_u64().unwrap(), comment["start_line"].as_u64());
            let fits =
                |hunk: Range<u64>| hunk.contains(&line) && hunk.contains(&start.unwrap_or(line));
            if start.is_some_and(|start| start >= line)
                || !hunks(&diff, if comment["side"] == "LEFT" { '-' } else { '+' }).any(fits)
            {
                return Err("Line could not be resolved");
            }
        }
        Ok(())
    }
}

pub(super) async fn create(
    State(state): State<Shared>,
    Path((number, list)): Path<(usize, String)>,
    Json(review): Json<Value>,
) -> Response {
    assert_eq!(list, "reviews");
    let mut state = state.lock().unwrap();
    state.requests.push(format!("POST pulls/{number}/reviews"));
    let mishap = state.mishaps.pop_front();
    match (&mishap, state.check_review(number, &review)) {
        (Some(Mishap::Limited), _) => {
            let refusal = error(403, "You have exceeded a secondary rate limit.");
            return ([("retry-after", "1")], refusal).into_response();
        }
        (Some(Mishap::OtherDiff), _) => return unprocessable("Line could not be resolved"),
        (_, Err(problem)) => return unprocessable(problem),
        _ => {}
    }
    for mut comment in review["comments"].as_array().cloned().unwrap_or_default() {
        (comment["id"], comment["user"]) = (state.next_id().into(), json!({"login": LOGIN}));
        state.pulls[number - 1].comments.push(comment);
    }
    let stored = json!({"id": state.next_id(), "user": {"login": LOGIN}, "body": review["body"], "commit_id": review["commit_id"]});
    state.pulls[number - 1].reviews.push(stored.clone());
    match mishap {
        Some(Mishap::LostAnswer) => {
            (StatusCode::BAD_GATEWAY, "<html>Unicorn!</html>").into_response()
        }
        _ => Json(stored).into_response(),
    }
}

fn edit<'a>(mut posts: impl Iterator<Item = &'a mut Value>, id: u64, edit: &Value) -> Response {
    match (posts.find(|post| post["id"] == id), check_body(edit)) {
        (None, _) => error(404, "Not Found"),
        (_, Err(problem)) => unprocessable(problem),
        (Some(post), Ok(())) => {
            post["body"] = edit["body"].clone();
            Json(post.clone()).into_response()
        }
    }
}

pub(super) async fn edit_review(
    State(state): State<Shared>,
    Path((number, id)): Path<(usize, u64)>,
    Json(body): Json<Value>,
) -> Response {
    edit(state.lock().unwrap().pulls[number - 1].reviews.iter_mut(), id, &body)
}

pub(super) async fn edit_comment(
    State(state): State<Shared>,
    Path(id): Path<u64>,
    Json(body): Json<Value>,
) -> Response {
    edit(state.lock().unwrap().pulls.iter_mut().flat_map(|pull| &mut pull.comments), id, &body)
}
