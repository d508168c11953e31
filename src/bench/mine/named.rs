//! Finds the commit that a fix's message blames.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use crate::git::{Logged, ObjectId};

/// A commit or a pull request that a message names as the cause.
#[derive(Debug, PartialEq)]
enum Mention<'a> {
    Commit(&'a str),
    Pull(&'a str),
}

fn mentions(message: &str) -> impl Iterator<Item = Mention<'_>> {
    // "Fixes #12" closes an issue, and so only an id counts after that word.
    static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?xi-u)
            \b fixes :? \s+ (?:commit \s+)? ([0-9a-f]{7,64}) \b
            | \b (?: (?:regress(?:ion|ed)|introduced|caused|broken?|bug) \s+ (?:in|by|from|since|with) | regressed-by )
              :? \s+ (?: (?:commit|pr|pull \s request) \s+ )? [`(\[]?
              (?: (?:https://[!-~]+/commit/)? ([0-9a-f]{7,64}) | (?:\#|https://[!-~]+/pulls?/) ([0-9]+) ) \b";
        Regex::new(pattern).expect("the pattern is fixed")
    });
    CAUSE.captures_iter(message).filter_map(|found| {
        let commit = found.get(1).or(found.get(2)).map(|id| Mention::Commit(id.as_str()));
        commit.or(found.get(3).map(|number| Mention::Pull(number.as_str())))
    })
}

/// The number of the pull request that `commit` merges, by the subjects that forges write.
fn pull_of(commit: &Logged) -> Option<&str> {
    let subject = commit.message.lines().next()?;
    let squashed = || Some(subject.strip_suffix(')')?.rsplit_once("(#")?.1);
    subject
        .strip_prefix("Merge pull request #")
        .and_then(|rest| rest.split(' ').next())
        .or_else(squashed)
}

/// Some commits, by their ids and by the pull requests that they merge.
pub(super) struct Index<'a> {
    commits: BTreeMap<&'a str, &'a Logged>,
    pulls: HashMap<&'a str, &'a Logged>,
}

impl<'a> Index<'a> {
    pub fn new(log: &'a [Logged]) -> Self {
        Self {
            commits: log.iter().map(|commit| (commit.id.as_str(), commit)).collect(),
            pulls: log.iter().filter_map(|commit| Some((pull_of(commit)?, commit))).collect(),
        }
    }

    pub fn get(&self, id: &ObjectId) -> Option<&'a Logged> {
        self.commits.get(id.as_str()).copied()
    }

    /// The first earlier commit that `fix` names as its cause.
    pub fn cause(&self, fix: &Logged) -> Option<&'a Logged> {
        let find = |mention: Mention<'_>| match mention {
            Mention::Pull(number) => self.pulls.get(number).copied(),
            Mention::Commit(start) => {
                let start = start.to_lowercase();
                let (id, commit) = self.commits.range::<&str, _>(start.as_str()..).next()?;
                id.starts_with(&start).then_some(*commit)
            }
        };
        mentions(&fix.message)
            .filter_map(find)
            .find(|cause| cause.id != fix.id && cause.time <= fix.time)
    }
}

#[cfg(test)]
mod tests {
    use super::Mention::*;
    use super::*;

    #[test]
    fn a_cause_is_read_however_it_is_named() {
        for (message, expected) in [
            (
                "Stop the leak\n\nFixes: 0fbf20f1c2d3 (\"Add a cache\")",
                Some(Commit("0fbf20f1c2d3")),
            ),
            ("This regressed in\ncommit ABCDEF1.", Some(Commit("ABCDEF1"))),
            (
                "A bug introduced by https://example.com/o/r/commit/abcdef12",
                Some(Commit("abcdef12")),
            ),
            ("Fix a regression from #812 (#820)", Some(Pull("812"))),
            ("Broke in https://example.com/o/r/pull/7/files", Some(Pull("7"))),
            ("Introduced in PR #3", Some(Pull("3"))),
            ("Fixes #12", None),
            ("A regression in 2.1.0, caused by a typo", None),
        ] {
            assert_eq!(mentions(message).next(), expected, "{message}");
        }
    }
}
