//! Webhooks. Each change queues what GitHub would send; a story delivers it, or loses it.

use std::sync::LazyLock;
use std::time::Duration;

use aws_lc_rs::hmac;
use reqwest::Client;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::call::text;
use super::checks::Check;
use super::shapes::{FOUNDED, with};
use super::{APP_ID, GitHub, INSTALLATION, State, hex, nonce};

const HOOK: u64 = 9;

#[derive(Clone, Debug)]
pub struct Event {
    pub name: &'static str,
    /// The GUID, which a redelivery keeps.
    pub delivery: String,
    pub body: Value,
}

impl Event {
    /// Posts it to `url`, unsigned if `secret` is empty. The status is 0 if none came in 10 s.
    pub fn deliver(&self, url: &str, secret: &str) -> u16 {
        static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
        static CLIENT: LazyLock<Client> = LazyLock::new(|| {
            let builder = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            builder.pool_max_idle_per_host(0).timeout(Duration::from_secs(10)).build().unwrap()
        });
        let body = self.body.to_string();
        let mut request = CLIENT
            .post(url)
            .header("content-type", "application/json")
            .header("user-agent", "GitHub-Hookshot/0000000")
            .header("x-github-event", self.name)
            .header("x-github-delivery", &self.delivery)
            .header("x-github-hook-id", HOOK)
            .header("x-github-hook-installation-target-type", "integration")
            .header("x-github-hook-installation-target-id", APP_ID);
        if !secret.is_empty() {
            let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
            let signature = hex(hmac::sign(&key, body.as_bytes()));
            request = request.header("x-hub-signature-256", format!("sha256={signature}"));
        }
        let sent = RUNTIME.block_on(async { request.body(body).send().await });
        sent.map_or(0, |response| response.status().as_u16())
    }
}

/// The permission that an App needs to hear `event`.
pub(super) fn permission(event: &str) -> Option<&'static str> {
    Some(match event {
        "pull_request"
        | "pull_request_review"
        | "pull_request_review_comment"
        | "pull_request_review_thread" => "pull_requests",
        "issues" | "issue_comment" => "issues",
        "check_run" | "check_suite" => "checks",
        "workflow_run" | "workflow_job" => "actions",
        "merge_group" => "merge_queues",
        "push" => "contents",
        "status" => "statuses",
        _ => return None,
    })
}

impl GitHub {
    /// The webhooks queued since the last call, oldest first.
    pub fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.state().events)
    }
}

impl State {
    pub(super) fn queue(&mut self, name: &'static str, body: Value) {
        let id = nonce();
        let delivery = [&id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..32]].join("-");
        self.events.extend(self.app.hooked.then_some(Event { name, delivery, body }));
    }

    /// An App's ping names no installation, repository or sender.
    pub(super) fn ping(&mut self) {
        let url = self.app.manifest["hook_attributes"]["url"].as_str();
        let url = url.unwrap_or("https://example.com/webhook");
        let hook = json!({
            "type": "App", "id": HOOK, "name": "web", "active": true, "app_id": APP_ID,
            "events": self.app.events, "created_at": FOUNDED, "updated_at": FOUNDED,
            "config": {"content_type": "json", "insecure_ssl": "0", "url": url},
        });
        self.queue("ping", json!({"zen": "Design for failure.", "hook_id": HOOK, "hook": hook}));
    }

    /// Queues an event of the repository, if the App is installed and listens for it.
    pub(super) fn event(&mut self, name: &'static str, action: &str, sender: &str, fields: Value) {
        let level = permission(name).and_then(|name| self.app.permissions.get(name));
        // Whoever writes checks hears of them without asking.
        let listens = self.app.events.iter().any(|event| event == name)
            || name.starts_with("check_") && level.is_some_and(|level| level == "write");
        if self.app.installed && level.is_some() && listens {
            let envelope = json!({
                "action": action, "repository": self.repository("acme"),
                "organization": self.organization(), "sender": self.user(sender),
                "installation": {"id": INSTALLATION, "node_id": format!("II_{INSTALLATION}")},
            });
            self.queue(name, with([envelope, fields]));
        }
    }

    pub(super) fn pull_event(&mut self, number: u64, action: &str, sender: &str, more: Value) {
        let fields = json!({"number": number, "pull_request": self.pull_json(number)});
        self.event("pull_request", action, sender, with([fields, more]));
    }

    /// Sends `issues` for a plain issue, and else `pull_request`.
    pub(super) fn issue_event(&mut self, number: u64, action: &str, sender: &str, more: Value) {
        if self.pull(number).is_ok() {
            return self.pull_event(number, action, sender, more);
        }
        let fields = json!({"issue": self.issue_json(number)});
        self.event("issues", action, sender, with([fields, more]));
    }

    pub(super) fn comment_event(&mut self, id: u64, action: &str, sender: &str, more: Value) {
        let comment = self.comment(id).unwrap();
        let number = comment.number;
        let (name, key, home) = match comment.is_inline() {
            true => ("pull_request_review_comment", "pull_request", self.simple_pull_json(number)),
            false => ("issue_comment", "issue", self.issue_json(number)),
        };
        let fields = json!({"comment": self.comment_json(comment), key: home});
        self.event(name, action, sender, with([fields, more]));
    }

    pub(super) fn review_event(
        &mut self,
        number: u64,
        action: &str,
        sender: &str,
        review: &Value,
        more: Value,
    ) {
        let body = Some(text(&review["body"])).filter(|body| !body.is_empty());
        let review = with([review.clone(), json!({"state": "commented", "body": body})]);
        let fields = json!({"review": review, "pull_request": self.simple_pull_json(number)});
        self.event("pull_request_review", action, sender, with([fields, more]));
    }

    pub(super) fn thread_event(&mut self, thread: u64, action: &str, sender: &str) {
        let comments = self.comments.iter().filter(|comment| comment.thread() == thread);
        let comments: Value = comments.map(|comment| self.comment_json(comment)).collect();
        let fields = json!({
            "thread": {"node_id": format!("PRRT_{thread}"), "comments": comments},
            "pull_request": self.simple_pull_json(self.comment(thread).unwrap().number),
        });
        self.event("pull_request_review_thread", action, sender, fields);
    }

    pub(super) fn check_event(&mut self, check: &Check, action: &str, sender: &str, more: Value) {
        let run = with([self.check_json(check), json!({"check_suite": self.suite_json(check)})]);
        self.event("check_run", action, sender, with([json!({"check_run": run}), more]));
    }

    pub(super) fn suite_event(&mut self, check: &Check, action: &str, sender: &str) {
        let suite = self.suite_json(check);
        let more = json!({
            "status": "queued", "conclusion": null, "latest_check_runs_count": 1,
            "check_runs_url": format!("{}/check-runs", text(&suite["url"])),
            "head_commit": self.commit_json(text(&suite["head_sha"])),
        });
        self.event("check_suite", action, sender, json!({"check_suite": with([suite, more])}));
    }
}
