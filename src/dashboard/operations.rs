//! The repositories with their modes, and the queue with the limits that it works under.

use askama::Template;
use strum::VariantArray;

use super::fault::Reply;
use super::format::{self, Rate};
use super::frame::Frame;
use super::page;
use crate::bot::daily_accounts;
use crate::budget::{Cap, Dollars};
use crate::store::{JobRow, Mode, QueueDepth};

#[derive(Template)]
#[template(path = "repositories.html")]
struct Repositories {
    frame: Frame,
    rows: Vec<(String, Mode, Rate)>,
    modes: &'static [Mode],
}

pub(super) async fn repositories(frame: Frame) -> Reply {
    let frame = frame.or_days("90");
    let tallies = frame.dashboard.store.tally_by_repo(&frame.filter()?).await?;
    let rows = frame.repositories.iter().map(|repository| {
        let tally = tallies.get(repository.name.as_str()).copied().unwrap_or_default();
        (repository.name.to_string(), frame.mode_of(repository), tally.into())
    });
    Ok(page(&Repositories { rows: rows.collect(), frame, modes: Mode::VARIANTS }))
}

#[derive(Template)]
#[template(path = "queue.html")]
struct Queue {
    frame: Frame,
    depth: QueueDepth,
    jobs: Vec<JobRow>,
    /// Today's caps, each with what has been spent under it.
    budgets: Vec<(Cap, Dollars)>,
    /// The requests that each installation has left.
    limits: Vec<(String, i64)>,
}

/// The jobs that the viewer may see. An error can name the operator's servers, so takes write access.
pub(super) async fn jobs(frame: &Frame) -> Reply<Vec<JobRow>> {
    let mut jobs = frame.dashboard.store.jobs(&frame.viewer.access).await?;
    jobs.iter_mut()
        .filter(|job| !frame.viewer.may_change(&job.repo))
        .for_each(|job| job.error.clear());
    Ok(jobs)
}

pub(super) async fn queue(frame: Frame) -> Reply {
    let (dashboard, viewer) = (&frame.dashboard, &frame.viewer);
    let mut budgets = Vec::new();
    for account in
        daily_accounts(&dashboard.settings).into_iter().filter(|_| viewer.may_change_any())
    {
        budgets.push((account.cap, Dollars(dashboard.store.spent(&account.name).await?)));
    }
    let mut remaining = dashboard.bot.get().map(|bot| bot.forge.remaining()).unwrap_or_default();
    remaining.retain(|(installation, _)| {
        viewer.is_admin()
            || frame.repositories.iter().any(|repository| repository.installation == *installation)
    });
    remaining.sort_by_key(|(_, count)| *count);
    let limit = |(installation, count): (Option<u64>, u64)| {
        (installation.map_or("The token".into(), |id| format!("Installation {id}")), count as i64)
    };
    let (depth, jobs) = (dashboard.store.depth(&viewer.access).await?, jobs(&frame).await?);
    Ok(page(&Queue {
        depth,
        jobs,
        budgets,
        limits: remaining.into_iter().take(10).map(limit).collect(),
        frame,
    }))
}
