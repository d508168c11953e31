//! A run as one HTML page, which needs no other file and runs no script.

use anyhow::Result;
use askama::Template;

use super::compare::Comparison;
use super::folder::{Outcome, Run};
use super::score::{Fate, Score, Tally};
use super::table::dollars;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    run: &'a Run,
    score: Score,
    comparison: Option<&'a Comparison>,
    /// The most candidates at any one step.
    most_candidates: usize,
    /// The ends of the cost plot: the lines at its right edge, and the dollars at its top.
    most_lines: u32,
    most_usd: f64,
}

/// The page of `run`, after its `comparison` with another if there is one.
pub fn render(run: &Run, comparison: Option<&Comparison>) -> Result<String> {
    let score = Score::of(run);
    let lines = run.outcomes.iter().map(|outcome| outcome.changed_lines).max().unwrap_or(0);
    let usd = score.cases.iter().filter_map(|case| case.cost_usd).fold(0.0, f64::max);
    let page = Page {
        run,
        comparison,
        most_candidates: score.steps.values().map(|step| step.candidates).max().unwrap_or(0).max(1),
        most_lines: 10_u32.saturating_pow(lines.max(10).ilog10() + 1),
        most_usd: (usd * 5.0).ceil() / 5.0,
        score,
    };
    Ok(page.render()?)
}

impl Page<'_> {
    fn cases(&self) -> impl Iterator<Item = (&Outcome, &Tally)> {
        self.run.outcomes.iter().zip(&self.score.cases)
    }

    /// How wide a bar of `count` candidates is, in percent.
    fn width(&self, count: usize) -> f64 {
        100.0 * count as f64 / self.most_candidates as f64
    }

    /// How far along the cost plot `lines` is, in percent. The scale is logarithmic.
    fn across(&self, lines: usize) -> f64 {
        100.0 * (lines.max(1) as f64).log(self.most_lines.into())
    }

    fn ticks(&self) -> impl Iterator<Item = usize> {
        (0..=self.most_lines.ilog10()).map(|power| 10_usize.pow(power))
    }

    fn levels(&self) -> impl Iterator<Item = (f64, String)> {
        [0.0, 25.0, 50.0, 75.0, 100.0]
            .into_iter()
            .map(|at| (at, dollars(self.most_usd * at / 100.0)))
    }
}

fn mood(tally: &Tally) -> &'static str {
    match (tally.known, tally.known - tally.caught) {
        (0, _) => "plain",
        (_, 0) => "good",
        _ => "bad",
    }
}
