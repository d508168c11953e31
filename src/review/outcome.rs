//! The result of a review. Whatever was not read or not judged is named in it.

use serde::{Deserialize, Serialize};
use strum::Display;

use super::find::Panel;
use super::{Plan, SkipReason, Skipped, candour};
use crate::budget::{Cap, Refusal, Usage};
use crate::diff::FileStatus;
use crate::finding::{Dropped, Finding};
use crate::git::{Checkout, ObjectId};
use crate::rules::Mistake;

/// How much of a review was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    /// All of it.
    Complete,
    /// Some code was not read by a whole jury, or some candidate was not judged.
    Partial,
    /// No pass finished.
    Failed,
    /// No model was asked: only the structural rules ran.
    RulesOnly,
}

/// One file of the change, reviewed or not.
#[derive(Clone, Debug, Serialize)]
pub struct FileSummary {
    /// Its path after the change, or before it if it was deleted.
    pub path: String,
    /// What the change did to it.
    pub status: FileStatus,
    /// How many lines were added or removed.
    pub changed_lines: usize,
    /// Whether its changes were read.
    pub reviewed: bool,
}

/// What a review found. Its JSON form is the output of `--format json`.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    /// How much was done.
    pub status: Status,
    /// What was reviewed, in a few words.
    pub change: String,
    /// The commit or tree before the change.
    pub base: ObjectId,
    /// The commit or tree after it.
    pub head: ObjectId,
    /// The confirmed findings, most severe first.
    pub findings: Vec<Finding>,
    /// Every other candidate.
    pub dropped: Vec<Dropped>,
    /// Every file of the change.
    pub files: Vec<FileSummary>,
    /// The files that were not read, or not in full.
    pub skipped: Vec<Skipped>,
    /// Why the review is not complete, a sentence each.
    pub problems: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// What could not be understood in the settings and rules.
    pub mistakes: Vec<Mistake>,
    /// How many passes finished, over all bundles.
    pub passes: usize,
    /// What the model calls used.
    pub usage: Usage,
    /// The cap on money that kept it from being complete, if one did.
    pub capped: Option<Cap>,
    /// What the change does, in up to three lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub synopsis: Vec<String>,
    /// Whether the jury was made smaller, or hurried, to stay within a cap.
    #[serde(skip)]
    pub is_shrunk: bool,
    /// Whether an outage of the model left a candidate unjudged.
    #[serde(skip)]
    pub lost_a_verdict: bool,
    /// The head of an earlier review, if the jury read only what is new since.
    #[serde(skip)]
    pub since: Option<ObjectId>,
    /// Which earlier findings, by their index, are fixed.
    #[serde(skip)]
    pub fixed: Vec<usize>,
}

impl Review {
    /// A review of `checkout` that has found nothing yet.
    pub fn new(checkout: &Checkout) -> Self {
        Self {
            status: Status::Complete,
            change: checkout.label.clone(),
            base: checkout.base.clone(),
            head: checkout.head.clone(),
            findings: Vec::new(),
            dropped: Vec::new(),
            files: Vec::new(),
            skipped: Vec::new(),
            problems: Vec::new(),
            notes: checkout.notes.clone(),
            mistakes: Vec::new(),
            passes: 0,
            usage: Usage::default(),
            capped: None,
            synopsis: Vec::new(),
            is_shrunk: false,
            lost_a_verdict: false,
            since: None,
            fixed: Vec::new(),
        }
    }

    /// Records something that keeps the review from being complete.
    pub(super) fn fall_short(&mut self, problem: String) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Records something that the user should know.
    pub(super) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    /// Records how the jury on one bundle fared.
    pub(super) fn note_panel(&mut self, panel: &Panel<'_>) {
        self.passes += panel.finished;
        let lines = panel
            .synopsis
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| line.trim_start_matches(['-', '*', ' ']));
        let room = if panel.bundle.is_whole { 3 } else { 1.min(3 - self.synopsis.len()) };
        self.synopsis.extend(lines.filter(|line| !line.is_empty()).take(room).map(str::to_owned));
        self.dropped.extend_from_slice(&panel.rejected);
        panel.notes.iter().for_each(|note| self.note(note));
        let Some(failure) = &panel.failure else { return };
        self.fall_short(failure.to_string());
        let reason =
            if panel.finished == 0 { SkipReason::NotReviewed } else { SkipReason::FewerPasses };
        self.skipped
            .extend(panel.bundle.paths().map(|path| Skipped { path: path.to_owned(), reason }));
    }

    pub(super) fn conclude(mut self, plan: &Plan<'_>) -> Self {
        let usage = plan.budget.usage();
        plan.models.inspect(|models| candour::disclose(models, &usage, &mut self));
        self.findings.sort_by_cached_key(Finding::rank);
        self.dropped.sort_by_cached_key(|dropped| dropped.finding.rank());
        self.skipped.sort();
        self.skipped.dedup();
        let unread = |path: &String| {
            self.skipped
                .binary_search(&Skipped { path: path.clone(), reason: SkipReason::NotReviewed })
                .is_ok()
        };
        self.files.iter_mut().for_each(|file| file.reviewed &= !unread(&file.path));
        let has_gap = self.skipped.iter().any(Skipped::is_gap);
        let was_tried =
            self.skipped.iter().any(|skipped| skipped.reason == SkipReason::NotReviewed);
        self.status = match (has_gap || !self.problems.is_empty(), was_tried && self.passes == 0) {
            (_, true) => Status::Failed,
            (true, false) => Status::Partial,
            (false, false) => self.status,
        };
        let capped =
            self.capped.or(plan.budget.refused_by()).filter(|_| self.status != Status::Complete);
        capped.into_iter().for_each(|cap| self.fall_short(Refusal::Capped(cap).to_string()));
        Self { usage, capped, ..self }
    }
}
