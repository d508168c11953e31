//! Runs the queue's jobs, and decides what becomes of one that fails.

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::Server;
use crate::bot::{Bot, Step, Task};
use crate::forge::ForgeError;
use crate::store::Job;

/// With waits that grow fourfold from ten seconds, these outlast an outage of a quarter of an hour.
const MAX_ATTEMPTS: i64 = 5;
/// How often the queue is looked at for work that this node was not told of.
const IDLE: Duration = Duration::from_millis(500);
/// How long a job may go on after we are told to stop. Service managers allow 30 seconds.
const GRACE: Duration = Duration::from_secs(20);

pub(super) async fn run(server: Arc<Server>, stopping: CancellationToken) {
    if !server.can_review {
        return;
    }
    let mut running = JoinSet::new();
    let claim_all = async {
        let bot = server.bot.wait().await.clone();
        loop {
            while running.try_join_next().is_some() {}
            if running.len() >= server.settings.server.workers {
                running.join_next().await;
                continue;
            }
            match server.store.claim(server.settings.server.lease).await {
                Ok(Some(job)) => {
                    _ = running.spawn(attend(server.clone(), bot.clone(), job, stopping.clone()))
                }
                Ok(None) => _ = tokio::time::timeout(IDLE, server.intake.work.notified()).await,
                Err(error) => {
                    tracing::error!(error = format!("{error:#}"), "could not read the queue");
                    tokio::time::sleep(IDLE * 4).await;
                }
            }
        }
    };
    stopping.run_until_cancelled(claim_all).await;
    running.join_all().await;
}

async fn attend(server: Arc<Server>, bot: Arc<Bot>, job: Job, stopping: CancellationToken) {
    let task = serde_json::from_str::<Task>(&job.payload);
    let pull = task.as_ref().map(|task| task.event.pull.to_string()).unwrap_or_default();
    let span =
        tracing::info_span!("job", id = job.id, kind = job.kind, pull, attempt = job.attempt);
    let ended = match task {
        Ok(task) => work(&server, &bot, &job, &task, &stopping).instrument(span.clone()).await,
        Err(error) => server.store.park(&job, &error.to_string()).await.map(|()| "parked"),
    };
    match ended {
        Ok(outcome) => server.metrics.job(&job, outcome),
        Err(error) => {
            tracing::error!(parent: &span, error = format!("{error:#}"), "the job runs again when its lease ends")
        }
    }
    server.intake.work.notify_one();
}

/// Does `job`, and records and returns how it ended.
async fn work(
    server: &Server,
    bot: &Bot,
    job: &Job,
    task: &Task,
    stopping: &CancellationToken,
) -> Result<&'static str> {
    let store = &server.store;
    let result = tokio::select! {
        // First, so that a node that wakes from a freeze takes no further step of a job that it lost.
        biased;
        () = hold(server, job) => return Ok("lost"),
        // A job that kills its server comes back with no error recorded.
        result = AssertUnwindSafe(bot.perform(task, Some(job))).catch_unwind(), if job.attempt <= MAX_ATTEMPTS + 2 => {
            result.unwrap_or_else(|_| Err(anyhow!("bugjury panicked")))
        }
        () = async {}, if job.attempt > MAX_ATTEMPTS + 2 => Err(anyhow!("the server keeps stopping during this job")),
        () = stopping.cancelled().then(|()| tokio::time::sleep(GRACE)) => {
            return store.postpone(job, Duration::ZERO, None).await.map(|()| "postponed");
        }
    };
    let Err(error) = result else { return store.finish(job).await.map(|()| "done") };
    if let Some(ForgeError::Limited(wait)) = error.downcast_ref() {
        tracing::warn!(seconds = wait.as_secs(), "waiting for the forge's rate limit");
        return store.postpone(job, *wait, None).await.map(|()| "postponed");
    }

    let error = server.settings.redactor().mask(&format!("{error:#}")).replace('\0', "");
    if is_for_want_of_space(&error) {
        tracing::error!(error, "the disk is full, so the job waits");
        let delay = server.settings.server.retry_delay.max(IDLE);
        return store.postpone(job, delay, None).await.map(|()| "postponed");
    }
    if job.attempt < MAX_ATTEMPTS {
        tracing::warn!(error, "the job failed, and will be tried again");
        let delay = server
            .settings
            .server
            .retry_delay
            .mul_f64(4f64.powi(job.attempt as i32 - 1) * rand::random_range(1.0..1.25));
        return store.postpone(job, delay, Some(&error)).await.map(|()| "failed");
    }
    tracing::error!(error, "the job keeps failing, and is parked");
    if task.step == Step::Act {
        server.intake.commit(vec![Task { step: Step::GiveUp, ..task.clone() }.job(None)]).await?;
    }
    store.park(job, &error).await.map(|()| "parked")
}

/// Keeps renewing the lease on `job`, and ends once that has run out or been taken over. It reads
/// the clock whenever it is polled, since a timer may not have fired yet after a freeze.
async fn hold(server: &Server, job: &Job) {
    let lease = server.settings.server.lease;
    let mut renewing = pin!(async {
        loop {
            tokio::time::sleep(lease / 5).await;
            let _ = server.store.renew(job, lease).await;
        }
    });
    poll_fn(|context| {
        let _: Poll<()> = renewing.as_mut().poll(context);
        if job.is_held() { Poll::Pending } else { Poll::Ready(()) }
    })
    .await;
    tracing::warn!("the job's lease is lost, so another worker does it");
}

/// Whether `error` comes of a full disk, which is no fault of the job's.
fn is_for_want_of_space(error: &str) -> bool {
    ["No space left on device", "disk is full", "Disk quota exceeded", "Out of diskspace"]
        .iter()
        .any(|words| error.contains(words))
}
