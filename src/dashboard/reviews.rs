//! The list of reviews, and one review step by step.

use askama::Template;
use axum::extract::Path;

use super::fault::{Fault, Reply};
use super::findings::{PAGE, paginate};
use super::frame::Frame;
use super::{format, page};
use crate::budget::Sum;
use crate::report::{grouped, why_skipped};
use crate::review::Trace;
use crate::store::ReviewRow;

#[derive(Template)]
#[template(path = "reviews.html")]
struct List {
    frame: Frame,
    reviews: Vec<ReviewRow>,
    next: Option<i64>,
}

pub(super) async fn list(frame: Frame) -> Reply {
    let frame = frame.or_days("all");
    let mut reviews = frame
        .dashboard
        .store
        .reviews(&frame.filter()?, frame.choice.search()?.before, PAGE + 1)
        .await?;
    let next = paginate(&mut reviews, |review| review.id);
    Ok(page(&List { frame, reviews, next }))
}

#[derive(Template)]
#[template(path = "review.html")]
struct One {
    frame: Frame,
    review: ReviewRow,
    trace: Trace,
    /// What each role and each model used.
    bill: Vec<(String, Sum)>,
    transcripts: Vec<String>,
}

pub(super) async fn one(frame: Frame, Path(id): Path<i64>) -> Reply {
    let store = &frame.dashboard.store;
    let (review, trace) = store.review(&frame.viewer.access, id).await?.ok_or(Fault::NotFound)?;
    let roles = trace.usage.roles.iter().map(|(role, sum)| (role.to_string(), *sum));
    let (bill, transcripts) =
        (roles.chain(trace.usage.models.clone()).collect(), store.transcript_names(&review).await?);
    Ok(page(&One { frame, review, trace, bill, transcripts }))
}

/// A conversation, as plain text.
pub(super) async fn transcript(
    frame: Frame,
    Path((id, name)): Path<(i64, String)>,
) -> Reply<String> {
    let store = &frame.dashboard.store;
    let (review, _) = store.review(&frame.viewer.access, id).await?.ok_or(Fault::NotFound)?;
    store.transcript(&review, &name).await?.ok_or(Fault::NotFound)
}
