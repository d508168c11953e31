//! Every change that the dashboard makes. A page's form and a script's JSON go to the same route.

use axum::extract::{Form, FromRequest, Json, Path, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Dashboard;
use super::fault::{Fault, Reply};
use super::findings::is_judged;
use super::sign_in::local;
use super::viewer::Viewer;
use crate::bot::{MAX_RULE_BYTES, Step, Task};
use crate::diff::ellipsis;
use crate::forge::{Assignment, Event, Happening, PullAddress, RepoName, Urging};
use crate::resolve::Resolution;
use crate::rules::is_scope;
use crate::store::{Access, Mode, RuleState, Team, Watched};

/// A body, as a form or as JSON.
pub(super) struct Input<T>(T);

fn is_form(headers: &HeaderMap) -> bool {
    headers
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-www-form-urlencoded"))
}

impl<T: DeserializeOwned> FromRequest<Dashboard> for Input<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, state: &Dashboard) -> Reply<Self> {
        let body = match is_form(request.headers()) {
            true => Form::from_request(request, state)
                .await
                .map(|Form(body)| body)
                .map_err(|error| error.body_text()),
            false => Json::from_request(request, state)
                .await
                .map(|Json(body)| body)
                .map_err(|error| error.body_text()),
        };
        body.map(Self).map_err(Fault::Invalid)
    }
}

/// Sends a browser back to its page.
fn done(headers: &HeaderMap) -> Reply<Response> {
    let referrer =
        headers.get(header::REFERER).and_then(|url| url::Url::parse(url.to_str().ok()?).ok());
    Ok(match referrer.filter(|_| is_form(headers)) {
        Some(url) => {
            Redirect::to(local(&url[url::Position::BeforePath..url::Position::AfterQuery]))
                .into_response()
        }
        None => StatusCode::NO_CONTENT.into_response(),
    })
}

fn invalid<T>(why: &str) -> Reply<T> {
    Err(Fault::Invalid(why.to_owned()))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NewResolution {
    resolution: Resolution,
    /// For the log.
    #[serde(default)]
    why: String,
}

pub(super) async fn correct(
    State(dashboard): State<Dashboard>,
    viewer: Viewer,
    Path(id): Path<i64>,
    headers: HeaderMap,
    Input(input): Input<NewResolution>,
) -> Reply {
    let finding = dashboard.store.finding(&viewer.access, id).await?.ok_or(Fault::NotFound)?;
    viewer.ensure_writer(&dashboard, &finding.repo).await?;
    if !is_judged(&finding) {
        return invalid("Only a finding that has been judged at its merge can be corrected.");
    }
    dashboard
        .store
        .correct(&finding, input.resolution, &viewer.login, &ellipsis(input.why.trim(), 1_000))
        .await?;
    tracing::info!(finding = id, login = viewer.login, was = finding.outcome, became = %input.resolution, "a judgement was corrected");
    done(&headers)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NewMode {
    mode: Mode,
}

pub(super) async fn set_mode(
    State(dashboard): State<Dashboard>,
    viewer: Viewer,
    Path((owner, name)): Path<(String, String)>,
    headers: HeaderMap,
    Input(input): Input<NewMode>,
) -> Reply {
    let repo = RepoName::try_from(format!("{owner}/{name}")).map_err(|_| Fault::NotFound)?;
    viewer.ensure_writer(&dashboard, repo.as_str()).await?;
    dashboard.store.set_mode(&repo, input.mode).await?;
    tracing::info!(%repo, login = viewer.login, mode = %input.mode, "a repository's mode was set");
    done(&headers)
}

/// What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Revision {
    text: Option<String>,
    scope: Option<String>,
    state: Option<RuleState>,
}

pub(super) async fn revise_rule(
    State(dashboard): State<Dashboard>,
    viewer: Viewer,
    Path(id): Path<i64>,
    headers: HeaderMap,
    Input(input): Input<Revision>,
) -> Reply {
    let mut rule =
        dashboard.store.learned_rule(&viewer.access, id).await?.ok_or(Fault::NotFound)?;
    viewer.ensure_writer(&dashboard, &rule.repo).await?;
    rule.text = input.text.map_or(rule.text, |text| text.trim().replace("\r\n", "\n"));
    rule.scope = input.scope.map_or(rule.scope, |scope| scope.trim().to_owned());
    rule.state = input.state.map_or(rule.state, |state| state.to_string());
    if rule.text.is_empty() || rule.text.len() > MAX_RULE_BYTES || !is_scope(&rule.scope) {
        return invalid(
            "A rule has up to 2,000 characters, and its paths are one glob, such as src/db/**.",
        );
    }
    dashboard.store.revise(&rule).await?;
    tracing::info!(rule = id, login = viewer.login, state = rule.state, "a rule was revised");
    done(&headers)
}

/// A team with no members is removed.
#[derive(Deserialize, JsonSchema)]
pub(super) struct NewTeam {
    name: String,
    /// Separated by commas or spaces.
    #[serde(default)]
    repositories: String,
    /// Logins, separated by commas or spaces.
    #[serde(default)]
    authors: String,
}

pub(super) async fn set_team(
    State(dashboard): State<Dashboard>,
    viewer: Viewer,
    headers: HeaderMap,
    Input(input): Input<NewTeam>,
) -> Reply {
    let names = |list: &str| -> Vec<String> {
        let names = list
            .split(|c: char| c == ',' || c.is_whitespace())
            .map(|name| name.trim_start_matches('@').to_lowercase());
        names.filter(|name| !name.is_empty()).collect()
    };
    let team = Team {
        name: input.name.trim().to_owned(),
        repositories: names(&input.repositories),
        authors: names(&input.authors),
    };
    let is_fit = |name: &String| {
        name.len() <= 140
            && !name.contains(char::is_control)
            && name.contains(char::is_alphanumeric)
    };
    let mut all = [&team.name].into_iter().chain(&team.repositories).chain(&team.authors);
    if team.repositories.len() + team.authors.len() > 1_000 || !all.all(is_fit) {
        return invalid("A team has a name, and up to 1,000 repositories and authors.");
    }
    let known = dashboard.store.watched(&viewer.access).await?;
    if let Some(name) =
        team.repositories.iter().find(|name| known.iter().all(|known| known.name.as_str() != *name))
    {
        return invalid(&format!("{name} is not among your repositories here."));
    }
    let before = dashboard
        .store
        .teams(&Access::All)
        .await?
        .into_iter()
        .find(|old| old.name == team.name)
        .unwrap_or_default();
    if !viewer.may_change_any()
        || !before.repositories.iter().chain(&team.repositories).all(|repo| viewer.may_change(repo))
    {
        return Err(Fault::Forbidden("That needs write access to every repository of the team."));
    }
    // One live answer shows a session that has outlived its owner's access.
    if let Some(repo) = before.repositories.iter().chain(&team.repositories).next() {
        viewer.ensure_writer(&dashboard, repo).await?;
    }
    dashboard.store.set_team(&team).await?;
    done(&headers)
}

pub(super) async fn retry(
    State(dashboard): State<Dashboard>,
    viewer: Viewer,
    Path(id): Path<i64>,
    headers: HeaderMap,
) -> Reply {
    let job = dashboard.store.parked(&viewer.access, id).await?.ok_or(Fault::NotFound)?;
    viewer.ensure_writer(&dashboard, &job.repo).await?;
    dashboard.store.retry(&job).await?;
    done(&headers)
}

pub(super) async fn discard(
    State(dashboard): State<Dashboard>,
    viewer: Viewer,
    Path(id): Path<i64>,
    headers: HeaderMap,
) -> Reply {
    let job = dashboard.store.parked(&viewer.access, id).await?.ok_or(Fault::NotFound)?;
    viewer.ensure_writer(&dashboard, &job.repo).await?;
    dashboard.store.discard(&job).await?;
    done(&headers)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NewRun {
    /// Whether to skip triage, and ask the agent for its best small change.
    #[serde(default)]
    anyway: bool,
}

pub(super) async fn run_issue(
    State(dashboard): State<Dashboard>,
    viewer: Viewer,
    Path(id): Path<i64>,
    headers: HeaderMap,
    Input(input): Input<NewRun>,
) -> Reply {
    let fix = dashboard
        .store
        .fix(&viewer.access, id)
        .await?
        .filter(|fix| fix.is_issue == 1)
        .ok_or(Fault::NotFound)?;
    let Watched { name, installation, .. } = viewer.ensure_writer(&dashboard, &fix.repo).await?;
    let urging = Urging::Order { by: viewer.login, insists: input.anyway };
    let what =
        Happening::Issue(Box::new(Assignment { urging, at: jiff::Timestamp::now(), issue: None }));
    let event =
        Event { pull: PullAddress { repo: name, number: fix.number as u64 }, installation, what };
    // Named by the attempt that it follows, so that a second click adds nothing.
    dashboard
        .store
        .enqueue(&[Task { event, step: Step::Act }.job(Some(&format!("after {id}")))])
        .await?;
    done(&headers)
}
