//! What the pages show, as JSON.

use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::Serialize;

use super::experiments::{Trial, trials};
use super::fault::{Fault, Reply};
use super::figures::Stats;
use super::findings::{PAGE, paginate};
use super::frame::Frame;
use super::operations;
use crate::review::Trace;
use crate::store::{FindingRow, FixRow, JobRow, Learned, Mode, ReviewRow, Team};

/// One page of a list, newest first.
#[derive(Serialize, JsonSchema)]
pub(super) struct Page<T> {
    items: Vec<T>,
    /// The `before` of the next page, or null.
    next: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ReviewDetail {
    #[serde(flatten)]
    review: ReviewRow,
    /// Its passes, buckets, verdicts and usage.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    trace: Trace,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Repository {
    name: String,
    mode: Mode,
}

pub(super) async fn stats(frame: Frame) -> Reply<Json<Stats>> {
    Ok(Json(frame.dashboard.stats(&frame.choice, &frame.filter()?).await?.0))
}

pub(super) async fn findings(frame: Frame) -> Reply<Json<Page<FindingRow>>> {
    let mut items =
        frame.dashboard.store.findings(&frame.filter()?, &frame.choice.search()?, PAGE + 1).await?;
    Ok(Json(Page { next: paginate(&mut items, |finding| finding.id), items }))
}

pub(super) async fn reviews(frame: Frame) -> Reply<Json<Page<ReviewRow>>> {
    let mut items = frame
        .dashboard
        .store
        .reviews(&frame.filter()?, frame.choice.search()?.before, PAGE + 1)
        .await?;
    Ok(Json(Page { next: paginate(&mut items, |review| review.id), items }))
}

pub(super) async fn review(frame: Frame, Path(id): Path<i64>) -> Reply<Json<ReviewDetail>> {
    let (review, mut trace) =
        frame.dashboard.store.review(&frame.viewer.access, id).await?.ok_or(Fault::NotFound)?;
    trace.problems.retain(|_| frame.viewer.may_change(&review.repo));
    Ok(Json(ReviewDetail { review, trace }))
}

pub(super) async fn fixes(frame: Frame) -> Reply<Json<Page<FixRow>>> {
    let mut items = frame
        .dashboard
        .store
        .fixes(&frame.filter()?, frame.choice.search()?.before, PAGE + 1)
        .await?;
    Ok(Json(Page { next: paginate(&mut items, |fix| fix.id), items }))
}

pub(super) async fn repositories(frame: Frame) -> Json<Vec<Repository>> {
    Json(
        frame
            .repositories
            .iter()
            .map(|it| Repository { name: it.name.to_string(), mode: frame.mode_of(it) })
            .collect(),
    )
}

pub(super) async fn rules(frame: Frame) -> Reply<Json<Vec<Learned>>> {
    Ok(Json(
        frame
            .dashboard
            .store
            .learned(&frame.viewer.access, frame.filter()?.repo.as_deref())
            .await?,
    ))
}

pub(super) async fn teams(frame: Frame) -> Json<Vec<Team>> {
    Json(frame.teams)
}

pub(super) async fn experiments(frame: Frame) -> Reply<Json<Vec<Trial>>> {
    trials(&frame).await.map(Json)
}

pub(super) async fn jobs(frame: Frame) -> Reply<Json<Vec<JobRow>>> {
    operations::jobs(&frame).await.map(Json)
}
