//! What a story can see of GitHub, in the API's shapes and oldest first.

use serde_json::{Value, json};

use super::call::text;
use super::checks::Check;
use super::shapes::with;
use super::{ACTIONS_BOT, BOT, GitHub, LOGIN, PullRequest, git_in};

impl GitHub {
    /// The reviews of the newest pull request.
    pub fn reviews(&self) -> Vec<Value> {
        self.newest().reviews()
    }

    /// Its inline comments.
    pub fn comments(&self) -> Vec<Value> {
        self.newest().review_comments()
    }

    /// The text of its summary.
    #[track_caller]
    pub fn summary(&self) -> String {
        self.newest().summary()
    }

    /// The text of each inline comment.
    pub fn bodies(&self) -> Vec<String> {
        self.comments().iter().map(|comment| text(&comment["body"]).into()).collect()
    }

    /// The check runs on a commit, each with its `annotations` and `actions` too.
    pub fn check_runs(&self, sha: &str) -> Vec<Value> {
        let state = self.state();
        let show = |check: &Check| {
            let more = json!({"annotations": check.annotations, "actions": check.actions});
            with([state.check_json(check), more])
        };
        state.checks.iter().filter(|check| check.run["head_sha"] == sha).map(show).collect()
    }

    /// That of the commit's one check run, leaving out those of [`PullRequest::run_ci`].
    #[track_caller]
    pub fn check_state(&self, sha: &str) -> String {
        let mut runs = self.check_runs(sha);
        runs.retain(|run| !self.state().ci.ran(run));
        let [run] = &runs[..] else { panic!("{runs:#?}") };
        run["conclusion"].as_str().unwrap_or(text(&run["status"])).into()
    }

    pub fn statuses(&self, sha: &str) -> Vec<Value> {
        let state = self.state();
        state
            .statuses
            .iter()
            .filter(|(on, _)| on == sha)
            .map(|(_, status)| status.clone())
            .collect()
    }

    /// Their short names, sorted.
    pub fn branches(&self) -> Vec<String> {
        let refs = self.state().refs("refs/heads/");
        refs.iter().map(|(name, _)| name["refs/heads/".len()..].into()).collect()
    }

    /// The exact text of `path` in a branch or a commit.
    #[track_caller]
    pub fn file(&self, rev: &str, path: &str) -> String {
        let mut git = git_in(&self.state().git_dir);
        let output = git.args(["cat-file", "blob", &format!("{rev}:{path}")]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Without the newline at its end.
    #[track_caller]
    pub fn commit_message(&self, rev: &str) -> String {
        let message = self.state().try_git(&["log", "-1", "--format=%B", rev, "--"]);
        message.unwrap()
    }

    /// Of the pull requests, open or not.
    pub fn pull_numbers(&self) -> Vec<u64> {
        self.numbers(true)
    }

    /// Of the plain issues, open or not.
    pub fn issue_numbers(&self) -> Vec<u64> {
        self.numbers(false)
    }

    fn numbers(&self, pulls: bool) -> Vec<u64> {
        let state = self.state();
        state.issues.iter().filter(|it| it.pull.is_some() == pulls).map(|it| it.number).collect()
    }

    /// Each installation token: the body that asked for it, with `token` added.
    pub fn tokens(&self) -> Vec<Value> {
        let state = self.state();
        let tokens = state.app.tokens.iter();
        tokens
            .map(|minted| with([minted.narrowing.clone(), json!({"token": minted.token})]))
            .collect()
    }

    /// The last manifest that was accepted, or null.
    pub fn manifest(&self) -> Value {
        self.state().app.manifest.clone()
    }

    /// Empty if the App's manifest asked for no webhooks.
    pub fn webhook_secret(&self) -> String {
        self.state().app.webhook_secret.clone().unwrap_or_default()
    }

    /// The requests so far, without git's.
    pub fn api_calls(&self) -> Vec<String> {
        let mut requests = self.state().requests.clone();
        requests.retain(|request| !request.contains(" /acme/shop.git/"));
        requests
    }

    /// What would fail the story at its end, and now will not.
    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut self.state().violations)
    }
}

impl PullRequest<'_> {
    pub fn url(self) -> String {
        let state = self.github.state();
        state.web(&state.issue(self.number).unwrap().page())
    }

    /// As the API shows a pull request, or else a plain issue.
    pub fn json(self) -> Value {
        let state = self.github.state();
        match state.pull(self.number) {
            Ok(_) => state.pull_json(self.number),
            Err(_) => state.issue_json(self.number),
        }
    }

    pub fn labels(self) -> Vec<String> {
        self.github.state().issue(self.number).unwrap().labels.clone()
    }

    pub fn head(self) -> String {
        self.github.state().pull(self.number).unwrap().head.clone()
    }

    /// Without the empty ones around lone comments and replies, which the API does list.
    pub fn reviews(self) -> Vec<Value> {
        let mut reviews = self.github.state().pull(self.number).unwrap().reviews.clone();
        reviews.retain(|review| review["body"] != "");
        reviews
    }

    /// The text of our one summary.
    #[track_caller]
    pub fn summary(self) -> String {
        let mut ours = self.said();
        ours.retain(|body| body.starts_with("**bugjury** ·"));
        assert_eq!(ours.len(), 1, "{ours:#?}");
        ours.remove(0)
    }

    /// What the App, the Action or the token's user wrote in the conversation.
    pub fn said(self) -> Vec<String> {
        let is_ours =
            |comment: &&Value| [BOT, ACTIONS_BOT, LOGIN].contains(&text(&comment["user"]["login"]));
        self.issue_comments()
            .iter()
            .filter(is_ours)
            .map(|comment| text(&comment["body"]).into())
            .collect()
    }

    /// The first comment of each thread.
    pub fn threads(self) -> Vec<u64> {
        let comments = self.review_comments();
        comments
            .iter()
            .filter(|it| it["in_reply_to_id"].is_null())
            .map(|it| it["id"].as_u64().unwrap())
            .collect()
    }

    /// The conclusion of the head's one check run, or else its status.
    #[track_caller]
    pub fn check_state(self) -> String {
        self.github.check_state(&self.head())
    }

    pub fn issue_comments(self) -> Vec<Value> {
        self.comments(false)
    }

    pub fn review_comments(self) -> Vec<Value> {
        self.comments(true)
    }

    fn comments(self, inline: bool) -> Vec<Value> {
        let state = self.github.state();
        state.comments_on(self.number, inline).map(|comment| state.comment_json(comment)).collect()
    }

    /// Those on the head.
    pub fn check_runs(self) -> Vec<Value> {
        self.github.check_runs(&self.head())
    }

    /// Those on the head.
    pub fn statuses(self) -> Vec<Value> {
        self.github.statuses(&self.head())
    }

    /// The content of each reaction to a comment of either kind, such as `eyes`.
    pub fn reactions(self, comment: u64) -> Vec<String> {
        let state = self.github.state();
        let reactions = &state.comment(comment).unwrap().reactions;
        reactions.iter().map(|reaction| text(&reaction["content"]).into()).collect()
    }

    /// Whether the thread that holds `comment` is resolved.
    pub fn is_resolved(self, comment: u64) -> bool {
        let state = self.github.state();
        state.comment(state.comment(comment).unwrap().thread()).unwrap().resolver.is_some()
    }
}
