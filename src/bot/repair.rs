//! Follows the CI of a pull request of ours: labels it when that passes, and repairs it when not.

use anyhow::Result;

use super::Case;
use super::checkout::fetch;
use super::fixing::Ask;
use super::ticket::issue_of;
use crate::docket::Stage;
use crate::fix::Subject;
use crate::forge::{Ci, FailedJob, PullState};
use crate::report::fixes;
use crate::report::marker::Marker;

const READY: &str = "ready-for-review";
const MANUAL: &str = "requires-manual-review";
const MAX_JOBS: usize = 3;
/// The end of a log says why it failed.
const MAX_LOG_BYTES: usize = 12_000;

impl Case<'_> {
    pub(super) async fn follow_ci(&mut self) -> Result<()> {
        if !self.is_own() || self.pull.state != PullState::Open {
            return Ok(());
        }
        let labelled =
            self.pull.head_branch.as_deref().and_then(issue_of).unwrap_or(self.pull.number);
        let queue_label = self.bot.settings.fixing.label.as_str();
        let jobs = match self.repo.ci(&self.pull.head).await? {
            Ci::Undecided => return Ok(()),
            Ci::Passed => {
                return Ok(self.repo.relabel(labelled, READY, &[MANUAL, queue_label]).await?);
            }
            Ci::Failed(jobs) => jobs,
        };
        let key = format!("ci {}", self.pull.head);
        if self.has_posted(&Marker::Remedied(key.clone())) {
            return Ok(());
        }

        let mut answer = String::new();
        let repairs = self
            .docket
            .remedies
            .iter()
            .filter(|remedy| remedy.key.starts_with("ci ") && remedy.key != key)
            .count();
        let checkout = fetch(&self.bot.settings, &self.repo, &self.pull).await?;
        // Once a person has pushed, as to revert us, the branch is theirs.
        let is_ours =
            tokio::task::spawn_blocking(move || checkout.scratch.is_ours(&checkout.head)).await?;
        if is_ours
            && repairs < self.bot.settings.fixing.ci_repairs
            && !self.docket.is_paused
            && self.seal.signs()
        {
            let other = Some(Subject::CiFailure { log: self.logs(&jobs).await? });
            answer = self
                .fix(Ask { other, ..Ask::of(key.clone(), "", &self.pull.head, Vec::new()) })
                .await?;
        }
        if !self
            .docket
            .remedies
            .iter()
            .any(|remedy| remedy.key == key && matches!(remedy.stage, Stage::Committed(_)))
        {
            self.repo.relabel(labelled, MANUAL, &[READY, queue_label]).await?;
            let names: Vec<String> = jobs.into_iter().map(|job| job.name).collect();
            answer = format!("{}\n\n{answer}", fixes::needs_a_person(&names));
        }
        self.say(None, answer.trim_end(), &Marker::Remedied(key)).await
    }

    async fn logs(&self, jobs: &[FailedJob]) -> Result<String> {
        let mut all = String::new();
        for job in jobs.iter().take(MAX_JOBS) {
            // Masked first, since half of a secret would not be recognised.
            let log = self.bot.settings.redactor().mask(&self.repo.log(job).await?).into_owned();
            all += &format!(
                "The job {} failed:\n{}\n\n",
                job.name,
                &log[log.ceil_char_boundary(log.len().saturating_sub(MAX_LOG_BYTES))..]
            );
        }
        Ok(all)
    }
}
