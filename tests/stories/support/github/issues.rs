//! Issues and pull requests, which share their numbers and their conversation.

use serde_json::{Value, json};

use super::call::{Answer, Call, Outcome, created, keys, not_found, ok, require, text};
use super::comments::rollup;
use super::shapes::{association, filled, id_of, links, urls, with};
use super::{State, labels};

#[derive(Default)]
pub(super) struct Issue {
    pub number: u64,
    pub author: String,
    pub title: String,
    pub body: Option<String>,
    pub labels: Vec<String>,
    pub created: String,
    pub updated: String,
    /// When the body last changed.
    pub edited: Option<String>,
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

    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(name))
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

    /// Tells of a new issue or pull request, and of each label that it came with.
    pub(super) fn opened(&mut self, number: u64) {
        let issue = self.issue(number).unwrap();
        let (author, labels) = (issue.author.clone(), issue.labels.clone());
        self.issue_event(number, "opened", &author, json!({}));
        for label in labels {
            self.relabelled(number, "labeled", &author, &label);
        }
    }

    /// Sets what is given. Nothing happens if that changes nothing.
    pub(super) fn edit(
        &mut self,
        number: u64,
        login: &str,
        title: Option<&str>,
        body: Option<&str>,
    ) {
        let (now, mut changes) = (self.now(), Value::Null);
        let issue = &mut self.issues[number as usize - 1];
        if let Some(title) = title.filter(|title| *title != issue.title) {
            changes["title"] = json!({"from": std::mem::replace(&mut issue.title, title.into())});
        }
        if let Some(body) = body.filter(|body| *body != issue.body.as_deref().unwrap_or_default()) {
            changes["body"] = json!({"from": issue.body.take().unwrap_or_default()});
            (issue.body, issue.edited) = ((!body.is_empty()).then(|| body.into()), Some(now));
        }
        if !changes.is_null() {
            self.touch(number);
            self.issue_event(number, "edited", login, json!({"changes": changes}));
        }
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

/// Pull requests are among them.
pub(super) fn list_issues(state: &mut State, call: &Call) -> Outcome {
    let wanted = call.query("state").unwrap_or("open");
    let labels = call.query("labels").unwrap_or_default().split(',').map(str::trim);
    let issues = state.issues.iter().filter(|issue| {
        labels.clone().all(|name| name.is_empty() || issue.has_label(name))
            && call.query("creator").is_none_or(|login| issue.author == login)
    });
    let mut issues: Vec<_> = issues.map(|issue| state.issue_json(issue.number)).collect();
    issues.retain(|issue| wanted == "all" || issue["state"] == wanted);
    if call.query("sort") == Some("comments") {
        issues.sort_by_key(|issue| issue["comments"].as_u64());
    }
    Ok(call.page(call.sorted(issues, "desc")?))
}

fn title_of(post: &Value) -> Outcome<&str> {
    let title = text(&post["title"]);
    require(!title.trim().is_empty(), "title can't be blank")?;
    require(title.chars().count() <= 256, "title is too long (maximum is 256 characters)")?;
    Ok(title)
}

fn description_of(post: &Value) -> Outcome<Option<&str>> {
    let fits = text(&post["body"]).chars().count() <= 65_536;
    require(fits, "body is too long (maximum is 65536 characters)")?;
    Ok(post["body"].as_str().filter(|body| !body.is_empty()))
}

/// What `call` asks to open.
fn asked(call: &Call) -> Outcome<Issue> {
    Ok(Issue {
        author: call.caller.login().into(),
        title: title_of(&call.body)?.into(),
        body: description_of(&call.body)?.map(Into::into),
        ..Issue::default()
    })
}

pub(super) fn create_issue(state: &mut State, call: &Call) -> Outcome {
    let labels = labels::names(&call.body["labels"])?.into_iter().map(Into::into).collect();
    let number = state.file(Issue { labels, ..asked(call)? });
    state.opened(number);
    created(state.issue_json(number))
}

pub(super) fn create_pull(state: &mut State, call: &Call) -> Outcome {
    let (issue, draft) = (asked(call)?, call.body["draft"] == true);
    let (head, base) = (text(&call.body["head"]), text(&call.body["base"]));
    let branch = head.strip_prefix("acme:").unwrap_or(head);
    let tip = |field: &str, name| {
        let errors = json!([{"resource": "PullRequest", "field": field, "code": "invalid"}]);
        let refusal = Answer::new(422, json!({"message": "Validation Failed", "errors": errors}));
        state.tip(name).ok_or(refusal)
    };
    let range = format!("{}..{}", tip("base", base)?, tip("head", branch)?);
    let is_open = state.open_pulls().any(|(_, pull)| {
        pull.origin == Origin::Branch && pull.branch == branch && pull.base == base
    });
    require(!is_open, &format!("A pull request already exists for acme:{branch}."))?;
    let commits = state.git(&["rev-list", &range]);
    require(!commits.is_empty(), &format!("No commits between {base} and {branch}"))?;
    let allowed = !draft || !state.forbids_drafts;
    require(allowed, "Draft pull requests are not supported in this repository.")?;
    let pull = Pull { base: base.into(), branch: branch.into(), draft, ..Pull::default() };
    let number = state.file(Issue { pull: Some(pull), ..issue });
    state.follow_refs();
    state.opened(number);
    created(state.pull_json(number))
}

pub(super) fn edit_pull(state: &mut State, call: &Call) -> Outcome {
    let (number, post) = (call.number("number")?, &call.body);
    state.pull(number)?;
    for key in keys(post).filter(|key| !["title", "body"].contains(key)) {
        state.violations.push(format!("the fake cannot change the {key} of a pull request"));
    }
    let title = post.get("title").map(|_| title_of(post)).transpose()?;
    description_of(post)?;
    state.edit(number, call.caller.login(), title, post["body"].as_str());
    ok(state.pull_json(number))
}
