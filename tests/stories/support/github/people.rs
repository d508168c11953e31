//! What people do on GitHub. Each deed changes the state and queues its webhook.

use serde_json::json;

use super::checks::Check;
use super::comments::Comment;
use super::issues::{Issue, Pull};
use super::{BOT, GitHub, Merge, Origin, Repo};

/// How a pull request is opened.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    pub author: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: Option<&'a str>,
    pub labels: &'a [&'a str],
    pub draft: bool,
    pub origin: Origin,
}

impl Default for Opening<'_> {
    fn default() -> Self {
        Self {
            author: "author",
            base: "main",
            title: "The title of the pull request",
            body: None,
            labels: &[],
            draft: false,
            origin: Origin::Branch,
        }
    }
}

/// A pull request, to act on and to read. Or a plain issue, for what needs no branch.
#[derive(Clone, Copy)]
pub struct PullRequest<'a> {
    pub(super) github: &'a GitHub,
    pub number: u64,
}

impl GitHub {
    pub fn pull(&self, number: u64) -> PullRequest<'_> {
        PullRequest { github: self, number }
    }

    pub(super) fn newest(&self) -> PullRequest<'_> {
        self.pull(self.state().issues.iter().rfind(|issue| issue.pull.is_some()).unwrap().number)
    }

    /// Opens a pull request from the branch that `repo` is on, and returns its number.
    pub fn open_with(&self, repo: &Repo, opening: Opening) -> u64 {
        let Opening { author, base, title, body, labels, draft, origin } = opening;
        let branch = repo.git(&["rev-parse", "--abbrev-ref", "HEAD"]).trim().to_owned();
        let mut state = self.state();
        let number = state.file(Issue {
            author: author.into(),
            title: title.into(),
            body: body.map(Into::into),
            labels: labels.iter().map(|label| (*label).into()).collect(),
            pull: Some(Pull { base: base.into(), branch, origin, draft, ..Pull::default() }),
            ..Issue::default()
        });
        state.receive(repo, Some(number));
        state.opened(number);
        number
    }

    /// Opens one whose fork is since deleted, and returns its URL.
    pub fn open(&self, repo: &Repo, base: &str) -> String {
        let opening = Opening { base, origin: Origin::DeletedFork, ..Opening::default() };
        self.pull(self.open_with(repo, opening)).url()
    }

    /// Opens a plain issue, and returns its number.
    pub fn open_issue(&self, login: &str, title: &str, body: &str) -> u64 {
        let (author, title, body) = (login.into(), title.into(), Some(body.into()));
        let mut state = self.state();
        let number = state.file(Issue { author, title, body, ..Issue::default() });
        state.opened(number);
        number
    }

    /// Pushes to the newest pull request.
    pub fn push(&self, repo: &Repo) {
        self.newest().push(repo);
    }

    /// Pushes the branches of `repo` alone, as when a base moves on.
    pub fn push_branches(&self, repo: &Repo) {
        self.state().receive(repo, None);
    }

    /// Someone else writes an inline comment on a file of the newest pull request.
    pub fn comment_as(&self, login: &str, body: &str) {
        let (number, mut state) = (self.newest().number, self.state());
        let anchor = state.file_anchor(number);
        state.post_alone(Comment { anchor, ..Comment::new(number, login, body) });
    }
}

impl PullRequest<'_> {
    /// Pushes the branches of `repo`, and makes its head this one's, by force if need be.
    pub fn push(self, repo: &Repo) {
        self.github.state().receive(repo, Some(self.number));
    }

    pub fn ready(self) {
        let mut state = self.github.state();
        assert!(std::mem::take(&mut state.pull_mut(self.number).draft), "not a draft");
        let author = state.touch(self.number).author.clone();
        state.pull_event(self.number, "ready_for_review", &author, json!({}));
    }

    /// `base` must have been pushed.
    pub fn retarget(self, base: &str) {
        let mut state = self.github.state();
        let pull = state.pull_mut(self.number);
        let from = json!({"ref": {"from": pull.base}, "sha": {"from": pull.base_tip}});
        pull.base = base.into();
        state.follow_refs();
        let author = state.touch(self.number).author.clone();
        state.pull_event(self.number, "edited", &author, json!({"changes": {"base": from}}));
    }

    pub fn edit_body(self, text: &str) {
        self.edit(None, Some(text));
    }

    fn edit(self, title: Option<&str>, body: Option<&str>) {
        let mut state = self.github.state();
        let author = state.issue(self.number).unwrap().author.clone();
        state.edit(self.number, &author, title, body);
    }

    pub fn label(self, name: &str) {
        self.label_as("maintainer", name);
    }

    /// Does nothing if the label is already there.
    pub fn label_as(self, login: &str, name: &str) {
        self.github.state().set_label(self.number, login, name, true);
    }

    pub fn unlabel(self, name: &str) {
        self.github.state().set_label(self.number, "maintainer", name, false);
    }

    pub fn close(self) {
        self.github.state().close(self.number, "maintainer");
    }

    pub fn reopen(self) {
        let mut state = self.github.state();
        assert!(!state.pull(self.number).is_ok_and(|pull| pull.merged), "already merged");
        state.touch(self.number).closed.take().expect("a closed pull request");
        state.follow_refs();
        state.issue_event(self.number, "reopened", "maintainer", json!({}));
    }

    /// Returns the new tip of the base.
    pub fn merge(self, how: Merge) -> String {
        self.github.state().merge(self.number, how)
    }

    /// Returns the commit that the merge queue wants checked.
    pub fn enqueue(self) -> String {
        self.github.state().enqueue(self.number)
    }

    /// Writes in the conversation, and returns the comment's id.
    pub fn comment(self, login: &str, text: &str) -> u64 {
        self.github.state().post(Comment::new(self.number, login, text))
    }

    /// Starts a thread on `line` of the head, which must be in the diff.
    #[track_caller]
    pub fn review_comment(self, login: &str, path: &str, line: u64, text: &str) -> u64 {
        let (head, mut state) = (self.head(), self.github.state());
        let anchor = state.anchor(self.number, &head, &json!({"path": path, "line": line}));
        let anchor = anchor.expect("a line in the diff");
        state.post_alone(Comment { anchor, ..Comment::new(self.number, login, text) })
    }

    /// Adds to the thread that holds `comment`.
    pub fn reply(self, login: &str, comment: u64, text: &str) -> u64 {
        self.github.state().reply(comment, login, text)
    }

    /// Edits a comment of either kind.
    pub fn edit_comment(self, login: &str, comment: u64, text: &str) {
        self.github.state().edit_comment(comment, login, text);
    }

    pub fn react(self, login: &str, comment: u64, content: &str) {
        self.github.state().react(comment, login, content).unwrap();
    }

    pub fn resolve(self, login: &str, comment: u64) {
        self.github.state().resolve(comment, login, true);
    }

    pub fn unresolve(self, login: &str, comment: u64) {
        self.github.state().resolve(comment, login, false);
    }

    /// The App's newest check run on the head.
    fn check(self) -> Check {
        let (head, state) = (self.head(), self.github.state());
        let ours = |check: &&Check| check.login == BOT && check.run["head_sha"] == head;
        state.checks.iter().rfind(ours).expect("a check run on the head").clone()
    }

    /// Presses "Re-run". The run itself stays as it is.
    pub fn rerun_check(self, login: &str) {
        let check = self.check();
        self.github.state().check_event(&check, "rerequested", login, json!({}));
    }

    /// Presses "Re-run all checks".
    pub fn rerun_suite(self, login: &str) {
        let check = self.check();
        self.github.state().suite_event(&check, "rerequested", login);
    }

    /// Presses a button that the check run offers.
    pub fn press(self, login: &str, identifier: &str) {
        let check = self.check();
        assert!(check.actions.iter().any(|action| action["identifier"] == identifier));
        let button = json!({"requested_action": {"identifier": identifier}});
        self.github.state().check_event(&check, "requested_action", login, button);
    }
}
