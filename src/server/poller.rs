//! Asks the forge what has happened. With webhooks this catches up on those that were missed;
//! without, it is how every event arrives. Nothing from before the first start is news.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Server;
use crate::bot::Bot;
use crate::config::ForgeKind;
use crate::forge::Labelling;
use crate::forge::{
    Assignment, Ci, CommentId, Event, Happening, PullAddress, PullState, RepoName, Urging,
};
use crate::store::{Access, Mode, Watched, now};

const WITHOUT_WEBHOOKS: Duration = Duration::from_secs(30);
const WITH_WEBHOOKS: Duration = Duration::from_secs(600);
/// Each round looks this far back again, for the forge's clock and its caches.
const OVERLAP_MS: i64 = 120_000;
/// How long after it is opened the CI of a pull request of ours is polled for.
const CI_WATCHED_MS: i64 = 6 * 3_600_000;
const LAST_ROUND: &str = "last round";

pub(super) async fn run(server: &Server) {
    let bot = server.bot.wait().await;
    let has_webhooks = bot.webhook_secret().is_some();
    // Gitea's word that CI has ended names no pull request, and it has no rate limit to spare.
    let usual = if has_webhooks && server.settings.forge.kind == ForgeKind::GitHub {
        WITH_WEBHOOKS
    } else {
        WITHOUT_WEBHOOKS
    };
    let every = server.settings.server.poll_interval.unwrap_or(usual);
    // One node polls for all. A node that starts may follow an outage, and so polls in any case.
    let mut is_ours = true;
    loop {
        if is_ours && let Err(error) = round(server, bot, has_webhooks).await {
            tracing::warn!(error = format!("{error:#}"), "could not poll the forge");
        }
        server.metrics.polled();
        tokio::time::sleep(every).await;
        is_ours = server.store.is_first_to("poll", every).await.unwrap_or(true);
    }
}

async fn round(server: &Server, bot: &Bot, has_webhooks: bool) -> Result<()> {
    let (store, started) = (&server.store, now());
    // A repository that is new to this round was installed since the last.
    let last_round: i64 = store.secret_or(LAST_ROUND, &started.to_string()).await?.parse()?;
    let mut current = Vec::new();
    for installation in bot.forge.installations().await? {
        match bot.forge.installed(installation).await {
            Ok(names) => current.extend(names.into_iter().map(|name| (name, Some(installation)))),
            Err(error) => {
                tracing::warn!(%error, installation, "could not list an installation's repositories")
            }
        }
    }
    if bot.app.is_none() {
        current.extend(
            bot.settings
                .bot
                .repositories
                .named()
                .filter_map(|name| Some((RepoName::try_from(name.to_owned()).ok()?, None))),
        );
    }
    current.retain(|(name, _)| bot.serves(name));
    for (name, installation) in &current {
        store.meet(name, *installation).await?;
    }

    let current: std::collections::HashSet<&RepoName> =
        current.iter().map(|(name, _)| name).collect();
    for watched in store.watched(&Access::All).await? {
        if bot.serves(&watched.name)
            && (bot.app.is_none() || current.contains(&watched.name))
            && let Err(error) = catch_up(server, bot, &watched, last_round, has_webhooks).await
        {
            tracing::warn!(error = format!("{error:#}"), repo = %watched.name, "could not poll a repository");
        }
    }
    store.set_secret(LAST_ROUND, &started.to_string()).await
}

async fn catch_up(
    server: &Server,
    bot: &Bot,
    watched: &Watched,
    last_round: i64,
    has_webhooks: bool,
) -> Result<()> {
    let Watched { name, installation, polled_from, .. } = watched;
    let (store, repo, started) = (&server.store, bot.forge.repository(name, *installation), now());
    if bot.mode(name, *installation).await? == Mode::Off {
        return store.set_polled_from(name, started).await;
    }
    if !repo.can_poll() {
        return Ok(());
    }
    let from = polled_from.unwrap_or(last_round);
    // The forge's times are whole seconds.
    let since = Timestamp::from_second(from / 1_000)?;
    let address = |number: u64| PullAddress { repo: name.clone(), number };
    if polled_from.is_none() {
        for pull in repo.open_pulls().await?.iter().filter(|pull| pull.created_at < since) {
            store.set_baseline(&address(pull.number), &pull.fingerprint()).await?;
        }
    }

    let (pulls, mut events) = (repo.pulls_since(since).await?, Vec::new());
    for pull in pulls.iter().rev() {
        let is_ours = pull.state == PullState::Open || store.knows(&address(pull.number)).await?;
        if is_ours && store.is_news(&address(pull.number), &pull.fingerprint()).await? {
            events.push((
                pull.number,
                Happening::Changed,
                Some(format!("{} {}", pull.fingerprint(), pull.updated_at)),
            ));
        }
    }
    let mut comments = repo.comments_since(CommentId::Conversation, since).await?;
    if !pulls.is_empty() {
        comments.extend(repo.comments_since(CommentId::Inline, since).await?);
    }
    let on_issue = |urging: Urging, at: Timestamp| {
        Happening::Issue(Box::new(Assignment { urging, at, issue: None }))
    };
    for (number, is_pull, comment) in comments {
        let at = comment.created_at.unwrap_or(since);
        events.push((
            number,
            if is_pull {
                Happening::Commented(comment)
            } else {
                on_issue(Urging::Comment(comment), at)
            },
            None,
        ));
    }
    let label = &bot.settings.fixing.label;
    // A token may have no access to issues, and pull requests are served all the same.
    for Labelling { number, by, at } in
        repo.labellings_since(label, since).await.unwrap_or_default()
    {
        events.push((
            number,
            on_issue(Urging::Label { name: label.clone(), by }, at),
            Some(format!("label {at}")),
        ));
    }
    // The end of CI changes nothing that a list of pull requests shows.
    for number in store.open_fixes(name, started - CI_WATCHED_MS).await? {
        let head = repo.pull_request(number as u64).await?.head;
        if !matches!(repo.ci(&head).await?, Ci::Undecided) {
            events.push((number as u64, Happening::CiEnded, Some(format!("ci {head}"))));
        }
    }
    if !has_webhooks || !pulls.is_empty() {
        events.extend(
            repo.queued()
                .await?
                .into_iter()
                .map(|(number, commit)| (number, Happening::Queued(commit), None)),
        );
    }
    // Each state is queued once, so that a later round does not cut a failed job's backoff short.
    let jobs = events.into_iter().flat_map(|(number, what, state)| {
        let tasks = bot.tasks(Event { pull: address(number), installation: *installation, what });
        tasks.into_iter().map(move |task| task.job(state.as_deref()))
    });
    server.intake.commit(jobs.collect()).await?;
    store.set_polled_from(name, from.max(started - OVERLAP_MS)).await
}
