//! Issues and pull requests, which share their numbers and their conversation.

use serde_json::{Value, json};

use super::State;
use super::call::{Call, Outcome, not_found, ok};
use super::comments::rollup;
use super::shapes::{association, filled, id_of, links, urls, with};

#[derive(Default)]
pub(super) struct Issue {
    pub number: u64,
    pub author: String,
    pub title: String,
    pub body: Option<String>,
    pub labels: Vec<String>,
    pub created: String,
    pub updated: String,
    pub closed: Option<String>,
    pub pull: Option<Pull>,
}

#[derive(Default)]
pub(super) struct Pull {
    pub base: String,
    /// The tip of `base` when the change was last worked out.
    pub base_tip: String,
    pub branch: String,
    pub head: String,
    pub origin: Origin,
    pub draft: bool,
    pub merged: bool,
    /// A test merge until it is merged; none in a conflict.
    pub merge_commit: Option<String>,
    pub commits: Vec<String>,
    /// Each changed file, with the lines that it gains and loses.
    pub files: Vec<(String, u64, u64)>,
    pub reviews: Vec<Value>,
}

/// Where the head of a pull request lives.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    #[default]
    Branch,
    Fork,
    DeletedFork,
}

impl Issue {
    /// What its conversation needs, whatever the route.
    pub fn permission(&self) -> &'static str {
        if self.pull.is_some() { "pull_requests" } else { "issues" }
    }

    /// Its place on the web host, below the repository.
    pub fn page(&self) -> String {
        format!("{}/{}", if self.pull.is_some() { "pull" } else { "issues" }, self.number)
    }
}

impl State {
    pub(super) fn issue(&self, number: u64) -> Outcome<&Issue> {
        self.issues.iter().find(|issue| issue.number == number).ok_or_else(not_found)
    }

    pub(super) fn pull(&self, number: u64) -> Outcome<&Pull> {
        self.issue(number)?.pull.as_ref().ok_or_else(not_found)
    }

    pub(super) fn pull_mut(&mut self, number: u64) -> &mut Pull {
        self.issues[number as usize - 1].pull.as_mut().expect("a pull request")
    }

    pub(super) fn open_pulls(&self) -> impl Iterator<Item = (u64, &Pull)> {
        let open = self.issues.iter().filter(|issue| issue.closed.is_none());
        open.filter_map(|issue| Some((issue.number, issue.pull.as_ref()?)))
    }

    /// Numbers, dates and stores `issue`.
    pub(super) fn file(&mut self, issue: Issue) -> u64 {
        let number = self.issues.len() as u64 + 1;
        self.issues.push(Issue { number, created: self.now(), updated: self.now(), ..issue });
        number
    }

    /// Bumps `updated_at`, and lends the issue for the change that is the reason.
    pub(super) fn touch(&mut self, number: u64) -> &mut Issue {
        let now = self.now();
        let issue = &mut self.issues[number as usize - 1];
        issue.updated = now;
        issue
    }

    pub(super) fn label_json(&self, name: &str) -> Value {
        json!({
            "id": id_of(name), "node_id": format!("LA_{}", id_of(name)), "name": name,
            "url": self.api(&format!("labels/{}", id_of(name))), "color": "ededed",
            "default": false, "description": "", "archived_at": null, "archived_by": null,
        })
    }

    /// What an issue and a pull request have in common.
    fn conversation(&self, issue: &Issue) -> Value {
        let labels: Value = issue.labels.iter().map(|name| self.label_json(name)).collect();
        json!({
            "number": issue.number, "title": issue.title, "body": issue.body, "labels": labels,
            "user": self.user(&issue.author), "author_association": association(&issue.author),
            "state": if issue.closed.is_some() { "closed" } else { "open" },
            "created_at": issue.created, "updated_at": issue.updated, "closed_at": issue.closed,
            "html_url": self.web(&issue.page()), "locked": false, "active_lock_reason": null,
            "assignee": null, "assignees": [], "milestone": null,
        })
    }

    pub(super) fn issue_json(&self, number: u64) -> Value {
        let (issue, url) = (self.issue(number).unwrap(), self.api(&format!("issues/{number}")));
        let mut fields = json!({
            "id": id_of(("issue", number)), "node_id": format!("I_{number}"),
            "repository_url": self.api("").trim_end_matches('/'), "reactions": rollup(&url, &[]),
            "comments": self.comments_on(number, false).count(),
        });
        if let Some(pull) = &issue.pull {
            let page = self.web(&issue.page());
            fields["draft"] = pull.draft.into();
            fields["pull_request"] = json!({
                "url": self.api(&format!("pulls/{number}")), "html_url": page,
                "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"),
                "merged_at": issue.closed.as_ref().filter(|_| pull.merged),
            });
        }
        with([self.conversation(issue), fields, urls(&url, "comments events labels")])
    }

    /// A pull request as lists and the events of reviews show it, without `merged`.
    pub(super) fn simple_pull_json(&self, number: u64) -> Value {
        let (issue, pull) = (self.issue(number).unwrap(), self.pull(number).unwrap());
        let end = |owner: &str, branch: &str, sha: &str| {
            json!({
                "label": format!("{owner}:{branch}"), "ref": branch, "sha": sha,
                "user": self.user(owner), "repo": self.repository(owner),
            })
        };
        let owner = if pull.origin == Origin::Branch { "acme" } else { &issue.author };
        let mut head = end(owner, &pull.branch, &pull.head);
        if pull.origin == Origin::DeletedFork {
            head["repo"] = Value::Null;
        }
        let url = self.api(&format!("pulls/{number}"));
        let related = "comments commits statuses issue review_comments review_comment";
        let fields = json!({
            "id": id_of(("pull", number)), "node_id": format!("PR_{number}"), "head": head,
            // The real `sha` is not reliably anything, so this one is of no use either.
            "base": end("acme", &pull.base, &"0".repeat(40)),
            "draft": pull.draft, "merge_commit_sha": pull.merge_commit, "auto_merge": null,
            "merged_at": issue.closed.as_ref().filter(|_| pull.merged),
            "requested_reviewers": [], "requested_teams": [],
            "_links": links(&format!("self html {related}"), &url),
        });
        with([self.conversation(issue), fields, urls(&url, &format!("diff patch {related}"))])
    }

    pub(super) fn pull_json(&self, number: u64) -> Value {
        let pull = self.pull(number).unwrap();
        let (additions, deletions) =
            pull.files.iter().fold((0, 0), |sum, file| (sum.0 + file.1, sum.1 + file.2));
        let fields = json!({
            "merged": pull.merged, "merged_by": pull.merged.then(|| self.user("maintainer")),
            "additions": additions, "deletions": deletions, "changed_files": pull.files.len(),
            "commits": pull.commits.len(), "comments": self.comments_on(number, false).count(),
            "review_comments": self.comments_on(number, true).count(),
            "mergeable_state": "unknown", "maintainer_can_modify": false,
        });
        with([self.simple_pull_json(number), fields, filled("mergeable rebaseable", Value::Null)])
    }
}

pub(super) fn get_issue(state: &mut State, call: &Call) -> Outcome {
    let issue = state.issue(call.number("number")?)?;
    call.caller.needs(issue.permission(), "read")?;
    ok(state.issue_json(issue.number))
}

pub(super) fn get_pull(state: &mut State, call: &Call) -> Outcome {
    let number = call.number("number")?;
    state.pull(number)?;
    ok(state.pull_json(number))
}

pub(super) fn list_pulls(state: &mut State, call: &Call) -> Outcome {
    let wanted = call.query("state").unwrap_or("open");
    let pulls = state.issues.iter().filter(|issue| issue.pull.is_some());
    let pulls = pulls.map(|issue| state.simple_pull_json(issue.number)).filter(|pull| {
        (wanted == "all" || pull["state"] == wanted)
            && call.query("base").is_none_or(|base| pull["base"]["ref"] == base)
            && call.query("head").is_none_or(|head| pull["head"]["label"] == head)
    });
    let direction =
        if call.query("sort").unwrap_or("created") == "created" { "desc" } else { "asc" };
    Ok(call.page(call.sorted(pulls.collect(), direction)?))
}
