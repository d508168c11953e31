//! The figures of a run: what it caught, what else it said, what that cost, and where it lost bugs.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::folder::{Label, Method, Outcome, Run};
use super::table::{Table, cell, dollars, ranged, share, tenths, whole};
use crate::estimate::Estimate;
use crate::finding::DropReason;
use crate::report::{count, plain};
use crate::review::Status;

/// What became of a candidate or a known bug, in the order of the pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub(super) enum Fate {
    #[strum(to_string = "found by no pass")]
    NotFound,
    #[strum(to_string = "quoted no real code")]
    Misquoted,
    #[strum(to_string = "too few votes")]
    Outvoted,
    #[strum(to_string = "filtered")]
    Filtered,
    Duplicate,
    Unjudged,
    Refuted,
    Undecided,
    #[strum(to_string = "judged minor")]
    Minor,
    Commented,
}

impl Fate {
    pub fn of(dropped: Option<DropReason>) -> Self {
        use DropReason::*;
        dropped.map_or(Self::Commented, |reason| match reason {
            QuoteNotFound => Self::Misquoted,
            TooFewVotes => Self::Outvoted,
            Category | Severity | Rule | Dismissed => Self::Filtered,
            Duplicate => Self::Duplicate,
            Refuted => Self::Refuted,
            Minor => Self::Minor,
            Undecided => Self::Undecided,
            Unjudged => Self::Unjudged,
        })
    }
}

impl Outcome {
    /// For each known bug, the furthest that any report of it got.
    pub(super) fn fates(&self) -> impl Iterator<Item = Fate> {
        self.matches.iter().flatten().map(|found| {
            let reports = found.iter().filter_map(|index| self.trace.buckets.get(*index));
            reports.map(|bucket| Fate::of(bucket.dropped)).max().unwrap_or(Fate::NotFound)
        })
    }
}

/// The counts of one case.
#[derive(Clone, Debug, Serialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Tally {
    pub id: String,
    pub status: Status,
    pub known: usize,
    pub caught: usize,
    pub comments: usize,
    /// Comments on no known bug. They need not be wrong.
    pub unmatched: usize,
    /// Comments that are labelled minor or false, if they are labelled.
    pub noise: Option<usize>,
    pub passes: usize,
    pub cost_usd: Option<f64>,
    pub seconds: f64,
}

impl Tally {
    /// Those of `outcome`.
    pub fn of(outcome: &Outcome) -> Self {
        let comments =
            |test: &dyn Fn(usize) -> bool| outcome.comments().filter(|(at, _)| test(*at)).count();
        Self {
            id: outcome.case.id.clone(),
            status: outcome.status,
            known: outcome.case.bugs.len(),
            caught: outcome.fates().filter(|fate| *fate == Fate::Commented).count(),
            comments: comments(&|_| true),
            unmatched: comments(&|at| !outcome.is_known(at)),
            noise: outcome
                .labels
                .as_ref()
                .map(|_| comments(&|at| outcome.label(at) != Some(Label::Real))),
            passes: outcome.trace.passes,
            cost_usd: outcome.trace.usage.total.cost_usd,
            seconds: outcome.seconds,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, caught, known, .. } = self;
        write!(
            f,
            "{id}: {caught} of {}, {}",
            count(*known, "known bug"),
            count(self.comments, "comment")
        )?;
        self.cost_usd.map_or(Ok(()), |usd| write!(f, ", {}", dollars(usd)))?;
        write!(f, "{}", if self.status == Status::Complete { "" } else { " (partial)" })
    }
}

/// The figures of some cases.
#[derive(Debug, Serialize)]
pub(super) struct Group {
    pub name: String,
    cases: usize,
    pub known: usize,
    pub caught: usize,
    pub recall: Option<Estimate>,
    comments: usize,
    comments_per_change: Option<Estimate>,
    unmatched: usize,
    labelled: usize,
    noise: usize,
    noise_share: Option<Estimate>,
    median_cost_usd: Option<Estimate>,
    median_seconds: Option<Estimate>,
}

impl Group {
    fn new(name: String, cases: &[&Tally]) -> Self {
        let sum = |part: fn(&Tally) -> usize| cases.iter().map(|case| part(case)).sum::<usize>();
        let (known, caught, comments) =
            (sum(|it| it.known), sum(|it| it.caught), sum(|it| it.comments));
        let labelled = sum(|it| it.noise.map_or(0, |_| it.comments));
        let noise = sum(|it| it.noise.unwrap_or(0));
        let counts = || cases.iter().map(|case| case.comments as f64);
        let costs: Option<Vec<f64>> = cases.iter().map(|case| case.cost_usd).collect();
        Self {
            name,
            cases: cases.len(),
            known,
            caught,
            recall: Estimate::share(caught as i64, known as i64),
            comments,
            comments_per_change: Estimate::mean(counts().collect()).or(Estimate::median(counts())),
            unmatched: sum(|it| it.unmatched),
            labelled,
            noise,
            noise_share: Estimate::share(noise as i64, labelled as i64),
            median_cost_usd: costs.and_then(Estimate::median),
            median_seconds: Estimate::median(cases.iter().map(|case| case.seconds)),
        }
    }
}

/// What ended at one step of the pipeline.
#[derive(Debug, Default, Serialize)]
pub(super) struct Step {
    pub candidates: usize,
    /// The known bugs that got no further.
    pub known: usize,
    /// The candidates with each label.
    pub real: usize,
    pub noise: usize,
}

/// All the figures of a run. Its JSON form is the output of `--format json`.
#[derive(Debug, Serialize)]
pub struct Score {
    pub(super) method: Method,
    pub(super) groups: Vec<Group>,
    pub(super) steps: BTreeMap<Fate, Step>,
    pub(super) cases: Vec<Tally>,
    unfinished: Vec<String>,
    /// What all the reviews cost, and all the grading.
    cost_usd: Option<f64>,
    grading_usd: Option<f64>,
}

impl Score {
    /// Those of `run`.
    pub fn of(run: &Run) -> Self {
        let cases: Vec<Tally> = run.outcomes.iter().map(Tally::of).collect();
        let has_held_out = run.outcomes.iter().any(|outcome| outcome.case.held_out);
        let mut groups: BTreeMap<(u8, String), Vec<&Tally>> = BTreeMap::new();
        let mut steps: BTreeMap<Fate, Step> = BTreeMap::new();
        for (outcome, tally) in run.outcomes.iter().zip(&cases) {
            let (case, size) = (&outcome.case, outcome.size());
            let part = if case.held_out { "held out" } else { "tuning" };
            let language = case.language.as_ref().unwrap_or(&outcome.language);
            let names =
                [(0, "all".into()), (1 + size as u8, size.to_string()), (5, language.clone())];
            for name in names
                .into_iter()
                .chain(has_held_out.then(|| (3 + size as u8, format!("{size}, {part}"))))
            {
                groups.entry(name).or_default().push(tally);
            }
            outcome.fates().for_each(|fate| steps.entry(fate).or_default().known += 1);
            for (index, bucket) in outcome.trace.buckets.iter().enumerate() {
                let (step, label) =
                    (steps.entry(Fate::of(bucket.dropped)).or_default(), outcome.label(index));
                step.candidates += 1;
                step.real += usize::from(label == Some(Label::Real));
                step.noise += usize::from(label.is_some_and(|label| label != Label::Real));
            }
        }
        Self {
            method: run.method.clone(),
            groups: groups.into_iter().map(|((_, name), cases)| Group::new(name, &cases)).collect(),
            steps,
            unfinished: run.unfinished.clone(),
            cost_usd: cases.iter().map(|case| case.cost_usd).sum(),
            grading_usd: run.outcomes.iter().map(|outcome| outcome.grading.cost_usd).sum(),
            cases,
        }
    }

    /// Whether every case is finished, and was reviewed in full.
    pub fn is_complete(&self) -> bool {
        self.unfinished.is_empty() && self.cases.iter().all(|case| case.status == Status::Complete)
    }

    pub(super) fn by_group(&self) -> Table {
        let head = [
            "",
            "Cases",
            "Known bugs caught",
            "Comments a change",
            "Unmatched",
            "Minor or false",
            "Median cost",
            "Median seconds",
        ];
        let row = |group: &Group| {
            [
                cell(&group.name),
                cell(group.cases),
                share(group.caught, group.known),
                ranged(group.comments_per_change, tenths),
                cell(group.unmatched),
                share(group.noise, group.labelled),
                ranged(group.median_cost_usd, dollars),
                ranged(group.median_seconds, whole),
            ]
        };
        Table::new(head, self.groups.iter().map(row))
    }

    pub(super) fn by_step(&self) -> Table {
        let row = |(fate, Step { candidates, known, real, noise }): (&Fate, &Step)| {
            let labelled = |count: &usize| cell(count).filter(|_| real + noise > 0);
            [cell(fate), cell(candidates), cell(known), labelled(real), labelled(noise)]
        };
        Table::new(
            ["What became of them", "Candidates", "Known bugs", "Real", "Minor or false"],
            self.steps.iter().map(row),
        )
    }

    /// What a reader of the figures must know, a sentence each.
    pub(super) fn notes(&self) -> Vec<String> {
        let Method { reviewer, judge, .. } = &self.method;
        let mut notes =
            vec![format!("Reviewed by {reviewer} and graded by {judge}. Intervals are of 95%.")];
        notes.extend(self.cost_usd.zip(self.grading_usd).map(|(reviews, grading)| {
            format!(
                "The reviews cost {}, and the grading {}.",
                dollars(reviews.abs()),
                dollars(grading.abs())
            )
        }));
        let partial = self.cases.iter().filter(|case| case.status != Status::Complete);
        let partial: Vec<String> = partial.map(|case| case.id.clone()).collect();
        for (ids, what) in [
            (&partial, "Reviewed only in part, and counted"),
            (&self.unfinished, "Not finished, and in no figure"),
        ] {
            notes.extend((!ids.is_empty()).then(|| format!("{what}: {}.", ids.join(", "))));
        }
        notes
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for table in [self.by_group(), self.by_step()].iter().filter(|table| !table.rows.is_empty())
        {
            writeln!(f, "{table}")?;
        }
        self.notes().iter().try_for_each(|note| writeln!(f, "{}", plain(note)))
    }
}
