//! Turns Gitea's deliveries into events. They are signed as GitHub's are.

use serde::Deserialize;
use serde::de::{Error, IgnoredAny};

use crate::forge::shapes::{Named, Pull, Ticket, User, Writing, login};
use crate::forge::{Event, Happening, PullAddress, PullRequest, Urging};

/// The events of a review, by its verdict.
const REVIEWS: &[&str] =
    &["pull_request_comment", "pull_request_approved", "pull_request_rejected"];

#[derive(Deserialize)]
struct Payload {
    action: String,
    repository: Named,
    sender: Option<User>,
    pull_request: Option<Pull>,
    issue: Option<Ticket>,
    comment: Option<Writing>,
}

/// The event in a delivery of the kind `name`, if it is one that we act on.
pub fn parse(name: &str, body: &[u8]) -> serde_json::Result<Option<Event>> {
    if !["pull_request", "issue_comment", "issues"].contains(&name) && !REVIEWS.contains(&name) {
        return serde_json::from_slice::<IgnoredAny>(body).map(|_| None);
    }
    let Payload { action, repository, sender, pull_request, issue, comment } =
        serde_json::from_slice(body)?;
    let need = |field: &'static str| serde_json::Error::missing_field(field);
    let pull = pull_request.map(PullRequest::from).ok_or(need("pull_request"));
    let (number, what) = match (name, action.as_str()) {
        // An edit may be a new base, or the end of "WIP:" in the title.
        (
            "pull_request",
            "opened" | "reopened" | "synchronized" | "edited" | "label_updated" | "label_cleared"
            | "closed",
        ) => (pull?.number, Happening::Changed),
        ("issue_comment", "created") => {
            issue.ok_or(need("issue"))?.commented(comment.ok_or(need("comment"))?)
        }
        ("issues", "label_updated") => {
            let issue = issue.ok_or(need("issue"))?;
            let labels = issue.labels.iter().map(|label| label.name.clone()).collect();
            issue.urged(None, Urging::Relabelled { labels })
        }
        (_, "reviewed") => pull.map(|pull| {
            (pull.number, Happening::Reviewed { by: login(sender), at: pull.updated_at })
        })?,
        _ => return Ok(None),
    };
    Ok(Some(Event {
        pull: PullAddress { repo: repository.full_name, number },
        installation: None,
        what,
    }))
}
