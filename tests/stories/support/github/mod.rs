//! A stateful GitHub on loopback, with one private repository, an App, and real git behind it.
//!
//! A request passes through `rest` to a handler named in `routes`. Stories act through `people`,
//! look through `readers`, and deliver what `events` has queued.

mod anchors;
mod app;
mod auth;
mod branches;
mod call;
mod checks;
mod ci;
mod comments;
mod events;
mod git;
mod graphql;
mod issues;
mod labels;
mod limits;
mod manifest;
mod oauth;
mod people;
mod pushes;
mod readers;
mod rest;
mod reviews;
mod routes;
mod schema;
mod shapes;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

pub use app::{APP_ID, INSTALLATION, private_key};
pub use branches::Merge;
pub use events::Event;
pub use issues::Origin;
use jiff::Timestamp;
pub use limits::Mishap;
pub use oauth::CLIENT_SECRET;
pub use people::{Opening, PullRequest};
use serde_json::Value;
use tempfile::TempDir;

use super::Repo;
use super::repo::git_in;

pub const TOKEN: &str = "the-canary-forge-token";
/// Whose token that is.
pub const LOGIN: &str = "reviewer";
/// Who the App writes as.
pub const BOT: &str = "bugjury-acme[bot]";
pub const ACTIONS_TOKEN: &str = "ghs_the-canary-actions-token";
pub const ACTIONS_BOT: &str = "github-actions[bot]";

pub struct GitHub {
    url: String,
    state: Shared,
    _dir: TempDir,
}

type Shared = Arc<Mutex<State>>;

#[derive(Default)]
pub struct State {
    url: String,
    /// The bare repository.
    git_dir: PathBuf,
    ids: u64,
    /// Each person's role in the repository.
    roles: BTreeMap<String, &'static str>,
    is_public: bool,
    forbids_drafts: bool,
    /// The full names of the protected branches.
    protected: BTreeSet<String>,
    app: app::App,
    browser: oauth::Browser,
    /// What the Actions token may do.
    workflow: auth::Permissions,
    /// Issues and pull requests, in order of number.
    issues: Vec<issues::Issue>,
    /// Comments of both kinds.
    comments: Vec<comments::Comment>,
    /// Each labelling and unlabelling with the number of its issue, oldest first.
    label_log: Vec<(u64, Value)>,
    checks: Vec<checks::Check>,
    ci: ci::Ci,
    /// Each with its commit, oldest first.
    statuses: Vec<(String, Value)>,
    events: Vec<Event>,
    limits: limits::Limits,
    /// What fails the story when it ends.
    violations: Vec<String>,
    /// Seconds added to real time in timestamps; below zero, it makes old pull requests.
    pub clock_offset: i64,
    /// What the next requests to post a review meet.
    pub mishaps: VecDeque<Mishap>,
    /// Whether git requests fail.
    pub git_is_down: bool,
    /// The method and path of each request so far, less `/api/v3` or `/api` and the query.
    pub requests: Vec<String>,
}

impl GitHub {
    pub fn start() -> Self {
        let dir = TempDir::new().unwrap();
        let state = Shared::new(Mutex::new(State {
            git_dir: dir.path().to_owned(),
            // Real ids are past 32 bits.
            ids: 1 << 33,
            ..State::default()
        }));
        let routes =
            rest::routes().merge(manifest::routes()).merge(oauth::routes()).merge(git::routes());
        let github = Self { url: super::serve(routes.with_state(state.clone())), state, _dir: dir };
        github.state().url = github.url.clone();
        github.state().git(&["init", "--quiet", "--bare", "--initial-branch=main"]);
        github.state().git(&["config", "uploadpack.allowFilter", "true"]);
        github.state().git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
        github.state().install_hook();
        github.grant("maintainer", "admin");
        github.grant("author", "write");
        github.grant(LOGIN, "write");
        github.grant("stranger", "read");
        github.permit_actions(auth::WORKFLOW);
        github
    }

    /// The web host.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn api_url(&self) -> String {
        format!("{}/api/v3", self.url)
    }

    /// Anyone may then fetch, and has the role `read`. The API still wants a token.
    pub fn make_public(&self) {
        self.state().is_public = true;
    }

    /// As on a plan without draft pull requests.
    pub fn forbid_drafts(&self) {
        self.state().forbids_drafts = true;
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let violations = self.take_violations();
            assert!(violations.is_empty(), "GitHub saw:\n{}", violations.join("\n"));
        }
    }
}

impl State {
    fn next_id(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }

    fn now(&self) -> String {
        timestamp(epoch() + self.clock_offset)
    }
}

/// Real time, in seconds.
fn epoch() -> i64 {
    Timestamp::now().as_second()
}

/// Whole seconds, like GitHub's. They sort as text.
fn timestamp(epoch: i64) -> String {
    Timestamp::from_second(epoch).unwrap().to_string()
}

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Forty hex digits that nobody can guess.
fn nonce() -> String {
    hex(rand::random::<[u8; 20]>())
}
