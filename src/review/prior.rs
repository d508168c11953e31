//! What has gone before on a pull request, as a review is told of it.

use crate::finding::Location;
use crate::git::ObjectId;
use crate::resolve::Earlier;

/// Everything that a review must not repeat.
#[derive(Debug, Default)]
pub struct Prior {
    /// The findings that were posted and are not fixed.
    pub findings: Vec<Known>,
    /// What people have said.
    pub remarks: Vec<Remark>,
    /// The head at which the open findings were last judged.
    pub judged: Option<ObjectId>,
    /// The base and head of a complete review, if the jury is to read only what is new since.
    pub since: Option<(ObjectId, ObjectId)>,
}

/// A finding that was posted.
#[derive(Debug)]
pub struct Known {
    /// The finding as it was then.
    pub finding: Earlier,
    /// Whether a maintainer has dismissed it.
    pub is_dismissed: bool,
    /// Whether we can prove that we wrote it. If not, its severity may be forged.
    pub is_vouched: bool,
}

/// A person's comment.
#[derive(Clone, Debug)]
pub struct Remark {
    /// Their login.
    pub author: String,
    /// What they wrote.
    pub text: String,
    /// The lines that it is on, if any.
    pub location: Option<Location>,
}
