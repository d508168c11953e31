//! Reciprocal-rank fusion: each clue votes for files by their place in its own ranking, so that
//! scores of different kinds need no common scale.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::Display;

/// The usual 60 suits long rankings of like quality. Here a clue's first few places are worth far
/// more than the rest: on the tuning set, 60 lost a tenth of the hits that 2 to 6 get.
const DAMPING: f64 = 4.0;

/// A clue is named as a reason for the files in its first places.
const TELLING_PLACES: usize = 10;

/// A reason to suspect a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Clue {
    /// A stack trace, or the issue itself, names it.
    Trace,
    /// Its text has the words.
    Text,
    /// Some of its functions have them.
    Function,
    /// Its path has them.
    Path,
    /// It defines a name that the issue uses.
    Symbol,
    /// Commits whose messages are like the issue changed it.
    History,
    /// Its text has the words that a model expects of the faulty code.
    Enriched,
    /// One of the likeliest files imports it.
    Import,
    /// An embedder finds it close to the issue.
    Embedding,
    /// A reranker finds it relevant to the issue.
    Reranker,
}

impl Clue {
    /// The first seven are from the tuning set in `docs/figures.md`, where the result is flat
    /// around them. The helpers' are not tuned: each counts as one ordinary clue.
    fn weight(self) -> f64 {
        match self {
            Self::Trace | Self::Text | Self::Function => 1.5,
            Self::Symbol => 1.0,
            Self::Path => 0.75,
            Self::History => 0.6,
            Self::Import => 0.2,
            Self::Enriched | Self::Embedding | Self::Reranker => 1.0,
        }
    }

    fn vote(self, place: usize) -> f64 {
        self.weight() / (DAMPING + 1.0 + place as f64)
    }
}

/// What has a score above zero, highest first. Ties keep their order.
pub(super) fn best_first<T>(scores: impl IntoIterator<Item = (T, f64)>) -> Vec<T> {
    let mut scores: Vec<_> = scores.into_iter().filter(|(_, score)| *score > 0.0).collect();
    scores.sort_by(|a, b| b.1.total_cmp(&a.1));
    scores.into_iter().map(|(item, _)| item).collect()
}

/// The rankings so far, of things that are known by their index.
pub(super) struct Fusion {
    priors: Vec<f64>,
    rankings: Vec<(Clue, Vec<usize>)>,
}

impl Fusion {
    /// A fusion in which each thing's scores and votes are multiplied by its prior.
    pub fn new(priors: Vec<f64>) -> Self {
        Self { priors, rankings: Vec::new() }
    }

    pub fn add(&mut self, clue: Clue, scores: impl IntoIterator<Item = (usize, f64)>) {
        let scores = scores.into_iter().map(|(item, score)| (item, score * self.priors[item]));
        self.rankings.push((clue, best_first(scores)));
    }

    /// All that any clue points to, best first.
    pub fn ranking(&self) -> Vec<usize> {
        let mut votes = BTreeMap::new();
        for (clue, ranking) in &self.rankings {
            for (place, &item) in ranking.iter().enumerate() {
                *votes.entry(item).or_default() += clue.vote(place) * self.priors[item];
            }
        }
        best_first(votes)
    }

    /// The clues that put `item` near their top, strongest first.
    pub fn clues(&self, item: usize) -> Vec<Clue> {
        best_first(self.rankings.iter().filter_map(|(clue, ranking)| {
            let place = ranking.iter().take(TELLING_PLACES).position(|other| *other == item)?;
            Some((*clue, clue.vote(place)))
        }))
    }
}
