//! One GitHub Actions event, handled by the same bot with no server and no database.

use anyhow::{Context, Result, ensure};

use crate::bot::{Bot, Step, Task, Unreviewed};
use crate::forge::github::webhook;
use crate::forge::{Event, Happening};

/// The tasks that the workflow's event calls for.
pub fn tasks(bot: &Bot) -> Result<Vec<Task>> {
    let variable = |name: &str| {
        std::env::var(name)
            .with_context(|| format!("{name} is not set; this command runs in GitHub Actions"))
    };
    let (name, path) = (variable("GITHUB_EVENT_NAME")?, variable("GITHUB_EVENT_PATH")?);
    ensure!(bot.settings.forge.token.is_some(), "there is no token; set GITHUB_TOKEN");
    let body =
        std::fs::read(&path).with_context(|| format!("could not read the event in {path}"))?;
    let event =
        webhook::parse(&name, &body).with_context(|| format!("{path} holds no {name} event"))?;
    let Some(event) = event else { return Ok(Vec::new()) };
    // GitHub keeps one waiting run of a group, so this run may have displaced that of a push. Only
    // a signed summary can tell whether the head has had its review.
    let may_have_displaced =
        bot.signing_key.is_some() && matches!(event.what, Happening::Commented(_));
    let catch_up = may_have_displaced.then(|| Event { what: Happening::Changed, ..event.clone() });
    Ok([event].into_iter().chain(catch_up).flat_map(|event| bot.tasks(event)).collect())
}

/// Does `tasks`, until they are done or the run is `cancelled`. With no queue to try again, a
/// failure is told on the pull request at once, and leaves no check running.
pub async fn run(bot: &Bot, tasks: &[Task], cancelled: impl Future<Output = ()>) -> Result<()> {
    let work = async {
        for task in tasks {
            bot.perform(task, None).await?;
        }
        Ok(())
    };
    let result: Result<()> = tokio::select! {
        result = work => result,
        () = cancelled => Err(anyhow::anyhow!("the workflow was cancelled")),
    };
    if let (Err(error), Some(task)) = (&result, tasks.last())
        && !error.is::<Unreviewed>()
    {
        let told = bot.perform(&Task { step: Step::GiveUp, ..task.clone() }, None).await;
        told.unwrap_or_else(|error| tracing::warn!(%error, "the failure could not be told"));
    }
    result
}
