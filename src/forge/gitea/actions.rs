//! The logs of Gitea Actions, which reports each job as a commit status.

use serde::Deserialize;

use crate::forge::shapes::Id;
use crate::forge::{FailedJob, ForgeError, Repository};
use crate::git::ObjectId;

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Option<Vec<Id>>,
}

#[derive(Deserialize)]
struct Jobs {
    jobs: Option<Vec<Job>>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
}

/// Gives each of `failed` the id of its log, if it is a job of Actions on `commit`.
pub async fn find_logs(
    repo: &Repository<'_>,
    commit: &ObjectId,
    failed: &mut [FailedJob],
) -> Result<(), ForgeError> {
    let mut find = async || {
        let runs: Runs = repo
            .client
            .get(&repo.route(&format!("actions/runs?head_sha={commit}&status=failure")))
            .await?;
        for Id { id } in runs.workflow_runs.into_iter().flatten() {
            let jobs: Jobs = repo
                .client
                .get(&repo.route(&format!("actions/runs/{id}/jobs?status=failure")))
                .await?;
            for Job { id, name } in jobs.jobs.into_iter().flatten() {
                // A status is called "WORKFLOW / JOB (EVENT)".
                let statuses =
                    failed.iter_mut().filter(|it| it.name.contains(&format!(" / {name} (")));
                statuses.for_each(|status| status.log = Some(id));
            }
        }
        Ok(())
    };
    match find().await {
        // Actions may be off, and older versions have no such routes.
        Err(
            ForgeError::NotFound
            | ForgeError::Forbidden
            | ForgeError::Rejected(_)
            | ForgeError::Garbled,
        ) => Ok(()),
        found => found,
    }
}
