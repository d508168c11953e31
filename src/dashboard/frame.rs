//! What surrounds every page: who is signed in, the sections, and the filters.

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use strum::VariantNames;

use super::Dashboard;
use super::choice::Choice;
use super::fault::{Fault, Reply};
use super::viewer::Viewer;
use crate::finding::{Category, Severity};
use crate::store::{Mode, Team, Watched};

const SECTIONS: &[(&str, &str)] = &[
    ("/", "Overview"),
    ("/findings", "Findings"),
    ("/reviews", "Reviews"),
    ("/fixes", "Fixes"),
    ("/scans", "Scans"),
    ("/repositories", "Repositories"),
    ("/teams", "Teams"),
    ("/rules", "Rules"),
    ("/experiments", "Experiments"),
    ("/queue", "Queue"),
];
const PERIODS: &[(&str, &str)] = &[
    ("7", "7 days"),
    ("30", "30 days"),
    ("90", "90 days"),
    ("365", "A year"),
    ("all", "All time"),
];

pub(super) struct Frame {
    pub dashboard: Dashboard,
    pub viewer: Viewer,
    pub choice: Choice,
    pub path: String,
    /// What the viewer may see.
    pub repositories: Vec<Watched>,
    pub teams: Vec<Team>,
}

/// One drop-down list.
pub(super) struct Select {
    pub name: &'static str,
    pub label: &'static str,
    /// Each value, its text, and whether it is chosen.
    pub options: Vec<(String, String, bool)>,
}

impl Select {
    pub fn new<'a>(
        name: &'static str,
        label: &'static str,
        chosen: &str,
        options: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let option = |(value, text): (&str, &str)| {
            (value.to_owned(), text.to_owned(), value.eq_ignore_ascii_case(chosen))
        };
        Self { name, label, options: options.into_iter().map(option).collect() }
    }

    fn of_names<'a>(
        name: &'static str,
        label: &'static str,
        chosen: &str,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::new(
            name,
            label,
            chosen,
            [("", "All")].into_iter().chain(names.into_iter().map(|name| (name, name))),
        )
    }
}

impl FromRequestParts<Dashboard> for Frame {
    type Rejection = Fault;

    async fn from_request_parts(parts: &mut Parts, dashboard: &Dashboard) -> Reply<Self> {
        let viewer = Viewer::from_request_parts(parts, dashboard).await?;
        let Query(choice) = Query::<Choice>::try_from_uri(&parts.uri)
            .map_err(|error| Fault::Invalid(error.body_text()))?;
        let (repositories, teams) = futures::try_join!(
            dashboard.store.watched(&viewer.access),
            dashboard.store.teams(&viewer.access)
        )?;
        Ok(Self {
            dashboard: dashboard.clone(),
            viewer,
            choice,
            path: parts.uri.path().to_owned(),
            repositories,
            teams,
        })
    }
}

impl Frame {
    /// This frame, over `days` unless its choice names a period.
    pub fn or_days(self, days: &str) -> Self {
        Self { choice: self.choice.or_days(days), ..self }
    }

    pub fn filter(&self) -> Reply<crate::store::Filter> {
        self.choice.filter(&self.viewer)
    }

    /// Each section's path and name, and whether this page is in it.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &'static str, bool)> {
        SECTIONS
            .iter()
            .map(|&(path, name)| (path, name, self.path.split('/').nth(1) == Some(&path[1..])))
    }

    pub fn mode_of(&self, repository: &Watched) -> Mode {
        repository.mode.unwrap_or(Mode::usual(&self.dashboard.settings, &repository.name))
    }

    pub fn has_shadow(&self) -> bool {
        self.repositories.iter().any(|repository| self.mode_of(repository) == Mode::Shadow)
    }

    /// The filters of `names`, less those that offer no choice.
    pub fn selects(&self, names: &str) -> Vec<Select> {
        let choice = &self.choice;
        let mut selects = vec![
            Select::of_names(
                "team",
                "Team",
                &choice.team,
                self.teams.iter().map(|team| team.name.as_str()),
            ),
            Select::of_names(
                "repo",
                "Repository",
                &choice.repo,
                self.repositories.iter().map(|repository| repository.name.as_str()),
            ),
            Select::new("days", "Period", &choice.days, PERIODS.iter().copied()),
            Select::of_names(
                "severity",
                "Severity",
                &choice.severity,
                Severity::VARIANTS.iter().rev().copied(),
            ),
            Select::of_names(
                "category",
                "Category",
                &choice.category,
                Category::VARIANTS.iter().copied(),
            ),
            Select::new("mode", "Mode", &choice.mode, [("", "Posted"), ("shadow", "Shadow")]),
            Select::new(
                "autofix",
                "Our own fixes",
                &choice.autofix,
                [("", "Counted"), ("exclude", "Left out")],
            ),
        ];
        let is_team_page = self.path.starts_with("/teams/");
        selects.retain(|select| {
            names.split(' ').any(|name| name == select.name)
                && select.options.len() > 1
                && !(is_team_page && select.name == "team")
        });
        selects
    }

    /// The web page of a pull request.
    pub fn pull_url(&self, repo: &str, number: &i64) -> String {
        let forge = &self.dashboard.settings.forge;
        format!("{}{repo}/{}/{number}", forge.web_url(), forge.kind.pulls())
    }
}
