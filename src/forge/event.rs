//! What can happen on a forge that the bot cares about, whether a webhook or a poll brought it.

use serde::{Deserialize, Serialize};

use super::{Comment, PullAddress};
use crate::git::ObjectId;

/// One thing that happened to one pull request.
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
    /// Someone pressed the override button on our check.
    Override {
        /// Who.
        by: String,
        /// The commit that the check is on.
        head: ObjectId,
    },
    /// The merge queue wants this commit checked.
    Queued(ObjectId),
}
