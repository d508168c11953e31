//! Prometheus metrics, behind the admin token.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use anyhow::Result;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::Server;
use crate::bot::daily_accounts;
use crate::dashboard::is_admin;
use crate::store::{Access, Job, now};

type Labels = Vec<(&'static str, String)>;

/// What this node has counted since it started.
pub(super) struct Metrics {
    webhooks: Family<Labels, Counter>,
    jobs: Family<Labels, Counter>,
    job_seconds: Histogram,
    polls: Counter,
    rounds: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let (webhooks, jobs, polls, rounds) = Default::default();
        Self {
            webhooks,
            jobs,
            job_seconds: Histogram::new(exponential_buckets(0.25, 2.0, 14)),
            polls,
            rounds,
        }
    }

    /// Counts a delivery, and returns how many have had its `outcome`.
    pub fn webhook(&self, outcome: &str) -> u64 {
        self.webhooks.get_or_create(&vec![("outcome", outcome.to_owned())]).inc() + 1
    }

    pub fn job(&self, job: &Job, outcome: &str) {
        self.jobs
            .get_or_create(&vec![("kind", job.kind.clone()), ("outcome", outcome.to_owned())])
            .inc();
        if outcome == "done" {
            self.job_seconds.observe((now() - job.created_at) as f64 / 1e3);
        }
    }

    pub fn rounded(&self) {
        self.rounds.inc();
    }

    pub fn polled(&self) {
        self.polls.inc();
    }
}

pub(super) async fn show(State(server): State<Arc<Server>>, headers: HeaderMap) -> Response {
    if !is_admin(&server.settings, &headers) {
        let remedy = "send BUGJURY_ADMIN_TOKEN as a bearer token\n";
        return (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], remedy)
            .into_response();
    }
    match render(&server).await {
        Ok(text) => (
            [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")],
            text,
        )
            .into_response(),
        Err(_) => {
            (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n").into_response()
        }
    }
}

async fn render(server: &Server) -> Result<String> {
    let (metrics, depth) = (&server.metrics, server.store.depth(&Access::All).await?);
    let [today, _] = daily_accounts(&server.settings);
    let spent = Gauge::<f64, AtomicU64>::default();
    spent.set(server.store.spent(&today.name).await?);
    let (queue, remaining) =
        (Family::<Labels, Gauge>::default(), Family::<Labels, Gauge>::default());
    for (state, count) in
        [("queued", depth.queued), ("running", depth.running), ("parked", depth.parked)]
    {
        queue.get_or_create(&vec![("state", state.to_owned())]).set(count);
    }
    for (installation, count) in server.bot.get().iter().flat_map(|bot| bot.forge.remaining()) {
        let installation = installation.map_or("token".into(), |id| id.to_string());
        remaining.get_or_create(&vec![("installation", installation)]).set(count as i64);
    }

    let mut registry = Registry::with_prefix("bugjury");
    registry.register(
        "webhooks",
        "Deliveries, by how they were answered",
        metrics.webhooks.clone(),
    );
    registry.register("jobs", "Tries of jobs, by how they ended", metrics.jobs.clone());
    registry.register(
        "job_seconds",
        "The time from an event to the end of its job",
        metrics.job_seconds.clone(),
    );
    registry.register("polls", "Rounds of polling", metrics.polls.clone());
    registry.register("issue_rounds", "Rounds over the labelled issues", metrics.rounds.clone());
    registry.register("queue", "Jobs on all nodes, by state", queue);
    registry.register("spent_today_dollars", "Spent or reserved since midnight UTC", spent);
    registry.register("github_requests_left", "What is left of GitHub's hourly limit", remaining);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)?;
    Ok(text)
}
