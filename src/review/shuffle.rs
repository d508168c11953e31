//! Gives each pass the same bundle in another order, since a model attends unevenly to a long text.

use std::collections::HashSet;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::bundle::Bundle;

/// Draws in search of an unused order. A small bundle has few orders, and must repeat them.
const MAX_DRAWS: usize = 32;

/// Each piece's index with the indexes of its hunks, in the order of reading.
type Order = Vec<(usize, Vec<usize>)>;

/// The endless, seeded series of a bundle's orders.
pub(super) struct Shuffles<'a> {
    bundle: &'a Bundle<'a>,
    rng: ChaCha8Rng,
    used: HashSet<Order>,
}

impl<'a> Shuffles<'a> {
    pub fn new(bundle: &'a Bundle<'a>, seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        rng.set_stream(bundle.number as u64);
        Self { bundle, rng, used: HashSet::new() }
    }

    /// The bundle's diff, in an order that no earlier pass had if there is one left.
    pub fn next_diff(&mut self) -> String {
        let mut order = self.draw();
        for _ in 0..MAX_DRAWS {
            if self.used.insert(order.clone()) {
                break;
            }
            order = self.draw();
        }
        let mut text = String::new();
        for (piece, hunks) in order {
            let piece = &self.bundle.pieces[piece];
            text += &piece.file.header();
            text.extend(hunks.into_iter().map(|hunk| piece.hunks[hunk].as_str()));
            text.push('\n');
        }
        text
    }

    fn draw(&mut self) -> Order {
        let mut order: Order = self
            .bundle
            .pieces
            .iter()
            .map(|piece| (0..piece.hunks.len()).collect())
            .enumerate()
            .collect();
        order.shuffle(&mut self.rng);
        order.iter_mut().for_each(|(_, hunks)| hunks.shuffle(&mut self.rng));
        order
    }
}
