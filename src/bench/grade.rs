//! The judge of a run. It matches candidates to known bugs, and can label each one. It sees them in
//! the order of the code, with no sign of their votes or of what the validator said.

use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::case::Bug;
use crate::agent::{Answer, Crew, lenient, quoted};
use crate::budget::Role;
use crate::diff::{clip, one_line};
use crate::model::Prefix;
use crate::review::Bucket;

/// The candidates that one conversation labels. Each needs some research.
const BATCH: usize = 8;
const MAX_TEXT_BYTES: usize = 6_000;
const MAX_DIFF_BYTES: usize = 60_000;

/// Say which findings report each known bug, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Matches {
    /// One for each known bug, in their order.
    #[serde(deserialize_with = "lenient")]
    bugs: Vec<Match>,
}

#[derive(Deserialize, JsonSchema)]
struct Match {
    /// In a sentence: why those findings report it, or why the nearest does not.
    #[expect(
        dead_code,
        reason = "it is asked for so that the model thinks, and is in the exchange"
    )]
    reason: Option<String>,
    /// The numbers of the findings that report it.
    #[serde(deserialize_with = "lenient")]
    findings: Vec<usize>,
}

impl Answer for Matches {
    const TOOL: &str = "report_matches";
    const PROMPT: &str = include_str!("prompts/match.md");
    const ROLE: Role = Role::Grade;
    const RESEARCHES: bool = false;
}

/// Label every finding, and end your work.
#[derive(Deserialize, JsonSchema)]
struct Labels {
    /// One for each finding, in their order.
    #[serde(deserialize_with = "lenient")]
    labels: Vec<Labelled>,
}

/// What a candidate is worth, and why.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Labelled {
    /// In a sentence or two: the code that decides it.
    #[serde(default)]
    pub reason: String,
    /// What it is.
    #[serde(deserialize_with = "lenient")]
    pub label: Label,
}

/// Whether a candidate deserves a comment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[expect(missing_docs, reason = "prompts/label.md defines them")]
pub enum Label {
    Real,
    Minor,
    False,
}

impl Answer for Labels {
    const TOOL: &str = "report_labels";
    const PROMPT: &str = include_str!("prompts/label.md");
    const ROLE: Role = Role::Grade;
}

/// Grades the candidates of one review.
pub(super) struct Grader<'a> {
    pub crew: Crew<'a>,
    pub candidates: &'a [Bucket],
    /// Takes the name and the text of each conversation.
    pub keep: &'a dyn Fn(&str, &str) -> Result<()>,
}

impl Grader<'_> {
    /// For each of `bugs`, the indexes of the candidates that report it.
    pub async fn matches(&self, bugs: &[Bug]) -> Result<Vec<Vec<usize>>> {
        if bugs.is_empty() || self.candidates.is_empty() {
            return Ok(vec![Vec::new(); bugs.len()]);
        }
        let bug = |(number, Bug { path, start_line, description }): (usize, &Bug)| {
            let line = start_line.map(|line| format!(":{line}")).unwrap_or_default();
            let place = path.as_ref().map(|path| format!(", at {}{line}", one_line(path)));
            let description = quoted(&self.crew.tidy(description, MAX_TEXT_BYTES));
            format!("# Known bug {number}{}\n\n{description}\n", place.unwrap_or_default())
        };
        let (known, order) = (Prefix::new((1..).zip(bugs).map(bug).collect()), self.order());
        let fits = |Matches { bugs: answers }: &Matches| {
            let mut numbers = answers.iter().flat_map(|answer| &answer.findings);
            answers.len() == bugs.len() && numbers.all(|number| (1..=order.len()).contains(number))
        };
        let Matches { bugs } = self.ask("judge", known, self.list(&order), fits).await?;
        let indexes =
            |found: Match| found.findings.iter().map(|number| order[number - 1]).collect();
        Ok(bugs.into_iter().map(indexes).collect())
    }

    /// The label of each candidate.
    pub async fn labels(&self) -> Result<Vec<Labelled>> {
        let order = self.order();
        let size = order.len().div_ceil(order.len().div_ceil(BATCH).max(1)).max(1);
        let label = async |(number, batch): (usize, &[usize])| {
            let fits = |answer: &Labels| answer.labels.len() == batch.len();
            self.ask(&format!("labeller-{number}"), self.change(batch), self.list(batch), fits)
                .await
        };
        let batches = try_join_all((1..).zip(order.chunks(size)).map(label)).await?;
        let mut labels: Vec<_> =
            order.iter().zip(batches.into_iter().flat_map(|it| it.labels)).collect();
        labels.sort_by_key(|(index, _)| **index);
        let tidy =
            |(_, it): (_, Labelled)| Labelled { reason: self.crew.tidy(&it.reason, 600), ..it };
        Ok(labels.into_iter().map(tidy).collect())
    }

    /// An answer that `fits`, after one correction at most.
    async fn ask<A: Answer>(
        &self,
        name: &str,
        shared: Arc<Prefix>,
        task: String,
        fits: impl Fn(&A) -> bool,
    ) -> Result<A> {
        let mut agent = self.crew.agent::<A>(0, shared, task);
        let mut answer = agent.answer().await;
        if answer.as_ref().is_ok_and(|answer| !fits(answer)) {
            agent.object("Give exactly one entry for each item, and use only the numbers that you were shown.");
            answer = agent.answer().await;
        }
        (self.keep)(name, &agent.transcript())?;
        match answer? {
            answer if fits(&answer) => Ok(answer),
            _ => bail!("the judge did not answer for each item"),
        }
    }

    fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.candidates.len()).collect();
        order.sort_by_key(|index| {
            let Bucket { location, title, .. } = &self.candidates[*index];
            (&location.path, location.start_line, title)
        });
        order
    }

    fn list(&self, indexes: &[usize]) -> String {
        let finding = |(number, index): (usize, &usize)| {
            let Bucket { location, title, description, .. } = &self.candidates[*index];
            let place = one_line(&location.to_string());
            format!(
                "# Finding {number}, at {place}\n\n{}>\n{}\n",
                quoted(title),
                quoted(description)
            )
        };
        (1..).zip(indexes).map(finding).collect()
    }

    /// What the author said, and the diff of the files that the candidates of `batch` are in.
    fn change(&self, batch: &[usize]) -> Arc<Prefix> {
        let workspace = self.crew.workspace;
        let intent = quoted(&self.crew.tidy(&workspace.code.checkout().intent, MAX_TEXT_BYTES));
        let (files, room) =
            (workspace.diff.files(), (self.crew.room(Role::Grade) / 3).min(MAX_DIFF_BYTES));
        let paths: String =
            files.iter().map(|file| format!("- {}\n", one_line(&file.path))).collect();
        let is_named =
            |path: &str| batch.iter().any(|index| self.candidates[*index].location.path == path);
        let diff: String = files
            .iter()
            .filter(|file| is_named(&file.path))
            .map(|file| file.render(|_| true))
            .collect();
        Prefix::new(format!(
            "# What the author says\n\n{intent}\n# Changed files\n\n{}\n# Part of the diff\n\nread_diff shows the rest.\n\n{}\n",
            clip(&paths, MAX_TEXT_BYTES),
            clip(&diff, room)
        ))
    }
}
