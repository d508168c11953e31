//! What a call costs, and the prompt cache that decides it. No entry expires.

use std::collections::HashSet;

use super::*;

/// The tokens in every reply.
pub const OUTPUT: usize = 100;

/// Tokens by price. The three inputs do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Billed {
    pub input: usize,
    pub cache_read: usize,
    pub cache_write: usize,
    pub output: usize,
}

impl Billed {
    /// All three inputs.
    pub fn prompt(&self) -> usize {
        self.input + self.cache_read + self.cache_write
    }
}

/// A prompt up to the end of one of its blocks.
#[derive(Clone)]
pub struct Prefix {
    key: String,
    tokens: usize,
}

/// One prefix for each of `blocks`. Prompts share a prefix only within one `scope`.
pub fn prefixes<'a>(scope: &Value, blocks: impl IntoIterator<Item = &'a Value>) -> Vec<Prefix> {
    let (mut key, mut bytes) = (digest(scope), 0);
    let extend = |block: &Value| {
        key = digest(&json!([key, block]));
        bytes += block.to_string().len();
        Prefix { key: key.clone(), tokens: bytes / 4 }
    };
    blocks.into_iter().map(extend).collect()
}

#[derive(Default)]
pub struct Prompt {
    tokens: usize,
    /// The prefixes that are looked for in the cache, and those that are left there.
    sought: Vec<Prefix>,
    stored: Vec<Prefix>,
    writes_cost: bool,
}

impl Prompt {
    pub fn uncached(tokens: usize) -> Self {
        Self { tokens, ..Self::default() }
    }

    /// Cached where its marks say, by index into `all`, from 1,024 tokens on and for a fee.
    pub fn marked(all: &[Prefix], sought: &[usize], stored: &[usize]) -> Self {
        let pick = |indices: &[usize]| {
            indices.iter().map(|&at| all[at].clone()).filter(|it| it.tokens >= 1_024).collect()
        };
        let tokens = all.last().map_or(0, |whole| whole.tokens);
        Self { tokens, sought: pick(sought), stored: pick(stored), writes_cost: true }
    }

    /// Cached whole, unasked and for free, so that only a continuation of it hits.
    pub fn automatic(all: Vec<Prefix>, minimum: usize) -> Self {
        let tokens = all.last().map_or(0, |whole| whole.tokens);
        let stored = all.last().filter(|_| tokens >= minimum).into_iter().cloned().collect();
        Self { tokens, sought: all, stored, writes_cost: false }
    }
}

#[derive(Default)]
pub struct Ledger {
    cache: HashSet<String>,
    pub total: Billed,
}

impl Ledger {
    /// The cost of a prompt that arrives now.
    pub fn quote(&self, prompt: &Prompt) -> Billed {
        let hits = prompt.sought.iter().filter(|prefix| self.cache.contains(&prefix.key));
        let cache_read = hits.map(|prefix| prefix.tokens).max().unwrap_or(0);
        let written = prompt.stored.iter().filter(|_| prompt.writes_cost).map(|it| it.tokens).max();
        let cache_write = written.unwrap_or(0).saturating_sub(cache_read);
        let input = prompt.tokens - cache_read - cache_write;
        Billed { input, cache_read, cache_write, output: OUTPUT }
    }

    /// The prompt's response starts: only from now on can others read what it stored.
    pub fn charge(&mut self, prompt: Prompt, billed: Billed) {
        self.cache.extend(prompt.stored.into_iter().map(|prefix| prefix.key));
        self.total.input += billed.input;
        self.total.cache_read += billed.cache_read;
        self.total.cache_write += billed.cache_write;
        self.total.output += billed.output;
    }
}
