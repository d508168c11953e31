//! What became of the lines of a file's old version. A diff says only that some lines gave way to
//! others; which of them is an edit of which is told here by likeness.

use std::collections::{HashMap, HashSet};

use crate::diff::{FileDiff, Line, LineKind};

/// Below this two lines share little but punctuation. `a.strip()` has 0.13 with `b.upper()`, and
/// 0.5 with `customer_name.strip()`.
const LEAST_LIKENESS: f64 = 0.3;

/// How far a line may shift within its run. It keeps the work linear when a whole file is rewritten.
const MAX_SHIFT: usize = 50;

/// Follows old lines through the change to one file.
pub(super) struct Lineage<'a> {
    /// Each run of changed lines, and each of untouched ones.
    runs: Vec<&'a [Line]>,
    /// The answers so far for removed lines.
    heirs: HashMap<u32, Option<u32>>,
    /// The added lines among those answers. None is the heir of two.
    claimed: HashSet<u32>,
}

impl<'a> Lineage<'a> {
    pub fn new(file: &'a FileDiff) -> Self {
        let alike = |a: &Line, b: &Line| a.is_changed() == b.is_changed();
        let runs = file.hunks.iter().flat_map(|hunk| hunk.lines.chunk_by(alike)).collect();
        Self { runs, heirs: HashMap::new(), claimed: HashSet::new() }
    }

    /// The new number of the line that was at `old`, edited or not. `None` if it is gone.
    pub fn heir(&mut self, old: u32) -> Option<u32> {
        let started = self.runs.partition_point(|run| run[0].old <= old);
        let Some(&run) = self.runs[..started].last() else { return Some(old) };
        let offset = old - run[0].old;
        if !run[0].is_changed() {
            return Some(run[0].new + offset);
        }
        *self.heirs.entry(old).or_insert_with(|| {
            let heir = likest(run, offset as usize, &self.claimed);
            self.claimed.extend(heir);
            heir
        })
    }
}

/// The number of the line that `run` adds in place of the one that it removes at `offset`.
fn likest(run: &[Line], offset: usize, claimed: &HashSet<u32>) -> Option<u32> {
    let (removed, added) = run.split_at(run.partition_point(|line| line.kind == LineKind::Removed));
    let was = &removed.get(offset)?.text;
    let centre = offset.min(added.len());
    let near = centre.saturating_sub(MAX_SHIFT)..added.len().min(centre + MAX_SHIFT);
    let scored = near
        .filter(|&at| !claimed.contains(&added[at].new))
        .map(|at| (strsim::sorensen_dice(was, &added[at].text), at))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS);
    let shift = |at: usize| at.abs_diff(offset);
    let (_, at) = scored.max_by(|a, b| a.0.total_cmp(&b.0).then(shift(b.1).cmp(&shift(a.1))))?;
    Some(added[at].new)
}
