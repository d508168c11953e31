//! Where one pull request stands: its findings, what has been reviewed, and what people have
//! decided. It travels in our summary comment, so the Action needs no database.

mod remedy;

use std::ops::Range;

use jiff::Timestamp;
pub use remedy::{Proposal, Remedy, Stage};
use serde::{Deserialize, Serialize};

use crate::budget::{Cap, Sum};
use crate::diff::ellipsis;
use crate::finding::{DropReason, Finding, Location, Severity};
use crate::forge::CommentId;
use crate::git::ObjectId;
use crate::resolve::{Earlier, Ruling};
use crate::review::{Known, Review, Skipped, Status};

/// The most items kept of each list in an [`Outcome`].
const MAX_ITEMS: usize = 30;
const MAX_TEXT_BYTES: usize = 300;

/// The state of one pull request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Docket {
    /// Grows with each save, so that of two copies the newer is known.
    pub serial: u64,
    /// Every confirmed finding, in order of number.
    pub entries: Vec<Entry>,
    /// The last complete review.
    pub reviewed: Option<Reviewed>,
    /// What last became of a head.
    pub outcome: Option<Outcome>,
    /// What the change does, in up to three lines.
    pub synopsis: Vec<String>,
    /// Whether pushes go unreviewed.
    pub is_paused: bool,
    /// The head that may be merged as it is, and who said so.
    pub overridden: Option<(ObjectId, String)>,
    /// The least severity that blocks a merge.
    pub block_on: Option<Severity>,
    /// What all work on it has used.
    pub usage: Sum,
    /// What that counts for under its cap.
    pub spent_usd: f64,
    /// The heads whose check may still be running.
    pub running: Vec<ObjectId>,
    /// The experiment's variant that reviews it, or nothing.
    pub variant: String,
    /// Every request for a fix.
    pub remedies: Vec<Remedy>,
    /// The latest heads, and when each was first seen.
    pub heads: Vec<(ObjectId, Timestamp)>,
}

/// One finding, and what became of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// What people call it, from 1.
    pub number: u32,
    /// The finding as it was made.
    pub finding: Earlier,
    /// Where it was said.
    pub shown: Shown,
    /// Whether it is open.
    pub state: State,
    /// Whether it came from a marker that anyone could have written.
    #[serde(default)]
    pub is_hearsay: bool,
    /// The id of the review that found it, if there is a database.
    #[serde(default)]
    pub review: Option<i64>,
    /// The comment or review that it was posted in.
    #[serde(default)]
    pub post: Option<CommentId>,
    /// When its review began and when it was posted, in seconds since 1970.
    #[serde(default)]
    pub made: Range<i64>,
    /// The judgement at the merge.
    #[serde(default)]
    pub ruling: Option<Ruling>,
    /// Whether a fix of ours for it was merged.
    #[serde(default)]
    pub is_autofixed: bool,
}

/// Where a finding was said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shown {
    /// In a comment on its lines.
    Inline,
    /// In the summary.
    Listed,
    /// By this person, before us.
    RaisedBy(String),
}

/// Whether a finding is open.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// It is.
    Open,
    /// This commit fixed it.
    Fixed(ObjectId),
    /// Someone with write access closed it.
    Dismissed {
        /// Who.
        by: String,
        /// Their reason, if they gave one.
        why: String,
    },
}

/// A change that has been reviewed in full.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reviewed {
    /// Its merge base.
    pub base: ObjectId,
    /// Its head.
    pub head: ObjectId,
    /// The branch that it was to be merged into.
    pub base_branch: String,
}

/// What became of one head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// The head.
    pub head: ObjectId,
    /// The branch that it was to be merged into.
    pub base_branch: String,
    /// When this was settled.
    pub at: Timestamp,
    /// How far it got.
    pub standing: Standing,
    /// How many files the change has under review.
    pub files: usize,
    /// What else to know, a sentence each.
    pub notes: Vec<String>,
    /// The place and the text of each mistake in the settings and rules.
    pub mistakes: Vec<(String, String)>,
    /// The first of the candidates that were minor or not confirmed.
    pub doubts: Vec<Doubt>,
    /// The first of the files that were not read in full, and how many there are.
    pub unread: (Vec<Skipped>, usize),
}

/// How far the review of a head got.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// It ran, and ended so.
    Ran(Status),
    /// This cap cut it short.
    Capped(Cap),
    /// The change is past one of our limits.
    Oversized,
    /// It kept failing, and was given up.
    Parked,
    /// Reviews are paused.
    Paused,
    /// The settings leave it until someone asks.
    NotAsked,
    /// The settings exempt its author, branch or label.
    Exempt,
}

/// A candidate that did not become a finding, and may yet be a bug.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "as in a dropped finding")]
pub struct Doubt {
    pub location: Location,
    pub title: String,
    pub reason: DropReason,
    pub detail: String,
}

impl Standing {
    /// Whether nothing that should have been read went unread.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Ran(Status::Complete | Status::RulesOnly) | Self::Exempt)
    }

    /// Whether a review was tried.
    pub fn was_tried(self) -> bool {
        !matches!(self, Self::Paused | Self::NotAsked | Self::Exempt)
    }
}

impl Outcome {
    /// An outcome with nothing to list.
    pub fn bare(head: &ObjectId, base_branch: &str, standing: Standing) -> Self {
        let (files, notes, mistakes, doubts, unread) = Default::default();
        Self {
            head: head.clone(),
            base_branch: base_branch.to_owned(),
            at: Timestamp::now(),
            standing,
            files,
            notes,
            mistakes,
            doubts,
            unread,
        }
    }

    fn of(review: &Review, base_branch: &str) -> Self {
        let short = |text: &str| ellipsis(text, MAX_TEXT_BYTES);
        let doubts =
            review.dropped.iter().filter(|dropped| dropped.reason.is_doubtful()).map(|dropped| {
                Doubt {
                    location: dropped.finding.location.clone(),
                    title: dropped.finding.title.clone(),
                    reason: dropped.reason,
                    detail: short(&dropped.detail),
                }
            });
        let mistakes = review
            .mistakes
            .iter()
            .map(|mistake| (format!("{}:{}", mistake.path, mistake.line), mistake.message.clone()));
        let mut unread = review.skipped.clone();
        unread.sort_by_key(|skipped| !skipped.is_gap());
        unread.truncate(MAX_ITEMS);
        Self {
            files: review.files.iter().filter(|file| file.reviewed).count(),
            notes: review.notes.iter().take(MAX_ITEMS).map(|note| short(note)).collect(),
            mistakes: mistakes.take(MAX_ITEMS).collect(),
            doubts: doubts.take(MAX_ITEMS).collect(),
            unread: (unread, review.skipped.len()),
            ..Self::bare(
                &review.head,
                base_branch,
                review.capped.map_or(Standing::Ran(review.status), Standing::Capped),
            )
        }
    }
}

impl Entry {
    /// An open entry for `finding`, as found in `head`.
    pub fn new(number: u32, finding: &Finding, head: &ObjectId, shown: Shown) -> Self {
        let finding = Earlier {
            head: head.clone(),
            location: finding.location.clone(),
            quote: finding.quote.clone(),
            title: finding.title.clone(),
            description: finding.description.clone(),
            severity: finding.severity,
            category: finding.category,
            rule: finding.rule.clone(),
        };
        Self {
            number,
            finding,
            shown,
            state: State::Open,
            is_hearsay: false,
            review: None,
            post: None,
            made: 0..0,
            ruling: None,
            is_autofixed: false,
        }
    }

    /// Whether it counts in the rate of a pull request that was merged at `merged_at`: it is our own
    /// point, and was not posted only after the merge.
    pub fn counts(&self, merged_at: Option<Timestamp>) -> bool {
        !matches!(self.shown, Shown::RaisedBy(_))
            && merged_at.is_none_or(|time| !self.made.contains(&time.as_second()))
    }

    /// Cuts its code and description to `bytes` each.
    pub fn shorten(&mut self, bytes: usize) {
        let Earlier { quote, description, .. } = &mut self.finding;
        quote.truncate(quote.floor_char_boundary(bytes));
        *description = ellipsis(description, bytes);
    }
}

impl Docket {
    /// What may be believed of a docket that anyone could have written: enough to prevent a
    /// repeat, and nothing that marks code as reviewed or a finding as dismissed.
    pub fn into_hearsay(mut self) -> Self {
        for entry in &mut self.entries {
            (entry.is_hearsay, entry.ruling) = (true, None);
            if matches!(entry.state, State::Dismissed { .. }) {
                entry.state = State::Open;
            }
        }
        Self {
            serial: 0,
            remedies: Vec::new(),
            heads: Vec::new(),
            reviewed: None,
            outcome: None,
            overridden: None,
            spent_usd: self.spent_usd.max(0.0),
            ..self
        }
    }

    /// The findings that are open.
    pub fn open(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.state == State::Open)
    }

    /// The finding `number`.
    pub fn entry(&mut self, number: u32) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.number == number)
    }

    /// Notes that the pull request has been seen at `head`.
    pub fn see(&mut self, head: &ObjectId) {
        if self.heads.last().is_none_or(|(last, _)| last != head) {
            self.heads.push((head.clone(), Timestamp::now()));
            self.heads.drain(..self.heads.len().saturating_sub(5));
        }
    }

    /// The last head that had been seen by `time`.
    pub fn head_at(&self, time: Timestamp) -> Option<&ObjectId> {
        self.heads
            .iter()
            .rfind(|(_, seen)| seen.as_second() <= time.as_second())
            .map(|(head, _)| head)
    }

    /// The number of the next finding.
    pub fn next_number(&self) -> u32 {
        self.entries.iter().map(|entry| entry.number).max().unwrap_or(0).saturating_add(1)
    }

    /// The outcome of `head`, if that is the last one.
    pub fn outcome_of(&self, head: &ObjectId, base_branch: &str) -> Option<&Outcome> {
        self.outcome
            .as_ref()
            .filter(|outcome| outcome.head == *head && outcome.base_branch == base_branch)
    }

    fn unfixed(&mut self) -> Vec<&mut Entry> {
        self.entries.iter_mut().filter(|entry| !matches!(entry.state, State::Fixed(_))).collect()
    }

    /// The findings that a review must not repeat.
    pub fn known(&mut self) -> Vec<Known> {
        let known = |entry: &mut Entry| Known {
            finding: entry.finding.clone(),
            is_dismissed: entry.state != State::Open,
            is_vouched: !entry.is_hearsay,
        };
        self.unfixed().into_iter().map(known).collect()
    }

    /// Takes in a `review` that was told of [`Self::known`], and the entries for what it `added`.
    pub fn absorb(&mut self, review: &Review, base_branch: &str, added: Vec<Entry>) {
        let mut known = self.unfixed();
        review
            .fixed
            .iter()
            .for_each(|&index| known[index].state = State::Fixed(review.head.clone()));
        for (index, severity) in
            review.findings.iter().filter_map(|finding| Some((finding.earlier?, finding.severity)))
        {
            known[index].finding.severity = severity;
        }
        self.overridden.take_if(|_| !added.is_empty());
        self.entries.extend(added);

        let mut outcome = Outcome::of(review, base_branch);
        if let Some(last) = self.outcome.take().filter(|_| review.since.is_some()) {
            let room = MAX_ITEMS - outcome.doubts.len();
            outcome.doubts.extend(
                last.doubts
                    .into_iter()
                    .filter(|doubt| doubt.reason != DropReason::Unjudged)
                    .take(room),
            );
        }
        self.outcome = Some(outcome);
        if !review.synopsis.is_empty() && (review.since.is_none() || self.synopsis.is_empty()) {
            self.synopsis = review.synopsis.clone();
        }
        if review.status == Status::Complete {
            self.reviewed = Some(Reviewed {
                base: review.base.clone(),
                head: review.head.clone(),
                base_branch: base_branch.to_owned(),
            });
        } else if !review.fixed.is_empty() {
            // A return to the reviewed code would bring the bug back, and be no news.
            self.reviewed = None;
        }
    }

    /// The open findings that block a merge.
    pub fn blockers(&self) -> usize {
        self.open()
            .filter(|entry| self.block_on.is_some_and(|least| entry.finding.severity >= least))
            .count()
    }

    /// Who has let the last head be merged as it is.
    pub fn overrider(&self) -> Option<&str> {
        let (head, by) = self.overridden.as_ref()?;
        Some(by.as_str())
            .filter(|_| self.outcome.as_ref().is_some_and(|outcome| outcome.head == *head))
    }
}
