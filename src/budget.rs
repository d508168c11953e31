//! What model calls use and cost.

use std::ops::AddAssign;
use std::str::FromStr;
use std::sync::Mutex;

use anyhow::Context;
use serde::Serialize;

/// Tokens that a provider billed. The three kinds of input do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tokens {
    /// Input at the full price.
    pub input_tokens: u64,
    /// Input read from the provider's cache.
    pub cache_read_tokens: u64,
    /// Input written to the provider's cache.
    pub cache_write_tokens: u64,
    /// Output, thinking included.
    pub output_tokens: u64,
}

impl Tokens {
    /// Input of every kind.
    pub fn all_input(&self) -> u64 {
        self.input_tokens + self.cache_read_tokens + self.cache_write_tokens
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.output_tokens += other.output_tokens;
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    input: f64,
    output: f64,
}

impl Price {
    /// What `tokens` cost, in dollars.
    pub fn of(&self, tokens: Tokens) -> f64 {
        (tokens.all_input() as f64 * self.input + tokens.output_tokens as f64 * self.output) / 1e6
    }
}

impl FromStr for Price {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let dollars = |part: &str| part.trim().parse().ok().filter(|n| (0.0..1e6).contains(n));
        text.split_once(',')
            .and_then(|(input, output)| {
                Some(Self { input: dollars(input)?, output: dollars(output)? })
            })
            .context("write it as IN,OUT in dollars a million tokens, such as 2,10")
    }
}

/// The sum of some model calls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Usage {
    /// How many calls were answered.
    pub calls: u64,
    /// What they used.
    #[serde(flatten)]
    pub tokens: Tokens,
    /// What they cost, unless a price or a usage report is missing.
    pub cost_usd: Option<f64>,
}

impl Default for Usage {
    fn default() -> Self {
        Self { calls: 0, tokens: Tokens::default(), cost_usd: Some(0.0) }
    }
}

/// Adds up the calls of one review.
#[derive(Debug, Default)]
pub struct Budget {
    usage: Mutex<Usage>,
}

impl Budget {
    /// Records one answered call.
    pub fn charge(&self, tokens: Option<Tokens>, price: Option<Price>) {
        let cost = tokens.zip(price).map(|(tokens, price)| price.of(tokens));
        let mut usage = self.usage.lock().expect("nothing panics under this lock");
        usage.calls += 1;
        usage.tokens += tokens.unwrap_or_default();
        usage.cost_usd = usage.cost_usd.zip(cost).map(|(sum, cost)| sum + cost);
    }

    /// All that was recorded so far.
    pub fn usage(&self) -> Usage {
        *self.usage.lock().expect("nothing panics under this lock")
    }
}
