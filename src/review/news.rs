//! The part of a change that is new since its last complete review. Passes read only this, so that
//! reviews converge; rules, anchors and the validator go by the whole change.

use std::sync::Arc;

use super::{Plan, Prior, Review, brief, gather};
use crate::agent::Workspace;
use crate::code::Codebase;
use crate::finding::Finding;

/// What the author has changed since.
pub(super) struct News {
    pub workspace: Arc<Workspace>,
    /// What a pass is told first.
    pub overview: String,
}

impl News {
    /// The news in `whole`. `None` if all of it is to be read, as when the old head is lost.
    pub async fn of(
        whole: &Arc<Workspace>,
        plan: &Plan<'_>,
        prior: &Prior,
        review: &mut Review,
    ) -> Option<Self> {
        let ((base, head), organisation) = (prior.since.clone()?, plan.organisation.clone());
        let since = head.clone();
        let gathered = whole.blocking(move |whole| {
            let checkout = whole.code.checkout().since(&base, &head)?;
            gather::gather(Codebase::new(checkout, whole.code.redactor().clone()), &organisation)
        });
        let (workspace, listing) = gathered.await.ok()?;
        review.since = Some(since);
        let preface = "This change has been reviewed before. The files and the diff below are only what its author has pushed since.";
        Some(Self {
            overview: format!("{preface}\n\n{}", brief::overview(&workspace.code, &listing)),
            workspace,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.workspace.diff.files().is_empty()
    }

    /// Whether `finding` is in a file that the news changes.
    pub fn touches(&self, finding: &Finding) -> bool {
        self.workspace.diff.file(&finding.location.path).is_some()
    }
}
