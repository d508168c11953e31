//! Turns GitHub's deliveries into events. The Action gets the same payloads.

use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use serde::de::{Error, IgnoredAny};
use sha2::Sha256;

use crate::forge::checks::CHECK_NAME;
use crate::forge::shapes::{Id, Label, Named, Numbered, Ticket, User, Writing};
use crate::forge::{CommentId, Event, Happening, OWN_BRANCHES, PullAddress, Urging};
use crate::git::ObjectId;

/// The events that the App subscribes to.
pub const EVENTS: &[&str] = &[
    "check_run",
    "check_suite",
    "issue_comment",
    "issues",
    "merge_group",
    "pull_request",
    "pull_request_review_comment",
    "pull_request_review_thread",
    "workflow_run",
];

/// Whether `signature`, the `X-Hub-Signature-256` header, is that of `body`, in constant time.
pub fn is_signed(secret: &[u8], body: &[u8], signature: &str) -> bool {
    let Some(Ok(digest)) = signature.strip_prefix("sha256=").map(hex::decode) else { return false };
    let mac = Hmac::<Sha256>::new_from_slice(secret).expect("a key may have any length");
    mac.chain_update(body).verify_slice(&digest).is_ok()
}

#[derive(Deserialize)]
struct Payload {
    action: String,
    repository: Named,
    installation: Option<Id>,
    sender: Option<User>,
    changes: Option<Changes>,
    pull_request: Option<Numbered>,
    issue: Option<Ticket>,
    label: Option<Label>,
    workflow_run: Option<Checked>,
    comment: Option<Writing>,
    thread: Option<Thread>,
    check_run: Option<Checked>,
    check_suite: Option<Checked>,
    requested_action: Option<Button>,
    merge_group: Option<MergeGroup>,
}

#[derive(Deserialize)]
struct Changes {
    base: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Thread {
    comments: Vec<Id>,
}

#[derive(Deserialize)]
struct Checked {
    name: Option<String>,
    head_sha: ObjectId,
    head_branch: Option<String>,
    external_id: Option<String>,
    #[serde(default)]
    pull_requests: Vec<Option<Numbered>>,
}

impl Checked {
    fn first_pull(&self) -> Option<u64> {
        self.pull_requests.iter().flatten().next().map(|pull| pull.number)
    }

    /// Its pull request. GitHub lists none for a fork, so our checks carry the number.
    fn number(&self) -> Option<u64> {
        let ours = self.external_id.as_ref().and_then(|id| id.parse().ok());
        let number = ours.or(self.first_pull());
        number.filter(|_| self.name.as_ref().is_none_or(|name| name == CHECK_NAME))
    }
}

#[derive(Deserialize)]
struct Button {
    identifier: String,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_sha: ObjectId,
    head_ref: String,
}

/// The pull request that a merge queue's branch, `gh-readonly-queue/BASE/pr-NUMBER-SHA`, is for.
pub(in crate::forge) fn queued_number(branch: &str) -> Option<u64> {
    branch.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
}

/// The event in a delivery of the kind `name`, if it is one that we act on.
pub fn parse(name: &str, body: &[u8]) -> serde_json::Result<Option<Event>> {
    if !EVENTS.contains(&name) && name != "pull_request_target" {
        return serde_json::from_slice::<IgnoredAny>(body).map(|_| None);
    }
    let payload: Payload = serde_json::from_slice(body)?;
    let by = payload.sender.filter(|sender| !sender.is_bot()).map(|sender| sender.login);
    let need = |field: &'static str| serde_json::Error::missing_field(field);
    let pull = payload.pull_request.map(|pull| pull.number).ok_or(need("pull_request"));
    let comment = payload.comment.ok_or(need("comment"));

    let found = match (name, payload.action.as_str()) {
        ("pull_request" | "pull_request_target", action) => {
            let is_retargeted = payload.changes.is_some_and(|changes| changes.base.is_some());
            let matters = [
                "opened",
                "reopened",
                "ready_for_review",
                "synchronize",
                "labeled",
                "unlabeled",
                "closed",
            ];
            Some((pull?, Happening::Changed)).filter(|_| is_retargeted || matters.contains(&action))
        }
        ("issue_comment", "created") => {
            Some(payload.issue.ok_or(need("issue"))?.commented(comment?))
        }
        ("issues", "labeled") => {
            let issue = payload.issue.ok_or(need("issue"))?;
            payload
                .label
                .zip(by)
                .map(|(label, by)| issue.urged(None, Urging::Label { name: label.name, by }))
        }
        ("workflow_run" | "check_suite", "completed") => {
            let run = payload.workflow_run.or(payload.check_suite).ok_or(need("workflow_run"))?;
            let is_ours =
                run.head_branch.as_ref().is_some_and(|branch| branch.starts_with(OWN_BRANCHES));
            run.first_pull().filter(|_| is_ours).map(|number| (number, Happening::CiEnded))
        }
        ("pull_request_review_comment", "created") => {
            Some((pull?, Happening::Commented(comment?.into_comment(CommentId::Inline))))
        }
        ("pull_request_review_thread", action @ ("resolved" | "unresolved")) => {
            let (number, thread) = (pull?, payload.thread.ok_or(need("thread"))?);
            let thread = thread.comments.first().zip(by);
            thread.map(|(first, by)| {
                (
                    number,
                    Happening::Thread { first: first.id, by, is_resolved: action == "resolved" },
                )
            })
        }
        ("check_run" | "check_suite", "rerequested") => {
            let check = payload.check_run.or(payload.check_suite).ok_or(need("check_run"))?;
            check.number().zip(by.map(|by| Happening::Rerun { by }))
        }
        ("check_run", "requested_action") => {
            let check = payload.check_run.ok_or(need("check_run"))?;
            let pressed =
                payload.requested_action.and_then(|button| button.identifier.parse().ok()).zip(by);
            check.number().zip(pressed.map(|(button, by)| Happening::Pressed {
                button,
                by,
                head: check.head_sha,
            }))
        }
        ("merge_group", "checks_requested") => {
            let group = payload.merge_group.ok_or(need("merge_group"))?;
            queued_number(&group.head_ref).map(|number| (number, Happening::Queued(group.head_sha)))
        }
        _ => None,
    };
    let (repo, installation) = (payload.repository.full_name, payload.installation.map(|it| it.id));
    Ok(found.map(|(number, what)| Event { pull: PullAddress { repo, number }, installation, what }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_in_githubs_documentation_is_accepted_and_no_other() {
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        let secret = b"It's a Secret to Everybody";
        assert!(is_signed(secret, b"Hello, World!", signature));
        assert!(!is_signed(secret, b"Hello, World?", signature));
        assert!(["", "sha256=", &signature[..15]].iter().all(|cut| !is_signed(
            secret,
            b"Hello, World!",
            cut
        )));
    }
}
