//! What can happen on a forge that the bot cares about, whether a webhook or a poll brought it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Comment, Issue, PullAddress};
use crate::git::ObjectId;

/// One thing that happened to one pull request or issue.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// The pull request.
    pub pull: PullAddress,
    /// The App's installation on its repository, if there is an App.
    pub installation: Option<u64>,
    /// What happened.
    pub what: Happening,
}

/// The kinds of [`Event`].
#[derive(Clone, Debug, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Happening {
    /// It was opened, pushed to, retargeted, labelled or closed. Events come late and out of
    /// order, so only the forge can say how it now stands.
    Changed,
    /// Someone wrote a comment.
    Commented(Comment),
    /// Someone submitted a review, and the forge did not say what its comments are.
    Reviewed {
        /// Who.
        by: String,
        /// About when, by the forge's clock.
        at: Timestamp,
    },
    /// Someone resolved a thread, or opened it again.
    Thread {
        /// The thread's first comment.
        first: u64,
        /// Who did it.
        by: String,
        /// Which they did.
        is_resolved: bool,
    },
    /// Someone asked for our check to be run again.
    Rerun {
        /// Who.
        by: String,
    },
    /// Someone pressed a button on our check.
    Pressed {
        /// Which.
        button: Button,
        /// Who.
        by: String,
        /// The commit that the check is on.
        head: ObjectId,
    },
    /// Some of the CI of a branch of ours has ended.
    CiEnded,
    /// Something happened on an issue, which the event's number then names.
    Issue(Box<Assignment>),
    /// The repository is due for a scan. The event's number is then zero.
    ScanDue,
    /// The merge queue wants this commit checked.
    Queued(ObjectId),
}

impl Happening {
    /// The comment that it is, on a pull request or on an issue.
    pub fn comment(&self) -> Option<&Comment> {
        match self {
            Self::Commented(comment) => Some(comment),
            Self::Issue(assignment) if let Urging::Comment(comment) = &assignment.urging => {
                Some(comment)
            }
            _ => None,
        }
    }
}

/// The buttons on our check.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Button {
    /// Let this commit be merged.
    Override,
    /// Fix the open findings.
    Fix,
}

/// What may hand an issue to the fixer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// What it was.
    pub urging: Urging,
    /// When.
    pub at: Timestamp,
    /// The issue as it stood then, if a webhook said.
    pub issue: Option<Issue>,
}

/// The kinds of [`Assignment`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Urging {
    /// Someone gave it a label.
    Label {
        /// The label.
        name: String,
        /// Who.
        by: String,
    },
    /// Its labels changed, and the forge did not say how.
    Relabelled {
        /// Those that it has now.
        labels: Vec<String>,
    },
    /// Someone wrote a comment.
    Comment(Comment),
    /// A round over the labelled issues came to it.
    Round,
    /// Someone whose right to do so is known asked directly.
    Order {
        /// Who.
        by: String,
        /// Whether to try in spite of an earlier refusal.
        insists: bool,
    },
}
