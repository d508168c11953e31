//! The repository's own CI: a workflow of one job, whose log is kept on another host.

use std::collections::BTreeMap;

use axum::Router;
use axum::extract::{self, Path};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::get;
use serde_json::{Value, json};

use super::call::{Answer, Call, Outcome, not_found};
use super::checks::Check;
use super::shapes::{FOUNDED, urls, with};
use super::{ACTIONS_BOT, Origin, PullRequest, Shared, State, epoch, nonce};

const WORKFLOW: u64 = 77;
const PATH: &str = ".github/workflows/ci.yml";

#[derive(Default)]
pub(super) struct Ci {
    /// Where logs are served, once there is one.
    host: Option<String>,
    /// By the id of the job, which is that of its check run.
    logs: BTreeMap<u64, String>,
    /// Each signature that was given out, with its job and until when it is good.
    links: BTreeMap<String, (u64, i64)>,
}

impl Ci {
    pub fn ran(&self, run: &Value) -> bool {
        run["id"].as_u64().is_some_and(|id| self.logs.contains_key(&id))
    }
}

/// `log` as a runner stores it.
fn decorate(log: &str, now: &str) -> String {
    let time = now.trim_end_matches('Z');
    let line = |line| format!("{time}.1234567Z \x1b[36;1m{line}\x1b[0m\n");
    format!("\u{feff}{}", log.lines().map(line).collect::<String>())
}

impl PullRequest<'_> {
    /// Completes the job `test` on the head.
    pub fn run_ci(self, passes: bool, log: &str) {
        let (head, mut state) = (self.head(), self.github.state());
        state.ci.host.get_or_insert_with(|| {
            let routes = Router::new().route("/logs/{signature}", get(download));
            super::super::serve(routes.with_state(self.github.state.clone()))
        });
        let (run, index) = (state.next_id(), state.add_check(ACTIONS_BOT, &head));
        let job = state.checks[index].run["id"].as_u64().unwrap();
        let log = decorate(log, &state.now());
        state.ci.logs.insert(job, log);
        let body = json!({
            "name": "test", "conclusion": if passes { "success" } else { "failure" },
            "details_url": state.web(&format!("actions/runs/{run}/job/{job}")),
        });
        state.write_check(index, &body, true);
        let author = state.issue(self.number).unwrap().author.clone();
        let run = state.run_json(run, self.number, &state.checks[index]);
        let fields = json!({"workflow": state.workflow_json(), "workflow_run": run});
        state.event("workflow_run", "completed", &author, fields);
    }
}

impl State {
    fn workflow_json(&self) -> Value {
        json!({
            "id": WORKFLOW, "node_id": format!("W_{WORKFLOW}"), "name": "CI", "path": PATH,
            "state": "active", "created_at": FOUNDED, "updated_at": FOUNDED,
            "url": self.api(&format!("actions/workflows/{WORKFLOW}")),
            "html_url": self.web(&format!("blob/main/{PATH}")),
            "badge_url": self.web("workflows/CI/badge.svg"),
        })
    }

    /// It names the branch of a fork, but not its pull request.
    fn run_json(&self, id: u64, number: u64, job: &Check) -> Value {
        let (issue, pull) = (self.issue(number).unwrap(), self.pull(number).unwrap());
        let (suite, actor, now) = (self.suite_json(job), self.user(&issue.author), self.now());
        let owner = if pull.origin == Origin::Branch { "acme" } else { &issue.author };
        let fields = json!({
            "id": id, "node_id": format!("WFR_{id}"), "name": "CI", "path": PATH,
            "display_title": issue.title, "event": "pull_request", "status": "completed",
            "conclusion": job.run["conclusion"], "pull_requests": suite["pull_requests"],
            "head_branch": pull.branch, "head_sha": pull.head,
            "head_commit": self.commit_json(&pull.head), "head_repository": self.repository(owner),
            "repository": self.repository("acme"), "actor": actor, "triggering_actor": actor,
            "check_suite_id": suite["id"], "check_suite_node_id": suite["node_id"],
            "check_suite_url": suite["url"], "html_url": self.web(&format!("actions/runs/{id}")),
            "workflow_id": WORKFLOW, "workflow_url": self.workflow_json()["url"],
            "run_number": self.ci.logs.len(), "run_attempt": 1, "previous_attempt_url": null,
            "created_at": now, "updated_at": now, "run_started_at": now,
        });
        let url = self.api(&format!("actions/runs/{id}"));
        with([fields, urls(&url, "artifacts cancel jobs logs rerun")])
    }
}

/// The link is good for a minute.
pub(super) fn logs(state: &mut State, call: &Call) -> Outcome {
    let (job, ci, signature) = (call.number("id")?, &mut state.ci, nonce());
    let host = ci.host.as_ref().filter(|_| ci.logs.contains_key(&job)).ok_or_else(not_found)?;
    let link = format!("{host}/logs/{signature}");
    ci.links.insert(signature, (job, epoch() + 60));
    Ok(Answer::new(302, Value::Null).header("location", link))
}

async fn download(
    extract::State(state): extract::State<Shared>,
    Path(signature): Path<String>,
    headers: HeaderMap,
) -> Result<String, StatusCode> {
    if headers.contains_key("authorization") {
        return Err(StatusCode::UNAUTHORIZED);
    }
    let ci = &state.lock().unwrap().ci;
    let link = ci.links.get(&signature).filter(|(_, end)| *end > epoch());
    link.map(|(job, _)| ci.logs[job].clone()).ok_or(StatusCode::FORBIDDEN)
}
