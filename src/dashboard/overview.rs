//! The overview, of everything or of one team, and the list of teams.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::Path;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use strum::VariantNames;

use super::chart::Chart;
use super::fault::{Fault, Reply};
use super::figures::{ENOUGH, Stats};
use super::format::{self, Rate};
use super::frame::Frame;
use super::page;
use crate::finding::Severity;
use crate::store::{Fate, FindingRow, Search, Tally, Team};

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    team: Option<Team>,
    stats: Stats,
    rate: Rate,
    chart: Chart,
    severities: Vec<(String, Rate)>,
    categories: Vec<(String, Rate)>,
    unfixed: Vec<FindingRow>,
}

pub(super) async fn everything(frame: Frame) -> Reply {
    overview(frame, None).await
}

pub(super) async fn team(mut frame: Frame, Path(name): Path<String>) -> Reply {
    let team = frame.teams.iter().find(|team| team.name == name).cloned().ok_or(Fault::NotFound)?;
    frame.choice.team = name;
    overview(frame, Some(team)).await
}

async fn overview(frame: Frame, team: Option<Team>) -> Reply {
    let frame = frame.or_days("90");
    let (filter, store) = (frame.filter()?, &frame.dashboard.store);
    let search = Search { fate: Some(Fate::Unresolved), ..Search::default() };
    let details = async {
        Ok(futures::try_join!(store.tally_by_kind(&filter), store.findings(&filter, &search, 5))?)
    };
    let ((stats, days), (kinds, unfixed)) =
        futures::try_join!(frame.dashboard.stats(&frame.choice, &filter), details)?;

    let (mut severities, mut categories) =
        <(BTreeMap<String, Tally>, BTreeMap<String, Tally>)>::default();
    for ((category, severity), tally) in kinds {
        *severities.entry(severity).or_default() += frame.choice.counted(tally);
        *categories.entry(category).or_default() += frame.choice.counted(tally);
    }
    let severities =
        Severity::VARIANTS.iter().rev().filter_map(|name| severities.remove_entry(*name));
    let mut categories: Vec<(String, Rate)> =
        categories.into_iter().map(|(name, tally)| (name, tally.into())).collect();
    categories.sort_by_key(|(_, rate)| -rate.tally.findings);
    Ok(page(&Overview {
        severities: severities.map(|(name, tally)| (name, tally.into())).collect(),
        chart: Chart::new(&days, filter.from_day),
        rate: stats.tally.into(),
        frame,
        team,
        stats,
        categories,
        unfixed,
    }))
}

#[derive(Template)]
#[template(path = "teams.html")]
struct Teams {
    frame: Frame,
}

pub(super) fn team_path(name: &str) -> String {
    format!("/teams/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

pub(super) async fn teams(frame: Frame) -> Reply {
    Ok(page(&Teams { frame }))
}
