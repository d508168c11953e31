//! Seats juries from recorded passes, to show what their size and quorum buy.

use std::collections::HashSet;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::replay::{Recorded, RecordedFinding, bucket};
use super::table::{Table, cell, tenths};
use crate::config::Effort;
use crate::review::{Jury, Support};

/// The orders in which a change's passes are seated. Twice as many move no figure by one.
const MAX_DRAWS: usize = 32;
/// Fewer orders are drawn where they would have more pairs of findings to compare than this.
const MAX_PAIRS: usize = 1_000_000;
const MAX_SEATS: usize = 8;
const MAX_QUORUM: usize = 3;

/// What is known of one recorded bug.
#[derive(Deserialize)]
pub(super) struct Labels {
    /// `known`, `fixed-later`, `real`, `minor` or `false`.
    truth: Option<String>,
    /// Which of its case's known bugs it is.
    known: Option<usize>,
    /// What a validator said.
    verdict: Option<String>,
}

/// The distinct bugs in a jury's findings, summed over changes and averaged over orders.
#[derive(Clone, Copy, Debug, Default, Serialize)]
struct Yield {
    known: f64,
    /// True defects, the known ones among them.
    real: f64,
    /// Minor or false.
    noise: f64,
}

/// How one kind of jury did.
#[derive(Debug, Serialize)]
pub(super) struct Trial {
    least: usize,
    most: usize,
    quorum: usize,
    /// The passes that a change took, on average.
    passes: f64,
    voted: Yield,
    validated: Yield,
}

/// A bucket, and the bug that its most typical finding is labelled as.
type Standing<'a> = (Support, Option<&'a String>);

/// Each fixed jury and the default one, on those `changes` whose bugs are labelled. A change with
/// fewer passes than a jury has seats gives all that it has.
pub(super) fn try_all(changes: &[Recorded]) -> Vec<Trial> {
    let has_truth = |change: &Recorded| change.bugs.values().any(|bug| bug.truth.is_some());
    if !changes.iter().any(has_truth) {
        return Vec::new();
    }
    let changes: Vec<_> =
        changes.iter().filter(|it| has_truth(it) || it.findings.is_empty()).collect();
    let drawn: Vec<_> = changes.par_iter().map(|change| draw(change)).collect();
    let most = drawn.iter().flatten().map(Vec::len).max().unwrap_or(0);
    let fixed = (1..=most).flat_map(|seats| {
        (1..=seats.min(MAX_QUORUM)).map(move |quorum| (Some(seats), Some(quorum)))
    });
    let juries = fixed
        .chain([(None, None)])
        .flat_map(|(seats, quorum)| Jury::new(Effort::Default, seats, quorum));
    let trial = |jury: Jury| {
        let (voted, validated) = Default::default();
        let mut trial = Trial {
            least: jury.least,
            most: jury.most,
            quorum: jury.quorum,
            passes: 0.0,
            voted,
            validated,
        };
        for (change, orders) in changes.iter().zip(&drawn) {
            for order in orders {
                let (seats, elected) = sit(jury, order);
                let bugs = || elected.iter().filter_map(|bug| change.bugs.get(*bug));
                let weight = 1.0 / orders.len() as f64;
                trial.passes += weight * seats as f64 / changes.len() as f64;
                trial.voted.add(bugs(), weight);
                trial.validated.add(
                    bugs().filter(|bug| bug.verdict.as_deref().is_none_or(|it| it == "confirmed")),
                    weight,
                );
            }
        }
        trial
    };
    juries.map(trial).collect()
}

/// For each order of the passes, the buckets after one seat, after two, and so on.
fn draw(change: &Recorded) -> Vec<Vec<Vec<Standing<'_>>>> {
    let mut passes: Vec<Option<usize>> =
        change.findings.iter().map(|found| Some(found.pass)).collect();
    passes.sort_unstable();
    passes.dedup();
    passes.resize(change.passes.unwrap_or(0).min(1_000).max(passes.len()).max(1), None);
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let order = |_| {
        passes.shuffle(&mut rng);
        (1..=passes.len().min(MAX_SEATS)).map(|seats| standings(change, &passes[..seats])).collect()
    };
    (0..(MAX_PAIRS / change.findings.len().pow(2).max(1)).clamp(1, MAX_DRAWS)).map(order).collect()
}

fn standings<'a>(change: &'a Recorded, seated: &[Option<usize>]) -> Vec<Standing<'a>> {
    let findings: Vec<&RecordedFinding> =
        change.findings.iter().filter(|found| seated.contains(&Some(found.pass))).collect();
    let standing = |bucket: Vec<usize>| {
        let reports = || bucket.iter().map(|index| findings[*index]);
        let votes = reports().map(|found| found.pass).collect::<HashSet<_>>().len();
        let confidence = reports().map(|found| found.confidence.unwrap_or(0.5)).fold(0.0, f64::max);
        (Support { votes, confidence }, findings[bucket[0]].bug.as_ref())
    };
    bucket(&findings).into_iter().map(standing).collect()
}

/// How many seats `jury` fills from `order`, and the bugs that it elects.
fn sit<'a>(jury: Jury, order: &[Vec<Standing<'a>>]) -> (usize, HashSet<&'a String>) {
    let mut seats = jury.least.min(order.len());
    while seats < order.len() && jury.is_split(seats, order[seats - 1].iter().map(|it| it.0)) {
        seats += 1;
    }
    let elected =
        order[seats - 1].iter().filter(|(support, _)| support.votes >= jury.quorum.min(seats));
    (seats, elected.filter_map(|(_, bug)| *bug).collect())
}

impl Yield {
    fn add<'a>(&mut self, bugs: impl Iterator<Item = &'a Labels>, weight: f64) {
        let mut known = HashSet::new();
        for bug in bugs {
            known.extend(bug.known);
            match bug.truth.as_deref() {
                Some("minor" | "false") => self.noise += weight,
                Some(_) => self.real += weight,
                None => {}
            }
        }
        self.known += weight * known.len() as f64;
    }
}

pub(super) fn table(trials: &[Trial]) -> Table {
    let show = |it: Yield| cell([it.known, it.real, it.noise].map(tenths).join(" / "));
    let row = |it: &Trial| {
        let seats = match it.least == it.most {
            true => it.least.to_string(),
            false => format!("{} to {}", it.least, it.most),
        };
        [cell(seats), cell(it.quorum), cell(tenths(it.passes)), show(it.voted), show(it.validated)]
    };
    Table::new(
        ["Jury", "Quorum", "Passes", "Known / real / noise", "After the validator"],
        trials.iter().map(row),
    )
}
