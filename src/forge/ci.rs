//! The repository's own CI: whether it has passed, and what its failing jobs printed.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::checks::CHECK_NAME;
use super::{Repository, gitea};
use crate::forge::{Ci, FailedJob, ForgeError};
use crate::git::ObjectId;

#[derive(Deserialize)]
struct Runs {
    check_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    name: String,
    conclusion: Option<String>,
    #[serde(default)]
    app: serde_json::Value,
    #[serde(default)]
    output: serde_json::Value,
}

#[derive(Default, Deserialize)]
struct Combined {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
}

impl Repository<'_> {
    /// What every check and status on `commit` but our own says.
    pub async fn ci(&self, commit: &ObjectId) -> Result<Ci, ForgeError> {
        let route = self.route(&format!("commits/{commit}/check-runs?"));
        let runs = if self.is_gitea() {
            Vec::new()
        } else {
            self.client.pages::<Runs>(&route, true, |_| true).await?
        };
        let route = self.route(&format!("commits/{commit}/status?{}=100", self.client.page_size()));
        let combined: Combined = match self.client.poll(&route).await {
            Err(ForgeError::Forbidden | ForgeError::NotFound) => Combined::default(),
            combined => combined?,
        };
        let runs = runs.into_iter().flat_map(|page| page.check_runs).map(|run| {
            // A job of Actions has the id of its check run.
            let log = (run.app["slug"] == "github-actions").then_some(run.id);
            let summary = ["summary", "text"]
                .map(|field| run.output[field].as_str().unwrap_or_default())
                .join("\n");
            (run.conclusion.unwrap_or("pending".into()), FailedJob { name: run.name, summary, log })
        });
        let statuses = combined.statuses.into_iter().flatten().map(|it| {
            (
                it.state,
                FailedJob {
                    name: it.context,
                    summary: it.description.unwrap_or_default(),
                    log: None,
                },
            )
        });
        // The job in which the Action itself runs has our name too.
        let mut jobs: Vec<_> = runs
            .chain(statuses)
            .filter(|(state, job)| {
                job.name != CHECK_NAME && !matches!(&**state, "skipped" | "neutral" | "warning")
            })
            .collect();
        if jobs.is_empty()
            || jobs.iter().any(|(state, _)| matches!(&**state, "pending" | "action_required"))
        {
            return Ok(Ci::Undecided);
        }
        let was_cut_short = jobs.iter().any(|(state, _)| state != "success");
        jobs.retain(|(state, _)| {
            matches!(&**state, "failure" | "error" | "timed_out" | "startup_failure")
        });
        Ok(match (jobs.is_empty(), was_cut_short) {
            (true, true) => Ci::Undecided,
            (true, false) => Ci::Passed,
            (false, _) => {
                let mut jobs: Vec<FailedJob> = jobs.into_iter().map(|(_, job)| job).collect();
                if self.is_gitea() {
                    gitea::actions::find_logs(self, commit, &mut jobs).await?;
                }
                Ci::Failed(jobs)
            }
        })
    }

    /// What `job` printed, without times and colours; or, if its log cannot be had, its summary.
    pub async fn log(&self, job: &FailedJob) -> Result<String, ForgeError> {
        static NOISE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^\u{feff}?[0-9-]{10}T[0-9:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]")
                .expect("the pattern is fixed")
        });
        let Some(id) = job.log else { return Ok(job.summary.clone()) };
        match self.client.text(&self.route(&format!("actions/jobs/{id}/logs"))).await {
            Err(ForgeError::Forbidden | ForgeError::NotFound) => Ok(job.summary.clone()),
            log => Ok(NOISE.replace_all(&log?, "").into_owned()),
        }
    }
}
