//! Our one check on a commit: a check run, or a commit status for a token that may make none.

use std::sync::atomic::Ordering;

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Repository;
use crate::diff::ellipsis;
use crate::forge::{Button, Check, CheckState, ForgeError};
use crate::git::ObjectId;

/// What a branch's protection requires.
pub(super) const CHECK_NAME: &str = "bugjury";

/// A check run of ours.
#[derive(Clone, Debug, Deserialize)]
pub struct CheckId {
    id: u64,
    status: Option<String>,
    conclusion: Option<String>,
    external_id: Option<String>,
}

impl CheckId {
    /// Whether it holds up a pull request other than `number`, which has the same commit.
    pub fn holds_up_another(&self, number: u64) -> bool {
        let is_anothers = self.external_id.as_ref().is_some_and(|id| *id != number.to_string());
        is_anothers
            && !matches!(self.conclusion.as_deref(), Some("success" | "neutral" | "cancelled"))
    }

    /// Whether it has a conclusion.
    pub fn is_finished(&self) -> bool {
        self.status.as_deref() == Some("completed")
    }
}

impl Repository<'_> {
    /// Our check run on `commit`, if there is one.
    pub async fn find_check(&self, commit: &ObjectId) -> Result<Option<CheckId>, ForgeError> {
        #[derive(Deserialize)]
        struct Listing {
            check_runs: Vec<CheckId>,
        }
        if self.forge().lacks_checks.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let app =
            self.forge().app.as_ref().map(|app| format!("&app_id={}", app.id)).unwrap_or_default();
        let route =
            self.route(&format!("commits/{commit}/check-runs?check_name={CHECK_NAME}{app}"));
        match self.client.get::<Listing>(&route).await {
            Err(ForgeError::Forbidden | ForgeError::NotFound | ForgeError::Rejected(_)) => Ok(None),
            listing => Ok(listing?.check_runs.into_iter().max_by_key(|check| check.id)),
        }
    }

    /// Makes our check on `commit`, for the pull request `number`, say `check`.
    pub async fn set_check(
        &self,
        number: u64,
        commit: &ObjectId,
        existing: Option<&CheckId>,
        check: &Check,
    ) -> Result<Option<CheckId>, ForgeError> {
        let lacks_checks = &self.forge().lacks_checks;
        if !lacks_checks.load(Ordering::Relaxed) {
            let mut body = run(check, existing.is_some_and(CheckId::is_finished));
            body["external_id"] = number.to_string().into();
            let result = match existing {
                Some(CheckId { id, .. }) => {
                    self.client
                        .set(Method::PATCH, &self.route(&format!("check-runs/{id}")), &body)
                        .await
                }
                None => {
                    (body["name"], body["head_sha"]) = (CHECK_NAME.into(), commit.as_str().into());
                    self.client
                        .create(&self.route("check-runs"), &body, || self.find_check(commit))
                        .await
                }
            };
            match result {
                Err(ForgeError::Forbidden) if self.forge().app.is_none() => {
                    lacks_checks.store(true, Ordering::Relaxed)
                }
                result => return result.map(Some),
            }
        }
        let state = match check.state {
            CheckState::Running => "pending",
            CheckState::Passed | CheckState::Neutral => "success",
            CheckState::Failed => "failure",
            CheckState::Cancelled => "error",
        };
        let body = json!({"context": CHECK_NAME, "state": state, "description": ellipsis(&check.title, 135)});
        self.client
            .set::<IgnoredAny>(Method::POST, &self.route(&format!("statuses/{commit}")), &body)
            .await
            .map(|_| None)
    }
}

fn run(check: &Check, is_finished: bool) -> Value {
    let mut body =
        json!({"output": {"title": ellipsis(&check.title, 250), "summary": check.summary}});
    let conclusion = match check.state {
        // A finished run cannot be started again, and must not pass in the meantime.
        CheckState::Running if is_finished => "action_required",
        CheckState::Running => {
            body["status"] = "in_progress".into();
            return body;
        }
        CheckState::Passed => "success",
        CheckState::Neutral => "neutral",
        CheckState::Failed => "failure",
        CheckState::Cancelled => "cancelled",
    };
    let buttons = [
        (
            check.offers_fix,
            json!({"label": "Fix all", "description": "Open a pull request with a fix", "identifier": Button::Fix}),
        ),
        (
            check.state == CheckState::Failed,
            json!({"label": "Override", "description": "Let this commit be merged as it is", "identifier": Button::Override}),
        ),
    ];
    (body["status"], body["conclusion"]) = ("completed".into(), conclusion.into());
    body["actions"] =
        buttons.into_iter().filter_map(|(is_shown, button)| is_shown.then_some(button)).collect();
    body
}
