//! A stateful GitHub on loopback, with one private repository and real git behind it.

mod git;
mod rest;
mod reviews;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::Repo;
use super::repo::git_in;

pub const TOKEN: &str = "the-canary-forge-token";
/// Whose token that is.
pub const LOGIN: &str = "reviewer";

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
    pulls: Vec<Pull>,
    ids: u64,
    /// What the next requests to post a review meet.
    pub mishaps: VecDeque<Mishap>,
    /// Whether git requests fail.
    pub git_is_down: bool,
    /// The method and path of each request so far.
    pub requests: Vec<String>,
}

pub enum Mishap {
    /// A secondary rate limit, with a Retry-After.
    Limited,
    /// The review is stored, and the answer is a 502.
    LostAnswer,
    /// GitHub's diff lacks a line that git's has.
    OtherDiff,
}

struct Pull {
    base: String,
    reviews: Vec<Value>,
    comments: Vec<Value>,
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
        let url = super::serve(rest::routes().merge(git::routes()).with_state(state.clone()));
        let github = Self { url, state, _dir: dir };
        github.state().url = github.url.clone();
        github.state().git(&["init", "--quiet", "--bare", "--initial-branch=main"]);
        github.state().git(&["config", "uploadpack.allowFilter", "true"]);
        github.state().git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
        github
    }

    pub fn api_url(&self) -> String {
        format!("{}/api/v3", self.url)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Opens a pull request from the branch that `repo` is on, and returns its URL.
    pub fn open(&self, repo: &Repo, base: &str) -> String {
        let pull = Pull { base: base.into(), reviews: vec![], comments: vec![] };
        self.state().pulls.push(pull);
        self.push(repo);
        format!("{}/acme/shop/pull/{}", self.url, self.state().pulls.len())
    }

    /// Pushes the branches of `repo`, and makes its head that of the newest pull request.
    pub fn push(&self, repo: &Repo) {
        let state = self.state();
        let head = format!("+HEAD:refs/pull/{}/head", state.pulls.len());
        let branches = "+refs/heads/*:refs/heads/*";
        repo.git(&["push", "--quiet", state.git_dir.to_str().unwrap(), branches, &head]);
    }

    /// The reviews of the newest pull request.
    pub fn reviews(&self) -> Vec<Value> {
        self.state().pulls.last().unwrap().reviews.clone()
    }

    /// Its inline comments.
    pub fn comments(&self) -> Vec<Value> {
        self.state().pulls.last().unwrap().comments.clone()
    }

    /// The text of its only review.
    #[track_caller]
    pub fn summary(&self) -> String {
        let [review] = &self.reviews()[..] else { panic!("{:#?}", self.reviews()) };
        review["body"].as_str().unwrap().to_owned()
    }

    /// The text of each inline comment.
    pub fn bodies(&self) -> Vec<String> {
        self.comments().iter().map(|comment| comment["body"].as_str().unwrap().into()).collect()
    }

    /// Someone else writes an inline comment.
    pub fn comment_as(&self, login: &str, body: &str) {
        let mut state = self.state();
        let comment = json!({"id": state.next_id(), "user": {"login": login}, "body": body});
        state.pulls.last_mut().unwrap().comments.push(comment);
    }
}

impl State {
    fn git(&self, args: &[&str]) -> String {
        let output = git_in(&self.git_dir).args(args).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    fn next_id(&mut self) -> u64 {
        self.ids += 1;
        self.ids
    }
}
