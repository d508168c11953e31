//! Sets two runs side by side on the cases that both finished, and says which differences are more
//! than noise. The case is the unit, since the findings of one review do not vary independently.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::folder::Run;
use super::score::Tally;
use super::table::{Table, cell, dollars, whole};
use crate::estimate::chance;
use crate::report::{count, plain};

/// A difference that chance gives less often than this is taken as real.
const SIGNIFICANT: f64 = 0.05;

/// Something that is counted in each case, with its name and how it is written.
type Gauge = (&'static str, fn(&Tally) -> Option<f64>, fn(f64) -> String);

const GAUGES: [Gauge; 7] = [
    ("Known bugs caught", |case| Some(case.caught as f64), whole),
    ("Comments", |case| Some(case.comments as f64), whole),
    ("Unmatched", |case| Some(case.unmatched as f64), whole),
    ("Real", |case| Some((case.comments - case.noise?) as f64), whole),
    ("Minor or false", |case| Some(case.noise? as f64), whole),
    ("Cost", |case| case.cost_usd, dollars),
    ("Seconds", |case| Some(case.seconds), whole),
];

/// How two runs differ. Each pair is of the first run and the second.
#[derive(Serialize)]
pub struct Comparison {
    runs: [String; 2],
    measures: Vec<Measure>,
    cases: Vec<[Tally; 2]>,
    pub(super) notes: Vec<String>,
}

#[derive(Serialize)]
struct Measure {
    name: &'static str,
    totals: [f64; 2],
    /// The chance of so large a difference between runs that are as good as each other.
    p_value: f64,
    is_significant: bool,
    #[serde(skip)]
    show: fn(f64) -> String,
}

/// Compares `second` with `first`.
pub fn compare(first: &Run, second: &Run) -> Result<Comparison> {
    let others: HashMap<&str, _> = second.outcomes.iter().map(|it| (&*it.case.id, it)).collect();
    let cases = first.outcomes.iter().filter_map(|one| {
        let other = others.get(&*one.case.id)?;
        let is_same = (&one.case.change, &one.case.bugs) == (&other.case.change, &other.case.bugs);
        is_same.then(|| [Tally::of(one), Tally::of(other)])
    });
    let cases: Vec<[Tally; 2]> = cases.collect();
    ensure!(!cases.is_empty(), "the two runs have no finished case in common");

    let measure = |(name, read, show): Gauge| {
        let pairs = cases.iter().map(|[one, other]| Some([read(one)?, read(other)?]));
        let pairs: Vec<[f64; 2]> = pairs.collect::<Option<_>>()?;
        let p_value = chance(&pairs.iter().map(|[one, other]| other - one).collect::<Vec<_>>());
        let totals = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum());
        Some(Measure { name, totals, p_value, is_significant: p_value < SIGNIFICANT, show })
    };
    let mut notes = vec![format!(
        "{} → {}, over {}. It takes six that differ the same way to rule out noise.",
        first.name,
        second.name,
        count(cases.len(), "shared case")
    )];
    for run in [first, second] {
        let left_out = run.outcomes.len() + run.unfinished.len() - cases.len();
        notes.extend(
            (left_out > 0)
                .then(|| format!("Left out: {} of {}.", count(left_out, "case"), run.name)),
        );
    }
    notes.extend((first.method.judge != second.method.judge).then(|| {
        "The runs had different judges, which may be the difference. Set BUGJURY_JUDGE_MODEL for both.".into()
    }));
    Ok(Comparison {
        runs: [first.name.clone(), second.name.clone()],
        measures: GAUGES.into_iter().filter_map(measure).collect(),
        cases,
        notes,
    })
}

fn arrow([one, other]: [f64; 2], show: fn(f64) -> String) -> String {
    let [one, other] = [one, other].map(show);
    if one == other { one } else { format!("{one} → {other}") }
}

impl Comparison {
    pub(super) fn by_case(&self) -> Table {
        let row = |[one, other]: &[Tally; 2]| {
            let [a, b, c, d, e, f, g] =
                GAUGES.map(|(_, read, show)| Some(arrow([read(one)?, read(other)?], show)));
            [cell(&one.id), a.map(|caught| format!("{caught} of {}", one.known)), b, c, d, e, f, g]
        };
        let [a, b, c, d, e, f, g] = GAUGES.map(|(name, ..)| name);
        Table::new(["", a, b, c, d, e, f, g], self.cases.iter().map(row))
    }

    pub(super) fn in_sum(&self) -> Table {
        let row = |it: &Measure| {
            let verdict = if it.is_significant { "more than noise" } else { "within noise" };
            [
                cell(it.name),
                cell(arrow(it.totals, it.show)),
                cell(format!("{:.3}", it.p_value)),
                cell(verdict),
            ]
        };
        Table::new(["", "In sum", "p", "The difference is"], self.measures.iter().map(row))
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\n{}", self.by_case(), self.in_sum())?;
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", plain(note)))
    }
}
