//! What the standing scan has covered and found.

use askama::Template;
use axum::Json;
use schemars::JsonSchema;
use serde::Serialize;

use super::fault::Reply;
use super::frame::Frame;
use super::{format, page};
use crate::finding::Finding;
use crate::store::ScanRow;

/// The last scan of one repository.
#[derive(Serialize, JsonSchema)]
pub(super) struct Scan {
    #[serde(flatten)]
    last: ScanRow,
    /// Worst first. Those about security are only for people with write access.
    findings: Vec<Found>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    /// As in a review's JSON.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    finding: Finding,
    /// The issue that it was filed as.
    issue: Option<i64>,
}

#[derive(Template)]
#[template(path = "scans.html")]
struct List {
    frame: Frame,
    scans: Vec<Scan>,
}

pub(super) async fn list(frame: Frame) -> Reply {
    Ok(page(&List { scans: scans(&frame).await?, frame }))
}

pub(super) async fn json(frame: Frame) -> Reply<Json<Vec<Scan>>> {
    scans(&frame).await.map(Json)
}

async fn scans(frame: &Frame) -> Reply<Vec<Scan>> {
    let (store, only, mut scans) = (&frame.dashboard.store, frame.filter()?.repo, Vec::new());
    for last in store.scans(&frame.viewer.access).await? {
        if only.as_ref().is_some_and(|only| *only != last.repo) {
            continue;
        }
        let mut findings = store.scan_findings(&last.repo).await?;
        // Anyone can read a public repository.
        findings
            .retain(|(finding, _)| !finding.is_sensitive() || frame.viewer.may_change(&last.repo));
        findings.sort_by_cached_key(|(finding, _)| finding.rank());
        scans.push(Scan {
            last,
            findings: findings
                .into_iter()
                .map(|(finding, issue)| Found { finding, issue })
                .collect(),
        });
    }
    Ok(scans)
}
