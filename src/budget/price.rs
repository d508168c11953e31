//! Tokens, and what they cost.

use std::ops::AddAssign;
use std::str::FromStr;

use anyhow::bail;
use serde::{Deserialize, Serialize};

/// Tokens that a provider billed. The three kinds of input do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
    /// For input read from the cache and written to it, where known.
    cache: Option<(f64, f64)>,
    surcharge: Option<Surcharge>,
}

/// What multiplies the price of a call with a long prompt.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Surcharge {
    over_tokens: u64,
    input: f64,
    output: f64,
}

impl Price {
    /// What a model on the operator's own machine costs.
    pub const FREE: Self = Self::new(0.0, 0.0);
    /// What a model with no price counts for under a cap: 500,000 tokens to the dollar.
    pub const NOTIONAL: Self = Self::new(2.0, 2.0).with_cache(0.2, 2.0);

    /// A price under which the cache changes nothing.
    pub const fn new(input: f64, output: f64) -> Self {
        Self { input, output, cache: None, surcharge: None }
    }

    /// This price with those of the cache.
    pub const fn with_cache(self, read: f64, write: f64) -> Self {
        Self { cache: Some((read, write)), ..self }
    }

    /// This price, with any missing cache prices as multiples of the input's.
    pub fn or_cache_ratios(self, (read, write): (f64, f64)) -> Self {
        Self { cache: self.cache.or(Some((self.input * read, self.input * write))), ..self }
    }

    /// This price, multiplied by `input` and `output` for a prompt of more than `over_tokens`.
    pub const fn with_surcharge(self, over_tokens: u64, input: f64, output: f64) -> Self {
        Self { surcharge: Some(Surcharge { over_tokens, input, output }), ..self }
    }

    /// What one call that used `tokens` costs, in dollars.
    pub fn of(&self, tokens: Tokens) -> f64 {
        let (read, write) = self.cache.unwrap_or((self.input, self.input));
        let input = tokens.input_tokens as f64 * self.input
            + tokens.cache_read_tokens as f64 * read
            + tokens.cache_write_tokens as f64 * write;
        let output = tokens.output_tokens as f64 * self.output;
        match self.surcharge.filter(|surcharge| tokens.all_input() > surcharge.over_tokens) {
            Some(surcharge) => (input * surcharge.input + output * surcharge.output) / 1e6,
            None => (input + output) / 1e6,
        }
    }

    /// The most that a call with so many tokens can cost, whatever the cache does.
    pub fn at_most(&self, input: u64, output: u64) -> f64 {
        let output = Tokens { output_tokens: output, ..Tokens::default() };
        let written = self.of(Tokens { cache_write_tokens: input, ..output });
        written.max(self.of(Tokens { input_tokens: input, ..output }))
    }
}

impl FromStr for Price {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let dollars = |part: &str| {
            part.trim().trim_start_matches('$').parse().ok().filter(|n| (0.0..1e6).contains(n))
        };
        Ok(match text.split(',').map(dollars).collect::<Option<Vec<f64>>>().as_deref() {
            Some(&[input, output]) => Self::new(input, output),
            Some(&[input, output, read, write]) => Self::new(input, output).with_cache(read, write),
            _ => bail!("write it as IN,OUT in dollars a million tokens, such as 2,10"),
        })
    }
}
