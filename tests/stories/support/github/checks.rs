//! Check runs, which only Apps may write, and commit statuses.

use serde_json::{Value, json};

use super::call::{Call, Outcome, created, error, invalid, items, not_found, ok, require, text};
use super::shapes::{REPOSITORY, id_of, with};
use super::{LOGIN, Origin, State};

const CONCLUSIONS: [&str; 7] =
    ["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"];

#[derive(Clone)]
pub(super) struct Check {
    pub login: &'static str,
    /// The fields that are the run's own.
    pub run: Value,
    pub annotations: Vec<Value>,
    pub actions: Vec<Value>,
}

/// Demands a string in `object[name]`, of at most `most` characters.
fn short(object: &Value, name: &str, most: usize) -> Outcome<()> {
    let fits = object[name].as_str().is_some_and(|text| text.chars().count() <= most);
    require(fits, &format!("{name} must be a string of at most {most} characters"))
}

fn check_annotation(note: &Value) -> Outcome<()> {
    let (start, end) = (note["start_line"].as_u64(), note["end_line"].as_u64());
    require(note["path"].is_string() && start.is_some() && start <= end, "Invalid annotation")?;
    let level = text(&note["annotation_level"]);
    require(["notice", "warning", "failure"].contains(&level), "Invalid annotation_level")?;
    require((1..=65_536).contains(&text(&note["message"]).len()), "message must be 1 B to 64 KB")?;
    require(text(&note["raw_details"]).len() <= 65_536, "raw_details is over 64 KB")?;
    require(text(&note["title"]).chars().count() <= 255, "title is over 255 characters")?;
    let columns = !note["start_column"].is_null() || !note["end_column"].is_null();
    require(!columns || start == end, "Columns are only for annotations on one line")
}

fn check_write(body: &Value) -> Outcome<()> {
    let (status, conclusion) = (body["status"].as_str(), body["conclusion"].as_str());
    let statuses = ["queued", "in_progress", "completed"];
    require(status.is_none_or(|status| statuses.contains(&status)), "Invalid status")?;
    require(conclusion.is_none_or(|given| CONCLUSIONS.contains(&given)), "Invalid conclusion")?;
    let ends = status == Some("completed") || !body["completed_at"].is_null();
    require(!ends || conclusion.is_some(), "conclusion is required on completion")?;
    if let Some(output) = body.get("output") {
        let whole = output["title"].is_string() && output["summary"].is_string();
        require(whole, "output needs title and summary")?;
        // The documentation says characters; bytes are the stricter reading.
        let longest = text(&output["summary"]).len().max(text(&output["text"]).len());
        require(longest <= 65_535, "summary and text have a maximum bytesize of 65535")?;
        require(items(&output["annotations"]).len() <= 50, "No more than 50 annotations")?;
        items(&output["annotations"]).iter().try_for_each(check_annotation)?;
    }
    require(items(&body["actions"]).len() <= 3, "No more than 3 actions")?;
    for action in items(&body["actions"]) {
        let limits = [("label", 20), ("description", 40), ("identifier", 20)];
        limits.into_iter().try_for_each(|(name, most)| short(action, name, most))?;
    }
    Ok(())
}

impl Check {
    /// A conclusion implies completion, so a run that has one never starts again.
    fn apply(&mut self, body: &Value, now: String) {
        let run = &mut self.run;
        for name in "name status conclusion details_url external_id started_at".split(' ') {
            body.get(name).into_iter().for_each(|value| run[name] = value.clone());
        }
        if let Some(output) = body.get("output") {
            self.annotations.extend_from_slice(items(&output["annotations"]));
            for name in ["title", "summary", "text"] {
                run["output"][name] = output[name].clone();
            }
            run["output"]["annotations_count"] = self.annotations.len().into();
        }
        if let Some(actions) = body.get("actions") {
            self.actions = items(actions).to_vec();
        }
        if body["conclusion"].is_string() {
            run["completed_at"] = body["completed_at"].as_str().unwrap_or(&now).into();
        }
        if run["conclusion"].is_string() {
            run["status"] = "completed".into();
        }
    }
}

impl State {
    /// The suite of `check`. It names no branch and no pull request of a fork.
    pub(super) fn suite_json(&self, check: &Check) -> Value {
        let (run, sha) = (&check.run, text(&check.run["head_sha"]));
        let repo =
            json!({"id": REPOSITORY, "name": "shop", "url": self.api("").trim_end_matches('/')});
        let pulls = self.open_pulls().filter(|(_, p)| p.head == sha && p.origin == Origin::Branch);
        let pulls = pulls.map(|(number, pull)| {
            json!({
                "id": id_of(("pull", number)), "number": number,
                "url": self.api(&format!("pulls/{number}")),
                "head": {"ref": pull.branch, "sha": sha, "repo": repo},
                "base": {"ref": pull.base, "sha": "0".repeat(40), "repo": repo},
            })
        });
        let (pulls, id): (Value, _) = (pulls.collect(), id_of((check.login, sha)));
        json!({
            "id": id, "node_id": format!("CS_{id}"), "url": self.api(&format!("check-suites/{id}")),
            "head_sha": sha, "head_branch": pulls[0]["head"]["ref"], "before": null, "after": sha,
            "status": run["status"], "conclusion": run["conclusion"], "pull_requests": pulls,
            "app": self.app_of(check.login), "created_at": run["started_at"],
            "updated_at": run["started_at"],
        })
    }

    pub(super) fn check_json(&self, check: &Check) -> Value {
        let suite = self.suite_json(check);
        let related = json!({
            "app": suite["app"], "pull_requests": suite["pull_requests"],
            "check_suite": {"id": suite["id"]},
        });
        with([check.run.clone(), related])
    }

    fn named_commit(&self, name: &str) -> Outcome<String> {
        self.commit(name).ok_or_else(|| error(422, &format!("No commit found for SHA: {name}")))
    }

    /// The commit with the full id `sha`.
    fn exact_commit(&self, sha: &str) -> Outcome<String> {
        let commit = self.named_commit(sha)?;
        require(commit == sha, "sha must be a 40 character SHA1").map(|()| commit)
    }

    /// Stores a run that has yet to be written, and returns its index.
    pub(super) fn add_check(&mut self, login: &'static str, sha: &str) -> usize {
        let id = self.next_id();
        let (url, page) = (self.api(&format!("check-runs/{id}")), self.web(&format!("runs/{id}")));
        let run = json!({
            "id": id, "node_id": format!("CR_{id}"), "head_sha": sha, "url": url, "html_url": page,
            "details_url": page, "external_id": "", "status": "queued", "conclusion": null,
            "started_at": self.now(), "completed_at": null,
            "output": {
                "title": null, "summary": null, "text": null, "annotations_count": 0,
                "annotations_url": format!("{url}/annotations"),
            },
        });
        self.checks.push(Check { login, run, annotations: Vec::new(), actions: Vec::new() });
        self.checks.len() - 1
    }

    pub(super) fn write_check(&mut self, index: usize, body: &Value, new: bool) -> Value {
        let now = self.now();
        self.checks[index].apply(body, now);
        let check = self.checks[index].clone();
        for (action, happened) in [("created", new), ("completed", body["conclusion"].is_string())]
        {
            if happened {
                self.check_event(&check, action, check.login, json!({}));
            }
        }
        self.check_json(&check)
    }
}

fn app_login(call: &Call) -> Outcome<&'static str> {
    match call.caller.login() {
        LOGIN => Err(error(403, "You must authenticate via a GitHub App.")),
        login => Ok(login),
    }
}

pub(super) fn create(state: &mut State, call: &Call) -> Outcome {
    let login = app_login(call)?;
    require(!text(&call.body["name"]).is_empty(), "name is required")?;
    check_write(&call.body)?;
    let sha = state.exact_commit(text(&call.body["head_sha"]))?;
    let index = state.add_check(login, &sha);
    created(state.write_check(index, &call.body, true))
}

pub(super) fn update(state: &mut State, call: &Call) -> Outcome {
    let (login, id) = (app_login(call)?, call.number("id")?);
    let index =
        state.checks.iter().position(|check| check.run["id"] == id).ok_or_else(not_found)?;
    if state.checks[index].login != login {
        return Err(error(403, "This check run can only be modified by the App that created it."));
    }
    check_write(&call.body)?;
    ok(state.write_check(index, &call.body, false))
}

/// Newest first, and only the newest of each name and App unless `filter` is `all`.
pub(super) fn list(state: &mut State, call: &Call) -> Outcome {
    let (sha, mut seen) =
        (state.named_commit(&call.args["ref"])?, std::collections::HashSet::new());
    let checks = state.checks.iter().rev().filter(|check| {
        check.run["head_sha"] == sha
            && (seen.insert((check.login, &check.run["name"]))
                || call.query("filter") == Some("all"))
    });
    let mut runs: Vec<_> = checks.map(|check| state.check_json(check)).collect();
    runs.retain(|run| {
        call.query("check_name").is_none_or(|name| run["name"] == name)
            && call.query("status").is_none_or(|status| run["status"] == status)
            && call.query("app_id").is_none_or(|id| run["app"]["id"].as_u64() == id.parse().ok())
    });
    let total = runs.len();
    Ok(call.page(runs).counted("check_runs", total))
}

pub(super) fn create_status(state: &mut State, call: &Call) -> Outcome {
    let (sha, body) = (state.exact_commit(&call.args["sha"])?, &call.body);
    if !["error", "failure", "pending", "success"].contains(&text(&body["state"])) {
        return Err(invalid("state is not included in the list"));
    }
    if !body["description"].is_null() {
        short(body, "description", 140)?;
    }
    let (id, creator) = (state.next_id(), state.user(call.caller.login()));
    let status = json!({
        "id": id, "node_id": format!("SC_{id}"), "url": state.api(&format!("statuses/{sha}")),
        "state": body["state"], "description": body["description"],
        "target_url": body["target_url"], "context": body["context"].as_str().unwrap_or("default"),
        "creator": creator, "avatar_url": creator["avatar_url"],
        "created_at": state.now(), "updated_at": state.now(),
    });
    state.statuses.push((sha, status.clone()));
    created(status)
}

/// The newest status of each context. With none at all, the state is `pending`.
pub(super) fn combined_status(state: &mut State, call: &Call) -> Outcome {
    if !call.caller.may("contents", "read") {
        call.caller.needs("statuses", "read")?;
    }
    let (sha, mut seen) =
        (state.named_commit(&call.args["ref"])?, std::collections::HashSet::new());
    let own = state.statuses.iter().rev().filter(|(on, _)| *on == sha).map(|(_, it)| it.clone());
    let mut statuses: Vec<_> =
        own.filter(|status| seen.insert(text(&status["context"]).to_lowercase())).collect();
    statuses.reverse();
    for status in &mut statuses {
        status.as_object_mut().unwrap().remove("creator");
    }
    let any = |wanted: &str| statuses.iter().any(|status| status["state"] == wanted);
    let combined = match (any("error") || any("failure"), any("pending") || statuses.is_empty()) {
        (true, _) => "failure",
        (_, true) => "pending",
        _ => "success",
    };
    let (total, url) = (statuses.len(), state.api(&format!("commits/{sha}")));
    let mut answer = call.page(statuses).counted("statuses", total);
    let fields = json!({
        "state": combined, "sha": sha, "repository": state.repository("acme"),
        "commit_url": url, "url": format!("{url}/status"),
    });
    answer.body = with([fields, answer.body]);
    Ok(answer)
}
