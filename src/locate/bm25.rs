//! Okapi BM25, over counts of the sought terms alone.

/// How soon repeats stop counting, and how much length counts against a text. Both are near the
/// textbook's 1.2 and 0.75; the ranking hardly moves between there and here.
const SATURATION: f64 = 1.5;
const LENGTH_PENALTY: f64 = 0.8;

/// One text, as far as a search needs it.
#[derive(Default)]
pub(super) struct Counts {
    /// How many terms it has.
    pub length: u32,
    /// The number of each sought term that it holds, and how often it does.
    pub hits: Vec<(usize, u32)>,
}

/// One query over one collection of texts.
pub(super) struct Bm25 {
    /// Each term's weight in the query, times its rarity in the collection.
    weights: Vec<f64>,
    usual_length: f64,
}

impl Bm25 {
    pub fn new<'a>(query: &[f64], collection: impl Iterator<Item = &'a Counts>) -> Self {
        let (mut texts, mut length, mut holders) = (0.0, 0.0, vec![0.0; query.len()]);
        for counts in collection {
            texts += 1.0;
            length += f64::from(counts.length);
            counts.hits.iter().for_each(|(term, _)| holders[*term] += 1.0);
        }
        let rarity = |holders: f64| f64::ln_1p((texts - holders + 0.5) / (holders + 0.5));
        Self {
            weights: query.iter().zip(holders).map(|(weight, n)| weight * rarity(n)).collect(),
            usual_length: f64::max(length / f64::max(texts, 1.0), 1.0),
        }
    }

    pub fn score(&self, counts: &Counts) -> f64 {
        let length = f64::from(counts.length) / self.usual_length;
        let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length);
        let score = |&(term, times): &(usize, u32)| {
            self.weights[term] * f64::from(times) / (f64::from(times) + damping)
        };
        counts.hits.iter().map(score).sum()
    }
}
