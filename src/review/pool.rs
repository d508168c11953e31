//! The end of step 3: the juries of two bundles can meet one bug from either end, and then their
//! buckets are pooled. Within a file, words decide that. Across files they cannot tell one bug from
//! one mistake made twice, so a model is asked about those that read alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::brief::quoted;
use super::bucket::{self, Bar, Report};
use super::find::{Candidate, Panel};
use super::plan::Session;
use crate::agent::{Answer, lenient};
use crate::budget::Role;
use crate::diff::one_line;
use crate::model::Prefix;

/// The best-supported buckets that are compared across files. They take about 15,000 tokens.
const MAX_COMPARED: usize = 100;

/// Say which reports are of one bug, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Repeats {
    /// For each bug that is reported more than once, the numbers of its reports.
    #[serde(deserialize_with = "lenient")]
    groups: Vec<Vec<usize>>,
}

impl Answer for Repeats {
    const TOOL: &str = "report_repeats";
    const PROMPT: &str = include_str!("prompts/pool.md");
    const ROLE: Role = Role::Merge;
    const RESEARCHES: bool = false;
}

/// The reports of one bug.
#[derive(Default)]
pub(super) struct Poll<'a> {
    /// The most typical comes first.
    pub candidates: Vec<&'a Candidate>,
    /// How many passes finished in each jury that they come from, by its bundle.
    juries: BTreeMap<usize, usize>,
}

impl<'a> Poll<'a> {
    /// How many passes could have voted.
    pub fn passes(&self) -> usize {
        self.juries.values().sum()
    }

    fn report(&self) -> Report<'a> {
        Report::of(self.candidates[0].bundle, &self.candidates[0].finding)
    }
}

/// The buckets of all `panels`.
pub(super) async fn pool<'a>(session: &Session<'_>, panels: &'a [Panel<'_>]) -> Vec<Poll<'a>> {
    let mut by_path: BTreeMap<&str, Vec<Poll<'a>>> = BTreeMap::new();
    for panel in panels {
        for candidates in bucket::candidates(&panel.candidates) {
            let juries = [(panel.bundle.number, panel.finished)].into();
            let path = &candidates[0].finding.location.path;
            by_path.entry(path).or_default().push(Poll { candidates, juries });
        }
    }
    let within = |mut polls: Vec<Poll<'a>>| {
        polls.sort_by_key(|poll| Reverse(poll.candidates.len()));
        let groups =
            bucket::buckets(&polls.iter().map(Poll::report).collect::<Vec<_>>(), Bar::EARLIER);
        join(polls, groups)
    };
    let mut polls: Vec<Poll<'a>> = by_path.into_values().flat_map(within).collect();
    polls.sort_by_key(|poll| Reverse(poll.candidates.len()));
    let groups = repeats(session, &polls[..polls.len().min(MAX_COMPARED)]).await;
    join(polls, groups)
}

/// The indexes of those `polls` that a model holds to be one bug. If it fails, all stay apart.
async fn repeats(session: &Session<'_>, polls: &[Poll<'_>]) -> Vec<Vec<usize>> {
    let reports: Vec<Report<'_>> = polls.iter().map(Poll::report).collect();
    let alike = bucket::alike_across_sources(&reports);
    if alike.is_empty() {
        return Vec::new();
    }
    let entry = |(number, index): (usize, &usize)| {
        let finding = &polls[*index].candidates[0].finding;
        let place = one_line(&finding.location.to_string());
        format!(
            "# Report {number}, at {place}\n\n{}>\n{}\n",
            quoted(&finding.title),
            quoted(&finding.description)
        )
    };
    let list = Prefix::new((1..).zip(&alike).map(entry).collect());
    let mut agent = session.crew.agent::<Repeats>(0, list, String::new());
    let groups = agent.answer().await.map(|answer| answer.groups).unwrap_or_default();
    session.dismiss(&agent, "repeats");
    let index = |number: &usize| alike.get(number.checked_sub(1)?).copied();
    groups.iter().map(|group| group.iter().filter_map(index).collect()).collect()
}

/// `polls`, with each of `groups` made one. The first of a group speaks for it.
fn join(mut polls: Vec<Poll<'_>>, groups: Vec<Vec<usize>>) -> Vec<Poll<'_>> {
    for mut group in groups {
        group.sort_unstable();
        let mut joined = Poll::default();
        for Poll { candidates, juries } in
            group.iter().map(|index| std::mem::take(&mut polls[*index]))
        {
            joined.candidates.extend(candidates);
            joined.juries.extend(juries);
        }
        if let Some(&first) = group.first() {
            polls[first] = joined;
        }
    }
    polls.retain(|poll| !poll.candidates.is_empty());
    polls
}
