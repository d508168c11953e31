//! Each rule with its own rate, and the learned ones with where they came from.

use askama::Template;
use axum::extract::Path;

use super::fault::{Fault, Reply};
use super::format::{self, Rate};
use super::frame::Frame;
use super::page;
use crate::finding::LEARNED;
use crate::store::{Filter, Learned, Suppression};

/// A rule is flagged once this many of its findings are judged, and at most a fifth were resolved.
const LEAST_JUDGED: i64 = 5;

/// How one rule has done.
struct Record {
    name: String,
    rate: Rate,
    suppressed: i64,
}

impl Record {
    fn is_ignored(&self) -> bool {
        self.rate.judged >= LEAST_JUDGED && self.rate.tally.resolved * 5 <= self.rate.judged
    }
}

#[derive(Template)]
#[template(path = "rules.html")]
struct List {
    frame: Frame,
    learned: Vec<(Learned, Record)>,
    written: Vec<Record>,
}

/// The record of each of `learned`, and of every other rule that has done anything.
async fn records(
    frame: &Frame,
    filter: &Filter,
    learned: Vec<Learned>,
) -> Reply<(Vec<(Learned, Record)>, Vec<Record>)> {
    let store = &frame.dashboard.store;
    let (tallies, suppressed) =
        futures::try_join!(store.tally_by_rule(filter), store.suppressed(&filter.access))?;
    let record = |name: String| Record {
        rate: tallies.get(&name).copied().unwrap_or_default().into(),
        suppressed: suppressed.get(&name).copied().unwrap_or(0),
        name,
    };
    let others =
        suppressed.keys().filter(|name| !tallies.contains_key(*name) && filter.repo.is_none());
    let mut written: Vec<Record> = tallies
        .keys()
        .chain(others)
        .filter(|name| !name.starts_with(LEARNED))
        .cloned()
        .map(record)
        .collect();
    written.sort_by_key(|record| (!record.is_ignored(), -record.rate.tally.findings));
    let learned = learned.into_iter().map(|rule| (record(format!("{LEARNED}{}", rule.id)), rule));
    Ok((learned.map(|(record, rule)| (rule, record)).collect(), written))
}

pub(super) async fn list(frame: Frame) -> Reply {
    let frame = frame.or_days("all");
    let filter = frame.filter()?;
    let learned = frame.dashboard.store.learned(&filter.access, filter.repo.as_deref()).await?;
    let (learned, written) = records(&frame, &filter, learned).await?;
    Ok(page(&List { frame, learned, written }))
}

#[derive(Template)]
#[template(path = "rule.html")]
struct One {
    frame: Frame,
    rule: Learned,
    record: Record,
    suppressions: Vec<Suppression>,
}

pub(super) async fn one(frame: Frame, Path(id): Path<i64>) -> Reply {
    let (store, access) = (&frame.dashboard.store, &frame.viewer.access);
    let rule = store.learned_rule(access, id).await?.ok_or(Fault::NotFound)?;
    let (rule, record) =
        records(&frame, &Filter::all(access.clone()), vec![rule]).await?.0.remove(0);
    let suppressions = store.suppressions(access, &record.name).await?;
    Ok(page(&One { frame, rule, record, suppressions }))
}
