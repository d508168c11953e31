//! Step 3: sorts reports into buckets that are each one bug, by TF-IDF over split identifiers and
//! average linkage. Dedupe uses the same likeness. `docs/figures.md` has the scores behind each
//! constant, which `bugjury bench replay` measures.

use std::collections::{BTreeMap, HashMap};

use rust_stemmers::{Algorithm, Stemmer};

use super::find::Candidate;
use crate::code::identifiers;
use crate::finding::{Finding, Location};

/// How alike two reports must be to count as one bug.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    /// The cosine needed by reports on different lines.
    cosine: f64,
    /// How much less is needed on the very same lines.
    same_lines: f64,
}

impl Bar {
    /// Among the passes of one review. Any cosine from 0.20 to 0.36 scores the same.
    pub const JURY: Self = Self { cosine: 0.24, same_lines: 0.10 };
    /// Against an earlier review or another jury, where a false match silences a new bug.
    pub const EARLIER: Self = Self { cosine: 0.40, same_lines: 0.25 };
}

/// The cosine needed when a report has no location, as in other tools' recorded findings.
const UNLOCATED_COSINE: f64 = 0.14;

/// The cosine from which a pass is saying the same thing twice.
const REPEAT_COSINE: f64 = 0.5;

const STOP_WORDS: &[&str] = &[
    "a", "an", "and", "are", "as", "at", "be", "but", "by", "can", "for", "from", "has", "have",
    "if", "in", "is", "it", "its", "no", "not", "now", "of", "on", "or", "so", "that", "the",
    "this", "to", "was", "when", "which", "while", "will", "with",
];

/// What bucketing looks at in a finding.
#[derive(Clone, Copy, Debug)]
pub struct Report<'a> {
    /// Who made it. One source seldom reports a bug twice.
    pub source: usize,
    /// Its title.
    pub title: &'a str,
    /// Its description.
    pub description: &'a str,
    /// Where it stands, if that is known.
    pub location: Option<&'a Location>,
}

impl<'a> Report<'a> {
    pub(super) fn of(source: usize, finding: &'a Finding) -> Self {
        Self {
            source,
            title: &finding.title,
            description: &finding.description,
            location: Some(&finding.location),
        }
    }
}

/// The candidates of one jury, in buckets.
pub(super) fn candidates(candidates: &[Candidate]) -> Vec<Vec<&Candidate>> {
    let reports: Vec<_> =
        candidates.iter().map(|candidate| Report::of(candidate.pass, &candidate.finding)).collect();
    let pick = |bucket: Vec<usize>| bucket.into_iter().map(|index| &candidates[index]).collect();
    buckets(&reports, Bar::JURY).into_iter().map(pick).collect()
}

/// The indexes of `reports` in buckets. Each bucket has its most typical report first.
pub fn buckets(reports: &[Report<'_>], bar: Bar) -> Vec<Vec<usize>> {
    let cosines = cosines(reports);
    let overlap = |a: usize, b: usize| Some(reports[a].location?.overlap(reports[b].location?));
    let is_sibling = |a: usize, b: usize| a != b && reports[a].source == reports[b].source;
    let is_elsewhere = |a: usize, b: usize| overlap(a, b).is_some_and(|overlap| overlap < 0.5);
    // A pass that says the same of two places shows that those words do not identify the bug.
    let all = 0..reports.len();
    let is_stock = |a: usize| {
        all.clone()
            .any(|b| is_sibling(a, b) && is_elsewhere(a, b) && cosines[a][b] >= REPEAT_COSINE)
    };
    let is_stock: Vec<bool> = all.clone().map(is_stock).collect();

    let margin = |a: usize, b: usize| match overlap(a, b) {
        None => cosines[a][b] - UNLOCATED_COSINE,
        Some(_) if is_sibling(a, b) && (is_elsewhere(a, b) || cosines[a][b] < REPEAT_COSINE) => {
            f64::NEG_INFINITY
        }
        Some(overlap) if overlap == 0.0 && (is_stock[a] || is_stock[b]) => f64::NEG_INFINITY,
        Some(overlap) => cosines[a][b] + bar.same_lines * overlap - bar.cosine,
    };
    let mut buckets = link(
        all.clone().map(|a| all.clone().map(|b| margin(a.min(b), a.max(b))).collect()).collect(),
    );
    for bucket in &mut buckets {
        bucket.sort_unstable();
        let typicality = |a: &usize| {
            bucket.iter().map(|&b| cosines[*a][b] + overlap(*a, b).unwrap_or(0.0)).sum::<f64>()
        };
        let mut ranked: Vec<(f64, usize)> =
            bucket.iter().map(|index| (typicality(index), *index)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        *bucket = ranked.into_iter().map(|(_, index)| index).collect();
    }
    buckets.sort_by_key(|bucket| bucket.iter().min().copied());
    buckets
}

/// The indexes of those `reports` that read like one from another source.
pub(super) fn alike_across_sources(reports: &[Report<'_>]) -> Vec<usize> {
    let cosines = cosines(reports);
    let is_alike = |a: &usize| {
        let mut others = reports.iter().zip(&cosines[*a]);
        others.any(|(other, cosine)| {
            other.source != reports[*a].source && *cosine >= Bar::JURY.cosine
        })
    };
    (0..reports.len()).filter(is_alike).collect()
}

/// The cosine of each pair's TF-IDF vectors.
fn cosines(reports: &[Report<'_>]) -> Vec<Vec<f64>> {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut postings: BTreeMap<String, Vec<(usize, f64)>> = BTreeMap::new();
    for (index, report) in reports.iter().enumerate() {
        let mut counts: HashMap<String, f64> = HashMap::new();
        for word in identifiers(report.title).chain(identifiers(report.description)) {
            terms(word, &stemmer)
                .into_iter()
                .for_each(|term| *counts.entry(term).or_default() += 1.0);
        }
        counts
            .into_iter()
            .for_each(|(term, count)| postings.entry(term).or_default().push((index, count)));
    }
    let mut dots = vec![vec![0.0; reports.len()]; reports.len()];
    for uses in postings.values() {
        // The 1 keeps a word that all reports share from weighing nothing, as when three agree.
        let weight = (1.0 + reports.len() as f64 / uses.len() as f64).ln().powi(2);
        for &(a, count_a) in uses {
            uses.iter().for_each(|&(b, count_b)| dots[a][b] += weight * count_a * count_b);
        }
    }
    let norms: Vec<f64> = (0..reports.len()).map(|a| dots[a][a].sqrt().max(f64::EPSILON)).collect();
    for (row, norm_a) in dots.iter_mut().zip(&norms) {
        row.iter_mut().zip(&norms).for_each(|(dot, norm_b)| *dot /= norm_a * norm_b);
    }
    dots
}

/// The stems of the parts of `word`, and the whole of it if it has several: `maxRetries` and
/// `max_retries` give the same.
fn terms(word: &str, stemmer: &Stemmer) -> Vec<String> {
    let mut snake = String::new();
    for (before, c) in " ".chars().chain(word.chars()).zip(word.chars()) {
        snake.extend(
            (c.is_uppercase() && (before.is_lowercase() || before.is_ascii_digit())).then_some('_'),
        );
        snake.extend(c.to_lowercase());
    }
    let parts: Vec<&str> = snake.split('_').filter(|part| !part.is_empty()).collect();
    let telling = parts.iter().filter(|part| part.len() > 1 && !STOP_WORDS.contains(part));
    telling
        .map(|part| stemmer.stem(part).into_owned())
        .chain((parts.len() > 1).then(|| parts.concat()))
        .collect()
}

/// Merges groups while the mean margin between them is not negative. Following a chain of nearest
/// neighbours does that in quadratic time.
fn link(mut margins: Vec<Vec<f64>>) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = (0..margins.len()).map(|index| vec![index]).collect();
    let mut open: Vec<usize> = (0..margins.len()).collect();
    let mut chain: Vec<usize> = Vec::new();
    while let Some(a) = chain.pop().or(open.first().copied()) {
        let previous = chain.last().copied();
        // A tie goes to the previous link, or the chain could run in a circle.
        let others = open.iter().rev().copied().chain(previous).filter(|&b| b != a);
        match others
            .max_by(|&b, &c| margins[a][b].total_cmp(&margins[a][c]))
            .filter(|&b| margins[a][b] >= 0.0)
        {
            Some(b) if Some(b) != previous => chain.extend([a, b]),
            Some(b) => {
                chain.pop();
                open.retain(|&index| index != a);
                let (size_a, size_b) = (groups[a].len() as f64, groups[b].len() as f64);
                for &c in &open {
                    margins[b][c] =
                        (size_a * margins[a][c] + size_b * margins[b][c]) / (size_a + size_b);
                    margins[c][b] = margins[b][c];
                }
                let moved = std::mem::take(&mut groups[a]);
                groups[b].extend(moved);
            }
            None => open.retain(|&index| index != a),
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(reports: &[(usize, u32, &str)]) -> Vec<Vec<usize>> {
        let locations: Vec<_> =
            reports.iter().map(|&(_, line, _)| Location::new("a.py", line..=line + 1)).collect();
        let reports = reports.iter().zip(&locations);
        let reports: Vec<_> = reports
            .map(|(&(source, _, title), location)| Report {
                source,
                title,
                description: "",
                location: Some(location),
            })
            .collect();
        let mut buckets = buckets(&reports, Bar::JURY);
        buckets.iter_mut().for_each(|bucket| bucket.sort());
        buckets
    }

    #[test]
    fn one_bug_in_other_words_is_one_bucket_and_another_on_its_line_is_not() {
        let reports = [
            (1, 7, "pageCount rounds down, so the last partial page is lost"),
            (2, 7, "SQL injection through the sort parameter"),
            (3, 9, "Integer division in page_count drops a partial last page"),
        ];
        assert_eq!(sorted(&reports), [vec![0, 2], vec![1]]);
    }

    #[test]
    fn the_same_mistake_in_several_places_is_several_bugs() {
        let text = "The index is off by one";
        let reports =
            [(1, 1, text), (1, 2, text), (1, 30, text), (2, 30, text), (2, 2, text), (2, 60, text)];
        assert_eq!(sorted(&reports), [vec![0], vec![1, 4], vec![2, 3], vec![5]]);
    }

    #[test]
    fn a_pass_that_repeats_itself_fills_one_bucket() {
        assert_eq!(
            sorted(&[(1, 1, "The lock is never released"), (1, 1, "The lock is never released")]),
            [[0, 1]]
        );
    }
}
