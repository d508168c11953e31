//! What moves refs, with real git: pushes, merges and the merge queue.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::call::{Call, Outcome, error, ok, text};
use super::{Origin, Repo, State, git_in};

#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    Commit,
    Squash,
}

impl State {
    /// Runs git in the bare repository.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.try_git(args).unwrap_or_else(|problem| panic!("{args:?}: {problem}"))
    }

    pub(super) fn try_git(&self, args: &[&str]) -> Result<String, String> {
        let output = git_in(&self.git_dir).args(args).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    /// The commit that `name` stands for.
    pub(super) fn commit(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        self.try_git(&["rev-parse", "--verify", "--end-of-options", &name]).ok()
    }

    /// The commit of the branch with just this name.
    pub(super) fn tip(&self, branch: &str) -> Option<String> {
        self.try_git(&["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")]).ok()
    }

    /// The name and commit of each ref that starts with `prefix`.
    pub(super) fn refs(&self, prefix: &str) -> Vec<(String, String)> {
        let all = self.git(&["for-each-ref", "--format=%(refname) %(objectname)"]);
        let refs = all.lines().filter(|line| line.starts_with(prefix));
        refs.filter_map(|line| line.split_once(' ')).map(|(a, b)| (a.into(), b.into())).collect()
    }

    /// Takes the branches of `repo`, but for those that are merely behind, as after a merge here.
    /// The one it is on is forced to be the head of `pull`.
    pub(super) fn receive(&mut self, repo: &Repo, pull: Option<u64>) {
        let mut specs = Vec::new();
        let own = pull.map(|number| {
            let pull = self.pull(number).unwrap();
            specs.push(format!("+HEAD:refs/pull/{number}/head"));
            let name = format!("refs/heads/{}", pull.branch);
            if pull.origin == Origin::Branch || pull.branch == pull.base {
                specs.push(format!("+HEAD:{name}"));
            }
            name
        });
        let ours = self.refs("refs/heads/");
        let theirs = repo.git(&["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads"]);
        for (name, sha) in theirs.lines().filter_map(|line| line.split_once(' ')) {
            let holds = |(known, tip): &(String, String)| {
                known == name
                    && (tip == sha
                        || self.try_git(&["merge-base", "--is-ancestor", sha, tip]).is_ok())
            };
            if own.as_deref() != Some(name) && !self.is_forked(name) && !ours.iter().any(holds) {
                specs.push(format!("+{name}:{name}"));
            }
        }
        if !specs.is_empty() {
            let specs: Vec<_> = specs.iter().map(String::as_str).collect();
            repo.git(&[&["push", "--quiet", self.git_dir.to_str().unwrap()], &specs[..]].concat());
        }
        self.follow_refs();
    }

    /// Whether the branch `name` belongs to a fork, and is nobody's base.
    fn is_forked(&self, name: &str) -> bool {
        let name = name.trim_start_matches("refs/heads/");
        let pulls = || self.issues.iter().filter_map(|issue| issue.pull.as_ref());
        pulls().any(|pull| pull.branch == name && pull.origin != Origin::Branch)
            && pulls().all(|pull| pull.base != name)
    }

    /// Brings every open pull request up to date with its branches.
    pub(super) fn follow_refs(&mut self) {
        self.follow_refs_as(None);
    }

    /// Without a `pusher`, each is taken to have been moved by its author.
    pub(super) fn follow_refs_as(&mut self, pusher: Option<&str>) {
        let refs = self.refs("refs/");
        let tip = |name: String| refs.iter().find(|known| known.0 == name).expect(&name).1.clone();
        let moved = self.open_pulls().filter_map(|(number, pull)| {
            let head = tip(match pull.origin {
                Origin::Branch => format!("refs/heads/{}", pull.branch),
                _ => format!("refs/pull/{number}/head"),
            });
            let base = tip(format!("refs/heads/{}", pull.base));
            (base != pull.base_tip || head != pull.head).then_some((number, base, head))
        });
        for (number, base, head) in moved.collect::<Vec<_>>() {
            let before = self.pull_mut(number).head.clone();
            self.work_out(number, base, head.clone());
            self.move_anchors(number);
            if !before.is_empty() && before != head {
                self.dequeue(number);
                let author = self.touch(number).author.clone();
                let ends = json!({"before": before, "after": head});
                self.pull_event(number, "synchronize", pusher.unwrap_or(&author), ends);
            }
        }
    }

    fn work_out(&mut self, number: u64, base: String, head: String) {
        self.git(&["update-ref", &format!("refs/pull/{number}/head"), &head]);
        let commits = self.git(&["rev-list", &format!("{base}..{head}")]);
        let range = format!("{base}...{head}");
        let counts = self.try_git(&["diff", "--numstat", "-z", "--no-renames", &range]);
        let file = |row: &str| {
            let [gained, lost, path] = row.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some((path.into(), gained.parse().unwrap_or(0), lost.parse().unwrap_or(0)))
        };
        let merge = self.join(&base, &head, Merge::Commit, &format!("Merge {head} into {base}"));
        if let Some(merge) = &merge {
            self.git(&["update-ref", &format!("refs/pull/{number}/merge"), merge]);
        }
        let pull = self.pull_mut(number);
        pull.commits = commits.lines().map(Into::into).collect();
        pull.files = counts.unwrap_or_default().split('\0').filter_map(file).collect();
        (pull.base_tip, pull.head, pull.merge_commit) = (base, head, merge);
    }

    /// A new commit that brings `head` into `base`, unless they conflict.
    fn join(&self, base: &str, head: &str, how: Merge, message: &str) -> Option<String> {
        let tree = self.try_git(&["merge-tree", "--write-tree", base, head]).ok()?;
        let second: &[&str] = if how == Merge::Commit { &["-p", head] } else { &[] };
        Some(self.git(&[&["commit-tree", &tree, "-m", message, "-p", base], second].concat()))
    }

    pub(super) fn merge(&mut self, number: u64, how: Merge) -> String {
        let (pull, message) = (self.pull(number).unwrap(), format!("Merge pull request #{number}"));
        let sha = self.join(&pull.base_tip, &pull.head, how, &message).expect("no conflict");
        self.git(&["update-ref", &format!("refs/heads/{}", pull.base), &sha]);
        let pull = self.pull_mut(number);
        (pull.merged, pull.merge_commit) = (true, Some(sha.clone()));
        self.close(number, "maintainer");
        self.follow_refs_as(Some("maintainer"));
        sha
    }

    pub(super) fn close(&mut self, number: u64, login: &str) {
        if self.pull(number).is_ok() {
            self.dequeue(number);
        }
        let issue = self.touch(number);
        assert!(issue.closed.replace(issue.updated.clone()).is_none(), "already closed");
        self.issue_event(number, "closed", login, json!({}));
    }

    /// Puts a pull request behind those already queued. The ref is named for what it stands on.
    pub(super) fn enqueue(&mut self, number: u64) -> String {
        self.dequeue(number);
        let pull = self.pull(number).unwrap();
        let prefix = format!("refs/heads/gh-readonly-queue/{}/", pull.base);
        let queue = self.refs(&prefix);
        let last = queue.iter().find(|(_, sha)| queue.iter().all(|(name, _)| !name.ends_with(sha)));
        let base = last.map_or(&pull.base_tip, |(_, sha)| sha);
        let message = format!("Merge pull request #{number} from {}", pull.branch);
        let sha = self.join(base, &pull.head, Merge::Commit, &message).expect("no conflict");
        let name = format!("{prefix}pr-{number}-{base}");
        self.git(&["update-ref", &name, &sha]);
        let group = json!({
            "head_sha": sha, "head_ref": name, "head_commit": self.commit_json(&sha),
            "base_sha": base, "base_ref": format!("refs/heads/{}", pull.base),
        });
        self.pull_event(number, "enqueued", "maintainer", json!({}));
        self.event("merge_group", "checks_requested", "maintainer", json!({"merge_group": group}));
        sha
    }

    fn dequeue(&self, number: u64) {
        let base = &self.pull(number).unwrap().base;
        for (name, _) in self.refs(&format!("refs/heads/gh-readonly-queue/{base}/pr-{number}-")) {
            self.git(&["update-ref", "-d", &name]);
        }
    }

    pub(super) fn commit_json(&self, sha: &str) -> serde_json::Value {
        let shown = self.git(&["show", "--no-patch", "--format=%T %B", sha]);
        let (tree, message) = shown.split_once(' ').unwrap();
        let author = json!({"name": "author", "email": "author@example.com"});
        json!({
            "id": sha, "tree_id": tree, "message": message, "timestamp": self.now(),
            "author": author, "committer": author,
        })
    }
}

pub(super) fn matching_refs(state: &mut State, call: &Call) -> Outcome {
    let show = |(name, sha): (String, String)| {
        let object =
            json!({"type": "commit", "sha": sha, "url": state.api(&format!("git/commits/{sha}"))});
        let url = state.api(&format!("git/{name}"));
        json!({"ref": name, "node_id": format!("REF_{sha}"), "url": url, "object": object})
    };
    ok(state.refs(&format!("refs/{}", call.args["ref"])).into_iter().map(show).collect())
}

pub(super) fn get(state: &mut State, call: &Call) -> Outcome {
    let name = &call.args["branch"];
    let sha = state.tip(name).ok_or_else(|| error(404, "Branch not found"))?;
    let (shown, url) = (state.commit_json(&sha), state.api(&format!("commits/{sha}")));
    let link =
        |kind: &str, sha: &str| json!({"sha": sha, "url": state.api(&format!("{kind}/{sha}"))});
    let parents = state.git(&["show", "--no-patch", "--format=%P", &sha]);
    let parents: Vec<_> = parents.split_whitespace().map(|sha| link("commits", sha)).collect();
    let commit = json!({
        "sha": sha, "node_id": format!("C_{sha}"), "url": url, "parents": parents,
        "html_url": state.web(&format!("commit/{sha}")), "comments_url": format!("{url}/comments"),
        "author": state.user("author"), "committer": state.user("author"),
        "commit": {
            "author": shown["author"], "committer": shown["committer"], "comment_count": 0,
            "message": shown["message"], "tree": link("git/trees", text(&shown["tree_id"])),
            "url": state.api(&format!("git/commits/{sha}")),
        },
    });
    let protected = state.protected.contains(&format!("refs/heads/{name}"));
    let encoded = utf8_percent_encode(name, NON_ALPHANUMERIC);
    let url = state.api(&format!("branches/{encoded}"));
    ok(json!({
        "name": name, "commit": commit, "protected": protected,
        "protection": {"enabled": protected}, "protection_url": format!("{url}/protection"),
        "_links": {"self": url, "html": state.web(&format!("tree/{encoded}"))},
    }))
}
