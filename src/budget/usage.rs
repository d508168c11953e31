//! What model calls have used, in sum.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Tokens;

/// What a model is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// A pass of the jury.
    Find,
    /// One description of a bug, from those of several passes.
    Merge,
    /// Help in finding the code that an issue is about.
    Locate,
    /// A verdict on a finding.
    Validate,
    /// A search of the web.
    Search,
    /// Whether a posted finding has been fixed.
    Resolve,
    /// An answer to a person.
    Answer,
    /// A test that shows a finding's bug.
    Prove,
    /// Whether an issue is worth a fix.
    Triage,
    /// A patch.
    Fix,
    /// A second opinion on a patch, or on a test.
    Critic,
    /// A benchmark's judgement of a finding, or of a mined case.
    Grade,
    /// A sign of life, for `doctor`.
    Probe,
}

/// The sum of some model calls.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sum {
    /// How many were charged for.
    pub calls: u64,
    /// What they reported using.
    #[serde(flatten)]
    pub tokens: Tokens,
    /// What they cost, unless a price is missing.
    pub cost_usd: Option<f64>,
}

impl Default for Sum {
    fn default() -> Self {
        Self { calls: 0, tokens: Tokens::default(), cost_usd: Some(0.0) }
    }
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.calls += other.calls;
        self.tokens += other.tokens;
        self.cost_usd = self.cost_usd.zip(other.cost_usd).map(|(sum, cost)| sum + cost);
    }
}

/// All the calls of one piece of work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Their sum.
    #[serde(flatten)]
    pub total: Sum,
    /// The sum for each role.
    pub roles: BTreeMap<Role, Sum>,
    /// The sum for each model.
    pub models: BTreeMap<String, Sum>,
}

impl Usage {
    pub(super) fn add(&mut self, role: Role, model: &str, tokens: Tokens, cost: Option<f64>) {
        let by_model = self.models.entry(model.to_owned()).or_default();
        for sum in [&mut self.total, self.roles.entry(role).or_default(), by_model] {
            *sum += Sum { calls: 1, tokens, cost_usd: cost };
        }
    }
}
