//! What came of a request. All of its text is masked, and none of it is yet inert.

use serde::{Deserialize, Serialize};

use crate::agent::AgentError;
use crate::budget::{Budget, Cap};
use crate::git::ObjectId;
use crate::proof::{Demonstration, Verification};

/// The one answer to a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Attempt {
    /// There is no patch, and asking again as before is of little use.
    Skipped {
        /// Why.
        #[serde(rename = "skipped")]
        reason: String,
    },
    /// There is no patch, for want of a model or of money.
    Failed {
        /// Why, for the operator: it may name their servers.
        error: String,
        /// The cap on money that ended it, if one did.
        capped: Option<Cap>,
    },
    /// There is a patch.
    Fixed(Box<Patch>),
}

/// A fix, with its test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    /// The code with it, in the checkout's scratch repository.
    pub tree: ObjectId,
    /// It as a unified diff. Where that shows a secret or is not UTF-8, only `tree` is exact.
    #[serde(rename = "patch")]
    pub text: String,
    /// The files that it changes or adds.
    pub files: Vec<String>,
    /// One line that names it.
    pub title: String,
    /// What was wrong. It may be empty.
    pub cause: String,
    /// What it does about that. It may be empty.
    pub summary: String,
    /// How far running the code bears it out.
    pub verification: Verification,
    /// Why that is not better, and what else its reader should know, a sentence each.
    pub caveats: Vec<String>,
    /// The command that decided, with its output before and after, if anything was run.
    pub test: Option<Demonstration>,
    /// Why a person must agree before it is pushed, if one must.
    pub needs_approval: Option<String>,
}

impl Attempt {
    pub(super) fn skipped(reason: impl Into<String>) -> Self {
        Self::Skipped { reason: reason.into() }
    }

    pub(super) fn failed(error: &AgentError, budget: &Budget) -> Self {
        let capped = budget.refused_by().filter(|_| error.is_unpaid());
        Self::Failed { error: error.to_string(), capped }
    }
}
