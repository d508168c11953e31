//! Goes over the labelled issues now and then, if the operator has switched that on.

use anyhow::Result;
use jiff::Timestamp;

use super::Server;
use crate::bot::{Bot, Step, Task};
use crate::config::FixingSettings;
use crate::forge::{Assignment, Event, Happening, PullAddress, Urging};
use crate::store::{Access, FixRow, Mode, now};

pub(super) async fn run(server: &Server) {
    let Some(every) = server.settings.fixing.round else { return std::future::pending().await };
    let bot = server.bot.wait().await;
    loop {
        let is_ours = server.store.is_first_to("round", every).await.unwrap_or(true);
        if is_ours && let Err(error) = round(server, bot).await {
            tracing::warn!(error = format!("{error:#}"), "could not go over the labelled issues");
        }
        server.metrics.rounded();
        tokio::time::sleep(every).await;
    }
}

async fn round(server: &Server, bot: &Bot) -> Result<()> {
    let (store, settings) = (&server.store, &server.settings.fixing);
    let mut busy = store.busy_lanes("issue").await?;
    for watched in store.watched(&Access::All).await? {
        if busy.len() >= settings.issues_at_once
            || !bot.serves(&watched.name)
            || bot.mode(&watched.name, watched.installation).await? != Mode::On
        {
            continue;
        }
        let listed = bot
            .forge
            .repository(&watched.name, watched.installation)
            .labelled(&settings.label)
            .await;
        let issues = listed.inspect_err(|error| tracing::warn!(%error, repo = %watched.name, "could not list the labelled issues"));
        for issue in issues.unwrap_or_default() {
            let pull = PullAddress { repo: watched.name.clone(), number: issue.number };
            if busy.len() >= settings.issues_at_once || busy.contains(&pull.to_string()) {
                continue;
            }
            let attempts = store.attempts(&pull).await?;
            if is_due(&attempts, settings, now()) {
                busy.push(pull.to_string());
                let what = Happening::Issue(Box::new(Assignment {
                    urging: Urging::Round,
                    at: Timestamp::now(),
                    issue: None,
                }));
                let task = Task {
                    event: Event { pull, installation: watched.installation, what },
                    step: Step::Act,
                };
                // Named by its count, so that two nodes queue it once, and one that is parked stays so.
                server
                    .intake
                    .commit(vec![task.job(Some(&format!("round {}", attempts.len())))])
                    .await?;
            }
        }
    }
    Ok(())
}

/// Whether an issue with these `attempts`, newest first, is to be tried at `time`.
fn is_due(attempts: &[FixRow], settings: &FixingSettings, time: i64) -> bool {
    let Some(last) = attempts.first() else { return true };
    let failures = attempts.iter().take_while(|attempt| attempt.state == "failed").count();
    let waited = |doublings: usize| {
        time - last.at >= (settings.issue_retry.as_millis() as i64) << doublings.min(20)
    };
    (1..settings.issue_attempts).contains(&failures) && waited(failures - 1)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_failure_waits_twice_as_long_as_the_last_and_the_third_is_final() {
        let (label, triage_bots, title) = Default::default();
        let settings = FixingSettings {
            autofix: None,
            rounds: 3,
            ci_repairs: 2,
            fixers: 3,
            proves: false,
            label,
            round: None,
            issues_at_once: 3,
            issue_retry: Duration::from_secs(900),
            issue_attempts: 3,
            triage_bots,
            scan: None,
            scan_issues: None,
        };
        let (repo, login, verification, reason, state) = Default::default();
        let row = FixRow {
            id: 1,
            repo,
            number: 1,
            is_issue: 1,
            login,
            title,
            state,
            verification,
            reason,
            pull: None,
            at: 0,
        };
        for (states, minutes, expected) in [
            ("", 0, true),
            ("failed", 14, false),
            ("failed", 15, true),
            ("failed failed", 29, false),
            ("failed failed", 30, true),
            ("failed failed failed", 9_999, false),
            ("skipped", 9_999, false),
            ("opened failed", 9_999, false),
        ] {
            let attempts: Vec<_> = states
                .split_whitespace()
                .map(|state| FixRow { state: state.into(), ..row.clone() })
                .collect();
            assert_eq!(
                is_due(&attempts, &settings, minutes * 60_000),
                expected,
                "{states} after {minutes}"
            );
        }
    }
}
