//! The part of a change that is new since its last complete review. Passes read only this, so that
//! reviews converge; rules, anchors and the validator go by the whole change.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Plan, Prior, Review, SkipReason, brief, gather};
use crate::agent::Workspace;
use crate::code::Codebase;
use crate::finding::Finding;
use crate::git::Checkout;

/// What the author has changed since.
pub(super) struct News {
    pub workspace: Arc<Workspace>,
    /// What a pass is told first.
    pub overview: String,
    /// Every file that it touches, read or not.
    paths: HashSet<String>,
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
            let open = |checkout| {
                gather::gather(
                    Codebase::new(checkout, whole.code.redactor().clone()),
                    &organisation,
                )
            };
            let now = whole.code.checkout();
            // After a force-push the forge may no longer have the old head.
            now.scratch.hydrate(&[&base, &head])?;
            // A file that was skipped then may be source now, with no line of it changed.
            let (_, earlier) =
                open(Checkout { base: base.clone(), head: head.clone(), ..now.clone() })?;
            let unread = earlier
                .skipped
                .iter()
                .filter(|skipped| skipped.reason != SkipReason::NoChangedLines);
            open(now.since(&base, &head, &unread.map(|skipped| skipped.path.as_str()).collect())?)
        });
        let (workspace, listing) = gathered.await.ok()?;
        review.since = Some(since);
        let preface = "This change has been reviewed before. The files and the diff below are only what its author has pushed since.";
        let overview = format!("{preface}\n\n{}", brief::overview(&workspace.code, &listing));
        Some(Self {
            overview,
            workspace,
            paths: listing.files.into_iter().map(|file| file.path).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.workspace.diff.files().is_empty()
    }

    /// Whether `finding` is in a file that the news changes.
    pub fn touches(&self, finding: &Finding) -> bool {
        self.paths.contains(&finding.location.path)
    }
}
