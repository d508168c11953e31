//! The list of findings, and one finding with its judgement.

use askama::Template;
use axum::extract::Path;
use strum::VariantArray;

use super::fault::{Fault, Reply};
use super::frame::Frame;
use super::{format, page};
use crate::store::{Correction, Fate, FindingRow};

pub(super) const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "findings.html")]
struct List {
    frame: Frame,
    findings: Vec<FindingRow>,
    /// Where the next page starts, if there is one.
    next: Option<i64>,
    outcomes: Vec<String>,
}

/// Cuts `rows`, of which one more was asked for, to a page, and says where the next starts.
pub(super) fn paginate<T>(rows: &mut Vec<T>, id: fn(&T) -> i64) -> Option<i64> {
    let has_more = rows.len() > PAGE;
    rows.truncate(PAGE);
    rows.last().filter(|_| has_more).map(id)
}

pub(super) async fn list(frame: Frame) -> Reply {
    let frame = frame.or_days("all");
    let mut findings =
        frame.dashboard.store.findings(&frame.filter()?, &frame.choice.search()?, PAGE + 1).await?;
    let next = paginate(&mut findings, |finding| finding.id);
    Ok(page(&List {
        frame,
        findings,
        next,
        outcomes: Fate::VARIANTS.iter().map(Fate::to_string).collect(),
    }))
}

#[derive(Template)]
#[template(path = "finding.html")]
struct One {
    frame: Frame,
    finding: FindingRow,
    corrections: Vec<Correction>,
    can_correct: bool,
}

/// Only what the judge has ruled on can be corrected.
pub(super) fn is_judged(finding: &FindingRow) -> bool {
    matches!(finding.outcome.parse(), Ok(Fate::Resolved | Fate::Unresolved | Fate::Unknown))
}

pub(super) async fn one(frame: Frame, Path(id): Path<i64>) -> Reply {
    let store = &frame.dashboard.store;
    let finding = store.finding(&frame.viewer.access, id).await?.ok_or(Fault::NotFound)?;
    let (corrections, can_correct) = (
        store.corrections(&finding).await?,
        is_judged(&finding) && frame.viewer.may_change(&finding.repo),
    );
    Ok(page(&One { frame, finding, corrections, can_correct }))
}
