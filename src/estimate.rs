//! Figures from samples, each with how sure it is. All intervals are of 95%.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use schemars::JsonSchema;
use serde::Serialize;

const Z: f64 = 1.96;

/// Up to this many differences, every way to sign them is tried. Of more, as many ways are drawn.
const EXACT_SIGNS: usize = 16;

/// The size, sum and sum of squares of a sample.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Spread {
    pub count: i64,
    pub sum: f64,
    pub squares: f64,
}

impl FromIterator<f64> for Spread {
    fn from_iter<I: IntoIterator<Item = f64>>(sample: I) -> Self {
        sample.into_iter().fold(Self::default(), |Self { count, sum, squares }, value| Self {
            count: count + 1,
            sum: sum + value,
            squares: squares + value * value,
        })
    }
}

/// A figure and its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// The share that `part` is of `whole`, with Wilson's interval.
    pub fn share(part: i64, whole: i64) -> Option<Self> {
        let n = Some(whole as f64).filter(|n| *n > 0.0)?;
        let (value, pull) = (part as f64 / n, Z * Z / n);
        let (centre, half) =
            (value + pull / 2.0, Z * (value * (1.0 - value) / n + pull / (4.0 * n)).sqrt());
        Some(Self {
            value,
            low: ((centre - half) / (1.0 + pull)).max(0.0),
            high: ((centre + half) / (1.0 + pull)).min(1.0),
        })
    }

    /// The mean of a sample that is never negative, with the normal interval.
    pub fn mean(Spread { count, sum, squares }: Spread) -> Option<Self> {
        let n = Some(count as f64).filter(|n| *n > 1.0)?;
        let value = sum / n;
        let half = Z * ((squares - sum * value).max(0.0) / (n - 1.0) / n).sqrt();
        Some(Self { value, low: (value - half).max(0.0), high: value + half })
    }

    /// The median of `sample`, between the two of its values that hold the true one. Under six
    /// values, even the least and the greatest fall short of 95%.
    pub fn median(sample: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut sample: Vec<f64> = sample.into_iter().collect();
        sample.sort_by(f64::total_cmp);
        let (last, n) = (sample.len().checked_sub(1)?, sample.len() as f64);
        let outside = ((n - 1.0 - Z * n.sqrt()) / 2.0) as usize;
        Some(Self {
            value: sample[last / 2].midpoint(sample[last.div_ceil(2)]),
            low: sample[outside],
            high: sample[last - outside],
        })
    }

    /// How much this exceeds `other`, with Newcombe's interval.
    pub fn minus(self, other: Self) -> Self {
        let value = self.value - other.value;
        Self {
            value,
            low: value - (self.value - self.low).hypot(other.high - other.value),
            high: value + (self.high - self.value).hypot(other.value - other.low),
        }
    }
}

/// The chance of paired `differences` that sum to as much, either way, if each could as well have
/// had the other sign. This permutation test assumes nothing of how they are spread.
pub fn chance(differences: &[f64]) -> f64 {
    let differences: Vec<f64> = differences.iter().copied().filter(|it| *it != 0.0).collect();
    let observed = differences.iter().sum::<f64>().abs();
    let (ways, mut rng) =
        (1_u32 << differences.len().min(EXACT_SIGNS), ChaCha8Rng::seed_from_u64(0));
    let is_as_large = |way: &u32| {
        let signed = differences.iter().enumerate().map(|(index, difference)| {
            let flips = if index < EXACT_SIGNS { way >> index & 1 == 1 } else { rng.random() };
            if flips { -difference } else { *difference }
        });
        signed.sum::<f64>().abs() >= observed - 1e-9
    };
    (0..ways).filter(is_as_large).count().max(1) as f64 / f64::from(ways)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(estimate: Estimate) -> [i64; 2] {
        [estimate.low, estimate.high].map(|end| (end * 1e4).round() as i64)
    }

    #[test]
    fn intervals_have_their_known_values() {
        let share = Estimate::share;
        assert_eq!(rounded(share(81, 263).unwrap()), [2_553, 3_662]);
        assert_eq!(rounded(share(0, 20).unwrap()), [0, 1_611]);
        assert_eq!(rounded(share(56, 70).unwrap().minus(share(48, 80).unwrap())), [524, 3_339]);
        assert_eq!(share(0, 0), None);
    }

    #[test]
    fn a_median_lies_between_the_ranks_of_the_binomial_tables() {
        for (n, low, value, high) in [
            (1, 1.0, 1.0, 1.0),
            (10, 2.0, 5.5, 9.0),
            (25, 8.0, 13.0, 18.0),
            (100, 40.0, 50.5, 61.0),
        ] {
            let median = Estimate::median((1..=n).rev().map(f64::from));
            assert_eq!(median, Some(Estimate { value, low, high }));
        }
    }

    #[test]
    fn on_equal_steps_the_chance_is_that_of_the_sign_test() {
        assert_eq!(chance(&[1.0; 6]), 2.0 / 64.0);
        assert_eq!(chance(&[1.0, 1.0, 0.0, -1.0, 1.0, 1.0]), 12.0 / 32.0);
        assert_eq!(chance(&[0.0; 9]), 1.0);
        let drawn = chance(&[[1.0; 15].as_slice(), &[-1.0; 5]].concat());
        assert!((drawn - 0.0414).abs() < 0.003, "{drawn}");
    }
}
