//! One request for a fix, and how far it has got.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::fix::Verification;
use crate::git::{ObjectId, Splice};

/// One request for a fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remedy {
    /// What asked for it, such as a comment. Each asks once.
    pub key: String,
    /// Who asked, or nothing if nobody did.
    pub by: String,
    /// The findings that it is for, by number.
    pub findings: Vec<u32>,
    /// The thread that it is answered in, if any.
    pub thread: Option<u64>,
    /// The commit that it fixes.
    pub head: ObjectId,
    /// Our branch for it.
    pub branch: String,
    /// When the attempt ended.
    pub at: Timestamp,
    /// What its patch is called, or else what was asked.
    pub title: String,
    /// How far its patch is borne out, if it has one.
    pub verification: Option<Verification>,
    /// How far it has got.
    pub stage: Stage,
    /// Its patch, until that is delivered.
    pub proposal: Option<Proposal>,
    /// The key of the last `approve` or `retry` that sent it.
    pub sent_by: Option<String>,
}

/// How far a request has got.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    /// There is no patch, for this reason.
    Skipped(String),
    /// There is none, for this want of a model or of money.
    Failed(String),
    /// The patch waits for `approve`, for this reason.
    Held(String),
    /// The patch is yet to be delivered, or its delivery failed so.
    Undelivered(String),
    /// The patch is in this pull request.
    Opened(u64),
    /// The patch is this commit, on the branch that it fixes.
    Committed(ObjectId),
    /// The patch was shown, since we cannot push to a fork.
    Offered,
}

/// A patch that is ready to go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// Its edits.
    pub splices: Vec<Splice>,
    /// Its cause, fix, files and proof, as inert Markdown.
    pub account: String,
}

impl Stage {
    /// Why it went no further, if it did not.
    pub fn reason(&self) -> &str {
        match self {
            Self::Skipped(why) | Self::Failed(why) | Self::Held(why) | Self::Undelivered(why) => {
                why
            }
            Self::Opened(_) | Self::Committed(_) | Self::Offered => "",
        }
    }
}
